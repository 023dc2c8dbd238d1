"""Trains the built-in starters again. `make starter` and `make extractor-starter` run it."""

import logging
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import torch
from safetensors.torch import load_file
from typer import Option

from platform.cli import options
from platform.cli.run import new_app, run
from platform.search.preparing import parse_changes
from relatune.starters.catalogue import write_catalogue
from relatune.starters.corpus import HELD_OUT, SYMMETRIC, StarterCorpus
from relatune.starters.extraction import StarterTexts
from relatune.starters.finer_types import fit_finer_types
from relatune.starters.pretraining import PretrainingTask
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
from trainables.recipes.cross_validation import loop_config
from trainables.recipes.extractor.selection import select
from trainables.support.errors import require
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
        "extractor.batch": 2,
        "extractor.rank": 64,
        "extractor.masked": 0.02,
        "extractor.dropout": 0.05,
        "optimizer.lr": 1.2e-3,
        "optimizer.backbone_factor": 0.6,
        "optimizer.warmup": 0.05,
    }
)
EPISODES, FROM_NOTHING = 6600, 20_000  # after `--start`, and without it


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
    config: Config, task: PretrainingTask, encoder: str, out: Path, checkpoints: Checkpoints | None = None
) -> None:
    """Validation shows the progress on held-out relations. The last step's weights are kept."""
    learned, backbone = train(config, task, _report, checkpoints, device=_DEVICE).latest, task.start.backbone
    fit_finer_types(network := task.trained(config, learned), task.texts)
    model, held_out = Extractor(network, backbone, FLOOR), task.texts.held_out
    scores = select(held_out, [model.candidates(held_out.documents, FLOOR, given_entities=False)]).scores
    log.info("Held-out F1 of facts: %s. Of entities: %.1f", scores.summary, scores.details["entities"]["f1"])
    origin = {"relatune": version("relatune"), "space": "starter", "settings": config.in_effect()}
    about = {"encoder": encoder, "revision": backbone.revision, "threshold": scores.threshold, "origin": origin}
    weights = learned | {
        name: one for name, one in network.weights.items() if name.startswith(("types.", "relations."))
    }
    write_adapter(out, weights, about | {"schema": task.schema.to_json()})
    write_catalogue(out)


@app.command()
def extractor(
    docred: Annotated[Path, Option(help="DocRED's train_annotated.json.")],
    knowledgenet: Annotated[Path, Option(help="KnowledgeNet's first two folds, as JSON Lines.")],
    entities: Annotated[Path, Option(help="A folder with fewnerd/, multiconer2/ and litbank/.")],
    fewrel: _FewRel = None,
    redocred: _ReDocRed = None,
    start: Annotated[Path | None, Option(help="A starter's folder, whose weights it goes on from.")] = None,
    episodes: Annotated[int | None, Option(help=f"Default: {EPISODES} with --start, else {FROM_NOTHING}.")] = None,
    encoder: str = ENCODER,
    out: Path = EXTRACTOR,
    checkpoints: Annotated[str | None, Option(help="A folder from which an interrupted run goes on.")] = None,
    changes: options.Changes = None,
) -> None:
    """Train the adapter and the scorers of the extractor's starter."""
    parse = require("en_core_web_sm", "Training the extractor's starter").load().pipe
    texts = StarterTexts.read(
        fewrel or fetch(FEWREL), redocred or fetch(REDOCRED), docred, knowledgenet, entities, parse
    )
    backbone = load_backbone(encoder, REVISION if encoder == ENCODER else "")
    task = PretrainingTask.of(texts, backbone, load_file(start / "adapter.safetensors") if start else {})
    config, episodes = (
        EXTRACTOR_CONFIG.set(parse_changes(changes, {})),
        episodes or (EPISODES if start else FROM_NOTHING),
    )
    config = loop_config(config, episodes, 12).set({"episodes.at_once": 1})
    train_extractor_starter(config, task, encoder, out, Checkpoints(checkpoints) if checkpoints else None)


def _report(history: list[Validation]) -> None:
    point = history[-1]
    metrics = "  ".join(f"{name} {value:.3f}" for name, value in point.metrics.items())
    log.info(f"step {point.step}  {point.seconds:.0f} s  {point.score:.2f}%  {metrics}")


if __name__ == "__main__":
    run(app)
