import json

import pytest
import torch

from tests.extraction import annotated, write_lines
from tests.lessons import RELATIONS, rows, texts, write
from tests.spaces import tiny_bert
from trainables import Classifier
from trainables.recipes.distill.task import vectors_from


@pytest.fixture(scope="module")
def teacher(model_folder, tmp_path_factory):
    """It knows types and none, from all pairs of some annotated texts."""
    folder = tmp_path_factory.mktemp("teacher")
    Classifier.load(model_folder).teach(write_lines(folder / "a.jsonl", annotated(24)), all_pairs=True).save(
        folder / "m"
    )
    return folder / "m"


@pytest.fixture
def distill(command, teacher, tmp_path):
    write_lines(tmp_path / "texts.jsonl", annotated(400))
    write_lines(tmp_path / "test.jsonl", annotated(60, seed=1))
    return lambda verb, *more: command(verb, "--space", "distill", "--data", "texts.jsonl", "--json", *more)


def test_a_student_answers_as_its_teacher_and_is_an_ordinary_model(distill, command, teacher, tmp_path):
    done = distill("train", "--from", teacher, "--out", "student", "--test", "test.jsonl", "--val", "test.jsonl")
    result, student = json.loads(done.stdout), Classifier.load(tmp_path / "student")
    assert result["agreement"] > 95 and result["test"]["f1"] > result["teacher_f1"] - 3
    assert json.loads(command("score", "--model", "student", "test.jsonl", "--json").stdout) == result["test"]
    assert (student.relations, student.threshold) == ((own := Classifier.load(teacher)).relations, own.threshold)
    row = {"text": "<e1>Ana Reis</e1> works for <e2>Acme</e2>.", "head_type": "person", "tail_type": "company"}
    answers = student.predict([row, row | {"tail_type": "person"}, row["text"]])
    assert [answer.relation for answer in answers] == ["works_for", "no_relation", "works_for"]
    assert len(student.teach(rows([3])).predict(texts([1]), top=9)[0].top) == len(student.relations) + 2
    assert len(student.teach(rows([3, 3]), remove=student.examples.names).relations) == 2  # as with --support
    registered = command("teach", "--model", "student", "--test", "test.jsonl", "--name", "fast", "--json")
    assert json.loads(registered.stdout)["test"] == result["test"]


def test_a_lesson_keeps_what_a_student_learnt_from_its_teacher(command, model_folder, tmp_path):
    Classifier.load(model_folder).teach(rows([2, 2, 2])).save(tmp_path / "teacher")
    write(tmp_path / "pairs.csv", rows([36] * 3, start=2))
    command("train", "--space", "distill", "--from", "teacher", "--data", "pairs.csv", "--out", "student")
    student, asked = Classifier.load(tmp_path / "student"), texts([8] * 3)

    def drift(model):
        answers = zip(*(one.predict(asked, top=9) for one in (student, model)), strict=True)
        return sum(abs(score - dict(new.top)[name]) for old, new in answers for name, score in old.top)

    write(tmp_path / "lesson.csv", rows([1], start=2))
    command("teach", "--model", "student", "--examples", "lesson.csv", "--out", "taught")
    taught = Classifier.load(tmp_path / "taught")
    assert drift(taught) < 0.75 * drift(student.with_examples(taught.examples))  # which fits a new head
    more = taught.teach(rows([0, 0, 0, 10]), remove=RELATIONS[0])
    assert [answer.relation for answer in more.predict(texts([0, 1, 1, 1], 1))] == RELATIONS[1:4]


def test_it_learns_the_teachers_answers_and_not_the_files_labels(command, model_folder, tmp_path):
    (taught := Classifier.load(model_folder).teach(rows([3, 3, 3, 3]))).save(tmp_path / "teacher")
    write(tmp_path / "pairs.csv", [row | {"relation": "wrong"} for row in rows([30] * 4, start=3)])
    command("train", "--space", "distill", "--from", "teacher", "--data", "pairs.csv", "--out", "student")
    asked = texts([4] * 4, start=34)
    answers = zip(Classifier.load(tmp_path / "student").predict(asked), taught.predict(asked), strict=True)
    assert sum(own.relation == other.relation for own, other in answers) >= 12
    assert None in dict(Classifier.load(tmp_path / "student").predict(asked[:1], top=9)[0].top)


def test_a_mistake_is_named(distill, teacher, model_folder, tmp_path):
    assert "Name one teacher" in distill("train", "--out", "m").stderr
    assert "Name one teacher" in distill("tune", "--from", teacher, "--from", model_folder).stderr
    assert "has not been taught" in distill("train", "--from", model_folder, "--out", "m").stderr
    write_lines(tmp_path / "texts.jsonl", annotated(50))
    assert "at least 100 sentences" in distill("train", "--from", teacher, "--out", "m").stderr
    assert not (tmp_path / "m").exists()


def test_a_transformers_pieces_give_word_vectors():
    from relatune.starters.weights import untrained

    vectors = vectors_from(untrained(tiny_bert()), {"globex", "\u200b"})
    table = torch.nn.functional.normalize(torch.from_numpy(vectors.table))
    cat, dog, paris, _ = (table[vectors.words.index(word)] for word in ("cat", "dog", "paris", "globex"))
    assert cat @ dog > cat @ paris + 0.1 and table.isfinite().all()


@pytest.mark.slow
def test_a_search_on_two_workers_registers_the_student_that_one_process_trains(distill, command, teacher, two_cpus):
    options = "--from", teacher, "--test", "test.jsonl", "--set", "distill.passes=2"
    alone = json.loads(distill("train", *options, "--out", "m").stdout)
    found = json.loads(distill("tune", *options, "--trials", 1, "--workers", 2, "--name", "a").stdout.splitlines()[-1])
    assert "champion" in found["model"]["aliases"] and found["test"]["f1"] == pytest.approx(alone["test"]["f1"], abs=1)
    assert json.loads(command("tune", "--resume", "a", "--json").stdout.splitlines()[-1]) == found
    assert found["agreement"] > 80
