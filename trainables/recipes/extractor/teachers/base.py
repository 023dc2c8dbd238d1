"""What a teacher is, and the teacher that is one of our own models."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar, Literal, NamedTuple

from trainables.data.documents import Document
from trainables.formats.readers.relations import RelationSpec
from trainables.models.base import Model

Relations = Mapping[str, RelationSpec]
Failure = Literal["refused", "cut off", "malformed"]


class Answer(NamedTuple):
    """A passage's facts, each as a head's name, a relation and a tail's name. A failure says nothing of them."""

    facts: Sequence[Sequence[str]] = ()
    failure: Failure | None = None


class Teacher(ABC):
    """It is given each passage with the mentions, entities and likely triples that the student found there."""

    default_budget: ClassVar[int] = 300  # calls
    name: str  # what the labels say of who made them
    identity: str  # all that decides its answers, besides the passage and the relations

    def calls(self, passage: Document) -> int:
        return 1

    @abstractmethod
    def answer(self, passage: Document) -> Answer: ...


class ModelTeacher(Teacher):
    """A classifier is asked about the student's mentions."""

    def __init__(self, name: str, model: Model) -> None:
        self.name, self.model, self.identity = name, model, model.content_hash()

    def answer(self, passage: Document) -> Answer:
        (found,) = self.model.annotate([passage], given_entities=not self.model.finds_entities)
        return Answer([(found.entities[h].name, name, found.entities[t].name) for h, name, t, _ in found.facts])
