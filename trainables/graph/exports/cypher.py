"""For property-graph databases: the files of `neo4j-admin database import`, and a script of Cypher statements."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TextIO

from trainables.graph.exports.network import AUDITED, Network, value_id
from trainables.graph.queries import Row

_NODE = {"id": "id:ID", "name": "name", "type": "type", "other_names": "other_names", "documents": "documents:long"}
_EDGE = {"id": "id", "relation": "relation", "score": "score:double", "witnesses": "witnesses:long"}
_EDGE |= {name: name for name in ("status", "sentence", "source", "model")} | {
    name: f"{name}:double" for name in AUDITED
}
_BREAKS = re.compile("[\x00-\x1f\x7f\x85\u2028\u2029]+")


def write_neo4j_nodes(network: Network, stream: TextIO) -> None:
    rows = ([*(node[name] for name in _NODE), _label(node)] for node in network.nodes())
    _write(stream, [*_NODE.values(), ":LABEL"], rows)


def write_neo4j_relationships(network: Network, stream: TextIO) -> None:
    rows = (
        [edge["head_id"], edge["tail_id"], _type(edge), *(edge[name] for name in _EDGE)] for edge in network.edges()
    )
    _write(stream, [":START_ID", ":END_ID", ":TYPE", *_EDGE.values()], rows)


def _write(stream: TextIO, header: list[str], rows: Iterable[list[Any]]) -> None:
    """The importer takes no line break in a field unless it is told to."""
    (writer := csv.writer(stream, lineterminator="\n")).writerow(header)
    writer.writerows([_BREAKS.sub(" ", cell) if isinstance(cell, str) else cell for cell in row] for row in rows)


def cypher(network: Network) -> Iterator[str]:
    """Yield one statement a line. Running them again adds nothing."""
    for node in network.nodes():
        yield f"MERGE (n:{_label(node)} {{id: {_literal(node['id'])}}}) SET {_settings('n', node, _NODE)};"
    for edge in network.edges():
        labels = ("Value" if edge[f"{end}_id"] == value_id(edge["id"], end) else "Entity" for end in ("head", "tail"))
        ends = (
            f"({end[0]}:{label} {{id: {_literal(edge[f'{end}_id'])}}})"
            for end, label in zip(("head", "tail"), labels, strict=True)
        )
        link = f"(h)-[r:`{_type(edge)}` {{id: {_literal(edge['id'])}}}]->(t)"
        yield f"MATCH {', '.join(ends)} MERGE {link} SET {_settings('r', edge, _EDGE)};"


def _label(node: Row) -> str:
    return "Value" if node["is_value"] else "Entity"


def _type(edge: Row) -> str:
    """Only letters, digits and underscores go into a type. The property `relation` has the exact name."""
    return re.sub(r"\W+", "_", edge["relation"]).upper()


def _settings(owner: str, row: Row, columns: Mapping[str, str]) -> str:
    return ", ".join(f"{owner}.{name} = {_literal(row[name])}" for name in columns if name != "id")


def _literal(value: Any) -> str:
    if not isinstance(value, str):
        return "NULL" if value is None else repr(value)
    return "'" + re.sub(r"['\\]", r"\\\g<0>", _BREAKS.sub(" ", value)) + "'"
