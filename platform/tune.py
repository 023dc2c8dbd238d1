"""`python -m platform.tune`"""

import os
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from typer import Exit, Option

from platform.cli import options
from platform.cli.output import show_result
from platform.cli.run import run
from trainables.support.errors import InputError


def tune(
    space: Annotated[str | None, options.SPACE] = None,
    data: Annotated[str | None, options.DATA] = None,
    vectors: options.VectorSource = None,
    split: options.SplitName = None,
    trials: Annotated[
        int | None,
        Option(
            min=1,
            help="Trials in all: by default 16 of a CNN, or else 8. With --resume, more extend the search.",
        ),
    ] = None,
    steps: options.Steps = None,
    time: Annotated[
        float | None, Option(parser=options.seconds, metavar="TIME", help="End the trials after, say, 90s, 20m or 8h.")
    ] = None,
    changes: options.Changes = None,
    workers: Annotated[int | None, options.WORKERS] = None,
    gpus_per_worker: options.GpusPerWorker = None,
    concurrent: Annotated[
        int | None, Option(min=1, envvar="RELATUNE_CONCURRENT", help="Trials at once. Default: as many as fit.")
    ] = None,
    name: Annotated[str | None, Option(help="The search's name. Default: the space and the time.")] = None,
    resume: Annotated[str | None, Option(metavar="NAME", help="Go on with a search, with the options it had.")] = None,
    model_name: Annotated[
        str | None,
        Option(
            help="The name to register the winner under. Default: DATA-SPLIT, or DATA on your own. "
            "A number is added if that name holds unrelated models."
        ),
    ] = None,
    promote: Annotated[
        Literal["auto", "review"] | None, Option(help="review leaves moving champion to you. Default: auto.")
    ] = None,
    storage: options.Storage = None,
    columns: options.ColumnNames = None,
    skip_bad_rows: options.SkipBadRows = False,
    seed: options.Seed = None,
    home: options.Home = options.DEFAULT_HOME,
    as_json: options.Json = False,
    starts: Annotated[
        list[str] | None,
        Option(
            "--from",
            metavar="MODEL",
            help="For finetune and extractor: a folder, a URI, a hub encoder or starter. Repeatable. "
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
    retry_failed: Annotated[bool, Option("--retry-failed", help="With --resume, run the failed trials again.")] = False,
) -> None:
    """Search a space with Ray Tune and Optuna, and register the winner in MLflow."""
    if retry_failed and not resume:
        raise InputError("--retry-failed needs --resume NAME.")
    home = home.expanduser().resolve()
    if server := os.environ.get("RELATUNE_JOB_SERVER"):
        from platform.execution.ray_job import submit_and_follow

        raise Exit(submit_and_follow(server, "tune", sys.argv[1:], home))

    from platform.search.definition import Request, prepare
    from platform.search.preparing import parse_changes, recipe_of
    from platform.workflows.graph_learning import from_graph
    from platform.workflows.loading import load_start
    from platform.workflows.teacher import Teaching
    from search_spaces import find_space
    from trainables.graph.database import is_graph
    from trainables.recipes.recipe import DataOptions

    given = parse_changes(changes, {"training.steps": steps, "training.seed": seed})
    if teacher or teacher_model or budget or labels:
        if resume:
            raise InputError("A search resumes with the labels that it had, so --resume takes no --teacher.")
        (teaching := Teaching(teacher, teacher_model, budget, labels)).check(
            recipe_of(find_space(space or "")).kind, relations, facts
        )
        documents = DataOptions(data or "sample", columns=columns, skip_bad_rows=skip_bad_rows, relations=relations)
        default = home / "labels" / f"{Path(documents.data).resolve().stem}.csv"
        data, columns = teaching.labelled(documents, starts[0] if starts else None, home, seed, default)["labels"], None
    if data and is_graph(Path(data).expanduser()):
        if resume:
            raise InputError("A search resumes with the decisions that it had, so --resume takes no graph.")
        named, kind = DataOptions(data, facts=facts, relations=relations), recipe_of(find_space(space or "")).kind
        decisions, starts = from_graph(named, starts or (), kind, home / "decisions")
        data, relations = decisions.data, decisions.relations
    sources = (data, vectors, split, columns, skip_bad_rows or None)
    placement = storage, workers, gpus_per_worker, concurrent
    request = Request(space, *sources, given, trials, model_name, promote, *placement)
    anchored = [*map(options.anchored, starts)] if starts else None
    request = replace(request, starts=anchored, val=val, test=test, none_label=none_label, all_pairs=all_pairs)
    request = replace(request, facts=facts, relations=relations)
    search, recipe = prepare(request, name, resume, home, partial(load_start, home=home))

    from platform.reports.summary import summary_json, summary_lines
    from platform.workflows.search import run_search

    finished = run_search(search, recipe, home, time, retry_failed)
    show_result(as_json, summary_json(finished), summary_lines(finished))


if __name__ == "__main__":
    run(tune)
