"""Teaches direction, from each example with its head and tail swapped."""

from collections import Counter

from trainables.data.corpus import Instance
from trainables.inference.examples import Example, Examples, place_of


def swapped(pair: Instance) -> Instance:
    """The same two entities the other way round."""
    return Instance(None, pair.tokens, pair.tail, pair.head, pair.tail_type, pair.head_type)


def symmetric_relations(examples: Examples) -> set[str]:
    """Those whose examples, where a pair was labelled in both directions, mostly have the relation in both."""
    labelled = {(example.relation, example.place) for example in examples.items}
    places, balance = {place for _, place in labelled}, Counter[str]()
    for relation, pair, _ in examples.items:
        if pair.head != pair.tail and (reverse := place_of(swapped(pair))) in places:
            balance[relation] += 1 if (relation, reverse) in labelled else -1
    return {relation for relation, votes in balance.items() if votes > 0 and relation != examples.none_label}


def reversals(examples: Examples) -> list[Example]:
    """Each example of a relation, swapped, unless the user has labelled that pair too."""
    places = {example.place for example in examples.items}
    related = (example for example in examples.items if example.relation != examples.none_label)
    turned = (example._replace(pair=swapped(example.pair)) for example in related)
    return [example for example in turned if example.place not in places]
