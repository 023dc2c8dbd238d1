"""`python -m platform.serve`"""

from typing import Annotated

from typer import Option

from platform.cli import options
from platform.cli.run import run


def serve(
    model: options.Model,
    port: options.Port = 8000,
    host: options.Host = "127.0.0.1",
    replicas: Annotated[
        int | None, Option(min=1, help="Run this many copies of the model on Ray Serve, with one CPU each.")
    ] = None,
    with_texts: Annotated[
        bool,
        Option(
            "--with-texts",
            help="Let callers see the model's examples, by asking for `nearest`. "
            "Otherwise only a folder that is served with no token shows them.",
        ),
    ] = False,
    method_file: options.MethodFile = None,
    home: options.Home = options.DEFAULT_HOME,
) -> None:
    """Answer over HTTP, with a page for trying it. A model that is named by an alias follows that alias."""
    from platform.workflows.serve import run_server

    run_server(model, host, port, options.token(), replicas, home, method_file, with_texts)


if __name__ == "__main__":
    run(serve)
