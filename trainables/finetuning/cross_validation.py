"""Fine-tunes once for each fold, and scores the held-out pairs of all folds together. Then makes the final model."""

import time
from dataclasses import replace

import torch

from trainables.classifier import Classifier
from trainables.config import Config
from trainables.distributed import SINGLE_PROCESS, ProcessGroup
from trainables.embedder import CPU, Embedder
from trainables.evaluation.pair_scores import PairScores
from trainables.finetuning.data import FinetuneData
from trainables.inference.blend import Evidence
from trainables.inference.encoded import Encoded
from trainables.inference.head import Lesson, Validated
from trainables.inference.head_file import Fitted
from trainables.inference.held_out import held_out_scores
from trainables.inference.tuning import Tuning, fingerprint
from trainables.methods.base import Weights
from trainables.training.checkpoints import Checkpoint, Checkpoints
from trainables.training.history import FOLDS, Validation
from trainables.training.loop import OnValidation, train


def cross_validate(
    config: Config,
    data: FinetuneData,
    report: OnValidation,
    checkpoints: Checkpoints | None = None,
    group: ProcessGroup = SINGLE_PROCESS,
    device: torch.device = CPU,
) -> Checkpoint:
    """Each fold is one validation. A checkpoint holds the answers so far in place of weights."""
    start, state = data.start_of(config), checkpoints.load() if checkpoints else None
    if state:
        report(state.history)
    history, parts = (state.history, [answers_in(state)]) if state else ([], [])
    started, seen = (
        (time.perf_counter() - history[-1].seconds, history[-1].sentences) if history else (time.perf_counter(), 0)
    )
    for held_out in data.folds[len(history) :]:
        (run, task), method, metrics = data.run(config, held_out), None, {FOLDS: len(history) + 1.0}
        if len(task.order):
            trained = train(run, task, lambda history: None, None, group, device)
            method, metrics = task.trained(run, trained.latest), metrics | trained.history[-1].metrics
        lesson = start.lesson(data.examples, method, device)
        parts.append(lesson.validate(held_out))
        validated, seen = Validated.join(parts, data.way), seen + len(task.order)
        f1 = scores_of(lesson, validated).summary
        clock = len(history) + 1, seen, time.perf_counter() - started, time.time()
        metrics |= {"precision": f1.precision, "recall": f1.recall}
        history = [*history, Validation(*clock, f1.f1, (f1.high - f1.low) / 2, metrics)]
        answers = {"rows": validated.rows, **validated.evidence._asdict()}
        state = Checkpoint(history, answers, answers)
        if checkpoints and group.rank == 0:
            checkpoints.save(state)
        report(history)
    assert state is not None
    return state


def answers_in(checkpoint: Checkpoint) -> Validated:
    """What `cross_validate` has left in it."""
    return Validated(checkpoint.latest["rows"], Evidence(*(checkpoint.latest[name] for name in Evidence._fields)))


def scores_of(lesson: Lesson, validated: Validated) -> PairScores:
    """Of held-out pairs, under the blend and the threshold that they give."""
    _, threshold, held_out = lesson.weigh(validated)
    return held_out_scores(lesson, held_out, threshold)


def final_model(
    model: Classifier, config: Config, data: FinetuneData, validated: Validated, learned: Weights | None
) -> Classifier:
    """The starting `model`, taught the examples, with the weights that a run on all of them has `learned`, if any."""
    examples, sentences = data.examples, model.tuning.sentences if model.tuning else frozenset[str]()
    if learned:
        run, task = data.run(config)
        kept = replace(model.config, optimizer=config.optimizer, finetune=config.finetune)
        model = replace(
            model, config=kept.set({"training.seed": config.training.seed}), method=task.trained(run, learned)
        )
        sentences = sentences.union(fingerprint(example.pair) for example in examples.items)
    embedder = Embedder(model.method, model.device)
    encoded = Encoded.of(examples, embedder, model.featurizer, None)
    head = Lesson(examples, encoded, embedder, model.calibration).head(validated, len(data.folds))
    tuning = Tuning(sentences, examples.none_label is not None, head.blend, head.threshold)
    return replace(model, examples=examples, tuning=tuning).with_head(Fitted(encoded, head))
