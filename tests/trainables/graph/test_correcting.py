"""The page's answers, the queue of questions, and what a model is taught by them."""

from dataclasses import replace

import numpy as np
import pytest

from tests.graphs import drop, facts, put
from trainables.graph import queries, views
from trainables.graph.answers import Answer, ConflictError, Shown, record
from trainables.graph.decisions import Passage, Place
from trainables.graph.lessons import lessons
from trainables.graph.pool import Pool
from trainables.graph.queue import Queue
from trainables.support.errors import InputError

TEXT = "[Anna Moe|person] works_for [Norvik|company] owns [Fjord Air|company]. Since May, Per Holt has led Norvik."


@pytest.fixture
def small(graph):
    put(graph, "a", TEXT)
    return graph


def say(graph, action, relation_of=None, since=2**40, **more):
    ids = graph.database.column("select id from facts where relation = ?", relation_of)
    return record(graph, Answer(action, since, [*map(Shown, ids)], **more), "ann")


def place(graph, head, tail):
    spans = ((TEXT.rindex(words), TEXT.rindex(words) + len(words)) for words in (head, tail))
    return Place(views.passage_at(graph.database, "a", 0).text, *spans)


def taught(graph):
    def named(document, triples):
        return {(document.words(t.head), t.relation, document.words(t.tail)) for t in triples}

    return [(one.partial, named(one, one.triples), named(one, one.rejected)) for one, _ in lessons(graph)]


def test_a_marked_fact_has_its_words_as_evidence_until_the_document_goes(small):
    say(small, "add", relation="works_for", place=place(small, "Per Holt", "Norvik"))
    (fact,) = small.entity("Per Holt")["facts"]
    assert fact["tail_id"] == small.entity("Norvik")["id"]
    assert fact["evidence"][0]["sentence"] == "Since May, Per Holt has led Norvik."
    drop(small, "a")
    assert not small.entity("Per Holt")["facts"][0]["evidence"] and not lessons(small)


@pytest.mark.parametrize("head", [(5, 2), (-1, 4), (0, 10**6), (5, 6)])
def test_marks_outside_the_words_are_refused(small, head):
    with pytest.raises(InputError):
        say(small, "add", relation="owns", place=place(small, "Per Holt", "Norvik")._replace(head=head))


def test_only_a_complete_passage_makes_undecided_pairs_false(small):
    say(small, "turn", "owns")
    turned = {("Fjord Air", "owns", "Norvik")}, {("Norvik", "owns", "Fjord Air")}
    assert taught(small) == [(True, *turned)]
    number = say(small, "complete", "works_for", passage=views.passage_at(small.database, "a", 0))
    assert taught(small) == [(False, turned[0] | {("Anna Moe", "works_for", "Norvik")}, turned[1])]
    with small.writing():
        small.remember("relations", ["works_for", "owns", "sued"])
    assert [is_partial for is_partial, *_ in taught(small)] == [True]  # nobody has looked for the new relation
    small.undo(number)
    assert taught(small) == [(True, *turned)]


def test_a_rejection_still_teaches_once_the_model_has_stopped_finding_it(small):
    say(small, "reject", "owns")
    small.database.execute("delete from triples")
    assert taught(small) == [(True, set(), {("Norvik", "owns", "Fjord Air")})]


def test_marked_words_replace_the_mention_that_they_overlap(small):
    say(small, "add", relation="owns", place=place(small, "Fjord", "Per Holt"))
    ((document, _),) = lessons(small)
    assert "Fjord" in (names := [*map(document.words, document.mentions)]) and "Fjord Air" not in names


def test_a_stale_tab_overwrites_nothing(small):
    seen = say(small, "reject", "owns")
    with pytest.raises(ConflictError, match="ann has just decided otherwise"):
        say(small, "accept", "owns", since=0)
    with pytest.raises(ConflictError):
        say(small, "complete", "owns", since=0, passage=views.passage_at(small.database, "a", 0))
    assert small.last_decision == seen and say(small, "accept", "works_for", since=0)
    assert say(small, "accept", "owns", since=seen) and len(facts(small)) == 2
    say(small, "rename", entity="Norvik", other="Norvik ASA")
    with pytest.raises(ConflictError):
        say(small, "rename", entity="Norvik", other="Norvik AS", since=seen)


def test_the_queue_mixes_facts_and_passages_and_asks_nothing_twice(graph):
    for number in range(6):
        put(graph, f"{number}", f"[A{number} Inc|company] owns [B{number} Inc|company]")
    queue, asked = Queue(Pool.draw(graph.database, ())), []
    assert queue.next(graph, graph.effects(), [first := queue.next(graph, graph.effects())]) not in (first, None)
    while question := queue.next(graph, graph.effects()):
        asked.append(question)
        is_passage = isinstance(question, Passage)
        answer = Answer("complete", 99, passage=question) if is_passage else Answer("accept", 99, [Shown(question)])
        record(graph, answer, "ann")
    assert len(set(asked)) == len(asked) == 12
    assert [isinstance(one, Passage) for one in asked[:6]] == [False, False, True] * 2


def test_an_answer_moves_the_candidates_whose_states_are_like_it(graph):
    for number in range(4):
        put(graph, f"{number}", f"[A{number} Inc|company] owns [B{number} Inc|company]")
    states = np.repeat(np.eye(2, dtype=np.float32)[[0, 0, 1, 1], None], 3, axis=1)
    queue = Queue(replace(Pool.draw(graph.database, ()), states=states))
    (before, unsure), (after, surer) = queue.refit({}), queue.refit({0: False})
    assert after[1] < after[2] == pytest.approx(after[3]) and after[2] < before[2] and surer[1] < surer[2] < unsure[2]


def test_facts_are_searched_filtered_and_sorted(small):
    put(small, "b", "[Per Øye|person] works_for [100% Oil|company]")
    say(small, "reject", "owns")

    def heads(**wanted):
        return [fact["head"] for fact in views.fact_list(small.database, views.Filter(**wanted))["facts"]]

    assert heads(sort="source") == ["Anna Moe", "Per Øye"] and heads(decision="rejected") == ["Norvik"]
    assert heads(words="%") == heads(words="per øye") == heads(source="b") == ["Per Øye"] and not heads(least=0.95)
    assert heads(entity=queries.find(small.database, "Norvik")[0]["id"], relation="works_for") == ["Anna Moe"]
    assert [one["name"] for one in views.search(small.database, "orvi")] == ["Norvik"]
