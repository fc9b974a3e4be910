"""Exact samples of a first-order chain, by forward filtering and backward sampling.

Read from its end, a chain is Markov too. The last label is drawn in proportion to its forward
score α, and each earlier one from

    P(y[t] = i | y[t + 1] = j) ∝ α[t, i] · exp(T[t + 1, i, j])

α comes from `higher_order_forward_backward`, which may misplace a probability below the precision's
rounding. Over many draws that of float32 could show as a forbidden path, so all is in float64.
Shapes are not checked here.
"""

import numpy as np

from distrolearn.base.compiling import in_place, phase
from distrolearn.base.types import FloatArray, IntArray, LabelIds
from distrolearn.inference.chain.higher_order_forward_backward import run_passes

_SCORE_BYTES = np.dtype(np.float64).itemsize
_LABEL_BYTES = np.dtype(np.int32).itemsize
_ARRAYS_LIKE_EMISSIONS = 3  # Their float64 copy, the marginals and α.
_ARRAYS_LIKE_TRANSITIONS = 2  # Their float64 copy, and its exponentials.
_NEVER = -1


def bytes_to_sample(
    n: int, emissions: FloatArray, transitions: FloatArray, lengths: IntArray
) -> int:
    """About how much memory n samples take while they are drawn, their uniforms included."""
    tables = _ARRAYS_LIKE_EMISSIONS * emissions.size + _ARRAYS_LIKE_TRANSITIONS * transitions.size
    one_sample = len(emissions) * (_SCORE_BYTES + _LABEL_BYTES) + len(lengths) * _SCORE_BYTES
    return tables * _SCORE_BYTES + n * one_sample


def draw_paths(
    emissions: FloatArray, transitions: FloatArray, lengths: IntArray, uniforms: FloatArray
) -> tuple[LabelIds, FloatArray, FloatArray]:
    """Labels (n, tokens), their scores (n, sentences), and the log-partition (sentences,).

    Nothing is drawn unless every log-partition is finite.

    Args:
        transitions: (tokens or 1, L, L).
        uniforms: (n, tokens), from [0, 1). Each one picks a label.
    """
    emissions = np.asarray(emissions, np.float64)
    transitions = np.asarray(transitions, np.float64)
    size = emissions.shape[1]
    weights = np.ones(len(lengths))
    unused_flows = np.zeros((1, size, size))
    log_forward = np.empty(emissions.shape)
    log_partition, _ = run_passes(
        emissions, transitions, lengths, weights, 1, unused_flows, log_forward
    )

    labels = np.zeros(uniforms.shape, np.int32)
    scores = np.zeros((len(uniforms), len(lengths)))
    if np.isfinite(log_partition).all():
        cumulative = np.empty((size, size))
        filled_at = np.full(size, _NEVER, np.int64)
        chains = emissions, transitions, lengths, log_forward
        _draw(*chains, uniforms, cumulative, filled_at, labels, scores)
    return labels, scores, log_partition


@in_place
def _draw(
    emissions: FloatArray,
    transitions: FloatArray,
    lengths: IntArray,
    log_forward: FloatArray,
    uniforms: FloatArray,
    cumulative: FloatArray,
    filled_at: IntArray,
    labels: LabelIds,
    scores: FloatArray,
) -> None:
    """Fill `labels`, and add to `scores`.

    All samples step back together, so those that agree on the next label share a distribution.
    Row j of `cumulative` (L, L) holds it for the next label j, as of the token `filled_at[j]`.
    """
    stop = 0
    for sentence in range(len(lengths)):
        first = stop
        stop = first + lengths[sentence]
        for token in range(stop - 1, first - 1, -1):
            has_next = token + 1 < stop
            table = token + 1 if has_next and len(transitions) > 1 else 0
            for draw in range(len(uniforms)):
                following = labels[draw, token + 1] if has_next else 0
                row = cumulative[following]
                if filled_at[following] != token:
                    filled_at[following] = token
                    for label in range(len(row)):
                        step = transitions[table, label, following] if has_next else 0.0
                        row[label] = log_forward[token, label] + step
                    _accumulate(row)
                label = _pick(row, uniforms[draw, token])
                labels[draw, token] = label
                step = transitions[table, label, following] if has_next else 0.0
                scores[draw, sentence] += emissions[token, label] + step


@phase
def _accumulate(row: FloatArray) -> None:
    """Turn scores (L,) into the running sums of their exponentials, up to a factor."""
    peak = -np.inf
    for label in range(len(row)):
        peak = max(peak, row[label])
    mass = 0.0
    for label in range(len(row)):
        mass += np.exp(row[label] - peak)
        row[label] = mass


@phase
def _pick(cumulative: FloatArray, uniform: float) -> int:
    """The first label whose running sum passes that share of the total, so never one of no mass."""
    low = 0
    high = len(cumulative) - 1
    threshold = uniform * cumulative[high]
    while low < high:
        middle = (low + high) // 2
        if cumulative[middle] > threshold:
            high = middle
        else:
            low = middle + 1
    return low
