"""What `graph show` and `graph learn` print for a person."""

import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from platform.cli.output import table_lines
from trainables.support.errors import count, escaped, some

_MAX_SENTENCE, _MAX_RELATIONS = 240, 20  # characters, and rows
_BLIND = "No passage was complete, so this test cannot see false facts that only the new model finds. An audit can."
_NO_GAIN = "This test tends to understate a new model by a few points, so that was enough. An audit can tell more."


def summary_lines(graph: Path, summary: Mapping[str, Any]) -> Iterator[str]:
    sizes = [("documents", "Documents"), ("entities", "Entities"), ("facts", "Facts"), ("decisions", "Decisions")]
    yield (
        "   ".join(f"{title}: {summary[key]:,}" for key, title in sizes) + f"   Model: {escaped(str(summary['model']))}"
    )
    if audit := summary["audit"]:
        undecided = count(audit["undecided"], "undecided fact")
        yield f"Of the {undecided}, {_share(audit)} are right, by an audit of {audit['audited']:,}."
    elif summary["facts"]:
        yield "How many are right has not been audited for this model. `relatune graph ui` can do that."
    if relations := [[name, f"{times:,}"] for name, times in summary["relations"].items()]:
        audited = {name: _share(own) for name, own in audit["by_relation"].items()} if audit else {}
        shown = [row + [audited.get(row[0], "")] * bool(audited) for row in relations[:_MAX_RELATIONS]]
        yield from ("", *table_lines(["Relation", "Facts", *["Right"] * bool(audited)], shown, 1))
        yield from [f"and {len(relations) - _MAX_RELATIONS} more"] * (len(relations) > _MAX_RELATIONS)
        rows = (
            [one["name"], one["type"] or "", f"{one['facts']:,}", f"{one['documents']:,}"] for one in summary["largest"]
        )
        yield from ("", *table_lines(["Entity", "Type", "Facts", "Documents"], rows, 2))
    if old := summary["out_of_date"]:
        names = some(map(escaped, summary["out_of_date_sources"][:5])) + ", …" * (old > 5)
        yield f"\nOut of date, since the model or the relations have changed: {count(old, 'document')} ({names})."
        yield f"`relatune graph add {shlex.quote(str(graph))}` reads them again."


def _share(audited: Mapping[str, Any]) -> str:
    return "{precision:.0f}% (95% interval {low:.0f} to {high:.0f})".format_map(audited)


def entity_lines(entity: Mapping[str, Any]) -> Iterator[str]:
    kind = f"{entity['type']}, " if entity["type"] else ""
    yield escaped(f"{entity['name']} ({kind}{entity['id']}), in {count(entity['documents'], 'document')}")
    if entity["other_names"]:
        yield f"Also called: {some(map(escaped, entity['other_names']), 12)}"
    for other in entity["namesakes"][:5]:
        yield escaped(f"Another of that name: {other['name']} ({other['type']}, {other['id']})")
    for other in entity["suggestions"][:5]:
        yield escaped(f"May be the same as {other['name']} ({other['type']}, {other['id']})")
    for fact in entity["facts"]:
        about = [fact["status"], fact["score"] and f"{fact['score']:.2f}", count(fact["witnesses"], "text"), fact["id"]]
        yield "\n" + escaped(f"{fact['head']}  {fact['relation']}  {fact['tail']}  ({', '.join(filter(None, about))})")
        for one in fact["evidence"][:1]:
            sentence = " ".join(one["sentence"].split())
            yield escaped(f"    {one['source']}: {sentence[:_MAX_SENTENCE]}{'…' * (len(sentence) > _MAX_SENTENCE)}")
    if more := entity["fact_count"] - len(entity["facts"]):
        yield f"\nand {count(more, 'more fact')}, which --limit shows"
    if not entity["fact_count"]:
        yield "It is in no fact."


def learning_sentences(result: Mapping[str, Any]) -> list[str]:
    changes = result.get("changes") or {}
    changed = [f"The graph gained {count(changes['new'], 'fact')} and lost {changes['gone']:,}."] if changes else []
    if result.get("went_back"):
        return ["The graph has its earlier model again.", *changed]
    new, old, (low, high) = result["new"], result["old"], result["gain_interval"]
    verdict = "The new model took over." if result["took_over"] else "The new model did worse, so the old one stays."
    doubt = ", a difference that may be chance" * (low <= 0 <= high)
    return [
        verdict,
        f"In {count(result['passages'], 'passage')} that it was tested on without having learnt from them, "
        f"{new['precision']:.0f}% of its facts were right, and it found {new['recall']:.0f}% of the accepted ones. "
        f"The old model had {old['precision']:.0f}% and {old['recall']:.0f}%.",
        f"That is F1 {new['f1']:.1f} against {old['f1']:.1f}{doubt}.",
        *[_NO_GAIN] * (result["took_over"] and result["gain"] <= 0),
        *[_BLIND] * (not result["complete"]),
        *changed,
    ]
