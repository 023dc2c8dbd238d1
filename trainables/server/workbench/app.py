"""Puts the page and its routes behind the server's guard."""

from importlib.metadata import distribution
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, Response

from trainables.graph.answers import ConflictError
from trainables.server.guard import Guard, failure
from trainables.server.pages import page, with_pages
from trainables.server.workbench import correcting, managing
from trainables.server.workbench.bench import Workbench
from trainables.support.errors import InputError, RunError

MAX_UPLOAD = 50 * 2**20  # bytes of one file
_VIS_NETWORK = "pyvis/lib/vis-9.1.2/vis-network.min.js"


def create_app(bench: Workbench, token: str | None = None) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.add_middleware(Guard, token=token, max_bytes=MAX_UPLOAD)
    app.exception_handler(RequestValidationError)(_invalid)
    for kind, status in ((ConflictError, 409), (InputError, 400), (RunError, 503), (OSError, 503)):
        app.exception_handler(kind)(lambda _, error, status=status: failure(status, str(error)))
    for part in (correcting, managing):
        app.include_router(part.routes(bench), prefix="/api")

    @app.get("/")
    def workbench() -> Response:
        return page("workbench.html")

    @app.get("/static/vis-network.js")
    def drawing_library() -> Response:
        return FileResponse(Path(str(distribution("pyvis").locate_file(_VIS_NETWORK))))

    return with_pages(app)


def _invalid(request: Request, error: RequestValidationError) -> Response:
    first = error.errors()[0]
    return failure(400, f"{str(first['loc'][-1])[:40]!a}: {first['msg']}.")
