"""The classifier on torch: a few-shot method with its weights, and the examples that it has been taught."""

from collections.abc import Mapping
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import torch
from safetensors.torch import load_file, save

from trainables.data.corpus import Corpus, Label
from trainables.data.episodes import Pool, rows_by_relation
from trainables.encoders.rows import table_names
from trainables.evaluation.episodic import Evaluator
from trainables.features.backbones import Backbone, is_exported
from trainables.features.base import Featurizer, Pretrained, all_hashed
from trainables.features.vectors import Vectors
from trainables.methods.base import Method, VectorMethod, Weights
from trainables.methods.embedder import CPU, Embedder, find_device
from trainables.methods.outside import find_method
from trainables.models.classifier.calibration import Calibration
from trainables.models.classifier.checks import check_examples
from trainables.models.classifier.classifier import Classifier
from trainables.models.classifier.encoded import Encoded
from trainables.models.classifier.examples import NOT_TAUGHT, Examples, examples_from_json, examples_to_json
from trainables.models.classifier.head import LessonState, Tuning, read_state, write_state
from trainables.models.classifier.predictor import Predictor
from trainables.models.storage import FIRST_WITH_HEAD, shared_origin, shared_settings, write_manifest
from trainables.support.errors import InputError
from trainables.support.initialisation import with_weights
from trainables.training.config import Config, read_settings
from trainables.training.dataset import Dataset, featurize


@dataclass(eq=False, repr=False)
class TorchClassifier(Classifier):
    config: Config
    method: Method
    pretrained: Pretrained
    trained_on: Mapping[str, Label]
    origin: Mapping[str, Any]
    calibration: Calibration = field(default_factory=Calibration)
    examples: Examples = field(default_factory=Examples)
    device: torch.device = CPU
    tuning: Tuning | None = None  # only if it was fine-tuned on a user's examples
    # These two depend on the encoder and the examples, so `dataclasses.replace` leaves them behind.
    _state: LessonState | None = field(default=None, init=False)
    _reusable: Encoded | None = field(default=None, init=False)  # vectors that an earlier lesson has made

    def __getstate__(self) -> dict[str, Any]:
        """A copy for a worker keeps the fitted head, and builds its running parts again."""
        return {name: value for name, value in vars(self).items() if name not in ("featurizer", "predictor")}

    @property
    def on_torch(self) -> Self:
        return self

    @property
    def exported(self) -> bool:  # type: ignore[override]
        return is_exported(self.pretrained)

    @property
    def is_student(self) -> bool:
        """Whether its head was fitted to a teacher's answers, which its own examples cannot replace."""
        return bool(self.config.distill and not self.config.finetune and self.relations)

    @classmethod
    def from_weights(
        cls, config: Config, weights: Weights, used: Pretrained, dataset: Dataset, origin: Mapping[str, Any]
    ) -> Self:
        """Put weights that were trained over the `used` words into a model over the dataset's whole vocabulary."""
        whole, method = dataset.pretrained, config.build(dataset.pretrained)
        if dataset.start:
            method.load_state_dict(dataset.start.state_dict())
        if isinstance(used, Vectors) and isinstance(whole, Vectors):
            rows, tables = torch.tensor(whole.rows_of(used)), method.state_dict()
            weights = weights | {name: tables[name].index_copy_(0, rows, weights[name]) for name in table_names(method)}
        method.restore(weights)
        return cls(config, method.eval(), whole, {r: dataset.corpus.labels[r] for r in dataset.split.train}, origin)

    @classmethod
    def read(cls, folder: Path, manifest: dict[str, Any], method_file: str | Path | None = None) -> Self:
        settings = read_settings(folder / "config.json")
        find_method(settings["method.kind"], method_file)
        config = Config().set(settings)
        pretrained = config.encoder.read(folder)
        method = with_weights(lambda: config.build(pretrained), load_file(folder / "weights.safetensors"))
        trained_on = {relation: Label(*texts) for relation, texts in manifest["trained_on"].items()}
        calibration = Calibration.from_json(manifest["calibration"])
        examples = examples_from_json((folder / "support.json").read_bytes()) if manifest["taught"] else Examples()
        tuning = Tuning.from_json(manifest["tuning"]) if manifest.get("tuning") else None
        model = cls(
            config, method.eval(), pretrained, trained_on, manifest["origin"], calibration, examples, CPU, tuning
        )
        return model.with_head(read_state(folder, examples, config) if manifest["format"] >= FIRST_WITH_HEAD else None)

    @property
    def needs_texts(self) -> bool:
        return bool(self.examples.items) and not isinstance(self.method, VectorMethod)

    def without_texts(self) -> Self:
        examples, pretrained = self.examples.without_texts(), self.pretrained
        if isinstance(pretrained, Vectors):  # a student's vocabulary and a random one come from the user's texts
            pretrained = replace(pretrained, words=all_hashed(pretrained.words))
        config, origin = self.config.set(shared_settings(self.config.flat())), shared_origin(self.origin)
        bare = replace(self, config=config, pretrained=pretrained, origin=origin, examples=examples)
        if not examples.items:
            return bare
        predictor = self.predictor
        state = LessonState(predictor.encoded, predictor.head, predictor.untyped_head if predictor.typed else None)
        return bare.with_head(state.without_texts(examples))

    def write(self, folder: Path) -> None:
        """The manifest also vouches for the files that are there already."""
        if self.needs_texts and not self.examples.has_texts:
            raise InputError(
                f"The method {self.config.method.kind} reads its examples for every answer, so no copy can do without "
                "their texts. Hand on the model as it was before it was taught."
            )
        manifest = {
            "trained_on": dict(self.trained_on),
            "origin": dict(self.origin),
            "calibration": self.calibration.to_json(),
            "taught": bool(self.relations),
            "tuning": self.tuning and self.tuning.to_json(),
        }
        with suppress(InputError):  # it has no examples, or cannot answer until it has others
            write_state(folder, self.state, self.config)
        (folder / "weights.safetensors").write_bytes(
            save({name: tensor.cpu().contiguous() for name, tensor in self.method.state_dict().items()})
        )
        self.pretrained.write(folder)
        (folder / "config.json").write_text(self.config.to_json())
        (folder / "support.json").write_text(examples_to_json(self.examples))
        write_manifest(folder, self.kind, manifest)

    def to(self, device: str | torch.device) -> Self:
        """Give a copy that answers on that device. This model stays where it is."""
        if (device := find_device(device)) == self.device:
            return self
        return replace(self, method=deepcopy(self.method), device=device).with_head(self._state)

    def over(self, backbone: Backbone) -> Self:
        """Give the classifier with an exported encoder, and the head that it has."""
        exported = replace(self, method=self.config.build(backbone).eval(), pretrained=backbone)
        return exported.with_head(self.state) if self.relations else exported

    def with_examples(self, examples: Examples) -> Self:
        taught, encoded = replace(self, examples=examples), self._state.encoded if self._state else self._reusable
        taught.featurizer = self.featurizer  # its index of the vocabulary is slow to build again
        taught._reusable = encoded if self.examples.has_texts else None
        return taught

    def with_head(self, state: LessonState | None) -> Self:
        """Give a copy with a head that has been fitted to its examples already."""
        copy = replace(self)
        copy._state = state
        return copy

    @cached_property
    def predictor(self) -> Predictor:
        """The first use encodes the new examples and fits the head, unless both were saved."""
        if not self.relations:
            raise InputError(NOT_TAUGHT)
        embedder, featurizer, examples = Embedder(self.method, self.device), self.featurizer, self.examples
        if not (state := self._state):
            examples.check_texts("cannot be fitted to the settings that were edited in its config.json")
            check_examples(embedder.limits, featurizer, examples)
            state = LessonState(Encoded.of(examples, embedder, featurizer, self._reusable), None)
        predictor = Predictor(embedder, featurizer, self.calibration, examples, state, self.tuning)
        self._state, self._reusable = state._replace(head=predictor.head), None
        return predictor

    @property
    def state(self) -> LessonState:
        return self._state or LessonState(self.predictor.encoded, self.predictor.head)

    @cached_property
    def featurizer(self) -> Featurizer:
        return self.config.encoder.featurizer(self.pretrained)

    def evaluator(self, corpus: Corpus, pool: Pool | None = None) -> Evaluator:
        """Scores episodes from a pool of the corpus, by default all of it."""
        pool = pool or Pool.of("all", corpus, rows_by_relation(corpus, corpus.relations))
        return Evaluator(Embedder(self.method, self.device, bulk=True), featurize(corpus, self.featurizer), pool)
