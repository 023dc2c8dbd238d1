"""What the registry holds, as plain data, and the JSON in which its tags keep that."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal

from trainables.errors import InputError
from trainables.evaluation.metrics import Accuracy

GATE_FORMAT, REVIEW_FORMAT, MOVE_FORMAT = 1, 1, 2
MoveKind = Literal["gate", "teach", "promote", "rollback"]
# Format 1 has no `kind`, and each kind's reason begins in its own way.
_FORMAT_1_REASONS: dict[str, MoveKind] = {"won the gate": "gate", "taught": "teach", "rolled back": "rollback"}


def _read_tag(tag: str, newest: int) -> dict[str, Any]:
    content = json.loads(tag)
    if (version := content.pop("format")) > newest:
        raise InputError(
            f"A tag in the registry has format {version}, and this release reads {newest}. Upgrade Relatune."
        )
    return content


@dataclass(frozen=True)
class Move:
    """One change of a model's champion."""

    version: int
    previous: int | None
    time: str
    reason: str
    kind: MoveKind

    def to_tag(self) -> str:
        return json.dumps({"format": MOVE_FORMAT, **asdict(self)}, ensure_ascii=False)

    @classmethod
    def from_tag(cls, tag: str) -> "Move":
        saved = _read_tag(tag, MOVE_FORMAT)
        kinds = (kind for start, kind in _FORMAT_1_REASONS.items() if saved["reason"].startswith(start))
        return cls(**{"kind": next(kinds, "promote"), **saved})


@dataclass(frozen=True)
class Contest:
    """A challenger's meeting with the champion of its day. Accuracies are (mean over settings, ci95)."""

    wins: bool
    reason: str
    measured_on: str
    challenger: tuple[float, float]
    champion_version: int | None = None
    champion: tuple[float, float] | None = None
    gain: tuple[float, float, float] | None = None  # and its 95% interval, bootstrapped over relations

    def to_tag(self) -> str:
        return json.dumps({"format": GATE_FORMAT, **asdict(self)})

    @classmethod
    def from_tag(cls, tag: str) -> "Contest":
        return cls(**_read_tag(tag, GATE_FORMAT))


@dataclass(frozen=True)
class RegisteredVersion:
    """One version of a registered model."""

    name: str
    version: int
    aliases: list[str]
    created: str
    run_id: str | None
    tags: Mapping[str, str]

    @property
    def uri(self) -> str:
        return f"models:/{self.name}/{self.version}"

    @property
    def accuracies(self) -> list[Accuracy]:
        """The headline first. Empty for a version that has no review, or no sentence to be scored on."""
        if "review" not in self.tags:
            return []
        return [Accuracy(**accuracy) for accuracy in _read_tag(self.tags["review"], REVIEW_FORMAT)["accuracies"]]


def review_tag(accuracies: list[Accuracy]) -> str:
    """The tag from which `RegisteredVersion.accuracies` reads."""
    return json.dumps({"format": REVIEW_FORMAT, "accuracies": [asdict(accuracy) for accuracy in accuracies]})


@dataclass(frozen=True)
class Change:
    """`previous` equals `version` when that was champion already."""

    name: str
    version: int
    previous: int | None


@dataclass(frozen=True)
class Promotion:
    """A search's registered winner, and what the gate said of it."""

    name: str
    version: int
    aliases: list[str]
    verdict: str

    @property
    def uri(self) -> str:
        return f"models:/{self.name}/{self.version}"
