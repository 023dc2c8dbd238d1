"""The settings of a whole run. One dotted name, such as `loss.margin`, serves `--set`, Optuna, MLflow and JSON."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

import torch

from trainables.data.episodes import EpisodeConfig
from trainables.encoders import ENCODERS
from trainables.encoders.base import EncoderConfig
from trainables.encoders.cnn import CnnConfig
from trainables.evaluation.episodic import EvaluationConfig
from trainables.features.base import Pretrained
from trainables.methods import METHODS
from trainables.methods.base import LossConfig, Method, MethodConfig, Parts
from trainables.methods.limits import Limits
from trainables.methods.prototypical import PrototypicalConfig
from trainables.support.errors import InputError, unknown
from trainables.support.settings import Between, Count, Probability, Settings

FORMAT = 1
_KINDS: dict[str, Mapping[str, Any]] = {"method": METHODS, "encoder": ENCODERS}


@dataclass(frozen=True)
class OptimizerConfig(Settings):
    """The `step` schedule cuts the rate tenfold after two thirds of the run; `linear` takes it to zero."""

    section: ClassVar[str] = "optimizer"
    kind: Literal["sgd", "adamw"] = "sgd"
    lr: Annotated[float, Between(1e-9)] = 0.1
    schedule: Literal["step", "linear"] = "linear"
    warmup: Annotated[float, Between(0, 1)] = 0.0  # the share of the run over which the rate rises from zero
    backbone_factor: Annotated[float, Between(0)] = 1.0  # a pretrained transformer's rate, as a multiple of `lr`
    weight_decay: Annotated[float, Between(0, 1)] = 1e-5
    clip: Annotated[float, Between(0)] = 10.0  # the gradient's greatest norm; 0 for no limit


@dataclass(frozen=True)
class TrainingConfig(Settings):
    section: ClassVar[str] = "training"
    steps: Count = 3000
    validations: Count = 12
    seed: Annotated[int, Between(0, 2**31 - 1)] = 0


@dataclass(frozen=True)
class FinetuneConfig(Settings):
    """Training on a user's own relations. A pass has each related example once, and a sample of the others."""

    section: ClassVar[str] = "finetune"
    start: str = "starter"  # what `--from` names
    passes: Annotated[int, Between(0, 1000)] = 5
    batch: Count = 8  # pairs in a step, over all workers
    negatives: Annotated[float, Between(0, 100)] = 2.0  # in a pass, for each related example, if there are so many
    negative_weight: Annotated[float, Between(0.01, 100)] = 1.0  # in the loss, where a related example has 1
    swapped: Annotated[float, Between(0, 1)] = 0.1  # the share of related examples that a pass also has swapped
    scale: Annotated[float, Between(1)] = 5.0  # of a cosine
    rank: Annotated[int, Between(0, 1024)] = 32  # of a transformer's adapters; 0 trains its own weights


@dataclass(frozen=True)
class ExtractorConfig(Settings):
    """Training an extractor on annotated texts. A pass has each sentence once."""

    section: ClassVar[str] = "extractor"
    start: str = "starter"  # what `--from` names
    passes: Annotated[int, Between(0, 1000)] = 20
    batch: Count = 8  # texts in a step, over all workers. A long text counts once for each of its sections
    replaced: Annotated[float, Between(0, 1)] = 0.3  # the share of entities that give way to another of their type
    masked: Probability = 0.05  # the share of word pieces that are hidden from the encoder
    dropout: Probability = 0.1  # of the encoder's states
    rank: Annotated[int, Between(0, 1024)] = 32  # of the encoder's adapters; 0 trains its own weights
    coverage: Annotated[float, Between(0.01, 1)] = 0.5  # the share of the true facts that `--facts` is taken to have


@dataclass(frozen=True)
class DistillConfig(Settings):
    """Training a CNN on a teacher's answers. A pass has each pair once."""

    section: ClassVar[str] = "distill"
    start: str = ""  # the teacher, which `--from` names
    passes: Annotated[int, Between(1, 1000)] = 12
    batch: Count = 32  # pairs in a step, over all workers
    filters: Count = 384
    masked: Probability = 0.1  # the share of words that are read as unknown
    dropout: Probability = 0.3  # of the sentence vector


_RECIPE_SECTIONS: dict[str, Any] = {"finetune": FinetuneConfig, "extractor": ExtractorConfig, "distill": DistillConfig}


@dataclass(frozen=True)
class Config:
    """Every setting of a run, in a section for each component."""

    method: MethodConfig = field(default_factory=PrototypicalConfig)
    encoder: EncoderConfig = field(default_factory=CnnConfig)
    loss: LossConfig = field(default_factory=LossConfig)
    episodes: EpisodeConfig = field(default_factory=EpisodeConfig)
    optimizer: OptimizerConfig = field(default_factory=OptimizerConfig)
    training: TrainingConfig = field(default_factory=TrainingConfig)
    evaluation: EvaluationConfig = field(default_factory=EvaluationConfig)
    finetune: FinetuneConfig | None = None  # only in a run on a user's own relations
    extractor: ExtractorConfig | None = None  # only in a run on annotated texts
    distill: DistillConfig | None = None  # only in a run on a teacher's answers

    @property
    def recipe(self) -> FinetuneConfig | ExtractorConfig | DistillConfig | None:
        """The recipe's section. It is None for a run on episodes."""
        return self.finetune or self.extractor or self.distill

    def flat(self) -> dict[str, Any]:
        """Return every setting under its dotted name, as JSON would give it back."""
        sections = {name: asdict(section) for name, section in vars(self).items() if section}
        named = {f"{section}.{name}": value for section, values in sections.items() for name, value in values.items()}
        return json.loads(json.dumps({"method.kind": self.method.kind, "encoder.kind": self.encoder.kind, **named}))

    def set(self, changes: Mapping[str, Any]) -> "Config":
        """Change the named settings in a copy. Another kind of method or encoder starts from its own defaults."""
        config = self
        for section, kinds in _KINDS.items():
            now = getattr(self, section).kind
            if (kind := changes.get(f"{section}.kind", now)) != now:
                if kind not in kinds:
                    raise unknown(section, str(kind), kinds)
                config = replace(config, **{section: kinds[kind]()})
        for section, settings in _RECIPE_SECTIONS.items():
            if not config.recipe and f"{section}.start" in changes:
                config = replace(config, **{section: settings()})
        known = config.flat()
        sections: dict[str, dict[str, Any]] = {}
        for key, value in changes.items():
            if key not in known:
                raise unknown("setting", key, known)
            if key not in ("method.kind", "encoder.kind"):
                section, name = key.split(".")
                sections.setdefault(section, {})[name] = value
        return replace(config, **{name: replace(getattr(config, name), **values) for name, values in sections.items()})

    def in_effect(self) -> dict[str, Any]:
        """Return `flat`, less the settings of episodes and of the model if the run is on a user's data."""
        used = (f"{self.recipe.section}.", "optimizer.", "training.seed") if self.recipe else ""
        return {key: value for key, value in self.flat().items() if key.startswith(used)}

    def uses(self, key: str) -> bool:
        """Tell whether there is such a setting, and the others have not switched it off."""
        section, _, name = key.partition(".")
        return key in self.flat() and name not in getattr(self, section).unused

    def to_json(self) -> str:
        return json.dumps({"format": FORMAT, "settings": self.flat()}, indent=2)

    @property
    def limits(self) -> Limits:
        tied = {name: getattr(self.episodes, name) for name in self.method.tied_to}
        return Limits(self.method.kind, reads_labels=self.method.reads_labels, **tied)

    def check(self) -> None:
        method = self.method
        if method.encoders and self.encoder.kind not in method.encoders:
            raise InputError(f"{method.kind} needs a {' or '.join(method.encoders)} encoder, not {self.encoder.kind}.")
        if self.loss != LossConfig() and not method.uses_loss_settings:
            raise InputError(f"{method.kind} has no triplet term, so the loss settings would do nothing.")
        if method.pools_tokens and self.flat().get("encoder.entity_share"):
            raise InputError(f"{method.kind} pools the tokens itself, so encoder.entity_share would do nothing.")
        for way, shot in self.evaluation.settings:
            self.limits.check(way, shot)

    def build(self, pretrained: Pretrained) -> Method:
        """Return the untrained method. Its new weights depend on the seed alone."""
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(self.training.seed)
            method = self.method.build(Parts(self.encoder, pretrained, self.episodes, self.loss))
        method.limits = self.limits
        return method


def read_settings(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
        version, settings = content["format"], dict(content["settings"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"Cannot read the config {path}: {error!r}") from None
    if version != FORMAT:
        raise InputError(f"{path} has config format {version}, and this release reads {FORMAT}. Upgrade Relatune.")
    return settings
