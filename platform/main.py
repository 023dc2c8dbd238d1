"""`relatune COMMAND`: the same commands as `python -m platform.COMMAND`."""

from platform.cli.help import Command
from platform.cli.run import new_app, run
from platform.data import app as data
from platform.doctor import doctor
from platform.evaluate import evaluate
from platform.export import export
from platform.extract import extract
from platform.graph import app as graph
from platform.predict import predict
from platform.registry import app as registry
from platform.reproduce import reproduce
from platform.score import score
from platform.serve import serve
from platform.teach import teach
from platform.train import train
from platform.tune import tune


def main() -> None:
    app = new_app("Get facts out of documents, from a table of relations or a few examples.")
    for command in (tune, train, evaluate, teach, score, predict, extract, export, serve, reproduce, doctor):
        app.command(cls=Command)(command)
    app.add_typer(registry, name="registry")
    app.add_typer(graph, name="graph")
    app.add_typer(data, name="data")
    run(app)


if __name__ == "__main__":
    main()
