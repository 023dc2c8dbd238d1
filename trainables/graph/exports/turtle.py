"""RDF, as Turtle. A fact is a plain triple, and also an `rdf:Statement` that carries its score and evidence."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote

from trainables.graph import places, queries
from trainables.graph.exports.network import AUDITED, Network, node_id

_PREFIXES = """@prefix rdf: <http://www.w3.org/1999/02/22-rdf-syntax-ns#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
@prefix rt: <urn:relatune:term:> .
"""
_IRI = re.compile(r"https?://[^\x00-\x20<>\"{}|^`\\]+")


def turtle(network: Network) -> Iterator[str]:
    yield _PREFIXES
    for node in queries.entities(network.database, network.test):
        said = [f"rdfs:label {_literal(node['name'])}", f"rt:id {_literal(node['id'])}"]
        said += [f"a {_iri('type', node['type'])}"] if node["type"] else []
        said += (f"skos:altLabel {_literal(name)}" for name in node["other_names"])
        yield f"{_iri('entity', node['id'])} {' ; '.join(said)} ."
    for fact in network.facts():
        head = _iri("fact", node_id(fact, "head")) if fact["head_is_value"] else _iri("entity", fact["head_id"])
        tail = _literal(fact["tail"]) if fact["tail_is_value"] else _iri("entity", fact["tail_id"])
        relation = _iri("relation", fact["relation"])
        label = f" ; rdfs:label {_literal(fact['head'])}" * fact["head_is_value"]  # a literal cannot be a subject
        yield f"{head} {relation} {tail}{label} ."
        said = [f"a rdf:Statement ; rdf:subject {head} ; rdf:predicate {relation} ; rdf:object {tail}"]
        said.append(_properties({name: fact[name] for name in ("score", "witnesses", "status", *AUDITED)}))
        said += (f"rt:evidence [ {_properties(row)} ]" for row in places.evidence(network.database, fact["id"]))
        yield f"{_iri('fact', fact['id'])} " + " ;\n    ".join(said) + " ."


def _properties(row: Mapping[str, Any]) -> str:
    return " ; ".join(f"rt:{name} {_literal(value)}" for name, value in row.items() if value is not None)


def _iri(kind: str, name: str) -> str:
    """An id of the user's own that is a web address stays as it is."""
    return f"<{name}>" if kind == "entity" and _IRI.fullmatch(name) else f"<urn:relatune:{kind}:{quote(name, safe='')}>"


def _literal(value: Any) -> str:
    """Turtle's strings and numbers take in JSON's."""
    return json.dumps(value, ensure_ascii=False)
