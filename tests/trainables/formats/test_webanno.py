import shutil

import pytest

from trainables.formats.readers import read_documents, read_pairs
from trainables.formats.readers.columns import Columns
from trainables.formats.sources import load_corpus
from trainables.support.errors import InputError

CORE = "de.tudarmstadt.ukp.dkpro.core.api"
# A space in a token's line stands for a tab.
PROJECT = rf"""#FORMAT=WebAnno TSV 3.3
#T_SP={CORE}.lexmorph.type.pos.POS|PosValue
#T_SP={CORE}.ner.type.NamedEntity|identifier|value
#T_RL={CORE}.syntax.type.dependency.Dependency|DependencyType|BT_{CORE}.lexmorph.type.pos.POS
#T_RL=webanno.custom.Fact|sure|label|BT_{CORE}.ner.type.NamedEntity


#Sentence.id=s1
#Text=🎉 Ana Lee left.
#Text=Oslo-Bank_2
1-1 0-2 🎉 X _ _ _ _ _ _ _
1-2 3-6 Ana N *[1] PER[1] subj 1-4 _ _ _
1-3 7-10 Lee N *[1] PER[1] _ _ _ _ _
1-4 11-16 left. V _ _ _ _ _ _ _
1-5 17-28 Oslo-Bank\_2 N *[2]|*[3] ORG[2]|A\|B[3] _ _ yes|no worked\_at|owns 1-2[1_2]|1-2[1_3]
1-5.1 17-21 Oslo _ * LOC _ _ yes in 1-5[2_0]

#Text=Bo slept
2-1 40-42 Bo N * * _ _ no knows 1-2[1_0]
2-2 43-48 slept V _ _ _ _ _ _ _
"""
ONE_LINE = "#FORMAT=WebAnno TSV 3.2\n{}\n\n\n#Text=Bo met Cy\n1-1 0-2 Bo {}\n1-2 7-9 Cy {}\n"


@pytest.fixture
def tsv(saved):
    def save(content):
        lines = (line if line[:1] == "#" else line.replace(" ", "\t") for line in content.split("\n"))
        return saved("a.tsv", "\n".join(lines))

    return save


def test_a_relation_runs_from_the_token_that_it_names(cases, triples):
    assert triples(cases / "webanno.tsv") == [("Ilse", "works_at", "Norvik")]


def test_a_project_s_entities_and_relations_are_read_and_its_grammar_is_not(tsv, caplog):
    (document,) = read_documents(tsv(PROJECT))
    assert not caplog.messages
    assert [(document.words(mention), mention.type) for mention in document.mentions] == [
        *[("Ana Lee", "PER"), ("Oslo-Bank_2", "ORG"), ("Oslo-Bank_2", "A|B"), ("Oslo", "LOC"), ("Bo", None)]
    ]
    assert [(document.words(head), name, tail.type) for head, name, tail, _ in document.triples] == [
        *[("Ana Lee", "worked_at", "ORG"), ("Ana Lee", "owns", "A|B"), ("Oslo-Bank_2", "in", "LOC")],
        ("Ana Lee", "knows", None),
    ]
    assert [document.text[start:end] for start, end in document.sentences] == [
        "🎉 Ana Lee left.\nOslo-Bank_2",
        "Bo slept",
    ]
    assert read_pairs(tsv(PROJECT)).across_sentences == 1


def test_columns_chooses_the_feature_that_holds_the_label(tsv, caplog):
    path = tsv(PROJECT.replace("|label|", "|kind|"))
    assert list(read_pairs(path).labels) == ["no", "yes"] and "--columns relation=NAME" in caplog.text
    assert list(read_pairs(path, Columns.parse("relation=kind")).labels) == ["in", "owns", "worked_at"]


@pytest.mark.parametrize(
    "layers, head, tail",
    [
        ("#T_SP=c.Name|\n#T_RL=c.met|BT_c.Name", "* _", "* 1-1"),
        (f"#T_RL=c.R|value|BT_{CORE}.segmentation.type.Token", "_ _", "met 1-1"),
        ("#T_SP=c.A|\n#T_SP=c.B|\n#T_RL=c.R|value|BT_uima.tcas.Annotation", "* _ _ _", "_ * met 1-1"),
    ],
    ids=["no features", "between tokens", "across layers"],
)
def test_other_kinds_of_layers_are_read(tsv, triples, layers, head, tail):
    assert triples(tsv(ONE_LINE.format(layers, head, tail))) == [("Bo", "met", "Cy")]


def test_a_chain_is_an_entity_and_slots_are_named_as_not_read(tsv, caplog):
    layers = "#T_SP=c.Deed|ROLE_c.Deed:who_c.Link|c.Deed\n#T_CH=c.Same|referenceType|referenceRelation"
    (document,) = read_documents(tsv(ONE_LINE.format(layers, "agent 1-2 pr[1] *->1-1", "* * pr[1] *->1-2")))
    assert not document.triples and "the slots of 'Deed' are not read" in caplog.text
    assert [[*map(document.words, entity.mentions)] for entity in document.entities] == [["Bo", "Cy"]]


@pytest.mark.parametrize(
    "old, new, cause",
    [
        ("TSV 3.3", "TSV 4", "another version"),
        ("slept V _", "slept V", "line 20 has 7 cells of annotations, but the header names 8"),
        ("43-48", "43-58", "the token on line 20 lies outside its sentence"),
        ("1-2[1_0]", "1-4", "a relation ends at token 1-4, which has no entities"),
        ("1-2[1_0]", "1-2[9_0]", "joins an entity that the text lacks"),
        ("no knows", "no *", "drawn without a label"),
        ("#Text=Bo slept", "#Text=Al saw Bo", "point at 'Al', not at 'Bo'"),
    ],
)
def test_a_fault_is_named(tsv, old, new, cause):
    with pytest.raises(InputError, match=cause):
        read_pairs(tsv(PROJECT.replace(old, new)))


def test_a_folder_of_exported_texts_is_read_as_one_file(cases, tmp_path, saved, caplog):
    for name in ("webanno.tsv", "in.pubtator", "bioc.xml", "bioc.json"):
        (tmp_path / f"{name}.txt").mkdir()
        shutil.copy(cases / name, tmp_path / f"{name}.txt")
    saved("INITIAL_CAS.tsv", "#FORMAT=WebAnno TSV 3.3\n\n\n#Text=Hello\n1-1\t0-5\tHello\t\n")
    saved("README.txt", "Our texts.")
    records = read_pairs(tmp_path).records
    assert [record.row for record in records] == [2, 3, 4, 5] and "left out 1 text" in caplog.text
    assert records[-1].fields["file"] == "webanno.tsv.txt/webanno.tsv" and len(load_corpus(str(tmp_path))[1]) == 4
    saved("pairs.csv", "text,relation\n")
    with pytest.raises(InputError, match="not one of annotated texts alone"):
        read_pairs(tmp_path)


def test_the_tabs_that_a_spreadsheet_adds_are_no_part_of_the_text(cases, saved, triples):
    lines = (cases / "webanno.tsv").read_text().replace("joined Norvik", "joined\n#Text=Norvik").splitlines()
    padded = "\n".join(line + "\t" * (6 - line.count("\t")) for line in lines)
    assert triples(saved("a.tsv", padded)) == [("Ilse", "works_at", "Norvik")]
