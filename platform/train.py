"""`python -m platform.train`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from platform.cli import options
from platform.cli.output import show_result
from platform.cli.run import run


def train(
    space: options.SpaceName,
    out: Annotated[Path, Option(help="The folder to save the model in.")],
    data: options.Data = "sample",
    vectors: options.VectorSource = None,
    split: options.SplitName = None,
    steps: options.Steps = None,
    way: Annotated[int | None, Option(help="Relations in a training episode.")] = None,
    shot: Annotated[int | None, Option(help="Support sentences of each relation.")] = None,
    queries: Annotated[int | None, Option(help="Query sentences of each relation.")] = None,
    batch: Annotated[int | None, Option(help="Episodes in a step, over all workers.")] = None,
    config: Annotated[Path | None, Option(help="Start from a saved config.json, such as a search's winner.")] = None,
    changes: options.Changes = None,
    threads: Annotated[int | None, Option(min=1, max=1024, help="CPU threads of each process.")] = None,
    workers: options.Workers = 1,
    gpus_per_worker: options.GpusPerWorker = None,
    storage: options.Storage = None,
    columns: options.ColumnNames = None,
    skip_bad_rows: options.SkipBadRows = False,
    seed: options.Seed = None,
    home: options.Home = options.DEFAULT_HOME,
    as_json: options.Json = False,
    start: Annotated[
        str | None, Option("--from", metavar="MODEL", help="Go on from a saved model's weights: a folder or a URI.")
    ] = None,
) -> None:
    """Train a space's defaults with no search, and save the best validation checkpoint."""
    from platform.runs.outcome import conclude
    from platform.runs.plan import DataOptions, gpus_by_default, make_plan, parse_changes
    from platform.tracking.models import load_model
    from platform.workflows.train import train_once
    from trainables.config import read_settings
    from trainables.manifest import check_destination

    shape = {"episodes.way": way, "episodes.shot": shot, "episodes.queries": queries, "episodes.batch": batch}
    given = parse_changes(changes, {"training.steps": steps, "training.seed": seed, **shape})
    check_destination(out)
    sources = DataOptions(data, vectors, split, columns, skip_bad_rows)
    gpus = gpus_by_default(gpus_per_worker)
    saved = load_model(start, home, Path(space) if space.endswith(".py") else None) if start else None
    plan = make_plan(space, (read_settings(config) if config else {}) | given, sources, workers, gpus > 0, saved)
    checkpoint = train_once(plan, workers, gpus, threads, home.expanduser().resolve(), storage)
    outcome = conclude(plan, plan.space.defaults, checkpoint)
    outcome.classifier.save(out)

    last, best_step = checkpoint.history[-1], outcome.classifier.origin["best_step"]
    result = {
        "val": outcome.accuracies("val"),
        "test": outcome.accuracies("test"),
        "best_step": best_step,
        "episodes_per_second": last.step * plan.space.defaults.episodes.batch / last.seconds,
        "seconds": last.seconds,
        "out": str(out),
        **outcome.details(),
    }
    show_result(
        as_json, result, [f"Best checkpoint: step {best_step} of {last.step}", *outcome.lines(), f"Saved in {out}"]
    )


if __name__ == "__main__":
    run(train)
