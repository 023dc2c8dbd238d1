"""Documents whose facts are written in their text, and a model that reads those, for tests of the graph."""

import re
from pathlib import Path

from platform.workflows.bulk import Workers
from platform.workflows.graph import Adding
from platform.workflows.graph_options import ReadingOptions
from trainables.data.documents import Document, Entity, Mention, Triple
from trainables.formats.documents.inputs import Inputs
from trainables.formats.readers.columns import Columns
from trainables.graph.store import Reading, text_hash

_MARK = r"\[([^\]|]+)\|(\w+)(?:\|([^\]]+))?\]"  # [words|type], or [words|type|its entity's name]
RELATIONS = ["works_for", "owns", "founded_in", "married_to"]


def marked(text):
    """`[Anna Moe|person] works_for [Norvik|company]` is a triple."""
    mentions, entities = {}, {}
    for found in re.finditer(_MARK, text):
        mentions[found.start()] = mention = Mention(*found.span(1), found[2])
        entities.setdefault((found[3] or found[1], found[2]), []).append(mention)
    triples = [
        Triple(mentions[found.start()], found[4], mentions[found.end()], 0.9)
        for found in re.finditer(rf"{_MARK} (\w+) (?=\[)", text)
        if found[4] in RELATIONS
    ]
    entities = tuple(Entity(name, kind, tuple(own)) for (name, kind), own in entities.items())
    marks = tuple(mentions.values()), tuple(triples), ((0, len(text)),)
    return Document(text, "", *marks, entities=entities, symmetric=("married_to",))


def put(graph, source, text, found=None):
    with graph.writing():
        graph.use(Reading("r", "marks"))
        graph.remember("relations", RELATIONS)
        graph.remember("symmetric", ["married_to"])
        known = graph.database.one("select id from texts where hash = ?", text_hash(text, Document(text)))
        if found or known is None:
            known = graph.write_text(text, Document(text), found or marked(text), "r", {})
        graph.name_text(source, known, source)


def drop(graph, source):
    with graph.writing():
        graph.remove_document(source)


def facts(graph):
    return {(edge["head"], edge["relation"], edge["tail"]) for *_, edge in graph.to_networkx().edges(data=True)}


def content(graph):
    """All that a reader can see."""
    tables = ("select * from entities", "select * from facts", "select name, entity from members")
    return [sorted(map(tuple, graph.database.execute(query)), key=repr) for query in tables]


class MarkReader:
    finds_entities, threshold, relations = False, 0.5, RELATIONS

    def __init__(self):
        self.read = []

    def annotator(self, threshold, given_entities):
        def annotate(sections):
            self.read += [section.text for section in sections]
            return [marked(section.text)._replace(sentences=section.sentences) for section in sections]

        return annotate


def add(graph, files, model=None, version="1"):
    options, model = ReadingOptions("marks"), model or MarkReader()
    inputs, here = Inputs([*map(Path, files)], Columns.parse(None), False, False), Workers(None, None, None, None)
    adding = Adding(graph, inputs, options, lambda: model, here)
    adding._model_hash = version
    adding.run()
    return +adding.counts
