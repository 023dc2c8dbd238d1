"""`graph add` and `graph remove`: keep a graph in step with a user's documents."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import groupby, tee
from pathlib import Path
from typing import Any, NamedTuple

from platform.workflows.bulk import Workers
from platform.workflows.graph_options import ReadingOptions, graph_name
from platform.workflows.loading import load_fastest, model_hash
from trainables.data.batches import Annotator, in_batches, section_batches
from trainables.data.documents import Document
from trainables.formats.documents.inputs import STANDARD_INPUT, Inputs, check_readable
from trainables.formats.readers.columns import Columns
from trainables.graph.keys import digest
from trainables.graph.store import OUT_OF_DATE, Store, text_hash
from trainables.launch.work import Extracting
from trainables.support.checksums import file_checksum
from trainables.support.errors import InputError, quote, some
from trainables.support.progress import Progress

_MIN_WAIT, _WAIT_FACTOR = 1.0, 20  # between two transactions: seconds, and times the length of the last one


class Text(NamedTuple):
    text: str
    given: Document  # as the model is to read it, with the document's name as its source
    file: str | None = None  # a stored text that is only out of date has none
    is_read: bool = False  # the graph has this reading of it already


class FileEnd(NamedTuple):
    file: str
    checksum: str | None
    sources: set[str]


@dataclass
class Adding:
    """One run of `graph add`. Whole documents wait in a list, and every so often are written in one transaction."""

    store: Store
    inputs: Inputs
    options: ReadingOptions
    load: Callable[[], Any]
    shared: Workers
    counts: Counter[str] = field(default_factory=Counter)
    seconds: float = 0.0  # spent on writing

    @classmethod
    def of_stored(cls, store: Store, options: ReadingOptions, home: Path) -> "Adding":
        """Make the run that reads the graph's own documents with these options."""
        load = partial(load_fastest, options.model_at(store), home, None, options.rows)
        return cls(store, Inputs([], Columns.parse(None), False, False), options, load, Workers(None, None, None, None))

    @cached_property
    def _model(self) -> Any:
        return self.load()

    @cached_property
    def _model_hash(self) -> str:
        return model_hash(self.options.model_at(self.store)) or self._model.content_hash()

    @cached_property
    def _reading(self) -> str:
        return self.options.reading(self._model_hash).id

    def run(self) -> None:
        """The model is loaded only if there is something to read."""
        store, files = self.store, self._changed_files()
        check_readable(replace(self.inputs, files=list(files)))
        if (store.setting("reading"), store.setting("options")) != (self._reading, vars(self.options)):
            self._remember()
        if files:
            self._read(partial(self._texts_of, files))
        if numbers := store.database.column(f"{OUT_OF_DATE} order by id", self._reading):
            self._read(lambda: (Text(*given) for number in numbers if (given := store.given(number))))

    def _remember(self) -> None:
        store, model, threshold = self.store, self._model, self.options.threshold
        self._work.over(model)  # which refuses a model that cannot do this
        with store.writing():
            store.use(self.options.reading(self._model_hash, model.threshold if threshold is None else threshold))
            store.remember("options", vars(self.options))
            store.remember("relations", model.relations)
            store.remember("symmetric", sorted(model.network.schema.symmetric) if model.finds_entities else [])

    @property
    def _work(self) -> Extracting:
        options = self.options
        return Extracting(options.threshold, bool(options.given_entities), options.spacy, options.types or {})

    def _name(self, file: Path) -> str:
        return graph_name(self.store, self.inputs.name_of(str(file)))

    def _changed_files(self) -> dict[Path, str | None]:
        """Give the files that must be read, with their checksums. The documents of the others count as unchanged."""
        changed = dict[Path, str | None]()
        for file in self.inputs.files:
            is_file = file != STANDARD_INPUT and file.is_file()
            checksum = digest("c", file_checksum(file), self.inputs.columns.chosen) if is_file else None
            stored = self.store.database.column("select checksum from documents where file = ?", self._name(file))
            if checksum and set(stored) == {checksum}:
                self.counts["unchanged"] += len(stored)
            else:
                changed[file] = checksum
        return changed

    def _texts_of(self, files: Mapping[Path, str | None]) -> Iterator[Text | FileEnd]:
        inputs, met = replace(self.inputs, files=list(files), skipped=[]), set[str]()
        try:
            for file, texts in groupby(inputs, lambda _: inputs.files[inputs.started - 1]):
                end = FileEnd(self._name(file), files[file], set())
                for given, text, *_ in texts:
                    key, row = text_hash(text, given), given.source.removeprefix(inputs.name_of(str(file)))
                    source = end.file + row if end.checksum else f"input {key[:12]}"  # a pipe has no name to keep
                    is_stored = (
                        self.store.database.one("select reading from texts where hash = ?", key) == self._reading
                    )
                    yield Text(
                        text,
                        given._replace(source=source),
                        end.file if end.checksum else source,
                        is_stored or key in met,
                    )
                    met.add(key)
                    end.sources.add(source)
                if end.checksum and inputs.name_of(str(file)) not in inputs.skipped:
                    yield end
        except InputError:
            if not (len(inputs.skipped) == len(files) and self.counts["unchanged"]):
                raise
        self.inputs.skipped = inputs.skipped

    def _read(self, items: Callable[[], Iterable[Text | FileEnd]]) -> None:
        def unread(some: Iterable[Text | FileEnd]) -> Iterator[Document]:
            return (item.given for item in some if isinstance(item, Text) and not item.is_read)

        progress, waiting, due = Progress("", 0, form="{n:,} documents so far"), [], time.monotonic() + _MIN_WAIT
        with self.shared.running(self._model, self._work, lambda: section_batches(unread(items()))) as annotate:
            first, second = tee(items())
            found = in_batches(unread(second), annotate)
            try:
                for item in first:
                    waiting.append((item, next(found) if isinstance(item, Text) and not item.is_read else None))
                    progress.update(isinstance(item, Text))
                    if time.monotonic() >= due:
                        due = max(_MIN_WAIT, _WAIT_FACTOR * self._write(waiting, annotate)) + time.monotonic()
            finally:
                self._write(waiting, annotate)

    def _write(self, waiting: list[tuple[Text | FileEnd, Document | None]], annotate: Annotator) -> float:
        """Empty the list, and return how long that took."""
        started, items, waiting[:] = time.monotonic(), waiting[:], []
        with self.store.writing():
            for item, found in items:
                if isinstance(item, FileEnd):
                    self.counts["removed"] += self.store.finish_file(*item)
                else:
                    self._write_text(item, found, annotate)
        self.seconds += (taken := time.monotonic() - started)
        return taken

    def _write_text(self, item: Text, found: Document | None, annotate: Annotator) -> None:
        store, source = self.store, item.given.source
        number = store.database.one("select id from texts where hash = ?", text_hash(item.text, item.given))
        if number is None and item.file is None:
            return  # another program has removed it
        self.counts["reread"] += bool(found and number is not None)
        if found or number is None:  # it may have gone with a changed document since it was looked up
            found = found or next(in_batches([item.given], annotate))
            number = store.write_text(item.text, item.given, found, self._reading, type_names(self._model))
        if item.file is not None:
            earlier = store.name_text(source, number, item.file)
            self.counts["added" if earlier is None else "unchanged" if earlier == number else "changed"] += 1


def type_names(model: Any) -> dict[str, str]:
    """Give the model's own word for each of its types, which a table may have renamed."""
    return {name: label.name for name, label in model.network.schema.types.items()} if model.finds_entities else {}


def remove(store: Store, sources: Sequence[str]) -> int:
    """Each names a document, a file of them or a folder. Nothing is removed unless all are in the graph."""
    query = "select source from documents where source = ?1 or file = ?1 or (file > ?1 || '/' and file < ?1 || '0')"
    with store.writing():
        found = dict[str, list[str]]()
        for source in sources:
            names = (graph_name(store, source), source.encode(errors="backslashreplace").decode().rstrip("/"))
            found[source] = next(filter(None, (store.database.column(query, name) for name in names if name)), [])
        if missing := [quote(source) for source in sources if not found[source]]:
            known = some(map(quote, store.database.column("select source from documents order by 1 limit 3")))
            raise InputError(
                f"The graph has no document {some(missing)}. Its own have names such as {known or 'none'}."
            )
        removed = {source for own in found.values() for source in own}
        files = {store.database.one("select file from documents where source = ?", source) for source in removed}
        for source in removed:
            store.remove_document(source)
    store.delete_unused_uploads(files)
    store.erase_leftovers()
    return len(removed)
