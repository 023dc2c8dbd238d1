"""What `--model` and `--from` name: a saved folder, a starter, or a model in MLflow's registry."""

import json
import re
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from relatune.starters import ABOUT, ADAPTER, EXTRACTOR
from trainables.formats.readers.relations import relation_rows
from trainables.models.base import Model
from trainables.models.classifier.examples import relations_of
from trainables.models.loading import check_kind, load_folder
from trainables.models.onnx.compiled import fastest
from trainables.models.storage import ModelKind, folder_hash, saved_kind
from trainables.support.checksums import file_checksum
from trainables.support.errors import InputError
from trainables.support.files import current

STARTER = "starter"  # whichever starter can do the job
_STARTERS = (STARTER, "extractor-starter")
_URI = re.compile(r"(models|runs):/")
_HUB_NAME = re.compile(r"\w[\w.-]*(/[\w.-]+)?")


def load_model(
    name: str,
    home: Path,
    method_file: Path | None = None,
    kind: ModelKind | None = None,
    relations: Any = None,
    with_texts: bool = True,
) -> Any:
    """Load a model, which must be of the `kind` that the job needs, if it needs one.

    `starter` is the extractor's unless the job needs a classifier, since the classifier's has no relations yet.
    With `relations`, it looks for those alone. A registry version is joined with its texts unless `with_texts` is off.
    """
    model: Model
    if is_starter(name):
        from relatune.starters.weights import load_extractor_starter, load_starter

        check_kind("extractor", None if name == STARTER else kind)
        model = load_starter() if kind == "classifier" else load_extractor_starter()
    elif _URI.match(name):
        with _store(home).downloaded(name, with_texts) as folder:
            model = load_folder(folder, method_file, kind)
    else:
        model = load_folder(name, method_file, kind)
    return model if relations is None else model.with_relations(relations)


def load_fastest(name: str, home: Path, method_file: Path | None, relations: Any, device: str | None = "cpu") -> Any:
    """Load a model only to annotate with: on a CPU, its compiled form. With no `device`, workers will move it."""
    load = partial(load_model, name, home, method_file, relations=relations)
    if device != "cpu":
        return load().to(device) if device else load()
    table = relations is not None and relation_rows(relations_of(relations))
    return fastest(load, (known := model_hash(name)) and json.dumps([known, table]))


def model_hash(name: str) -> str | None:
    """A manifest has the checksums of its model's files. A registry's model must be loaded to be known."""
    if is_starter(name):
        return file_checksum(EXTRACTOR / ADAPTER) + file_checksum(EXTRACTOR / ABOUT)
    return folder_hash(current(folder)) if saved_kind(folder := Path(name).expanduser()) else None


def load_start(name: str, kind: ModelKind, may_be_encoder: bool, home: Path) -> Model:
    """Load what training starts from: a model, or an encoder on the Hugging Face hub or in a folder of its layout."""
    from relatune.starters.weights import untrained, untrained_extractor

    folder = Path(name).expanduser()
    is_encoder = not saved_kind(folder) and (folder / "config.json").exists()
    if may_be_encoder and (is_encoder or (_HUB_NAME.fullmatch(name) and not is_named(name) and not folder.exists())):
        try:
            return (untrained if kind == "classifier" else untrained_extractor)(str(folder) if is_encoder else name)
        except InputError as error:
            raise InputError(f"There is no saved model at {name}. {error}") from None
    (model := load_model(name, home, kind=kind)).check_trainable()
    return model


def is_starter(name: str) -> bool:
    """A folder of that name wins."""
    return name in _STARTERS and not Path(name).is_dir()


def is_named(name: str) -> bool:
    """Tell whether it is a starter or a URI, and so no folder."""
    return bool(is_starter(name) or _URI.match(name))


def one_lesson_at_a_time(model: str, home: Path, name: str | None) -> AbstractContextManager[Any]:
    """Hold this from loading a version to registering the next, or two lessons would both start from the old one."""
    return _store(home).lock() if name and _URI.match(model) else nullcontext()


def _store(home: Path) -> Any:
    from platform.tracking.store import Store  # a model in a folder needs no MLflow

    return Store.open(home, create=False)
