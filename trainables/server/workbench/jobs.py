"""Runs `relatune graph` commands one after another, each in a process of its own, so that the page stays quick."""

import json
import os
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from trainables.graph.store import Store
from trainables.support.errors import InputError, RunError

_LINES = 20  # that are kept of a command's messages


@dataclass
class Job:
    number: int
    title: str
    name: str  # of the command
    arguments: Sequence[str]
    files: Sequence[str] = ()  # those that it adds, as the graph names them
    state: Literal["waiting", "running", "done", "failed", "stopped"] = "waiting"
    lines: list[str] = field(default_factory=list)
    result: Any = None
    process: subprocess.Popen[str] | None = None

    @property
    def is_open(self) -> bool:
        return self.state in ("waiting", "running")


@dataclass
class Jobs:
    program: Sequence[str]  # the words that start `relatune graph`
    graph: Path
    variables: Mapping[str, str]  # added to the environment
    all: list[Job] = field(default_factory=list)
    _thread: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(1))

    def command(self, name: str, *arguments: str) -> list[str]:
        return [*self.program, name, str(self.graph), *arguments]

    def start(self, title: str, name: str, *arguments: str, files: Sequence[str] = ()) -> Job:
        self.all.append(job := Job(len(self.all) + 1, title, name, arguments, files))
        self._thread.submit(self._run, job)
        return job

    def _run(self, job: Job) -> None:
        if job.state == "waiting":
            job.state = "running"
            try:
                job.result = self._result(job)
            except OSError as error:
                job.lines = [*job.lines, f"Error: {error}"]
            self._delete_unread(job)
            job.state = "done" if job.result else "failed" if job.state == "running" else "stopped"

    def _result(self, job: Job) -> Any:
        command, variables = self.command(job.name, "--json", *job.arguments), {**os.environ, **self.variables}
        with tempfile.TemporaryFile() as out:
            streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": out, "stderr": subprocess.PIPE}
            with subprocess.Popen(
                command, text=True, errors="replace", env=variables, cwd=self.graph.parent, **streams
            ) as job.process:
                for line in job.process.stderr or ():
                    job.lines = [*job.lines, line.rstrip()][-_LINES:]
            out.seek(0)
            return None if job.process.returncode else json.load(out)

    def _delete_unread(self, job: Job) -> None:
        """An upload that did not get into the graph could not be removed from the page."""
        waiting = {file for other in self.all if other.state == "waiting" for file in other.files}
        with suppress(OSError, InputError, RunError), Store(self.graph) as store:
            store.delete_unused_uploads(set(job.files) - waiting)

    def stop(self) -> None:
        """A command that is stopped keeps the whole documents that it has written."""
        for job in (job for job in self.all if job.is_open):
            job.state = "stopped"
            if job.process:
                job.process.terminate()
