"""SetFit on the files that `benchmarks.finetuning --keep FOLDER` leaves. Run it in an environment of its own.

pip install setfit "transformers<5" && python benchmarks/setfit_rival.py FOLDER/train-0.jsonl FOLDER/test.jsonl Other
"""

import json
import sys
import tempfile
import time
from pathlib import Path

from datasets import Dataset
from setfit import SetFitModel, Trainer, TrainingArguments
from sklearn.metrics import f1_score

ENCODER, ITERATIONS = "sentence-transformers/all-MiniLM-L6-v2", 20  # its paper's number of pairs for each example


def main(train: str, test: str, none_label: str) -> None:
    taught, asked = (
        {"text": [row["marked"] for row in rows], "label": [row["relation"] for row in rows]}
        for rows in ([*map(json.loads, Path(file).read_text().splitlines())] for file in (train, test))
    )
    started, model = time.perf_counter(), SetFitModel.from_pretrained(ENCODER)
    with tempfile.TemporaryDirectory() as scratch:
        arguments = TrainingArguments(scratch, num_iterations=ITERATIONS, save_strategy="no", report_to="none")
        Trainer(model, arguments, Dataset.from_dict(taught)).train()
    relations = sorted(set(asked["label"]) - {none_label})
    f1 = f1_score(asked["label"], list(model.predict(asked["text"])), labels=relations, average="micro")
    print(f"SetFit: F1 {100 * f1:.1f}, in {time.perf_counter() - started:.0f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
