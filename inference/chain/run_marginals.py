"""The probability that a first-order chain has given labels throughout a run of tokens.

Read from its end, a chain is Markov too. So a run's probability is the marginal of its last label
times, for each earlier one, P(y[t - 1] | y[t]), which takes only the forward scores α. One pass
then serves all the runs of a sentence.
"""

import numpy as np

from distrolearn.base.compiling import kernel, phase
from distrolearn.base.types import FloatArray, IntArray, LabelIds

_FAINTEST = 1e-250  # Below this, α is close to underflow.
_NOTICEABLE = 1e-5  # A lesser marginal may lose all its α with the labels that are skipped.


def run_marginals(
    emissions: FloatArray,
    transitions: FloatArray,
    marginals: FloatArray,
    path: LabelIds,
    runs: IntArray,
) -> FloatArray:
    """(runs,): the probability that all of a run's tokens have their labels in `path` (tokens,).

    It is NaN where scores lie too many hundreds apart for a scaled pass.

    Args:
        emissions, marginals: (tokens, L).
        transitions: (L, L).
        runs: (runs, 3), in order and with no overlaps: the first token of each one's sentence, its
            own first, and one past its last.
    """
    probabilities = np.empty(len(runs))
    _fill(
        np.ascontiguousarray(emissions),
        np.exp(transitions - transitions.max(), dtype=np.float64),
        np.ascontiguousarray(marginals),
        float(np.finfo(marginals.dtype).eps),
        path.astype(np.int32),
        np.ascontiguousarray(runs, np.int64),
        probabilities,
    )
    return probabilities


@kernel
def _fill(
    emissions: FloatArray,
    factors: FloatArray,
    marginals: FloatArray,
    negligible: float,
    path: LabelIds,
    runs: IntArray,
    probabilities: FloatArray,
) -> None:
    forward = np.empty(len(factors))  # α at the token before, up to a factor.
    arriving = np.empty(len(factors))
    token = 0
    is_sound = True
    for run in range(len(runs)):
        first, start, end = runs[run, 0], runs[run, 1], runs[run, 2]
        probabilities[run] = marginals[end - 1, path[end - 1]]
        if end - start == 1:
            continue
        if token <= first:
            arriving[:] = 1
            is_sound = _emit(emissions, marginals, negligible, first, arriving, forward)
            token = first + 1
        while token < end and is_sound:
            _send(forward, factors, arriving)
            if token > start:
                along_path = forward[path[token - 1]] * factors[path[token - 1], path[token]]
                probabilities[run] *= along_path / max(arriving[path[token]], _FAINTEST)
            is_sound = _emit(emissions, marginals, negligible, token, arriving, forward)
            token += 1
        if not is_sound:
            probabilities[run] = np.nan


@phase
def _send(forward: FloatArray, factors: FloatArray, arriving: FloatArray) -> None:
    """`arriving = forward @ factors`, with `forward` scaled to sum to 1 first."""
    mass = 0.0
    for label in range(len(forward)):
        mass += forward[label]
        arriving[label] = 0
    for sender in range(len(forward)):
        if forward[sender] > 0:
            forward[sender] /= mass
            sent = forward[sender]
            for label in range(len(forward)):
                arriving[label] += sent * factors[sender, label]


@phase
def _emit(
    emissions: FloatArray,
    marginals: FloatArray,
    negligible: float,
    token: int,
    arriving: FloatArray,
    forward: FloatArray,
) -> bool:
    """Set α at a token, and say whether it is sound.

    Paths through a label whose marginal is negligible add nothing, so most labels are skipped.
    """
    peak = emissions[token, 0]
    for label in range(len(forward)):
        peak = max(peak, emissions[token, label])
    for label in range(len(forward)):
        forward[label] = 0
        if marginals[token, label] > negligible:
            forward[label] = arriving[label] * np.exp(np.float64(emissions[token, label] - peak))
            if forward[label] < _FAINTEST and marginals[token, label] > _NOTICEABLE:
                return False
    return True
