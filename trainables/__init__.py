"""Everything that a training worker or a served model imports."""

import os
import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import TYPE_CHECKING, Any

from trainables.support.errors import InputError

if TYPE_CHECKING:
    from trainables.models.classifier.classifier import Classifier

# On a GPU, torch compiles some matrix products with Triton, which fails on a machine with no C compiler or Python.h.
# It reads this once, as it is imported. `methods/embedder.py` covers a process that has imported it already.
os.environ.setdefault("TORCH_DISABLE_NATIVE_JIT", "1")
# On a CPU, oneDNN and torch's wrapper of it each keep 1,024 kernels, one for each shape of batch. Texts vary in length,
# so those lie scattered through the heap, which then grows by gigabytes with each run. One step needs only a few.
for _setting in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
    os.environ.setdefault(_setting, "32")

__all__ = ["Classifier", "InputError"]

# A version in the registry stores a script that imports these modules. It brings its own copy of this package, but
# Python passes that over in a process that has imported this one.
_MOVED = {
    "trainables.classifier": "trainables.models.classifier.classifier",
    "trainables.errors": "trainables.support.errors",
    "trainables.extraction": "trainables.models.extractor",
    "trainables.extraction.extractor": "trainables.models.extractor.extractor",
    "trainables.extraction.rows": "trainables.formats.triple_rows",
}


class _MovedModules:
    """A finder and a loader. It has no base class, since importing `importlib.abc` would slow every start."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in _MOVED else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None  # Python then makes a plain module

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(_MOVED[module.__name__])


sys.meta_path.insert(0, _MovedModules())


def __getattr__(name: str) -> Any:
    """Import `Classifier` only when it is asked for, so that `--help` stays quick."""
    if name == "Classifier":
        from trainables.models.classifier.classifier import Classifier

        return Classifier
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
