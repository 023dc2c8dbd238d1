"""Long requests, callers who leave, idle connections and stopping, on a server in this process."""

import asyncio
import json
import socket
from contextlib import asynccontextmanager
from itertools import count
from types import SimpleNamespace

import httpx2
import pytest

from tests.extraction import annotated
from trainables.data.documents import Document, Mention, Triple
from trainables.formats.triple_rows import entity_rows, triple_rows
from trainables.models.extractor.extractor import Extractor
from trainables.server import guard
from trainables.server.app import create_app
from trainables.server.batcher import MAX_SLICE, slices_of
from trainables.server.model_server import ModelServer, Result

LONG = "Jon Vik was born in Bergen and works for Halden Steel, as does Ana Reis. " * 1_300
HUGE_SENTENCE = "Jon Vik and " * 8_000


class SteppedModel:
    """A backend that answers a batch each time that a test lets it."""

    def __init__(self):
        self.batches, self.steps, self.version = [], asyncio.Semaphore(0), "1"

    async def __call__(self, jobs):
        version = self.version
        if jobs:
            self.batches.append(jobs)
            await self.steps.acquire()
        answers = [[{"id": None, "found": self.found(row, version)} for row in job.rows] for job in jobs]
        return Result({"name": "mine", "version": version, "kind": "extractor"}, answers)

    def found(self, row, version):
        """One triple, whose relation is the version."""
        head, tail = (Mention(end - 2, end - 1) for end in (row.sentences[-1][1] - 3, row.sentences[-1][1]))
        return Document("", triples=(Triple(head, version, tail),), sentences=row.sentences)

    def let(self, batches):
        for _ in range(batches):
            self.steps.release()


@asynccontextmanager
async def served(backend, token=None):
    server = guard.http_server(create_app(backend, token=token))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address, running = listener.getsockname(), asyncio.create_task(server.serve([listener]))
        async with (
            asyncio.timeout(60),
            httpx2.AsyncClient(base_url=f"http://127.0.0.1:{address[1]}", trust_env=False, timeout=None) as client,
        ):

            def post(*rows):
                return asyncio.create_task(client.post("/extract", json={"rows": rows}))

            yield SimpleNamespace(server=server, address=address, client=client, post=post, running=running)
        server.should_exit = True
        await running


async def until(holds):
    while not holds():
        await asyncio.sleep(0.005)


async def until_metric(service, line):
    while line not in (await service.client.get("/metrics")).text:
        await asyncio.sleep(0.005)


@pytest.mark.parametrize("text", [LONG, HUGE_SENTENCE], ids=["prose", "one sentence"])
def test_a_short_request_gets_its_turn_and_abandoned_work_stops(text):
    async def scene():
        async with served(model := SteppedModel()) as service:
            long = service.post(text)
            await until(lambda: model.batches)
            short = service.post("Ana left.")
            await until_metric(service, "relatune_waiting_requests 2.0")
            model.let(2)
            assert (await short).status_code == 200 and not long.done()
            long.cancel()
            await until_metric(service, 'relatune_requests_total{route="/extract",status="499"} 1.0')
            model.let(100)
            assert (await service.post("Bo came.")).status_code == 200
        return [span for batch in model.batches for job in batch for row in job.rows for span in row.sentences]

    assert sum(end - start for start, end in asyncio.run(scene())) < 3 * MAX_SLICE + 100


def test_a_stopping_server_refuses_what_outlasts_the_grace_period(monkeypatch):
    async def scene():
        async with served(model := SteppedModel()) as service:
            long = service.post(LONG)
            await until(lambda: model.batches)
            service.server.should_exit = True
            await service.running
            return await long, len(model.batches)

    monkeypatch.setattr(guard, "GRACE_PERIOD", 0.05)
    response, batches = asyncio.run(scene())
    assert (response.status_code, response.json(), batches) == (503, {"error": "The server is stopping."}, 1)


def test_one_version_answers_a_whole_request_though_the_alias_moves():
    async def scene():
        async with served(model := SteppedModel()) as service:
            long = service.post(LONG)
            await until(lambda: model.batches)
            model.version = "2"
            model.let(100)
            return (await long).json()

    body = asyncio.run(scene())
    assert body["model"]["version"] == "2" and {row["relation"] for row in body["answers"][0]["triples"]} == {"2"}


def test_a_request_is_answered_though_replicas_keep_different_versions():
    async def backend(jobs):
        model.version = next(versions)
        model.let(1)
        return await model(jobs)

    async def scene():
        async with served(backend) as service:
            return (await service.post(LONG)).json()

    model, versions = SteppedModel(), map(str, count())
    body = asyncio.run(scene())
    assert {row["relation"] for row in body["answers"][0]["triples"]} == {body["model"]["version"]}


def test_slices_give_the_answers_of_the_whole_text(extractor_folder):
    async def backend(jobs):
        return model_server.answer(jobs)

    async def scene():
        async with served(backend) as service:
            rows = [{"id": "a", "text": text}, "", 5, text + "\ud800", "Ana Reis works for Acme."]
            headers = {"Content-Type": "application/json"}
            return await service.client.post("/extract", content=json.dumps({"rows": rows}), headers=headers)

    model, text = Extractor.load(extractor_folder), " ".join(row["text"] for row in annotated(250))
    model_server = ModelServer(SimpleNamespace(name="mine", latest=lambda: "1", load=lambda _: model))
    model_server.stopped.set()
    long, empty, number, broken, short = asyncio.run(scene()).json()["answers"]
    (whole,) = model.annotate([text])
    assert len(slices_of("extract", [text])) > 1 and long["id"] == "a" and len(whole.triples) > 50
    assert long["triples"] == [pytest.approx(row, abs=1e-3) for row in triple_rows(whole)]
    assert [own["start"] for own in long["entities"]] == [own["start"] for own in entity_rows(whole)]
    assert empty["triples"] == [] and [*number] == [*broken] == ["id", "error"] and short["entities"]


def test_an_idle_connection_is_closed_and_a_waiting_caller_is_not(monkeypatch):
    async def scene():
        async with served(model := SteppedModel()) as service:
            waiting, health = service.post("Ana left."), b"GET /health HTTP/1.1\r\nHost: localhost\r\n"
            await until(lambda: model.batches)
            streams = [await asyncio.open_connection(*service.address) for _ in range(3)]
            streams[1][1].write(health)
            streams[2][1].write(health + b"\r\n")
            await streams[2][0].readuntil(b"}}")
            streams[2][1].write(b"GET")
            for reader, writer in streams:
                assert await reader.read() == b""
                writer.close()
            model.let(1)
            return await waiting

    monkeypatch.setattr(guard, "MAX_IDLE", 1.0)
    assert asyncio.run(scene()).status_code == 200


@pytest.mark.parametrize("token", [None, "open-sesame"])
def test_a_malformed_host_is_refused(token):
    async def scene():
        async with served(SteppedModel(), token) as service:
            return {host: (await service.client.get("/health", headers={"Host": host})).status_code for host in wanted}

    wanted = dict.fromkeys(["a{b.example.com", "a@localhost", "localhost/a", "localhost:x", "[::1", "a b", ""], 400)
    wanted |= dict.fromkeys(["LocalHost:80", "127.0.0.1", "[::1]:8000"], 200) | {"my_api.test": 200 if token else 403}
    assert asyncio.run(scene()) == wanted


def test_the_word_bearer_may_have_any_case_and_the_token_may_not():
    async def scene():
        async with served(SteppedModel(), "Sesame") as service:
            return {
                own: (await service.client.get("/metrics", headers={"Authorization": own})).status_code
                for own in wanted
            }

    wanted = dict.fromkeys(["bearer Sesame", "BEARER  Sesame", "Bearer Sesame"], 200)
    wanted |= dict.fromkeys(["Bearer sesame", "Basic Sesame", "Sesame", "Bearer"], 401)
    assert asyncio.run(scene()) == wanted


def test_the_command_runs_the_server_that_closes_idle_connections(command, extractor_folder, monkeypatch):
    protocols = []
    monkeypatch.setattr("uvicorn.Server.run", lambda server, sockets: protocols.append(server.config.http))
    assert command("serve", "--model", extractor_folder, "--port", 0).returncode == 0
    assert protocols == [guard._ClosingWhenIdle]
