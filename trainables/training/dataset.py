"""Everything that a run trains and validates on, built once and handed to every worker."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from trainables.config import Config
from trainables.data.cache import cached
from trainables.data.corpus import Corpus
from trainables.data.episodes import Pool, rows_by_relation
from trainables.data.splits import Split
from trainables.data.tensors import Features, Texts
from trainables.encoders.precision import in_bulk
from trainables.features.base import Featurizer, Pretrained


@dataclass(frozen=True, eq=False)
class Task:
    """Checkpoints and trials are chosen on `select`."""

    pretrained: Pretrained  # only as much as the corpus needs
    texts: Texts
    train: Pool
    select: Pool

    def to(self, device: torch.device) -> "Task":
        return replace(self, texts=self.texts.to(device), train=self.train.to(device), select=self.select.to(device))


@dataclass(frozen=True, eq=False)
class Dataset:
    """A corpus under a split, with what the encoder starts from."""

    name: str
    corpus: Corpus
    split: Split
    pretrained: Pretrained

    def pool(self, part: str) -> Pool:
        """All sentences of the `train`, `val` or `test` relations."""
        return Pool.of(part, self.corpus, rows_by_relation(self.corpus, getattr(self.split, part)))

    def validation_pools(self, config: Config) -> tuple[Pool, Pool]:
        """Two thirds of each validation relation's sentences to choose on, and the rest for the gate.

        Where a third cannot fill an episode, both are the whole.
        """
        groups = rows_by_relation(self.corpus, self.split.val)
        select, gate = {}, {}
        for relation, rows in groups.items():
            kept = np.arange(len(rows)) % 3 == 2
            select[relation], gate[relation] = rows[~kept], rows[kept]
        needed = max(config.evaluation.shots) + config.evaluation.queries
        if min(map(len, gate.values())) < needed:
            select = gate = groups
        most = max(config.evaluation.sentences or len(self.corpus), needed)
        return Pool.of("val-select", self.corpus, select).first(most), Pool.of("val-gate", self.corpus, gate)

    def task(self, config: Config) -> Task:
        """Check that the data can fill the config's episodes, and build the features."""
        config.check()
        train, evaluation = self.pool("train"), config.evaluation
        train.check(config.episodes.way, config.episodes.shot, config.episodes.queries)
        for part in ("val", "test") if self.split.test else ("val",):
            self.pool(part).check(max(evaluation.ways), max(evaluation.shots), evaluation.queries)
        pretrained = self.pretrained.needed_for(self.corpus)
        texts = featurize(self.corpus, config.encoder.featurizer(pretrained))
        return Task(pretrained, texts, train, self.validation_pools(config)[0])


def featurize(corpus: Corpus, featurizer: Featurizer) -> Texts:
    """The corpus's features, cached under the hashes of its content and of the featurizer."""

    @in_bulk()
    def compute() -> dict[str, np.ndarray]:
        return {name: array.numpy() for name, array in featurizer.sentences(corpus).arrays.items()}

    sentences = Features.from_numpy(cached("features", corpus.hash + featurizer.hash, compute))
    return Texts(sentences, featurizer.labels(corpus.labels.values()))
