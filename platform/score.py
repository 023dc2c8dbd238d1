"""`python -m platform.score`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from platform.cli import options
from platform.cli.output import show_result
from platform.cli.run import run
from trainables.errors import InputError


def score(
    model: options.Model,
    file: Annotated[Path, Argument(help="Labelled pairs or annotated texts that the model was not taught.")],
    threshold: Annotated[
        float | None,
        Option(help="Answer none where the likeliest relation scores less, from 0 to 1. Default: the model's own."),
    ] = None,
    none_label: options.TestNoneLabel = None,
    method_file: options.MethodFile = None,
    columns: options.ColumnNames = None,
    skip_bad_rows: options.SkipBadRows = False,
    seed: Annotated[int | None, Option(hidden=True)] = None,  # a shared option; the bootstrap's draws are fixed
    home: options.Home = options.DEFAULT_HOME,
    as_json: options.Json = False,
) -> None:
    """Give the precision, recall and F1 of a taught model on a labelled file."""
    if threshold is not None and not 0 <= threshold <= 1:
        raise InputError(f"--threshold takes a number from 0 to 1, not {threshold:g}.")
    from platform.reports.scores import score_lines
    from platform.runs.testing import check_taught, score_model, warn_of_unfair_test
    from platform.tracking.models import load_model
    from trainables.evaluation.labelled_pairs import LabelledPairs
    from trainables.formats.readers.columns import Columns

    classifier = check_taught(load_model(model, home, method_file), model)
    test = LabelledPairs.read(file, Columns.parse(columns), skip_bad_rows, none_label, classifier.examples.none_label)
    warn_of_unfair_test(classifier, test)
    result = score_model(classifier, test, threshold)
    show_result(as_json, result.as_json(), score_lines(result))


if __name__ == "__main__":
    run(score)
