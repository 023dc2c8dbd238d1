"""FewRel's JSON: an object of relation → instances, with the relations' names in `pid2name.json` beside it."""

import json
from pathlib import Path

from trainables.data.corpus import Corpus, Instance, Label
from trainables.errors import InputError


def read_fewrel(path: Path) -> Corpus:
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path}: {error}") from None
    instances = []
    for relation, rows in content.items():
        for row in rows:
            head, tail = row["h"][2][0], row["t"][2][0]
            instances.append(Instance(relation, row["tokens"], (head[0], head[-1] + 1), (tail[0], tail[-1] + 1)))
            if problem := instances[-1].problem():
                raise InputError(f"{path}, row {len(instances)}: {problem}.")
    names = path.with_name("pid2name.json")
    labels = {key: Label(*texts) for key, texts in json.loads(names.read_bytes()).items()} if names.exists() else {}
    return Corpus.of(instances, labels)
