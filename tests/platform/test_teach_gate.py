"""Lessons that are scored on a test set, and what the registry then says of them."""

import html
import json
import re
import shlex
import shutil
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

import pytest

from platform.reports.comparison import compare_answers
from platform.teach import teach
from platform.tracking.champion import moves
from platform.tracking.store import Store
from platform.tracking.versions import aliased, find_entry
from platform.workflows.admission import Entry, admit, with_test_scores
from tests.lessons import RELATIONS, rows, write
from tests.platform.annotated import documents, write_documents
from trainables import Classifier
from trainables.recipes.outcome import Outcome


def mislabelled():
    """Enough wrong labels to outweigh eight right ones, on other sentences."""
    table = rows([18] * 3, 8)
    return [row | {"relation": RELATIONS[(RELATIONS.index(row["relation"]) + 1) % 3]} for row in table]


@pytest.fixture(scope="module")
def first(model_folder, tmp_path_factory):
    """A home in which version 1 of `news` has met the gate. The test file is then deleted."""
    folder = tmp_path_factory.mktemp("gate")
    examples = write_documents(folder / "examples.json", documents([8] * 3))
    test = write_documents(folder / "test.json", documents([10] * 3, 30))
    teach(str(model_folder), examples, name="news", all_pairs=True, test=test, home=folder / "home")
    test.unlink()
    return folder / "home"


@pytest.fixture
def store(first, tmp_path):
    """A copy, and so a home that has been moved."""
    return Store.open(shutil.copytree(first, tmp_path / "my home"))


@pytest.fixture
def at_home(command, store):
    return lambda *arguments: command(*arguments, "--home", store.home)


@pytest.fixture
def lesson(at_home):
    return lambda *arguments: at_home("teach", "--model", "models:/news@champion", "--name", "news", *arguments)


def artifacts(store, version):
    run = store.client.get_run(store.client.get_model_version("news", str(version)).run_id)
    return Path(url2pathname(urlparse(run.info.artifact_uri).path))


def section(store, version, name):
    """The text of a part of its review page."""
    found = re.search(
        f'<section id="{name}".*?</section>', (artifacts(store, version) / "review.html").read_text(), re.S
    )
    return " ".join(html.unescape(re.sub("<.*?>", " ", found[0])).split())


def test_a_version_with_negatives_leads_with_f1(at_home, store):
    shown = json.loads(at_home("registry", "show", "news", "--json").stdout)
    tested, own = shown["f1_scores"]
    assert shown["aliases"] == ["challenger", "champion"] and shown["gate"].startswith("made champion: F1 ")
    assert tested["measured_on"] == shown["test_set"] == "180 pairs in 30 sentences of test.json"
    assert shown["accuracies"][0]["measured_on"] == own["measured_on"]
    assert f"F1 {tested['f1']:.1f} (95% interval" in at_home("registry", "list").stdout
    assert f"F1 {tested['f1']:.2f}" in moves(store, "news")[0].reason
    version = store.client.get_model_version("news", "1")
    run = store.client.get_run(version.run_id).data
    assert (run.metrics["test_f1"], run.metrics["f1"]) == (tested["f1"], own["f1"])
    assert {"--examples", "--test"} <= set(shlex.split(run.tags["command"]))
    assert version.description.index("### F1") < version.description.index("### Accuracy")
    page = (artifacts(store, 1) / "review.html").read_text()
    assert page.index("<h2>F1</h2>") < page.index("<polyline") < page.index("<h2>Accuracy</h2>")


def test_a_worse_lesson_is_refused_and_can_be_compared_and_promoted(command, at_home, lesson, store, tmp_path):
    done = lesson("--examples", write(tmp_path / "wrong.csv", mislabelled()))
    assert done.returncode == 0 and "Gate: not promoted: F1 " in done.stdout and "@champion" not in done.stdout
    assert (aliased(store, "news", "champion"), aliased(store, "news", "challenger")) == (1, 2)

    compared = json.loads(at_home("registry", "compare", "news", "champion", 2, "--json").stdout)
    gate = json.loads(find_entry(store, "news", "2").tags["gate"])
    assert [compared["gain"], *compared["interval"]] == gate["gain"] and compared["interval"][1] < 0
    assert compared["gain"] == compared["b"]["f1"] - compared["a"]["f1"]
    assert list(compared["by_relation"]) == RELATIONS[:3] and ", worse; " in gate["reason"]
    assert "the challenger is worse" in section(store, 2, "gate")
    assert store.client.get_model_version("news", "2").tags["gain"].endswith("on v1, worse")
    worst = min(compared["by_relation"].values(), key=lambda row: row["gain"])
    assert f"{worst['a']:.1f} {worst['b']:.1f} {worst['gain']:+.1f}" in section(store, 2, "changes")
    other = write(tmp_path / "other.csv", rows([5] * 3, 30))
    assert at_home("registry", "compare", "news", 2, 1, "--test", other).stdout.startswith(
        "Version 1 minus version 2: +"
    )

    assert command(*shlex.split(done.stdout.splitlines()[-1])[1:]).returncode == 0
    assert aliased(store, "news", "champion") == 2


def test_a_relation_that_the_test_set_lacks_is_listed_as_untested(at_home, lesson, store, tmp_path):
    new = RELATIONS[3]
    assert lesson("--examples", write(tmp_path / "new.csv", rows([0, 0, 0, 6]))).returncode == 0
    assert new in section(store, 2, "untested") and new not in section(store, 2, "f1-relations")
    card = store.client.get_model_version("news", "2").description
    assert f"- `{new}`" in card.partition("### Untested relations")[2].partition("###")[0]
    compare = "registry", "compare", "news", "news/1", "models:/news/2"
    assert json.loads(at_home(*compare, "--json").stdout)["untested"] == [new]
    scored = at_home("score", "--model", "models:/news/2", write(tmp_path / "test.csv", rows([5] * 3, 30)))
    for done in (at_home(*compare), scored):
        assert f"Untested, with no example in the test set: {new}" in done.stdout


def test_a_lessons_page_and_card_count_pairs(store):
    assert "Relation Pairs Accuracy" in section(store, 1, "relations")
    assert "Sentences" not in (artifacts(store, 1) / "review.html").read_text()


@pytest.mark.parametrize(("name", "version"), [("news", 2), ("production", 1)])
def test_a_copy_by_mlflows_promote_button_is_named_as_one(command, at_home, store, name, version):
    card = store.client.copy_model_version("models:/news/1", name).description
    shown = json.loads(at_home("registry", "show", f"{name}/{version}", "--json").stdout)
    assert (shown["copy_of"], shown["aliases"], shown["gate"]) == ("models:/news/1", [], None)
    assert shown["f1_scores"] == json.loads(at_home("registry", "show", "news", 1, "--json").stdout)["f1_scores"]
    assert "copy of models:/news/1" in at_home("registry", "list", name).stdout
    assert store.load(f"models:/{name}/{version}").relations == RELATIONS[:3]
    assert "only copies a version" in card and "relatune registry promote news 1 --home " in card

    store.client.delete_model_version("news", "1")
    assert "copy of models:/news/1" in at_home("registry", "list", name).stdout


def test_an_episodic_search_under_a_taught_name_is_refused_at_its_start(at_home, store):
    done = at_home("tune", "--space", "apn_lw_jrl", "--model-name", "news")
    assert done.returncode == 2 and "news holds taught or fine-tuned classifiers" in done.stderr
    assert not (store.home / "searches").exists() and not (store.home / "ray.log").exists()


def test_lessons_go_on_under_a_name_that_also_holds_an_episodic_challenger(lesson, store, tmp_path):
    stray = store.client.create_model_version("news", "nowhere", tags={"split_hash": "of a search on episodes"})
    store.client.set_registered_model_alias("news", "challenger", stray.version)
    done = lesson("--examples", write(tmp_path / "more.csv", rows([1], 10)), "--json")
    assert json.loads(done.stdout)["model"]["version"] == 3


def test_a_tie_is_promoted_and_a_new_test_set_replaces_the_old(at_home, lesson, tmp_path):
    result = json.loads(lesson("--test", write(tmp_path / "new.csv", rows([5] * 3, 30)), "--json").stdout)
    assert result["model"]["aliases"] == ["challenger", "champion"] and "+0.00 points" in result["gate"]
    scored = at_home("score", "--model", "models:/news/2", tmp_path / "new.csv", "--json")
    assert result["test"] == json.loads(scored.stdout)
    assert "of new.csv" in at_home("registry", "compare", "news", 1, 2).stdout


def test_what_is_lost_never_opens_the_gate(lesson, store, tmp_path):
    more = write(tmp_path / "more.csv", rows([1], 10))
    (artifacts(store, 1) / "test-set.json").write_text("{")
    done = lesson("--examples", more)
    assert done.returncode == 2 and "Cannot read the test set" in done.stderr and "--test FILE" in done.stderr

    shutil.move(artifacts(store, 1) / "model/artifacts/classifier", tmp_path / "rescued")
    shutil.copytree(artifacts(store, 1) / "texts", tmp_path / "rescued", dirs_exist_ok=True)
    done = lesson("--model", "rescued", "--test", write(tmp_path / "new.csv", rows([5] * 3, 30)), "--json")
    result = json.loads(done.stdout)
    assert result["model"] == {"name": "news", "version": 2, "aliases": ["challenger"]}
    assert "cannot compete with version 1" in result["gate"]
    assert "could not be compared with version 1" in section(store, 2, "gate")


def test_without_a_test_set_a_worse_lesson_is_champion_and_warns(command, at_home, lesson, store, tmp_path):
    store.client.delete_registered_model_tag("news", "test_set")
    done = lesson("--model", "models:/news/1", "--examples", write(tmp_path / "wrong.csv", mislabelled()), "--json")
    result = json.loads(done.stdout)
    assert (result["model"]["aliases"], result["gate"], "test" in result) == (["champion"], None, False)
    assert "looks worse than version 1" in done.stderr and "F1 fell" in done.stderr
    assert command(*shlex.split(done.stderr.splitlines()[-1])[1:]).returncode == 0
    assert aliased(store, "news", "champion") == 1
    refused = at_home("registry", "compare", "news", 1, 2)
    assert refused.returncode == 2 and "news has no test set" in refused.stderr


def test_a_lessons_page_names_its_rows_its_base_and_the_version_that_it_replaced(lesson, store, tmp_path):
    store.client.delete_registered_model_tag("news", "test_set")
    table = rows([20] * 3, 10)
    table[0]["relation"] = RELATIONS[1]
    result = json.loads(lesson("--examples", write(tmp_path / "more.csv", table), "--json").stdout)
    assert result["suspects"] and all(one["source"] in section(store, 2, "suspects") for one in result["suspects"])
    assert "more.csv, row " in section(store, 2, "mistakes")
    assert (
        "Against version 1" in (compared := section(store, 2, "predecessor")) and "F1 on the 144 examples" in compared
    )
    facts, taught = section(store, 2, "model"), store.load("models:/news/2")
    assert "Base model models:/news/1" in facts and "--model models:/news/1 " in section(store, 2, "commands")
    assert taught.examples.corpus.hash[:16] in facts and taught.origin["data_hash"][:16] not in facts
    run = store.client.get_run(store.client.get_model_version("news", "2").run_id).info
    assert run.run_name == "version 2 of news" and run.experiment_id != store.experiment()


def test_a_page_says_why_it_has_no_comparison(at_home, store, model_folder, tmp_path):
    store.client.delete_registered_model_tag("news", "test_set")
    at_home(
        "teach", "--model", model_folder, "--examples", write(tmp_path / "a.csv", rows([2, 2], 20)), "--name", "news"
    )
    assert "no comparison, because no example was tested by both" in section(store, 2, "predecessor")


def test_a_version_that_would_win_but_is_left_for_review_says_so(store):
    model, run = store.load("models:/news/1"), store.client.create_run(store.experiment()).info.run_id
    outcome = with_test_scores(store, "news", Outcome(model), None)
    assert admit(store, "news", Entry(outcome, run, for_review=True)).aliases == ["challenger"]
    page = (artifacts(store, 2) / "review.html").read_text()
    assert "<strong>Left for review</strong>" in page and "registry promote news 2" in page


def test_the_gate_meets_a_champion_that_another_home_has_promoted_meanwhile(store, model_folder):
    def register(model, **options):
        run = store.client.create_run(store.experiment()).info.run_id
        return admit(store, "news", Entry(with_test_scores(store, "news", Outcome(model), None), run, **options))

    def overtaken(review):
        store.client.set_registered_model_alias("news", "champion", "1")
        return review

    poor = Classifier.load(model_folder).teach(mislabelled())
    store.client.set_registered_model_alias("news", "champion", str(register(poor).version))
    late = register(poor, about_run=overtaken)  # which ties with the champion that it first meets
    assert aliased(store, "news", "champion") == 1 and "against version 1" in late.verdict


def answers(right=0, wrong=0, rejected=0, negatives=0):
    given = ["a"] * right + ["b"] * wrong + [None] * rejected
    found = {("a", ((str(n),), (0, 1), (0, 1))): answer for n, answer in enumerate(given)}
    return found | {(None, ((f"negative {n}",), (0, 1), (0, 1))): None for n in range(negatives)}


@pytest.mark.parametrize(
    ("before", "now", "found"),
    [
        (answers(20), answers(15, wrong=5), ("accuracy", 100, 75, 20)),
        (answers(20), answers(19, wrong=1), None),  # noise
        (answers(20), answers(20, wrong=20), None),  # only the new examples are hard
        (answers(20), answers(12, rejected=8, negatives=50), None),  # it has learned to answer none
        (answers(20, negatives=50), answers(5, rejected=15, negatives=500), ("F1", 100, 40, 70)),
        ({}, answers(0, wrong=5), None),
    ],
)
def test_lessons_are_compared_on_like_terms(before, now, found):
    compared = compare_answers(before, now)
    assert (compared[:4] if compared and compared.looks_worse else None) == found


def test_all_pairs_teaches_the_unrelated_pairs_under_the_models_none_label(command, model_folder, tmp_path):
    files = [write_documents(tmp_path / f"{start}.json", documents([4] * 2, start)) for start in (0, 4)]
    run = ["teach", "--all-pairs", "--out", "taught", "--json", "--examples"]
    command(*run, files[0], "--model", model_folder, "--none-label", "NA")
    done = command(*run, files[1], "--model", "taught", "--test", files[0])
    result, taught = json.loads(done.stdout), Classifier.load(tmp_path / "taught")
    assert (result["none_label"], taught.examples.counts["NA"], result["threshold"]) == ("NA", 80, taught.threshold)
    assert (result["f1"], result["accuracy"]) == (taught.report().scores.micro.f1, taught.report().accuracy)
    assert result["test"]["unrelated"] == 40 and "flatters" in done.stderr and "adds nothing" not in done.stderr


def test_all_pairs_adds_nothing_to_a_table_whose_f1_is_its_accuracy(command, model_folder, tmp_path):
    file = write(tmp_path / "examples.csv", rows([4] * 3))
    done = command("teach", "--model", model_folder, "--examples", file, "--all-pairs", "--json")
    result = json.loads(done.stdout)
    assert "--all-pairs adds nothing" in done.stderr and result["none_label"] is None
    assert result["precision"] == result["recall"] == result["f1"] == result["accuracy"]
    assert result["f1_interval"] == result["interval"]


def test_relations_with_no_examples_are_registered_with_no_figures(at_home, model_folder, tmp_path):
    file = write(
        tmp_path / "relations.csv", [{"relation": name, "description": name} for name in ("guards", "founded")]
    )
    done = at_home("teach", "--model", model_folder, "--relations", file, "--name", "named", "--json")
    result = json.loads(done.stdout)
    assert (result["relations"], result["f1"], result["f1_interval"]) == (["founded", "guards"], None, None)
    assert "not scored" in at_home("registry", "list", "named").stdout
