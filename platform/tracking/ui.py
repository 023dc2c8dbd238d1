"""MLflow's UI for a local store. It has no authentication, so it listens on loopback only."""

import logging
import os
import socket
from collections.abc import Callable

from platform.cli.output import masked
from platform.tracking.catalog import TRAINING_VIEW
from platform.tracking.database import ARTIFACTS
from platform.tracking.store import Store
from trainables.errors import InputError

log = logging.getLogger(__name__)

HOST, DEFAULT_PORT = "127.0.0.1", 5000


def serve(store: Store, port: int | None, announce: Callable[[str], None]) -> None:
    """Announce the address, and serve until interrupted. A tracking server has a UI already.

    The application runs in this process. `mlflow server` would import MLflow twice more, start job runners that
    take 2 GB, and leave its children running if it were killed.
    """
    if store.uri.startswith(("http://", "https://")):
        log.info("MLFLOW_TRACKING_URI names a server, which has its own UI.")
        return announce(masked(store.uri))
    with _listen(port) as listener:
        import uvicorn

        os.environ |= {  # read when the application is imported
            "_MLFLOW_SERVER_FILE_STORE": store.uri,
            "_MLFLOW_SERVER_REGISTRY_STORE": store.uri,
            "_MLFLOW_SERVER_ARTIFACT_ROOT": (store.home / ARTIFACTS).as_uri(),
            "MLFLOW_SERVER_ALLOWED_HOSTS": f"{HOST},{HOST}:*,localhost,localhost:*",  # any port, for an SSH tunnel
            "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
            "MLFLOW_ENABLE_AI_GATEWAY": "false",
        }
        from mlflow.server.fastapi_app import app

        store.home.mkdir(parents=True, exist_ok=True)
        # It logs errors in normal use, such as each time the UI asks whether a file has a presigned address.
        logging.getLogger("mlflow").handlers = [logging.FileHandler(store.home / "ui.log", "w", delay=True)]
        server = uvicorn.Server(uvicorn.Config(app, log_level="error", access_log=False, timeout_graceful_shutdown=3))
        log.info("Serving MLflow's UI. Ctrl-C ends it.")
        announce(f"http://{HOST}:{listener.getsockname()[1]}/#/models{TRAINING_VIEW}")
        server.run([listener])


def _listen(port: int | None) -> socket.socket:
    try:
        return socket.create_server((HOST, port or DEFAULT_PORT))
    except OSError as error:
        if port:
            raise InputError(f"Cannot listen on port {port}: {os.strerror(error.errno or 0)}.") from None
        return socket.create_server((HOST, 0))
