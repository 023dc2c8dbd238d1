"""One run of training an extractor. Each of the loop's "episodes" is one example."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import ClassVar, Self

import numpy as np
import torch
from torch import Tensor

from trainables.data.batches import batched
from trainables.data.documents import UNTYPED
from trainables.data.rng import EpisodeRng
from trainables.data.tensors import Features
from trainables.encoders.adapters import add_adapters, merge_adapters
from trainables.encoders.precision import fast_arithmetic
from trainables.features.backbones import Backbone
from trainables.formats.readers.relations import RelationSpec
from trainables.methods.base import Weights
from trainables.methods.embedder import CPU
from trainables.models.extractor.decoding import UNSEEN
from trainables.models.extractor.extractor import Extractor
from trainables.models.extractor.network import Labels, Network
from trainables.models.extractor.passages import Reader
from trainables.models.extractor.schema import Schema
from trainables.recipes.extractor.examples import Example, Names, names_in, with_other_names
from trainables.recipes.extractor.likeness import Likeness
from trainables.recipes.extractor.losses import LOSSES, ExampleLoss
from trainables.support.distributed import ProcessGroup
from trainables.training.config import Config
from trainables.training.tasks import Measurement, Task

_CHECKED = 24  # training passages, on which a run is checked for having gone wrong
_SORTED_TOGETHER = 12  # batches whose examples are sorted by length together


@dataclass(frozen=True, eq=False)
class Start:
    """An extractor's network as plain data, which a worker can be handed."""

    backbone: Backbone
    weights: Weights
    schema: Schema
    vectors: Labels | None = None
    unseen: float = UNSEEN

    @classmethod
    def of(cls, model: Extractor) -> "Start":
        network = model.torch_network
        vectors = Labels(*(one.detach().cpu() for one in network.labels()))
        return cls(model.pretrained.without_weights(), network.weights, network.schema, vectors, model.unseen)


@dataclass(frozen=True, eq=False)
class ExtractionTask(Task):
    pretraining: ClassVar = False

    start: Start
    schema: Schema
    examples: Sequence[Example]
    order: Sequence[int]  # the examples to train on, pass after pass
    likeness: Likeness = Likeness()
    on: torch.device = CPU

    @property
    def device(self) -> torch.device:
        return self.on

    def to(self, device: torch.device) -> Self:
        return replace(self, on=device)

    def build(self, config: Config, learned: Weights | None = None) -> Network:
        start, seed = self.start, config.training.seed
        network = Network.over(start.backbone, self.schema, start.weights, start.schema, seed)
        if self.schema.worded and not self.pretraining:
            network.describe(self._new_relations)
        if self.likeness.types or self.likeness.relations:
            self._borrow(network)
        assert config.extractor
        if config.extractor.rank:
            add_adapters(network.backbone, config.extractor.rank, seed)
        if learned:
            network.restore(learned)
        return network

    @property
    def _new_relations(self) -> dict[str, RelationSpec]:
        types = {relation: (head, tail) for head, relation, tail in sorted(self.schema.seen)}
        new = {name: label for name, label in self.schema.relations.items() if name not in self.start.schema.relations}
        return {name: RelationSpec(label, (types[name],)) for name, label in new.items()}

    @torch.no_grad()
    def _borrow(self, network: Network) -> None:
        """Move the vector of each new label to that of the start's label that it is like."""
        own = network.labels()
        for part in ("types", "relations"):
            names, known = [*getattr(self.schema, part)], [*getattr(self.start.schema, part)]
            for name, like in getattr(self.likeness, part).items():
                if name in names:
                    shift = getattr(self.start.vectors, part)[known.index(like)] - getattr(own, part)[names.index(name)]
                    getattr(network, part).offsets[names.index(name)] += shift

    @property
    def unseen(self) -> float:
        """A table's types stay binding while its relations are only described."""
        return self.start.unseen if self.schema.described else UNSEEN

    def trained(self, config: Config, learned: Weights | None, halfway: bool = False) -> Network:
        """`halfway` keeps half of each change, and so more of what the start knew (Wortsman et al., 2022)."""
        network = self.build(config, None if halfway else learned)
        if halfway and learned:  # an adapter's change is `up` @ `down`, so only one of the two is halved
            first = network.learned()
            network.restore({k: v if k.endswith(".down") else (first[k] + v) / 2 for k, v in learned.items()})
        merge_adapters(network)
        return network

    @cached_property
    def _names(self) -> Names:
        return names_in(self.examples)

    def loss(self, network: Network, config: Config, rng: EpisodeRng) -> dict[str, Tensor]:
        assert config.extractor
        examples = [
            self._example(network.reader, number, config.extractor.replaced, rng.seed)
            for number in rng.episodes.tolist()
        ]
        return self.loss_of(examples, self.schema, network.labels(), network, config, rng)

    def loss_of(
        self,
        examples: Sequence[Example],
        schema: Schema,
        labels: Labels,
        network: Network,
        config: Config,
        rng: EpisodeRng,
    ) -> dict[str, Tensor]:
        """`rng` has an episode for each example, and `labels` has the vectors of the schema."""
        settings, reader, rngs = config.extractor, network.reader, rng.split(1)
        assert settings
        packs = [reader.packs(example.passages, self.schema.context) for example in examples]
        features = reader.features([pack for own in packs for pack in own]).to(self.on)
        ones = torch.ones_like(features["word"][0]).float()
        draws = (
            one.dropout(f"masked {n}", ones, settings.masked)
            for one, own in zip(rngs, packs, strict=True)
            for n in range(len(own))
        )
        shown = (torch.stack(list(draws)) > 0) | (features["word"] < 0)
        masked = Features({**features.arrays, "pieces": features["pieces"].where(shown, reader.featurizer.mask)})
        sizes = [sum(map(len, own)) for own in packs]
        each = zip(rngs, network.states(masked).split(sizes), strict=True)
        with fast_arithmetic(self.on, "auto"):
            inputs = network.for_scorers(
                torch.cat([one.dropout("states", states, settings.dropout) for one, states in each])
            )
        losses = [
            ExampleLoss(network, schema, labels, example, self.pretraining)(*words)
            for example, *words in zip(examples, *(part.float().split(sizes) for part in inputs), strict=True)
        ]
        means = torch.stack(losses).mean(dim=0)
        return {"loss": means.sum(), **dict(zip(LOSSES, means, strict=True))}

    def _example(self, reader: Reader, number: int, replaced: float, seed: int) -> Example:
        example = self.examples[self.order[number % len(self.order)]]
        varied = with_other_names(example, self._names, replaced, random.Random(f"{seed} {number}"))
        return varied if all(reader.size(p.words) <= reader.featurizer.max_length for p in varied.passages) else example

    @torch.no_grad()
    def validate(self, network: Network, config: Config, group: ProcessGroup) -> Measurement:
        """Return the F1 of mentions in a few training passages. What is held out is scored after the run."""
        everything = (passage for example in self.examples for passage in example.passages)
        passages = list(islice((one for one in everything if any(not m.traced for m in one.mentions)), _CHECKED))
        readings, types = network.scorer().read([[passage.words] for passage in passages]), list(self.schema.types)
        found, true, finite = set[tuple[int, int, int, str]](), set[tuple[int, int, int, str]](), True
        for number, (passage, (logs, _, _)) in enumerate(zip(passages, readings, strict=True)):
            classes, finite = logs.argmax(axis=2), finite and bool(np.isfinite(logs).all())
            found |= {
                (number, n, n + more + 1, types[classes[n, more] - 1]) for n, more in np.argwhere(classes).tolist()
            }
            true |= {(number, m.start, m.end, m.type or UNTYPED) for m in passage.mentions if not m.traced}
        return Measurement(
            200 * len(found & true) / max(1, len(found) + len(true)), 0.0, {}, 0.0, 0.0 if finite else torch.nan
        )


def size_of(example: Example, reader: Reader) -> int:
    return sum(reader.size(passage.words) for passage in example.passages)


def training_order(sizes: Sequence[int], passes: int, batch: int, seed: int) -> list[int]:
    """Give numbers of examples, shuffled pass by pass. A batch has examples of like size, so that little is padding."""
    draw, order = random.Random(seed), list[int]()
    shuffled = [number for _ in range(passes) for number in draw.sample(range(len(sizes)), len(sizes))]
    together = batch * max(1, min(_SORTED_TOGETHER, len(sizes) // batch))
    for part in batched(shuffled, together):
        part.sort(key=lambda number: sizes[number] * draw.uniform(0.85, 1.15))
        batches = list(batched(part, batch))
        order += (number for one_batch in draw.sample(batches, len(batches)) for number in one_batch)
    return order
