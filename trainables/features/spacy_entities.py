"""Marks entities with a spaCy pipeline, for a model that is then given them."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

from trainables.data.documents import Document, Mention
from trainables.data.pairs import MAX_ENTITIES
from trainables.data.sentences import trimmed
from trainables.data.tokens import letters
from trainables.formats.readers.source import MAX_SENTENCE
from trainables.support.errors import InputError, require, unknown

log = logging.getLogger(__name__)


class SpacyEntities:
    """`types` renames the pipeline's labels, and leaves out those that it lacks."""

    def __init__(self, name: str, types: Mapping[str, str]) -> None:
        try:
            self.pipeline, self.types = require("spacy", "--entities").load(name), types
        except OSError:
            raise InputError(f"spaCy has no pipeline {name!r}. Run: python -m spacy download {name}") from None
        labels = self.pipeline.pipe_labels
        assigned = {name: self.pipeline.get_pipe_meta(name).assigns for name in self.pipeline.pipe_names}
        finders = [name for name, attributes in assigned.items() if "doc.ents" in attributes]
        self.labels = {label for finder in finders for label in labels.get(finder, ())}
        if not finders:
            raise InputError(f"The spaCy pipeline {name} has no component that finds entities.")
        if missing := sorted(types.keys() - self.labels):
            raise unknown("spaCy label", missing[0], self.labels)

    def __call__(self, sections: Sequence[Document]) -> list[Document]:
        for document in sections:
            if any(end - start > MAX_SENTENCE for start, end in document.sentences):
                raise InputError(
                    f"{document.source} has a sentence of over {MAX_SENTENCE:,} characters, the limit for spaCy."
                )
        parsed = iter(self.pipeline.pipe(one.text[start:end] for one in sections for start, end in one.sentences))
        marked = (
            [m for start, _ in one.sentences for m in self._mentions(one, start, next(parsed))] for one in sections
        )
        return [one._replace(mentions=tuple(own), tokens=()) for one, own in zip(sections, marked, strict=True)]

    def _mentions(self, document: Document, first: int, sentence: Any) -> list[Mention]:
        mentions = [
            Mention(
                *trimmed(document.text, (first + e.start_char, first + e.end_char)), self.types.get(e.label_, e.label_)
            )
            for e in sentence.ents
            if letters(e.text) and (e.label_ in self.types or not self.types)
        ]
        if len(mentions) > MAX_ENTITIES:
            log.warning("%s has a sentence of over %d entities. The first were kept.", document.source, MAX_ENTITIES)
        return mentions[:MAX_ENTITIES]
