"""An MkDocs hook that fills the command reference with the `--help` of every command in `platform/`."""

import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from mkdocs.exceptions import PluginError

ROOT = Path(__file__).resolve().parents[2]
PLACEHOLDER = "<!-- commands -->"
ENTRY_POINT = "main"  # `relatune` itself, which only gathers the commands


def on_page_markdown(markdown: str, **_: object) -> str:
    """Replace the placeholder with a section for each command."""
    if PLACEHOLDER not in markdown:
        return markdown
    commands = sorted({path.stem for path in (ROOT / "platform").glob("[!_]*.py")} - {ENTRY_POINT})
    return markdown.replace(PLACEHOLDER, "\n".join(section for command in commands for section in sections(command)))


def sections(*words: str) -> Iterator[str]:
    """Markdown for a command, and then for each subcommand that its help lists."""
    text = help_text(*words)
    yield f"{'#' * (len(words) + 1)} `{' '.join(words)}`\n\n```text\n{text}```\n"
    for subcommand in re.findall(r"(?m)^  (\S+)", text.partition("\nCommands:\n")[2]):
        yield from sections(*words, subcommand)


def help_text(command: str, *subcommands: str) -> str:
    module = f"platform.{command}"
    done = subprocess.run(
        [sys.executable, "-m", module, *subcommands, "--help"],
        cwd=ROOT,
        env=os.environ | {"COLUMNS": "80"},
        capture_output=True,
        text=True,
    )
    if done.returncode or not done.stdout.startswith("Usage:"):
        raise PluginError(f"{' '.join([module, *subcommands])} --help printed no usage.\n{done.stderr}")
    return done.stdout
