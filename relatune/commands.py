"""The commands' twins in Python. Each but `load` runs its command in a new process, so a notebook holds no Ray.

A twin takes the command's arguments, and its options as keywords. It gives what `--json` prints.
"""

import hashlib
import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from trainables.support.errors import InputError, RunError
from trainables.support.files import write_file

_FLAGS = {"start": "from", "settings": "set"}  # Python has other uses for those words
_NEGATED = ("all_pairs", "allow_none", "onnx")  # the flags that have a `--no-` form
_STATUS_OF_BAD_INPUT = 2


def load(
    model: str | Path = "starter",
    *,
    relations: Any = None,
    home: str | Path | None = None,
    method_file: str | Path | None = None,
    device: str = "cpu",
) -> Any:
    """Load the model in a saved folder, at a registry URI such as `models:/mine@champion`, or `starter`.

    With `relations`, it looks for those alone: a file, a table, or a mapping from name to description.
    """
    from platform.cli.options import home_of
    from platform.cli.run import keep_mlflow_offline
    from platform.workflows.loading import STARTER, is_starter, load_model

    keep_mlflow_offline()
    if not isinstance(model, str | Path):
        raise InputError("Name the model by its folder, by a registry URI, or as starter.")
    if model == STARTER and is_starter(STARTER) and relations is None:
        from relatune.starters.weights import Starter, load_starter

        return load_starter(build=Starter).to(device)
    return load_model(str(model), home_of(home), Path(method_file) if method_file else None, None, relations).to(device)


def train(space: str, out: str | Path, **options: Any) -> dict[str, Any]:
    """Run `relatune train`."""
    return _run("train", space=space, out=out, **options)


def tune(space: str | None = None, **options: Any) -> dict[str, Any]:
    """Run `relatune tune`. A table is kept in the home's folder `tables`, so that the search can resume."""
    from platform.cli.options import home_of

    return _run("tune", space=space, kept_in=home_of(options.get("home")).expanduser() / "tables", **options)


def _run(command: str, *arguments: Any, kept_in: Path | None = None, **options: Any) -> Any:
    """`extract`, `predict` and `graph export` with no `out` give their rows. `serve` gives nothing."""
    gives_rows = command in ("extract", "predict") or (command, *arguments[:1]) == ("graph", "export")
    gives_rows = gives_rows and not options.get("out")
    if gives_rows and options.get("format", "jsonl") != "jsonl":
        raise InputError("With `format`, name the file to write with `out`.")
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile() as result:
        word = partial(_word, kept_in or Path(scratch))
        given = [word("input", one) for some in arguments for one in (some if isinstance(some, list) else [some])]
        at = int(command in ("data", "graph", "registry"))  # options follow the subcommand
        flags = _flags(options | {"json": command != "serve"}, word)
        process = subprocess.Popen(
            [sys.executable, "-m", f"platform.{command}", *given[:at], *flags, "--", *given[at:]],
            stdin=subprocess.DEVNULL,
            stdout=result,
            stderr=subprocess.PIPE,
            env=os.environ | {"PYTHONIOENCODING": "utf-8"},
            encoding="utf-8",
            start_new_session=True,  # so that Ctrl-C reaches it once, from here, in a terminal as in a notebook
        )
        said = _relay(process)
        result.seek(0)
        if process.returncode and not (command == "doctor" and result.peek()):  # whose faults are in its result
            error = InputError if process.returncode == _STATUS_OF_BAD_INPUT else RunError
            raise error(said.removeprefix("Error: ").strip())
        printed = [*map(json.loads, result)]
    return printed if gives_rows else next(iter(printed), None)


def _relay(process: subprocess.Popen[str]) -> str:
    """Pass the command's progress on until it ends. Give its error message, or else its last words."""
    said = ""
    try:
        for line in process.stderr or ():
            sys.stderr.write(line)
            said = line if line.startswith("Error: ") else (said + line)[-2000:]
    except BaseException:
        process.send_signal(signal.SIGINT)
        raise
    finally:
        process.communicate()
    return said


def _flags(options: Mapping[str, Any], word: Callable[[str, Any], str]) -> Iterator[str]:
    for name, value in options.items():
        flag = _FLAGS.get(name, name).replace("_", "-")
        if name == "relations" and isinstance(value, Mapping):
            import pyarrow

            value = pyarrow.table({"relation": [*value], "description": [*value.values()]})
        if isinstance(value, Mapping):
            texts = {key: one if isinstance(one, str) else json.dumps(one) for key, one in value.items()}
            yield from (f"--{flag}={key}={text}" for key, text in texts.items())
        elif isinstance(value, bool):
            yield from [f"--{flag}"] if value else [f"--no-{flag}"] * (name in _NEGATED)
        elif value is not None:
            values = value if isinstance(value, list | tuple) else [value]
            yield from (f"--{flag}={word(name, one)}" for one in values)


def _word(folder: Path, name: str, value: Any) -> str:
    """A table or a model is saved in the folder, and named by its path."""
    from trainables.formats.frames import is_frame, rows_of
    from trainables.models.base import Model

    if isinstance(value, Model):
        folder.mkdir(parents=True, exist_ok=True)
        value.write(value := Path(tempfile.mkdtemp(dir=folder)))
    elif is_frame(value):
        text = "".join(json.dumps(row, default=str) + "\n" for row in rows_of(value))
        (folder := folder / hashlib.sha256(text.encode()).hexdigest()[:16]).mkdir(parents=True, exist_ok=True)
        write_file(value := folder / f"{name}.jsonl", text)
    return str(value)


data, doctor, evaluate, export = (partial(_run, name) for name in ("data", "doctor", "evaluate", "export"))
extract, predict, registry, score = (partial(_run, name) for name in ("extract", "predict", "registry", "score"))
graph, reproduce, serve, teach = (partial(_run, name) for name in ("graph", "reproduce", "serve", "teach"))
