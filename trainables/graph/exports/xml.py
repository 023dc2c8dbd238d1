"""GraphML and GEXF, written a node at a time."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from lxml.etree import Element, SubElement, tostring

from trainables.graph.exports.network import AUDITED, Network

_NODE = {"name": "string", "type": "string", "other_names": "string", "documents": "long", "is_value": "boolean"}
_EDGE = {"relation": "string", "score": "double", "witnesses": "long"}
_EDGE |= dict.fromkeys(("status", "sentence", "source", "model"), "string") | dict.fromkeys(AUDITED, "double")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_HEADER = '<?xml version="1.0" encoding="UTF-8"?>'


def graphml(network: Network) -> Iterator[str]:
    """`label` repeats a name or a relation, since that is what Gephi and Cytoscape show."""
    yield f'{_HEADER}\n<graphml xmlns="http://graphml.graphdrawing.org/xmlns">'
    for owner, columns in (("node", _NODE), ("edge", _EDGE)):
        for name, kind in (columns | {"label": "string"}).items():
            yield _line(
                Element("key", {"id": f"{owner}_{name}", "for": owner, "attr.name": _key(name), "attr.type": kind})
            )
    yield '<graph edgedefault="directed">'
    for owner, element, values in _items(network):
        for name, value in (values | {"label": element.attrib.pop("label")}).items():
            SubElement(element, "data", key=f"{owner}_{name}").text = value
        yield _line(element)
    yield "</graph>\n</graphml>"


def gexf(network: Network) -> Iterator[str]:
    yield f'{_HEADER}\n<gexf xmlns="http://www.gexf.net/1.2draft" version="1.2">\n<graph defaultedgetype="directed">'
    for owner, columns in (("node", _NODE), ("edge", _EDGE)):
        listed = Element("attributes", {"class": owner})
        listed.extend(Element("attribute", id=name, title=_key(name), type=kind) for name, kind in columns.items())
        yield _line(listed)
    part = "node"
    yield "<nodes>"
    for owner, element, values in _items(network):
        if owner != part:
            yield "</nodes>\n<edges>"
            part = owner
        SubElement(element, "attvalues").extend(Element("attvalue", {"for": k, "value": v}) for k, v in values.items())
        yield _line(element)
    yield f"</{part}s>\n</graph>\n</gexf>"


def _key(name: str) -> str:
    """Graph tools keep `source` for an edge's first node."""
    return "document" if name == "source" else name


def _items(network: Network) -> Iterator[tuple[str, Any, dict[str, str]]]:
    for node in network.nodes():
        yield "node", Element("node", id=_text(node["id"]), label=_text(node["name"])), _values(node, _NODE)
    for edge in network.edges():
        ends = {"id": edge["id"], "source": edge["head_id"], "target": edge["tail_id"], "label": edge["relation"]}
        yield "edge", Element("edge", {name: _text(value) for name, value in ends.items()}), _values(edge, _EDGE)


def _values(row: Mapping[str, Any], columns: Mapping[str, str]) -> dict[str, str]:
    return {name: _text(row[name]) for name in columns if row[name] not in (None, "")}


def _text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else _NOT_XML.sub(" ", str(value))


def _line(element: Any) -> str:
    return tostring(element, encoding="unicode")
