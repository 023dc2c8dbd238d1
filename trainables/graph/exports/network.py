"""The nodes and edges that every export holds."""

from collections.abc import Iterator
from functools import cached_property
from typing import ClassVar

from trainables.graph import places, queries
from trainables.graph.audit import Audit, Precision
from trainables.graph.queries import Row
from trainables.graph.store import Store
from trainables.support.errors import check_threshold

AUDITED = ("precision", "precision_low", "precision_high")


class Network:
    """A date or an amount is a node of its own for each fact, so that it joins no unrelated ones."""

    NODE_COLUMNS: ClassVar = ["id", "name", "type", "other_names", "documents", "facts", "is_value"]
    EDGE_COLUMNS: ClassVar = [
        *("id", "head", "relation", "tail", "score", "witnesses", "status", "sentence", "source", "model"),
        *("head_type", "tail_type", "head_id", "tail_id", *AUDITED),
    ]

    def __init__(self, store: Store, threshold: float | None = None, accepted: bool = False) -> None:
        self.store, self.database, self.threshold = store, store.database, threshold and check_threshold(threshold)
        self.test = queries.wanted(self.threshold, accepted)

    @cached_property
    def _precisions(self) -> tuple[Precision | None, dict[str, Precision]]:
        return (audit := Audit(self.store)).precision(self.threshold), audit.by_relation(self.threshold)

    def sizes(self) -> dict[str, int]:
        named = queries.IN_A_FACT.format(test=self.test)
        return {
            "entities": self.database.one(f"select count(*) from entities where {named}"),
            "facts": self.database.one(f"select count(*) from facts where {self.test}"),
        }

    def entities(self) -> Iterator[Row]:
        return (
            row | {"other_names": " | ".join(row["other_names"]), "is_value": False}
            for row in queries.entities(self.database, self.test)
        )

    def nodes(self) -> Iterator[Row]:
        yield from self.entities()
        for fact in queries.facts(self.database, f"(head.is_value or tail.is_value) and {self.test}"):
            for end in (end for end in ("head", "tail") if fact[f"{end}_is_value"]):
                cells = node_id(fact, end), fact[end], fact[f"{end}_type"], "", fact["witnesses"], 1, True
                yield dict(zip(self.NODE_COLUMNS, cells, strict=True))

    def facts(self) -> Iterator[Row]:
        """An undecided one has the audited precision of its relation or, if too few of those were audited, of all."""
        overall, by_relation = self._precisions
        for fact in queries.facts(self.database, self.test):
            found = None if fact["status"] else by_relation.get(fact["relation"], overall)
            yield fact | {name: found and round(found[place], 1) for place, name in enumerate(AUDITED)}

    def edges(self) -> Iterator[Row]:
        """Each has its best evidence."""
        for fact in self.facts():
            best = next(iter(places.evidence(self.database, fact["id"], 1)), {})
            row = best | fact | {f"{end}_id": node_id(fact, end) for end in ("head", "tail")}
            yield {name: row.get(name) for name in self.EDGE_COLUMNS}

    def evidence(self) -> Iterator[Row]:
        for fact in self.facts():
            ends = {name: fact[name] for name in ("id", "head", "relation", "tail")}
            yield from (ends | row for row in places.evidence(self.database, fact["id"]))


def node_id(fact: Row, end: str) -> str:
    return value_id(fact["id"], end) if fact[f"{end}_is_value"] else fact[f"{end}_id"]


def value_id(fact: str, end: str) -> str:
    return f"{fact}-{end}"
