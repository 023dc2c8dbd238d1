"""`graph ui`: serves the page of a graph."""

import logging
import sys
from pathlib import Path

from platform.workflows.graph_options import ReadingOptions
from platform.workflows.loading import load_model
from platform.workflows.serve import address_of, listening
from trainables.graph.store import Store
from trainables.server.guard import http_server
from trainables.server.workbench.app import create_app
from trainables.server.workbench.bench import Workbench
from trainables.server.workbench.jobs import Jobs

log = logging.getLogger(__name__)


def workbench(graph: Path, home: Path, author: str | None = None) -> Workbench:
    """The graph is made if need be."""
    Store(graph := graph.expanduser().absolute(), create=True).close()
    jobs = Jobs([sys.executable, "-P", "-m", "platform.graph"], graph, {"RELATUNE_HOME": str(home)})
    return Workbench(graph, jobs, lambda store: load_model(ReadingOptions().after(store).model_at(store), home), author)


def run_ui(graph: Path, host: str, port: int, token: str | None, home: Path, author: str | None) -> None:
    with listening(host, port, token) as listener:
        bench = workbench(graph, home, author)
        log.info("Open %s in a browser. Ctrl-C ends it.", address_of(host, listener))
        logging.getLogger("trainables.models").setLevel(logging.WARNING)
        try:
            http_server(create_app(bench, token)).run([listener])
        finally:
            bench.close()
