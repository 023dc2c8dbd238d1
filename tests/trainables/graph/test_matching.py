"""Which entities of different documents are one."""

from itertools import permutations

import pytest

from tests.graphs import content, drop, put
from trainables.graph import queries
from trainables.graph.graph import Graph
from trainables.graph.store import KnownEntity

WHO = "[World Health Organization|organisation] ([WHO|organisation|World Health Organization])"
ANNA = "[Anna Moe|person] works_for [Norvik Marine|company]"


def first_entities(graph, texts):
    for number, text in enumerate(texts):
        put(graph, str(number), f"{text} {number}")
    query = "select entity from members join documents using (text) where source = ? order by members.id"
    return [graph.database.one(query, str(number)) for number in range(len(texts))]


@pytest.mark.parametrize(
    "texts",
    [
        ["[Acme Inc.|company]", "[ACME|company]", "[Acme Incorporated|Org]"],
        ["[Dr Anna Moe|person]", "[Anna Moe|Peop]"],
        ["[Société Générale|company]", "[Societe Generale|other]"],
        ["[Seizures|disease]", "[seizure|disease]"],
        ["[cerebral haemorrhage|disease]", "[Cerebral hemorrhage|disease]"],
        [WHO, "[WHO|other]"],
        ["[U.S.|location]", "[the United States|organisation]"],
        [ANNA, "[Moe|person] works_for [Norvik Marine|company]"],
    ],
)
def test_these_are_one(graph, texts):
    assert len(set(first_entities(graph, texts))) == 1


@pytest.mark.parametrize(
    "texts",
    [
        ["[Moe|person]", "[Moe|person]", "[Anna Moe|person]", "[Jon Moe|person]"],
        [ANNA, ANNA.replace("Anna", "Jon"), ANNA.replace("Anna ", "")],
        [ANNA, "[Moe|person] works_for [Acme|company]"],
        ["[Norvik Marine|company]", "[Norvik Marine Services|company]", "[Norvik|company]"],
        ["[Norvik AS|company]", "[Norvik GmbH|company]", "[Norvik|company]"],
        ["[Jordan|location]", "[Jordan|person]", "[Jordan|company]"],
        ["[Apollo 1 1|other]", "[Apollo 11|other]", "[Apollo 12|other]"],
        ["[Governor|term]", "[Governor|term]"],
        ["[C|other]", "[C++|other]", "[C#|other]"],
        ["[किला|location]", "[कील|location]"],
        ["[World Health Organization|organisation]", "[WHO|organisation]"],
        [WHO, WHO.replace("World Health", "Welsh Harp"), "[WHO|organisation]", "[WHO|organisation]"],
    ],
)
def test_these_stay_apart(graph, texts):
    assert len(set(first_entities(graph, texts))) == len(texts)


def test_the_order_of_documents_changes_nothing_and_removal_undoes_a_match(tmp_path):
    texts = [
        ANNA,
        ANNA.replace("Anna ", ""),
        ANNA.replace("Anna", "Jon"),
        "[Norvik Marine AS|company] owns [WHO|other]",
    ]
    results = []
    for number, order in enumerate(permutations(texts)):
        with Graph(tmp_path / f"{number}.db", create=True) as graph:
            graph.database.execute("pragma synchronous = off")
            for text in (order[0], WHO, *order[1:]):
                put(graph, text, text)
            drop(graph, [WHO, texts[2]][number % 2])
            drop(graph, [texts[2], WHO][number % 2])
            results.append(content(graph))
    with Graph(tmp_path / "direct.db", create=True) as graph:
        for text in (*texts[:2], texts[3]):
            put(graph, text, text)
        assert results == [content(graph)] * 24 and len(results[0][1]) == 2


def test_a_full_name_keeps_its_id_and_a_short_one_leads_to_it(graph):
    short, full = first_entities(graph, ["[WHO|organisation]", "[World Health Organization|organisation]"])
    put(graph, "defines", WHO)
    assert graph.entity(short)["id"] == graph.entity("who")["id"] == full


def test_a_doubtful_pair_is_suggested_until_a_person_has_answered(graph):
    first_entities(graph, [ANNA, "[Moe|person] owns [Acme|company]", "[Norvik Marine|company] owns [Norvik|company]"])
    assert [(row["name"], row["other_name"]) for row in queries.all_suggestions(graph.database, graph.effects())] in (
        [("Moe", "Anna Moe")],
        [("Anna Moe", "Moe")],
    )
    graph.separate("Moe", "Anna Moe")
    assert graph.entity("Anna Moe")["suggestions"] == []


def test_a_list_of_entities_outranks_the_matching(graph):
    texts = ["[Big Blue|person]", "[IBM Corp.|company]", "[Jordan|person]", "[Jordan|location]"]
    before = first_entities(graph, texts)
    with graph.writing():
        graph.set_known(
            [KnownEntity("Q37156", "IBM", "company", ["Big Blue"]), KnownEntity("Q810", "Jordan", "country")]
        )
    assert first_entities(graph, texts) == ["Q37156", "Q37156", before[2], "Q810"]
    assert graph.entity("Big Blue")["name"] == "IBM"
    with graph.writing():
        graph.set_known([])
    assert first_entities(graph, texts) == before
