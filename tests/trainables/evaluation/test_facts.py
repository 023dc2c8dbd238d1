"""The F1 of facts, and tables of facts as test sets."""

import pytest

from tests.trainables.data.test_entities import marked
from trainables.data.documents import Entity, Fact, Triple
from trainables.evaluation.fact_tables import read_with_table
from trainables.evaluation.labelled import LabelledTexts
from trainables.evaluation.scores import Scores
from trainables.formats.readers.columns import USUAL_COLUMNS
from trainables.support.errors import InputError

STORY = marked("[Ana Reis] left [Lima]. She joined [Acme]. Times were hard. [Oslo] grew. [Reis] left [Lima].")
ANA, LIMA, ACME, OSLO, REIS, LIMA_AGAIN = STORY.mentions


def having(*groups, **fields):
    return STORY._replace(entities=tuple(Entity(STORY.words(own[0]), None, own) for own in groups), **fields)


TRUE = having(
    *((ANA, REIS), (LIMA, LIMA_AGAIN), (ACME,), (OSLO,)),
    listed=(Fact(0, "left", 1), Fact(0, "joined", 2), Fact(1, "rivals", 3)),
    triples=(Triple(ANA, "left", LIMA), Triple(REIS, "left", LIMA_AGAIN)),
)


def scored(found, true=TRUE):
    return Scores.of_documents(LabelledTexts("test", [true]), [found], 0.5)


def test_a_true_fact_is_matched_once_so_an_entity_that_was_not_merged_costs_precision():
    triples = Triple(ANA, "left", LIMA, 0.9), Triple(REIS, "left", LIMA_AGAIN, 0.8), Triple(REIS, "joined", ACME, 0.6)
    merged, apart = (
        scored(having(*people, (LIMA, LIMA_AGAIN), (ACME,), triples=triples))
        for people in ([(ANA, REIS)], [(ANA,), (REIS,)])
    )
    assert (merged.scores.micro, apart.scores.micro) == ((2, 2, 3), (2, 3, 3))
    assert [(one.true, one.names) for one in apart.mistakes] == [(False, ("Reis", "Lima")), (True, ("Lima", "Oslo"))]
    result = merged.as_json()
    assert (result["f1"], result["facts"]["f1"], result["facts"]["precision"]) == (100, 80, 100)
    assert {kind: [*row.values()] for kind, row in result["facts"]["recall_by_kind"].items()} == {
        "within_sentence": [100, 1],
        "with_pronoun": [100, 1],
        "across_sentences": [0, 1],
    }


def test_only_a_symmetric_fact_is_right_the_other_way_round():
    found = STORY._replace(triples=(Triple(OSLO, "rivals", LIMA, 0.9),))
    assert [scored(found._replace(symmetric=own)).scores.micro.right for own in ((), ("rivals",))] == [0, 1]


@pytest.fixture
def read(tmp_path):
    (folder := tmp_path / "documents").mkdir()
    (folder / "a.txt").write_text(
        "Acme Inc. sells Zorin to us. It causes acute renal failure (ARF), and ARF brings Seizures."
    )
    (folder / "b.md").write_text("Acme sells **Zorin**.\n\n" + "Nothing happened. " * 70 + "Oslo is far.")

    def read(table, skip=False):
        (folder / "known.csv").write_text(table)
        return read_with_table(folder, folder / "known.csv", USUAL_COLUMNS, skip)

    return read


def test_a_table_marks_every_name_and_says_what_it_could_not_find(read, caplog):
    texts = read(
        "Known facts\n\nSubject;Predicate;Object;Source;Tail type\n"
        "zorin;causes;Acute Renal Failure;a;illness\nZorin;causes;seizure;documents\\A.TXT;\n"
        "Acme Inc.;sells;Zorin;b.md;\nAcme Inc.;in;US;a.txt;\nAcme Inc.;in;Oslo;c.txt;\n"
    )
    first, second = texts.documents
    assert [[*map(first.words, one.mentions)] for one in first.entities] == [
        ["Acme Inc."],
        ["Zorin"],
        ["acute renal failure", "ARF", "ARF"],
        ["Seizures"],
    ]
    assert first.entities[2].type == "illness" and (len(first.facts), len(second.facts)) == (2, 1)
    assert [(one["row"], one["reason"]) for one in texts.table["not_found"]] == [
        (7, "its source does not have 'US'"),
        (8, "no document is called 'c.txt'"),
    ]
    assert "Found 3 of the 5 facts of known.csv, in 2 of 2 documents." in caplog.text and "row 8" in caplog.text


def test_a_fact_with_no_source_needs_its_names_near_each_other_and_counts_once(read):
    texts = read("head,relation,tail\nAcme,sells,Zorin\nAcme,in,Oslo\nAcme,in,Lima\n")
    reasons = [one["reason"] for one in texts.table["not_found"]]
    assert reasons == ["no document has the two names near each other", "no document has 'Lima'"]
    first, second = texts.documents
    assert first.listed and second.listed and texts.fact_count == 1
    found = [first._replace(listed=(), triples=()), second._replace(listed=())]
    assert Scores.of_documents(texts, found, 0.5).scores.micro == (1, 1, 1)


@pytest.mark.parametrize(
    ("table", "said"),
    [
        ("from,relation,to\nAcme,sells,Zorin\n", "needs the columns head, relation and tail"),
        ("head,relation,tail\nAcme,sells,Zorin\nAcme,,Oslo\n", "row 3: it has no relation"),
        ("head,relation,tail\nBo,likes,Cy\n", "Found 0 of the 1 fact"),
    ],
)
def test_a_table_that_cannot_be_used_is_refused_with_the_cause(read, table, said):
    with pytest.raises(InputError, match=said):
        read(table)
