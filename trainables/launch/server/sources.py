"""Where a served model comes from. A source is plain data, so that each replica can load it for itself."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from trainables.classifier import Classifier
from trainables.errors import InputError
from trainables.extraction.extractor import Extractor, load_folder
from trainables.files import current
from trainables.manifest import EXTRACTOR_MANIFEST, MANIFEST, holds_extractor

Model = Classifier | Extractor


@dataclass(frozen=True)
class Saved:
    """A folder. It is read once, so its version stays that of the model that was loaded."""

    name: str
    folder: Path
    version: str
    method_file: Path | None

    @classmethod
    def of(cls, name: str, folder: Path, method_file: Path | None) -> "Saved":
        """The manifest holds the checksums of the other files, so its hash stands for them all."""
        manifest = current(folder) / (EXTRACTOR_MANIFEST if holds_extractor(current(folder)) else MANIFEST)
        if not manifest.is_file():
            raise InputError(f"No saved model at {folder}: it has no {MANIFEST}.")
        return cls(name, folder, hashlib.sha256(manifest.read_bytes()).hexdigest()[:12], method_file)

    def latest(self) -> str:
        return self.version

    def load(self, version: str) -> Model:
        return load_folder(self.folder, self.method_file)


@dataclass(frozen=True)
class Aliased:
    """Whichever version of a registered model has the alias."""

    name: str
    alias: str
    store: str  # MLflow's tracking URI
    method_file: Path | None

    def latest(self) -> str:
        from trainables.launch.registry import aliased_version  # serving a folder imports no MLflow

        return aliased_version(self.name, self.alias, self.store)

    def load(self, version: str) -> Model:
        from trainables.launch.registry import downloaded

        with downloaded(f"models:/{self.name}/{version}", self.store) as folder:
            return load_folder(folder, self.method_file)


Source = Saved | Aliased
