"""A graph as a program uses it."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

from trainables.graph import places, queries
from trainables.graph.audit import Audit
from trainables.graph.decisions import Claim
from trainables.graph.exports.network import Network
from trainables.graph.judge import Judge, checked_name, this_user
from trainables.graph.queries import Row
from trainables.graph.store import OUT_OF_DATE, Store
from trainables.support.errors import InputError, quote

log = logging.getLogger(__name__)

_LARGEST, _FACTS, _EVIDENCE, _NAMED = 10, 200, 3, 100  # how many are shown


class Graph(Store):
    """A graph's file, as `relatune graph add` makes it. An entity is named by its id or its name, and a fact by its id.

    Each decision is saved at once, and gives its number, or None if it changes nothing.
    """

    def __init__(self, path: str | Path, *, author: str | None = None, create: bool = False) -> None:
        super().__init__(path, create)
        self.author = author or this_user()

    def summary(self, reading: str | None = None) -> dict[str, Any]:
        """Give the counts of `relatune graph show`."""
        database = self.database
        with database.transaction(writes=False):
            old = f"from documents where text in ({OUT_OF_DATE})"
            reading = reading or self.setting("reading", "")
            return {
                "documents": database.one("select count(*) from documents"),
                **queries.counts(database),
                "decisions": database.one("select count(*) from decisions where undone is null"),
                "audit": Audit(self).as_json(),
                "model": self.setting("model"),
                "relations": queries.relation_counts(database),
                "largest": queries.largest(database, _LARGEST),
                "out_of_date": database.one(f"select count(*) {old}", reading),
                "out_of_date_sources": database.column(
                    f"select source {old} order by source limit ?2", reading, _NAMED
                ),
            }

    def warn_of_export(self, threshold: float | None, reading: str | None) -> None:
        reading = reading or self.setting("reading", "")
        if self.database.one(OUT_OF_DATE, reading) is not None:
            log.warning("Some documents are out of date. `relatune graph add` reads them again.")
        least = self.database.one("select threshold from readings where id = ?", self.setting("reading")) or 0
        if threshold is not None and threshold < least:
            log.warning("The graph has no fact under %g. For more, give `graph add` a lower --threshold.", least)

    def entity(self, entity: str, limit: int = _FACTS) -> Row:
        """Give its names, its best attested facts with their evidence, and the entities that it may be.

        Of several entities with that name, it is the one that has the most facts.
        """
        database = self.database
        with database.transaction(writes=False):
            if not (found := queries.find(database, checked_name(entity))):
                raise queries.no_entity(database, entity)
            row, *namesakes = found
            facts = [
                one | {"evidence": places.evidence(database, one["id"], _EVIDENCE)}
                for one in queries.facts_of(database, row["id"], limit)
            ]
            similar = queries.suggestions(database, row, self.effects().apart)
            return queries.with_names(database, row) | {
                "fact_count": row["facts"],
                "facts": facts,
                "namesakes": namesakes[:_NAMED],
                "suggestions": [one for one in similar if all(one["id"] != other["id"] for other in namesakes)],
            }

    def to_networkx(self, threshold: float | None = None, accepted: bool = False) -> Any:
        """Give a `MultiDiGraph` whose edges' keys are the facts' ids."""
        import networkx

        graph, network = networkx.MultiDiGraph(), Network(self, threshold, accepted)
        with self.database.transaction(writes=False):
            graph.add_nodes_from((node.pop("id"), node) for node in network.nodes())
            graph.add_edges_from(
                (edge.pop("head_id"), edge.pop("tail_id"), edge.pop("id"), edge) for edge in network.edges()
            )
        return graph

    def to_frames(self, threshold: float | None = None, accepted: bool = False) -> tuple[Any, Any]:
        """Give pandas tables of the nodes and of the edges."""
        import pandas

        network = Network(self, threshold, accepted)
        with self.database.transaction(writes=False):
            nodes, edges = list(network.nodes()), list(network.edges())
        return pandas.DataFrame(nodes, columns=Network.NODE_COLUMNS), pandas.DataFrame(
            edges, columns=Network.EDGE_COLUMNS
        )

    def _decide(self, decide: Callable[[Judge], int | None]) -> int | None:
        with self.writing():
            return decide(Judge(self, self.author))

    def accept(self, fact: str) -> int | None:
        """Keep the fact, whatever a model finds."""
        return self._decide(lambda judge: judge.on_facts("accept", judge.claim(fact)))

    def reject(self, fact: str) -> int | None:
        """Leave the fact out, whatever a model finds."""
        return self._decide(lambda judge: judge.on_facts("reject", judge.claim(fact)))

    def correct(
        self, fact: str, head: str | None = None, relation: str | None = None, tail: str | None = None
    ) -> int | None:
        """Reject the fact, and accept it with these parts changed."""

        def decide(judge: Judge) -> int | None:
            old = judge.claim(fact)
            ends = [judge.end(new, own.type, True) if new else own for new, own in ((head, old.head), (tail, old.tail))]
            new = Claim(ends[0], judge.relation(relation or old.relation), ends[1])
            if judge.key(new) == judge.key(old):
                raise InputError(f"That leaves the fact {quote(fact)} as it is.")
            return judge.on_facts("correct", old, new)

        return self._decide(decide)

    def add_fact(
        self, head: str, relation: str, tail: str, head_type: str | None = None, tail_type: str | None = None
    ) -> int | None:
        """Accept a fact that was missed. An end may be a new entity."""
        return self._decide(
            lambda judge: judge.on_facts(
                "add",
                Claim(judge.end(head, head_type, True), judge.relation(relation), judge.end(tail, tail_type, True)),
            )
        )

    def merge(self, entity: str, into: str) -> int | None:
        """Make two entities one, with the id of the second."""
        return self._decide(lambda judge: judge.on_pair("merge", judge.end(entity), judge.end(into)))

    def separate(self, entity: str, other: str) -> int | None:
        """Say that two entities are not one."""
        return self._decide(lambda judge: judge.on_pair("separate", judge.end(entity), judge.end(other)))

    def split(self, entity: str, name: str | None = None, source: str | None = None) -> int | None:
        """Make a new entity of what goes by that name, or of what that document mentions."""
        return self._decide(lambda judge: judge.split(judge.end(entity), name, source))

    def rename(self, entity: str, name: str) -> int | None:
        """Give it another best name."""
        return self._decide(lambda judge: judge.relabel("rename", judge.end(entity), name))

    def retype(self, entity: str, type: str) -> int | None:
        """Give it another type."""
        return self._decide(lambda judge: judge.relabel("retype", judge.end(entity), type))

    def undo(self, decision: int) -> bool:
        """Take back the decision of that number, and tell whether it was in force."""
        with self.writing():
            return self.revoke(decision, self.author)
