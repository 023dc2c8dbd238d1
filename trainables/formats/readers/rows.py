"""One row of named values, of any format, to an instance."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from trainables.data.corpus import Instance, Label, Span
from trainables.data.tokens import letters, token_spans, tokenise
from trainables.errors import InputError
from trainables.formats.readers.columns import Columns, Layout
from trainables.formats.readers.entities import MARK, Entity, Sentence, unmark
from trainables.formats.readers.problems import count, quote
from trainables.formats.readers.values import as_entity, as_relation, as_text, as_tokens, cell

_TREEBANK = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}", "``": '"', "''": '"'}

Located = tuple[list[str], Span, Span]


class Parsed(NamedTuple):
    """All that one row says."""

    instance: Instance
    text: str | None  # the sentence as it was written, less its marks; None where it came as tokens
    label: Label | None
    warnings: list[str]


def parse_row(row: Mapping[str, Any], columns: Columns) -> Parsed:
    """Raises `InputError` with the cause alone: the caller knows the file and the row's number."""
    layout = columns.layout(row)
    relation = as_relation(cell(row, layout, "relation"))
    tokens = as_tokens(row[layout["tokens"]]) if "tokens" in layout else None
    if tokens is None and "text" not in layout:
        raise InputError("the tokens must be a list") if "tokens" in layout else columns.no_sentence(row)
    written = cell(row, layout, "text")
    if tokens is None and isinstance(written, list):
        tokens, written = as_tokens(written), None
    text = as_text(written, "sentence")
    warnings: list[str] = []
    marked = len(MARK.findall(text))  # a lone one, beside names or offsets, is the sentence's own text
    entities = [] if marked > 1 else [as_entity(row, layout, "head"), as_entity(row, layout, "tail")]
    if marked and not (entities and all(entity.name or entity.start is not None for entity in entities)):
        text, head, tail = unmark(text)
        located, tokens = _in_text(text, head, tail, warnings, counted=False), None
    elif tokens is None:
        located = _in_text(text, entities[0], entities[1], warnings, counted=True)
    elif layout.get("head_end", "").lower() == "subj_end":  # TACRED
        head, tail = (entity._replace(end=None if entity.end is None else entity.end + 1) for entity in entities)
        located = _in_tokens([_TREEBANK.get(token, token) for token in tokens], head, tail, warnings)
    else:
        located = _in_tokens(tokens, entities[0], entities[1], warnings)
    label = _label(row, layout, relation, tokens is not None) if relation else None
    return Parsed(Instance(relation, *located), text if tokens is None else None, label, warnings)


def _in_text(text: str, head: Entity, tail: Entity, warnings: list[str], counted: bool) -> Located:
    """Offsets count characters. Those that were `counted` by the user, not by marks, may be off by one."""
    sentence = Sentence(tokenise(text))
    if not sentence.tokens:
        raise InputError("the sentence is empty")
    known: list[Span | None] = [None, None]
    for side, entity in enumerate((head, tail)):
        if (place := _offsets(entity, len(entity.name), len(text), "character")) is None:
            continue
        held = text[place[0] : place[1]]
        start = len(letters(text[: place[0]]))
        end = start + len(letters(entity.name if entity.end is None else held))
        if not start < end <= len(sentence.letters):
            raise InputError(f"the {entity.role} span [{place[0]}, {place[1]}) holds no word of its sentence")
        sentence.check_name(entity, (start, end), held, warnings)
        if counted and not entity.name and (sentence.splits_word(start) or sentence.splits_word(end)):
            warnings.append(f"the {entity.role} {quote(held)} starts or ends inside a word")
        known[side] = (start, end)
    spans = (known[0], known[1]) if known[0] and known[1] else sentence.choose(head, tail, known, warnings)
    return token_spans(sentence.tokens, *spans)


def _in_tokens(tokens: list[str], head: Entity, tail: Entity, warnings: list[str]) -> Located:
    """Offsets count tokens, which are kept as they are."""
    places = [_offsets(entity, len(entity.name.split()) or 1, len(tokens), "token") for entity in (head, tail)]
    if places[0] and places[1] and not head.name and not tail.name:
        return tokens, places[0], places[1]
    spelled = [letters(token) for token in tokens]
    sentence = Sentence(list(filter(None, spelled)))
    known = [place and (sum(map(len, spelled[: place[0]])), sum(map(len, spelled[: place[1]]))) for place in places]
    for entity, place, span in zip((head, tail), places, known, strict=True):
        if place and span:
            sentence.check_name(entity, span, " ".join(tokens[place[0] : place[1]]), warnings)
    if places[0] and places[1]:
        return tokens, places[0], places[1]
    if any(span and span[0] == span[1] for span in known):
        raise InputError("an entity's tokens are blank")
    return token_spans(sentence.tokens, *sentence.choose(head, tail, known, warnings))


def _offsets(entity: Entity, size: int, length: int, unit: str) -> Span | None:
    """The entity's span, if it has offsets. With no end it is as long as its name, which has this `size`."""
    if entity.start is None and entity.end is None:
        return None
    if entity.start is None or (entity.end is None and not size):
        raise InputError(f"the {entity.role} has one offset, and needs a start with either an end or a name")
    start, end = entity.start, entity.start + size if entity.end is None else entity.end
    if not 0 <= start < end <= length:
        fault = "is empty" if 0 <= end <= start <= length else f"lies outside its sentence of {count(length, unit)}"
        raise InputError(f"the {entity.role} span [{start}, {end}) {fault}")
    return start, end


def _label(row: Mapping[str, Any], layout: Layout, relation: str, tokenised: bool) -> Label | None:
    """From `few_rel`'s `names`, or from columns of their own."""
    names = row.get("names") if tokenised else None
    if not (isinstance(names, list) and 0 < len(names) < 3):
        if "relation_name" not in layout and "relation_description" not in layout:
            return None
        names = [cell(row, layout, role) for role in ("relation_name", "relation_description")]
    texts = [as_text(text, "relation's name").strip() for text in names]
    return Label(texts[0] or relation, *texts[1:]) if any(texts) else None
