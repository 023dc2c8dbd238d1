"""The last step of the starter's training: with all else fixed, it learns again to read the words of a user's type.

An episode has few kinds of thing, so most kinds were seen too seldom. Here each step has them all.
"""

import random
from collections.abc import Iterator

import torch
from torch.nn.functional import cross_entropy

from relatune.starters.extraction import LABELS, StarterTexts
from relatune.starters.texts.lexicon import read_kinds, read_relations
from relatune.starters.texts.sentences import Composer
from relatune.starters.texts.written import Writer
from trainables.data.batches import batched
from trainables.data.corpus import Label
from trainables.data.documents import Document
from trainables.encoders.precision import in_bulk
from trainables.models.extractor.network import Network, at_places

_SHARES = 70, 500  # written sentences of each kind, and tagged ones of each file
_STEPS, _BATCH_SIZE, _RATE = 1500, 512, 1e-3
_ASKED = 0.15  # the share of the kinds that a step has as types


def _sentences(texts: StarterTexts, draw: random.Random, shares: tuple[int, int]) -> Iterator[Document]:
    kinds, relations = read_kinds(), read_relations()
    for kind in kinds:
        own = {key: one for key, one in relations.items() if kind in (*one.heads, *one.tails)}
        for _ in range(shares[0] if own else 0):
            yield Writer(texts.lists, draw).passage([Composer(own, kinds, draw).line(kind)[0]])
    for sentences, _ in texts.tagged:
        yield from draw.sample(sentences, min(shares[1], len(sentences)))


@torch.no_grad()
def _mentions(network: Network, sentences: Iterator[Document]) -> Iterator[tuple[list[float], str]]:
    """Yield each mention's vector as a span, with its kind."""
    labels, reader = network.labels(), network.reader
    passages = (window.passage for sentence in sentences for window in reader.windows(sentence))
    for batch in batched((passage for passage in passages if passage.mentions), 256):
        states = network.states(reader.features([passage.words for passage in batch]).to(network.cases.device))
        for passage, words in zip(
            batch, network.for_scorers(states)[0].split([len(p.words) for p in batch]), strict=True
        ):
            spans, _ = network.spans(words, labels.types, labels.background)
            places = torch.tensor([mark[:2] for mark in passage.mentions], device=words.device)
            yield from zip(
                at_places(spans, places).tolist(), (str(mark.type) for mark in passage.mentions), strict=True
            )


def fit_finer_types(network: Network, texts: StarterTexts, shares: tuple[int, int] = _SHARES) -> None:
    """Changes `network.types`. The starter's own types keep their vectors."""
    draw, kinds, table = random.Random(0), read_kinds(), network.backbone.get_input_embeddings()
    with in_bulk():
        vectors, names = zip(*_mentions(network, _sentences(texts, draw, shares)), strict=True)
    spans, own = torch.tensor(vectors, device=network.cases.device), network.labels().types.detach()
    optimizer = torch.optim.Adam(network.types.project.parameters(), _RATE)
    for step in range(_STEPS):
        asked = [name for name in kinds if name not in LABELS and draw.random() < _ASKED] or ["company"]
        worded = [Label(draw.choice(kinds[name].names), draw.choice(["", *kinds[name].descriptions])) for name in asked]
        numbers = {name: [*LABELS].index(kind.type) for name, kind in kinds.items()}
        numbers |= {name: number for number, name in enumerate(asked, len(LABELS))}
        rows = draw.choices(range(len(names)), k=_BATCH_SIZE)
        types = torch.cat([own, network.types.read(table, network.reader.labels(worded))])
        optimizer.param_groups[0]["lr"] = _RATE * (1 - step / _STEPS)
        optimizer.zero_grad()
        cross_entropy(
            spans[rows] @ types.T, torch.tensor([numbers[names[row]] for row in rows], device=own.device)
        ).backward()
        optimizer.step()
    network.types.offsets.data += own - network.labels().types.detach()
