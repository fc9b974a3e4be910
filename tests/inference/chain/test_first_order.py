"""The tuned searches, on batches large enough to use them, against textbook versions."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from distrolearn.inference.chain import forward_backward
from distrolearn.inference.chain.forward_backward import chain_marginals
from distrolearn.inference.chain.viterbi import Decoder, decode_varying


def textbook_viterbi(emissions, transitions):
    scores, pointers = emissions[0].astype(float), []
    for row in emissions[1:]:
        extended = scores[:, None] + transitions
        pointers.append(extended.argmax(axis=0))
        scores = extended.max(axis=0) + row
    path = [scores.argmax()]
    for previous in reversed(pointers):
        path.append(previous[path[-1]])
    return path[::-1], scores.max()


def textbook_marginals(emissions, transitions):
    forward, backward = emissions.astype(float), np.zeros(emissions.shape)
    for t in range(1, len(emissions)):
        forward[t] += np.logaddexp.reduce(forward[t - 1, :, None] + transitions)
        backward[-t - 1] = np.logaddexp.reduce(transitions + (emissions + backward)[-t], axis=1)
    total = np.logaddexp.reduce(forward[-1])
    if total == -np.inf:
        return total, np.zeros(emissions.shape), 0
    pairs = forward[:-1, :, None] + transitions + (emissions + backward)[1:, None]
    return total, np.exp(forward + backward - total), np.exp(pairs - total).sum(axis=0)


def bioes(size):
    """Which transitions are allowed among O, then B, I, E and S of each type."""
    kinds, types = (np.arange(size) - 1) % 4, (np.arange(size) - 1) // 4
    unfinished, continuing = np.isin(kinds, [0, 1]), np.isin(kinds, [1, 2])
    return np.where(unfinished[:, None], continuing & (types[:, None] == types), ~continuing)


@st.composite
def batches(draw, scales=(1, 1, 3, 200)):
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    size = draw(st.sampled_from([1, 2, 5, 16, 17, 33, 49, 70]))
    lengths = random.integers(0, 9, draw(st.sampled_from([1, 3, 16, 45])))
    tokens, dtype = lengths.sum(), draw(st.sampled_from([np.float32, np.float64]))
    emissions = random.integers(-3, 4, (tokens, size)) * draw(st.sampled_from(scales))
    emissions[np.arange(tokens), random.integers(size, size=tokens)] += random.choice([0, 4, 30])
    emissions = np.where(
        random.random(emissions.shape) < random.choice([0, 0.3]), -np.inf, emissions
    )
    allowed = [True, bioes(size), random.random((size, size)) < random.choice([0.05, 0.5, 0.95])]
    transitions = random.integers(-2, 3, (size, size)) * draw(st.sampled_from(scales))
    transitions = np.where(allowed[draw(st.integers(0, 2))], transitions, -np.inf)
    return emissions.astype(dtype), transitions.astype(dtype), lengths


def sentences(lengths):
    return [
        (n, slice(end - lengths[n], end)) for n, end in enumerate(lengths.cumsum()) if lengths[n]
    ]


@settings(max_examples=200)
@given(batches())
def test_decoder_agrees_with_the_textbook(batch):
    emissions, transitions, lengths = batch
    expected_labels, expected_scores = np.zeros(len(emissions)), np.zeros(len(lengths))
    for n, tokens in sentences(lengths):
        path, expected_scores[n] = textbook_viterbi(emissions[tokens], transitions)
        expected_labels[tokens] = path if expected_scores[n] > -np.inf else 0
    decoder, varying = Decoder(transitions), np.tile(transitions, (len(emissions), 1, 1))
    for labels, scores in (
        decoder.decode(emissions, lengths),
        decoder.decode(emissions, lengths),  # Now with exact floors.
        decode_varying(emissions, varying, lengths),
    ):
        np.testing.assert_array_equal(labels, expected_labels)
        np.testing.assert_array_equal(scores, expected_scores)


@settings(max_examples=100)
@given(batches(), st.booleans())
def test_marginals_agree_with_the_textbook(batch, varying):
    emissions, transitions, lengths = batch
    weights = np.arange(len(lengths)) % 3 / 2
    expected = np.zeros(len(lengths)), np.zeros(emissions.shape), np.zeros(transitions.shape)
    for n, tokens in sentences(lengths):
        expected[0][n], unary, pairwise = textbook_marginals(emissions[tokens], transitions)
        expected[1][tokens] = weights[n] * unary
        expected[2][:] += weights[n] * pairwise
    tables = np.tile(transitions, (len(emissions), 1, 1)) if varying else transitions
    log_partition, unary, pairwise = chain_marginals(emissions, tables, lengths, weights)
    found = log_partition, unary, pairwise.sum(axis=0) if varying else pairwise
    tolerance = 2e-5 if emissions.dtype == np.float32 else 1e-10
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=tolerance, rtol=tolerance)


@pytest.mark.parametrize("size", [1, 6, 17, 49, 64])
@pytest.mark.parametrize("constrained", [False, True])
def test_sentences_that_share_lanes_agree_with_the_textbook(size, constrained):
    random = np.random.default_rng(0)
    lengths = random.integers(0, 12, 70)
    emissions = random.normal(0, 4, (lengths.sum(), size)).astype(np.float32)
    transitions = np.where(
        bioes(size) | (not constrained), random.normal(size=(size, size)), -np.inf
    )
    weights = random.random(len(lengths))
    log_partition, unary, pairwise = chain_marginals(emissions, transitions, lengths, weights)
    for n, tokens in sentences(lengths):
        total, own_unary, own_pairwise = textbook_marginals(emissions[tokens], transitions)
        assert log_partition[n] == pytest.approx(total, abs=1e-4)
        np.testing.assert_allclose(unary[tokens], weights[n] * own_unary, atol=2e-5)
        pairwise -= weights[n] * own_pairwise
    np.testing.assert_allclose(pairwise, 0, atol=2e-4)


@pytest.mark.parametrize("shape", [(4, 4), (9, 4, 4)])
def test_marginals_are_the_gradient_of_the_log_partition(shape):
    random = np.random.default_rng(0)
    tables = [random.normal(size=(9, 4)), random.normal(size=shape)]
    lengths, weights = np.array([5, 0, 1, 3]), np.array([2.0, 1.0, 0.5, 3.0])
    _, *gradients = chain_marginals(*tables, lengths, weights)
    for table, gradient in zip(tables, gradients, strict=True):
        for cell in np.ndindex(table.shape):
            values = []
            for step in (1e-5, -2e-5, 1e-5):
                table[cell] += step
                values.append(chain_marginals(*tables, lengths, weights)[0] @ weights)
            assert gradient[cell] == pytest.approx((values[0] - values[1]) / 2e-5, abs=1e-8)


@pytest.mark.parametrize("allowed", [True, bioes(17)], ids=["free", "bioes"])
def test_a_path_does_not_depend_on_its_batch(allowed):
    """Tenths do not add up exactly, so these scores are full of ties that rounding decides."""
    random = np.random.default_rng(0)
    emissions = (random.integers(-9, 9, (3200, 17)) / 10).astype(np.float32)
    transitions = np.where(allowed, random.integers(-9, 9, (17, 17)) / 10, -np.inf)
    decoder = Decoder(transitions, *random.integers(-3, 3, (2, 17)) / 10)
    labels, scores = decoder.decode(emissions, np.full(160, 20))
    with ThreadPoolExecutor(2) as pool:
        alone = list(pool.map(decoder.decode, np.split(emissions, 160), np.full((160, 1), 20)))
    np.testing.assert_array_equal(labels, np.concatenate([each[0] for each in alone]))
    np.testing.assert_allclose(scores, np.concatenate([each[1] for each in alone]), rtol=1e-12)
    copy = pickle.loads(pickle.dumps(decoder))
    np.testing.assert_array_equal(copy.decode(emissions, np.full(160, 20))[0], labels)


@pytest.mark.parametrize("allowed", [True, bioes(9)], ids=["free", "bioes"])
def test_float32_holds_over_100_000_tokens(allowed):
    random = np.random.default_rng(0)
    emissions = random.normal(50, 3, (100_000, 9)).astype(np.float32)
    transitions = np.where(allowed, random.normal(size=(9, 9)), -np.inf).astype(np.float32)
    lengths, weights = np.array([100_000]), np.ones(1)
    narrow, wide = (
        Decoder(transitions).decode(table, lengths)
        + chain_marginals(table, transitions, lengths, weights)
        for table in (emissions, emissions.astype(float))
    )
    assert (narrow[0] != wide[0]).sum() <= 2
    for ours, theirs in zip(narrow[1:], wide[1:], strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("count", [3, 32])
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_a_bad_sentence_spoils_no_other(count, value):
    random = np.random.default_rng(0)
    emissions, transitions = random.normal(size=(count * 4, 5)), random.normal(size=(5, 5))
    lengths, weights = np.full(count, 4), 1.0 * (np.arange(count) != 1)
    labels, scores = Decoder(transitions).decode(emissions, lengths)
    log_partition, unary, pairwise = chain_marginals(emissions, transitions, lengths, weights)
    emissions[5], labels[4:8] = value, 0
    scores[1] = log_partition[1] = value if value < 0 else np.nan
    found = Decoder(transitions).decode(emissions, lengths)
    found += chain_marginals(emissions, transitions, lengths, np.ones(count))
    for ours, theirs in zip(found, (labels, scores, log_partition, unary, pairwise), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-12)


@pytest.mark.parametrize("count", [1, 32])
def test_a_nan_transition_is_not_pruned_away(count):
    emissions, transitions = np.tile([99.0, 0, 0], (count * 2, 1)), np.zeros((3, 3))
    transitions[2, 1], lengths = np.nan, np.full(count, 2)
    assert np.isnan(Decoder(transitions).decode(emissions, lengths)[1]).all()
    assert np.isnan(chain_marginals(emissions, transitions, lengths, np.ones(count))[0]).all()


def test_what_underflows_in_float32_needs_no_log_space(monkeypatch):
    generator = np.random.default_rng(0)
    lengths = generator.integers(0, 9, 40)
    emissions = generator.normal(0, 60, (lengths.sum(), 3)).astype(np.float32)
    transitions = generator.normal(0, 60, (3, 3)).astype(np.float32)
    weights = generator.random(40)
    expected = chain_marginals(emissions.astype(np.float64), transitions, lengths, weights)
    monkeypatch.delattr(forward_backward, "redo_in_log_space")
    found = chain_marginals(emissions, transitions, lengths, weights)
    for own, other in zip(found, expected, strict=True):
        np.testing.assert_allclose(own, other, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("size", [2, 17, 19, 20])
def test_a_large_batch_is_searched_in_runs(monkeypatch, size):
    monkeypatch.setattr(forward_backward, "_BYTES_OF_A_RUN", 0)
    monkeypatch.setattr(forward_backward, "_FEWEST_TOKENS_OF_A_RUN", 80)
    generator = np.random.default_rng(size)
    lengths = generator.integers(0, 6, 120)
    lengths[[70, -2]] = 200  # Each outlasts a run, so that some are empty.
    emissions = generator.normal(size=(lengths.sum(), size))
    transitions = generator.normal(size=(size, size))
    weights = generator.random(len(lengths))
    totals, unary, pairwise = chain_marginals(emissions, transitions, lengths, weights)
    for total, weight, stop, length in zip(totals, weights, lengths.cumsum(), lengths, strict=True):
        if length:
            own = slice(stop - length, stop)
            expected, singles, pairs = textbook_marginals(emissions[own], transitions)
            assert total == pytest.approx(expected)
            np.testing.assert_allclose(unary[own], weight * singles, atol=1e-9)
            pairwise -= weight * pairs
    np.testing.assert_allclose(pairwise, 0, atol=1e-8)
