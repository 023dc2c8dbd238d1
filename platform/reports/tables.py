"""A paper's table as Markdown, CSV and LaTeX."""

import re
from pathlib import Path

from platform.runs.tables import COLUMNS, Table
from trainables.files import replacing, write_file
from trainables.formats.writers import CsvWriter

_TEX = {"\\": r"\textbackslash{}", "~": r"\~{}", "^": r"\^{}", "±": r"$\pm$", "×": r"$\times$", "†": r"$\dagger$"}
_TEX |= {"–": "--", "<": "$<$", ">": "$>$", "|": "$|$"} | {mark: f"\\{mark}" for mark in "&%$#_{}"}


def markdown(table: Table) -> str:
    """The caption, and then the table."""
    header, *rows = table.grid()
    lines = [f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *rows)]
    return "\n".join([re.sub(r"([\\`*_<>\[\]|&])", r"\\\1", table.caption), "", *lines, ""])


def latex(table: Table) -> str:
    """It needs the packages booktabs and graphicx."""
    escapes = str.maketrans(_TEX)
    header, *rows = (" & ".join(cell.translate(escapes) for cell in cells) + r" \\" for cells in table.grid())
    return "\n".join(
        [
            r"\begin{table*}",
            rf"\caption{{{table.caption.translate(escapes)}}}",
            r"\resizebox{\textwidth}{!}{%",
            rf"\begin{{tabular}}{{{'l' * len(table.grid()[0])}}}",
            *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
            r"\end{tabular}}",
            r"\end{table*}",
            "",
        ]
    )


def write_table(table: Table, folder: Path) -> list[Path]:
    """Write it in all three formats, and give the files."""
    files = [folder / f"{table.name}.{ending}" for ending in ("md", "tex", "csv")]
    write_file(files[0], markdown(table))
    write_file(files[1], latex(table))
    with replacing(files[2]) as partial, partial.open("w", newline="", encoding="utf-8") as file:
        writer = CsvWriter(file)
        writer.write(COLUMNS)
        for record in table.records():
            writer.write(record.values())
    return files
