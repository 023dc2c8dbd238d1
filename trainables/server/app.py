"""The routes, and their Prometheus metrics."""

import asyncio
import json
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from itertools import chain
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    Info,
    ProcessCollector,
    generate_latest,
)
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from trainables.server.batcher import Backend, Batcher, Part, joined, slices_of
from trainables.server.guard import Guard, failure
from trainables.server.messages import MAX_CHARACTERS, MAX_ROWS, Answers, ExtractRequest, Failure, PredictRequest
from trainables.server.model_server import Answer, Job, Result, route_of, text_of
from trainables.server.pages import page, with_pages

_REFUSALS = {
    "4XX": "The request is faulty (400), lacks the token (401), or is too large (413).",
    503: "Too many requests are waiting, or the server is stopping.",
}
_ANSWERING: dict[str, Any] = {
    "response_model": Answers,
    "responses": {status: {"model": Failure, "description": text} for status, text in _REFUSALS.items()},
}
_ROUTES = ("/predict", "/extract")


def create_app(backend: Backend, lanes: int = 1, token: str | None = None) -> FastAPI:
    """Make the app over a backend that can answer `lanes` batches at once."""
    metrics = Metrics()
    batcher = Batcher(backend, lanes, metrics.batches.observe)

    @asynccontextmanager
    async def running(app: FastAPI) -> AsyncIterator[None]:
        batcher.model = (await backend([])).model
        task = asyncio.create_task(batcher.run())
        yield
        task.cancel()

    # FastAPI's own pages load their scripts from another host.
    app = FastAPI(title="Relatune", version=version("relatune"), lifespan=running, docs_url=None, redoc_url=None)
    app.add_middleware(Guard, token=token)
    app.add_middleware(metrics.measuring)
    app.exception_handler(RequestValidationError)(_invalid)

    async def answer(route: str, request: PredictRequest | ExtractRequest) -> Response:
        if len(request.rows) > MAX_ROWS:
            return failure(413, f"A request takes {MAX_ROWS:,} rows, and this one has {len(request.rows):,}.")
        slices = await asyncio.to_thread(slices_of, route, request.rows)
        model, (answers,) = await _in_turns(batcher, Job(route, request.model_dump(exclude={"rows"}), []), slices)
        if isinstance(answers, str):
            return failure(400, answers)
        metrics.rows.labels("bad").inc(bad := sum("error" in answer for answer in answers))
        metrics.rows.labels("answered").inc(len(answers) - bad)
        # In ASCII, since a request may hold half of a surrogate pair, which only an escape can spell.
        return Response(json.dumps({"model": model, "answers": answers}), media_type="application/json")

    @app.post("/predict", **_ANSWERING)
    async def predict(request: PredictRequest) -> Response:
        """Name the relation between the two entities of each sentence."""
        return await answer("predict", request)

    @app.post("/extract", **_ANSWERING)
    async def extract(request: ExtractRequest) -> Response:
        """Find the entities in each text, and the relations between those of a sentence."""
        size = sum(len(text) for text in map(text_of, request.rows) if isinstance(text, str))
        if size > MAX_CHARACTERS:
            return failure(413, f"A request takes {MAX_CHARACTERS:,} characters, and this one has {size:,}.")
        return await answer("extract", request)

    @app.get("/relations")
    async def relations() -> Response:
        """List the relations that the model can answer, and the types of the entities that it finds."""
        model, (answers,) = await batcher.answer(Job("relations", {}, [None]), 0)
        return failure(400, answers) if isinstance(answers, str) else JSONResponse({"model": model, **answers[0]})

    @app.get("/health")
    async def health() -> Response:
        """Say which model is served, or 503 if it cannot answer."""
        return JSONResponse({"status": "ok", "model": batcher.model}) if batcher.model else failure(503, "No model.")

    @app.get("/metrics", response_class=Response)
    async def prometheus() -> Response:
        """Give the metrics in Prometheus's text format."""
        metrics.model.info(batcher.model or {})
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    @app.get("/", include_in_schema=False)
    async def try_it() -> Response:
        kind = batcher.model["kind"] if batcher.model else None
        return page("try.html", route=route_of(kind))

    @app.get("/docs", include_in_schema=False)
    async def docs() -> Response:
        return page("docs.html", api=app.openapi())

    return with_pages(app)


async def _in_turns(batcher: Batcher, job: Job, slices: list[list[Part]], restarts: int = 2) -> Result:
    """Queue each slice once the one before it is answered. One version of the model answers them all.

    If the version changes meanwhile, the request starts again. Replicas may go on differing, so the last try is whole.
    """
    parts, answers, models = [*chain.from_iterable(slices)], list[Answer](), list[dict[str, str]]()
    for piece in slices:
        rows, size = [part.row for part in piece], sum(part.size for part in piece)
        model, (found,) = await batcher.answer(job._replace(rows=rows), size)
        if isinstance(found, str):
            return Result(model, [found])
        if models and model != models[-1]:
            return await _in_turns(batcher, job, slices if restarts else [parts], restarts - 1)
        models.append(model)
        answers += found
    return Result(model, [await asyncio.to_thread(joined, parts, answers)])


def _invalid(request: Request, error: RequestValidationError) -> Response:
    """FastAPI's own answer repeats the request."""
    first = error.errors()[0]
    if first["type"] == "json_invalid" or len(first["loc"]) == 1:
        return failure(400, 'Send JSON such as {"rows": [...]}, with the header Content-Type: application/json.')
    return failure(400, f"{str(first['loc'][1])[:40]!a}: {first['msg']}.")


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter("relatune_requests", "Requests.", ["route", "status"], registry=registry)
        self.seconds = Histogram("relatune_request_seconds", "The time to answer.", ["route"], registry=registry)
        self.rows = Counter("relatune_rows", "Rows, answered or bad.", ["outcome"], registry=registry)
        self.waiting = Gauge("relatune_waiting_requests", "Requests that have no answer yet.", registry=registry)
        self.batches = Histogram(
            "relatune_batch_requests", "Requests in a batch.", buckets=(1, 4, 16, 64), registry=registry
        )
        self.model = Info("relatune_model", "The model that is served.", registry=registry)

    def measuring(self, app: ASGIApp) -> ASGIApp:
        """Wrap the app so that it counts and times the requests for answers, refused ones too."""

        async def measured(scope: Scope, receive: Receive, send: Send) -> None:
            if scope.get("path") not in _ROUTES:
                return await app(scope, receive, send)
            status, started = 500, time.perf_counter()

            async def noting(message: Message) -> None:
                nonlocal status
                status = message.get("status", status)
                await send(message)

            try:
                with self.waiting.track_inprogress():
                    await app(scope, receive, noting)
            finally:
                self.requests.labels(scope["path"], status).inc()
                self.seconds.labels(scope["path"]).observe(time.perf_counter() - started)

        return measured
