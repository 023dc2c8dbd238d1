"""The packed kernel against the plain encoder, and the plain encoder against a loop."""

import threading

import numpy as np
import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st
from torch.testing import assert_close

from trainables.data.corpus import Corpus, Instance, Label
from trainables.encoders.cnn import CnnConfig
from trainables.encoders.kernels.lanes import LANES
from trainables.encoders.kernels.threads import share_out
from trainables.features.vectors import Vectors

VECTORS = Vectors(list("abcd"), np.zeros((4, 3), np.float32), "test")
SENTENCES = st.lists(st.text("abcdz", min_size=1, max_size=9), min_size=1, max_size=5)


def build(sentences, seed, filters, whole_numbers, entity_share=0, position_width=2):
    """With small whole numbers for weights the sums are exact, and so windows often tie."""
    random = np.random.default_rng(seed)
    config = CnnConfig(filters=filters, position_width=position_width, max_length=6, entity_share=entity_share)
    encoder = config.build(VECTORS)
    for tensor in encoder.state_dict().values():
        values = random.integers(-1, 2, tensor.shape) if whole_numbers else random.normal(size=tensor.shape)
        tensor.copy_(torch.from_numpy(values))
    spans = [[(start, start + 1) for start in random.integers(len(text), size=2)] for text in sentences]
    corpus = Corpus.of(Instance("r", list(text), *pair) for text, pair in zip(sentences, spans, strict=True))
    upstream = torch.from_numpy(random.integers(-2, 3, (len(sentences), filters))).float()
    return encoder, config.featurizer(VECTORS).sentences(corpus), upstream


def outputs_and_gradients(encoder, encode, features, upstream):
    encoder.zero_grad()
    vectors = encode(features)
    vectors.backward(upstream)
    words = torch.zeros_like(encoder.words.weight).index_add_(0, *encoder.words.take_gradient())
    return {"vectors": vectors, "words": words, **{name: p.grad for name, p in encoder.named_parameters()}}


@settings(max_examples=200)
@given(SENTENCES, st.integers(0, 10**6), st.sampled_from([1, 7, 41]), st.booleans(), st.sampled_from([0, 0.6, 1]))
@example(["a"], 0, 41, True, 0)
@example(["aaaaaaaaa", "b", "z"], 1, 41, True, 0)
def test_the_kernel_gives_the_plain_outputs_and_gradients(sentences, seed, filters, ties, entity_share):
    encoder, features, upstream = build(sentences, seed, filters, ties, entity_share)
    packed, plain = (
        outputs_and_gradients(encoder, path, features, upstream) for path in (encoder.packed, encoder.plain)
    )
    assert_close(packed, plain, rtol=0, atol=0 if ties else 1e-4)


@pytest.mark.parametrize("filters", [LANES - 1, LANES, 2 * LANES + 1])
@pytest.mark.parametrize("position_width", [LANES // 2 - 2, LANES // 2 - 1, LANES])
def test_the_kernel_holds_at_widths_on_either_side_of_a_whole_vector(filters, position_width):
    encoder, features, upstream = build(["abcdzab", "c", "dda"], 0, filters, True, 0.6, position_width)
    packed, plain = (
        outputs_and_gradients(encoder, path, features, upstream) for path in (encoder.packed, encoder.plain)
    )
    assert_close(packed, plain, rtol=0, atol=0)


def test_when_every_window_ties_both_paths_credit_the_first():
    encoder, features, upstream = build(["abcd"], 0, 7, True)
    with torch.no_grad():
        encoder.conv.weight.zero_()
        encoder.conv.bias.fill_(1)
    for path in (encoder.packed, encoder.plain):
        taps = outputs_and_gradients(encoder, path, features, upstream)["conv.weight"]
        assert not taps[:, :, 0].any() and taps[:, :, 1].any()  # the first window has nothing on its left


def test_the_kernel_does_not_hide_nan():
    encoder, features, _ = build(["abc"], 0, 7, False)
    encoder.words.weight.fill_(torch.nan)
    assert encoder.packed(features).isnan().all()


@settings(max_examples=20)
@given(SENTENCES, st.integers(0, 10**6))
def test_the_plain_encoder_is_the_papers(sentences, seed):
    encoder, features, _ = build(sentences, seed, 7, False)
    for row, vector in enumerate(encoder.plain(features)):
        indices = zip(
            *(features[name][row, : features["length"][row]] for name in ("words", "head", "tail")), strict=True
        )
        tokens = [torch.cat([encoder.words.weight[w], encoder.head[h], encoder.tail[t]]) for w, h, t in indices]
        padded = [torch.zeros(7), *tokens, torch.zeros(7)]
        windows = [
            encoder.conv.bias + sum(encoder.conv.weight[:, :, tap] @ padded[at + tap] for tap in range(3))
            for at in range(len(tokens))
        ]
        assert_close(vector, torch.stack(windows).relu().amax(dim=0), rtol=1e-4, atol=1e-4)


def test_filters_of_an_entity_pool_within_it_and_over_the_whole_of_a_label():
    encoder = build(["a"], 0, 40, False, entity_share=0.5)[0]
    featurizer = encoder.config.featurizer(VECTORS)
    sentence = featurizer.sentences(Corpus.of([Instance("r", list("abcdba"), (4, 6), (1, 2))]))
    states = encoder.states(sentence)[0][0].relu()
    parts = states[4:6, :10], states[1:2, 10:20], states[:, 20:]
    assert_close(encoder(sentence)[0], torch.cat([part.amax(dim=0) for part in parts]))
    label = featurizer.labels([Label("r", "a b c")])
    assert_close(encoder(label)[0], encoder.states(label)[0][0, :3].relu().amax(dim=0))


@pytest.fixture
def threads():
    before = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(before)


def test_more_threads_give_the_same_bits(threads):
    encoder, features, upstream = build(["abcdzab", "c", "dda"] * 20, 0, 5 * LANES, False, 0.6, 2 * LANES)
    results = []
    for count in (1, 2, 3):
        threads(count)
        results.append(outputs_and_gradients(encoder, encoder.packed, features, upstream))
    assert_close(results[1:], results[:1] * 2, rtol=0, atol=0)
    assert_close(results[0], outputs_and_gradients(encoder, encoder.plain, features, upstream), rtol=0, atol=1e-3)


def test_every_thread_takes_a_part_and_its_error_reaches_the_caller(threads):
    threads(3)
    together, taken = threading.Barrier(3, timeout=60), []

    def work(parts):
        taken.append(part := next(parts))
        together.wait()
        if part == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        share_out(work, 3)
    assert sorted(taken) == [0, 1, 2]
