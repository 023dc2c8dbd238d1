"""How well a graph matches entities across documents, beside matching by exact names.

    python -m benchmarks.graph_matching CDR --data ANNOTATED_FOLDER [--part dev]
    python -m benchmarks.graph_matching FewRel --data FEWREL_FOLDER [--part dev]

The entities of each document are given. A pair is two of them in different documents, and is true if they have one
concept id or Wikidata id. FewRel has no types, so the starter gives them, to a sample of its sentences.
"""

import json
import random
import tempfile
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from platform.cli.run import run
from relatune.starters.weights import load_extractor_starter
from trainables.data.documents import Document, Mention, Triple
from trainables.data.entities import entity_of
from trainables.graph.store import Store
from trainables.recipes.extractor.likeness import overlapping

Identified = tuple[Document, list[str]]  # with the true id of each of its entities


def cdr(file: Path) -> Iterator[Identified]:
    for block in file.read_text(encoding="utf-8").strip().split("\n\n"):
        title, abstract, *lines = block.split("\n")
        document, concepts = Document(" ".join(line.split("|", 2)[2] for line in (title, abstract))), defaultdict(list)
        rows = [line.split("\t") for line in lines]
        for _, start, end, _, kind, concept, *_ in (row for row in rows if len(row) > 5):
            if concept != "-1" and "|" not in concept:
                concepts[concept].append(Mention(int(start), int(end), kind))
        links = (row[2:] for row in rows if len(row) == 4 and row[2] in concepts and row[3] in concepts)
        triples = tuple(Triple(concepts[head][0], "CID", concepts[tail][0]) for head, tail in links)
        entities = tuple(entity_of(document, mentions) for mentions in concepts.values())
        yield document._replace(triples=triples, entities=entities), list(concepts)


def fewrel(file: Path, size: int) -> Iterator[Identified]:
    rows = [(relation, row) for relation, own in json.loads(file.read_bytes()).items() for row in own]
    rows = random.Random(0).sample([one for one in rows if one[1]["h"][1] and one[1]["t"][1]], size)
    documents = []
    for _, row in rows:
        document = Document.of_tokens([row["tokens"]])
        places = (row[end][2][0] for end in "ht")
        mentions = tuple(Mention(document.tokens[own[0]][0], document.tokens[own[-1]][1]) for own in places)
        documents.append(document._replace(mentions=mentions))
    model = load_extractor_starter()
    for (relation, row), document, found in zip(rows, documents, model.annotate(documents, threshold=1), strict=True):
        types = ([one.type for one in overlapping(found.mentions, mention)] or [None] for mention in document.mentions)
        head, tail = (mention._replace(type=own[-1]) for mention, own in zip(document.mentions, types, strict=True))
        entities = tuple(entity_of(document, [end]) for end in (head, tail))
        yield (
            document._replace(mentions=(), triples=(Triple(head, relation, tail),), entities=entities),
            [row["h"][1], row["t"][1]],
        )


def pairwise_scores(texts: Sequence[int], true: Sequence[str], found: Sequence[Hashable]) -> str:
    def pairs(*columns: Sequence[Hashable]) -> int:
        def together(rows: Iterator[Hashable]) -> int:
            return sum(size * (size - 1) // 2 for size in Counter(rows).values())

        return together(zip(*columns, strict=True)) - together(zip(texts, *columns, strict=True))

    right = pairs(true, found)
    return f"precision {100 * right / pairs(found):.1f}, recall {100 * right / pairs(true):.1f}"


def matched(documents: Sequence[Identified]) -> list[tuple[int, str, str, str]]:
    """Give each entity's text, true id, name, and id in the graph. A value joins nothing."""
    distinct = {document.text.strip(): (document, ids) for document, ids in documents}.values()
    with tempfile.TemporaryDirectory() as scratch, Store(Path(scratch, "graph.db"), create=True) as store:
        with store.writing():
            for document, _ in distinct:
                store.write_text(document.text, Document(document.text), document, "", {})
        query = "select text, name, iif(family = 'value', id, entity) from members order by id"
        rows = store.database.execute(query).fetchall()
    true = (one for _, ids in distinct for one in ids)
    return [(text, own, name, entity) for (text, name, entity), own in zip(rows, true, strict=True)]


def main(
    name: Literal["CDR", "FewRel"],
    data: Annotated[Path, Option(help="Holds cdr/, or FewRel's files.")],
    part: Literal["dev", "test"] = "test",
    sentences: int = 4000,
) -> None:
    wiki = data / ("train_wiki.json" if part == "dev" else "val_wiki.json")
    documents = cdr(data / "cdr" / f"{part}.pubtator") if name == "CDR" else fewrel(wiki, sentences)
    texts, true, names, entities = zip(*matched(list(documents)), strict=True)
    rivals = {"the graph": entities, "exact names": names, "names in any case": [one.casefold() for one in names]}
    for rival, found in rivals.items():
        print(f"{name} {part}, {len(true):,} entities, {rival}: {pairwise_scores(texts, true, found)}")


if __name__ == "__main__":
    run(main)
