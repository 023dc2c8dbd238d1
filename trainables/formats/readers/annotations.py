"""Exports of doccano and Label Studio. A text gives one row for each relation drawn in it, under the text's number."""

from collections.abc import Mapping
from typing import Any

from trainables.formats.readers.columns import Columns
from trainables.formats.readers.problems import Problem, Rows, quote

_ENTITY_COLUMNS = ("head", "head_start", "head_end", "tail", "tail_start", "tail_end")
Mention = tuple[Any, Any, Any, Any]  # its text, its name, start, end
Link = tuple[Any, Any, Any]  # the head's id, the tail's id, the relation


def is_export(row: Mapping[str, Any]) -> bool:
    """Whether a row is a text of doccano or Label Studio."""
    return ("annotations" in row and "data" in row) or ("entities" in row and "relations" in row)


def read_export(number: int, row: dict[str, Any], columns: Columns) -> Rows:
    """A row for each relation that is drawn in one text."""
    tool, read = ("Label Studio", _label_studio) if "annotations" in row else ("doccano", _doccano)
    try:
        own, mentions, links = read(row, columns)
        pairs = [(mentions.get(head), mentions.get(tail), relation) for head, tail, relation in links]
    except (KeyError, TypeError, AttributeError, IndexError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else "a value is of the wrong type"
        yield Problem(number, f"it is not as {tool} exports a text: {cause}")
        return
    text_column = dict(columns.chosen).get("text", "text")
    if not pairs:
        yield Problem(number, "no relation is drawn in this text, so it gives no instance", bad=False)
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
    for result in kept[-1]["result"] if kept else ():
        if result["type"] == "relation":
            ends = (result["from_id"], result["to_id"])
            head, tail = ends[::-1] if result.get("direction") == "left" else ends
            links += [(head, tail, relation) for relation in result.get("labels") or [None]]
        elif "start" in (value := result.get("value", {})):
            names = (dict(columns.chosen).get("text"), result.get("to_name"), "text")
            only = [*data] if len(data) == 1 else []
            text = data[next((name for name in (*names, *only) if name in data), "text")]
            mentions[result["id"]] = (text, value.get("text"), value["start"], value["end"])
    return {key: row[key] for key in ("id",) if key in row} | _others(data, text), mentions, links


def _others(row: dict[str, Any], text: Any) -> dict[str, Any]:
    """The text's own plain values, less those that would pass for the sentence, an entity or the relation."""
    plain = {key: value for key, value in row.items() if value is not text and not isinstance(value, list | dict)}
    return {key: value for key, value in plain.items() if not Columns().knows(key)}
