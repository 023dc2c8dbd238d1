"""MLflow's UI for a local store. It has no authentication, so it listens on loopback only."""

import contextlib
import http.client
import logging
import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable

import psutil

from platform.tracking.store import Store
from trainables.errors import InputError, RunError

log = logging.getLogger(__name__)

HOST, DEFAULT_PORT = "127.0.0.1", 5000


def serve(store: Store, port: int | None, announce: Callable[[str], None]) -> None:
    """Announce the address once it answers, and serve until interrupted. A tracking server has a UI already."""
    if store.uri.startswith(("http://", "https://")):
        log.info("MLFLOW_TRACKING_URI names a server, which has its own UI.")
        return announce(store.uri)
    port, log_file = _free_port(port), store.home / "ui.log"
    command = [sys.executable, "-m", "mlflow", "server", "--host", HOST, "--port", str(port), "--workers", "1"]
    command += ["--allowed-hosts", f"{HOST},{HOST}:*,localhost,localhost:*"]  # any port, for an SSH tunnel
    command += ["--no-serve-artifacts", "--default-artifact-root", (store.home / "artifacts").as_uri()]
    environment = os.environ | {
        "MLFLOW_BACKEND_STORE_URI": store.uri,  # not an argument, since a database's URI may hold a password
        "MLFLOW_REGISTRY_STORE_URI": store.uri,
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",  # its job runners take 2 GB
    }
    store.home.mkdir(parents=True, exist_ok=True)
    log.info("Starting MLflow's UI. Ctrl-C ends it.")
    with log_file.open("wb") as output:
        server = psutil.Popen(command, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    try:
        while server.poll() is None and not _answers(port):
            time.sleep(0.2)
        if server.poll() is None:
            announce(f"http://{HOST}:{port}/#/models")
        status = server.wait()
    finally:
        _end(server)
    raise RunError(f"MLflow's server ended with status {status}. See {log_file}.")


def _free_port(wanted: int | None) -> int:
    try:
        probe = socket.create_server((HOST, wanted or DEFAULT_PORT))
    except OSError as error:
        if wanted:
            raise InputError(f"Cannot listen on port {wanted}: {os.strerror(error.errno or 0)}.") from None
        probe = socket.create_server((HOST, 0))
    with probe:
        return probe.getsockname()[1]


def _answers(port: int) -> bool:
    with contextlib.closing(http.client.HTTPConnection(HOST, port, timeout=5)) as connection:
        try:
            connection.request("GET", "/health")
            return connection.getresponse().status == 200
        except (OSError, http.client.HTTPException):
            return False


def _end(server: psutil.Process) -> None:
    """`mlflow server` only starts the real server, which would outlive it."""
    family = []
    with contextlib.suppress(psutil.NoSuchProcess):
        family = [*server.children(recursive=True), server]
    for send in (psutil.Process.terminate, psutil.Process.kill):
        for process in family:
            with contextlib.suppress(psutil.NoSuchProcess):
                send(process)
        family = psutil.wait_procs(family, timeout=5)[1]
