"""Takes a user's documents through a model, and writes what it finds."""

import json
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import TextIO

from platform.reports.destinations import Output
from platform.reports.graph_files import GRAPH_FORMATS, write_graph
from platform.reports.pages import facts_page
from platform.workflows.graph import type_names
from trainables.data.batches import Annotator
from trainables.data.documents import UNTYPED, Document, Mention, Triple
from trainables.data.sections import evidence_spans
from trainables.data.sentences import each_sentence
from trainables.formats.annotation_tasks import write_doccano, write_label_studio
from trainables.formats.documents.inputs import CONVERTERS, Inputs, InputText
from trainables.formats.outputs import write_output
from trainables.formats.triple_rows import (
    ENTITY_COLUMNS,
    entity_rows,
    merged,
    table_rows,
    triple_columns,
    triple_rows,
)
from trainables.formats.writers import TABLE_FORMATS
from trainables.graph.exports.network import Network
from trainables.graph.store import Reading, Store
from trainables.models.base import Model
from trainables.support.errors import InputError, count
from trainables.support.files import scratch_folder
from trainables.support.progress import Progress


@dataclass
class Totals:
    inputs: Inputs
    sentences: int = 0
    entities: int = 0
    triples: int = 0
    facts: int = 0  # a fact counts once in each document that has it
    types: set[str] = field(default_factory=set)

    def add(self, document: Document) -> None:
        self.sentences += sum(start < end for start, end in document.sentences)
        self.entities += len(document.mentions)
        self.triples += len(document.triples)
        self.facts += len(document.facts)
        self.types.update(mention.type or UNTYPED for mention in document.mentions)

    def __str__(self) -> str:
        read = f"{count(self.sentences, 'sentence')} of {count(self.inputs.documents, 'document')}"
        found = f"{count(self.triples, 'triple')} and {count(self.entities, 'mention')}"
        return f"{count(self.facts, 'fact')}, {found} in {read}"


def extractions(totals: Totals, annotate: Annotator, text_folder: Path | None, overwrite: bool) -> Iterator[InputText]:
    """Annotate the inputs, count what is found, and save the texts of converted files if there is a folder."""
    inputs, progress = totals.inputs, Progress("", 0, form="{desc}")

    def watched(sections: Sequence[Document]) -> list[Document]:
        found, last = annotate(sections), sections[-1]
        share = last.sentences[-1][1] / max(1, len(last.text))
        done = f"file {inputs.started:,} of {len(inputs.files):,}, {share:.0%} read"
        progress.desc = f"{done}, after {count(totals.facts, 'fact')}" if totals.facts else done
        progress.update()
        return found

    for text in inputs.annotated_by(watched):
        totals.add(text.document)
        if text_folder and text.converted:
            (file := text_path(text_folder, text.converted)).parent.mkdir(parents=True, exist_ok=True)
            write_output(file, text.text.encode(errors="replace"), "text", overwrite)
        yield text


def text_paths(folder: Path | None, files: Sequence[Path], name_of: Callable[[str], str]) -> list[Path]:
    if not folder:
        return []
    if not next(path for path in (folder, *folder.absolute().parents) if path.exists()).is_dir():
        raise InputError(f"Cannot save texts in {folder}: a file stands where that folder would be.")
    return [text_path(folder, Path(name_of(str(file)))) for file in files if file.suffix.lower() in CONVERTERS]


def text_path(folder: Path, file: Path) -> Path:
    """Return the file's path as it was given, inside the folder, and with `.txt` added."""
    *parents, name = ("__" if part == ".." else part for part in file.relative_to(file.anchor).parts)
    return folder.joinpath(*parents, f"{name}.txt")


def write_extractions(
    found: Iterable[InputText],
    out: Output,
    merge: bool,
    entities: Output | None,
    inputs: Inputs,
    model: Model,
    name: str,
) -> None:
    """Nothing replaces a file unless every document was read."""
    with ExitStack() as stack:
        target = None if out.format in GRAPH_FORMATS else stack.enter_context(out.opened(inputs.files))
        if entities:
            listed = stack.enter_context(entities.opened(inputs.files))
            waiting = stack.enter_context(tempfile.TemporaryFile("w+", encoding="utf-8"))
            found = _keeping_entities(found, waiting)
        if out.format in TABLE_FORMATS:
            columns = ("source", *triple_columns(merge))
            rows = table_rows(found, triple_rows, columns)
            out.write_table(target, merged(rows) if merge else rows, columns)
        elif target is None:
            _write_as_graph(found, out, model, name)
        elif out.format == "html":
            target.writelines(facts_page((text.document for text in found), merge, inputs.skipped))
        else:
            write = write_doccano if out.format == "doccano" else write_label_studio
            write((task for text in found for task in _tasks(text.document)), target)
        if entities:
            waiting.seek(0)
            entities.write_table(listed, map(json.loads, waiting), ("source", *ENTITY_COLUMNS))


def _write_as_graph(found: Iterable[InputText], out: Output, model: Model, name: str) -> None:
    """Entities are matched as `graph add` matches them, in a store that is then deleted."""
    with scratch_folder() as scratch, Store(scratch / "graph.db", create=True) as store:
        with store.writing():
            store.use(Reading("", name))
            for document, text, *_ in found:
                number = store.write_text(text, Document(text), document, "", type_names(model))
                store.name_text(document.source.encode(errors="backslashreplace").decode(), number, "")
        write_graph(store, Network(store), out)


def _keeping_entities(found: Iterable[InputText], file: TextIO) -> Iterator[InputText]:
    for one in found:
        rows = table_rows([one], entity_rows, ("source", *ENTITY_COLUMNS))
        file.writelines(json.dumps(row, default=str) + "\n" for row in rows)
        yield one


def _tasks(document: Document) -> Iterator[Document]:
    """An annotator gets one sentence at a time, or as many as a triple across sentences holds together."""
    sentences = [sentence for sentence in each_sentence(document) if sentence[0][0] < sentence[0][1]]
    starting = defaultdict(list)
    for triple in document.triples:
        starting[evidence_spans(document.sentences, triple)[0]].append(triple)
    start, mentions, triples = None, list[Mention](), list[Triple]()
    for span, own, _ in sentences:
        start = span[0] if start is None else start
        mentions, triples = mentions + own, triples + starting[span]
        if all(max(triple.head.end, triple.tail.end) <= span[1] for triple in triples):
            yield document.part((start, span[1]), mentions, triples)
            start, mentions, triples = None, [], []
