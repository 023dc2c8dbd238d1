"""The templates of HTML pages. All text that goes into one is escaped."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template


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
    return environment.get_template(name)
