"""The extractor as a model. This file imports no torch, which an exported extractor does without."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast

from trainables.data.batches import Annotator, in_batches
from trainables.data.documents import Document
from trainables.evaluation.labelled import LabelledTexts
from trainables.evaluation.scores import Scores
from trainables.features.backbones import Backbone, is_exported
from trainables.formats.documents.given import as_documents
from trainables.models.base import Card, Model
from trainables.models.classifier.examples import relations_of
from trainables.models.extractor.decoding import FLOOR, UNSEEN, Decoder
from trainables.models.extractor.reading import Runnable
from trainables.models.storage import shared_origin, write_manifest
from trainables.support.errors import check_threshold, count, some

if TYPE_CHECKING:
    from trainables.models.extractor.network import Network

TEXTS_FILE = "texts.json"
_LIMITS = (
    "It finds the entity types and relations that it was trained on, between mentions at most a page apart. "
    "F1 on other domains or languages may differ widely from the figures here."
)


@dataclass(eq=False, repr=False)
class Extractor(Model):
    """Finds typed mentions, groups them into entities, and finds the facts between those."""

    kind, finds_entities, test_set = "extractor", True, LabelledTexts

    network: Runnable
    pretrained: Backbone
    threshold: float
    origin: Mapping[str, Any] = field(default_factory=dict)
    texts: LabelledTexts = field(default_factory=lambda: LabelledTexts("", ()))  # the user's, that it was trained on
    unseen: float = UNSEEN

    def __post_init__(self) -> None:
        self.exported, self._scorer = is_exported(self.pretrained), cache(self.network.scorer)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, one.name) for one in fields(self))

    def __repr__(self) -> str:
        return f"Extractor({len(self.types)} entity types, {len(self.relations)} relations)"

    @staticmethod
    def load(folder: str | Path, device: Any = "cpu") -> "Extractor":
        """Load a folder that `save` or `train --space extractor` wrote."""
        from trainables.models.loading import load_folder

        return load_folder(folder, kind="extractor").to(device)

    def write(self, folder: Path) -> None:
        self.network.write(folder)
        self.pretrained.write(folder)
        (folder / TEXTS_FILE).write_text(self.texts.to_json())
        facts = {"threshold": self.threshold, "unseen": self.unseen, "origin": dict(self.origin)}
        write_manifest(folder, self.kind, {"schema": self.network.schema.to_json(), **facts})

    def without_texts(self) -> Self:
        return replace(self, origin=shared_origin(self.origin), texts=LabelledTexts("", ()))

    def to(self, device: Any) -> Self:
        """Move its weights to that device."""
        self.network.move(device)
        self._scorer.cache_clear()
        return self

    @property
    def types(self) -> list[str]:
        """The types of the entities that it finds."""
        return list(self.network.schema.types)

    @property
    def relations(self) -> list[str]:
        """The relations that it finds."""
        return list(self.network.schema.relations)

    @property
    def sentences(self) -> list[str]:
        return self.texts.sentences

    @property
    def held_texts(self) -> str:
        return f"the {count(len(self.texts.documents), 'text')} that it was trained on" * bool(self.texts.documents)

    @property
    def torch_network(self) -> "Network":
        self.check_trainable()
        return cast("Network", self.network)

    def with_relations(self, relations: Any) -> "Extractor":
        from trainables.models.extractor.described import described

        return described(self, relations_of(relations))

    def annotator(self, threshold: float | None, given_entities: bool, types: Collection[str] = ()) -> Annotator:
        lowest = self.threshold if threshold is None else check_threshold(threshold)
        decoder = Decoder(self._scorer(), lowest, given_entities, self.unseen)
        return lambda sections: [found.at(lowest) for found in decoder.decode(sections)]

    def candidates(
        self, texts: Iterable[Document], floor: float = FLOOR, given_entities: bool = False
    ) -> list[Document]:
        """Find every triple that scores `floor` or more, so that `Document.at` can apply any higher threshold."""
        decoder = Decoder(self._scorer(), floor, given_entities, self.unseen)
        return list(in_batches(as_documents(texts, given_entities), decoder.decode))

    def _scores(self, test: LabelledTexts, threshold: float | None, given_entities: bool) -> Scores:
        threshold = self.threshold if threshold is None else check_threshold(threshold)
        found = self.candidates(test.documents, min(FLOOR, threshold), given_entities)
        return Scores.of_documents(test, found, threshold, given_entities)

    def card(self) -> Card:
        facts = {"Trained on": self.texts.description, "Entity types": some(self.types, 20)}
        facts |= {"Data hash": self.origin.get("data_hash", "")[:16], "Built on": self.pretrained.summary}
        libraries = "transformers", "tokenizers", "sentencex"
        return Card("An extractor of facts", {**facts}, self.origin.get("settings", {}), _LIMITS, libraries)
