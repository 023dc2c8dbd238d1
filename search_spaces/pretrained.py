"""The models over a pretrained transformer. Their defaults suit two cores; `on_gpu` has those for a GPU."""

from dataclasses import replace
from typing import Any

from search_spaces.space import Range, Space
from trainables.config import Config
from trainables.encoders.transformer import BASE, TINY, WIDE

# `lr` is the rate of new weights. The backbone's is 2e-5 for BERT-base, and a plan raises it for a smaller model.
ADAMW = {
    "optimizer.kind": "adamw",
    "optimizer.lr": 1e-3,
    "optimizer.backbone_factor": 0.02,
    "optimizer.warmup": 0.05,
    "optimizer.weight_decay": 0.01,
    "optimizer.clip": 1.0,
}
FINE_TUNING = {
    **ADAMW,
    "episodes.way": 10,
    "episodes.shot": 2,
    "episodes.queries": 2,
    "episodes.batch": 1,
    "episodes.at_once": 1,
    "training.steps": 400,
    "training.validations": 4,
    "evaluation.sentences": 100,
}
RATES = {"optimizer.lr": Range(3e-4, 5e-3, log=True)}
_ON_GPU = {"encoder.model": BASE, "episodes.batch": 4, "training.steps": 3000, "training.validations": 12}


def _space(name: str, method: str, encoder: str, settings: dict[str, Any], ranges: dict[str, Range]) -> Space:
    defaults = Config().set({"method.kind": method, "encoder.kind": encoder} | FINE_TUNING | settings)
    return Space(name, defaults, RATES | ranges, on_gpu=_ON_GPU)


def on_transformer(space: Space) -> Space:
    """A space over word vectors, moved to a transformer with the settings that fine-tuning needs."""
    defaults = space.defaults.set({"encoder.kind": "transformer"} | FINE_TUNING)
    ranges = {key: span for key, span in space.ranges.items() if not key.startswith(("encoder.", "optimizer."))}
    tied = {f"episodes.{name}": getattr(space.defaults.episodes, name) for name in defaults.method.tied_to}
    return replace(space, defaults=defaults.set(tied), ranges=ranges | RATES)


# Gates and pairs take thousands of steps to learn, so on a CPU a tiny encoder gets further in the same time.
_SLOW_TO_LEARN = {"encoder.model": TINY, "training.steps": 2500, "training.validations": 5}
_PAIRS = {
    "episodes.way": 5,
    "episodes.shot": 1,
    "episodes.queries": 1,
    "evaluation.queries": 1,
    "evaluation.episodes": 30,
    "evaluation.final_episodes": 200,
}
_ACCURATE = {
    "encoder.model": WIDE,
    "encoder.pooling": "entities",
    "episodes.way": 24,
    "episodes.shot": 1,
    "optimizer.lr": 2.5e-3,
    "training.steps": 300,
    "training.validations": 3,
}
_FROZEN = {
    "method.kind": "contrastive",
    "method.scale": 15,
    "encoder.kind": "frozen",
    "episodes.way": 36,
    "optimizer.backbone_factor": 1,
    "training.steps": 500,
    "evaluation.sentences": 0,
}
_WAY = {"episodes.way": Range(5, 20)}
_COSINE = {"method.scale": Range(8.0, 40.0, log=True), "method.label_dropout": Range(0.0, 0.6)}

SPACES = (
    _space("cteg", "cteg", "gated", _SLOW_TO_LEARN, _WAY),
    _space("bert_pair", "bert_pair", "transformer", _SLOW_TO_LEARN | _PAIRS, {}),
    _space("simple_fsre", "simple_fsre", "transformer", {}, _WAY),
    _space("accurate", "contrastive", "transformer", _ACCURATE, _COSINE),
    Space("frozen", Config().set(FINE_TUNING | _FROZEN), RATES | _COSINE | {"encoder.dropout": Range(0.2, 0.9)}),
)
