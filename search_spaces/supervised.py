"""The spaces that train on a user's data. The encoder is that of the model that a run starts from."""

from trainables.encoders.transformer import WIDE
from trainables.recipes.space import ADAMW, Choice, Range, Space
from trainables.training.config import Config

_WARM = ADAMW | {"optimizer.warmup": 0.1}

SPACES = (
    Space(
        "finetune",
        Config().set(_WARM | {"finetune.start": "starter", "optimizer.lr": 5e-3, "optimizer.backbone_factor": 0.3}),
        {
            "optimizer.lr": Range(1e-3, 1e-2, log=True),
            "finetune.passes": Range(2, 12, log=True),
            "finetune.negatives": Range(0.5, 6.0, log=True),
            "finetune.negative_weight": Range(0.3, 3.0, log=True),
            "finetune.start": Choice(("starter", WIDE)),  # the starter's own encoder, as it comes from the hub
        },
    ),
    Space(
        "extractor",
        Config().set(_WARM | {"extractor.start": "starter", "optimizer.lr": 1e-3, "optimizer.backbone_factor": 1.0}),
        {
            "optimizer.lr": Range(3e-4, 3e-3, log=True),
            "extractor.passes": Range(2, 80, log=True),
            "extractor.replaced": Range(0.0, 0.7),
            "extractor.masked": Range(0.0, 0.2),
        },
    ),
    Space(
        "distill",
        Config().set(ADAMW | {"distill.start": "", "optimizer.lr": 2e-3}),
        {
            "optimizer.lr": Range(5e-4, 8e-3, log=True),
            "distill.passes": Range(2, 40, log=True),
            "distill.masked": Range(0.0, 0.3),
            "distill.dropout": Range(0.0, 0.6),
        },
    ),
)
