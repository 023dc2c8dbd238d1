"""Makes an extractor look for relations that are only named and described."""

import logging
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import torch

from trainables.data.corpus import Label
from trainables.formats.readers.relations import RelationSpec
from trainables.models.extractor.extractor import Extractor
from trainables.models.extractor.network import Network
from trainables.support.errors import InputError, quote

log = logging.getLogger(__name__)

THRESHOLD = 0.25
_PRIOR, _TEMPERATURE, _CONTRAST = 0.75, 2.0, 0.5  # see `_recentre`
_SYNONYMS = {  # a user's type is matched to the starter's by these words, and not by their descriptions
    "location": "place country state region city town village river building gpe facility",
    "organisation": "organization company employer firm business bank school university agency party team band",
    "person": "people human man woman author employee founder artist",
    "drug": "medicine medication chemical compound substance vaccine",
    "disease": "illness disorder symptom condition syndrome",
    "number": "quantity amount price percentage money sum",
}
_KINDS_OF_OTHER = ("product", "drug", "disease", "method")  # the starter's, which a user's `other` takes in
_STOP_WORDS = frozenset({"the", "and", "such", "other", "name"})


def described(model: Extractor, specs: Mapping[str, RelationSpec]) -> Extractor:
    """A spec that bears the name of an entity type describes that type. A relation that it knows stays as it is."""
    schema = (trained := model.torch_network).schema
    named = sorted({kind for spec in specs.values() for pair in spec.types for kind in pair if kind})
    relations = {name: spec for name, spec in specs.items() if name not in named}
    if not relations:
        raise InputError("Every row describes an entity type. Describe a relation too.")
    nearest = {kind: _match(kind, specs, schema.types) for kind in named}
    if renamed := [f"{kind} is taken as {matched}" for kind, matched in nearest.items() if kind != matched]:
        log.info("Entity types: %s", ", ".join(renamed))
    # One of the model's types takes the user's name for it, unless several of the user's come to the same.
    uses = Counter(nearest.values())
    for matched in (matched for matched, count in uses.items() if count > 1):
        alike = " and ".join(kind for kind in named if nearest[kind] == matched)
        log.warning("The model cannot tell %s apart, and shows each as %s.", alike, matched)
    names = {name: name for name in schema.types}
    names |= {matched: kind for kind, matched in nearest.items() if uses[matched] == 1 and kind not in names}
    allowed: dict[str | None, list[str]] = {kind: [names[matched]] for kind, matched in nearest.items()}
    allowed[None] = [*names.values()]
    for kind in (kind for kind, matched in nearest.items() if matched == "other"):
        allowed[kind] += [name for name in _KINDS_OF_OTHER if name in names and name not in uses]
    seen = frozenset(
        (head, name, tail)
        for name, spec in relations.items()
        for heads, tails in spec.types or [(None, None)]
        for head in allowed[heads]
        for tail in allowed[tails]
    )
    earlier = replace(schema, types={names[name]: label for name, label in schema.types.items()})
    labels = {name: schema.relations.get(name, spec.label) for name, spec in relations.items()}
    new = [number for number, name in enumerate(labels) if name not in schema.relations]
    symmetric = frozenset(name for name, spec in relations.items() if spec.symmetric or name in schema.symmetric)
    # The fact scorer has learnt what implies the relations that it was trained on, which says nothing of new ones.
    later = replace(earlier, relations=labels, seen=seen, symmetric=symmetric, across=schema.across and not new)
    network = Network.over(model.pretrained, later, trained.weights, earlier)
    if new:
        _recentre(network, trained, new)
    threshold = THRESHOLD if new else model.threshold
    reason = f"which suits described relations; the model's own is {model.threshold:g}" if new else "the model's own"
    log.info("The default threshold is %g, %s.", threshold, reason)
    return replace(model, network=network, threshold=threshold, unseen=0.0)


@torch.no_grad()
def _recentre(network: Network, trained: Network, new: list[int]) -> None:
    """Changes the vectors of the `new` relations. A pair's logit is its product with such a vector.

    Training makes nearly every relation very unlikely for any one pair, and an unseen one is never the exception. So
    logit = (its own - prior × the trained relations' mean) / temperature + contrast × (its own - its rivals' mean),
    where its rivals are the relations that may join the same types, itself included.
    """
    vectors, usual = network.labels().relations, trained.labels().relations.mean(dim=0).cpu()
    types = torch.from_numpy(network.schema.plausibility(0.0)).transpose(0, 1).flatten(1)
    rivals = (types @ types.T > 0).float()
    lead = vectors - rivals @ vectors / rivals.sum(dim=1, keepdim=True)
    network.relations.offsets[new] = ((vectors - _PRIOR * usual) / _TEMPERATURE + _CONTRAST * lead - vectors)[new]


def _match(kind: str, specs: Mapping[str, RelationSpec], types: Mapping[str, Label]) -> str:
    """Return the model's type of that name, or else the first whose name or description has one of the kind's words."""
    if same := [name for name in types if name.casefold() == kind.casefold()]:
        return same[0]
    texts = [(name, name) for name in types] + [
        (name, _SYNONYMS.get(name, label.description)) for name, label in types.items()
    ]
    for word in _content_words(kind) + _content_words(specs[kind].label.description if kind in specs else ""):
        for name, text in texts:
            if any(known.startswith(word) for known in _content_words(text)):  # `Org` is short for `organisation`
                return name
    raise InputError(
        f"The model finds no entities like {quote(kind)}. Its types are: {', '.join(types)}. "
        "Use one of those, leave the type blank, or add a row that describes the type with one of those words."
    )


def _content_words(text: str) -> list[str]:
    return [word for word in re.findall(r"[^\W_]{3,}", text.casefold()) if word not in _STOP_WORDS]
