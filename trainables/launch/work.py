"""What `predict` and `extract` do to one batch, as plain data that a worker can be given."""

import json
import logging
from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from dataclasses import astuple, dataclass
from functools import partial
from typing import Any, ClassVar

from trainables.data.corpus import Instance
from trainables.data.documents import Document, document_from_json, document_to_json
from trainables.features.spacy_entities import SpacyEntities
from trainables.models.base import Model
from trainables.models.classifier.labeller import Prediction

BatchFunction = Callable[[Sequence[Any]], list[Any]]  # a result for each item of a batch


@dataclass(frozen=True)
class Predicting:
    options: Mapping[str, Any]
    min_seconds: ClassVar = 0.5  # keeping a quicker batch for a rerun would cost about as much as making it again

    def over(self, model: Any) -> BatchFunction:
        """A model that cannot answer says so now, before any input is awaited."""
        (predict := partial(model.predict, **self.options))([])
        return predict

    def content(self, pair: Instance) -> object:
        """Return all that its result depends on."""
        return pair

    def to_json(self, answer: Prediction) -> Any:
        return astuple(answer)

    def from_json(self, pair: Instance, saved: Any) -> Prediction:
        relation, score, top, nearest = saved
        return Prediction(relation, score, tuple(map(tuple, top)), nearest)


@dataclass(frozen=True)
class Extracting:
    """The options of `extract`. An item is a document of which one section is to be read."""

    threshold: float | None
    given_entities: bool
    spacy: str | None
    types: Mapping[str, str]
    min_seconds: ClassVar = 0.0

    def over(self, model: Model) -> BatchFunction:
        if not self.spacy:
            return model.annotator(self.threshold, self.given_entities)
        entities = SpacyEntities(self.spacy, self.types)
        relate = model.annotator(self.threshold, True, set(self.types.values()) or entities.labels)
        return lambda sections: relate(entities(sections))

    def content(self, document: Document) -> object:
        start, end = document.sentences[0][0], document.sentences[-1][1]
        tokens = document.tokens[bisect_left(document.tokens, (start,)) : bisect_left(document.tokens, (end,))]
        return document.sentences, document.text[start:end], document.mentions, document.entities, tokens

    def to_json(self, found: Document) -> Any:
        return document_to_json(found._replace(text="", source=""))

    def from_json(self, document: Document, saved: Any) -> Document:
        return document_from_json(saved)._replace(text=document.text, source=document.source, tokens=document.tokens)


Work = Predicting | Extracting


def stored_form(work: Work, answers: Sequence[Any], warnings: Sequence[logging.LogRecord]) -> str:
    return json.dumps({"answers": [*map(work.to_json, answers)], "warnings": [one.getMessage() for one in warnings]})
