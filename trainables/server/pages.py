"""What the served pages share: their templates, their scripts and styles, and their answers to faults."""

from pathlib import Path
from typing import Any

from fastapi import FastAPI
from fastapi.responses import HTMLResponse
from jinja2 import Environment, FileSystemLoader
from starlette.exceptions import HTTPException
from starlette.staticfiles import StaticFiles

from trainables.server.guard import failure

_TEMPLATES = Environment(loader=FileSystemLoader(Path(__file__).with_name("templates")), autoescape=True)
# Only this server's own scripts and styles run, they reach only this server, and no other site may frame the page.
_POLICY = "default-src 'none'; connect-src 'self'; script-src 'self'; style-src 'self'; img-src data:; "
_POLICY += "form-action 'none'; frame-ancestors 'none'"


def page(name: str, **values: Any) -> HTMLResponse:
    return HTMLResponse(_TEMPLATES.get_template(name).render(**values), headers={"Content-Security-Policy": _POLICY})


def with_pages(app: FastAPI) -> FastAPI:
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    app.exception_handler(HTTPException)(lambda _, error: failure(error.status_code, error.detail))
    app.exception_handler(Exception)(lambda *_: failure(500, "The server failed. Its log says why."))
    return app
