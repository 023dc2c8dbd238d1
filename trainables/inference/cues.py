"""What a support set says of a query: a few numbers for each relation, which a `Calibration` weighs.

The first is the method's own logit. A method with one vector per sentence also gets the cosine to each relation's
mean, and to that of any negative examples, in a metric that discounts the directions in which a relation's own examples
differ. That is regularised discriminant analysis, and gains on the plain prototype as examples are added.
"""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from trainables.data.tensors import Features, Support, Texts
from trainables.encoders.cnn import CnnEncoder
from trainables.methods.base import Method, VectorMethod

CUES = ("logit", "logit/K", "cosine", "cosine/K", "1/K", "negative", "1")
SHRINKAGE = 500.0  # the support's scatter is mixed with that of this many examples that vary alike in all directions
SENTENCES_AT_ONCE = 1024


@torch.no_grad()
def encode(method: Method, sentences: Features) -> Features:
    """Sentences as `Cues` takes them: their vectors if the method has such, and else as they are."""
    if not isinstance(method, VectorMethod):
        return sentences
    if isinstance(method.encoder, CnnEncoder) and len(sentences) < SENTENCES_AT_ONCE:
        return Features({"vector": method.encoder.plain(sentences)})  # done long before the fast kernel has loaded
    chunks = sentences.chunks(SENTENCES_AT_ONCE)
    return Features({"vector": torch.cat([method.precompute(chunk)["vector"] for chunk in chunks])})


@torch.no_grad()
def encode_texts(method: Method, texts: Texts) -> Texts:
    labels = method.precompute_labels(texts.labels) if isinstance(method, VectorMethod) else texts.labels
    return Texts(encode(method, texts.sentences), labels)


class Cues:
    """Of one support set, already encoded. In it, class N marks the examples that express none of the N relations."""

    @torch.no_grad()
    def __init__(self, method: Method, support: Support) -> None:
        negative = support.classes == len(support.labels)
        negatives, support = support.sentences.take(negative.nonzero()), only(support, ~negative)
        self.method, support = method, _filled(support, method.limits.shot)
        self.shots = support.classes.bincount(minlength=len(support.labels))
        if not isinstance(method, VectorMethod):
            self.prepared = method.prepare(support)
            return
        vectors = support.sentences["vector"]
        padded = support.grouped(vectors)[0]
        self.prepared = method.summarise(padded[None], self.shots[None], support.labels)
        means = padded.sum(dim=1) / self.shots[:, None]
        self.factor = _scatter_factor(vectors - means[support.classes], len(vectors) - len(means))
        self.directions = self.whiten(torch.cat([means, negatives["vector"].sum(dim=0, keepdim=True)]))

    def whiten(self, vectors: Tensor) -> Tensor:
        """(S, H) vectors to unit vectors in the fitted metric."""
        return normalize(torch.linalg.solve_triangular(self.factor.T, vectors, upper=True, left=False))

    @torch.no_grad()
    def of(self, queries: Features) -> Tensor:
        """(Q, N, len(CUES)). The terms in 1/K put a relation with one example on a par with one that has nine."""
        if isinstance(self.method, VectorMethod):
            vectors = queries["vector"]
            logit = self.method.compare(self.prepared, vectors[None])[0]
            cosine, negative = (self.whiten(vectors) @ self.directions.T).split([len(self.shots), 1], dim=1)
        else:
            logit, negative = self.method.score_with_none(self.prepared, queries)
            cosine = torch.zeros_like(logit)
        scarcity = 1 / self.shots
        cues = logit, logit * scarcity, cosine, cosine * scarcity, scarcity, negative, torch.ones(())
        return torch.stack(torch.broadcast_tensors(*cues), dim=-1).double()


def only(support: Support, kept: Tensor) -> Support:
    return Support(support.sentences.take(kept.nonzero()), support.classes[kept], support.labels)


def _filled(support: Support, shot: int | None) -> Support:
    """For a method tied to a shot, a relation with fewer examples repeats them in turn."""
    if shot is None:
        return support
    rows, shots = support.grouped(torch.arange(len(support.classes)))
    rows = rows.gather(1, torch.arange(shot) % shots[:, None]).flatten()
    return Support(support.sentences.take(rows), support.classes[rows], support.labels)


def alone(cue: str) -> tuple[float, ...]:
    """The weights that pick out one cue."""
    return tuple(float(name == cue) for name in CUES)


def _scatter_factor(residuals: Tensor, freedom: int) -> Tensor:
    """The Cholesky factor of the shrunk covariance within relations, up to scale. One example each gives a sphere."""
    scatter = residuals.T @ residuals
    variance = scatter.diagonal().mean() / max(1, freedom)
    scatter /= SHRINKAGE * variance + 1e-12
    scatter.diagonal().add_(1)
    return torch.linalg.cholesky_ex(scatter).L
