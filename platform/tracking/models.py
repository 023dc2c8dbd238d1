"""What `--model` names."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from trainables.classifier import Classifier
from trainables.data.cache import cache_folder

_URI = re.compile(r"(models|runs):/")


def load_model(model: str, home: Path, method_file: Path | None = None) -> Classifier:
    """A saved folder, or the folder inside an MLflow model. The model's own code is never run."""
    if not _URI.match(model):
        return Classifier.load(model, method_file)
    from platform.tracking.store import Store

    return Store.open(home, create=False).load(model, method_file)


@contextmanager
def one_lesson_at_a_time(model: str, home: Path, name: str | None, out: Path | None) -> Iterator[None]:
    """Held from loading a model to saving what it became. Two lessons would otherwise both start from the old one."""
    with ExitStack() as locks:
        if name and _URI.match(model):
            from platform.tracking.store import Store

            locks.enter_context(Store.open(home, create=False).lock())
        if out:
            place = hashlib.sha256(bytes(out.expanduser().resolve())).hexdigest()
            with suppress(OSError):  # a cache that cannot be written must not stop a lesson
                locks.enter_context(FileLock(cache_folder() / "locks" / place))
        yield
