"""Cuts each request into slices that the model answers quickly, and gathers the slices that wait into batches.

Between two slices, other requests get their turn and an abandoned request ends.
"""

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from typing import Any, NamedTuple

from trainables.data import sections
from trainables.data.batches import filled
from trainables.data.corpus import Span
from trainables.data.documents import Document
from trainables.data.sentences import sentence_spans
from trainables.formats.triple_rows import entity_rows, triple_rows
from trainables.server.model_server import FOLLOW_EVERY, Answer, Excerpt, Job, Result, text_of

Backend = Callable[[Sequence[Job]], Awaitable[Result]]
MAX_SLICE = sections.SECTION  # characters
MAX_BATCH = 3 * MAX_SLICE  # characters, unless one job has more
_MIN_SIZE = 75  # characters that any row or sentence counts for, however short it is
_PIECE = re.compile(rf"(?s)\S.{{0,{MAX_SLICE - 1}}}(?<=\S)(?!\S)|\S{{{MAX_SLICE}}}")  # it ends at a space if it can


class _Waiting(NamedTuple):
    job: Job
    size: int  # in characters
    result: asyncio.Future[Result]


class Batcher:
    """No request waits for others to come. `lanes` batches are under way at once, one for each replica."""

    def __init__(self, backend: Backend, lanes: int, on_batch: Callable[[int], None]) -> None:
        self.backend, self.lanes, self.on_batch = backend, lanes, on_batch
        self.waiting, self.arrived = list[_Waiting](), asyncio.Event()
        self.model: dict[str, str] | None = None  # the last to answer; None while the backend fails

    async def answer(self, job: Job, size: int) -> Result:
        """Return a result for that job alone. If the caller is cancelled while the job waits, it is never run."""
        self.waiting.append(waiting := _Waiting(job, size, asyncio.get_running_loop().create_future()))
        self.arrived.set()
        return await waiting.result

    async def run(self) -> None:
        await asyncio.gather(*(self._lane() for _ in range(self.lanes)))

    async def _lane(self) -> None:
        while True:
            if not self.waiting:
                self.arrived.clear()
                with suppress(TimeoutError):  # an empty batch then shows which version is served
                    await asyncio.wait_for(self.arrived.wait(), FOLLOW_EVERY)
            await self._answer(self._take())

    def _take(self) -> list[_Waiting]:
        """Return a lane's share of what waits, so that the other replicas have work too.

        The oldest job comes first, so that none waits for ever. The smallest follow, so that they need not wait long.
        """
        wanted = [waiting for waiting in self.waiting if not waiting.result.done()]
        batch, share, size = list[_Waiting](), -(-len(wanted) // self.lanes), 0
        for waiting in [*wanted[:1], *sorted(wanted[1:], key=lambda waiting: waiting.size)][:share]:
            if batch and size + waiting.size > MAX_BATCH:
                break
            batch.append(waiting)
            size += waiting.size
        taken = {waiting.result for waiting in batch}
        self.waiting = [waiting for waiting in wanted if waiting.result not in taken]
        if batch:
            self.on_batch(len(batch))
        return batch

    async def _answer(self, batch: Sequence[_Waiting]) -> None:
        """If a batch fails, its requests are tried one by one, so that a fault in one spares the others."""
        try:
            self.model, answers = await self.backend([waiting.job for waiting in batch])
        except Exception as error:
            if len(batch) > 1:
                for waiting in batch:
                    await self._answer([waiting])
            elif not batch:
                self.model = None
            elif not batch[0].result.done():
                batch[0].result.set_exception(error)
            return
        for waiting, answer in zip(batch, answers, strict=True):
            if not waiting.result.done():
                waiting.result.set_result(Result(self.model, [answer]))


class Part(NamedTuple):
    number: int  # of the row in its request
    row: Any
    size: int  # in characters


def slices_of(route: str, rows: Sequence[Any]) -> list[list[Part]]:
    """There is at least one, so that the options of a request with no rows are checked too."""
    parts = (
        part
        for number, row in enumerate(rows)
        for part in (_excerpts(number, row) if route == "extract" else [Part(number, row, _size(row))])
    )
    return list(filled(parts, lambda part: part.size, MAX_SLICE)) or [[]]


def joined(parts: Sequence[Part], answers: Sequence[Answer]) -> list[Answer]:
    """Return an answer for each row. A row fails as a whole if one of its parts fails."""
    rows = []
    for _, group in groupby(zip(parts, answers, strict=True), key=lambda pair: pair[0].number):
        (part, *_), own = zip(*group, strict=True)
        answer = next((one for one in own if "error" in one), own[0])
        if "found" in answer:
            whole = sections.joined(Document(text_of(part.row.row)), [one["found"] for one in own])
            entities = [{key: row[key] for key in row if key != "sentence"} for row in entity_rows(whole)]
            answer = {"id": answer["id"], "triples": [*triple_rows(whole)], "entities": entities}
        rows.append(answer)
    return rows


def _size(row: Any) -> int:
    text = text_of(row)
    return max(_MIN_SIZE, len(text if isinstance(text, str) else repr(row)))


def _excerpts(number: int, row: Any) -> Iterator[Part]:
    """These are the sections that `extract` would read, so they give the same answer."""
    if not isinstance(text := text_of(row), str):
        yield Part(number, row, _MIN_SIZE)
        return
    for section in sections.sections(Document(text, sentences=tuple(_sentences(text)))):
        size = sum(max(_MIN_SIZE, end - start) for start, end in section.sentences)
        yield Part(number, Excerpt(row, section.sentences), size)


def _sentences(text: str) -> Iterator[Span]:
    """A sentence that is longer than a slice is read as several."""
    return (piece.span() for span in sentence_spans(Document(text)) for piece in _PIECE.finditer(text, *span))
