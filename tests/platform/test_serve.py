import json
import socket

import psutil
import pytest
import requests

from tests.browser import CHROMIUM, tab
from tests.extraction import FACTS, SENTENCE, facts
from tests.lessons import rows, texts, write
from tests.serving import callers, eventually, serving
from trainables import Classifier
from trainables.models.extractor.extractor import Extractor

pytestmark = pytest.mark.slow
TEXTS, TOKEN = texts([2, 2, 2]), {"Authorization": "Bearer open-sesame"}
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def taught(model_folder, tmp_path_factory):
    Classifier.load(model_folder).teach(rows([4, 4, 4])).save(folder := tmp_path_factory.mktemp("served") / "mine")
    return folder


@pytest.fixture(scope="module")
def classifier(taught):
    with serving("--model", taught) as server:
        yield server


@pytest.fixture(scope="module")
def extractor(extractor_folder):
    with serving("--model", extractor_folder, RELATUNE_TOKEN="open-sesame") as server:
        yield server


def test_answers_are_those_of_predict_and_a_bad_row_fails_alone(classifier, taught):
    bad = [{"id": "b", "text": "A secret.", "head": "hidden", "tail": "A"}, ["secret"], {"id": [1], "text": TEXTS[0]}]
    response = classifier.post("predict", [{"id": 7, "text": TEXTS[0]}, *bad, *TEXTS[1:]], top=2, nearest=True)
    (first, *others), model = response.json()["answers"], response.json()["model"]
    wanted = [answer.as_json() for answer in Classifier.load(taught).predict(TEXTS, top=2, nearest=True)]
    assert [first, *others[3:]] == [{"id": 7} | wanted[0], *({"id": None} | own for own in wanted[1:])]
    assert [[*own] for own in others[:3]] == [["id", "error"]] * 3 and others[0]["id"] == "b"
    assert "secret" not in response.text and "hidden" not in response.text
    assert classifier.get("health").json() == {"status": "ok", "model": model} and model["name"] == "mine"
    assert classifier.metric('relatune_rows_total{outcome="bad"}') >= 3


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ('{"rows": ["secret"', 400, "Send JSON"),
        ('["secret"]', 400, "Send JSON"),
        ('{"rows": "secret"}', 400, "'rows': Input should be a valid list"),
        ('{"rows": ["secret"], "treshold": 1}', 400, "'treshold'"),
        ('{"rows": ["secret"], "threshold": NaN}', 400, "'threshold'"),
        ('{"rows": ' + "[" * 100_000, 400, "parsing"),
        (json.dumps({"rows": ["secret"] * 1001}), 413, "1,000 rows"),
        ("secret" * 200_000, 413, "1,048,576 bytes"),
        (iter([b"secret" * 100_000] * 2), 413, "1,048,576 bytes"),
    ],
    ids=range(9),
)
def test_a_faulty_request_is_told_why_and_not_repeated(classifier, body, status, cause):
    response = requests.post(f"{classifier.url}predict", body, headers={"Content-Type": "application/json"})
    assert response.status_code == status and cause in response.json()["error"] and "secret" not in response.text


def test_an_extractor_gives_triples_and_entities_to_those_with_the_token(extractor, extractor_folder):
    found, odd, bad = extractor.post("extract", [{"id": "a", "text": SENTENCE}, "\ud800", 5], TOKEN).json()["answers"]
    assert [{"source": 0, **row} for row in found["triples"]] == Extractor.load(extractor_folder).extract([SENTENCE])
    entity = {"entity_name": "Lena Holt", "entity_id": found["triples"][0]["head_id"]}
    assert found["entities"][0] == {"entity": "Lena Holt", "type": "person", "start": 0, "end": 9, **entity}
    assert facts(found["triples"]) == FACTS and not odd.get("triples") and "error" in bad
    assert extractor.post("extract", ["a" * 100_001], TOKEN).status_code == 413
    assert extractor.post("predict", TEXTS, TOKEN).json() == {"error": "This model answers at /extract."}
    for headers in (None, {"Authorization": "Bearer öpen"}):
        assert extractor.post("extract", [SENTENCE], headers).status_code == 401
    assert [extractor.get(route).status_code for route in ("metrics", "health")] == [401, 200]


def test_with_no_token_it_keeps_to_loopback(classifier, command, taught, model_folder):
    assert classifier.get("health", headers={"Host": "example.test"}).status_code == 403
    assert "RELATUNE_TOKEN" in command("serve", "--model", taught, "--host", "0.0.0.0").stderr
    with socket.create_server(("127.0.0.1", 0)) as busy:
        assert "Cannot listen" in command("serve", "--model", taught, "--port", busy.getsockname()[1]).stderr
    assert "not been taught" in command("serve", "--model", model_folder, "--port", 0).stderr


def test_it_follows_the_champion_and_drops_no_request(command, taught, tmp_path):
    lesson = "teach", "--model", taught, "--name", "mine", "--examples"
    command(*lesson, write(tmp_path / "a.csv", rows([5])))
    with serving("--model", "models:/mine@champion") as server, callers(lambda: server.post("predict", TEXTS)) as heard:
        eventually(lambda: heard)
        command(*lesson, write(tmp_path / "b.csv", rows([6])))
        eventually(lambda: heard[-1].json()["model"]["version"] == "2")
    assert {(response.status_code, response.json()["model"]["version"]) for response in heard} == {
        (200, "1"),
        (200, "2"),
    }


def test_replicas_give_the_same_answers_and_a_killed_one_loses_no_request(classifier, taught):
    with serving("--model", taught, "--replicas", 2, RAY_OVERRIDE_RESOURCES='{"CPU": 2}') as server:

        def replicas():
            started = psutil.Process(server.process.pid).children(recursive=True)
            return [own for own in started if own.name().startswith("ray::ServeRepl") and own.status() != "zombie"]

        with callers(lambda: server.post("predict", TEXTS * 20)) as heard:
            eventually(lambda: len(heard) > 8)
            killed, _ = replicas()
            killed.kill()
            before = len(heard)
            eventually(lambda: len(heard) > before + 40)
        eventually(lambda: len({*replicas()} - {killed}) == 2)
        started = psutil.Process(server.process.pid).children(recursive=True)
    assert {response.text for response in heard} == {classifier.post("predict", TEXTS * 20).text}
    assert all(own.status() == "zombie" for own in psutil.wait_procs(started, 10)[1])


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on PATH")
def test_the_page_shows_answers_as_text_and_fits_a_phone(classifier, extractor, tmp_path):
    def shown(text):
        page.enter("Paste", text)
        page.value("[1, 2].forEach(() => document.querySelector('button').click())")
        page.shows("Answered", "#status")
        assert page.fits() and not page.value("document.images.length")
        each = "[...document.querySelectorAll('.stated')]"
        return page.value(f"{each}.map(one => [...one.querySelectorAll('p, li')].map(part => part.textContent))")

    with tab(tmp_path) as page:
        page.open(classifier.url, width=390)
        page.shows("It knows")
        good, bad = shown(f"{TEXTS[0]}\n\n{MARKUP}")
        assert good[1].startswith(classifier.post("predict", TEXTS).json()["answers"][0]["relation"])
        assert "<e1>" not in good[0] and bad[0] == MARKUP and "Mark this sentence's two entities" in bad[1]
        page.enter("Paste", "One\nJon Vik met Anna.")
        for role, start, end in (("tail", 16, 20), ("head", 4, 7), ("head", 4, 21)):
            page.value(f"document.querySelector('textarea').setSelectionRange({start}, {end})")
            page.click(f"Mark as {role}")
        assert page.value("document.querySelector('textarea').value") == "One\n<e1>Jon Vik</e1> met <e2>Anna</e2>."
        page.open(extractor.url, width=390)
        for token, said in (("wrong", "That token is wrong"), (" open-sesame ", "It knows")):
            page.enter("The value", token)
            page.click("Go on")
            page.shows(said)
        ((sentence, *claims),) = shown(SENTENCE)
        assert sentence == SENTENCE and {claim[:-5] for claim in claims} == {" ".join(fact) for fact in FACTS}
        assert page.text(".stated p .head") == "Lena Holt"
        page.open(f"{classifier.url}docs")
        assert "POST /predict" in (text := page.value("document.body.innerText")) and "allow_none" in text
        assert "Authorization: Bearer" in text
