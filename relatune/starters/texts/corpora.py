"""Readers of the starter's public corpora: DocRED, KnowledgeNet, Few-NERD, MultiCoNER II and LitBank."""

import gzip
import json
import re
import tarfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from pathlib import Path

from trainables.data.documents import Document, Mention, Triple
from trainables.data.entities import entity_of
from trainables.formats.readers.annotated.texts import as_document
from trainables.formats.readers.annotated.tokenised import read_docred
from trainables.formats.readers.offsets import Evidence
from trainables.support.errors import InputError

_BRACKET = re.compile(r"(\(?)(\d+)(\)?)")


def docred_documents(file: Path) -> Iterator[Document]:
    """Each has its title as its source. The few with faulty offsets are left out."""
    for row in json.loads(gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()):
        with suppress(InputError):
            yield as_document(read_docred(row), row["title"], Evidence(), [])


def knowledgenet_passages(file: Path) -> Iterator[tuple[Document, list[str]]]:
    """Each sentence has its document's number as its source, and comes with the relations that it was checked for."""
    for row in map(json.loads, file.read_text(encoding="utf-8").splitlines()):
        triples = tuple(Triple(Mention(*one["head"]), one["relation"], Mention(*one["tail"])) for one in row["facts"])
        mentions = tuple(sorted({end for triple in triples for end in (triple.head, triple.tail)}))
        yield Document(row["text"], str(row["document"]), mentions, triples, ((0, len(row["text"])),)), row["checked"]


def tagged_sentences(file: Path) -> Iterator[Document]:
    """Read a gzipped file with a word first and its BIO tag last on each line, and an empty line after a sentence."""
    lines = (line.split() for line in gzip.decompress(file.read_bytes()).decode().split("\n") if line[:4] != "# id")
    for rows in (list(group) for is_word, group in groupby(lines, lambda cells: len(cells) > 1) if is_word):
        document, mentions = Document.of_tokens([[cells[0] for cells in rows]]), list[Mention]()
        for (start, end), (*_, tag) in zip(document.tokens, rows, strict=True):
            if tag.startswith("B-"):
                mentions.append(Mention(start, end, tag[2:]))
            elif tag.startswith("I-") and mentions:
                mentions[-1] = mentions[-1]._replace(end=end)
        yield document._replace(mentions=tuple(mentions))


def litbank_documents(archive: Path) -> Iterator[Document]:
    """Read an archive of CoNLL coreference files, in the order of their names. The mentions have no types."""
    with tarfile.open(archive) as files:
        for name in sorted(name for name in files.getnames() if name.endswith(".conll")):
            file = files.extractfile(name)
            assert file
            yield _coreference(file.read().decode(), Path(name).stem)


def _coreference(content: str, source: str) -> Document:
    lines = (line.split("\t") for line in content.split("\n") if not line.startswith("#"))
    sentences = [list(group) for is_word, group in groupby(lines, lambda cells: len(cells) > 3) if is_word]
    document = Document.of_tokens([[cells[3] for cells in rows] for rows in sentences])
    opened, chains = defaultdict[str, list[int]](list), defaultdict[str, list[Mention]](list)
    for (start, end), cells in zip(document.tokens, (cells for rows in sentences for cells in rows), strict=True):
        for opens, chain, closes in _BRACKET.findall(cells[-1]):
            opened[chain] += [start] * bool(opens)
            if closes:
                chains[chain].append(Mention(opened[chain].pop(), end))
    mentions = sorted({mention for chain in chains.values() for mention in chain})
    entities = tuple(entity_of(document, chain) for chain in chains.values())
    return document._replace(source=source, mentions=tuple(mentions), entities=entities)
