"""The labelled examples that a model has been taught: its support set, as text."""

import json
import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from trainables.data.corpus import Corpus, Instance, Label, Span
from trainables.data.pairs import NONE_LABEL
from trainables.formats.frames import rows_of
from trainables.formats.readers import checked_none_label, parse_given, parse_relation_specs, read_pairs, read_relations
from trainables.formats.readers.columns import USUAL_COLUMNS, Columns
from trainables.formats.readers.relations import RelationSpec
from trainables.formats.readers.rows import Parsed
from trainables.support.errors import InputError, count, quote, some, unknown

log = logging.getLogger(__name__)

MAX_RELATIONS = 500
MAX_EXAMPLES = 20_000  # that have a relation
MAX_NEGATIVES = 100_000
MAX_OF_ONE_RELATION = 2_000
NOT_TAUGHT = "This model has not been taught any relations. Teach it first, or give it a support set."
NO_TEXTS = "This copy of the model holds no texts of its examples, so it {}. Use the model that it was made from."

Row = str | Mapping[str, Any] | Instance
Place = tuple[Sequence[str], Span, Span]
Types = tuple[str | None, str | None]  # of a head and a tail


def place_of(pair: Instance) -> Place:
    """Return what tells one pair from another, whatever its relation and its types."""
    return pair.tokens, pair.head, pair.tail


class Example(NamedTuple):
    relation: str
    pair: Instance  # with no relation, and its tokens as a tuple, so that equal pairs are equal keys
    source: str  # where the user will find it, such as `examples.csv, row 7`

    @classmethod
    def of(cls, instance: Instance, source: str) -> "Example":
        if instance.relation is None:
            raise InputError(f"{source.capitalize()} has no relation.")
        head, tail = ((int(start), int(end)) for start, end in (instance.head, instance.tail))
        pair = instance._replace(relation=None, tokens=tuple(instance.tokens), head=head, tail=tail)
        return cls(instance.relation, pair, source)

    @property
    def place(self) -> Place:
        return place_of(self.pair)

    @property
    def instance(self) -> Instance:
        return self.pair._replace(relation=self.relation)

    @property
    def text(self) -> str:
        tokens = list(self.pair.tokens)
        for mark, (start, end) in (("e1", self.pair.head), ("e2", self.pair.tail)):
            tokens[start] = f"<{mark}>{tokens[start]}"
            tokens[end - 1] += f"</{mark}>"
        return " ".join(" ".join(tokens).split())


@dataclass(frozen=True, eq=False)
class Examples:
    """A model's examples, sorted so that their order of arrival changes nothing. `none_label` means no relation."""

    items: tuple[Example, ...] = ()
    labels: Mapping[str, Label] = field(default_factory=dict)
    none_label: str | None = None
    # Relations that were given by name, and so need no examples, with any pairs of types that were stated for them.
    declared: Mapping[str, tuple[Types, ...]] = field(default_factory=dict)
    has_texts: bool = True  # or else `without_texts` has put numbers in place of the sentences

    @classmethod
    def read(
        cls, path: Path, columns: Columns = USUAL_COLUMNS, skip_bad_rows: bool = False, negatives: str | None = None
    ) -> "Examples":
        """In annotated texts, `negatives` is the label for each ordered pair of entities that has no relation."""
        pairs = read_pairs(path, columns, skip_bad_rows, negatives)
        return cls(tuple(Example.of(r.instance, f"{path.name}, row {r.row}") for r in pairs.records), pairs.labels)

    def with_relations(self, given: str | Path | Mapping[str, str] | Iterable[Mapping[str, Any]]) -> "Examples":
        """Add relations that are given by name: in a file, as its rows, or as a mapping from name to description."""
        specs = relations_of(given)
        if symmetric := [name for name, spec in specs.items() if spec.symmetric]:
            log.warning("Only an extractor makes one fact of a symmetric relation, such as %s.", some(symmetric))
        labels = {**self.labels, **{name: spec.label for name, spec in specs.items() if spec.label != Label(name)}}
        return replace(self, labels=labels, declared={name: spec.types for name, spec in specs.items()})

    @classmethod
    def parse(cls, given: Mapping[str, Sequence[Row]] | Iterable[Row]) -> "Examples":
        """Parse rows that hold their relation, or each relation's rows."""
        found = [] if isinstance(given, Mapping) else list(_parsed(given, "example"))
        for name, rows in given.items() if isinstance(given, Mapping) else ():
            if not (isinstance(name, str) and name.strip()):
                raise InputError(f"A relation's name must be text, not {quote(name)}.")
            if not (parsed_rows := list(_parsed(rows, f"{quote(name)} example", " ".join(name.split())))):
                raise InputError(f"The relation {quote(name)} has no examples.")
            found += parsed_rows
        each = [(number, parsed) for number, listed in found for parsed in listed]
        labels = {p.instance.relation: p.label for _, p in reversed(each) if p.label and p.instance.relation}
        return cls(tuple(Example.of(parsed.instance, f"example {number}") for number, parsed in each), labels)

    @cached_property
    def counts(self) -> dict[str, int]:
        return dict(Counter(example.relation for example in self.items))

    @property
    def relations(self) -> list[str]:
        return sorted({*self.counts, *self.declared} - {self.none_label or ""})

    @property
    def corpus(self) -> Corpus:
        return Corpus.of((example.instance for example in self.items), self.labels)

    @property
    def names(self) -> list[str]:
        return sorted({*self.counts, *self.declared})

    def without_texts(self) -> "Examples":
        """Each sentence becomes its number, with one token for each of its entities.

        Answering needs no more than the examples' order, relations and types, and which are each other's reverse.
        """
        spans: dict[Sequence[str], set[Span]] = {}
        for _, pair, _ in self.items:
            spans.setdefault(pair.tokens, set()).update((pair.head, pair.tail))
        blanks = {
            tokens: ((f"{number:07}",) * len(places), {span: (at, at + 1) for at, span in enumerate(sorted(places))})
            for number, (tokens, places) in enumerate(sorted(spans.items()))
        }
        items = []
        for relation, pair, _ in self.items:
            tokens, moved = blanks[pair.tokens]
            blank = pair._replace(tokens=tokens, head=moved[pair.head], tail=moved[pair.tail])
            items.append(Example(relation, blank, ""))
        return replace(self, items=tuple(items), has_texts=not items)

    def without_sources(self) -> "Examples":
        """Leave out where each example came from, so that a file that is renamed keeps its hash."""
        return replace(self, items=tuple(item._replace(source="") for item in self.items))

    def check_texts(self, consequence: str) -> None:
        """Refuse work that needs the sentences. `consequence` says what a model without them cannot do."""
        if not self.has_texts:
            raise InputError(NO_TEXTS.format(consequence))

    def changed(self, added: "Examples", removed: Sequence[str], none_label: str | None) -> "Examples":
        """Remove first, then add. A sentence and pair that is taught again takes its new relation."""
        for relation in removed:
            if relation not in self.names:
                raise unknown("relation", relation, self.names) if self.names else InputError(NOT_TAUGHT)
        if not set(self.counts) <= set(removed):
            self.check_texts("can learn only a whole new set of relations, once all of its own are removed")
        new = {(example.relation, example.place): example for example in reversed(added.items)}
        if repeats := len(added.items) - len(new):
            log.warning("Left out %s.", count(repeats, "repeated example"))
        places = {place for _, place in new}
        kept = [example for example in self.items if example.relation not in removed and example.place not in places]
        declared = {name: types for name, types in self.declared.items() if name not in removed} | dict(added.declared)
        changed = Examples(
            tuple(sorted([*kept, *new.values()], key=lambda e: (e.relation, e.place))), declared=declared
        )
        if none_label is not None and none_label not in changed.counts:
            raise unknown("none label", none_label, changed.counts)
        labels = {name: label for name, label in self.labels.items() if name not in removed}
        labels |= {name: label for name, label in added.labels.items() if label != Label(name)}
        if none_label is None and not set(self.names) <= set(removed):  # a wholly new set inherits no none label
            none_label = self.none_label
        return replace(
            changed,
            labels={name: labels.get(name, Label(name)) for name in changed.names},
            none_label=none_label if none_label in changed.counts else None,
        )._checked()

    def _checked(self) -> "Examples":
        if len(self.names) < 2:
            raise InputError(
                "A model needs examples of two relations, or of one and of a none label. "
                f"It would have: {some(self.names) or 'no examples'}."
            )
        shots = [self.counts.get(relation, 0) for relation in self.relations]
        for size, most, what in (
            (len(self.relations), MAX_RELATIONS, "relations"),
            (sum(shots), MAX_EXAMPLES, "examples that have a relation"),
            (len(self.items) - sum(shots), MAX_NEGATIVES, "negative examples"),
            (max(shots), MAX_OF_ONE_RELATION, "examples of one relation"),
        ):
            if size > most:
                advice = " Teach fewer annotated texts, or add --no-all-pairs." if most == MAX_NEGATIVES else ""
                raise InputError(f"A model can be taught {most:,} {what}, not {size:,}.{advice}")
        return self


def relations_of(given: Any) -> dict[str, RelationSpec]:
    """Read relations from a file, a table, rows, or a mapping from name to description."""
    if isinstance(given, str | Path):
        return read_relations(Path(given).expanduser())
    return parse_relation_specs(rows_of(given))


def read_examples(
    file: Path,
    columns: Columns,
    skip_bad_rows: bool,
    none_label: str | None,
    all_pairs: bool | None = None,
    usual: str | None = None,
) -> tuple[Examples, str | None]:
    """Return a file's examples and their none label.

    Unless `all_pairs` is False, the unrelated pairs of annotated texts are negative examples. Their label is
    `none_label`, or else the model's `usual` one, or else `no_relation`.
    """
    none_label = checked_none_label(none_label)
    negatives = None if all_pairs is False else none_label or usual or NONE_LABEL
    examples = Examples.read(file, columns, skip_bad_rows, negatives)
    if all_pairs and negatives not in examples.counts:
        log.warning("--all-pairs adds nothing: %s has no unrelated pairs. It takes annotated texts.", file.name)
    return examples, negatives if negatives in examples.counts else none_label


def as_instance(row: str | Mapping[str, Any]) -> Instance:
    """Parse a marked sentence, or a mapping with a file's columns."""
    return parse_given(row)[0].instance


def as_instances(rows: Iterable[Row], what: str) -> list[Instance]:
    return [listed[0].instance for _, listed in _parsed(rows, what)]


def _parsed(rows: Iterable[Row], what: str, relation: str | None = None) -> Iterator[tuple[int, list[Parsed]]]:
    """Yield each row's number from 1, by which a mistake is reported too, and what the row says."""
    if isinstance(rows := rows_of(rows), str | bytes | Mapping | Instance) or not isinstance(rows, Iterable):
        raise InputError(f"Give a list of {what}s, not {quote(rows)}.")
    for number, row in enumerate(rows, 1):
        try:
            if not isinstance(row, Instance):
                yield number, parse_given(row, relation)
            elif problem := row.problem():
                raise InputError(f"{problem.capitalize()}.")
            else:
                yield number, [Parsed(row._replace(relation=relation or row.relation), None, None, [])]
        except InputError as error:
            raise InputError(f"In {what} {number}: {error}") from None


def examples_to_json(examples: Examples) -> str:
    sentences: dict[Sequence[str], int] = {}
    rows = [
        {"relation": relation, "sentence": sentences.setdefault(pair.tokens, len(sentences))}
        | {key: value for key, value in pair._asdict().items() if key != "tokens" and value is not None}
        | {"source": source}
        for relation, pair, source in examples.items
    ]
    about: dict[str, object] = {"none_label": examples.none_label, "labels": dict(examples.labels)}
    about["declared"] = dict(examples.declared)
    about |= {} if examples.has_texts else {"has_texts": False}
    return json.dumps(about | {"sentences": list(sentences), "examples": rows})


def examples_from_json(content: bytes) -> Examples:
    """Before format 3, each row held its own `tokens`, and there were no types and no declared relations."""
    saved = json.loads(content)
    rows, sentences = saved["examples"], [tuple(tokens) for tokens in saved.get("sentences", ())]
    tokens = (row["tokens"] if "tokens" in row else sentences[row["sentence"]] for row in rows)
    instances = (
        Instance(row["relation"], words, row["head"], row["tail"], row.get("head_type"), row.get("tail_type"))
        for row, words in zip(rows, tokens, strict=True)
    )
    items = tuple(map(Example.of, as_instances(instances, "example"), (row["source"] for row in rows)))
    labels = {relation: Label(*texts) for relation, texts in saved["labels"].items()}
    declared = {relation: tuple(map(tuple, types)) for relation, types in saved.get("declared", {}).items()}
    examples = Examples().changed(Examples(items, labels, declared=declared), (), saved["none_label"])
    return replace(examples, has_texts=saved.get("has_texts", True))
