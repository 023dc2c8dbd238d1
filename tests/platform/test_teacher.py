"""`train --teacher`, against servers on loopback that the tests start."""

import csv
import json
import os
import re
import shutil
import socket
import subprocess
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import urlopen

import pytest
import torch

from tests.extraction import FACTS, SENTENCE, annotated, facts
from tests.spaces import tiny_bert
from trainables.formats.readers.relations import parse_relation_specs
from trainables.models.extractor.extractor import Extractor
from trainables.recipes.extractor.teachers.entailment import EntailmentTeacher
from trainables.recipes.extractor.teachers.labels import holds_labels, read_labels

TABLE = "relation,description,head_type,tail_type\nborn_in,,person,city\nworks_for,,person,company\n"
KEY = "sk-not-a-real-key-1234"


def true_facts(row):
    names = {one["id"]: row["text"][one["start_offset"] : one["end_offset"]] for one in row["entities"]}
    return [
        {"head": names[one["from_id"]], "relation": one["type"], "tail": names[one["to_id"]]}
        for one in row["relations"]
    ]


ROWS = {row["text"]: true_facts(row) for row in annotated(48, seed=5)}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send(200, {"data": [{"id": name} for name in self.server.models]})

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.requests.append((self.headers["authorization"], request))
        content = json.dumps({"facts": ROWS[json.loads(request["messages"][1]["content"])["passage"]]})
        fault = self.server.faults.get(len(self.server.requests), {})
        if "status" in fault:
            return self.send(fault["status"], {"error": {"message": f"No, {self.headers['authorization']}"}})
        message = {"role": "assistant", "content": fault.get("content", content), "refusal": fault.get("refusal")}
        self.send(200, {"choices": [{"index": 0, "message": message, "finish_reason": fault.get("finish", "stop")}]})

    def send(self, status, body):
        self.send_response(status)
        for name, value in {
            "content-type": "application/json",
            "retry-after-ms": "1",
            "location": "/elsewhere",
        }.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as started:
        started.models, started.requests, started.faults = ["small"], [], {}
        started.url = f"http://127.0.0.1:{started.server_port}"
        threading.Thread(target=started.serve_forever, daemon=True).start()
        yield started
        started.shutdown()


@pytest.fixture
def train(command, extractor_folder, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    (tmp_path / "relations.csv").write_text(TABLE)
    (tmp_path / "texts.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in ROWS))
    Extractor.load(extractor_folder).save(tmp_path / "start", with_texts=False)

    def run(teacher, *more, passes=0):
        options = "--relations", "relations.csv", "--data", "texts.jsonl", "--from", "start", "--out", "model"
        return command(
            "train",
            "--space",
            "extractor",
            "--teacher",
            teacher,
            *options,
            "--set",
            f"extractor.passes={passes}",
            *more,
        )

    return run


def labels():
    with open("model-labels.csv", encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_a_student_learns_from_a_server_and_the_key_is_stored_nowhere(train, server, tmp_path):
    done = train(server.url, passes=2)
    assert f"Making {len(server.requests)} calls to small at 127.0.0.1" in done.stderr
    assert re.search(r"Agreement with the teacher, as F1: (9\d|100)", done.stdout) and "ccuracy" not in done.stdout
    assert facts(Extractor.load("model").extract([SENTENCE])) == FACTS
    authorization, request = server.requests[0]
    relation = request["response_format"]["json_schema"]["schema"]["properties"]["facts"]["items"]["properties"][
        "relation"
    ]
    assert authorization == f"Bearer {KEY}" and relation["enum"] == ["born_in", "works_for"]
    assert not any(KEY.encode() in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())


def test_bad_answers_are_counted_and_are_never_negatives(train, server):
    invented = json.dumps({"facts": [{"head": "Nobody Here", "relation": "born_in", "tail": "Atlantis"}]})
    server.faults = {
        1: {"status": 429},
        3: {"refusal": "No"},
        4: {"finish": "length"},
        5: {"content": '{"facts": [1]}'},
    }
    server.faults |= {6: {"content": "Sure!"}, 7: {"content": invented}}
    told = json.loads(train(server.url, "--json").stdout)["teacher"]
    assert (
        told["failures"] == {"refused": 1, "cut off": 1, "malformed": 2} and told["calls"] == len(server.requests) - 1
    )
    assert (
        told["dropped"]["a name that is not in the text"] == 1 < told["dropped"]["a relation that is not in the table"]
    )
    asked = [json.loads(request["messages"][1]["content"])["passage"] for _, request in server.requests]
    assert {row["passage"] for row in labels()} == set(asked) - set(asked[2:6])


def test_a_stopped_run_pays_nothing_twice_and_keeps_to_its_budget(train, server):
    server.faults = {11: {"status": 401}}
    stopped = train(server.url, "--budget", 30)
    assert stopped.returncode == 2 and "refused the key" in stopped.stderr and KEY not in stopped.stderr
    assert "Making 20 calls" in train(server.url, "--budget", 30).stderr and len(server.requests) == 31
    assert "Making 0 calls" in train(server.url, "--budget", 30).stderr and len(server.requests) == 31


def test_corrected_labels_are_trained_on_and_never_replaced(train, server):
    train(server.url)
    rows, calls = [row for row in labels() if row["relation"] != "born_in"], len(server.requests)
    with open("model-labels.csv", "w", newline="") as file:
        (writer := csv.DictWriter(file, list(rows[0]), delimiter=";")).writeheader()
        writer.writerows(rows)
    done = train(server.url)
    assert "has your corrections" in done.stderr and "found no born_in" in done.stderr and len(server.requests) == calls
    assert Extractor.load("model").relations == ["works_for"]


def test_text_is_not_sent_where_a_server_redirects_it(train, server):
    server.faults = {1: {"status": 307}}
    assert train(server.url).returncode == 1 and len(server.requests) == 1


def test_mistakes_are_named_before_any_call(train, server, command):
    server.models = ["small", "large"]
    for more, message in [
        ([server.url], "--teacher-model: small, large"),
        ([server.url.replace("//", "//me:secret@")], "may hold no password"),
        ([tiny_bert()], "is no entailment model"),
        (["start", "--teacher-model", "small"], "is no URL"),
    ]:
        done = train(*more)
        assert done.returncode == 2 and message in done.stderr and "secret" not in done.stderr
    assert (
        "needs --space extractor and --relations"
        in command("train", "--space=extractor", "--out=m", "--teacher=start").stderr
    )
    assert not server.requests


def test_one_of_our_models_teaches(train, extractor_folder):
    assert json.loads(train(extractor_folder, "--json").stdout)["agreement"] > 90
    true = {(text, *fact.values()) for text, own in ROWS.items() for fact in own}
    said = {(row["passage"], row["head"], row["relation"], row["tail"]) for row in labels() if row["relation"]}
    assert len(said & true) > 0.9 * len(said) > 20


def test_an_entailment_model_judges_each_possible_fact(extractor_folder, tmp_path):
    import transformers

    names = {0: "contradiction", 1: "ENTAILMENT"}
    model = transformers.AutoModelForSequenceClassification.from_pretrained(tiny_bert(), id2label=names)
    transformers.AutoTokenizer.from_pretrained(tiny_bert()).save_pretrained(tmp_path)
    (passage,) = Extractor.load(extractor_folder).annotate([SENTENCE])
    answers = []
    for bias in (20.0, -20.0):
        model.classifier.bias.data = torch.tensor([0.0, bias])
        model.save_pretrained(tmp_path)
        teacher = EntailmentTeacher(str(tmp_path), parse_relation_specs({"born_in": "", "works_for": "Y employs X"}))
        answers.append(set(teacher.answer(passage).facts))
    assert answers == [FACTS, set()] and teacher.templates == {
        "born_in": "{head} is born in {tail}",
        "works_for": "{tail} employs {head}",
    }


def test_a_passage_with_no_fact_is_a_negative_and_a_lost_name_is_told(tmp_path, caplog):
    lines = [
        "head,relation,tail,passage,source,labelled_by",
        ",,,Ana left.,a,t",
        "Ana,Born_In,Oslo,Ana is from Oslo.,a,t",
    ]
    (file := tmp_path / "labels.csv").write_text(
        "\n".join(["My labels", *lines, "Eve,born_in,Oslo,Ana is from Oslo.,a,t"])
    )
    texts = read_labels(file, parse_relation_specs({"born_in": ""}))
    assert holds_labels(file) and [(len(one.facts), one.partial) for one in texts.documents] == [(0, False), (1, False)]
    assert "Eve born_in Oslo" in caplog.text


@pytest.fixture
def llama_server():
    if not (shutil.which("llama-server") and os.environ.get("TEACHER_GGUF")):
        pytest.skip("needs llama.cpp's llama-server, and the path of a small instruction model in TEACHER_GGUF")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = (
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "--api-key",
        KEY,
        "--offline",
        "-t",
        "1",
        "-c",
        "4096",
        "-np",
        "1",
    )
    with subprocess.Popen(
        ["llama-server", "-m", os.environ["TEACHER_GGUF"], *options], stderr=subprocess.DEVNULL
    ) as run:
        try:
            while run.poll() is None:
                with suppress(OSError), urlopen(f"http://127.0.0.1:{port}/health"):
                    break
                time.sleep(0.5)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            run.terminate()


@pytest.mark.slow
def test_a_real_server_obeys_the_schema(train, llama_server):
    """So small a model proves the protocol, and not the labels."""
    done = train(llama_server, "--budget", 6)
    assert "Making 6 calls" in done.stderr and "malformed" not in done.stderr, done.stderr
    rows = [row for row in labels() if row["relation"]]
    assert rows and all(row["head"] in row["passage"] and row["relation"] in TABLE for row in rows)
