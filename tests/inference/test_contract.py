"""What `viterbi` and `forward_backward` promise on every back end."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from distrolearn.inference import InferenceError, forward_backward, viterbi

FUNCTIONS = pytest.mark.parametrize("function", [viterbi, forward_backward])


@st.composite
def chains(draw):
    """Whole-number scores, so that sums are exact and ties are common."""
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    size = draw(st.sampled_from([1, 2, 3, 5, 17]))
    lengths = draw(st.lists(st.integers(0, 4 if size < 17 else 2), max_size=3))
    dtype = draw(st.sampled_from([np.float32, np.float64]))
    forbidden = draw(st.sampled_from([0, 0.3]))

    def scores(*shape):
        values = random.integers(-2, 3, shape) * random.choice([1, 1, 4, 1000])
        return np.where(random.random(shape) < forbidden, -np.inf, values).astype(dtype)

    tokens = sum(lengths)
    transitions = scores(tokens, size, size) if draw(st.booleans()) else scores(size, size)
    options = {name: scores(size) for name in ("start", "end") if draw(st.booleans())}
    return (scores(tokens, size), transitions, np.array(lengths, np.int64)), options


def all_paths(emissions, transitions, lengths, start=None, end=None):
    """For each sentence, every path (paths, length) in the order of the tie rule, and its score."""
    size = emissions.shape[1]
    transitions = np.broadcast_to(transitions, (len(emissions), size, size))
    for first, length in zip(np.cumsum(lengths) - lengths, lengths, strict=True):
        paths = np.array(list(itertools.product(range(size), repeat=length)), int)[:, ::-1]
        tokens = np.arange(first, first + length)
        scores = emissions[tokens, paths].sum(axis=1, dtype=float)
        scores += transitions[tokens[1:], paths[:, :-1], paths[:, 1:]].sum(axis=1)
        for extra, position in ((start, 0), (end, -1)):
            if extra is not None and length:
                scores += extra[paths[:, position]]
        yield paths, scores


def refuses_impossible(backend, function, chain, sentences):
    impossible = [n for n, (_, scores) in enumerate(sentences) if scores.max() == -np.inf]
    if impossible:
        with pytest.raises(InferenceError, match=f"sentence {impossible[0]} has no possible path"):
            backend(function, *chain[0], **chain[1])
    return bool(impossible)


@given(chains())
def test_viterbi_finds_the_first_best_path(backend, chain):
    sentences = list(all_paths(*chain[0], **chain[1]))
    if refuses_impossible(backend, viterbi, chain, sentences):
        return
    labels, scores = backend(viterbi, *chain[0], **chain[1])
    assert labels.tolist() == [y for paths, each in sentences for y in paths[each.argmax()]]
    assert scores.tolist() == [each.max() for _, each in sentences]


@given(chains())
def test_forward_backward_sums_over_all_paths(backend, chain):
    sentences = list(all_paths(*chain[0], **chain[1]))
    if refuses_impossible(backend, forward_backward, chain, sentences):
        return
    emissions = chain[0][0]
    marginals, log_partition = backend(forward_backward, *chain[0], **chain[1])
    totals = [np.logaddexp.reduce(scores) for _, scores in sentences]
    expected = [
        np.bincount(column, np.exp(scores - total), emissions.shape[1])
        for (paths, scores), total in zip(sentences, totals, strict=True)
        for column in paths.T
    ]
    tolerance = 1e-3 if emissions.dtype == np.float32 else 1e-9
    assert marginals.dtype == emissions.dtype
    np.testing.assert_allclose(log_partition, totals, atol=tolerance, rtol=tolerance / 1000)
    np.testing.assert_allclose(marginals, np.reshape(expected, emissions.shape), atol=tolerance)


def test_ties_go_to_the_lowest_label_from_the_end(backend):
    labels, scores = backend(viterbi, np.zeros((2, 2)), np.array([[0.0, 1.0], [1.0, 0.0]]))
    assert (labels.tolist(), scores.tolist()) == ([1, 0], [1.0])


@FUNCTIONS
def test_transitions_into_a_first_token_are_ignored(backend, function):
    transitions = np.zeros((3, 2, 2))
    expected = backend(function, np.eye(3, 2), transitions, np.array([2, 1]))
    transitions[[0, 2]] = np.nan
    found = backend(function, np.eye(3, 2), transitions, np.array([2, 1]))
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs)


@FUNCTIONS
@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("place", ["emissions", "transitions", "varying", "start", "end"])
def test_nan_and_infinity_are_refused(backend, function, value, place):
    tables = {"emissions": np.zeros((5, 3)), "start": np.zeros(3), "end": np.zeros(3)}
    tables["emissions"][:, 2] = -np.inf  # Even where no path could meet them.
    tables["transitions"] = np.zeros((5, 3, 3) if place == "varying" else (3, 3))
    tables["transitions" if place == "varying" else place].flat[-1] = value
    named = "sentence 1" if place in ("emissions", "varying") else None
    with pytest.raises(InferenceError, match=named):
        backend(function, tables.pop("emissions"), tables.pop("transitions"), [2, 3], **tables)


@FUNCTIONS
@pytest.mark.parametrize(
    ("emissions", "transitions", "lengths", "options", "message"),
    [
        ((4,), (3, 3), None, {}, "emissions must have shape"),
        ((4, 0), (0, 0), None, {}, "at least one label"),
        ((4, 3), (3, 2), None, {}, "transitions must have shape"),
        ((4, 3), (3, 3, 3), None, {}, "transitions must have shape"),
        ((4, 3), (3, 3), None, {"start": np.zeros(2)}, "start must have shape"),
        ((4, 3), (3, 3), None, {"end": np.zeros((1, 3))}, "end must have shape"),
        ((4, 3), (3, 3), [2, 1], {}, "add up"),
        ((4, 3), (3, 3), [3, -1, 2], {}, "sentence 1"),
        ((4, 3), (3, 3), [2.0, 2.0], {}, "integers"),
        ((4, 3), (3, 3), [[2, 2]], {}, "lengths must"),
    ],
)
def test_misfits_are_refused(backend, function, emissions, transitions, lengths, options, message):
    with pytest.raises(InferenceError, match=message):
        backend(function, np.zeros(emissions), np.zeros(transitions), lengths, **options)
