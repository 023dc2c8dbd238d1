"""Takes a sample of passages to a teacher, within a budget, and keeps only the answers that fit the text."""

import hashlib
import json
import logging
import random
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from trainables.data.batches import batched
from trainables.data.documents import Document
from trainables.data.name_search import NameSearch, name_key
from trainables.data.sections import sections
from trainables.data.tokens import clean_name
from trainables.models.extractor.extractor import Extractor
from trainables.recipes.extractor.likeness import found_by
from trainables.recipes.extractor.teachers.base import Answer, Relations, Teacher
from trainables.recipes.extractor.teachers.labels import LabelledPassage
from trainables.support.errors import RunError, count
from trainables.support.progress import Progress

log = logging.getLogger(__name__)

PASSAGE = 800  # characters, in whole sentences
_MAX_PASSAGE = 4000  # a longer sentence is no prose
_MAX_SAMPLE = 20_000  # passages
_POSSIBLE = 0.005  # the student's score from which a teacher that judges facts is asked about one
_FIRST_FAILURES = 8  # a teacher that fails this often before its first answer is given up
_BATCH_SIZE = 32  # passages


@dataclass
class Labelling:
    passages: list[LabelledPassage] = field(default_factory=list)
    calls: int = 0  # that this run made
    failures: Counter[str] = field(default_factory=Counter)  # passages, by what went wrong
    dropped: Counter[str] = field(default_factory=Counter)  # facts, by why

    @property
    def facts(self) -> int:
        return sum(len(passage.facts) for passage in self.passages)

    def as_json(self) -> dict[str, object]:
        counts = {"passages": len(self.passages), "facts": self.facts, "calls": self.calls}
        return counts | {"failures": dict(self.failures), "dropped": dict(self.dropped)}


def sample(documents: Iterable[Document], seed: int) -> list[Document]:
    """Give distinct passages in an order that depends on their text alone, so that a larger budget only adds some."""
    kept = dict[bytes, Document]()
    for document in documents:
        for passage in map(Document.excerpt, sections(document, PASSAGE, overlap=0)):
            if passage.text.strip() and len(passage.text) <= _MAX_PASSAGE:
                kept.setdefault(random.Random(f"{seed} {passage.text}".encode(errors="replace")).randbytes(8), passage)
        if len(kept) > 2 * _MAX_SAMPLE:
            kept = dict(sorted(kept.items())[:_MAX_SAMPLE])
    return [kept[key] for key in sorted(kept)[:_MAX_SAMPLE]]


def label(
    passages: Sequence[Document], teacher: Teacher, student: Extractor, relations: Relations, budget: int, cache: Path
) -> Labelling:
    """`budget` counts the calls of all the chosen passages, those in the cache too."""
    chosen, result = list(_affordable(passages, teacher, student, budget)), Labelling()
    cache.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(cache, timeout=60, isolation_level=None)) as answers:
        answers.execute("create table if not exists answers (key text primary key, answer text)")
        keys = [_key(teacher, relations, passage) for passage in chosen]
        known = [answers.execute("select answer from answers where key = ?", [key]).fetchone() for key in keys]
        calls = sum(teacher.calls(passage) for passage, row in zip(chosen, known, strict=True) if not row)
        plan = f"{count(calls, 'call')} to {teacher.name}, for {len(chosen):,} of {count(len(passages), 'passage')}"
        log.info("Making %s. %s", plan, f"The answers for {sum(map(bool, known)):,} are kept from before." * any(known))
        progress = Progress("call", calls)
        for passage, key, row in zip(chosen, keys, known, strict=True):
            answer = Answer(*json.loads(row[0])) if row else teacher.answer(passage)
            if not row:
                answers.execute("insert or replace into answers values (?, ?)", [key, json.dumps(answer)])
                result.calls += teacher.calls(passage)
                progress.update(teacher.calls(passage))
            if not answer.failure:
                facts = dict.fromkeys(_kept(answer, passage, relations, result.dropped))
                result.passages.append(LabelledPassage(passage.text, passage.source, list(facts)))
                continue
            result.failures[answer.failure] += 1
            if not result.passages and result.failures.total() >= _FIRST_FAILURES:
                answers.executemany("delete from answers where key = ?", [[key] for key in keys[:_FIRST_FAILURES]])
                raise RunError(
                    f"The teacher's first {_FIRST_FAILURES} answers were of no use: {dict(result.failures)}."
                )
    return result


def _affordable(passages: Sequence[Document], teacher: Teacher, student: Extractor, budget: int) -> Iterator[Document]:
    """A passage in which the student finds nothing to relate is not worth a call."""
    for batch in batched(passages, _BATCH_SIZE):
        for passage in found_by(student, batch, _POSSIBLE):
            if len(passage.entities) > 1 and (calls := teacher.calls(passage)):
                if (budget := budget - calls) < 0:
                    return
                yield passage


def _key(teacher: Teacher, relations: Relations, passage: Document) -> str:
    return hashlib.sha256(json.dumps([teacher.identity, relations, passage.text]).encode()).hexdigest()


def _kept(answer: Answer, passage: Document, relations: Relations, dropped: Counter[str]) -> Iterator[tuple[str, ...]]:
    """Give each name as the passage spells it."""
    places = NameSearch(name for head, _, tail in answer.facts for name in (head, tail)).find(passage.text)
    for head, relation, tail in answer.facts:
        keys = name_key(head), name_key(tail)
        if relation not in relations:
            dropped["a relation that is not in the table"] += 1
        elif not all(key in places for key in keys):
            dropped["a name that is not in the text"] += 1
        elif keys[0] == keys[1]:
            dropped["the same name at both ends"] += 1
        else:
            one, other = (max((passage.text[start:end] for start, end in places[key]), key=len) for key in keys)
            yield clean_name(one), relation, clean_name(other)
