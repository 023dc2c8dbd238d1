"""Marks a table's facts in documents, wherever both of their names stand. The result is trained on or scored on."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from trainables.data.corpus import Span
from trainables.data.documents import Document, Entity, Fact, Mention
from trainables.data.entities import regrouped
from trainables.data.name_search import Key, NameSearch, name_key
from trainables.data.pairs import MAX_ENTITIES
from trainables.data.sections import OVERLAP, nearest_pair
from trainables.data.sentences import each_sentence, sentence_spans
from trainables.evaluation.labelled import LabelledTexts
from trainables.formats.documents.inputs import Inputs, InputText, list_files
from trainables.formats.readers.annotated.concepts import with_triples
from trainables.formats.readers.columns import Columns, plain
from trainables.formats.readers.facts import KnownFact, read_facts
from trainables.support.errors import InputError, count, quote

log = logging.getLogger(__name__)

MAX_CHARACTERS = 50_000_000  # of all the documents, which are held in memory
_SHOWN = 25  # facts that were not found
_ID_COLUMNS = ("id", "source", "name", "title", "file", "document")


def read_with_table(documents: Path, table: Path, columns: Columns, skip_bad_rows: bool) -> LabelledTexts:
    """Log how many of the facts were found. The texts' `table` has that too, with each fact that was not."""
    facts, size = read_facts(table := table.expanduser(), skip_bad_rows), 0
    marker, marked = Marker(facts), dict[str, Document]()
    for text in Inputs(list_files([documents], [table], False), columns, skip_bad_rows, False):
        if (size := size + len(text.text)) > MAX_CHARACTERS:
            raise InputError(f"The documents have over {MAX_CHARACTERS:,} characters, the limit with --facts.")
        if (document := marker.marked(text)).listed or document.text not in marked:
            marked[document.text] = document
    missing = [
        {"row": row, **fact._asdict(), "reason": why} for fact, row in facts.items() if (why := marker.why_not(fact))
    ]
    report = {"facts": len(facts), "found": len(facts) - len(missing), "not_found": missing}
    related = sum(bool(document.listed) for document in marked.values())
    where = f"in {related:,} of {count(len(marked), 'document')}"
    lines = [f"Found {len(facts) - len(missing):,} of the {count(len(facts), 'fact')} of {table.name}, {where}."]
    lines += [_line(**fact) for fact in missing[:_SHOWN]] + [
        f"  and {len(missing) - _SHOWN:,} more, which --json lists"
    ] * (len(missing) > _SHOWN)
    if not related:
        raise InputError("\n".join(lines))
    log.log(logging.WARNING if missing else logging.INFO, "%s", "\n".join(lines))
    texts = LabelledTexts(table.name, list(marked.values()), pooled=not any(fact.source for fact in facts))
    return replace(texts, table=report)


def _line(row: int, head: str, relation: str, tail: str, reason: str, **_: Any) -> str:
    return f"  Not found, row {row}: {quote(head)} {quote(relation)} {quote(tail)}: {reason}"


class Marker:
    """Remembers how far the search for each fact came."""

    def __init__(self, facts: Iterable[KnownFact]) -> None:
        self.by_source, self.by_head = defaultdict[str, list[KnownFact]](list), defaultdict[Key, list[KnownFact]](list)
        self.types, names = dict[Key, str](), list[str]()
        for fact in facts:
            (self.by_source[_source_key(fact.source)] if fact.source else self.by_head[name_key(fact.head)]).append(
                fact
            )
            names += fact.head, fact.tail
            self.types |= {
                name_key(name): kind
                for name, kind in ((fact.head, fact.head_type), (fact.tail, fact.tail_type))
                if kind
            }
        self.search, self.found, self.reasons, self.seen = (
            NameSearch(names),
            set[KnownFact](),
            dict[KnownFact, str](),
            set[Key](),
        )

    def why_not(self, fact: KnownFact) -> str:
        if fact in self.found:
            return ""
        if name_key(fact.head) == name_key(fact.tail):
            return "its head and its tail are the same"
        if fact.source:
            return self.reasons.get(fact, f"no document is called {quote(fact.source)}")
        absent = [name for name in (fact.head, fact.tail) if name_key(name) not in self.seen]
        return f"no document has {quote(absent[0])}" if absent else "no document has the two names near each other"

    def marked(self, text: InputText) -> Document:
        """Every name of the table is a mention. A fact with no source must have its names near each other."""
        document = Document(text.document.text, text.document.source, sentences=text.document.sentences, partial=True)
        places = self.search.find(document.text)
        self.seen.update(places)
        own = [fact for name in _source_keys(text) for fact in self.by_source.get(name, ())]
        others = [fact for key in places for fact in self.by_head.get(key, ()) if name_key(fact.tail) in places]
        ends = {name_key(name) for fact in (*own, *others) for name in (fact.head, fact.tail)}
        mentions = _apart(document, places, ends, self.types)
        numbers, listed = {key: number for number, key in enumerate(mentions)}, dict[Fact, None]()
        for fact in (*own, *others):
            head, tail = name_key(fact.head), name_key(fact.tail)
            if absent := [name for name in (fact.head, fact.tail) if name_key(name) not in mentions]:
                self.reasons[fact] = f"its source does not have {quote(absent[0])}"
                continue
            one, other = nearest_pair(mentions[head], mentions[tail])
            if head != tail and (fact.source or abs(one.start - other.start) <= OVERLAP):
                self.found.add(fact)
                listed[Fact(numbers[head], fact.relation, numbers[tail])] = None
        entities = tuple(
            Entity(self.search.names[key], self.types.get(key), tuple(own)) for key, own in mentions.items()
        )
        document = document._replace(
            mentions=tuple(sorted((m for own in mentions.values() for m in own), key=lambda m: m[:2]))
        )
        document = document._replace(sentences=tuple(sentence_spans(document)), entities=entities, listed=tuple(listed))
        return with_triples(regrouped(document))


def _apart(
    document: Document, places: Mapping[Key, Sequence[Span]], wanted: set[Key], types: Mapping[Key, str]
) -> dict[Key, list[Mention]]:
    """Of two names that overlap, the longer stays, unless only the other is `wanted` and it has no other place."""
    longest = sorted(((span, key) for key in places for span in places[key]), key=lambda item: item[0][0] - item[0][1])
    for only_wanted in (False, True):
        taken, kept = bytearray(len(document.text)), dict[Mention, Key]()
        for (start, end), key in sorted(longest, key=lambda item: only_wanted and item[1] not in wanted):
            if not any(taken[start:end]):
                taken[start:end], kept[Mention(start, end, types.get(key))] = b"\1" * (end - start), key
        if wanted & places.keys() <= set(kept.values()):
            break
    mentions = defaultdict(list)
    for _, inside, _ in each_sentence(document._replace(mentions=tuple(sorted(kept, key=lambda mention: mention[:2])))):
        for mention in inside[:MAX_ENTITIES]:
            mentions[kept[mention]].append(mention)
    return dict(mentions)


def _source_key(source: str) -> str:
    return source.replace("\\", "/").removeprefix("./").casefold()


def _source_keys(text: InputText) -> Iterator[str]:
    """A table may call a document by any end of its path, with or without the ending, or by a column such as `id`."""
    parts = (path := PurePosixPath(_source_key(text.document.source))).parts
    ends = [str(PurePosixPath(*parts[first:])) for first in range(len(parts))]
    cells = [str(value).strip() for name, value in text.columns.items() if plain(name) in _ID_COLUMNS]
    yield from dict.fromkeys([*ends, *(end.removesuffix(path.suffix) for end in ends), *map(_source_key, cells)])
