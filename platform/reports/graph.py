"""What `graph show` prints for a person."""

import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from platform.cli.output import table_lines
from trainables.support.errors import count, escaped, some

_MAX_SENTENCE, _MAX_RELATIONS = 240, 20  # characters, and rows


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
