"""`python -m platform.export`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from platform.cli import options
from platform.cli.output import show_result
from platform.cli.run import run
from trainables.errors import InputError


def export(
    model: options.Model,
    out: Annotated[Path, Option(help="The folder to write.")],
    int8: Annotated[
        bool, Option("--int8", help="Quantise the encoder: faster and smaller, and a little less exact.")
    ] = False,
    data: Annotated[
        Path | None, Option(help="Pairs or documents to compare the two models on. Default: the model's examples.")
    ] = None,
    relations: Annotated[
        Path | None, Option(metavar="FILE", help="Of an extractor: look for the relations that this table describes.")
    ] = None,
    method_file: options.MethodFile = None,
    seed: options.UnusedSeed = None,
    home: options.Home = options.DEFAULT_HOME,
    as_json: options.Json = False,
) -> None:
    """Write a model for ONNX Runtime, which starts sooner and needs no torch to predict."""
    if (folder := out.expanduser().resolve()) == Path(model).expanduser().resolve():
        raise InputError("An exported model cannot be trained, so keep the original. Name another folder with --out.")
    from platform.tracking.models import is_starter, load_model
    from platform.workflows.export import export_model
    from platform.workflows.extract import with_relations

    loaded = load_model(model, home, method_file, "classifier" if is_starter(model) and not relations else "any")
    result = export_model(with_relations(loaded, relations) if relations else loaded, folder, int8, data)
    lines = [
        f"On {result.rows} rows: {result.agreement:.1f}% of the same answers, {result.speedup:.1f} times as fast.",
        f"Saved in {out}",
    ]
    figures = {"agreement": round(result.agreement, 2), "speedup": round(result.speedup, 2), "rows": result.rows}
    show_result(as_json, figures | {"int8": int8, "out": str(out)}, lines)


if __name__ == "__main__":
    run(export)
