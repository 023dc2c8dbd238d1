"""A decision outranks every model, and lasts."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from tests.graphs import content, drop, facts, marked, put
from trainables import InputError
from trainables.graph import queries
from trainables.graph.graph import Graph
from trainables.graph.refresh import NOT_REJECTED

TEXT = "[Anna Moe|person] works_for [Norvik Marine|company]. [Norvik Marine|company] owns [Acme|company]."
WORKS, OWNS = ("Anna Moe", "works_for", "Norvik Marine"), ("Norvik Marine", "owns", "Acme")


def fact_id(graph, fact):
    return next(
        row["id"]
        for row in queries.facts(graph.database, "true")
        if (row["head"], row["relation"], row["tail"]) == fact
    )


def test_decisions_survive_a_changed_document_and_a_model_that_names_and_types_otherwise(graph):
    put(graph, "a", TEXT)
    graph.reject(fact_id(graph, OWNS))
    graph.correct(fact_id(graph, WORKS), relation="owns")
    graph.add_fact("Acme", "founded_in", "1999", tail_type="time")
    put(
        graph,
        "a",
        "Now: " + TEXT.replace("[Acme|company]", "[Acme|product]").replace("Moe|person", "Moe|person|Anna K. Moe"),
    )
    assert facts(graph) == {("Anna K. Moe", "owns", "Norvik Marine"), ("Acme", "founded_in", "1999")}
    assert graph.summary()["entities"] == 3


def test_an_accepted_fact_outlives_its_document_until_it_is_undone(graph):
    put(graph, "a", TEXT)
    number = graph.accept(fact_id(graph, WORKS))
    assert graph.accept(fact_id(graph, WORKS)) is None
    drop(graph, "a")
    assert facts(graph) == {WORKS}
    assert graph.undo(number) and not graph.undo(number)
    assert content(graph) == [[], [], []]
    (row,) = queries.decisions(graph.database)
    assert (row["author"], row["undone_by"], row["about"]) == ("ana", "ana", " ".join(WORKS)) and row["time"] <= row[
        "undone"
    ]


def test_a_rejection_follows_a_merge_and_a_symmetric_fact_either_way(graph):
    put(graph, "a", "[Jon Vik|person] married_to [Anna Moe|person]")
    graph.reject(graph.entity("Jon Vik")["facts"][0]["id"])
    put(graph, "b", "[Anna Vik|person] married_to [Jon Vik|person]")
    assert len(facts(graph)) == 1
    graph.merge("Anna Moe", "Anna Vik")
    assert facts(graph) == set()


def test_entities_are_merged_split_renamed_and_retyped_and_each_is_undone(graph):
    put(graph, "a", TEXT)
    put(graph, "b", "[Anna Moe|person] works_for [NM Group|company]")
    before = content(graph)
    numbers = [
        graph.merge("NM Group", "Norvik Marine"),
        graph.rename("Acme", "Acme Tools"),
        graph.retype("Acme", "brand"),
    ]
    assert [fact["witnesses"] for fact in graph.entity("Anna Moe")["facts"]] == [2]
    assert (graph.entity("acme tools")["type"], graph.entity("NM Group")["documents"]) == ("brand", 2)
    numbers.append(graph.split("Anna Moe", source="b"))
    put(graph, "b", "Changed. [Anna Moe|person] works_for [NM Group|company]")
    assert len(graph.entity("Anna Moe")["namesakes"]) == 1 and graph.entity("NM Group")["name"] == "Norvik Marine"
    with pytest.raises(InputError, match="Name one by its id"):
        graph.rename("Anna Moe", "Anna")
    for number in numbers:
        graph.undo(number)
    assert content(graph) == before


def test_entities_that_were_told_apart_are_not_joined_by_later_evidence(graph):
    put(
        graph,
        "a",
        "[WHO|organisation] owns [Acme|company]. [World Health Organization|organisation] owns [Vega|company]",
    )
    graph.separate("WHO", "World Health Organization")
    put(graph, "b", "[World Health Organization|organisation] ([WHO|organisation|World Health Organization])")
    assert ("WHO", "owns", "Acme") in facts(graph)


def test_a_short_name_that_a_person_merged_does_not_drag_in_a_later_match(graph):
    put(graph, "a", "[Moe|person] owns [Acme|company]. [Jon Moe|person] owns [Vega|company]")
    graph.merge("Moe", "Jon Moe")
    put(graph, "b", "[Anna Moe|person] works_for [Acme|company]")
    assert facts(graph) == {("Jon Moe", "owns", "Acme"), ("Jon Moe", "owns", "Vega"), ("Anna Moe", "works_for", "Acme")}


@pytest.mark.parametrize(
    ("decide", "message"),
    [
        (lambda graph: graph.accept("f0"), "no fact"),
        (lambda graph: graph.add_fact("Acme", "own", "Vega"), "Did you mean 'owns'"),
        (lambda graph: graph.add_fact("Acme", "owns", "acme"), "are the same"),
        (lambda graph: graph.merge("Acme", "Jon Moe"), "no entity 'Jon Moe'. It has 'Anna Moe'"),
        (lambda graph: graph.split("Acme", name="Acme"), "and leave others"),
        (lambda graph: graph.rename("Acme", " "), "from 1 to"),
        (lambda graph: graph.undo(7), "no decision 7"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(graph, decide, message):
    put(graph, "a", TEXT)
    before = content(graph)
    with pytest.raises(InputError, match=message):
        decide(graph)
    assert content(graph) == before and not list(queries.decisions(graph.database))


NAMES = ["Acme Tools", "Vega Motors", "Norden Bank", "Globex Foods"]
PAIRS = st.permutations(NAMES).map(lambda names: tuple(names[:2]))
SOURCES = st.sampled_from("abc")


class AgainstPlainModel(RuleBasedStateMachine):
    """The plain model is a dictionary of documents and a list of decisions, and works everything out each time."""

    def __init__(self):
        super().__init__()
        self.folder, self.documents, self.decisions = tempfile.TemporaryDirectory(), {}, {}
        self.graph = Graph(Path(self.folder.name, "graph.db"), create=True)
        self.graph.database.execute("pragma synchronous = off")
        put(self.graph, "names", " ".join(f"[{name}|company]" for name in NAMES))
        self.ids = {name: self.graph.entity(name)["id"] for name in NAMES}

    def teardown(self):
        self.graph.close()
        self.folder.cleanup()

    def root(self, name):
        merged = {}
        for action, pair in self.decisions.values():
            one, other = (self._through(merged, end) for end in pair)
            merged |= {one: other} if action == "merge" and one != other else {}
        return self._through(merged, name)

    def _through(self, merged, name):
        return self._through(merged, merged[name]) if name in merged else name

    def expected(self):
        witnesses = {}
        for pairs in set(self.documents.values()):
            for pair in {tuple(map(self.root, pair)) for pair in pairs}:
                witnesses[pair] = witnesses.get(pair, 0) + 1
        last = {tuple(map(self.root, pair)): action for action, pair in self.decisions.values() if action != "merge"}
        kept = {pair for pair in (*witnesses, *last) if last.get(pair) != "reject" and pair[0] != pair[1]}
        return {(self.ids[head], self.ids[tail]): witnesses.get((head, tail), 0) for head, tail in kept}

    def note(self, number, action, pair):
        self.decisions |= {number: (action, tuple(map(self.root, pair)))} if number else {}

    @rule(source=SOURCES, pairs=st.lists(PAIRS, max_size=3).map(tuple))
    def add(self, source, pairs):
        text = "Text. " + ". ".join(f"[{head}|company] owns [{tail}|company]" for head, tail in pairs)
        put(self.graph, source, text, marked(text))
        self.documents[source] = pairs

    @rule(source=SOURCES)
    def remove(self, source):
        drop(self.graph, source)
        self.documents.pop(source, None)

    @rule(pair=PAIRS)
    def accept(self, pair):
        if self.root(pair[0]) != self.root(pair[1]):
            self.note(self.graph.add_fact(self.ids[pair[0]], "owns", self.ids[pair[1]]), "accept", pair)

    @rule(pair=PAIRS)
    def reject(self, pair):
        ends = [self.ids[self.root(name)] for name in pair]
        if fact := self.graph.database.one("select id from facts where head = ? and tail = ?", *ends):
            self.note(self.graph.reject(fact), "reject", pair)

    @rule(pair=PAIRS)
    def merge(self, pair):
        self.note(self.graph.merge(*(self.ids[name] for name in pair)), "merge", pair)

    @rule(place=st.integers(0, 9))
    def undo(self, place):
        if self.decisions:
            self.graph.undo(number := list(self.decisions)[place % len(self.decisions)])
            del self.decisions[number]

    @invariant()
    def has_the_same_facts(self):
        rows, expected = list(queries.facts(self.graph.database, NOT_REJECTED)), self.expected()
        assert {(row["head_id"], row["tail_id"]): row["witnesses"] for row in rows} == expected
        entities = {end for pair in expected for end in pair}
        assert queries.counts(self.graph.database) == {"entities": len(entities), "facts": len(expected)}


TestAgainstPlainModel = AgainstPlainModel.TestCase
TestAgainstPlainModel.settings = settings(max_examples=60, stateful_step_count=30)
