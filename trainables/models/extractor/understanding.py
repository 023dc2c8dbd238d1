"""Says how a model understood each row of a table of relations, and warns of rows that it is likely to misread."""

import logging
from collections.abc import Iterator, Mapping
from itertools import combinations

import torch

from trainables.data.corpus import Label
from trainables.formats.readers.relations import RelationSpec
from trainables.models.extractor.network import Network
from trainables.models.extractor.scorers import turned
from trainables.models.extractor.wordings import HEAD, TAIL, is_bare_noun, name_sentence, with_ends
from trainables.support.errors import quote

log = logging.getLogger(__name__)

_SHOWN = 30  # relations
_ALIKE = 0.85  # the cosine from which two relations get much the same facts
_UNDIRECTED = 0.9  # the cosine of a relation with its reverse, from which it gives facts both ways
_OPPOSED = 0.15  # how much nearer a wording must be to the reverse of another, to contradict it
_ADVICE = "Give it an example, such as '{head} bought {tail}'."


@torch.no_grad()
def explain(network: Network, specs: Mapping[str, RelationSpec]) -> None:
    """The network's relations of these names must have the vectors of their wordings."""
    vectors = dict(zip(network.schema.relations, network.labels().relations, strict=True))
    for name, spec in list(specs.items())[:_SHOWN]:
        log.info("%s: %s", name, as_sentence(network, spec, vectors[name]))
        for doubt in _doubts(network, spec, vectors[name]):
            log.warning("%s %s", quote(name), doubt)
    ends = {name: {(h, t) for h, relation, t in network.schema.seen if relation == name} for name in specs}
    for one, other in combinations(list(specs)[:_SHOWN], 2):
        if ends[one] & ends[other] and vectors[one] @ vectors[other] >= _ALIKE:
            log.warning("%s and %s read alike, and will get much the same facts.", quote(one), quote(other))


def as_sentence(network: Network, spec: RelationSpec, vector: torch.Tensor) -> str:
    """Of the row's wording and its reverse, give the one that is nearer to the relation's vector."""
    text = with_ends(spec.example) or with_ends(spec.label.description) or name_sentence(spec.label.name)
    if not text:
        return f"{_filled(f'{HEAD} and {TAIL}', spec)}, where {spec.label.description or 'nothing more is said'}"
    own = _read(network, spec, text)
    if vector @ turned(own) > vector @ own + _OPPOSED:
        text = text.replace(HEAD, "\0").replace(TAIL, HEAD).replace("\0", TAIL)
    return _filled(text, spec) + (", and the reverse" if spec.symmetric else "")


def _filled(text: str, spec: RelationSpec) -> str:
    for place, end in enumerate((HEAD, TAIL)):
        kinds = " or ".join(dict.fromkeys(kind for pair in spec.types if (kind := pair[place])))
        text = text.replace(end, f"[{end[1:-1]}{': ' * bool(kinds)}{kinds}]")
    return text


def _read(network: Network, spec: RelationSpec, text: str) -> torch.Tensor:
    return network.read_relations([RelationSpec(Label(""), spec.types, example=text)])[0]


def _doubts(network: Network, spec: RelationSpec, vector: torch.Tensor) -> Iterator[str]:
    name, example = name_sentence(spec.label.name), with_ends(spec.example)
    is_explicit, is_noun = example or with_ends(spec.label.description), is_bare_noun(spec.label.name)
    may_turn = not spec.symmetric and any(None in pair or pair[0] == pair[1] for pair in spec.types or [(None, None)])
    if spec.example and not example:
        yield "has an example without {head} and {tail}, so that is not read."
    if not (name or is_explicit or spec.label.description):
        yield f"has no words to go by. {_ADVICE}"
    elif may_turn and (is_noun or not name) and not is_explicit:
        yield f"does not say which end is the head. {_ADVICE}"
    elif may_turn and vector @ turned(vector) >= _UNDIRECTED:
        yield f"reads the same both ways. If it holds both ways, mark it as symmetric. If not: {_ADVICE}"
    if may_turn and name and is_explicit and not is_noun:
        own, explicit = _read(network, spec, name), _read(network, spec, is_explicit)
        if own @ turned(explicit) > own @ explicit + _OPPOSED:
            yield f"runs one way by its name, and the other way by its {'example' if example else 'description'}."
