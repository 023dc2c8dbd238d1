"""What the `registry` commands print."""

from dataclasses import asdict
from typing import Any

from platform.reports.terminal import table_lines
from platform.runs.registry import Change, Move, RegisteredVersion


def entry_json(entry: RegisteredVersion) -> dict[str, Any]:
    """One version, for `registry list --json`."""
    return {
        "name": entry.name,
        "version": entry.version,
        "aliases": entry.aliases,
        "uri": entry.uri,
        "created": entry.created,
        "search": entry.tags.get("search"),
        "gate": entry.tags.get("verdict"),
        "accuracies": [asdict(accuracy) for accuracy in entry.accuracies],
    }


def list_lines(found: list[RegisteredVersion]) -> list[str]:
    """What an accuracy was measured on is a footnote, since most versions share it."""
    if not found:
        return ["No model is registered yet."]
    notes: dict[str, int] = {}
    rows = []
    for entry in found:
        accuracy = "not scored"
        if entry.accuracies:
            headline = entry.accuracies[0]
            accuracy = f"{headline} [{notes.setdefault(headline.measured_on, len(notes) + 1)}]"
        aliases, search = ", ".join(entry.aliases), entry.tags.get("search", "")
        rows.append([entry.name, str(entry.version), aliases, accuracy, entry.created[:10], search])
    table = table_lines(["Model", "Version", "Aliases", "Accuracy (95% interval)", "Created", "Search"], rows)
    return [*table, *(f"[{number}] {text}" for text, number in notes.items())]


def show_json(entry: RegisteredVersion, page: str | None, past: list[Move]) -> dict[str, Any]:
    """The result of `registry show --json`."""
    return {**entry_json(entry), "page": page, "moves": [asdict(move) for move in past]}


def show_lines(entry: RegisteredVersion, page: str | None, past: list[Move]) -> list[str]:
    """What `registry show` prints."""
    facts = {
        "Model": entry.uri,
        "Aliases": ", ".join(entry.aliases),
        "Created": entry.created,
        "Search": entry.tags.get("search"),
        "Space": entry.tags.get("space"),
        "Gate": entry.tags.get("verdict"),
        "Review": page,
    }
    lines = [f"{label + ':':9}{value}" for label, value in facts.items() if value]
    if entry.accuracies:
        lines += ["", "Accuracy (95% interval)", *(f"  {score}  {score.measured_on}" for score in entry.accuracies)]
    if past:
        lines += ["", "Moves of champion"]
        lines += [f"  {move.time}  {move.previous or 'none'} -> {move.version}  {move.reason}" for move in past]
    return lines


def change_json(change: Change) -> dict[str, Any]:
    """The result of `registry promote --json` and `registry rollback --json`."""
    return asdict(change)


def change_lines(change: Change) -> list[str]:
    """What `registry promote` and `registry rollback` print."""
    champion = f"models:/{change.name}@champion"
    if change.previous == change.version:
        return [f"{champion} is version {change.version} already."]
    before = f", in place of version {change.previous}" if change.previous else ""
    return [f"{champion} is now version {change.version}{before}."]
