"""The task that trains the extractor's starter: in each episode it reads a table, and finds its relations in texts."""

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
import torch
from sklearn.metrics import precision_recall_curve
from torch import Tensor

from relatune.starters.episodes import Episode, Episodes, builtin_spec
from relatune.starters.extraction import StarterTexts
from trainables.data.rng import EpisodeRng
from trainables.encoders.precision import in_bulk
from trainables.features.backbones import Backbone
from trainables.methods.base import Weights
from trainables.models.extractor.mentions import MentionTable
from trainables.models.extractor.network import Labels, Network, at_places
from trainables.models.extractor.passages import Reader
from trainables.models.extractor.scorers import WIDTH
from trainables.recipes.extractor.examples import Example
from trainables.recipes.extractor.task import ExtractionTask, Start
from trainables.support.distributed import ProcessGroup
from trainables.training.config import Config
from trainables.training.tasks import Measurement

# The share of the episodes that each method of `Episodes` makes.
MIX = {"composed": 33, "parses": 18, "revised": 14, "fewrel": 10, "checked": 7, "tagged": 7}
MIX |= {"passages": 5, "articles": 3, "lone": 2, "fiction": 1}
_WEIGHTS = {"revised": 0.4, "articles": 0.4, "lone": 0.6, "fiction": 0.3}  # these have far more to get wrong
_VALIDATED, _VALIDATION_EPISODES = ("composed", "parses", "fewrel"), 16
_MAX_EXAMPLES = 256  # of an episode


@dataclass(frozen=True, eq=False)
class PretrainingTask(ExtractionTask):
    """No relation has a vector of its own until training ends. Types are read from their words, as ever."""

    pretraining: ClassVar = True

    texts: StarterTexts = field(kw_only=True)
    mix: Mapping[str, float] = field(kw_only=True, default_factory=MIX.copy)
    earlier: Weights = field(kw_only=True, default_factory=dict)  # a starter's weights, to go on from

    @classmethod
    def of(cls, texts: StarterTexts, backbone: Backbone, earlier: Weights) -> Self:
        """The fact scorer's last layer starts again, since it depends on the vectors of relations."""
        schema, kept = texts.schema, {name: one for name, one in earlier.items() if not name.startswith("facts.out")}
        return cls(Start(backbone, {}, schema), schema, (), (), texts=texts, earlier=kept)

    def build(self, config: Config, learned: Weights | None = None) -> Network:
        network = super().build(config)
        for labels in (network.types, network.relations):
            labels.offsets.requires_grad_(False)
        weights = network.learned()
        for name in weights.keys() & self.earlier.keys():  # adapters of a lower rank fill the first rows or columns
            weights[name][tuple(map(slice, self.earlier[name].shape))] = self.earlier[name]
        network.restore(learned or weights)
        return network

    def trained(self, config: Config, learned: Weights | None, halfway: bool = False) -> Network:
        network = super().trained(config, learned, halfway)
        network.describe({name: builtin_spec(label) for name, label in self.schema.relations.items()})
        return network

    @cached_property
    def _episodes(self) -> Episodes:
        return Episodes(self.texts, Reader(self.start.backbone))

    @cached_property
    def _held_out(self) -> dict[str, list[Episode]]:
        episodes, draw = Episodes(self.texts, Reader(self.start.backbone), held_out=True), random.Random(0)
        sources = (source for source in _VALIDATED if source in self.mix)
        return {source: [episodes.episode(source, draw) for _ in range(_VALIDATION_EPISODES)] for source in sources}

    def loss(self, network: Network, config: Config, rng: EpisodeRng) -> dict[str, Tensor]:
        each = [self._loss(network, config, rng.seed, number) for number in rng.episodes.tolist()]
        return {name: torch.stack([losses[name] for losses in each]).mean() for name in each[0]}

    def _loss(self, network: Network, config: Config, seed: int, number: int) -> dict[str, Tensor]:
        draw = random.Random(f"{seed} {number}")
        (source,) = draw.choices(list(self.mix), list(self.mix.values()))
        episode = self._episodes.episode(source, draw)
        relations = {str(row): one.spec.label for row, one in enumerate(episode.rows)}
        schema, size = replace(self.schema, types=episode.types, relations=relations), len(episode.examples)
        rng = EpisodeRng(seed, number * _MAX_EXAMPLES + torch.arange(size, device=self.on))
        losses = self.loss_of(episode.examples, schema, _labels(network, episode), network, config, rng)
        return {name: value * size * _WEIGHTS.get(source, 1.0) / 16 for name, value in losses.items()}

    @torch.no_grad()
    @in_bulk()
    def validate(self, network: Network, config: Config, group: ProcessGroup) -> Measurement:
        """Return the F1 of held-out relations between given mentions, at the best threshold, as a mean of sources."""
        f1s = {}
        for source, episodes in self._held_out.items():
            true, scores = np.concatenate([one for episode in episodes for one in _answers(network, episode)], axis=1)
            precision, recall, _ = precision_recall_curve(true, np.nan_to_num(scores))
            f1s[source] = float((200 * precision * recall / (precision + recall + 1e-9)).max())
        return Measurement(float(np.mean([*f1s.values()])), 0.0, f1s, 0.0, 0.0)


def _labels(network: Network, episode: Episode) -> Labels:
    types = network.types.read(
        network.backbone.get_input_embeddings(), network.reader.labels([*episode.types.values()])
    )
    nothing = types.new_zeros(0, WIDTH)
    return Labels(
        types, network.read_relations([row.spec for row in episode.rows]) if episode.rows else nothing, nothing
    )


def _answers(network: Network, episode: Episode) -> Iterator[np.ndarray]:
    """Yield (2, P · R) truths and probabilities for the pairs of each passage."""
    labels = _labels(network, episode)
    examples: Sequence[Example] = episode.examples
    packs = [[word for passage in example.passages for word in passage.words] for example in examples]
    states = network.states(network.reader.features(packs).to(labels.types.device))
    for example, own in zip(examples, states.split([*map(len, packs)]), strict=True):
        table, (for_spans, words) = MentionTable(example.passages), network.for_scorers(own)
        spans, logs = network.spans(for_spans, labels.types, labels.background)
        places, true = torch.as_tensor(table.places, device=own.device), set(example.triples)
        types = at_places(logs, places)[:, 1:].softmax(dim=1)
        for rows, part in table.groups():
            chances = network.relate(labels, words[part], spans[part], places[rows] - part.start, types[rows])[0].cpu()
            named = [row for row in range(rows.start, rows.stop) if not table.traced[row]]
            cells = [
                (head, n, tail) for head in named for tail in named if head != tail for n in range(len(episode.rows))
            ]
            scores = [float(chances[head - rows.start, tail - rows.start, n]) for head, n, tail in cells]
            yield np.array([[(head, str(n), tail) in true for head, n, tail in cells], scores])
