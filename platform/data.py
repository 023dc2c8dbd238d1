"""`python -m platform.data`"""

from typing import Annotated, Literal

from typer import Argument

from platform.cli import options
from platform.cli.output import show_result
from platform.cli.run import new_app, run

app = new_app()


@app.callback()
def data() -> None:
    """Download, check and convert data."""


@app.command()
def fetch(
    what: Annotated[Literal["all", "fewrel", "glove"], Argument(help="FewRel is 21 MB, and GloVe 862 MB.")] = "all",
    as_json: options.Json = False,
) -> None:
    """Download FewRel and GloVe into the cache folder, unless they are there."""
    from trainables.data import downloads

    wanted = [download for download in (downloads.FEWREL, downloads.GLOVE) if what in ("all", download.folder)]
    folders = {download.folder: str(downloads.fetch(download)) for download in wanted}
    show_result(as_json, folders, [f"{name}: {folder}" for name, folder in folders.items()])


if __name__ == "__main__":
    run(app)
