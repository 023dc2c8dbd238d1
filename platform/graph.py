"""`python -m platform.graph`"""

import shlex
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from platform.cli import options
from platform.cli.output import console, printable, show_result
from platform.cli.run import new_app, run
from trainables.support.errors import InputError, count

app = new_app("Keep a graph of facts: add documents, correct it, let it learn, and export it.")

GraphFile = Annotated[Path, Argument(metavar="GRAPH", help="The graph's file, such as company.db.")]
Author = Annotated[str | None, Option(help="Who decides. Default: your user name.")]
Format = Literal["graphml", "gexf", "ttl", "cypher", "neo4j", "jsonl", "csv", "tsv", "parquet", "xlsx"]
Table = Literal["edges", "nodes", "evidence", "suggestions", "decisions"]


@app.command()
def add(
    graph: GraphFile,
    inputs: Annotated[
        list[str] | None,
        Argument(help="As for extract. With none, it reads the stored documents that are out of date."),
    ] = None,
    model: Annotated[
        str | None, Option(help="A saved folder, starter, or an MLflow URI. Default: the graph's, at first starter.")
    ] = None,
    relations: options.Relations = None,
    known_entities: Annotated[
        Path | None, Option(metavar="FILE", help="Your own entities, with the columns id, name, type and other_names.")
    ] = None,
    threshold: options.Threshold = None,
    given_entities: options.GivenEntities = False,
    entities: options.SpacyPipeline = None,
    types: options.SpacyTypes = None,
    workers: options.DataWorkers = None,
    gpus_per_worker: options.GpusPerWorker = None,
    device: options.Device = "cpu",
    method_file: options.MethodFile = None,
    columns: options.TextColumn = None,
    skip_bad_rows: options.SkipBadFiles = False,
    seed: options.UnusedSeed = None,
    home: options.Home = options.DEFAULT_HOME,
    as_json: options.Json = False,
) -> None:
    """Read new and changed documents into a graph, which is made if need be. It remembers the model and relations."""
    spacy, renamed = options.spacy_entities(entities, types, given_entities)
    from platform.workflows.bulk import Workers
    from platform.workflows.graph import Adding
    from platform.workflows.graph_options import ReadingOptions, opened_to_add
    from platform.workflows.loading import load_fastest
    from trainables.formats.documents.inputs import Inputs, list_files
    from trainables.formats.readers.columns import Columns
    from trainables.formats.remote import local_copies
    from trainables.graph.known import read_entities
    from trainables.graph.queries import counts
    from trainables.graph.store import files_folder

    if not (inputs or graph.expanduser().exists()):
        raise InputError(f"There is no graph at {graph}. Name the documents to make it from.")
    known, shared = (
        known_entities and read_entities(known_entities),
        Workers(workers, gpus_per_worker, method_file, None),
    )
    given = ReadingOptions(
        model, str(relations) if relations else None, threshold, given_entities or None, spacy, renamed or None
    )
    with local_copies(inputs or []) as copies, opened_to_add(graph) as store:
        chosen = given.after(store)
        ours = [
            graph,
            *(Path(f"{graph}-{end}") for end in ("wal", "shm")),
            *(files_folder(graph) / "models").glob("*/*"),
            *chosen.table_at(store),
            *filter(None, [known_entities]),
        ]
        files = list_files(copies.paths, ours, bool(chosen.given_entities)) if inputs else []
        shared.check(files, device)
        documents = Inputs(files, Columns.parse(columns), skip_bad_rows, bool(chosen.given_entities), copies.name_of)
        load = partial(load_fastest, chosen.model_at(store), home, method_file, chosen.rows, shared.device_for(device))
        (adding := Adding(store, documents, chosen, load, shared)).run()
        if known:
            with store.writing():
                store.set_known(known)
        done = {name: adding.counts[name] for name in ("added", "changed", "unchanged", "removed", "reread")}
        result = done | counts(store.database)
    said = ", ".join(f"{times:,} {'read again' if name == 'reread' else name}" for name, times in done.items() if times)
    show_result(
        as_json,
        result | {"skipped": documents.skipped},
        [f"Documents: {said or 'none to read'}. {_size(graph, result)}"],
    )


@app.command()
def remove(
    graph: GraphFile,
    sources: Annotated[list[str], Argument(help="Documents, by their names in the graph or their paths, or folders.")],
    as_json: options.Json = False,
) -> None:
    """Erase documents from a graph, with all that only they supported."""
    from platform.workflows.graph import remove as remove_documents
    from trainables.graph.queries import counts
    from trainables.graph.store import Store

    with Store(graph) as store:
        result = {"removed": remove_documents(store, sources), **counts(store.database)}
    show_result(as_json, result, [f"Removed {count(result['removed'], 'document')}. {_size(graph, result)}"])


@app.command()
def show(
    graph: GraphFile,
    entity: Annotated[str | None, Argument(help="An entity's name or id.")] = None,
    limit: Annotated[int, Option(min=1, max=10**9, help="The most facts of an entity to show.")] = 200,
    as_json: options.Json = False,
) -> None:
    """Show a graph's counts, or one entity's names and facts."""
    from platform.reports.graph import entity_lines, summary_lines
    from platform.workflows.graph_options import current_reading
    from trainables.graph.graph import Graph

    with Graph(graph) as opened:
        if entity is None:
            show_result(as_json, summary := opened.summary(current_reading(opened)), summary_lines(graph, summary))
        else:
            show_result(as_json, found := opened.entity(entity, limit), entity_lines(found))


@app.command()
def export(
    graph: GraphFile,
    out: Annotated[
        Path | None, Option(help="The file to write, or a folder for neo4j. Default: standard output.")
    ] = None,
    format: Annotated[Format | None, Option(help="Default: what the name of --out ends in, else jsonl.")] = None,
    table: Annotated[Table | None, Option(help="What the rows of a table are. Default: edges.")] = None,
    threshold: Annotated[
        float | None,
        Option(parser=options.probability, metavar="SCORE", help="Leave out undecided facts that score less."),
    ] = None,
    accepted: Annotated[bool, Option("--accepted", help="Only the facts that a person has accepted.")] = False,
    as_json: options.CountsAsJson = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Write a graph as GraphML, GEXF, Turtle, Cypher, Neo4j's import files, or a table with a column for decisions."""
    from platform.reports.destinations import Output, check_destinations
    from platform.reports.graph_files import GRAPH_FORMATS, files_of, write_graph
    from platform.workflows.graph_options import current_reading
    from trainables.formats.writers import TABLE_FORMATS
    from trainables.graph.exports.network import Network
    from trainables.graph.graph import Graph

    output = Output.of(out, format, overwrite, (*GRAPH_FORMATS[:-1], *TABLE_FORMATS))
    if table and output.format not in TABLE_FORMATS:
        raise InputError(f"--table chooses the rows of a table, which {output.format} is not.")
    with Graph(graph) as opened:
        check_destinations(files_of(output), [graph], overwrite)
        opened.warn_of_export(threshold, current_reading(opened))
        network = Network(opened, threshold, accepted)
        with opened.database.transaction(writes=False):
            write_graph(opened, network, output, table or "edges", [graph])
            sizes = network.sizes() if out else {}
    if out:
        console.print(printable(f"Wrote {out}"))
    if out and as_json:
        show_result(True, sizes | {"out": str(out)}, ())


@app.command()
def decide(
    graph: GraphFile,
    table: Annotated[Path | None, Argument(help="An exported table whose column `decision` was filled in.")] = None,
    undo: Annotated[
        list[int] | None, Option(metavar="NUMBER", help="Take back a decision, as `export --table decisions` lists it.")
    ] = None,
    author: Author = None,
    as_json: options.Json = False,
) -> None:
    """Take a person's decisions about facts and entities. They outrank every model."""
    from trainables.graph.graph import Graph
    from trainables.graph.queries import counts
    from trainables.graph.sheets import decide_from

    if bool(table) == bool(undo):
        raise InputError("Name a table of decisions, or else give --undo NUMBER.")
    with Graph(graph, author=author) as opened:
        if table:
            done = decide_from(opened, table, author)
        else:
            with opened.writing():
                done = {"undo": sum(opened.revoke(number, opened.author) for number in undo or ())}
        result = counts(opened.database)
    taken = sum(times for action, times in done.items() if action != "unchanged")
    kinds = ", ".join(f"{times:,} {action}" for action, times in done.items())
    show_result(
        as_json,
        {"decisions": taken, "actions": done, **result},
        [f"Took {count(taken, 'decision')} ({kinds}). {_size(graph, result)}"],
    )


@app.command()
def learn(
    graph: GraphFile,
    back: Annotated[bool, Option("--back", help="Go back to the model that the graph had before.")] = False,
    changes: options.Changes = None,
    gpus_per_worker: options.GpusPerWorker = None,
    seed: options.Seed = None,
    home: options.Home = options.DEFAULT_HOME,
    as_json: options.Json = False,
) -> None:
    """Train a model on a graph's decisions. If it passes the gate, it takes over and reads the documents again."""
    from platform.search.preparing import gpus_by_default, parse_changes
    from platform.workflows import graph_learning
    from platform.workflows.train import Runner
    from trainables.graph.store import Store

    runner = Runner(1, gpus_by_default(gpus_per_worker), None, home.expanduser().resolve(), None)
    with Store(graph) as store:
        if back:
            result = graph_learning.go_back(store, runner.home)
        else:
            result = graph_learning.learn(store, runner, parse_changes(changes, {"training.seed": seed}))
    undo = [f"`relatune graph learn {shlex.quote(str(graph))} --back` undoes this."] * ("changes" in result)
    show_result(as_json, result, [result["summary"], *undo])


@app.command()
def ui(
    graph: GraphFile,
    port: options.Port = 8000,
    host: options.Host = "127.0.0.1",
    author: Author = None,
    home: options.Home = options.DEFAULT_HOME,
) -> None:
    """Explore, correct and audit a graph in a browser, and let it learn. The graph is made if need be."""
    from platform.workflows.graph_ui import run_ui

    run_ui(graph, host, port, options.token(), home.expanduser().resolve(), author)


def _size(graph: Path, counts: dict[str, int]) -> str:
    entities = "1 entity" if counts["entities"] == 1 else f"{counts['entities']:,} entities"
    return f"{graph} has {count(counts['facts'], 'fact')} about {entities}."


if __name__ == "__main__":
    run(app)
