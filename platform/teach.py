"""`python -m platform.teach`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from platform.cli import options
from platform.cli.output import show_result
from platform.cli.run import run
from trainables.errors import InputError


def teach(
    model: options.Model,
    examples: Annotated[Path | None, Option(help="A file of labelled sentences, to add to those it knows.")] = None,
    out: Annotated[Path | None, Option(help="The folder to save the taught model in.")] = None,
    name: Annotated[str | None, Option(help="Register it as the new champion of this name.")] = None,
    remove: Annotated[
        list[str] | None, Option(metavar="RELATION", help="Forget a relation, before any are added. Repeatable.")
    ] = None,
    none_label: Annotated[
        str | None, Option(metavar="LABEL", help="The label of your examples that express no relation.")
    ] = None,
    method_file: options.MethodFile = None,
    columns: options.ColumnNames = None,
    skip_bad_rows: options.SkipBadRows = False,
    seed: Annotated[int | None, Option(hidden=True)] = None,  # a shared option; teaching draws nothing at random
    home: options.Home = options.DEFAULT_HOME,
    as_json: options.Json = False,
) -> None:
    """Teach a model your relations from a few examples of each, with no training, and report how well it does."""
    if not (examples or remove or none_label):
        raise InputError("Nothing to teach. Give --examples FILE, or --remove RELATION.")
    from platform.reports import teaching
    from platform.tracking.models import load_model, one_lesson_at_a_time
    from trainables.formats.readers.columns import Columns
    from trainables.inference.examples import Examples
    from trainables.manifest import check_destination

    if out:
        check_destination(out.expanduser())
    added = Examples.read(examples, Columns.parse(columns), skip_bad_rows) if examples else Examples()
    with one_lesson_at_a_time(model, home, name, out):
        earlier = load_model(model, home, method_file)
        taught = earlier.teach(added, remove=remove or (), none_label=none_label)
        report = taught.report()
        losses = report.worse_than(earlier.report()) if earlier.relations else None
        result, lines = teaching.as_json(taught, report, losses or ()), [*teaching.as_lines(taught, report, losses), ""]
        if name is not None:
            from platform.workflows.teach import register_taught

            given = [
                ("--model", model),
                ("--examples", examples),
                *(("--remove", relation) for relation in remove or ()),
            ]
            given += [("--none-label", none_label), ("--columns", columns), ("--name", name), ("--home", home)]
            command = ["relatune", "teach", *(str(word) for pair in given if pair[1] for word in pair)]
            version = register_taught(home, name, taught, report, command + ["--skip-bad-rows"] * skip_bad_rows)
            result["model"] = {"name": name, "version": version, "aliases": ["champion"]}
            lines.append(f"Registered as version {version}, which is now models:/{name}@champion")
        if out:
            taught.save(out)
            result["out"] = str(out)
            lines.append(f"Saved in {out}")
    if not (name or out):
        lines.append("Nothing was saved. To keep this model, add --out DIR or --name NAME.")
    show_result(as_json, result, lines)


if __name__ == "__main__":
    run(teach)
