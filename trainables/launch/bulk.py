"""Answers batches on Ray Data. Batches and the model travel through Ray, so the workers need no shared storage."""

import pickle
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow as pa
import ray

from trainables.launch.work import Work, stored_form
from trainables.models.loading import load_folder
from trainables.support.errors import InputError
from trainables.support.messages import caught_messages


class BatchWorker:
    """`files` are those of a saved model. `method` is the text of a user's method, if it needs one."""

    def __init__(
        self, files: "ray.ObjectRef[Mapping[str, bytes]]", method: bytes | None, work: Work, device: str
    ) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            (folder := Path(scratch, "model")).mkdir()
            for name, content in ray.get(files).items():
                (folder / name).write_bytes(content)
            (method_file := Path(scratch, "method.py")).write_bytes(method or b"")
            model = load_folder(folder, method_file if method else None).to(device)
            self.work, self.answer = work, work.over(model)

    def __call__(self, row: Mapping[str, Any]) -> dict[str, str]:
        """A batch with a mistake gets no result. The driver then meets the mistake itself, in its turn."""
        with suppress(InputError), caught_messages() as warnings:
            answers = self.answer(pickle.loads(row["batch"]))  # which the driver pickled
            return {"key": row["key"], "result": stored_form(self.work, answers, warnings)}
        return {"key": row["key"], "result": ""}


def stored(batches: Iterable[tuple[str, Sequence[Any]]]) -> list[Any]:
    """Put each key and its batch in Ray's object store, which spills them to disk when it is full."""
    return [ray.put(pa.table({"key": [key], "batch": [pickle.dumps(batch)]})) for key, batch in batches]


def answered(
    blocks: list[Any], model: Path, method_file: Path | None, work: Work, workers: int, gpus: float
) -> Iterator[tuple[str, str]]:
    """Yield each key with its result, in any order. Ray Data replaces a lost worker, and has its batch done again."""
    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = context.print_on_execution_start = False
    files = ray.put({file.name: file.read_bytes() for file in model.iterdir()})
    results = ray.data.from_arrow_refs(blocks).map(
        BatchWorker,  # type: ignore[arg-type]
        fn_constructor_args=(files, method_file and method_file.read_bytes(), work, "cuda" if gpus else "cpu"),
        compute=ray.data.ActorPoolStrategy(size=min(workers, len(blocks)), max_tasks_in_flight_per_actor=1),
        num_cpus=1,
        num_gpus=gpus,
    )
    for block in results.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
        yield from ((row["key"], row["result"]) for row in block.to_pylist())  # type: ignore[union-attr]
