"""Entities from names alone, and long documents in sections."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from trainables.data.anaphors import anaphor_spans, is_anaphor
from trainables.data.batches import in_batches
from trainables.data.documents import Document, Entity, Mention, Triple, document_from_json, document_to_json
from trainables.data.entities import entity_ids, grouped, with_entities
from trainables.data.names import Match, match, matches, parse_name
from trainables.data.sections import OVERLAP, SECTION, joined, sections


def marked(text):
    """Mentions are written as [words] or [words|type]."""
    plain, mentions = "", []
    for number, part in enumerate(re.split(r"[][]", text)):
        words, _, kind = part.partition("|")
        mentions += [Mention(len(plain), len(plain) + len(words), kind or None)] * (number % 2)
        plain += words
    return Document(plain, mentions=tuple(mentions))


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("the U.S.", "US", Match.SAME),
        ("Acme", "Acme Inc.", Match.VARIANT),
        ("seizures", "seizure", Match.VARIANT),
        ("WHO", "World Health Organization", Match.INITIALS),
        ("Ruiz", "Clara Ruiz", Match.LAST),
        ("Norvik", "Norvik Marine", Match.FIRST),
        ("Mexico", "Mexico City", Match.PART),
        ("German", "Germany", Match.STEM),
        ("Mr Holt", "Mrs Holt", Match.SHARED),
        ("Bank of England", "Isle of Man", Match.NONE),
    ],
)
def test_names_resemble_each_other_the_same_both_ways(one, other, expected):
    assert match(parse_name(one), parse_name(other)) == match(parse_name(other), parse_name(one)) == expected
    assert matches([one, other]).tolist() == [[Match.SAME, expected], [expected, Match.SAME]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[Ruiz] met [Clara Ruiz] and [RUIZ].", [["Clara Ruiz", 3]]),
        ("[Mr Moe] left. [Moe], [Moe] and [Jon Moe].", [["Jon Moe", 4]]),
        ("[Acme] buys. [Acme Marine] said so. [Acme] is big.", [["Acme Marine", 3]]),
        ("[Acme] grew, and [Acme] held the [Acme Festival].", [["Acme", 3]]),
        ("[Anna Moe], [Jon Moe] and [Moe].", [["Anna Moe", 1], ["Jon Moe", 1], ["Moe", 1]]),
        ("[Henry Ford|person] left [Ford|company].", [["Henry Ford", 1], ["Ford", 1]]),
        ("[acute renal failure] ([ARF]) is rare. [ARF] kills.", [["acute renal failure", 3]]),
        ("[Oslo] ([NO]) is cold.", [["Oslo", 1], ["NO", 1]]),
        ("[He] told [the company] that [he] left.", [["He", 1], ["the company", 1], ["he", 1]]),
    ],
)
def test_mentions_are_grouped_only_where_their_names_leave_no_doubt(text, expected):
    assert [[entity.name, len(entity.mentions)] for entity in grouped(marked(text))] == expected


def test_namesakes_that_were_told_apart_stay_apart_and_have_their_own_ids():
    document = marked("[Jordan|person] visited [Jordan|place], and liked [Jordan|place].")
    apart = [Entity("Jordan", mention.type, (mention,)) for mention in document.mentions[:2]]
    document = document._replace(entities=grouped(document, [apart]))
    assert [len(entity.mentions) for entity in document.entities] == [1, 2] and len({*entity_ids(document)}) == 2


def test_a_name_has_the_same_id_in_every_document_and_a_pronoun_does_not():
    one, other = (
        entity_ids(with_entities(marked(text))) for text in ("[Acme  Ltd] hired [her].", "[ACME Ltd] saw [her].")
    )
    assert one[0] == other[0] and one[1] != other[1]


def test_anaphors_are_pronouns_and_bare_descriptions():
    words = [
        "The",
        "Oslo",
        "-",
        "based",
        "firm",
        "sold",
        "its",
        "IT",
        "to",
        "the",
        "city",
        "of",
        "Bath",
        "or",
        "the",
        "bank",
    ]
    assert [" ".join(words[a:b]) for a, b in anaphor_spans(words)] == ["The Oslo - based firm", "its", "the bank"]
    assert [is_anaphor(name) for name in ("She", "the company", "US", "The Band", "the Hague")] == [True] * 2 + [
        False
    ] * 3


def test_a_symmetric_relation_is_one_fact_and_all_of_it_survives_json():
    ana, bo, reis = (document := marked("[Ana Reis] wed [Bo]. He wed [Reis].")).mentions
    document = with_entities(document._replace(triples=(Triple(ana, "wed", bo, 0.5), Triple(bo, "wed", reis, 0.7))))
    assert len(document.facts) == 2
    (fact,) = (document := document._replace(symmetric=("wed",))).facts
    assert (len(fact.evidence), fact.score) == (2, 0.7) and document_from_json(document_to_json(document)) == document


@given(st.lists(st.integers(1, 1500), min_size=1, max_size=60))
def test_sentences_that_lie_within_the_overlap_of_each_other_share_a_section(lengths):
    document = Document.of_tokens([["x" * length] for length in lengths])
    parts = [part.sentences for part in sections(document)]
    assert all(part[-1][1] - part[0][0] <= SECTION for part in parts)
    near = [
        (a, b) for a in document.sentences for b in document.sentences if a <= b and (a == b or b[1] - a[0] <= OVERLAP)
    ]
    assert all(any(a in part and b in part for part in parts) for a, b in near)


def test_a_triple_into_the_overlap_brings_an_end_that_the_earlier_section_missed():
    ana, oslo = (document := marked("[Ana] left. [Oslo] grew.")).mentions
    first = Document(document.text, sentences=((0, 9),))
    second = document._replace(triples=(Triple(ana, "left", oslo),), sentences=((0, 9), (10, 20)))
    assert joined(Document(document.text), [first, second])[:5] == second[:5]


def test_what_overlapping_sections_find_is_given_once_and_joined_by_name():
    def annotate(batch):
        found = []
        for part in batch:
            names = re.compile(r"(Ana )?Reis|Firm\d+").finditer(part.text, part.sentences[0][0], part.sentences[-1][1])
            mentions = [Mention(*name.span()) for name in names]
            triples = [Triple(head, "left", tail) for head, tail in zip(mentions[::2], mentions[1::2], strict=True)]
            found.append(part._replace(mentions=tuple(mentions), triples=tuple(triples)))
        return found

    text = "Ana " + " ".join(f"Reis then left Firm{number}." for number in range(800))
    (found,) = in_batches([Document(text)], annotate)
    assert len(text) > 3 * SECTION and len(found.sentences) == len(found.triples) == len(found.facts) == 800
    assert {found.entities[fact.head].name for fact in found.facts} == {"Ana Reis"}
    last = list(sections(found))[-1].excerpt()
    assert last.words(last.triples[-1].tail) == "Firm799" and last.text.startswith("Reis")
