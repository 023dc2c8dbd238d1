"""Runs the commands of docs/tutorial.md in the current folder, with whichever `relatune` is on the PATH.

Each `sh` block after the section Install is run. A `text` block that follows one has lines that it must print, in that
order. There, `…` stands for any text, and a figure with decimals may differ a little.
"""

import re
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

TUTORIAL = Path(__file__).resolve().parents[1] / "docs" / "tutorial.md"
DECIMAL = r"(\d+\.\d+)"
TOLERANCE = 0.15  # of a score from 0 to 1; a percentage has 100 times as much
TIMEOUT = 600  # seconds


class Step(NamedTuple):
    commands: str
    shown: list[str]


def read_steps(markdown: str) -> list[Step]:
    steps: list[Step] = []
    after_install = markdown.split("\n## Install\n")[1].split("\n## ", 1)[1]
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```$", after_install, re.MULTILINE | re.DOTALL):
        if language == "sh":
            steps.append(Step(block, []))
        elif language == "text":
            steps[-1].shown.extend(block.splitlines())
        else:
            raise ValueError(f"A block of {language!r} would go unchecked.")
    return steps


def matches(shown: str, printed: str) -> bool:
    parts = re.split(DECIMAL, shown)
    pattern = DECIMAL.join(".*".join(map(re.escape, text.split("…"))) for text in parts[::2])
    found = re.fullmatch(pattern, printed)
    return found is not None and all(
        abs(ours - float(theirs)) <= TOLERANCE * (100 if ours > 1 else 1)
        for ours, theirs in zip(map(float, parts[1::2]), found.groups(), strict=True)
    )


def first_missing(shown: list[str], output: str) -> str | None:
    printed = iter(output.splitlines())
    return next((line for line in shown if not any(matches(line, other) for other in printed)), None)


@contextmanager
def serving(command: str) -> Iterator[None]:
    """From when the server says that it listens, until it is sent Ctrl-C."""
    with subprocess.Popen(["bash", "-c", f"exec {command}"], stderr=subprocess.PIPE, text=True) as server:
        said = ""
        while "Serving" not in said:
            if not (line := server.stderr.readline()):
                sys.exit(f"The server did not start:\n{said}")
            said += line
        try:
            yield
        finally:
            server.send_signal(signal.SIGINT)
            server.communicate(timeout=TIMEOUT)


def run(step: Step) -> None:
    command = ["bash", "-euo", "pipefail", "-c", step.commands]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=TIMEOUT)
    if done.returncode:
        sys.exit(f"It ended with status {done.returncode}:\n{done.stdout}{done.stderr}")
    if (missing := first_missing(step.shown, done.stdout)) is not None:
        sys.exit(f"The tutorial shows this line:\n{missing}\nBut the output was:\n{done.stdout}")


def main() -> None:
    with ExitStack() as servers:
        for step in read_steps(TUTORIAL.read_text(encoding="utf-8")):
            print(step.commands, end="", flush=True)
            started = time.monotonic()
            if step.commands.startswith("relatune serve"):
                servers.enter_context(serving(step.commands))
            else:
                run(step)
            print(f"  ({time.monotonic() - started:.0f} s)")


if __name__ == "__main__":
    main()
