"""Writes a graph to the file or the folder that a user names."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

from platform.reports.destinations import Output
from trainables.formats.writers import TABLE_FORMATS
from trainables.graph import queries
from trainables.graph.exports.cypher import cypher, write_neo4j_nodes, write_neo4j_relationships
from trainables.graph.exports.network import Network
from trainables.graph.exports.turtle import turtle
from trainables.graph.exports.xml import gexf, graphml
from trainables.graph.store import Store
from trainables.support.errors import InputError

_LINES: dict[str, Callable[[Network], Iterator[str]]] = {
    "graphml": graphml,
    "gexf": gexf,
    "ttl": turtle,
    "cypher": cypher,
}
_NEO4J = {"nodes.csv": write_neo4j_nodes, "relationships.csv": write_neo4j_relationships}
GRAPH_FORMATS = (*_LINES, "neo4j")


def files_of(out: Output) -> list[Path]:
    """Neo4j's import takes two files, so its output is a folder."""
    if out.format != "neo4j":
        return [out.path] if out.path else []
    if not out.path or out.path.expanduser().is_file():
        raise InputError("--format neo4j writes two files, so --out must name a folder.")
    return [out.path / name for name in _NEO4J]


def write_graph(store: Store, network: Network, out: Output, table: str = "edges", inputs: Sequence[Path] = ()) -> None:
    """What is written is the graph at one moment, even while another program adds to it."""
    with store.database.transaction(writes=False), ExitStack() as stack:
        if out.format == "neo4j":
            for file, write in zip(files_of(out), _NEO4J.values(), strict=True):
                file.expanduser().parent.mkdir(exist_ok=True)
                write(network, stack.enter_context(Output(file, "csv", out.overwrite).opened(inputs)))
        elif out.format in TABLE_FORMATS:
            out.write_table(stack.enter_context(out.opened(inputs)), *_table(store, network, table))
        else:
            stack.enter_context(out.opened(inputs)).writelines(f"{line}\n" for line in _LINES[out.format](network))


def _suggestions(store: Store) -> Iterator[queries.Row]:
    """The decisions are replayed only if this table is the one that is read."""
    yield from queries.all_suggestions(store.database, store.effects())


def _table(store: Store, network: Network, name: str) -> tuple[Iterator[queries.Row], list[str]]:
    """Return its rows and its first columns. `graph decide` reads the blank ones back."""
    rows, columns = {
        "edges": (network.edges(), ["id", "head", "relation", "tail", "decision", *Network.EDGE_COLUMNS[4:]]),
        "nodes": (network.nodes(), ["id", "name", "type", "decision", "other", *Network.NODE_COLUMNS[3:]]),
        "evidence": (network.evidence(), ["id", "head", "relation", "tail", "decision", "source", "sentence"]),
        "suggestions": (
            _suggestions(store),
            ["name", "other_name", "reason", "decision"],
        ),
        "decisions": (queries.decisions(store.database), ["number", "action", "about", "decision"]),
    }[name]
    return (dict.fromkeys(columns) | row for row in rows), columns
