"""What a search is: written once when it starts, and checked when it is resumed."""

import json
import re
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, fields, replace
from functools import partial
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from platform.execution.cluster import Placement
from platform.execution.remote_calls import where_trials_run
from platform.search.preparing import gpus_by_default, recipe_of
from search_spaces import find_space
from trainables.recipes.recipe import DataOptions, LoadStart, Recipe, Setup
from trainables.recipes.space import Choice, Range, Space
from trainables.support.errors import InputError, unknown
from trainables.support.files import read_versioned, reading, write_file
from trainables.training.checkpoints import check_storage
from trainables.training.config import Config

FORMAT = 3  # format 1 lacks the options of fine-tuning, and up to 2 `all_pairs` was off unless it was given
_RANGE = "the range of "
_FOLD_HASHES = ("the data's hash", "the split's hash")


@dataclass(frozen=True)
class Request:
    """The options that a search keeps, so that `--resume NAME` alone is enough. None means not given."""

    space: str | None = None
    data: str | None = None
    vectors: str | None = None
    split: str | None = None
    columns: str | None = None
    skip_bad_rows: bool | None = None
    changes: dict[str, Any] | None = None
    trials: int | None = None
    model_name: str | None = None
    promote: str | None = None
    storage: str | None = None
    workers: int | None = None
    gpus_per_worker: float | None = None
    concurrent: int | None = None
    starts: list[str] | None = None
    val: str | None = None
    test: str | None = None
    none_label: str | None = None
    all_pairs: bool | None = None
    facts: str | None = None
    relations: str | None = None

    @property
    def placement(self) -> Placement:
        return Placement(self.workers or 1, gpus_by_default(self.gpus_per_worker))

    def over(self, earlier: "Request") -> "Request":
        given: dict[str, Any] = {name: value for name, value in asdict(self).items() if value is not None}
        given["changes"] = (earlier.changes or {}) | (self.changes or {})
        return replace(earlier, **given)

    def anchored(self) -> "Request":
        """Make its paths absolute, so that it means the same from another folder."""
        words = {
            "data": ("sample", "fewrel"),
            "vectors": ("glove", "random"),
            "split": ("paper", "official", "dev", "auto"),
            **dict.fromkeys(("val", "test", "facts", "relations"), ()),
        }
        paths: dict[str, Any] = {
            name: value for name, known in words.items() if (value := getattr(self, name)) and value not in known
        }
        if self.space and self.space.endswith(".py"):
            paths["space"] = self.space
        if self.storage and "://" not in self.storage:
            paths["storage"] = self.storage
        paths = {name: str(Path(value).expanduser().absolute()) for name, value in paths.items()}
        return replace(self, **paths)


@dataclass(frozen=True)
class Search:
    """`definition` holds all that decides what the trials learn, and where they are kept."""

    name: str
    id: str
    request: Request
    definition: dict[str, Any]

    @classmethod
    def new(cls, name: str | None, request: Request, recipe: Recipe) -> "Search":
        identity = uuid.uuid4().hex
        stem = re.sub(r"[^\w.-]+", "-", recipe.space.name, flags=re.ASCII)
        name = name or f"{stem}-{time.strftime('%Y%m%d-%H%M%S')}-{identity[:4]}"
        budgeted = replace(request, trials=request.trials or recipe.default_trials)
        return cls(name, identity, request.anchored(), _definition(budgeted, recipe.space, recipe.hashes))

    @classmethod
    def read(cls, home: Path, name: str) -> "Search":
        path = search_folder(home, name) / "search.json"
        if not path.exists():
            if names := [found.parent.name for found in home.glob("searches/*/search.json")]:
                raise unknown("search", name, names)
            raise InputError(f"There is no search to resume in {home}. Name its folder with --home.")
        with reading(path):
            content = read_versioned(path, FORMAT)
            request = Request(**content["request"])
            if "finetune.start" in content["definition"] and json.loads(path.read_bytes())["format"] < 3:
                request = replace(request, all_pairs=bool(request.all_pairs))
            return cls(name, content["id"], request, dict(content["definition"]))

    @property
    def trials(self) -> int:
        return self.definition["--trials"]

    def stored_space(self, space: Space, changes: Mapping[str, Any]) -> Space:
        """Return the space with the settings and ranges that this search began with, whatever its defaults are now."""
        defaults = Config().set({key: value for key, value in self.definition.items() if " " not in key and "." in key})
        spans = {key.removeprefix(_RANGE): span for key, span in self.definition.items() if key.startswith(_RANGE)}
        ranges = {key: Choice(tuple(s["values"])) if "values" in s else Range(**s) for key, s in spans.items()}
        searched = {key: span for key, span in ranges.items() if key not in changes}
        return replace(space, defaults=defaults.set(changes), ranges=searched)

    def check_same(self, request: Request, space: Space, hashes: Mapping[str, str]) -> None:
        """More trials are allowed. The journal then records the new budget."""
        now = _definition(replace(request, trials=min(request.trials or self.trials, self.trials)), space, hashes)
        if differences := [
            f"{key} was {self.definition.get(key)}, and is now {now.get(key)}"
            for key in self.definition
            if self.definition.get(key) != now.get(key)
        ]:
            message = f"Cannot resume {self.name} with other options: {'; '.join(differences[:4])}."
            if space.defaults.extractor and any(self.definition.get(key) != now[key] for key in _FOLD_HASHES):
                message = (
                    f"Cannot resume {self.name}: its trials were scored on other folds than new ones would be. Either "
                    "its data has changed, or an earlier release began it, which split sentences differently and did "
                    "not hold out whole documents where there were few. Start a new search."
                )
            raise InputError(message)

    @contextmanager
    def held(self, home: Path) -> Iterator[Path]:
        """Yield the search's folder, which no other process may use meanwhile."""
        folder = search_folder(home, self.name)
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(folder / "search.lock").acquire(timeout=0)
        except Timeout:
            raise InputError(f"The search {self.name} is running in another process.") from None
        with lock:
            if not (folder / "search.json").exists():
                write_file(folder / "search.json", json.dumps({"format": FORMAT, **asdict(self)}, indent=2))
            yield folder


def prepare(
    request: Request, name: str | None, resume: str | None, home: Path, load: LoadStart = Setup.load
) -> tuple[Search, Recipe]:
    """Return a new search, or an earlier one under the options given now. Nothing is written yet."""
    if resume and name not in (None, resume):
        raise InputError(f"--resume {resume} and --name {name} name different searches.")
    if name and not resume and (search_folder(home, name) / "search.json").exists():
        raise InputError(f"There is already a search called {name}. Use --resume {name}, or another --name.")
    earlier = Search.read(home, resume) if resume else None
    request = request.over(earlier.request) if earlier else request
    if not request.space:
        raise InputError("Name a space with --space, such as apn_lw_jrl, or a search with --resume.")
    if earlier and request.starts != earlier.request.starts:
        raise InputError(f"Cannot resume {earlier.name} with another --from.")
    if request.storage:
        check_storage(request.storage)
    with where_trials_run(request.placement):  # a frozen encoder or a teacher reads all the data now
        recipe = _recipe(request, earlier, load)
    return replace(earlier, request=request.anchored()) if earlier else Search.new(name, request, recipe), recipe


def _recipe(request: Request, earlier: Search | None, load: LoadStart) -> Recipe:
    assert request.space
    given: dict[str, Any] = {one.name: getattr(request, one.name) for one in fields(DataOptions)}
    options = replace(DataOptions(**given), data=request.data or "sample", skip_bad_rows=bool(request.skip_bad_rows))
    placement, changes, recipe = request.placement, request.changes or {}, recipe_of(space := find_space(request.space))
    options.check_suit(recipe.kind, space.name)
    if request.starts and not recipe.searches_starts:
        raise InputError(f"A search of {space.name} takes no --from. That is for finetune, extractor and distill.")
    setup = Setup(options, changes, placement.workers, placement.gpus_per_worker > 0, request.starts or (), load)
    if earlier:
        return recipe.restore(earlier.stored_space(space, changes), setup, partial(earlier.check_same, request))
    return recipe.prepare(space, setup).pinned()


def search_folder(home: Path, name: str) -> Path:
    if not re.fullmatch(r"\w[\w.-]{0,99}", name, flags=re.ASCII):
        raise InputError(f"A search's name takes up to 100 letters, digits, '_', '-' and '.', and {name!r} does not.")
    return home / "searches" / name


def _definition(request: Request, space: Space, hashes: Mapping[str, str]) -> dict[str, Any]:
    ranges: Mapping[str, Any] = {_RANGE + key: asdict(span) for key, span in space.ranges.items()}
    facts = {
        "the space": space.name,
        **{name: digest[:16] for name, digest in hashes.items()},
        "the space file's hash": space.source and space.source.hash,
        "--trials": request.trials,
        "--storage": request.anchored().storage,
        "--model-name": request.model_name,
    }
    return json.loads(json.dumps({**facts, **space.defaults.flat(), **ranges}))
