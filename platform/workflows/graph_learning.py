"""`graph learn`, and `--data GRAPH`: a model is trained on a graph's decisions."""

import hashlib
import json
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from platform.reports.graph import learning_sentences
from platform.workflows.graph import Adding
from platform.workflows.graph_options import ReadingOptions
from platform.workflows.loading import load_model
from platform.workflows.train import Runner, train_defaults
from search_spaces import SPACES
from trainables.data.documents import Document
from trainables.evaluation.labelled import LabelledTexts
from trainables.evaluation.scores import Scores, figures
from trainables.graph.database import is_graph
from trainables.graph.lessons import lessons
from trainables.graph.store import Store, files_folder
from trainables.recipes.extractor.folds import MIN_HELD_OUT
from trainables.recipes.extractor.recipe import ExtractorRecipe
from trainables.recipes.extractor.reviewed import DECISIONS
from trainables.recipes.recipe import DataOptions, Setup
from trainables.support.errors import InputError, count
from trainables.support.files import scratch_folder, write_file

# The gate understates a new model: each of its runs learns from two thirds of the decisions, the queue makes those
# unlike each other, and single facts are the old model's own finds. On dev data that cost about five points of F1.
HEAD_START = 3.0
_UNDECIDED = """
    select id, (select name from entities where id = head), relation, (select name from entities where id = tail),
        score, ?
    from facts where status is null
"""


def learn(store: Store, runner: Runner, changes: Mapping[str, Any]) -> dict[str, Any]:
    """Train on all decisions, from the model that the graph had before it first learnt.

    The gate is on the decisions that the present model has not learnt from either. Each of those is answered by a
    run of the cross-validation that was trained without it.
    """
    options, last = ReadingOptions().after(store), store.last_decision
    first, learnt_until = _lineage(store, options)
    taught = lessons(store)
    fresh, known = (
        [one.document for one in taught if (one.first > learnt_until) == is_new] for is_new in (True, False)
    )
    _check_enough(fresh, bool(learnt_until))
    start = load_model(first.model_at(store), runner.home, kind="extractor")
    start.check_trainable()
    start = replace(start, texts=replace(start.texts, documents=[*start.texts.documents, *known]))
    with scratch_folder() as scratch, runner.offloading():
        data, relations = _write_data(store, fresh, scratch)
        sources, on_gpu = DataOptions(data, relations=relations), runner.gpus_per_worker > 0
        setup = Setup(sources, changes, gpu=on_gpu, starts=[str(first.model)], load=lambda *_: start)
        outcome: Any = train_defaults(ExtractorRecipe.prepare(SPACES["extractor"], setup), runner)
        present = load_model(options.model_at(store), runner.home, relations=options.rows)
        result = _gate(outcome.val, present.measure(outcome.val.test, options.threshold, called=None))
    if result["took_over"]:
        folder = files_folder(store.database.path) / "models" / f"after-{last}"
        outcome.model.save(folder, with_texts=False)  # the graph has them, and `graph remove` erases them there
        new = ReadingOptions(str(folder)).after(store)
        with store.writing():
            store.remember("learnt", store.setting("learnt", {}) | {new.model: [first.model, last]})
        result["changes"] = _switch(store, options, new, runner.home)
    return _noted(store, result)


def go_back(store: Store, home: Path) -> dict[str, Any]:
    if not (previous := store.setting("previous")):
        raise InputError("The graph has no earlier model to go back to.")
    options = ReadingOptions().after(store)
    changes = _switch(store, options, replace(options, **previous), home)
    return _noted(store, {"went_back": True, "changes": changes})


def _lineage(store: Store, options: ReadingOptions) -> tuple[ReadingOptions, int]:
    """Give the model that learning starts from, and the last decision that the present one has learnt from."""
    first, last = store.setting("learnt", {}).get(options.model, (options.model, 0))
    return replace(options, model=first), last


def _check_enough(documents: Sequence[Document], has_learnt: bool) -> None:
    accepted, texts = sum(len(one.triples) for one in documents), sum(bool(one.triples) for one in documents)
    if accepted < MIN_HELD_OUT or texts < 3:
        found = f"{count(accepted, 'accepted fact')} in {count(texts, 'passage')}"
        raise InputError(
            f"Learning takes {MIN_HELD_OUT} accepted facts, in three passages or more, to tell whether it helps. "
            f"There are {found}{' since the model last learnt' * has_learnt}. Decide on some more first."
        )


def _gate(new: Scores, old: Scores) -> dict[str, Any]:
    gain, low, high = new.scores.gain_over(old.scores)
    documents = cast(LabelledTexts, new.test).documents
    sizes = {"passages": len(documents), "complete": sum(not document.partial for document in documents)}
    compared = {"new": figures(new.summary), "old": figures(old.summary), "gain": gain, "gain_interval": [low, high]}
    return {"took_over": gain > -HEAD_START, **compared, **sizes}


def _switch(store: Store, old: ReadingOptions, new: ReadingOptions, home: Path) -> dict[str, int]:
    """Read the documents again with another model, and note which facts that brings and takes away."""
    database = store.database
    with store.writing():
        store.remember("previous", {"model": old.model, "threshold": old.threshold})
        database.execute("delete from changes")
        database.execute("drop table if exists temp.earlier")
        database.execute(f"create temp table earlier as {_UNDECIDED}", [False])
    Adding.of_stored(store, new, home).run()
    with store.writing():
        database.execute("insert into changes select * from earlier where id not in (select id from facts)")
        database.execute(f"insert into changes {_UNDECIDED} and id not in (select id from earlier)", [True])
    kept = {Path(options.model_at(store)).resolve() for options in (old, new)}
    for folder in (files_folder(database.path) / "models").glob("after-*"):
        if folder.resolve() not in kept:
            shutil.rmtree(folder)
    query = "select count(*) from changes where is_new = ?"
    return {"new": database.one(query, True), "gone": database.one(query, False)}


def _noted(store: Store, result: dict[str, Any]) -> dict[str, Any]:
    result = result | {"model": store.setting("model"), "summary": " ".join(learning_sentences(result))}
    with store.writing():
        store.remember("learning", result)
    return result


def _write_data(store: Store, documents: Sequence[Document], parent: Path) -> tuple[str, str | None]:
    """Write the passages and the table of relations, in a folder that is named after their content."""
    texts, rows = LabelledTexts(store.database.path.name, documents).to_json(), store.table
    table = "".join(f"{json.dumps(row)}\n" for row in rows)
    (folder := parent / hashlib.sha256((texts + table).encode()).hexdigest()[:16]).mkdir(parents=True, exist_ok=True)
    write_file(data := folder / f"{store.database.path.stem}{DECISIONS}", texts)
    write_file(relations := folder / "relations.jsonl", table)
    return str(data), str(relations) if rows else None


def from_graph(options: DataOptions, starts: Sequence[str], kind: str, folder: Path) -> tuple[DataOptions, list[str]]:
    """If `--data` names a graph, give the options and the starting models that stand for it.

    Its decisions are copied into the folder, so that a search can resume while more are made.
    """
    if not is_graph(path := Path(options.data).expanduser()):
        return options, list(starts)
    if kind != "extractor" or options.facts:
        raise InputError("A graph's decisions train an extractor. Use --space extractor, with no --facts.")
    with Store(path) as store:
        _check_enough(documents := [lesson.document for lesson in lessons(store)], has_learnt=False)
        data, relations = _write_data(store, documents, folder)
        first = _lineage(store, ReadingOptions().after(store))[0].model_at(store)
    return replace(options, data=data, relations=options.relations or relations), list(starts) or [first]
