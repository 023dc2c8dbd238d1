"""`python -m platform.extract`"""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from platform.cli import options
from platform.cli.output import console, printable, show_result
from platform.cli.run import run
from trainables.support.errors import InputError

Format = Literal[
    "jsonl",
    "csv",
    "tsv",
    "parquet",
    "xlsx",
    "html",
    "doccano",
    "labelstudio",
    "graphml",
    "gexf",
    "ttl",
    "cypher",
    "neo4j",
]


def extract(
    inputs: Annotated[
        list[str] | None,
        Argument(help="Documents, tables of texts, folders of them, s3:// addresses, or - for standard input."),
    ] = None,
    model: options.Model = "starter",
    relations: options.Relations = None,
    out: Annotated[Path | None, Option(help="The file to write. Default: standard output.")] = None,
    format: Annotated[Format | None, Option(help="Default: what the name of --out ends in, else jsonl.")] = None,
    threshold: options.Threshold = None,
    given_entities: options.GivenEntities = False,
    entities: options.SpacyPipeline = None,
    types: options.SpacyTypes = None,
    merge: Annotated[
        bool, Option("--merge", help="Give each fact between two entities once, with its count and best evidence.")
    ] = False,
    list_entities: Annotated[
        Path | None, Option(metavar="FILE", help="Also write a table of all mentions, with their entities.")
    ] = None,
    save_text: Annotated[
        Path | None, Option(metavar="FOLDER", help="Save the text that the offsets of PDF, DOCX and HTML files count.")
    ] = None,
    workers: options.DataWorkers = None,
    gpus_per_worker: options.GpusPerWorker = None,
    device: options.Device = "cpu",
    method_file: options.MethodFile = None,
    columns: options.TextColumn = None,
    skip_bad_rows: options.SkipBadFiles = False,
    seed: options.UnusedSeed = None,
    home: options.Home = options.DEFAULT_HOME,
    as_json: options.CountsAsJson = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Find the facts in documents, each with the sentences that state it."""
    if not inputs and sys.stdin.isatty():
        raise InputError("Name files or folders of documents, or pipe a text in.")
    spacy, renamed = options.spacy_entities(entities, types, given_entities)
    from platform.reports.destinations import Output, check_destinations, is_stream
    from platform.reports.graph_files import GRAPH_FORMATS, files_of
    from platform.workflows.bulk import Workers
    from platform.workflows.extract import Totals, extractions, text_paths, write_extractions
    from platform.workflows.loading import load_fastest
    from trainables.data.batches import section_batches
    from trainables.formats.annotation_tasks import label_studio_config
    from trainables.formats.documents.inputs import STANDARD_INPUT, Inputs, check_readable, list_files
    from trainables.formats.outputs import real_path, write_output
    from trainables.formats.readers.columns import Columns
    from trainables.formats.remote import local_copies
    from trainables.formats.writers import TABLE_FORMATS
    from trainables.launch.work import Extracting

    output, listed = Output.of(out, format, overwrite, (*TABLE_FORMATS, "html", *GRAPH_FORMATS[:-1])), None
    if list_entities:
        listed = Output.of(
            list_entities, None, overwrite, advice="--list-entities needs a table, such as entities.csv."
        )
    if merge and output.format not in (*TABLE_FORMATS, "html"):
        raise InputError(f"--merge gives a table or a page, which {output.format} is not.")
    has_config = out and output.format == "labelstudio" and not is_stream(out)
    label_config = Path(f"{out}.xml").expanduser() if has_config else None
    outs = [path for path in (*files_of(output), list_entities, label_config) if path]
    save_text = save_text and save_text.expanduser()
    work = Extracting(threshold, given_entities, spacy, renamed)
    shared = Workers(workers, gpus_per_worker, method_file, out)

    with local_copies(inputs or [STANDARD_INPUT]) as copies:
        files = list_files(copies.paths, [*outs, *filter(None, [relations])], given_entities)
        texts = text_paths(save_text, files, copies.name_of)
        replaced = set(map(real_path, texts))
        files = [file for file in files if not replaced or real_path(file) not in replaced]
        check_destinations([*outs, *texts], [*files, relations, method_file], overwrite)
        shared.check(files, device)
        read = partial(Inputs, files, Columns.parse(columns), skip_bad_rows, given_entities, copies.name_of)
        check_readable(read())
        loaded = load_fastest(model, home, method_file, relations, shared.device_for(device))
        totals = Totals(documents := read())
        with shared.running(loaded, work, lambda: section_batches(text.document for text in read())) as find:
            found = extractions(totals, find, save_text, overwrite)
            write_extractions(found, output, merge, listed, documents, loaded, Path(model).name)

    console.print(printable(f"Found {totals}" + (f", and wrote {out}" if out else "")))
    if model == "starter" and not relations:
        console.print("These are the starter's own relations. `relatune data relations` suggests a table to edit.")
    if label_config:
        interface = label_studio_config(sorted({*loaded.types, *totals.types}), loaded.relations)
        write_output(label_config, interface, "results", overwrite)
        console.print(printable(f"The project's labelling interface is {label_config}"))
    if out and as_json:
        counts = {name: getattr(totals, name) for name in ("sentences", "entities", "triples", "facts")}
        result = {"documents": documents.documents, **counts, "skipped": documents.skipped, "out": str(out)}
        show_result(True, result, ())


if __name__ == "__main__":
    run(extract)
