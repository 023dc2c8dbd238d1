"""`python -m platform.train`"""

from dataclasses import replace
from functools import partial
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
    overwrite: options.Overwrite = False,
    start: Annotated[
        str | None,
        Option(
            "--from",
            metavar="MODEL",
            help="A saved model to go on from. For finetune and extractor, also a hub encoder; by default, starter. "
            "For distill, the teacher.",
        ),
    ] = None,
    val: options.ValFile = None,
    test: options.TestFile = None,
    none_label: options.NoneLabel = None,
    all_pairs: options.AllPairs = None,
    facts: options.Facts = None,
    relations: options.RelationTable = None,
    teacher: options.TeacherName = None,
    teacher_model: options.TeacherModel = None,
    budget: options.Budget = None,
    labels: options.LabelsFile = None,
) -> None:
    """Train one model with a space's defaults, and save it.

    To see only what concerns an extractor, run this with `--space extractor --help`.
    """
    from platform.search.preparing import gpus_by_default, parse_changes, recipe_of
    from platform.workflows.graph_learning import from_graph
    from platform.workflows.loading import load_start
    from platform.workflows.saving import command_hash, model_folder
    from platform.workflows.teacher import Teaching
    from platform.workflows.train import Runner, train_defaults
    from search_spaces import find_space
    from trainables.recipes.recipe import DataOptions, Setup
    from trainables.support.files import scratch_folder
    from trainables.training.config import Config, read_settings

    shape = {"episodes.way": way, "episodes.shot": shot, "episodes.queries": queries, "episodes.batch": batch}
    given = parse_changes(changes, {"training.steps": steps, "training.seed": seed, **shape})
    sources = DataOptions(
        data, vectors, split, columns, skip_bad_rows, val, test, none_label, all_pairs, facts, relations
    )
    runner = Runner(workers, gpus_by_default(gpus_per_worker), threads, home.expanduser().resolve(), storage)
    settings, found = read_settings(config) if config else {}, replace(find_space(space), ranges={})
    chosen: tuple[object, ...] = "train", settings, given, vectors, none_label, all_pairs, columns, skip_bad_rows
    chosen += (teacher,) if teacher else ()
    same, kind = (
        command_hash(chosen, [space, start, data, split, val, *filter(None, (facts, relations))]),
        recipe_of(found),
    )
    sources.check_suit(kind.kind, found.name)
    (teaching := Teaching(teacher, teacher_model, budget, labels)).check(kind.kind, relations, facts)
    given = (Config().set(settings).in_effect() if settings else {}) | given
    starts, load = [options.anchored(start)] if start else [], partial(load_start, home=home)
    with (
        model_folder(out, overwrite, same, start if kind.continues_start else None) as folder,
        runner.offloading(),
        scratch_folder() as scratch,
    ):
        sources, starts = from_graph(sources, starts, kind.kind, scratch)
        taught = (
            teaching.labelled(sources, start, home, seed, f"{out.expanduser().absolute()}-labels.csv")
            if teacher
            else {}
        )
        sources = replace(sources, data=taught["labels"], columns=None) if teacher else sources
        on_gpu, replaces_start = runner.gpus_per_worker > 0, folder.continued and not overwrite
        setup = Setup(sources, given, workers, on_gpu, starts, load, replaces_start)
        outcome = train_defaults(kind.prepare(found, setup), runner)
        folder.save(outcome.model)
    result, lines = outcome.about_run()
    show_result(
        as_json, result | {"out": str(out)} | ({"teacher": taught} if teacher else {}), [*lines, f"Saved in {out}"]
    )


if __name__ == "__main__":
    run(train)
