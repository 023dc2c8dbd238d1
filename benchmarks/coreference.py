"""How well mentions are grouped into entities, by the CoNLL score: the mean F1 of MUC, B³ and CEAF-φ4.

    python -m benchmarks.coreference --data ANNOTATED_FOLDER --litbank ARCHIVE [--model EXTRACTOR]

The mentions are given, and entities of one mention are left out, as in the CoNLL-2012 task.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Annotated

import numpy as np
from scipy.optimize import linear_sum_assignment
from typer import Option

from platform.cli.run import run
from platform.workflows.loading import load_model
from relatune.starters.extraction import HELD_OUT_OF_LITBANK
from relatune.starters.texts.corpora import litbank_documents
from trainables.data.corpus import Span
from trainables.data.documents import Document, Entity, Mention
from trainables.data.entities import grouped
from trainables.evaluation.labelled import LabelledTexts

Clusters = Sequence[set[Span]]


def clusters(entities: Iterable[Entity]) -> Clusters:
    return [spans for entity in entities if len(spans := {mention[:2] for mention in entity.mentions}) > 1]


def by_exact_name(document: Document) -> list[Entity]:
    named = defaultdict(list)
    for mention in document.mentions:
        named[document.words(mention).casefold()].append(mention)
    return [Entity(name, None, tuple(mentions)) for name, mentions in named.items()]


def recalls(true: Clusters, found: Clusters) -> np.ndarray:
    """(3, 2) the numerator and the denominator of each measure's recall. With the two swapped, it is the precision."""
    shared = np.array([[len(one & other) for other in found] for one in true]).reshape(len(true), len(found))
    sizes, others = (np.array([len(one) for one in part]) for part in (true, found))
    alike = 2 * shared / (sizes[:, None] + others)
    return np.array(
        [
            [(shared - 1).clip(min=0).sum(), (sizes - 1).sum()],
            [(shared**2 / sizes[:, None]).sum(), sizes.sum()],
            [alike[linear_sum_assignment(alike, maximize=True)].sum(), len(true)],
        ]
    )


def conll_score(true: Sequence[Clusters], found: Sequence[Clusters]) -> float:
    totals = (np.sum([*map(recalls, one, other)], axis=0) for one, other in ((true, found), (found, true)))
    recall, precision = (total[:, 0] / total[:, 1] for total in totals)
    return float(np.mean(200 * recall * precision / (recall + precision)))


def main(
    data: Annotated[Path, Option(help="Holds dwie/.")],
    litbank: Annotated[Path, Option(help="LitBank's CoNLL files, as one archive.")],
    model: str = "starter",
) -> None:
    extractor = load_model(model, Path(), kind="extractor")
    corpora = {"DWIE": LabelledTexts.read(data / "dwie/test.json", skip_bad_rows=True).documents}
    for name, documents in (corpora | {"LitBank": [*islice(litbank_documents(litbank), HELD_OUT_OF_LITBANK)]}).items():
        bare = [Document(one.text, mentions=tuple(Mention(*m[:2]) for m in one.mentions)) for one in documents]
        ours = (found.entities for found in extractor.annotate(bare, threshold=1.0, given_entities=True))
        true = [clusters(document.entities) for document in documents]
        for way, found in (("exact names", map(by_exact_name, bare)), ("rules", map(grouped, bare)), (model, ours)):
            print(f"{name}, {way}: {conll_score(true, [*map(clusters, found)]):.1f}", flush=True)


if __name__ == "__main__":
    run(main)
