"""The FewRel CNN: word and position vectors, a width-3 convolution, and the maximum over tokens."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Annotated, ClassVar, Literal

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from trainables.data.features import Features
from trainables.data.featurizer import PADDING, RESERVED, Featurizer, position_count
from trainables.encoders.rows import RowTable
from trainables.settings import Between, Count, Settings

HAS_NUMBA = find_spec("numba") is not None


@dataclass(frozen=True)
class CnnConfig(Settings):
    section: ClassVar[str] = "encoder"
    # A search builds its features once, so it cannot vary these.
    feature_settings: ClassVar[tuple[str, ...]] = ("encoder.max_length", "encoder.distance")

    kind: Literal["cnn"] = "cnn"
    filters: Count = 230
    position_width: Count = 5
    max_length: Annotated[int, Between(2, 512)] = 40
    distance: Literal["span", "first"] = "span"
    vector_length: Annotated[float, Between(0)] = 3.0  # 0 leaves the vectors as the file has them
    position_scale: Annotated[float, Between(0)] = 0.5  # the deviation of the untrained position vectors
    train_vectors: bool = True
    kernel: Literal["auto", "plain"] = "auto"
    precision: Literal["float32", "bf16"] = "float32"

    def featurizer(self, vocabulary: Sequence[str]) -> Featurizer:
        return Featurizer(vocabulary, self.max_length, self.distance == "span")


class CnnEncoder(nn.Module):
    """Features of S sentences to (S, filters) vectors."""

    def __init__(self, config: CnnConfig, vectors: np.ndarray) -> None:
        super().__init__()
        self.config = config
        self.width, self.word_width = config.filters, vectors.shape[1]
        table = torch.from_numpy(np.pad(vectors, ((RESERVED, 0), (0, 0))))
        if config.vector_length:
            functional.normalize(table, dim=1, out=table).mul_(config.vector_length)
        self.words = RowTable(table, config.train_vectors)
        positions = torch.randn(2, position_count(config.max_length), config.position_width) * config.position_scale
        self.head, self.tail = (nn.Parameter(table.clone()) for table in positions)
        self.conv = nn.Conv1d(self.word_width + 2 * config.position_width, config.filters, kernel_size=3, padding=1)

    def forward(self, sentences: Features) -> Tensor:
        if self.training and self.config.precision == "bf16":
            with torch.autocast(sentences.device.type, torch.bfloat16, cache_enabled=False):
                return self.plain(sentences).float()
        if self.config.kernel == "auto" and HAS_NUMBA and sentences.device.type == "cpu":
            return self.packed(sentences)
        return self.plain(sentences)

    def plain(self, sentences: Features) -> Tensor:
        """The definition. Its shapes do not depend on the data, which makes it the GPU path too."""
        words = sentences["words"]
        real = (words != PADDING)[..., None]
        head, tail = (
            functional.embedding(sentences["head"], self.head),
            functional.embedding(sentences["tail"], self.tail),
        )
        tokens = torch.cat([self.words(words), head, tail], dim=-1) * real
        states = self.conv(tokens.mT).masked_fill(~real.mT, -torch.inf)
        return states.max(dim=-1).values.relu()

    def packed(self, sentences: Features) -> Tensor:
        """The same function and gradients, several times faster on a CPU."""
        from trainables.encoders.packed import PackedConvolution, pack

        distinct, tokens, lengths = pack(sentences, len(self.words.weight))
        tables = self.words(distinct), self.head, self.tail
        return PackedConvolution.apply(tokens, lengths, self.conv.weight, self.conv.bias, *tables)

    def mean_word(self, words: Tensor) -> Tensor:
        """(R, T) padded word indices to the (R, word_width) mean of their vectors; zero where there are none."""
        real = (words != PADDING)[..., None]
        return (self.words(words) * real).sum(dim=1) / real.sum(dim=1).clamp(min=1)
