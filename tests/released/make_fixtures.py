"""Makes `7acca8b/` with the code of that commit. It refuses any other, whose files would prove nothing.

    python -m tests.released.make_fixtures [models] [home] [records]

To pin something more, add its test to a checkout of the release and make `records`, which writes only missing ones.
"""

import contextlib
import csv
import getpass
import json
import os
import re
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import tarfile
import time
from pathlib import Path
from random import Random

import torch
from safetensors.torch import load_file, save_file

import tests.conftest  # noqa: F401  it keeps Ray and MLflow offline, and the developer's settings out
from tests.platform.search.searching import Tune
from tests.released.release import (
    CNN,
    COMMIT,
    EASY,
    EXAMPLES,
    EXTENDING,
    FILES,
    MADE_IN,
    MODELS,
    MORE_EXAMPLES,
    RECORDING,
    REPRODUCE,
    SENTENCES,
    on_bert,
    replace_text,
    settings,
    small,
)

ROOT, HOME, BERT = Path(__file__).resolve().parents[2], MADE_IN / "home", MADE_IN / "bert"
RELATIONS = ["founded guild", "supplies town", "hosts band", "repairs ship", "guards abbey", "audits firm"]
NAMES = ["belia", "coron", "dunwick", "falby", "marford", "toria"]
VERBS = (
    "founded supplies borders employs funds hosts trains audits insures repairs guards advises sponsors leases "
    "inspects replaced joined rivals praised mapped concerns involves mentions meets show"
)
NOUNS = (
    "charter cargo treaty wages loan festival lessons ledger policy timber patrol counsel prize rent permit merger "
    "oath contest medal survey town firm guild river ship"
)
# SNAIL takes 11 MB at its smallest, and BERT-PAIR over a random BERT stays at chance, so it is never saved.
OTHERS = ["apn_wide", "proto_hatt", "gnn", "metanet", "mlman", "cteg", "simple_fsre", "frozen"]


def relatune(command, *arguments):
    subprocess.run([sys.executable, "-m", f"platform.{command}", *map(str, arguments)], cwd=MADE_IN, check=True)


def write_lessons():
    """Sentences in the sample's words."""
    random = Random(0)

    def sentence(relation):
        verb, kind = relation.split()
        head, tail = random.sample(NAMES, 2)
        own, noun = random.choice(["town", "river", "school"]), random.choice(["charter", "loan", "permit", "oath"])
        first, second = f"<e1>{head} {own}</e1>", f"<e2>{tail} {kind}</e2>"
        clause = random.choice([f"the {first} {verb} the {second}", f"the {second} is one that the {first} {verb}"])
        return f"{random.choice(['last spring', 'once again', 'for many years'])} {clause} under a {noun} ."

    examples = [(sentence(relation), relation) for relation in RELATIONS[:5] for _ in range(6)]
    examples.append((sentence("hosts band"), "repairs ship"))  # mislabelled, so that a report has a suspect
    more = [(sentence("audits firm"), "audits firm") for _ in range(4)]
    more += [(sentence("hosts band"), "hosts choir") for _ in range(8)]  # so that a relation gets worse
    more += [(sentence(vague), "nothing") for vague in ("meets river", "mentions school", "concerns firm") * 2]
    sentences = list(enumerate(sentence(relation) for relation in [*RELATIONS, "meets river", "praised school"]))
    labelled = ("text", "relation")
    easy = [
        (f"{word} <e1>{noun}</e1> {verb} <e2>{noun}</e2> {name}", verb)
        for verb, noun in zip(VERBS.split(), NOUNS.split(), strict=True)
        for word in ("the", "some")
        for name in NAMES
    ]
    tables = {
        EXAMPLES: [labelled, *examples],
        MORE_EXAMPLES: [labelled, *more],
        SENTENCES: [("id", "text"), *sentences],
    }
    for path, rows in (*tables.items(), (EASY, [labelled, *easy])):
        with path.open("w") as file:
            csv.writer(file, lineterminator="\n").writerows(rows)


def write_bert(words):
    from transformers import BertConfig, BertModel, BertTokenizer

    pieces = dict.fromkeys(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *"#$@*^:", *words, "##s"])
    shape = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 32}
    torch.manual_seed(0)
    model = BertModel(BertConfig(vocab_size=len(pieces), max_position_embeddings=200, initializer_range=0.1, **shape))
    with torch.no_grad():  # or a word's place outweighs the word, and a few steps stay at chance
        model.embeddings.word_embeddings.weight.mul_(5)
    model.save_pretrained(BERT)
    BertTokenizer(vocab={piece: number for number, piece in enumerate(pieces)}).save_pretrained(BERT)
    shutil.copytree(BERT, FILES / "bert", dirs_exist_ok=True)


def make_models():
    shutil.rmtree(MODELS, ignore_errors=True)
    write_lessons()
    longer = {"training.steps": 100}
    relatune("train", "--space", "apn_lw_jrl", *settings(CNN | longer), "--out", MODELS / "cnn")
    write_bert(json.loads((MODELS / "cnn" / "vocabulary.json").read_bytes())["words"])
    relatune("train", "--space", "accurate", *settings(on_bert(BERT) | longer), "--out", MODELS / "transformer")
    shutil.copy(EXAMPLES, MADE_IN)
    for name in ("cnn", "transformer"):
        relatune("teach", "--model", MODELS / name, "--examples", EXAMPLES.name, "--out", MODELS / f"{name}-taught")
    for space in OTHERS:
        relatune("train", *small(space, BERT), "--out", MODELS / "others" / space)

    matching, wider = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs" / "extending.md").read_text())
    EXTENDING.mkdir(exist_ok=True)
    (EXTENDING / "matching.py").write_text(matching)
    (EXTENDING / "wider.py").write_text(wider)
    for name in ("matching", "centroids"):
        relatune("train", "--space", EXTENDING / f"{name}.py", *settings(CNN), "--out", MODELS / name)


def search(name, *arguments):
    return ["--name", name, "--home", HOME, "--concurrent", 1, *arguments]


def interrupt(name, trial, *arguments):
    """Kill a search once the trial has saved two checkpoints, and mark the newest.

    Training repeats exactly, so a trial that began again would land where one that went on does. Weights that
    training did not give tell the two apart.
    """
    folder = HOME / "searches" / name / "trials" / str(trial)
    with Tune(MADE_IN / "logs", *search(name, *arguments)) as tune:
        while len(list(folder.glob("*.safetensors"))) < 2:
            assert tune.process.poll() is None, tune.log
            time.sleep(0.002)
        os.killpg(tune.process.pid, signal.SIGKILL)
    newest = max(folder.glob("*.safetensors"))
    tensors = load_file(newest)
    assert any(key.startswith("moments/") for key in tensors), "It was killed too late. Try again."
    save_file({key: value * 0.9 if key.startswith("latest/") else value for key, value in tensors.items()}, newest)


def fill_registry():
    shutil.copytree(FILES / "bert", BERT, dirs_exist_ok=True)
    for path in (EXAMPLES, MORE_EXAMPLES):
        shutil.copy(path, MADE_IN)
    cnn = ["--space", "apn_lw_jrl", *settings(CNN)]
    relatune("tune", *search("first", *cnn, "--trials", 3, "--steps", 40))
    relatune("tune", *search("weaker", *cnn, "--trials", 1, "--steps", 4))
    relatune("tune", *search("stronger", *cnn, "--trials", 1, "--steps", 100))
    relatune("registry", "promote", "sample-auto", 2, "--reason", "worth a try", "--home", HOME)
    relatune("registry", "rollback", "sample-auto", "--reason", "it was worse", "--home", HOME)
    for model, examples in (("sample-auto", EXAMPLES), ("mine", MORE_EXAMPLES)):
        lesson = ("--model", f"models:/{model}@champion", "--examples", examples.name)
        relatune("teach", *lesson, "--name", "mine", "--home", HOME)


def interrupt_searches():
    (MADE_IN / "logs").mkdir(exist_ok=True)
    space = shutil.copy(EXTENDING / "adam.py", MADE_IN)
    interrupt("cnn", 1, "--space", space, *settings(CNN), "--trials", 3, "--steps", 60)
    interrupt("transformer", 0, "--space", "accurate", *settings(on_bert(BERT)), "--trials", 1, "--steps", 24)


def make_home():
    fill_registry()
    relatune(*REPRODUCE, "--home", HOME)
    interrupt_searches()
    shutil.copy(HOME / "searches" / "first" / "best.json", FILES)
    pack()


def pack():
    """Ray's logs and snapshots, which nothing reads, and Python's bytecode name the machine. They are left out."""
    for folder in [*HOME.glob("searches/*/ray"), *HOME.rglob("__pycache__")]:
        shutil.rmtree(folder)
    (HOME / "ray.log").unlink(missing_ok=True)
    replace_text(HOME, str(ROOT), str(MADE_IN / "relatune"))
    with contextlib.closing(sqlite3.connect(HOME / "mlflow.db")) as database:
        database.execute("VACUUM")
        assert (getpass.getuser(),) not in database.execute("SELECT user_id FROM runs").fetchall()

    def anonymous(member):
        return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)

    with tarfile.open(FILES / "home.tar.xz", "w:xz", preset=9) as archive:
        archive.add(HOME, "home", filter=anonymous)


def make_records():
    (FILES / "records").mkdir(exist_ok=True)
    subprocess.run([sys.executable, "-m", "pytest", FILES.parent], env=os.environ | {RECORDING: "1"}, check=True)


def check_anonymous():
    names = [re.escape(str(path)) for path in (ROOT, Path.home(), sys.prefix, sys.base_prefix)]
    local = re.compile("|".join([*names, rf"\b{re.escape(socket.gethostname())}\b"]).encode())
    for file in [*FILES.rglob("*"), *HOME.rglob("*")]:
        if file.is_file() and file.suffix not in (".png", ".safetensors", ".xz", ".pyc"):
            assert not (found := local.search(file.read_bytes())), f"{file} holds {found[0]}"


def main():
    packages = ("platform", "search_spaces", "trainables")
    if subprocess.run(["git", "diff", "--quiet", COMMIT, "--", *packages], cwd=ROOT).returncode:
        sys.exit(f"The code differs from {COMMIT}. Run this in a checkout of that commit.")
    parts = {"models": make_models, "home": make_home, "records": make_records}
    FILES.mkdir(exist_ok=True)
    shutil.rmtree(MADE_IN, ignore_errors=True)
    MADE_IN.mkdir()
    for name in sys.argv[1:] or parts:
        parts[name]()
    check_anonymous()


if __name__ == "__main__":
    main()
