"""The recipe `extractor`: an extractor learns from annotated texts or a table of facts, and from its start's texts."""

import json
import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

from trainables.evaluation.f1 import RelationScores
from trainables.evaluation.fact_tables import read_with_table
from trainables.evaluation.labelled import LabelledTexts
from trainables.evaluation.scores import Scores
from trainables.formats.readers import read_relations
from trainables.formats.readers.relations import split_types
from trainables.methods.base import Weights
from trainables.models.classifier.held_out import validation_name
from trainables.models.extractor.described import described
from trainables.models.extractor.extractor import Extractor
from trainables.models.extractor.passages import Reader
from trainables.recipes.choosing import Finished
from trainables.recipes.extractor.completion import completed
from trainables.recipes.extractor.folds import MANY, ExtractorFolds
from trainables.recipes.extractor.reviewed import DECISIONS, fitted_to
from trainables.recipes.extractor.selection import select
from trainables.recipes.extractor.task import Start, size_of
from trainables.recipes.extractor.teachers.labels import holds_labels, read_labels
from trainables.recipes.recipe import Contents, DataOptions, Setup, Train
from trainables.recipes.space import Space
from trainables.recipes.supervised import SupervisedRecipe, ValidatedOutcome
from trainables.support.errors import InputError, count, some
from trainables.training.checkpoints import Checkpoint
from trainables.training.config import Config, ExtractorConfig

log = logging.getLogger(__name__)

MAX_PIECES = 400_000  # that the folds and the final run see together at the defaults, unless two passes are more
_PASSES_OVER_DECISIONS = 8  # more only learn them by heart
# A few sentences are soon learnt by heart, and so are documents, which repeat their facts. These then apply.
_FOR_FEW = {
    "extractor.replaced": 0.2,
    "extractor.masked": 0.1,
    "extractor.dropout": 0.2,
    "optimizer.backbone_factor": 0.5,
}


@dataclass(frozen=True, eq=False)
class ExtractorOutcome(ValidatedOutcome):
    table: Mapping[str, Any] | None = None
    is_taught: bool = False

    def as_json(self) -> dict[str, Any]:
        agreement = {"agreement": self.val.summary.f1} if self.is_taught else {}
        return super().as_json() | ({"table": self.table} if self.table else {}) | agreement

    def lines(self) -> list[str]:
        first, *rest = super().lines()
        agreement = f"Agreement with the teacher, as F1: {self.val.summary} ({self.measured_on})"
        return [agreement if self.is_taught else first, *rest]

    @property
    def held_out(self) -> tuple[RelationScores, str]:
        return self.val.scores, self.measured_on

    @property
    def reason(self) -> str:
        return f"trained. F1: {self.val.summary} ({self.measured_on})"

    @property
    def tags(self) -> dict[str, str]:
        return {"extractor": "yes"}

    @property
    def triple_scores(self) -> Scores:
        return self.test or self.val

    def facts(self) -> dict[str, str]:
        kept = {"Fine-tuned": "halfway from the starting model"} if self.model.origin["halfway"] else {}
        return super().facts() | kept | {"F1 of mentions": f"{self.triple_scores.details['entities']['f1']:.1f}"}


@dataclass(frozen=True, eq=False)
class ExtractorRecipe(SupervisedRecipe):
    kind: ClassVar = "extractor"

    task: ExtractorFolds
    starts: Mapping[str, Extractor]
    table: Mapping[str, Any] | None = None  # what was found of `--facts`
    is_taught: bool = False  # it is validated on a teacher's labels

    @classmethod
    def read(cls, space: Space, options: DataOptions, load_starts: Callable[[], dict[str, Any]]) -> Self:
        reading, (data_file, *val_files) = (*options.reading, options.none_label), options.files
        specs = read_relations(Path(options.relations).expanduser()) if options.relations else {}
        if is_taught := not options.facts and holds_labels(data_file):
            if not specs:
                raise InputError(f"{data_file.name} holds a teacher's labels. Name their table with --relations FILE.")
            given = read_labels(data_file, split_types(specs)[0])
        elif data_file.suffix == DECISIONS:
            given = LabelledTexts.load(data_file)
        elif options.facts:
            given = read_with_table(data_file, Path(options.facts), *options.reading)
        else:
            given = LabelledTexts.read(data_file, *reading)
        read = [given, *(LabelledTexts.read(file, *reading) for file in val_files)]
        test = options.test and LabelledTexts.read(Path(options.test).expanduser(), *reading)
        if across := sum(texts.across_sentences for texts in read):
            log.warning(f"Left out {count(across, 'relation')} across sentences, which are too few to learn from.")
        for name, start in (starts := load_starts()).items():
            if "data_hash" in start.origin and not start.texts.documents:
                log.warning(
                    "%s holds no texts, so it keeps only the types and relations that the new texts have.", name
                )
        if is_taught or (given.is_reviewed and specs):
            starts = {name: described(start, specs, quiet=True) for name, start in starts.items()}
        if is_taught and (untaught := [name for name in split_types(specs)[0] if name not in given.relations]):
            log.warning("The teacher found no %s, so the new model will not look for that.", some(untaught))
        first = next(iter(starts.values()))
        everything = [first.texts, completed(given, first) if options.facts or is_taught else given, *read[1:]]
        if given.is_reviewed:
            everything = [fitted_to(texts, first.network.schema) for texts in everything]
        newest = {document.text: document for texts in everything for document in texts.documents}
        labels = {name: label for texts in everything for name, label in texts.labels.items()}
        labels |= {name: spec.label for name, spec in specs.items()}
        symmetric = [*first.network.schema.symmetric - specs.keys(), *(name for name in specs if specs[name].symmetric)]
        together = LabelledTexts(given.name, list(newest.values()), labels, pooled=given.pooled and not val_files)
        unknown = [name for name in symmetric if name in specs and name not in together.relations]
        if unknown and not given.is_reviewed:
            log.warning("The texts have no example of the symmetric relation %s.", some(unknown))
        data = ExtractorFolds.of(
            together.with_symmetric(symmetric),
            {name: Start.of(model) for name, model in starts.items()},
            {document.text for model in starts.values() for document in model.texts.documents},
            {document.text for texts in read[1:] for document in texts.documents},
        )
        test = test and test.with_symmetric(symmetric)
        return cls(
            space, data.compared_with(starts), starts, test, data_file.stem, given.table, is_taught and not val_files
        )

    def fitted(self, setup: Setup) -> Self:
        """With long texts, a step still has about as many sentences as by default."""
        usual, examples = self.space.defaults.flat()["extractor.batch"], self.task.run(self.space.defaults)[1].examples
        sentences = sum(len(example.passages) for example in examples) / len(examples)
        is_few = self.task.texts.has_facts or len(self.task.texts.sentences) < MANY
        changes: dict[str, float] = dict(_FOR_FEW) if is_few else {}
        if self.task.texts.is_reviewed:
            changes["extractor.passes"] = _PASSES_OVER_DECISIONS
        if sentences >= 2:
            changes["extractor.batch"] = setup.workers * max(1, round(usual / sentences / setup.workers))
        plain, own = Config(extractor=ExtractorConfig()).flat(), self.space.defaults.flat()
        is_open = {key: key not in setup.changes and own[key] == plain[key] for key in changes}  # or a user has set it
        return self.with_settings({key: value for key, value in changes.items() if is_open[key]})

    @cached_property
    def objective(self) -> str:
        measured = f"{validation_name(len(self.task.folds))} on {self.task.description}"
        return f"{measured}, as the teacher labelled them" if self.is_taught else measured

    def _hashed(self) -> tuple[str, bytes, Iterable[Weights]]:
        task = self.task
        texts = replace(task.texts, name="", documents=[text._replace(source="") for text in task.texts.documents])
        return texts.to_json(), json.dumps(task.folds).encode(), (start.weights for start in task.starts.values())

    def contents(self) -> Contents:
        inherited = (sentence for start in self.starts.values() for sentence in start.sentences)
        return Contents(self.task.given.relations, self.task.given.sentences, inherited)

    @property
    def max_passes(self) -> int:
        tasks = [self.task.run(self.space.defaults, held_out)[1] for held_out in (*self.task.folds, ())]
        reader = Reader(tasks[0].start.backbone)
        return MAX_PIECES // sum(size_of(example, reader) for task in tasks for example in task.examples)

    @property
    def _understates_training(self) -> bool:
        """If the folds do, no start may replace the trained model."""
        return self.task.keeps_half or self.task.is_lopsided

    def fallbacks(self, config: Config) -> Sequence[Finished]:
        return () if self._understates_training else super().fallbacks(config)

    def conclude(self, config: Config, checkpoint: Checkpoint, train: Train) -> ExtractorOutcome:
        assert config.extractor
        held_out, starts = self.task.held_out(), self.untrained(config)
        untrained, trained = [validated.found for _, validated in starts], checkpoint.found
        before = select(held_out, untrained)
        if not config.extractor.passes:
            after = before
        elif self._understates_training:
            if not self.task.keeps_half:
                log.warning(
                    "Most relations are in one document, so validation understates the model. Annotate more texts."
                )
            after = select(held_out, [trained])._replace(best=len(starts))
        else:
            after = select(held_out, [*untrained, trained], checkpoint.halfway)
        if is_trained := after.best >= len(starts):
            log.info("Training on all %s sentences", f"{len(self.task.texts.sentences):,}")
            halfway = self.task.keeps_half or after.best > len(starts)
            model = self._model(config, after.scores, train(*self.task.run(config)), halfway)
        else:
            model = self._model(starts[after.best][0], after.scores, None)
        return ExtractorOutcome(
            model, after.scores, self.objective, before.scores, is_trained, self.table, self.is_taught
        )

    def _model(self, config: Config, validated: Scores, learned: Weights | None, halfway: bool = False) -> Extractor:
        run, task = self.task.run(config)
        origin = self.origin(config) | {"settings": config.in_effect(), "halfway": halfway}
        network = task.trained(run, learned, halfway)
        return Extractor(network, task.start.backbone, validated.scores.threshold, origin, self.task.given, task.unseen)
