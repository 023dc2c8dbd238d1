"""The readers keep entities, and the facts between them."""

import json

import pytest

from tests.extraction import stories, write_lines
from trainables.evaluation.labelled import LabelledTexts
from trainables.formats.readers import parse_relation_specs, read_pairs
from trainables.support.errors import InputError

PUBTATOR = """1|t|Zorin and kidney failure.
1|a|We gave Zorin. Later, renal damage and heart or lung pain came.
1\t0\t5\tZorin\tChemical\tC1
1\t10\t24\tkidney failure\tDisease\tD1
1\t34\t39\tZorin\tChemical\tC1
1\t48\t60\trenal damage\tDisease\tD1
1\t65\t83\theart or lung pain\tDisease\tD2|D3
1\tCID\tC1\tD1
1\tCID\tC1\tD3
"""


def entities(document):
    return [[*map(document.words, entity.mentions)] for entity in document.entities]


def facts(document):
    return [(document.entities[h].name, name, document.entities[t].name) for h, name, t, _ in document.facts]


def test_a_concept_is_one_entity_whatever_its_ids_and_names(saved):
    (document,) = LabelledTexts.read(saved("a.pubtator", PUBTATOR)).documents
    assert entities(document) == [["Zorin", "Zorin"], ["kidney failure", "renal damage"], ["heart or lung pain"]]
    assert facts(document) == [("Zorin", "CID", "kidney failure"), ("Zorin", "CID", "heart or lung pain")]


def test_the_same_in_bioc(cases):
    pubtator, bioc = (LabelledTexts.read(cases / name).documents[0] for name in ("in.pubtator", "bioc.xml"))
    assert pubtator.listed and bioc.entities and len(bioc.facts) == len({triple[:3] for triple in bioc.triples})


def test_a_cluster_brings_its_pronouns_but_makes_no_more_pairs(tmp_path):
    (row,) = stories(1)
    (document,) = LabelledTexts.read(path := write_lines(tmp_path / "a.jsonl", [row])).documents
    name, pronoun, short = entities(document)[0]
    assert (pronoun, name.split()[0]) == ("She", short) and "She" not in map(document.words, document.mentions)
    assert [fact[1] for fact in facts(document) if name in fact] == ["born_in", "partner", "works_for"]
    assert len(read_pairs(path, none_label="none").records) == 4


@pytest.mark.parametrize(("label", "expected"), [("Equiv", []), ("Rivals", [("Big Blue", "Rivals", "IBM")])])
def test_a_brat_equivalence_is_one_entity_or_else_one_symmetric_fact(saved, label, expected):
    saved("a.txt", "Big Blue, or IBM, grew. It hired Ana.")
    marks = "T1\tOrg 0 8\tBig Blue\nT2\tOrg 13 16\tIBM\nT3\tPer 33 36\tAna\nR1\thired Arg1:T2 Arg2:T3\n"
    (document,) = LabelledTexts.read(saved("a.ann", f"{marks}*\t{label} T1 T2\n")).documents
    assert facts(document) == [*expected, ("IBM" if expected else "Big Blue", "hired", "Ana")]


def test_an_article_that_docred_stores_as_one_sentence_is_split(tmp_path):
    tokens = ["Ana", "left", "Lima", "."] * 60
    ends = [[{"sent_id": 0, "pos": [at, at + 1], "type": "x"} for at in range(first, 240, 4)] for first in (0, 2)]
    row = {"sents": [tokens], "vertexSet": ends, "labels": [{"h": 0, "t": 1, "r": "left"}]}
    (document,) = LabelledTexts.read(write_lines(tmp_path / "a.jsonl", [row])).documents
    assert len(document.sentences) == len(document.triples) == 60 and facts(document) == [("Ana", "left", "Lima")]


def test_a_test_set_with_facts_is_stored_whole_under_a_new_number(saved):
    texts = LabelledTexts.read(saved("a.pubtator", PUBTATOR)).with_symmetric(["CID"])
    assert json.loads(texts.to_json())["format"] == 2
    assert LabelledTexts.load(saved("set.json", texts.to_json())).documents == texts.documents


def test_a_relation_is_declared_symmetric_in_its_table():
    rows = [
        {"relation": name, "description": "", "Symmetric": said}
        for name, said in (("a", "Yes"), ("b", ""), ("c", True))
    ]
    assert [spec.symmetric for spec in parse_relation_specs(rows).values()] == [True, False, True]
    with pytest.raises(InputError, match="symmetric must be yes, no or blank"):
        parse_relation_specs([{"relation": "a", "description": "", "symmetric": "both"}])


@pytest.mark.parametrize(("file", "expected"), [("cdr/dev.pubtator", 1012), ("dwie/dev.json", 2620)])
def test_real_files_keep_all_their_facts(shared, file, expected):
    assert LabelledTexts.read(shared / "annotated" / file).fact_count == expected
