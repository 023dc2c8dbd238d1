"""The routes that change a graph's documents, relations and model, and that download it."""

import asyncio
import json
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path, PurePosixPath
from typing import Annotated, Any

from fastapi import APIRouter, Body, Request
from fastapi.responses import FileResponse
from starlette.background import BackgroundTask

from trainables.formats.readers.relations import parse_relation_specs, relation_rows
from trainables.graph import queries, views
from trainables.graph.graph import Graph
from trainables.graph.store import files_folder
from trainables.server.messages import MAX_CHARACTERS
from trainables.server.workbench.bench import Workbench
from trainables.server.workbench.correcting import Offset
from trainables.server.workbench.jobs import Job
from trainables.support.errors import InputError, count, quote
from trainables.support.files import scratch_folder, write_file
from trainables.support.messages import caught_messages

Rows = Annotated[list[dict[str, Any]], Body(embed=True)]
_FILES_AT_A_TIME = 1000  # since a command's length has a limit


def routes(bench: Workbench) -> APIRouter:
    router, folder = APIRouter(), files_folder(bench.path)

    def uploaded(name: str) -> Path:
        parts = PurePosixPath(name.replace("\\", "/")).parts
        if not parts or {"/", ".."} & {*parts} or not name.isprintable() or max(len(p.encode()) for p in parts) > 200:
            raise InputError(f"{quote(name)} cannot be the name of a document.")
        return folder.joinpath("documents", *parts)

    @router.get("/state")
    def state() -> Any:
        with bench.reading() as graph:
            named = {"name": bench.path.name, "known_relations": queries.known_relations(graph.database)}
            more = {"table": graph.table, "learning": graph.setting("learning")}
            more |= {"may_go_back": bool(graph.setting("previous"))}
            return graph.summary() | named | more | {"jobs": [_about(graph, job) for job in bench.jobs.all[-5:]]}

    @router.get("/documents")
    def documents(words: str = "", offset: Offset = 0) -> Any:
        with bench.reading() as graph:
            return views.documents(graph.database, words, offset)

    @router.post("/upload")
    async def upload(name: str, request: Request) -> Any:
        (file := uploaded(name)).parent.mkdir(parents=True, exist_ok=True)
        await asyncio.to_thread(write_file, file, await request.body())
        return {}

    @router.post("/add")
    def add(names: Annotated[list[str], Body(embed=True)]) -> Any:
        """Read the files that were uploaded under these names, and any stored documents that are out of date."""
        for first in range(0, max(1, len(names)), _FILES_AT_A_TIME):
            files = [*map(uploaded, names[first : first + _FILES_AT_A_TIME])]
            title = f"Reading {count(len(files), 'file')}" if files else "Reading the documents again"
            named = [str(file.relative_to(folder.parent)) for file in files]
            bench.jobs.start(title, "add", "--skip-bad-rows", *map(str, files), files=named)
        return {}

    @router.post("/remove")
    def remove(source: Annotated[str, Body(embed=True)]) -> Any:
        bench.jobs.start("Removing a document", "remove", "--", source)
        return {}

    @router.post("/relations")
    def relations(rows: Rows) -> Any:
        bench.model(rows := _checked(rows))  # which refuses a table that the model cannot read
        folder.mkdir(exist_ok=True)
        write_file(table := folder / "relations.jsonl", "".join(f"{json.dumps(row)}\n" for row in rows))
        bench.jobs.start("Saving the relations, and reading the documents again", "add", "--relations", str(table))
        return {}

    @router.post("/try")
    def try_relations(rows: Rows, text: Annotated[str, Body(max_length=MAX_CHARACTERS)]) -> Any:
        with caught_messages() as warnings:
            model = bench.model(_checked(rows) if rows else None)
        return {
            "triples": model.extract([text]),
            "warnings": [one.getMessage() for one in warnings],
            "types": model.types,
        }

    @router.post("/learn")
    def learn(back: Annotated[bool, Body(embed=True)] = False) -> Any:
        if any(job.is_open and job.name == "learn" for job in bench.jobs.all):
            raise InputError("The model is being changed already.")
        bench.jobs.start("Going back to the earlier model" if back else "Learning", "learn", *["--back"] * back)
        return {}

    @router.post("/stop")
    def stop() -> Any:
        bench.jobs.stop()
        return {}

    @router.get("/changes")
    def changes() -> Any:
        with bench.reading() as graph:
            return views.changes(graph.database)

    @router.get("/export")
    def export(format: str, table: str = "", threshold: float = 0, accepted: bool = False) -> FileResponse:
        options = [f"--format={format}", f"--threshold={threshold}", *[f"--table={table}"] * bool(table)]
        with ExitStack() as stack:
            out = stack.enter_context(scratch_folder()) / "graph"
            command = bench.jobs.command("export", f"--out={out}", *options, *["--accepted"] * accepted)
            if (done := subprocess.run(command, capture_output=True, text=True)).returncode:
                raise InputError(done.stderr.rpartition("Error: ")[2].strip())
            file = shutil.make_archive(str(out), "zip", out) if out.is_dir() else out
            return FileResponse(file, background=BackgroundTask(stack.pop_all().close))

    return router


def _checked(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A row with several types becomes one for each pair of them."""
    if not rows:
        raise InputError("Name at least one relation.")
    return relation_rows(parse_relation_specs(rows))


def _about(graph: Graph, job: Job) -> dict[str, Any]:
    query = "select count(*) from json_each(?) where exists (select 1 from documents where file = value)"
    done = graph.database.one(query, json.dumps(job.files)) if job.is_open else 0
    told = {name: getattr(job, name) for name in ("number", "title", "state", "lines", "result")}
    return told | {"files": len(job.files), "files_done": done}
