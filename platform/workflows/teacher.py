"""`--teacher`: has a sample of the user's documents labelled, and writes the labels as a table to train on."""

import logging
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from platform.reports.destinations import Output
from platform.workflows.loading import STARTER, is_named, load_model
from trainables.formats.documents.inputs import Inputs, check_readable, list_files
from trainables.formats.outputs import check_outputs, has_record, written_as
from trainables.formats.readers.relations import RelationSpec, read_relations, split_types
from trainables.models.extractor.described import described
from trainables.models.storage import saved_kind
from trainables.recipes.extractor.teachers.base import ModelTeacher, Teacher
from trainables.recipes.extractor.teachers.labelling import Labelling, label, sample
from trainables.recipes.extractor.teachers.labels import COLUMNS, holds_labels, label_rows
from trainables.recipes.recipe import DataOptions
from trainables.support.errors import InputError, count

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Teaching:
    """The options that name a teacher, and where its labels go."""

    teacher: str | None
    model: str | None
    budget: int | None
    labels: Path | None

    def check(self, space: str, relations: str | None, facts: str | None) -> None:
        if not self.teacher and (self.model or self.budget or self.labels):
            raise InputError("--teacher-model, --budget and --labels go with --teacher.")
        if self.teacher and (space != "extractor" or not relations or facts):
            raise InputError("--teacher needs --space extractor and --relations FILE, and takes no --facts.")
        if self.labels and self.labels.suffix.lower() != ".csv":
            raise InputError(f"--labels names a CSV file, and {self.labels} does not end in .csv.")

    def labelled(
        self, options: DataOptions, start: str | None, home: Path, seed: int | None, default: str | Path
    ) -> dict[str, Any]:
        """Write the table of labels, unless the user has corrected it. Return what `--json` says of the labelling."""
        documents, table = options.data, Path(str(options.relations)).expanduser()
        out = Path(self.labels or default).expanduser()
        if has_record(out) and not written_as(out) and holds_labels(out):
            log.info("%s has your corrections, so it is used as it is. Move it away to ask the teacher again.", out)
            return {"labels": str(out), "calls": 0}
        if documents in ("sample", "fewrel") and not Path(documents).exists():
            raise InputError("Name the documents for the teacher to label with --data.")
        check_outputs([out], overwrite=False)
        specs = read_relations(table)
        check_readable(inputs := Inputs(list_files([Path(documents)], [out, table], False), *options.reading, False))
        passages = sample((text.document for text in inputs), seed or 0)
        teacher = self._load(specs, table, home)
        student, budget = (
            described(load_model(start or STARTER, home, kind="extractor"), specs),
            self.budget or teacher.default_budget,
        )
        done = label(passages, teacher, student, split_types(specs)[0], budget, home.expanduser() / "teacher.sqlite")
        out.parent.mkdir(parents=True, exist_ok=True)
        with (output := Output(out, "csv", overwrite=False)).opened(inputs.files) as file:
            output.write_table(file, label_rows(done.passages, teacher.name), COLUMNS)
        _report(done, out)
        return {"name": teacher.name, "labels": str(out), **done.as_json()}

    def _load(self, specs: dict[str, RelationSpec], table: Path, home: Path) -> Teacher:
        name, relations = str(self.teacher), split_types(specs)[0]
        if re.match(r"(?i)https?://", name):
            from trainables.recipes.extractor.teachers.server import ServerTeacher

            return ServerTeacher(name, self.model, relations)
        if self.model:
            raise InputError("--teacher-model chooses among the models of a server, and --teacher is no URL.")
        if is_named(name) or saved_kind(Path(name).expanduser()):
            model = load_model(name, home)
            return ModelTeacher(
                Path(name).name,
                model if {*relations} <= {*model.relations} and not is_named(name) else model.with_relations(table),
            )
        from trainables.recipes.extractor.teachers.entailment import EntailmentTeacher

        return EntailmentTeacher(name, relations)


def _report(done: Labelling, out: Path) -> None:
    if done.failures:
        causes = ", ".join(f"{times:,} {cause}" for cause, times in done.failures.items())
        log.warning("Left out %s whose answers were of no use: %s.", count(done.failures.total(), "passage"), causes)
    for cause, times in done.dropped.items():
        log.warning("Left out %s with %s.", count(times, "fact"), cause)
    found = f"{count(done.facts, 'fact')} in {count(len(done.passages), 'passage')}"
    log.info("The teacher found %s. You can correct them in %s, and run this again.", found, out)
    if not done.facts:
        raise InputError("The teacher found no fact to learn from. Check the relations, or raise --budget.")
