import random

import pytest

from tests.graphs import put
from trainables.graph.answers import Answer, Shown, record
from trainables.graph.audit import Audit
from trainables.graph.store import Reading
from trainables.support.errors import InputError


@pytest.fixture
def scored(graph):
    """200 facts. Those of `owns` score 0.9 and are all right. Those of `works_for` score 0.4, and a third are."""
    for number in range(100):
        put(
            graph,
            f"{number}",
            f"[A{number} Inc|company] owns [B{number} Inc|company] works_for [C{number} Inc|company]",
        )
    graph.database.execute("update triples set score = 0.4 where relation = 'works_for'")
    graph.database.execute("update facts set score = 0.4 where relation = 'works_for'")
    return graph


def truth(graph):
    rows = graph.database.execute("select id, relation from facts order by head")
    return {id: relation == "owns" or random.Random(id).random() < 1 / 3 for id, relation in rows}


def answer(graph, fact, is_right, is_audit=True):
    return record(graph, Answer("accept" if is_right else "reject", 2**40, [Shown(fact)], is_audit=is_audit), "ann")


def audit(graph, size):
    true = truth(graph)
    for _ in range(size):
        answer(graph, fact := Audit(graph).next_fact, true[fact])
    return Audit(graph)


def undecided_precision(graph):
    true, left = truth(graph), graph.database.column("select id from facts where status is null")
    return 100 * sum(map(true.get, left)) / len(left)


def test_it_estimates_the_undecided_facts_and_offers_a_threshold(scored):
    assert audit(scored, 9).as_json() is None
    found = audit(scored, 51)
    overall, each = found.precision(), found.by_relation()
    assert (overall.audited, overall.undecided) == (60, 140) and overall.low < undecided_precision(
        scored
    ) < overall.high
    assert each["owns"].precision == 100 and each["works_for"].high < 70
    assert found.threshold_for(80) | {"threshold": 0.45, "is_sure": True} == found.threshold_for(80)
    assert not found.threshold_for(99)["is_sure"] and found.threshold_for(101) is None


def test_what_the_queue_decides_does_not_bias_it(scored):
    true = truth(scored)
    audit(scored, 80)
    for fact in scored.database.column("select id from facts where status is null and relation = 'works_for'"):
        answer(scored, fact, true[fact], is_audit=False)
    found = Audit(scored).precision()
    assert undecided_precision(scored) == 100 and found.high == 100 and found.precision > 85


def test_answers_from_before_a_model_do_not_vouch_for_it(scored):
    assert audit(scored, 20).size == 20
    with scored.writing():
        scored.use(Reading("later", "learnt"))
    with pytest.raises(InputError, match="same model"):
        audit(scored, 1)
    scored.database.execute("update texts set reading = 'later'")
    assert Audit(scored).size == 0 and audit(scored, 12).precision().audited == 12


def test_the_exports_carry_the_figure_of_the_facts_that_they_hold(scored):
    found = audit(scored, 60)
    edges = scored.to_frames()[1]
    assert edges[edges.status == "accepted"].precision.isna().all()
    for relation, own in found.by_relation().items():
        rows = edges[(edges.relation == relation) & edges.status.isna()]
        assert {*zip(rows.precision, rows.precision_low, strict=True)} == {(round(own.precision, 1), round(own.low, 1))}
    assert scored.summary()["audit"]["audited"] == 60
