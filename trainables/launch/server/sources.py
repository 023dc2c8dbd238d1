"""Where a served model comes from. A source is plain data, so that each replica can load it for itself."""

from dataclasses import dataclass
from pathlib import Path

from trainables.exported import load_for_answers
from trainables.extraction.extractor import Extractor
from trainables.files import current
from trainables.inference.answering import Answering
from trainables.manifest import folder_hash

Model = Answering | Extractor


@dataclass(frozen=True)
class Saved:
    """A folder. It is read once, so its version stays that of the model that was loaded."""

    name: str
    folder: Path
    version: str
    method_file: Path | None

    @classmethod
    def of(cls, name: str, folder: Path, method_file: Path | None) -> "Saved":
        return cls(name, folder, folder_hash(current(folder))[:12], method_file)

    def latest(self) -> str:
        return self.version

    def load(self, version: str) -> Model:
        return load_for_answers(self.folder, self.method_file)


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
            return load_for_answers(folder, self.method_file)


Source = Saved | Aliased
