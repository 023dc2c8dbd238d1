"""Moves of `champion` that a person makes: a promotion, and its undoing."""

import logging
from dataclasses import dataclass

from platform.tracking.catalog import entries, find_entry
from platform.tracking.gate import Move, moves, set_champion
from platform.tracking.store import Store
from platform.tracking.versions import aliased
from trainables.errors import InputError

log = logging.getLogger(__name__)

PROMOTED, ROLLED_BACK = "promoted", "rolled back"  # how a recorded reason begins
LONGEST_REASON = 1000  # characters


@dataclass(frozen=True)
class Change:
    """`previous` equals `version` when that was champion already."""

    name: str
    version: int
    previous: int | None


def promote(store: Store, name: str, version: str, reason: str) -> Change:
    recorded = _reason(PROMOTED, reason)
    with store.lock():
        entry, previous = find_entry(store, name, version), aliased(store, name, "champion")
        if previous != entry.version and (verdict := entry.tags.get("verdict", "")).startswith("not promoted"):
            log.warning("The gate's verdict on version %d was: %s", entry.version, verdict)
        set_champion(store, name, entry.version, recorded)
    return Change(name, entry.version, previous)


def rollback(store: Store, name: str, reason: str) -> Change:
    """Give `champion` back to the version that the present one took it from. Deleted versions are passed over."""
    recorded = _reason(ROLLED_BACK, reason)
    with store.lock():
        kept, champion = {entry.version for entry in entries(store, name)}, aliased(store, name, "champion")
        earlier = [
            version for version in champion_history(moves(store, name), champion) if version in kept - {champion}
        ]
        if not earlier:
            state = f"version {champion} has no earlier champion" if champion else "it has no champion"
            raise InputError(f"Cannot roll {name} back: {state}. Choose a version with `registry promote`.")
        set_champion(store, name, earlier[-1], recorded)
    return Change(name, earlier[-1], champion)


def champion_history(past: list[Move], champion: int | None) -> list[int]:
    """The champions that no rollback has undone, oldest first.

    A move is recorded before it is made, so one that left the alias where it was is ignored. A champion that was
    set in MLflow's own UI has no move, and is known as the next move's `previous`.
    """
    line: list[int] = []
    holders = [*(move.previous for move in past), champion]
    for move, after in zip(past, holders[1:], strict=True):
        if after == move.previous:
            continue
        if move.previous is not None and line[-1:] != [move.previous]:
            line.append(move.previous)
        if move.reason.startswith(ROLLED_BACK):
            while line and line.pop() != move.version:
                pass
        line.append(move.version)
    return line


def _reason(kind: str, given: str) -> str:
    if len(given) > LONGEST_REASON:
        raise InputError(f"--reason takes up to {LONGEST_REASON:,} characters, and this one has {len(given):,}.")
    given = given.encode(errors="replace").decode()  # an argument need not be valid UTF-8
    return f"{kind}: {' '.join(given.split()) or 'no reason given'}"
