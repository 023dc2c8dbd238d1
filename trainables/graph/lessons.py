"""A graph's decisions as texts to train on. Only a passage that is complete says anything of undecided pairs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from trainables.data.anaphors import is_anaphor
from trainables.data.corpus import Span
from trainables.data.documents import Document, Mention, Triple
from trainables.data.entities import entity_of
from trainables.graph.decisions import Claim, Effects, Passage, Place
from trainables.graph.passages import StoredText
from trainables.graph.queries import known_relations
from trainables.graph.store import Store


class Said(NamedTuple):
    number: int  # of the decision
    claim: Claim
    place: Place
    is_true: bool


class Lesson(NamedTuple):
    document: Document
    first: int  # the number of the earliest decision in it


def lessons(store: Store) -> list[Lesson]:
    """Give one for each complete passage, and one for each group of other decisions that share a sentence."""
    with store.database.transaction(writes=False):
        effects, relations = store.effects(), set(known_relations(store.database))
        said, complete = defaultdict[str, list[Said]](list), defaultdict[str, dict[Passage, int]](dict)
        for number, claim, status in effects.standing():
            if claim.place:
                said[claim.place.text].append(Said(number, claim, claim.place, status == "accepted"))
        for number, decision in effects.decisions.items():
            if decision.passage and relations <= set(decision.relations):
                complete[decision.passage.text].setdefault(decision.passage, number)
        kept = (
            key for key in sorted({*said, *complete}) if store.database.one("select 1 from texts where hash = ?", key)
        )
        texts = (StoredText.read(store.database, key) for key in kept)
        found = [one for text in texts for one in _of_text(text, said[text.hash], complete[text.hash], effects)]
    return list({lesson.document.text: lesson for lesson in found}.values())


def _of_text(text: StoredText, said: list[Said], complete: dict[Passage, int], effects: Effects) -> Iterator[Lesson]:
    for passage, number in complete.items():
        own = [one for one in said if passage.holds(one.place)]
        document = _document(text, text.sentences_in(passage[1:]), own, effects)
        yield Lesson(document, min([number, *(one.number for one in own)]))
    groups: list[tuple[set[Span], list[Said]]] = []
    for one in (one for one in said if not any(passage.holds(one.place) for passage in complete)):
        sentences, own = set(text.sentences_in(*_with_antecedents(text, one.place))), [one]
        for group in [group for group in groups if group[0] & sentences]:
            groups.remove(group)
            sentences, own = sentences | group[0], group[1] + own
        groups.append((sentences, own))
    for sentences, own in groups:
        document = _document(text, sorted(sentences), own, effects)._replace(partial=True)
        yield Lesson(document, min(one.number for one in own))


def _with_antecedents(text: StoredText, place: Place) -> Iterator[Span]:
    """Yield both ends, and for one such as "she" the last name of its entity before it."""
    for span in (place.head, place.tail):
        yield span
        if is_anaphor(text.text[slice(*span)]):
            entity = next((entity for mention, entity in text.mentions.items() if mention[:2] == span), "")
            earlier = (one[:2] for one in text.entities.get(entity, ()) if one.end <= span[0])
            yield from [one for one in earlier if not is_anaphor(text.text[slice(*one)])][-1:]


def _document(text: StoredText, sentences: Sequence[Span], said: Sequence[Said], effects: Effects) -> Document:
    """The mentions are the model's, except where they overlap the ends of an accepted fact."""
    inside = (one for one in text.mentions if any(start <= one.start and one.end <= end for start, end in sentences))
    marks = {mention[:2]: (mention.type, text.mentions[mention]) for mention in inside}
    accepted = {span for one in said if one.is_true for span in one.place[1:]}
    for one in sorted(said, key=lambda one: not one.is_true):
        for span, end in ((one.place.head, one.claim.head), (one.place.tail, one.claim.tail)):
            rivals = [other for other in marks if other[0] < span[1] and span[0] < other[1] and other != span]
            if one.is_true:
                marks = {other: mark for other, mark in marks.items() if other in accepted or other not in rivals}
            if span not in marks and (one.is_true or not rivals):
                marks[span] = end.type, effects.entity(end)
    whole, mentions = Document(text.text), {span: Mention(*span, kind) for span, (kind, _) in sorted(marks.items())}
    groups = defaultdict(list)
    for span, mention in mentions.items():
        groups[marks[span][1]].append(mention)
    named = [own for own in groups.values() if not all(is_anaphor(whole.words(mention)) for mention in own)]
    known = {mention[:2] for own in named for mention in own}

    def triples(is_true: bool) -> tuple[Triple, ...]:
        chosen = (one for one in said if one.is_true == is_true and known.issuperset(one.place[1:]))
        apart = (one for one in chosen if marks[one.place.head][1] != marks[one.place.tail][1])
        return tuple(
            dict.fromkeys(Triple(mentions[o.place.head], o.claim.relation, mentions[o.place.tail]) for o in apart)
        )

    return whole._replace(
        source=text.source,
        mentions=tuple(mention for mention in mentions.values() if not is_anaphor(whole.words(mention))),
        triples=triples(True),
        rejected=triples(False),
        sentences=tuple(sentences),
        entities=tuple(entity_of(whole, own) for own in named),
        symmetric=tuple(sorted(effects.symmetric)),
        reviewed=True,
    ).excerpt()
