"""Other exact decoders, each ready to run on the tables in the layout that suits it best."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from distrolearn.base.arrays import offsets_of
from distrolearn.base.compiling import kernel
from distrolearn.base.types import Array


class Scores(NamedTuple):
    """The arguments of `viterbi`: (tokens, L), (L, L) and (sentences,)."""

    emissions: Array
    transitions: Array
    lengths: Array

    def of(self, labels: Array) -> Array:
        """The score (sentences,) of the paths `labels` (tokens,), in float64."""
        starts = offsets_of(self.lengths)[:-1]
        steps = self.transitions[np.roll(labels, 1), labels].astype(np.float64)
        steps[starts] = 0
        return np.add.reduceat(steps + self.emissions[np.arange(len(labels)), labels], starts)


def flat_scores(labels: int, tokens: int, length: int = 20) -> Scores:
    """Emissions no more decisive than the transitions, so that pruning has little to go on."""
    generator, sentences = np.random.default_rng(0), max(tokens // length, 1)
    return Scores(
        generator.random((sentences * length, labels), np.float32),
        generator.random((labels, labels), np.float32),
        np.full(sentences, length),
    )


def peaked_scores(labels: int, tokens: int, length: int = 20) -> Scores:
    """Like `flat_scores`, but with one or two labels far ahead at a token, as training leaves."""
    scores, generator = flat_scores(labels, tokens, length), np.random.default_rng(1)
    rows = np.arange(len(scores.emissions))
    for lead in (3, 1):
        scores.emissions[rows, generator.integers(labels, size=len(rows))] += lead
    return scores


@kernel
def textbook_viterbi(emissions: Array, transitions: Array, lengths: Array) -> Array:
    """Labels (tokens,), by L² steps a token and a table of back-pointers."""
    size, arriving = emissions.shape[1], transitions.T.copy()
    labels, start = np.empty(len(emissions), np.int32), 0
    pointers = np.empty((lengths.max(), size), np.int32)
    for length in lengths:
        scores, following = emissions[start].copy(), np.empty(size, emissions.dtype)
        for position in range(1, length):
            for label in range(size):
                best, pointer = scores[0] + arriving[label, 0], 0
                for previous in range(1, size):
                    score = scores[previous] + arriving[label, previous]
                    if score > best:
                        best, pointer = score, previous
                following[label] = best + emissions[start + position, label]
                pointers[position, label] = pointer
            scores, following = following, scores
        labels[start + length - 1] = scores.argmax()
        for position in range(length - 1, 0, -1):
            labels[start + position - 1] = pointers[position, labels[start + position]]
        start += length
    return labels


def numpy_viterbi(emissions: Array, transitions: Array, lengths: Array) -> Array:
    """Labels (tokens,), by one (L, L) array operation a token."""
    arriving, every, labels = transitions.T.copy(), np.arange(len(transitions)), []
    for sentence in np.split(emissions, lengths.cumsum()[:-1]):
        scores, pointers = sentence[0], []
        for emission in sentence[1:]:
            sums = arriving + scores
            pointers.append(sums.argmax(1))
            scores = sums[every, pointers[-1]] + emission
        path = [scores.argmax()]
        for pointer in reversed(pointers):
            path.append(pointer[path[-1]])
        labels += path[::-1]
    return np.array(labels)


def hmmlearn_viterbi(scores: Scores) -> Callable[[], Array]:
    """A call of hmmlearn's C++ Viterbi that gives the labels (tokens,)."""
    from hmmlearn import _hmmc

    start, moves, emissions, words = _as_one_sequence(scores)
    return lambda: _hmmc.viterbi(start, moves, emissions)[1][words]


def hmmlearn_marginals(scores: Scores) -> Callable[[], Array]:
    """A call of hmmlearn's scaled forward-backward, its faster one, that gives (tokens, L)."""
    from hmmlearn import _hmmc

    start, moves, emissions, words = _as_one_sequence(scores)
    emissions -= emissions.max(1, keepdims=True)

    def marginals() -> Array:
        likelihoods = np.exp(emissions)
        _, forward, scales = _hmmc.forward_scaling(start, moves, likelihoods)
        joint = (forward * _hmmc.backward_scaling(start, moves, likelihoods, scales))[words, :-1]
        result: Array = joint / joint.sum(1, keepdims=True)
        return result

    return marginals


def _as_one_sequence(scores: Scores) -> tuple[Array, Array, Array, Array]:
    """hmmlearn's tables, with an extra state between sentences, and where the words stand.

    It takes the logarithm of the transitions in each call, so one call is faster than many.
    """
    (tokens, size), sentences = scores.emissions.shape, len(scores.lengths)
    words = np.arange(tokens) + np.arange(sentences).repeat(scores.lengths)
    emissions = np.full((tokens + sentences, size + 1), -np.inf)
    emissions[:, size] = 0
    emissions[words, :size], emissions[words, size] = scores.emissions, -np.inf
    moves = np.ones((size + 1, size + 1))
    moves[:size, :size] = np.exp(scores.transitions.astype(np.float64))
    return np.ones(size + 1), moves, emissions, words
