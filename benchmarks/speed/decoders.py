"""Other exact decoders, each ready to run on the tables in the layout that suits it best."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from distrolearn.base.compiling import kernel
from distrolearn.base.types import FloatArray, IntArray, LabelIds
from distrolearn.benchmarks.speed.scores import Scores


@kernel
def textbook_viterbi(emissions: FloatArray, transitions: FloatArray, lengths: IntArray) -> LabelIds:
    """Labels (tokens,), by L² steps a token and a table of back-pointers."""
    size = emissions.shape[1]
    arriving = transitions.T.copy()  # [next, previous], so that the inner loop reads along a row.
    labels = np.empty(len(emissions), np.int32)
    pointers = np.empty((lengths.max(), size), np.int32)
    start = 0
    for length in lengths:
        # Forward: the best score of a path that ends in each label.
        scores = emissions[start].copy()
        following = np.empty(size, emissions.dtype)
        for position in range(1, length):
            for label in range(size):
                best = scores[0] + arriving[label, 0]
                pointer = 0
                for previous in range(1, size):
                    score = scores[previous] + arriving[label, previous]
                    if score > best:
                        best = score
                        pointer = previous
                following[label] = best + emissions[start + position, label]
                pointers[position, label] = pointer
            scores, following = following, scores

        # Backward: follow the pointers from the best last label.
        labels[start + length - 1] = scores.argmax()
        for position in range(length - 1, 0, -1):
            labels[start + position - 1] = pointers[position, labels[start + position]]
        start += length
    return labels


def numpy_viterbi(emissions: FloatArray, transitions: FloatArray, lengths: IntArray) -> IntArray:
    """Labels (tokens,), by one (L, L) array operation a token."""
    arriving = transitions.T.copy()
    every_label = np.arange(len(transitions))
    labels: list[np.intp] = []
    for sentence in np.split(emissions, lengths.cumsum()[:-1]):
        scores = sentence[0]
        pointers = []
        for emission in sentence[1:]:
            sums = arriving + scores
            pointer = sums.argmax(1)
            scores = sums[every_label, pointer] + emission
            pointers.append(pointer)
        backwards = [scores.argmax()]
        for pointer in reversed(pointers):
            backwards.append(pointer[backwards[-1]])
        labels += reversed(backwards)
    return np.array(labels)


# hmmlearn is called through its C++ module, since its classes add checks and a call a sentence.


def hmmlearn_viterbi(scores: Scores) -> Callable[[], IntArray]:
    """A call of hmmlearn's Viterbi that gives the labels (tokens,)."""
    from hmmlearn import _hmmc

    hmm = _as_one_sequence(scores)

    def decode() -> IntArray:
        _, states = _hmmc.viterbi(hmm.start, hmm.transitions, hmm.log_emissions)
        labels: IntArray = states[hmm.token_steps]
        return labels

    return decode


def hmmlearn_marginals(scores: Scores) -> Callable[[], FloatArray]:
    """A call of hmmlearn's scaled forward-backward, its faster one, that gives (tokens, L)."""
    from hmmlearn import _hmmc

    hmm = _as_one_sequence(scores)
    log_emissions = hmm.log_emissions - hmm.log_emissions.max(1, keepdims=True)
    labels = len(scores.transitions)

    def marginals() -> FloatArray:
        emissions = np.exp(log_emissions)
        _, forward, scales = _hmmc.forward_scaling(hmm.start, hmm.transitions, emissions)
        backward = _hmmc.backward_scaling(hmm.start, hmm.transitions, emissions, scales)
        joint = (forward * backward)[hmm.token_steps, :labels]
        normalised: FloatArray = joint / joint.sum(1, keepdims=True)
        return normalised

    return marginals


class _OneSequence(NamedTuple):
    """hmmlearn's tables for all sentences. A step in an extra, last state follows each sentence.

    Attributes:
        start, transitions: (L + 1,) and (L + 1, L + 1), as weights and not their logarithms.
        log_emissions: (tokens + sentences, L + 1).
        token_steps: (tokens,): the step at which each token stands.
    """

    start: FloatArray
    transitions: FloatArray
    log_emissions: FloatArray
    token_steps: IntArray


def _as_one_sequence(scores: Scores) -> _OneSequence:
    """hmmlearn takes the logarithm of the transitions in each call, so one call beats many."""
    tokens, labels = scores.emissions.shape
    sentences = len(scores.lengths)
    boundary = labels  # The extra state.
    boundaries_before = np.arange(sentences).repeat(scores.lengths)
    token_steps = np.arange(tokens) + boundaries_before

    log_emissions = np.full((tokens + sentences, labels + 1), -np.inf)
    log_emissions[:, boundary] = 0
    log_emissions[token_steps, boundary] = -np.inf
    log_emissions[token_steps, :labels] = scores.emissions

    transitions = np.ones((labels + 1, labels + 1))
    transitions[:labels, :labels] = np.exp(scores.transitions.astype(np.float64))
    return _OneSequence(np.ones(labels + 1), transitions, log_emissions, token_steps)
