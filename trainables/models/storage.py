"""A saved model's manifest, which lists its files with their checksums, and what a copy to hand on leaves out."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal

from safetensors import SafetensorError

from trainables.data.splits import FEWREL_SPLITS
from trainables.support.checksums import file_checksum
from trainables.support.errors import InputError, OutsideMethodError
from trainables.support.files import UNFINISHED, current

ModelKind = Literal["classifier", "extractor"]  # the manifest is named after it, as `classifier.json`
FORMATS: dict[ModelKind, int] = {"extractor": 3, "classifier": 4}
_KEYS = {"classifier": {"trained_on", "calibration", "taught"}, "extractor": {"schema", "threshold"}}
FIRST_WITH_HEAD = 3  # the head of a taught model in an earlier format is fitted when it is first used
_EDITABLE = "config.json"
# Format 1 has no checksums, and its calibration is unnamed lists under other keys.
_FORMAT_1_KEYS = {"which": "relation", "whether": "reject"}
_FORMAT_1_WEIGHTS = ("logit", "logit_per_shot", "cosine", "cosine_per_shot", "per_shot", "negative", "bias")

_SHARED_ORIGIN = ("relatune", "space", "data_hash", "vectors_hash", "best_step", "scores")


def saved_kind(folder: Path) -> ModelKind | None:
    return next((kind for kind in FORMATS if (current(folder) / f"{kind}.json").is_file()), None)


def folder_hash(folder: Path) -> str:
    files = [file for name in ("classifier.json", "extractor.json", _EDITABLE) if (file := folder / name).is_file()]
    if not files:
        raise InputError(f"No saved model at {folder}: it has no classifier.json.")
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def check_destination(folder: Path, kind: ModelKind) -> None:
    """Refuse a place where saving a model would mix it with other files, or could not succeed."""
    if folder.is_dir() and any(not file.name.startswith(UNFINISHED) for file in folder.iterdir()):
        keys = set[str]()
        with suppress(OSError, ValueError, AttributeError):
            keys = json.loads((current(folder) / f"{kind}.json").read_bytes()).keys()
        if not {"format", *_KEYS[kind]} <= keys:
            raise InputError(f"{folder} holds other files. Name a new or empty folder, or a saved {kind} to replace.")
    nearest = next(path for path in (folder, *folder.resolve().parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"Cannot save a model in {folder}: {nearest} is a file.")


@contextmanager
def loading(folder: Path) -> Iterator[None]:
    """Within the block, a damaged model gives one line that names its folder."""
    try:
        yield
    except OutsideMethodError:
        raise
    except (OSError, ValueError, KeyError, TypeError, AttributeError, RuntimeError, SafetensorError) as error:
        raise InputError(f"Cannot load the model in {folder}: {error}") from None


def write_manifest(folder: Path, kind: ModelKind, content: dict[str, Any]) -> None:
    """Call this once the folder's other files are there."""
    checksums = {file.name: file_checksum(file) for file in sorted(folder.iterdir()) if file.name != _EDITABLE}
    content = json.loads(json.dumps({"format": FORMATS[kind], **content, "checksums": checksums}))
    (folder / f"{kind}.json").write_text(json.dumps(content | {"checksum": _content_checksum(content)}, indent=2))


def read_manifest(folder: Path, kind: ModelKind) -> dict[str, Any]:
    """Give the manifest in the newest format. Raise `ValueError` unless every file is as it was saved."""
    manifest = f"{kind}.json"
    content = json.loads((folder / manifest).read_bytes())
    if content["format"] == 1 and "checksum" not in content:
        saved = {new: content["calibration"][old] for old, new in _FORMAT_1_KEYS.items()}
        named = {key: values and dict(zip(_FORMAT_1_WEIGHTS, values, strict=True)) for key, values in saved.items()}
        return content | {"calibration": named}
    if content["format"] > (newest := FORMATS[kind]):
        raise ValueError(f"its format is {content['format']}, and this release reads {newest}. Upgrade Relatune.")
    if content.pop("checksum") != _content_checksum(content):
        raise ValueError(f"{manifest} fails its checksum, so it was damaged or changed after it was saved.")
    for name, checksum in content["checksums"].items():
        if file_checksum(folder / Path(name).name) != checksum:
            raise ValueError(f"{name} fails its checksum, so it was damaged or changed after it was saved.")
    return content


def _content_checksum(content: dict[str, Any]) -> str:
    """Hash the values, so that other line endings or indentation change nothing."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def shared_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Settings that may name a folder are emptied. A saved model holds its own weights, so it needs none of them."""
    private = [key for key, value in settings.items() if key.endswith(".start") and value != "starter"]
    if encoder := settings.get("encoder.model"):
        is_from_hub = settings["encoder.revision"] and not Path(encoder).is_absolute()
        private += [] if is_from_hub else ["encoder.model"]
    return {**settings, **dict.fromkeys(private, "")}


def shared_origin(origin: Mapping[str, Any]) -> dict[str, Any]:
    """Keeps only the facts about a model's run that are known to name no file."""
    shared = {key: origin[key] for key in _SHARED_ORIGIN if key in origin}
    if "settings" in origin:
        shared["settings"] = shared_settings(origin["settings"])
    if split := origin.get("split"):
        shared["split"] = split if split["name"] in ("auto", *FEWREL_SPLITS) else {**split, "name": "custom"}
    return shared
