"""Makes an extractor look for relations that are only named and described."""

import logging
from collections.abc import Mapping
from dataclasses import replace

import torch
from torch.nn.functional import normalize

from trainables.data.corpus import Label
from trainables.formats.readers.relations import RelationSpec, split_types
from trainables.models.extractor.extractor import Extractor
from trainables.models.extractor.network import Network
from trainables.models.extractor.schema import Schema
from trainables.models.extractor.type_matching import TypeMatches, match_types
from trainables.models.extractor.understanding import explain

log = logging.getLogger(__name__)

THRESHOLD = 0.25  # chosen on relations that the starter had never seen
_PRIOR, _TEMPERATURE, _CONTRAST = 0.75, 2.0, 0.5  # see `_recentre`


def described(model: Extractor, specs: Mapping[str, RelationSpec], quiet: bool = False) -> Extractor:
    """A relation that the model has learnt from a user's examples stays as it is. The starter reads any row that has
    more than a name."""
    schema, (relations, wanted) = (trained := model.torch_network).schema, split_types(specs)
    matches = match_types(wanted, schema.types, may_add=schema.worded)
    is_starter = schema.worded and model.origin.get("space") == "starter"
    new = {
        name: spec
        for name, spec in relations.items()
        if name not in schema.relations or (is_starter and (spec.label.description or spec.example or spec.types))
    }
    earlier = replace(schema, types={matches.names[name]: label for name, label in schema.types.items()})
    later = replace(
        earlier,
        types={**earlier.types, **matches.new},
        relations={name: spec.label if name in new else schema.relations[name] for name, spec in relations.items()},
        symmetric=frozenset(
            name for name, spec in relations.items() if spec.symmetric or (name in schema.symmetric and name not in new)
        ),
        described=schema.described or (schema.worded and bool(new)),
        # Unless it reads wordings, the fact scorer knows only what implies the relations that it was trained on.
        across=schema.across and (schema.worded or not new),
    )
    network = Network.over(model.pretrained, later, trained.weights, earlier)
    allowed = _allowed(matches, _parents(network, matches), later)
    network.schema = replace(later, seen=_seen(relations, allowed, later), allowed=allowed)
    if schema.worded:
        network.describe(new)
        explain(network, {} if quiet else relations if is_starter else new)
    elif new:
        _recentre(network, trained, [number for number, name in enumerate(relations) if name in new])
    threshold = THRESHOLD if new else model.threshold
    reason = f"which suits described relations; the model's own is {model.threshold:g}" if new else "the model's own"
    log.log(logging.DEBUG if quiet else logging.INFO, "The default threshold is %g, %s.", threshold, reason)
    return replace(model, network=network, threshold=threshold, unseen=0.0)


@torch.no_grad()
def _parents(network: Network, matches: TypeMatches) -> dict[str, str]:
    """Give the model's own type that each new one is nearest to. A court is an organisation too."""
    vectors, own = normalize(network.labels().types), [*matches.names.values()]
    nearest = (vectors[len(own) :] @ vectors[: len(own)].T).argmax(dim=1).tolist()
    return {kind: own[number] for kind, number in zip(matches.new, nearest, strict=True)}


def _allowed(matches: TypeMatches, parents: Mapping[str, str], schema: Schema) -> dict[str, list[str]]:
    """A type that an earlier table added is now the model's own, and what stood for it then still does."""
    allowed = {}
    for kind, own in matches.allowed.items():
        is_broad = schema.types.get(kind, Label(kind)).name[:3].casefold() == kind[:3].casefold()  # Org, not company
        finer = [new for new, parent in parents.items() if parent == kind and is_broad]
        allowed[kind] = sorted({*own, *finer, *(matches.names[name] for name in schema.allowed.get(kind, ()))})
    return allowed


def _seen(
    relations: Mapping[str, RelationSpec], allowed: Mapping[str, list[str]], schema: Schema
) -> frozenset[tuple[str, str, str]]:
    return frozenset(
        (head, name, tail)
        for name, spec in relations.items()
        for heads, tails in spec.types or [(None, None)]
        for head in (allowed[heads] if heads else schema.types)
        for tail in (allowed[tails] if tails else schema.types)
    )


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
