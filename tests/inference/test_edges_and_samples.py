"""`edge_marginals` and `sample`, against every path."""

import itertools
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import binom

from distrolearn.inference import InferenceError, edge_marginals, forward_backward, sample

FUNCTIONS = pytest.mark.parametrize(
    "function",
    [edge_marginals, partial(edge_marginals, summed=True), sample],
    ids=["edges", "summed", "sample"],
)
LAYOUTS = pytest.mark.parametrize("varying", [False, True], ids=["shared", "varying"])
PRECISIONS = pytest.mark.parametrize("dtype", [np.float32, np.float64])
# The middle spreads come close to underflow in each precision, and the last needs log space.
SPREADS = pytest.mark.parametrize("spread", [1, 30, 250, 2000])


def chain(seed, varying, dtype=np.float64, spread=1, forbidden=0.2, size=3):
    """Tables in which label 0 is always possible. Near ties keep even sharp scores uncertain."""
    random = np.random.default_rng(seed)
    lengths = [4, 0, 1, 5, 0]

    def scores(*shape, axes=1):
        shape = (*shape, *[size] * axes)
        values = spread * random.integers(-2, 3, shape) + random.integers(-8, 9, shape) / 8
        is_forbidden = random.random(shape) < forbidden
        is_forbidden[(..., *[0] * axes)] = False
        return np.where(is_forbidden, -np.inf, values).astype(dtype)

    transitions = scores(sum(lengths), axes=2) if varying else scores(axes=2)
    return (scores(sum(lengths)), transitions, lengths), {"start": scores(), "end": scores()}


def every_path(emissions, transitions, lengths, start, end):
    """Each sentence's index and tokens, its paths in counting order, their scores and chances."""
    size = emissions.shape[1]
    transitions = np.broadcast_to(transitions, (len(emissions), size, size))
    for sentence in np.flatnonzero(lengths):
        tokens = sum(lengths[:sentence]) + np.arange(lengths[sentence])
        paths = np.array(list(itertools.product(range(size), repeat=len(tokens))))
        scores = emissions[tokens, paths].sum(axis=1, dtype=float)
        scores += transitions[tokens[1:], paths[:, :-1], paths[:, 1:]].sum(axis=1, dtype=float)
        scores += start[paths[:, 0]] + end[paths[:, -1]]
        yield sentence, tokens, paths, scores, np.exp(scores - np.logaddexp.reduce(scores))


@LAYOUTS
@PRECISIONS
@SPREADS
def test_edge_marginals_sum_over_all_paths(varying, dtype, spread):
    tolerance = 1e-5 if dtype == np.float32 else 1e-10
    for seed in range(12):
        arguments, ends = chain(seed, varying, dtype, spread)
        expected = np.zeros((10, 3, 3))
        is_possible = np.zeros(expected.shape, bool)
        for _, tokens, paths, scores, chances in every_path(*arguments, **ends):
            cells = tokens[1:], paths[:, :-1], paths[:, 1:]
            np.add.at(expected, cells, chances[:, None])
            np.logical_or.at(is_possible, cells, scores[:, None] > -np.inf)
        edges = edge_marginals(*arguments, **ends)
        counts = edge_marginals(*arguments, summed=True, **ends)
        assert edges.dtype == counts.dtype == dtype
        np.testing.assert_allclose(edges, expected, atol=tolerance)
        np.testing.assert_allclose(counts, expected.sum(axis=0), atol=tolerance)
        assert not edges[~is_possible].any()


@LAYOUTS
def test_edge_marginals_are_the_gradient_for_the_transitions(varying):
    arguments, ends = chain(0, varying, forbidden=0)
    transitions = arguments[1]
    gradient = edge_marginals(*arguments, summed=not varying, **ends)
    for cell in np.ndindex(transitions.shape):
        values = []
        for step in (1e-5, -2e-5, 1e-5):
            transitions[cell] += step
            values.append(forward_backward(*arguments, **ends)[1].sum())
        assert gradient[cell] == pytest.approx((values[0] - values[1]) / 2e-5, abs=1e-8)


@LAYOUTS
@PRECISIONS
@SPREADS
def test_samples_come_as_often_as_they_should(varying, dtype, spread):
    n = 10_000
    for seed in range(3):
        arguments, ends = chain(seed, varying, dtype, spread)
        labels, found_scores = sample(*arguments, n=n, seed=seed, **ends)
        assert (labels.shape, labels.dtype) == ((n, 10), np.int32)
        assert (found_scores.shape, found_scores.dtype) == ((n, 5), np.float64)
        assert not found_scores[:, [1, 4]].any()
        for sentence, tokens, paths, scores, chances in every_path(*arguments, **ends):
            drawn = np.ravel_multi_index(labels[:, tokens].T, [3] * len(tokens))
            np.testing.assert_array_equal(found_scores[:, sentence], scores[drawn])
            counts = np.bincount(drawn, minlength=len(paths))
            chances = chances.clip(max=1)
            tails = np.minimum(binom.cdf(counts, n, chances), binom.sf(counts - 1, n, chances))
            assert tails.min() > 1e-6


def test_sentences_are_drawn_independently():
    labels, _ = sample(np.zeros((2, 2)), 9 * np.eye(2), [1, 1], n=4000, seed=0)
    assert (labels[:, 0] == labels[:, 1]).mean() == pytest.approx(0.5, abs=0.03)


def test_a_seed_repeats_the_draws_and_a_generator_moves_on():
    def draw(seed):
        return sample(np.zeros((50, 4)), np.zeros((4, 4)), seed=seed)[0].tolist()

    generator = np.random.default_rng(7)
    assert draw(7) == draw(np.int64(7)) == draw(generator) != draw(generator)
    assert draw(7) != draw(8)
    assert draw(None) != draw(None)


def test_more_labels_than_a_vector_holds():
    arguments, ends = chain(0, varying=False, size=37)
    marginals, _ = forward_backward(*arguments, **ends)
    edges = edge_marginals(*arguments, **ends)
    np.testing.assert_allclose(edges[1:4].sum(axis=1), marginals[1:4], atol=1e-12)
    np.testing.assert_allclose(edges[1:4].sum(axis=2), marginals[:3], atol=1e-12)
    labels, _ = sample(*arguments, n=20_000, seed=0, **ends)
    shares = [np.bincount(column, minlength=37) / len(labels) for column in labels.T]
    np.testing.assert_allclose(shares, marginals, atol=0.015)


@LAYOUTS
def test_float32_holds_over_100_000_tokens(varying):
    random = np.random.default_rng(0)
    emissions = random.normal(50, 2, (100_000, 3)).astype(np.float32)
    transitions = random.normal(size=(100_000, 3, 3) if varying else (3, 3)).astype(np.float32)
    expected = edge_marginals(emissions.astype(float), transitions)
    np.testing.assert_allclose(edge_marginals(emissions, transitions), expected, atol=1e-5)
    counts = edge_marginals(emissions, transitions, summed=True)
    np.testing.assert_allclose(counts, expected.sum(axis=0), rtol=1e-4)
    (path,), _ = sample(emissions, transitions, seed=0)
    drawn = np.bincount(3 * path[:-1] + path[1:]).reshape(3, 3)
    np.testing.assert_allclose(drawn, counts, atol=500)


@LAYOUTS
@pytest.mark.parametrize(("tokens", "lengths"), [(0, []), (0, [0, 0]), (1, [0, 1])])
def test_sentences_too_short_for_an_edge(varying, tokens, lengths):
    transitions = np.full((tokens, 2, 2), np.nan) if varying else np.full((2, 2), -np.inf)
    arguments = np.ones((tokens, 2)), transitions, lengths
    np.testing.assert_array_equal(edge_marginals(*arguments), np.zeros((tokens, 2, 2)), strict=True)
    assert edge_marginals(*arguments, summed=True).tolist() == [[0, 0], [0, 0]]
    labels, scores = sample(*arguments, n=3)
    assert labels.shape == (3, tokens)
    assert scores.tolist() == [lengths] * 3


@FUNCTIONS
@PRECISIONS
@pytest.mark.parametrize(
    ("table", "value", "message"),
    [
        (0, np.nan, r"sentence 1, token 1: emissions\[3, 0\] is nan"),
        (0, np.inf, r"sentence 1, token 1: emissions\[3, 0\] is inf"),
        (0, -np.inf, "sentence 1 has no possible path"),
        (1, np.nan, r"sentence 1, token 1: transitions\[3, 0, 0\] is nan"),
        (1, -np.inf, "sentence 1 has no possible path"),
    ],
)
def test_bad_scores_are_refused_with_their_place(function, dtype, table, value, message):
    tables = np.zeros((5, 2), dtype), np.zeros((5, 2, 2) if table else (2, 2))
    tables[table][3] = value
    with pytest.raises(InferenceError, match=message):
        function(*tables, [2, 3])


@pytest.mark.parametrize(
    ("function", "name", "value"),
    [
        *[(sample, "n", value) for value in (0, 1.5, True, None)],
        *[(sample, "seed", value) for value in (-1, 0.5, "0")],
        (edge_marginals, "summed", "no"),
    ],
)
def test_bad_options_are_refused(function, name, value):
    with pytest.raises(InferenceError, match=f"{name} must be"):
        function(np.zeros((2, 2)), np.zeros((2, 2)), **{name: value})


def test_what_would_not_fit_in_memory_is_refused(monkeypatch):
    monkeypatch.setattr("distrolearn.inference.checked.memory_limit", lambda: 10**8)
    tables = np.zeros((2000, 200)), np.zeros((200, 200))
    with pytest.raises(InferenceError, match=r"need 0\.6 GB, .* has 0\.1 GB: .* summed=True"):
        edge_marginals(*tables)
    assert edge_marginals(*tables, summed=True).sum() == pytest.approx(1999)
    with pytest.raises(InferenceError, match=r"samples of 2,000 tokens need .* lower n"):
        sample(*tables, n=10**30)


@FUNCTIONS
def test_device_arrays_are_refused(function):
    with pytest.raises(InferenceError, match=r"runs on the CPU only, .* copy the arguments"):
        function(SimpleNamespace(__cuda_array_interface__={}), [[0.0]])
