"""Trains the built-in starters again. `make starter` and `make extractor-starter` run it."""

import logging
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import torch
from typer import Option

from platform.cli import options
from platform.cli.run import new_app, run
from platform.search.preparing import parse_changes
from relatune.starters.corpus import HELD_OUT, SYMMETRIC, StarterCorpus
from relatune.starters.extraction import PretrainingTask, StarterTexts
from relatune.starters.task import StarterTask
from relatune.starters.weights import CLASSIFIER, EXTRACTOR, write_adapter, write_starter
from search_spaces import SPACES
from trainables.data.downloads import FEWREL, REDOCRED, fetch
from trainables.data.episodes import Pool, rows_by_relation
from trainables.features.backbones import load_backbone
from trainables.methods.embedder import Embedder
from trainables.models.classifier.calibration import calibrate
from trainables.models.extractor.decoding import FLOOR
from trainables.models.extractor.extractor import Extractor
from trainables.models.extractor.passages import Reader
from trainables.recipes.cross_validation import loop_config
from trainables.recipes.extractor.selection import select
from trainables.recipes.extractor.task import Start, size_of
from trainables.training.checkpoints import Checkpoints
from trainables.training.config import Config
from trainables.training.dataset import featurize
from trainables.training.history import Validation
from trainables.training.loop import train

log = logging.getLogger(__name__)

app = new_app()
_DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
_FewRel = Annotated[Path | None, Option(help="A folder of FewRel's files. Default: download them.")]
_ReDocRed = Annotated[Path | None, Option(help="A folder of Re-DocRED's files. Default: download them.")]
CLASSIFIER_CONFIG = SPACES["accurate"].defaults.set(
    {
        "encoder.revision": "12040accade4e8a0f71eabdb258fecc2e7e948be",
        "episodes.way": 16,
        "optimizer.lr": 2.5e-3,
        "optimizer.backbone_factor": 0.25,
        "training.steps": 500,
        "training.validations": 2,
        "evaluation.sentences": 50,
    }
)
ENCODER, REVISION = (CLASSIFIER_CONFIG.flat()[f"encoder.{name}"] for name in ("model", "revision"))  # one download
EXTRACTOR_CONFIG = SPACES["extractor"].defaults.set(
    {
        "extractor.passes": 6,
        "extractor.batch": 8,
        "extractor.rank": 24,
        "extractor.replaced": 0.1,
        "extractor.masked": 0.03,
        "optimizer.lr": 1.5e-3,
        "optimizer.backbone_factor": 0.7,
        "optimizer.warmup": 0.05,
    }
)


def train_starter(config: Config, data: StarterCorpus, held_out: tuple[str, ...], out: Path) -> None:
    """Keeps the last step's weights: the few held-out relations only show progress, and fit the calibration."""
    corpus, backbone = data.corpus, config.encoder.fetch("", data.corpus)
    trained = [relation for relation in corpus.relations if relation not in held_out]
    pool = Pool.of("train", corpus, rows_by_relation(corpus, trained))
    val = Pool.of("val", corpus, rows_by_relation(corpus, held_out))
    texts = featurize(corpus, config.encoder.featurizer(backbone))
    symmetric = torch.tensor([relation in SYMMETRIC for relation in corpus.relations])
    task = StarterTask(backbone, texts, pool, val.first(config.evaluation.sentences), data.related, symmetric)
    log.info("%d relations, and %s pairs with the swapped and unrelated ones", len(trained), f"{len(corpus):,}")
    learned = train(config, task, _report, device=_DEVICE).latest
    calibration = calibrate(Embedder(task.build(config, learned), bulk=True), texts, val.first(100))
    origin = {"relatune": version("relatune"), "space": "starter", "data_hash": corpus.hash}
    adapter = {name: tensor for name, tensor in learned.items() if name != "none"}
    write_starter(out, config, adapter, {name: corpus.labels[name] for name in trained}, origin, calibration)


@app.command()
def classifier(
    fewrel: _FewRel = None, redocred: _ReDocRed = None, out: Path = CLASSIFIER, changes: options.Changes = None
) -> None:
    """Train the starter's adapter."""
    data = StarterCorpus.read(fewrel or fetch(FEWREL), redocred or fetch(REDOCRED))
    train_starter(CLASSIFIER_CONFIG.set(parse_changes(changes, {})), data, HELD_OUT, out)


def train_extractor_starter(
    config: Config, texts: StarterTexts, encoder: str, revision: str, out: Path, checkpoints: Checkpoints | None = None
) -> None:
    settings, backbone, schema = config.extractor, load_backbone(encoder, revision), texts.schema
    assert settings
    examples = texts.examples(reader := Reader(backbone), settings.passes, config.training.seed)
    task = PretrainingTask(Start(backbone, {}, schema), schema, examples, range(len(examples)))
    config, pieces = loop_config(config, len(examples), 20), sum(size_of(example, reader) for example in examples)
    log.info(f"{len(schema.relations)} relations, and {len(examples):,} examples of {pieces:,} word pieces")
    learned = train(config, task, _report, checkpoints, device=_DEVICE).latest
    model = Extractor(task.trained(config, learned), backbone, FLOOR)
    scores = select(texts.held_out, [model.candidates(texts.held_out.documents, FLOOR, given_entities=False)]).scores
    log.info("Held-out F1 of facts: %s. Of entities: %.1f", scores.summary, scores.details["entities"]["f1"])
    origin = {"relatune": version("relatune"), "space": "starter", "settings": config.in_effect()}
    about = {"encoder": encoder, "revision": revision, "threshold": scores.threshold, "origin": origin}
    write_adapter(out, learned, about | {"schema": schema.to_json()})


@app.command()
def extractor(
    docred: Annotated[Path, Option(help="DocRED's train_annotated.json.")],
    entities: Annotated[Path, Option(help="A folder with fewnerd/, multiconer2/ and litbank/.")],
    fewrel: _FewRel = None,
    redocred: _ReDocRed = None,
    out: Path = EXTRACTOR,
    checkpoints: Annotated[str | None, Option(help="A folder from which an interrupted run goes on.")] = None,
    changes: options.Changes = None,
) -> None:
    """Train the adapter and the scorers of the extractor's starter."""
    texts = StarterTexts.read(fewrel or fetch(FEWREL), redocred or fetch(REDOCRED), docred, entities)
    config = EXTRACTOR_CONFIG.set(parse_changes(changes, {}))
    train_extractor_starter(config, texts, ENCODER, REVISION, out, Checkpoints(checkpoints) if checkpoints else None)


def _report(history: list[Validation]) -> None:
    point = history[-1]
    metrics = "  ".join(f"{name} {value:.3f}" for name, value in point.metrics.items())
    log.info(f"step {point.step}  {point.seconds:.0f} s  {point.score:.2f}%  {metrics}")


if __name__ == "__main__":
    run(app)
