"""Enumeration, k-best, and the forms that arguments may take on the CPU."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from distrolearn.inference import InferenceError, enumerate_best, forward_backward, k_best, viterbi


@st.composite
def chains(draw):
    """Small chains full of ties and -inf, in which label 0 is always possible."""
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    size, lengths = draw(st.integers(1, 4)), draw(st.lists(st.integers(0, 4), max_size=3))

    def scores(*shape, axes=1):
        values = random.choice([-np.inf, -1, 0, 1, 2], (*shape, *[size] * axes))
        values[(..., *[0] * axes)] = 0
        return values

    transitions = scores(*[sum(lengths)] * draw(st.booleans()), axes=2)
    return (scores(sum(lengths)), transitions, lengths), {"start": scores(), "end": scores()}


@given(chains())
def test_viterbi_and_enumeration_agree(chain):
    arguments, options = chain
    found, expected = viterbi(*arguments, **options), enumerate_best(*arguments, **options)
    assert [each.tolist() for each in found] == [each.tolist() for each in expected]


@given(chains(), st.sampled_from([1, 2, 7, 10**30]))
def test_k_best_lists_the_best_paths_once_each(chain, k):
    (emissions, transitions, lengths), options = chain
    paths, scores = k_best(*chain[0], k=k, **options)
    assert [y for each in paths for y in each[0]] == viterbi(*chain[0], **options)[0].tolist()
    size, first = emissions.shape[1], 0
    transitions = np.broadcast_to(transitions, (len(emissions), size, size))
    for length, found, found_scores in zip(lengths, paths, scores, strict=True):
        every = {}
        for path in itertools.product(range(size), repeat=length):
            score = options["start"][path[0]] + options["end"][path[-1]] if path else 0
            for t, label in enumerate(path):
                score += emissions[first + t, label]
                score += transitions[first + t, path[t - 1], label] if t else 0
            if score > -np.inf:
                every[path] = score
        assert found_scores.tolist() == sorted(every.values(), reverse=True)[:k]
        assert found_scores.tolist() == [every.pop(tuple(path)) for path in found]
        first += length


@pytest.mark.parametrize("k", [0, -1, 2.0, True, None])
def test_k_must_be_a_positive_integer(k):
    with pytest.raises(InferenceError, match="k must be"):
        k_best(np.zeros((2, 2)), np.zeros((2, 2)), k=k)


@pytest.mark.parametrize(("function", "options"), [(enumerate_best, {}), (k_best, {"k": 2})])
@pytest.mark.parametrize(
    ("value", "message"),
    [
        (np.nan, r"sentence 1, token 1: emissions\[3, 0\] is nan"),
        (np.inf, r"sentence 1, token 1: emissions\[3, 0\] is inf"),
        (-np.inf, "sentence 1 has no possible path"),
    ],
)
def test_bad_scores_are_refused_with_their_place(function, options, value, message):
    emissions = np.zeros((5, 2))
    emissions[3] = value
    with pytest.raises(InferenceError, match=message):
        function(emissions, np.zeros((2, 2)), [2, 3], **options)


def test_enumeration_refuses_too_many_paths():
    with pytest.raises(InferenceError, match=r"sentence 1 has 17\^20 paths"):
        enumerate_best(np.zeros((22, 17)), np.zeros((17, 17)), [2, 20])


@pytest.mark.parametrize("function", [viterbi, forward_backward])
def test_lists_integers_and_views_are_taken(function):
    emissions, transitions = np.arange(12).reshape(4, 3) % 5, np.arange(9).reshape(3, 3) % 4
    expected = function(emissions.astype(float), transitions.astype(float), np.array([1, 3]))
    for arguments in (
        (emissions.tolist(), transitions.tolist(), (1, 3)),
        (np.asfortranarray(emissions, ">f8"), transitions.T.copy().T, np.uint8([1, 9, 3])[::2]),
    ):
        for ours, theirs in zip(function(*arguments), expected, strict=True):
            np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("emissions", [[["a", "b"]], [[1.0, 2.0], [3.0]], [[1j, 2j]], None])
def test_what_is_not_an_array_of_real_numbers_is_refused(emissions):
    with pytest.raises(InferenceError, match="emissions must be an array of real numbers"):
        viterbi(emissions, np.zeros((2, 2)))
