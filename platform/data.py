"""`python -m platform.data`"""

from collections import Counter
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from platform.cli import options
from platform.cli.output import show_result
from platform.cli.run import new_app, run
from trainables.support.errors import InputError

app = new_app("Download, check and convert data, and suggest relations.")

File = Annotated[Path, Argument(help="A table of pairs, or annotated texts: a file, or a folder of them.")]


@app.command()
def fetch(
    what: Annotated[Literal["all", "fewrel", "glove"], Argument(help="FewRel is 21 MB, and GloVe 862 MB.")] = "all",
    as_json: options.Json = False,
) -> None:
    """Download FewRel and GloVe into the cache folder, unless they are there."""
    from trainables.data import downloads

    wanted = [download for download in (downloads.FEWREL, downloads.GLOVE) if what in ("all", download.folder)]
    folders = {download.folder: str(downloads.fetch(download)) for download in wanted}
    show_result(as_json, folders, [f"{name}: {folder}" for name, folder in folders.items()])


@app.command()
def examples(
    folder: Annotated[Path, Argument(help="Where to write them.")] = Path(), as_json: options.Json = False
) -> None:
    """Write made-up files to try: documents with a table of relations, annotated texts, and marked pairs."""
    from trainables.support.files import write_file

    shipped = Path(str(files("relatune"))) / "examples"
    targets = {folder.expanduser() / one.relative_to(shipped): one.read_bytes() for one in sorted(shipped.rglob("*.*"))}
    if taken := [str(file) for file, content in targets.items() if file.exists() and file.read_bytes() != content]:
        raise InputError(f"{' and '.join(taken)} would be replaced. Name another folder.")
    for file, content in targets.items():
        file.parent.mkdir(parents=True, exist_ok=True)
        write_file(file, content)
    show_result(as_json, {"files": [*map(str, targets)]}, [f"Wrote {file}" for file in targets])


@app.command()
def relations(
    inputs: Annotated[list[Path], Argument(help="Documents, tables of texts, or folders of them.")],
    out: Annotated[Path | None, Option(help="The table to write. Default: CSV on standard output.")] = None,
    size: Annotated[int, Option(min=1, help="The most relations to offer.")] = 12,
    columns: options.TextColumn = None,
    skip_bad_rows: options.SkipBadFiles = False,
    seed: options.Seed = None,
    as_json: options.Json = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Offer the relations that a sample of your documents seems to hold, as a table to edit and give to --relations."""
    from platform.reports.destinations import Output, check_destinations
    from relatune.starters.catalogue import COLUMNS, offered_relations
    from trainables.formats.documents.inputs import Inputs, check_readable, list_files
    from trainables.formats.readers.columns import Columns
    from trainables.support.errors import count

    output, files = (
        Output.of(out, None if out else "csv", overwrite, advice=""),
        list_files(inputs, [out] if out else [], False),
    )
    check_destinations([out], files, overwrite)
    check_readable(documents := Inputs(files, Columns.parse(columns), skip_bad_rows, False))
    rows = offered_relations((text.document for text in documents), size, seed or 0)
    if out or not as_json:
        with output.opened(files) as target:
            output.write_table(target, rows, COLUMNS)
    if out or as_json:
        names = ", ".join(row["relation"] for row in rows)
        show_result(
            as_json,
            {"relations": rows, "out": out and str(out)},
            [f"Wrote {count(len(rows), 'relation')} to {out}: {names}"],
        )


@app.command()
def check(
    file: File,
    columns: options.ColumnNames = None,
    vectors: Annotated[
        str | None,
        Option(envvar="RELATUNE_VECTORS", help="glove or a GloVe-format file. Default: glove, if it is downloaded."),
    ] = None,
    skip_bad_rows: Annotated[bool, Option("--skip-bad-rows", help="Exit with 0 even if some rows are bad.")] = False,
    as_json: options.Json = False,
) -> None:
    """List every problem in a file by row, the counts of relations and entities, and the words that have no vector."""
    from platform.reports.data_check import check_file
    from trainables.formats.readers.columns import Columns
    from trainables.support.errors import count

    found = check_file(file, Columns.parse(columns), vectors)
    show_result(as_json, found.as_json(), found.lines())
    if found.problems and not (skip_bad_rows and found.usable):
        raise InputError(f"{file} has {count(found.bad_rows, 'bad row')}. The first is {found.problems[0]}.")


@app.command()
def convert(
    file: File,
    out: Annotated[Path, Option(help="The file to write: .csv, .tsv, .xlsx, .jsonl, .parquet, or .json for FewRel's.")],
    columns: options.ColumnNames = None,
    all_pairs: Annotated[
        bool, Option("--all-pairs", help="Of annotated texts, also write the pairs of entities that have no relation.")
    ] = False,
    none_label: Annotated[
        str | None, Option(help="The relation of those pairs. Implies --all-pairs.", show_default="no_relation")
    ] = None,
    skip_bad_rows: options.SkipBadRows = False,
    as_json: options.Json = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Write a file's instances in another format."""
    from trainables.data.pairs import NONE_LABEL
    from trainables.formats.conversion import convert_file
    from trainables.formats.readers.columns import Columns
    from trainables.support.errors import count

    if all_pairs and none_label is None:
        none_label = NONE_LABEL
    entries, skipped = convert_file(file, out, Columns.parse(columns), skip_bad_rows, none_label, overwrite)
    relations = Counter(entry.instance.relation for entry in entries if entry.instance.relation)
    problems = [{"row": problem.row, "message": problem.message} for problem in skipped]
    result = {"instances": len(entries), "relations": relations, "problems": problems, "out": str(out)}
    show_result(as_json, result, [f"Wrote {count(len(entries), 'instance')} to {out}."])


if __name__ == "__main__":
    run(app)
