"""A table of relations with types."""

from types import SimpleNamespace

import numpy as np
import pytest

from trainables.data.corpus import Label
from trainables.data.documents import Document
from trainables.formats.readers.relations import RelationSpec
from trainables.models.extractor.decoding import Decoder
from trainables.models.extractor.described import described
from trainables.models.extractor.extractor import Extractor
from trainables.models.extractor.reading import Reading
from trainables.models.extractor.schema import Schema


@pytest.fixture(scope="module")
def extractor(extractor_folder):
    return Extractor.load(extractor_folder)


@pytest.mark.parametrize(
    ("company", "unseen", "tails"), [(0.55, 0.0, ["company"]), (0.45, 0.0, []), (0.45, 0.1, ["other"])]
)
def test_a_slot_is_filled_only_by_a_mention_that_is_shown_with_its_type(extractor, company, unseen, tails):
    """A trained model's `unseen` is above 0, since its examples only suggest types."""
    types = {name: Label(name) for name in ("person", "company", "other")}
    schema = Schema(types, {"joined": Label("joined")}, frozenset([("person", "joined", "company")]), False)
    chances = np.array([[0, 1, 0, 0], [1, 0, 0, 0], [0, 0, company, 1 - company]]).clip(1e-9)
    reading = Reading(np.log(chances)[:, None], np.zeros(3), np.zeros(3))
    network = SimpleNamespace(schema=schema, reader=extractor.network.reader, read=lambda runs: [reading])
    network.score = lambda step, *inputs: [np.ones((2, 2, 1))]
    (found,) = Decoder(network, 0.25, unseen=unseen).decode([Document("Ana joined Acme")])
    assert [triple.tail.type for triple in found.triples] == tails


@pytest.mark.parametrize(
    ("relation", "threshold", "said"),
    [
        ("founded", 0.25, "0.25, which suits described relations; the model's own is 0.3."),
        ("works_for", 0.3, "0.3, the model's own."),
    ],
)
def test_the_threshold_is_stated(extractor, caplog, relation, threshold, said):
    caplog.set_level("INFO", "trainables")
    model = described(extractor, {relation: RelationSpec(Label(relation), (("person", "company"),))})
    assert model.threshold == threshold and f"The default threshold is {said}" in caplog.text


def test_two_types_that_the_model_cannot_tell_apart_are_named(extractor, caplog):
    described(extractor, {"moved": RelationSpec(Label("moved"), (("old city", "new city"),))})
    assert "cannot tell new city and old city apart, and shows each as city" in caplog.text
