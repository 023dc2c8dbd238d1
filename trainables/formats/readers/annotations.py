"""Exports of doccano and Label Studio. A text gives one row for each relation drawn in it, under the text's number."""

import re
from collections.abc import Mapping
from typing import Any

from trainables.data.tokens import letters
from trainables.errors import InputError, some
from trainables.formats.readers.columns import Columns
from trainables.formats.readers.problems import Problem, Rows, quote
from trainables.formats.readers.values import as_offset, unpacked

UNLABELLED = (
    "the link was drawn without a label; choose one for it (in Label Studio, from a <Relations> tag), and export again"
)
_ADDRESS = re.compile(r"/data/.+|[a-z][a-z0-9+-]*://\S+")
_ENTITY_COLUMNS = ("head", "head_start", "head_end", "tail", "tail_start", "tail_end")
Mention = tuple[Any, Any, Any, Any]  # its text, its name, start, end
Link = tuple[Any, Any, Any]  # the head's id, the tail's id, the relation


def is_export(row: Mapping[str, Any]) -> bool:
    """Whether a row is a text of doccano or Label Studio."""
    return ("annotations" in row and "data" in row) or ("entities" in row and "relations" in row)


def refuse_entities_only(row: Mapping[str, Any]) -> None:
    """Raises `InputError` for a row of an export that lists a text's entities and leaves its relations out."""
    for name, value in row.items():
        spans = unpacked(value, fewest=1)
        first = spans[0] if isinstance(spans, list) and spans else None
        if isinstance(first, dict) and "start" in first and any(str(key).endswith("labels") for key in first):
            advice = "Label Studio's JSON-MIN and CSV exports leave relations out, so export JSON"
        elif isinstance(first, list) and [*map(type, first)] == [int, int, str]:
            advice = "export from a doccano project that uses relation labelling"
        else:
            continue
        raise InputError(f"its {quote(name)} lists entities, with no relation between them; {advice}")


def read_export(number: int, row: dict[str, Any], columns: Columns) -> Rows:
    """A row for each relation that is drawn in one text."""
    tool, read = ("Label Studio", _label_studio) if "annotations" in row else ("doccano", _doccano)
    try:
        own, mentions, links = read(row, columns)
        pairs = [(mentions.get(head), mentions.get(tail), relation) for head, tail, relation in links]
    except InputError as error:
        yield Problem(number, str(error))
        return
    except (KeyError, TypeError, AttributeError, IndexError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else "a value is of the wrong type"
        yield Problem(number, f"it is not as {tool} exports a text: {cause}")
        return
    text_column = dict(columns.chosen).get("text", "text")
    if not pairs:
        advice = "" if mentions else "; it has no entities either, so check that this is the annotator's own export"
        yield Problem(number, f"no relation is drawn in this text, so it gives no instance{advice}", bad=False)
    for head, tail, relation in pairs:
        if head is None or tail is None:
            yield Problem(number, f"the relation {quote(relation)} joins an entity that the text lacks")
        elif head[0] != tail[0]:
            yield Problem(number, f"the relation {quote(relation)} joins two different texts")
        else:
            entities = zip(_ENTITY_COLUMNS, (*head[1:], *tail[1:]), strict=True)
            yield number, {**own, text_column: head[0], **dict(entities), "relation": relation}


def _doccano(row: dict[str, Any], columns: Columns) -> tuple[dict[str, Any], dict[Any, Mention], list[Link]]:
    text = row[dict(columns.chosen).get("text", "text")]
    mentions = {e["id"]: (text, None, e["start_offset"], e["end_offset"]) for e in row["entities"]}
    links = [(link["from_id"], link["to_id"], link.get("type")) for link in row["relations"]]
    return _others(row, text), mentions, links


def _label_studio(row: dict[str, Any], columns: Columns) -> tuple[dict[str, Any], dict[Any, Mention], list[Link]]:
    """Of several annotations, the ground truth is read, or else the last that was not cancelled."""
    kept = [annotation for annotation in row["annotations"] if not annotation.get("was_cancelled")]
    kept.sort(key=lambda annotation: bool(annotation.get("ground_truth")))
    data, mentions, text = row["data"], {}, None
    links: list[Link] = []
    texts: dict[Any, Any] = {}  # by the tag that showed each
    for result in kept[-1]["result"] if kept else ():
        if result["type"] == "relation":
            ends = (result["from_id"], result["to_id"])
            head, tail = ends[::-1] if result.get("direction") == "left" else ends
            links += [(head, tail, relation) for relation in result.get("labels") or [None]]
        elif "start" in (value := result.get("value", {})):
            if isinstance(value["start"], str) and "startOffset" in value:
                raise InputError(
                    "its entities were marked in HTML or paragraphs, so their offsets do not count the text; "
                    "label plain text with a <Text> tag, and export again"
                )
            if (tag := result.get("to_name")) not in texts:
                texts[tag] = _labelled_text(data, (dict(columns.chosen).get("text"), tag, "text"), value)
            text = texts[tag]
            mentions[result["id"]] = (text, value.get("text"), value["start"], value["end"])
    return {key: row[key] for key in ("id",) if key in row} | _others(data, text), mentions, links


def _labelled_text(data: dict[str, Any], names: tuple[Any, ...], region: dict[str, Any]) -> Any:
    """An export names the tag that showed the text, not its field. Failing `names`, the field must fit a region."""
    fitting = [name for name in names if name in data][:1] or [*data]
    if len(fitting) > 1:
        words, start = letters(region.get("text") or ""), as_offset(region["start"], "entity's start")
        texts = {name: text for name, text in data.items() if isinstance(text, str) and words in letters(text)}
        fitting = [name for name, text in texts.items() if letters(text[start:]).startswith(words)] or [*texts]
    if len(fitting) != 1:
        fields = some(map(quote, fitting or data))
        raise InputError(f"it is unclear which field was labelled ({fields}); choose with --columns text=NAME")
    if isinstance(text := data[fitting[0]], str) and _ADDRESS.fullmatch(text):
        raise InputError(
            f"it holds a file's address, {quote(text)}, in place of the text; "
            "put the file's text in that field, or import the texts themselves as a list of tasks"
        )
    return text


def _others(row: dict[str, Any], text: Any) -> dict[str, Any]:
    """The text's own plain values, less those that would pass for the sentence, an entity or the relation."""
    plain = {key: value for key, value in row.items() if value is not text and not isinstance(value, list | dict)}
    return {key: value for key, value in plain.items() if not Columns().knows(key)}
