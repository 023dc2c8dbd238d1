"""Linking mentions, and the losses of annotations that are incomplete."""

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from trainables.models.extractor import decoding
from trainables.models.extractor.document_scorers import Hop
from trainables.models.extractor.entity_pairs import FACT_FEATURES, entity_pair_features
from trainables.models.extractor.extractor import Extractor
from trainables.models.extractor.linking import LINK_FEATURES, NOTHING, link_features, name_keys, resolve
from trainables.models.extractor.mentions import MentionTable
from trainables.models.extractor.passages import Marked, Passage
from trainables.models.extractor.scorers import normed
from trainables.recipes.extractor.losses import marked_loss


def table_of(*names):
    """One sentence for each name, and one for a pronoun."""
    passages = [Passage(name.split(), [Marked(0, len(name.split()))] * (name != "she")) for name in names]
    return MentionTable([passage.with_anaphors() for passage in passages])


def entities(table, learnt=()):
    types = np.zeros(len(table), int)
    logits = link_features(table, types)[1]
    for later, earlier in learnt:
        logits[later, earlier] += 12
    return resolve(table, logits, name_keys(table, types)).entities.tolist()


def test_untrained_it_links_short_names_but_not_through_a_conflicting_one_and_no_pronoun():
    assert entities(table_of("Anna Moe", "Moe", "Jon Moe", "she", "anna moe")) == [0, 0, 1, NOTHING, 0]


def test_what_the_network_has_learnt_outweighs_the_priors():
    table = table_of("Bill Clinton", "Oslo", "William Clinton", "she")
    assert entities(table, [(2, 0), (3, 1)]) == [0, 1, 0, 1]


def test_every_feature_stays_within_its_table():
    table = table_of(*["Anna Moe", "Moe", "she", "Oslo", "the firm", "Moe Bank Group"] * 5)
    types = np.arange(len(table)) % 2
    of_entities = entity_pair_features(table, np.arange(len(table)) % 5, types[:5])
    for features, sizes in ((link_features(table, types)[0], LINK_FEATURES), (of_entities, FACT_FEATURES)):
        assert all(
            0 <= values.min() < values.max() < size or not values.any()
            for values, size in zip(features, sizes, strict=True)
        )


def test_a_hop_follows_the_formula():
    torch.manual_seed(0)
    hop, pairs, related = Hop(), torch.randn(3, 3, 128), torch.randn(3, 3, 1)
    mixed = pairs + hop.reverse(normed(pairs)).transpose(0, 1)
    first, second, gate = hop.legs(normed(mixed)).split([128, 128, 1], dim=2)
    gate = (gate + related).sigmoid()
    paths = sum(gate[0, k] * first[0, k] * gate[k, 2] * second[k, 2] for k in range(3))
    expected = mixed[0, 2] + hop.out(torch.nn.functional.gelu(normed(mixed[0, 2]) + 4 * paths))
    assert_close(hop(pairs, related)[0, 2], expected)


@pytest.mark.parametrize("coverage", [0.0, 0.4, 1.0])
def test_what_a_source_lacks_costs_only_as_far_as_the_source_is_complete(coverage):
    logits = torch.tensor([2.0, 3.0])
    expected = -logits[0].sigmoid().log() - (1 - coverage * logits[1].sigmoid()).log()
    assert_close(marked_loss(logits, torch.tensor([True, False]), coverage), expected)


def test_past_the_limit_of_mentions_a_page_is_read_in_parts_with_a_warning(extractor_folder, monkeypatch, caplog):
    monkeypatch.setattr(decoding, "MAX_MENTIONS", 4)
    (found,) = Extractor.load(extractor_folder).annotate(["Ana Reis works for Acme. " * 5])
    assert len(found.triples) == 5 and len(found.facts) == 1 and "over 4 mentions" in caplog.text
