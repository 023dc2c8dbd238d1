"""The spaces that `--space` names, one file for each family of methods."""

import runpy
from pathlib import Path

from search_spaces import prototypical
from search_spaces.space import Choice, Range, Space
from trainables.errors import InputError, unknown

__all__ = ["SPACES", "Choice", "Range", "Space"]

SPACES: dict[str, Space] = {space.name: space for space in prototypical.SPACES}


def find_space(name: str) -> Space:
    """A built-in space, or the `SPACE` that a Python file defines."""
    if not name.endswith(".py"):
        if name.lower() not in SPACES:
            raise unknown("space", name, SPACES)
        return SPACES[name.lower()]
    if not Path(name).is_file():
        raise InputError(f"No space file at {name}.")
    try:
        space = runpy.run_path(name).get("SPACE")
    except Exception as error:
        raise InputError(f"Cannot load the space in {name}: {type(error).__name__}: {error}") from None
    if not isinstance(space, Space):
        raise InputError(f"{name} must define SPACE, a search_spaces.Space.")
    return space
