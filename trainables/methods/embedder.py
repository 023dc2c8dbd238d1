"""Runs a trained method. Evaluation, teaching, serving and the gate all go through here."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import torch
from torch import Tensor
from torch.backends import python_native

from trainables.data.episodes import Episodes
from trainables.data.tensors import Features, Support, Texts
from trainables.encoders.precision import in_bulk
from trainables.methods.base import Method, VectorMethod
from trainables.support.checksums import weights_hash
from trainables.support.errors import InputError
from trainables.support.progress import Progress

CPU = torch.device("cpu")
SENTENCE_BATCH_SIZE = 1024

if os.environ.get("TORCH_DISABLE_NATIVE_JIT") == "1":  # Ray's workers and users' programs may import torch before us
    python_native.triton.disable()  # type: ignore[attr-defined]


def find_device(name: str | torch.device) -> torch.device:
    devices = ["cpu", *(["cuda"] if torch.cuda.is_available() else [])]
    devices += [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    if str(name) not in devices:
        raise InputError(f"This machine has no device {str(name)!r}. It has: {', '.join(devices)}.")
    return torch.device(name)


class Embedder:
    """Owns the device, the precision and the batching. Results come back on the device that their inputs were on.

    With `bulk`, it may use arithmetic whose rounding depends on the batch: see `encoders/precision.py`.
    """

    def __init__(self, method: Method, device: torch.device = CPU, bulk: bool = False) -> None:
        self._method, self.device, self.bulk = method.to(device).eval(), device, bulk
        self.limits, self.costly = method.limits, method.costly
        self.has_vectors = isinstance(method, VectorMethod)

    @property
    def transformer_hash(self) -> str | None:
        """A hash of its weights, if it runs a transformer on torch, whose vectors do not depend on their batch."""
        weights = self._method.state_dict()
        return weights_hash(weights) if not self.bulk and any(".backbone." in name for name in weights) else None

    def encode(self, sentences: Features) -> Features:
        """Return all that can be known of each sentence alone. That is its `vector`, where the method has one."""
        chunks, progress = [], Progress("encoded", len(sentences))
        with self._running():
            for chunk in sentences.chunks(SENTENCE_BATCH_SIZE):
                chunks.append(self._method.precompute(chunk.to(self.device)))
                progress.update(len(chunk))
        return Features({name: torch.cat([c[name] for c in chunks]) for name in chunks[0].arrays}).to(sentences.device)

    def encode_labels(self, labels: Features) -> Features:
        with self._running():
            return self._method.precompute_labels(labels.to(self.device)).to(labels.device)

    def prepare(self, support: Support) -> Any:
        with self._running():
            return self._method.prepare_precomputed(support.to(self.device))

    def score(self, prepared: Any, queries: Features) -> tuple[Tensor, Tensor]:
        """(Q, N) logits of encoded queries, and the method's own (Q, 1) logit of "none of these"."""
        with self._running():
            logits, reject = self._method.score_precomputed(prepared, queries.to(self.device))
        return logits.to(queries.device), reject.to(queries.device)

    def score_labels(self, labels: Features, queries: Features) -> Tensor:
        """(Q, N) logits of encoded queries from N encoded labels and no examples, if `limits.reads_labels`."""
        assert isinstance(self._method, VectorMethod)
        with self._running():
            vectors = queries["vector"].to(self.device)
            nothing = vectors.new_zeros(1, len(labels), 0, vectors.shape[1])
            shots = torch.zeros(1, len(labels), dtype=torch.long, device=self.device)
            summary = self._method.summarise(nothing, shots, labels.to(self.device))
            return self._method.compare(summary, vectors[None])[0].to(queries.device)

    def score_episodes(self, texts: Texts, episodes: Episodes) -> Tensor:
        """(E, N·Q, N) logits, as `prepare` and `score` would give for each episode. The inputs are on `device`."""
        with self._running():
            return self._method.score_episodes(texts, episodes)

    def likeness(self, queries: Features, examples: Features, label: Features) -> Tensor:
        """(Q, S) how like each encoded example of one relation each encoded query is."""
        with self._running():
            return self._method.likeness(*(f.to(self.device) for f in (queries, examples, label))).to(queries.device)

    @contextmanager
    def _running(self) -> Iterator[None]:
        with torch.no_grad(), in_bulk() if self.bulk else nullcontext():
            yield
