"""`python -m platform.score`"""

from pathlib import Path
from typing import Annotated

from typer import Argument

from platform.cli import options
from platform.cli.output import show_result
from platform.cli.run import run


def score(
    model: options.Model,
    file: Annotated[
        Path, Argument(help="Labelled pairs or annotated texts that it was not taught. With --facts, documents.")
    ],
    threshold: options.Threshold = None,
    none_label: options.TestNoneLabel = None,
    method_file: options.MethodFile = None,
    columns: options.ColumnNames = None,
    skip_bad_rows: options.SkipBadRows = False,
    seed: options.UnusedSeed = None,
    home: options.Home = options.DEFAULT_HOME,
    as_json: options.Json = False,
    given_entities: options.GivenEntities = False,
    relations: options.Relations = None,
    facts: options.Facts = None,
) -> None:
    """Give the precision, recall and F1 of a taught model or an extractor on a labelled file."""
    from platform.reports.scores import score_lines
    from platform.workflows.loading import load_model

    (loaded := load_model(model, home, method_file, relations=relations)).check_taught(model)
    test = loaded.read_test_set(file, columns, skip_bad_rows, none_label, facts)
    result = loaded.measure(test, threshold, given_entities)
    show_result(as_json, result.as_json(), score_lines(result, loaded.relations))


if __name__ == "__main__":
    run(score)
