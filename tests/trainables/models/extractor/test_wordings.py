"""How a row of a table of relations is read."""

import pytest

from trainables.data.corpus import Label
from trainables.formats.readers.relations import RelationSpec
from trainables.models.extractor.type_matching import match_types
from trainables.models.extractor.wordings import is_bare_noun, name_sentence, with_ends, wordings


@pytest.mark.parametrize(
    ("text", "marked"),
    [
        ("{Tail} was sold to {HEAD}", "{tail} was sold to {head}"),
        ("the head entity bought the tail", "{head} bought {tail}"),
        ("Y employs X", "{tail} employs {head}"),
        ("company A bought company B", "company {head} bought company {tail}"),
        ("the head of the company", None),
        ("A person who takes vitamin D", None),
    ],
)
def test_the_ends_are_found_however_they_are_written(text, marked):
    assert with_ends(text) == marked


def test_the_name_the_description_and_the_example_are_all_read():
    spec = RelationSpec(Label("acquiredBy", "sold " * 500), (("firm", None),), example="{tail} bought {head}")
    example, named = wordings(spec)
    assert (example.words, [mark[:2] for mark in example.mentions]) == (["Y", "bought", "firm", "X"], [(2, 4), (0, 1)])
    assert named.words[:7] == ["firm", "X", "acquired", "by", "Y", ":", "sold"] and len(named.words) <= 50


@pytest.mark.parametrize(
    ("name", "sentence"),
    [
        ("acquired", "{head} acquired {tail}"),
        ("acquired_by", "{head} is acquired by {tail}"),
        ("supplier", "{head} is the supplier of {tail}"),
        ("hasSupplier", "{head} has the supplier {tail}"),
        ("consists_of", "{head} consists of {tail}"),
        ("R1", None),
    ],
)
def test_a_name_as_a_sentence(name, sentence):
    assert name_sentence(name) == sentence and is_bare_noun(name) == (name == "supplier")


@pytest.mark.parametrize(
    ("wanted", "allowed"),
    [
        ({"company": ""}, {"company": ["company"]}),
        ({"flaw": "a weakness in a product"}, {"flaw": ["flaw"]}),
        ({"city": "", "country": ""}, {"city": ["location", "city"], "country": ["location", "country"]}),
        (
            {"company": "", "organisation": ""},
            {"company": ["organisation", "company"], "organisation": ["organisation", "company"]},
        ),
        ({"plaintiff": ""}, {"plaintiff": ["person", "organisation"]}),
    ],
)
def test_a_user_s_types_are_the_model_s_or_are_new(wanted, allowed):
    types = {name: Label(name) for name in ("person", "organisation", "location", "product")}
    assert match_types({name: Label(name, text) for name, text in wanted.items()}, types, True).allowed == allowed
