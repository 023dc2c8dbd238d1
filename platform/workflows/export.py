"""Exports a model, and keeps the result only if it answers as the model does."""

import logging
from collections.abc import Sequence
from importlib.resources import as_file, files
from itertools import islice
from pathlib import Path
from typing import Any

from trainables.classifier import Classifier
from trainables.data.documents import Document
from trainables.data.sentences import sentence_spans
from trainables.errors import InputError, RunError
from trainables.export.comparison import Comparison, compare
from trainables.export.models import check_exportable, write_exported
from trainables.exported import load_for_answers
from trainables.extraction.extractor import Extractor
from trainables.files import replacing_folder
from trainables.formats.documents.inputs import Inputs, list_files
from trainables.formats.readers import read_records
from trainables.formats.readers.columns import USUAL_COLUMNS
from trainables.inference.encoded import rows_of
from trainables.inference.examples import Examples
from trainables.manifest import EXTRACTOR_MANIFEST, MANIFEST, check_destination

log = logging.getLogger(__name__)

LEAST_AGREEMENT = {False: 99.0, True: 90.0}  # without int8, and with it
MOST_ROWS = 256


def export_model(model: Classifier | Extractor, out: Path, int8: bool, data: Path | None) -> Comparison:
    """`out` is left as it was unless the export is good."""
    check_exportable(model)
    check_destination(out, EXTRACTOR_MANIFEST if isinstance(model, Extractor) else MANIFEST)
    # A classifier with no relations cannot answer, so both sides of the comparison are taught the built-in examples.
    lesson = None if model.relations else _built_in()
    original: Any = model.teach(lesson) if lesson and isinstance(model, Classifier) else model
    rows = _sentences(original, data) if isinstance(model, Extractor) else _pairs(original, data)
    if not rows:
        raise InputError(f"{data} has nothing to compare the two models on.")
    with replacing_folder(out) as partial:
        write_exported(model, partial, int8)
        exported: Any = load_for_answers(partial)
        result = compare(original, exported.teach(lesson) if lesson else exported, rows)
        if result.agreement < LEAST_AGREEMENT[int8]:
            raise RunError(
                f"The exported model gives only {result.agreement:.1f}% of the same answers, where "
                f"{LEAST_AGREEMENT[int8]:g}% are needed, so nothing was written. "
                + ("Export it without --int8." if int8 else "Name sentences in which it finds something with --data.")
            )
    if result.speedup < 1:
        log.warning("On this processor it is slower than torch.%s", "" if int8 else " Try --int8.")
    return result


def _built_in() -> Examples:
    with as_file(files("relatune") / "examples" / "examples.csv") as file:
        return Examples.read(file)


def _pairs(model: Classifier, data: Path | None) -> Sequence[Any]:
    """Of its examples and their reversals, negative ones make up at most half, since they are the easiest."""
    if data:
        return [
            record.instance
            for record in islice(read_records(data, USUAL_COLUMNS.unlabelled(), all_pairs=True), MOST_ROWS)
        ]
    examples = model.examples if model.examples.items else _built_in()
    related, negative = (
        [row.pair for row in rows_of(examples) if (row.relation == examples.none_label) == kind]
        for kind in (False, True)
    )
    return _spread(related, MOST_ROWS - len(negative := _spread(negative, MOST_ROWS // 2))) + negative


def _sentences(model: Extractor, data: Path | None) -> Sequence[Any]:
    if data:
        documents: Any = (
            text.document for text in Inputs(list_files([data], [], False), USUAL_COLUMNS, False, False, str)
        )
    else:
        documents = model.texts.documents or [Document(" ".join(own.pair.tokens)) for own in _built_in().items]
    texts = (Document(d.text[start:end]) for d in documents for start, end in sentence_spans(d))
    return list(islice(texts, MOST_ROWS))


def _spread(rows: list[Any], most: int) -> list[Any]:
    return rows[:: len(rows) // (most + 1) + 1][:most]
