"""A researcher's own Python file, which may define methods. It runs only when the user names it."""

import hashlib
import sys
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from trainables.errors import InputError


@dataclass(frozen=True)
class PythonFile:
    """It holds the text, so that it can travel to a worker on another machine."""

    path: str
    text: bytes

    @classmethod
    def read(cls, path: str | Path) -> "PythonFile":
        try:
            return cls(str(path), Path(path).expanduser().read_bytes())
        except OSError as error:
            raise InputError(f"Cannot read the Python file {path}: {error.strerror}.") from None

    @property
    def hash(self) -> str:
        return hashlib.sha256(self.text).hexdigest()[:16]

    def run(self) -> ModuleType:
        """Run it as a module, which makes its methods known."""
        module = sys.modules[f"relatune_{self.hash}"] = ModuleType(f"relatune_{self.hash}")
        module.__file__ = self.path
        try:
            exec(compile(self.text, self.path, "exec"), vars(module))
        except Exception as error:
            raise InputError(f"Cannot load {self.path}: {type(error).__name__}: {error}") from None
        return module
