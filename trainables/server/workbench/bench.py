"""What the page's server keeps between requests: the graph's model, and the queue over a pool of its passages."""

import logging
import threading
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from trainables.graph.decisions import Passage
from trainables.graph.graph import Graph
from trainables.graph.pool import Pool
from trainables.graph.queue import Queue
from trainables.models.extractor.extractor import Extractor
from trainables.server.workbench.jobs import Jobs

log = logging.getLogger(__name__)


class Workbench:
    """`load` gives the graph's model, before any table of relations is applied."""

    def __init__(self, path: Path, jobs: Jobs, load: Callable[[Graph], Any], author: str | None = None) -> None:
        self.path, self.jobs, self.author, self._load = path, jobs, author, load
        self.refining: Future[None] | None = None  # adds the model's states to the queue's pool
        self._thread, self._model_lock, self._queue_lock = ThreadPoolExecutor(1), threading.Lock(), threading.Lock()
        self._model: tuple[Any, Any] = None, None
        self._queue: tuple[Any, Queue] | None = None

    @contextmanager
    def reading(self) -> Iterator[Graph]:
        with self.open() as graph, graph.database.transaction(writes=False):
            yield graph

    def open(self) -> Graph:
        return Graph(self.path, author=self.author)

    def model(self, rows: Any = None) -> Any:
        """Give the graph's model for these relations, or else for the graph's own."""
        with self._model_lock, self.open() as graph:
            if self._model[0] != (key := graph.setting("model", "starter")):
                self._model = key, self._load(graph)
            rows = rows or graph.table
            return self._model[1].with_relations(rows) if rows else self._model[1]

    def question(self, graph: Graph, skipped: Collection[str | Passage]) -> str | Passage | None:
        """The pool is drawn again when the documents or their reading have changed, or it has no passage left."""
        texts = tuple(
            graph.database.execute("select count(*), max(id), min(reading), max(reading) from texts").fetchone()
        )
        effects = graph.effects()
        done = effects.complete
        with self._queue_lock:
            if not self._queue or self._queue[0] != texts or done.issuperset(self._queue[1].pool.passages):
                self._queue = texts, Queue(pool := Pool.draw(graph.database, done))
                self.refining = self._thread.submit(self._refine, pool)
            queue = self._queue[1]
        return queue.next(graph, effects, skipped)

    def _refine(self, pool: Pool) -> None:
        """Until this ends, and if it fails, the queue goes by the graph's scores alone."""
        if not (pool.passages and self._queue and self._queue[1].pool is pool):
            return
        try:
            if not isinstance(model := self.model(), Extractor):
                return
            (queue := Queue(pool.read_by(model))).refit({})  # which makes its kernel here, and not in a request
        except Exception as error:
            log.warning("The queue goes by the scores alone: %s", error)
            return
        with self._queue_lock:
            if self._queue[1].pool is pool:
                self._queue = self._queue[0], queue

    def close(self) -> None:
        self.jobs.stop()
        self._thread.shutdown(wait=False, cancel_futures=True)
