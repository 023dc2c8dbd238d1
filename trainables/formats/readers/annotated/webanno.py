"""WebAnno TSV 3, which INCEpTION and WebAnno export: a header of layers, then a line for each token of one text."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from trainables.formats.readers.annotated.texts import MAX_ANNOTATIONS, NOT_ANNOTATED, AnnotatedText, Link, Marked
from trainables.formats.readers.columns import Columns, plain
from trainables.formats.readers.offsets import UTF16_UNITS
from trainables.support.errors import InputError, quote, some

SIGNATURE = "#FORMAT=WebAnno TSV"
_LAYER = re.compile(r"#T_(SP|RL|CH)=([^|]+)\|?(.*)")
_TOKEN = re.compile(r"([0-9]+-[0-9.]+)\t([0-9]{1,9})-([0-9]{1,9})\t(.*)")
_STACKED = re.compile(r"(?:\\.|[^|\\])++")  # one of the values that `|` separates
_NUMBERED = re.compile(r"((?:\\.|[^\\\[])*+)\[([0-9]+)\]")
_SOURCE = re.compile(r"([0-9]+-[0-9.]+)(?:\[([0-9]+)_([0-9]+)\])?")
_CHAIN_LINK = re.compile(r"->([0-9]+)-([0-9]+)$")  # the number of a chain, and the place in it
_ESCAPED = re.compile(r"\\([][\\|_;*tnrfb\x00-\x1f]|->)")
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f", "b": "\b"}
_LABEL_FEATURES = ("value", "label", "type", "category", "relation", "relationtype")
_ANY_SPAN = "uima.tcas.Annotation"
# The tools' own layers of grammar and layout, which hold neither entities nor their relations.
_NOT_ENTITIES = re.compile(r"\.dkpro\.core\.api\.(?:lexmorph|syntax|segmentation|transform|pdf|structure|metadata)\.")


class _Layer(NamedTuple):
    kind: str  # `SP` for spans, `RL` for relations, or `CH` for chains
    name: str
    features: list[str]  # one for each of its columns
    first: int  # the place of its first column after the token

    @property
    def base(self) -> str:
        """The layer whose spans a relation joins. The last column names the token that the relation comes from."""
        return self.features[-1].removeprefix("BT_")

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]


class _Token(NamedTuple):
    id: str
    start: int  # in characters of the joined text
    end: int
    word: str
    cells: list[str]


@dataclass
class _Table:
    layers: list[_Layer] = field(default_factory=list)
    tokens: list[_Token] = field(default_factory=list)
    sentences: list[str] = field(default_factory=list)  # joined by one space, as the file keeps nothing between them
    starts: list[int] = field(default_factory=list)


def read_webanno(lines: Iterable[str], columns: Columns) -> AnnotatedText:
    """Entities are the spans of the layers that relations join. Raises `InputError` with the cause alone."""
    table, chosen, warnings = _parsed(lines), dict(columns.chosen), list[str]()
    layers = [layer for layer in table.layers if not _NOT_ENTITIES.search(layer.name)]
    relations = [layer for layer in layers if layer.kind == "RL"]
    bases = {layer.base for layer in relations}
    everything = not bases or _ANY_SPAN in bases
    entities: dict[Any, Marked] = {}
    on_token: dict[str, dict[Any, str]] = {}  # the entities of each token, with their layers
    for layer in table.layers:
        if layer.kind == "SP" and (layer.name in bases or (everything and layer in layers)):
            for key, marked, tokens in _spans(layer, table.tokens, chosen.get("head_type"), warnings):
                entities[key] = marked
                for token in tokens:
                    on_token.setdefault(token.id, {})[key] = layer.name
    by_id = {token.id: token for token in table.tokens}

    def end(layer: _Layer, token: str, number: str | None) -> Any:
        if number not in (None, "0"):
            return number
        if layer.base.endswith(".Token") and token in by_id:
            entities[token] = Marked(by_id[token].start, by_id[token].end, None, by_id[token].word)
            return token
        keys = [key for key, name in on_token.get(token, {}).items() if layer.base in (name, _ANY_SPAN)]
        if len(keys) != 1:
            raise InputError(f"a relation ends at token {token}, which has {len(keys) or 'no'} entities")
        return keys[0]

    links: list[Link] = []
    for layer in relations:
        for token, label, source in _arrows(layer, table.tokens, chosen.get("relation"), warnings):
            links.append((end(layer, source[1], source[2]), end(layer, token.id, source[3]), label))
    if unread := [layer.short_name for layer in layers if _has_slots(layer, table.tokens)]:
        warnings.append(f"the slots of {some(map(quote, unread))} are not read as relations")
    chains = [chain for layer in layers if layer.kind == "CH" for chain in _chains(layer, table.tokens)]
    return AnnotatedText(
        " ".join(table.sentences),
        entities,
        links,
        chains=chains,
        referring={member: member for chain in chains for member in chain},
        warnings=warnings,
        breaks=table.starts,
        presplit=True,
        exact=True,
        left_out="" if entities or links or unread or chains else NOT_ANNOTATED,
    )


def _parsed(lines: Iterable[str]) -> _Table:
    table, width, size = _Table(), 0, 0
    written: list[str] = []  # the lines of a sentence whose first token has yet to come
    origin = 0  # the offset of that token in the file, which counts UTF-16 units
    for number, line in enumerate((line.rstrip("\r\n") for line in lines), start=1):
        if (size := size + len(line) + 1) > MAX_ANNOTATIONS:
            raise InputError(f"it is over the limit of {MAX_ANNOTATIONS:,} characters")
        if line.startswith(SIGNATURE) and (table.tokens or not line.startswith(f"{SIGNATURE} 3")):
            raise InputError(f"line {number} starts another text, or another version than WebAnno TSV 3")
        if (found := _LAYER.fullmatch(line.rstrip())) and not table.tokens:
            table.layers.append(_Layer(found[1], found[2], found[3].split("|"), width))
            width += len(table.layers[-1].features)
        elif line.startswith("#Text="):
            written.append(_unescaped(line.removeprefix("#Text=").rstrip("\t")))  # a spreadsheet pads rows with tabs
        elif (found := _TOKEN.fullmatch(line)) and (written or table.sentences):
            if written:
                table.starts.append(table.starts[-1] + len(table.sentences[-1]) + 1 if table.starts else 0)
                table.sentences.append("\n".join(written).strip())
                written, origin = [], int(found[2])
            word, *cells = found[4].rstrip("\t ").split("\t")
            if len(cells) != width:
                raise InputError(f"line {number} has {len(cells)} cells of annotations, but the header names {width}")
            start, end = (UTF16_UNITS.place(table.sentences[-1], int(edge) - origin) for edge in found.group(2, 3))
            if not 0 <= start <= end <= len(table.sentences[-1]):
                raise InputError(f"the token on line {number} lies outside its sentence")
            first = table.starts[-1]
            table.tokens.append(_Token(found[1], first + start, first + end, _unescaped(word), cells))
        elif line.strip() and not line.startswith("#"):
            raise InputError(f"line {number} is no token of a sentence in WebAnno TSV: {quote(line)}")
    return table


def _spans(
    layer: _Layer, tokens: list[_Token], chosen: str | None, warnings: list[str]
) -> Iterator[tuple[Any, Marked, list[_Token]]]:
    """A span over several tokens has the same number on each. One with no width holds no word, and is no entity."""
    column = _label_column(layer, chosen, "head_type", warnings)
    spans: dict[Any, tuple[str | None, list[_Token]]] = {}
    for token in tokens:
        for place, value in enumerate(_values(token.cells[layer.first + (column or 0)])):
            numbered = _NUMBERED.fullmatch(value)
            kind = layer.short_name if column is None else _label(numbered[1] if numbered else value)
            spans.setdefault(numbered[2] if numbered else (layer.name, token.id, place), (kind, []))[1].append(token)
    for key, (kind, members) in spans.items():
        if (start := min(token.start for token in members)) < (end := max(token.end for token in members)):
            yield key, Marked(start, end, kind, " ".join(token.word for token in members)), members


def _arrows(
    layer: _Layer, tokens: list[_Token], chosen: str | None, warnings: list[str]
) -> Iterator[tuple[_Token, str | None, re.Match[str]]]:
    """Each relation stands on its tail's token, with its label and the place of its head."""
    column = _label_column(layer, chosen, "relation", warnings)
    for token in tokens:
        sources = [_SOURCE.fullmatch(value) for value in _values(token.cells[layer.first + len(layer.features) - 1])]
        values = [] if column is None else _values(token.cells[layer.first + column])
        if not all(sources) or (column is not None and len(values) != len(sources)):
            raise InputError(f"the relations on token {token.id} do not each have a label and a token to come from")
        for place, source in enumerate(filter(None, sources)):
            yield token, layer.short_name if column is None else _label(values[place]), source


def _label_column(layer: _Layer, chosen: str | None, role: str, warnings: list[str]) -> int | None:
    """Return the place of the feature that holds a layer's labels, or None if it has no such feature."""
    before = ["", *layer.features]  # a slot takes two columns: its roles, and then its targets
    simple = {
        plain(name): place
        for place, name in enumerate(layer.features)
        if name and not name.startswith(("ROLE_", "BT_")) and not before[place].startswith("ROLE_")
    }
    if chosen and plain(chosen) not in simple:
        raise InputError(f"--columns names {quote(chosen)}, but the features are {some(map(quote, layer.features))}")
    if usual := [name for name in (plain(chosen or ""), *_LABEL_FEATURES) if name in simple]:
        return simple[usual[0]]
    first = next(iter(simple.values()), None)
    if first is not None and len(simple) > 1:
        warnings.append(
            f"the labels of {quote(layer.short_name)} are taken from its feature {quote(layer.features[first])}; "
            f"choose another with --columns {role}=NAME"
        )
    return first


def _has_slots(layer: _Layer, tokens: list[_Token]) -> bool:
    """Tell whether the text fills a slot of this layer."""
    targets = [place + 1 for place, name in enumerate(layer.features[:-1]) if name.startswith("ROLE_")]
    return any(token.cells[layer.first + place] not in ("_", "*") for place in targets for token in tokens)


def _chains(layer: _Layer, tokens: list[_Token]) -> list[list[Marked]]:
    """Each token of a chain's member has the same link, as in `anaphoric->2-1`."""
    chains: dict[str, dict[str, Marked]] = {}
    for token in tokens:
        cells = token.cells[layer.first : layer.first + len(layer.features)]
        for link in filter(None, (_CHAIN_LINK.search(value) for cell in cells for value in _values(cell))):
            if token.start < token.end:
                members = chains.setdefault(link[1], {})
                members[link[2]] = Marked(members.get(link[2], token).start, token.end)
    return [list(members.values()) for members in chains.values()]


def _values(cell: str) -> list[str]:
    return [] if cell == "_" else _STACKED.findall(cell)


def _label(value: str) -> str | None:
    """A star stands for a feature that was left blank."""
    return None if value == "*" else _unescaped(value)


def _unescaped(text: str) -> str:
    return _ESCAPED.sub(lambda found: _CONTROLS.get(found[1], found[1]), text)
