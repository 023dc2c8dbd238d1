"""The interface of the recipes that train. Commands, searches and the gate never ask which one they have."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple, Self

from trainables.data.corpus import Corpus
from trainables.data.splits import Split, choose_split
from trainables.formats.readers.columns import Columns
from trainables.formats.sources import load_corpus
from trainables.methods.base import Weights
from trainables.models.loading import load_folder
from trainables.models.storage import ModelKind
from trainables.recipes.choosing import Finished, Measured
from trainables.recipes.outcome import Outcome
from trainables.recipes.space import Space
from trainables.support.errors import InputError
from trainables.training.checkpoints import Checkpoint
from trainables.training.config import Config
from trainables.training.history import Validation
from trainables.training.tasks import Task

LoadStart = Callable[[str, ModelKind, bool], Any]  # from a name, the kind wanted, and whether a bare encoder will do
Train = Callable[[Config, Task], Weights]


@dataclass(frozen=True)
class DataOptions:
    """The options that say what to learn from. Each field is the option of the same name."""

    data: str
    vectors: str | None = None
    split: str | None = None
    columns: str | None = None
    skip_bad_rows: bool = False
    val: str | None = None
    test: str | None = None
    none_label: str | None = None
    all_pairs: bool | None = None
    facts: str | None = None
    relations: str | None = None

    @property
    def reading(self) -> tuple[Columns, bool]:
        return Columns.parse(self.columns), self.skip_bad_rows

    @property
    def files(self) -> list[Path]:
        return [Path(file).expanduser() for file in (self.data, self.val) if file]

    @cached_property
    def corpus(self) -> tuple[str, Corpus]:
        return load_corpus(self.data, *self.reading)

    def check_suit(self, kind: str, space: str) -> None:
        if kind != "extractor" and (given := [name for name in ("facts", "relations") if getattr(self, name)]):
            raise InputError(f"The space {space} takes no --{given[0]}. That is for --space extractor.")

    def chosen_split(self) -> Split:
        return choose_split(self.split, self.corpus[1].relations)


@dataclass(frozen=True)
class Setup:
    """All that a command says of a run besides its space."""

    options: DataOptions
    changes: Mapping[str, Any] = field(default_factory=dict)  # settings that are kept as given, and are not searched
    workers: int = 1
    gpu: bool = False
    starts: Sequence[str] = ()  # what `--from` names
    load: LoadStart = lambda name, kind, encoder: load_folder(name, kind=kind)
    replaces_start: bool = False  # the model is to be saved over the one that it starts from, without `--overwrite`


class Contents(NamedTuple):
    """What tells one body of data from another."""

    relations: Iterable[str]
    sentences: Iterable[Sequence[str]]
    inherited: Iterable[Sequence[str]] = ()  # the sentences that the starting models bring


@dataclass(frozen=True, eq=False)
class Recipe(ABC):
    """A space that has been fitted to the data, with the task that its runs train on."""

    kind: ClassVar[Literal["episodic", "classifier", "extractor"]]  # only models of one kind compete in the registry
    final_run: ClassVar = 0.0  # the length of the training in `conclude`, as a multiple of one validation's
    continues_start: ClassVar = True  # its model may replace the one that it started from
    searches_starts: ClassVar = True  # a search of it takes `--from`
    deciding_data: ClassVar[str]  # where a search's challenger meets the defaults

    space: Space
    task: Any  # a `TaskOrFolds`
    starts: Mapping[str, Any]  # the models to start from by name, the default first
    test: Any  # the test set, which is scored only after the model is chosen

    @classmethod
    @abstractmethod
    def prepare(cls, space: Space, setup: Setup) -> Self:
        """Read the data for a new run, and fit the settings to it. Every mistake in the input is found here."""

    @classmethod
    @abstractmethod
    def restore(cls, space: Space, setup: Setup, check: Callable[[Space, Mapping[str, str]], None]) -> Self:
        """Read the data for a space that was fitted earlier. `check` gets the space and the `hashes`."""

    def with_settings(self, changes: Mapping[str, Any]) -> Self:
        return replace(self, space=replace(self.space, defaults=self.space.defaults.set(changes)))

    @property
    def default_trials(self) -> int:
        """A transformer's trial takes minutes, and folds cannot tell many trials apart."""
        return 8 if self.space.defaults.recipe or self.space.defaults.encoder.kind != "cnn" else 16

    def pinned(self) -> Self:
        """Add the settings that let a search resume after a model on the hub has changed."""
        return self

    @property
    @abstractmethod
    def model_name(self) -> str:
        """The name under which a search's winner is registered by default."""

    @property
    @abstractmethod
    def objective(self) -> str:
        """What the score that chooses checkpoints and trials is measured on."""

    @property
    @abstractmethod
    def hashes(self) -> dict[str, str]:
        """Hashes of all that decides what a trial learns, besides its settings."""

    @property
    @abstractmethod
    def provenance(self) -> dict[str, str]:
        """The tags that say what a run learnt from."""

    @abstractmethod
    def contents(self) -> Contents: ...

    @abstractmethod
    def progress(self, history: list[Validation]) -> str:
        """Describe a run's latest validation in one line. With no history, describe its start."""

    @abstractmethod
    def conclude(self, config: Config, checkpoint: Checkpoint, train: Train) -> Outcome:
        """Make the model from a finished run's checkpoint."""

    @abstractmethod
    def measure(self, trials: Sequence[Finished]) -> Measured:
        """Score the average of these trials' weights, for a search to choose by."""

    def fallbacks(self, config: Config) -> Sequence[Finished]:
        """The untrained models that `conclude` gives where training does not beat them."""
        return ()

    @abstractmethod
    def conclude_average(self, trials: Sequence[Finished], train: Train) -> Outcome:
        """Make the model from the average of these trials' weights. It has the settings of the first."""
