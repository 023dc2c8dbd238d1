"""`python -m platform.predict`"""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from platform.cli import options
from platform.cli.output import console, show_result
from platform.cli.run import run
from trainables.support.errors import InputError


def predict(
    model: options.Model,
    file: Annotated[
        str,
        Argument(help="Sentences with two entities each: a file, a folder, an s3:// address, or - for standard input."),
    ] = "-",
    support: Annotated[Path | None, Option(help="Labelled examples to use in place of those it was taught.")] = None,
    none_label: Annotated[
        str | None, Option(metavar="LABEL", help="The label of the --support examples that express no relation.")
    ] = None,
    out: Annotated[Path | None, Option(help="The file to write. Default: standard output.")] = None,
    format: Annotated[
        Literal["jsonl", "csv", "tsv", "parquet", "xlsx"] | None,
        Option(help="Default: what the name of --out ends in, else jsonl."),
    ] = None,
    top: Annotated[int, Option(min=1, help="Give this many relations for each sentence, the likeliest first.")] = 1,
    allow_none: Annotated[
        bool | None,
        Option(
            "--allow-none/--no-allow-none",
            help="'None of these' is an answer by default. --no-allow-none forces a relation on every pair.",
            show_default=False,
        ),
    ] = None,
    threshold: Annotated[
        float | None,
        Option(help="Answer none where the likeliest relation scores less, from 0 to 1. Default: the model's own."),
    ] = None,
    all_pairs: Annotated[
        bool, Option("--all-pairs", help="In annotated texts, label every ordered pair of a sentence's entities.")
    ] = False,
    nearest: Annotated[bool, Option("--nearest", help="Give the answer's most similar example.")] = False,
    method_file: options.MethodFile = None,
    columns: options.ColumnNames = None,
    skip_bad_rows: options.SkipBadRows = False,
    seed: options.UnusedSeed = None,
    home: options.Home = options.DEFAULT_HOME,
    as_json: options.CountsAsJson = False,
    workers: options.DataWorkers = None,
    gpus_per_worker: options.GpusPerWorker = None,
    device: options.Device = "cpu",
    overwrite: options.Overwrite = False,
) -> None:
    """Name the relation in each sentence of a file, in order and beside its own columns."""
    if str(file) == "-" and sys.stdin.isatty():
        raise InputError("Name a file of sentences, or pipe one in.")
    if allow_none is False and threshold is not None:
        raise InputError("--threshold answers none, which --no-allow-none forbids. Give one of them.")
    if none_label and not support:
        raise InputError("--none-label names a label of --support FILE. For a taught model, give it to `teach`.")
    from platform.reports.destinations import Output, check_destinations
    from platform.workflows.bulk import Workers
    from platform.workflows.loading import load_model
    from platform.workflows.predict import pair_batches, pair_files, records_of, write_predictions
    from trainables.formats.readers.columns import Columns
    from trainables.formats.remote import local_copies
    from trainables.launch.work import Predicting
    from trainables.models.onnx.compiled import fastest

    output, named = Output.of(out, format, overwrite), Columns.parse(columns)
    check_destinations([out], [Path(file), support, method_file], overwrite)
    classifier = load_model(model, home, method_file, "classifier")
    if support:
        reading = {"none_label": none_label, "columns": columns, "skip_bad_rows": skip_bad_rows}
        classifier = classifier.teach(support, remove=classifier.examples.names, **reading)
    work = Predicting({"top": top, "allow_none": allow_none, "nearest": nearest, "threshold": threshold})
    shared = Workers(workers, gpus_per_worker, method_file, out)
    with local_copies([file]) as copies:
        shared.check(copies.paths, device)
        ready = fastest(lambda: classifier) if shared.device_for(device) == "cpu" else classifier.to(device)
        files = pair_files(copies.paths[0], out)
        read = partial(records_of, files, copies, named.unlabelled(), skip_bad_rows, all_pairs)
        with (
            shared.running(ready, work, lambda: pair_batches(read())) as answer,
            output.opened((*files, support)) as target,
        ):
            rows = write_predictions(answer, read(), target, output.format)
    if out:
        console.print(f"Wrote {rows:,} predictions to {out}")
    if out and as_json:
        show_result(True, {"rows": rows, "out": str(out)}, ())


if __name__ == "__main__":
    run(predict)
