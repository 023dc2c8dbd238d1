"""The templates of HTML pages. All text that goes into one is escaped."""

import re
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template
from markupsafe import Markup

_BETWEEN_WORDS = re.compile(r"(?<=[^\W_][_/:.])(?=[^\W_])|(?<=[a-z])(?=[A-Z])")


def template(name: str) -> Template:
    """One of the folder `templates`."""
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["setting"] = lambda value: f"{value:.4g}" if isinstance(value, float) else value
    environment.filters["count"] = "{:,}".format
    environment.filters["breakable"] = _breakable
    return environment.get_template(name)


def _breakable(name: str) -> Markup:
    """Lets a line end between the words of a name such as `org:top_members` or `placeOfBirth`."""
    return Markup("<wbr>").join(_BETWEEN_WORDS.split(name))
