"""Finds the model that `serve` names, and runs the service over it."""

import asyncio
import logging
import re
import socket
import tempfile
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

from platform.workflows.loading import is_named, load_model
from trainables.models.storage import folder_hash
from trainables.server.app import create_app
from trainables.server.batcher import Backend
from trainables.server.guard import http_server, is_loopback
from trainables.server.model_server import ModelServer, ModelSource
from trainables.support.errors import InputError
from trainables.support.files import current

log = logging.getLogger(__name__)


def run_server(
    model: str,
    host: str,
    port: int,
    token: str | None,
    replicas: int | None,
    home: Path,
    method_file: Path | None,
    with_texts: bool = False,
) -> None:
    """Serve until interrupted. The port is taken first, so that a busy one is reported before a model is loaded."""
    with_texts = with_texts or not (token or is_named(model))  # then only this machine's users can call it
    with ExitStack() as stack:
        listener = stack.enter_context(listening(host, port, token))
        source = stack.enter_context(_source(model, home, method_file and method_file.resolve(), with_texts))
        backend = stack.enter_context(_on_ray(source, replicas) if replicas else _in_this_process(source))
        stack.enter_context(_without_warnings_of_rows())
        app = create_app(backend, replicas or 1, token)
        log.info("Serving %s at %s until Ctrl-C.", model, address_of(host, listener))
        http_server(app).run([listener])


def address_of(host: str, listener: socket.socket) -> str:
    return f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/"


def listening(host: str, port: int, token: str | None) -> socket.socket:
    if not (token or is_loopback(host)):
        raise InputError(
            f"Other machines could reach --host {host}. Set RELATUNE_TOKEN to a secret for callers to send."
        )
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError(f"Cannot listen on {host}, port {port}: {error.strerror}. See --port and --host.") from None


@contextmanager
def _source(model: str, home: Path, method_file: Path | None, with_texts: bool) -> Iterator[ModelSource]:
    """A starter, or a version that cannot change, is served from a temporary folder."""
    if aliased := re.fullmatch(r"models:/([^@/]+)@(.+)", model):
        from platform.tracking.store import Store  # serving a folder needs no MLflow
        from trainables.launch.aliased_source import AliasedSource

        yield AliasedSource(aliased[1], Store.open(home, create=False).uri, aliased[2], method_file, with_texts)
        return
    with tempfile.TemporaryDirectory() as scratch:
        if is_named(model):
            load_model(model, home, method_file, with_texts=with_texts).write(folder := Path(scratch))
        else:
            model = (folder := Path(model).expanduser().resolve()).name
        numbered = re.fullmatch(r"models:/([^/]+)/(\d+)", model)
        name, version = numbered.groups() if numbered else (model, folder_hash(current(folder))[:12])
        yield ModelSource(name, str(folder), version, method_file, with_texts)


@contextmanager
def _in_this_process(source: ModelSource) -> Iterator[Backend]:
    model_server = ModelServer(source)
    try:
        with ThreadPoolExecutor(1) as thread:
            yield lambda jobs: asyncio.wrap_future(thread.submit(model_server.answer, jobs))
    finally:
        model_server.stopped.set()


@contextmanager
def _on_ray(source: ModelSource, replicas: int) -> Iterator[Backend]:
    from platform.execution.cluster import check_resources, ray_session
    from trainables.launch.replicas import on_replicas

    ModelServer(source).stopped.set()  # a faulty model gets its own message, which a replica's failed start would bury
    with ray_session(None if source.place.startswith("sqlite:") else source.place):
        check_resources("--replicas", replicas)
        with on_replicas(source, replicas, f"relatune-{uuid.uuid4().hex[:8]}") as backend:
            yield backend


@contextmanager
def _without_warnings_of_rows() -> Iterator[None]:
    """Silence warnings about rows, which are the callers' concern and would fill the log."""
    loggers = [logging.getLogger(f"trainables.{name}") for name in ("formats", "models")]
    for logger in loggers:
        logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        for logger in loggers:
            logger.setLevel(logging.NOTSET)
