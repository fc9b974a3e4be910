"""The elimination of `matrix_tree`, for scores so far apart that plain floats would underflow.

Weights along a path multiply. Here each is kept as mantissa · 2^exponent in two floats, which has
the range of logarithms without an exponential in the O(n³) loop.
"""

import math
from typing import NamedTuple

import numpy as np

from distrolearn.base.compiling import inlined, kernel, phase
from distrolearn.base.types import FloatArray, IntArray
from distrolearn.inference.tree.arcs import CandidateArcs

_LOG_2 = math.log(2)
_LOWEST_SCORE = -1e300  # Its exponent is still finite.
_WIDEST_GAP = 127  # Between exponents. Across more, the smaller number adds nothing.
_HALVINGS = np.append(0.5 ** np.arange(_WIDEST_GAP), 0.0)


class _Weights(NamedTuple):
    """The numbers mantissa · 2^exponent. A zero has the exponent -inf."""

    mantissas: FloatArray
    exponents: FloatArray


def sum_wide_trees(
    arcs: CandidateArcs,
    scores: FloatArray,
    sentences: IntArray,
    marginals: FloatArray,
    log_partition: FloatArray,
) -> None:
    """Fill the `marginals` (arcs,) and `log_partition` (all sentences,) of these sentences."""
    _sum_trees(
        sentences,
        arcs.lengths,
        arcs.offsets,
        arcs.heads,
        arcs.dependents,
        _exponentiate(scores),
        marginals,
        log_partition,
    )


def _exponentiate(scores: FloatArray) -> _Weights:
    bits = np.maximum(scores, _LOWEST_SCORE) / _LOG_2
    exponents = np.floor(bits)
    mantissas = np.exp2(bits - exponents)
    impossible = scores == -np.inf
    mantissas[impossible] = 0.0
    exponents[impossible] = -np.inf
    return _Weights(mantissas, exponents)


@kernel
def _sum_trees(
    sentences: IntArray,
    lengths: IntArray,
    offsets: IntArray,
    heads: IntArray,
    dependents: IntArray,
    arc_weights: _Weights,
    marginals: FloatArray,
    log_partition: FloatArray,
) -> None:
    for sentence in sentences:
        size = lengths[sentence] + 1
        matrix = _Weights(np.zeros((size, size)), np.full((size, size), -np.inf))
        for arc in range(offsets[sentence], offsets[sentence + 1]):
            cell = dependents[arc], heads[arc]
            matrix.mantissas[cell] = arc_weights.mantissas[arc]
            matrix.exponents[cell] = arc_weights.exponents[arc]
        places = np.arange(size)
        log_partition[sentence] = _eliminate(matrix, places)
        if log_partition[sentence] == -np.inf:
            continue

        gradient = np.zeros((size, size))
        _differentiate(matrix, gradient)
        for arc in range(offsets[sentence], offsets[sentence + 1]):
            cell = places[dependents[arc]], places[heads[arc]]  # One trade is its own inverse.
            gap = matrix.exponents[cell] - arc_weights.exponents[arc]
            own_part = arc_weights.mantissas[arc] * _halved(gap)
            marginals[arc] = min(max(gradient[cell] * own_part, 0.0), 1.0)


@kernel
def _eliminate(matrix: _Weights, places: IntArray) -> float:
    """Remove words from the last to the first, leaving each weight as last used. Returns log Z.

    A word that no remaining word can head must go last: it trades `places` with word 1.
    """
    mantissas, exponents = matrix
    log_partition = 0.0
    for word in range(len(mantissas) - 1, 0, -1):
        pivot, _ = _pivot(mantissas, exponents, word)
        if pivot == 0:
            for table in matrix:
                _trade_with_word_1(table, word)
            places[1], places[word] = places[word], places[1]
        for other in range(word):
            for cell in ((word, other), (other, word)):
                mantissas[cell], exponents[cell] = _normalised(mantissas[cell], exponents[cell])
        pivot, pivot_exponent = _pivot(mantissas, exponents, word)
        if pivot == 0:
            return -np.inf
        log_partition += math.log(pivot) + pivot_exponent * _LOG_2

        for dependent in range(1, word):  # W[d, h] += W[d, k] W[k, h] / pivot
            factor = mantissas[dependent, word] / pivot
            if factor == 0:
                continue
            shift = exponents[dependent, word] - pivot_exponent
            for head in range(word):
                kept = mantissas[dependent, head]
                kept_exponent = exponents[dependent, head]
                added = factor * mantissas[word, head]
                added_exponent = exponents[word, head] + shift
                scale = _halved(kept_exponent - added_exponent)
                mantissas[dependent, head] = (
                    kept + added * scale if kept_exponent > added_exponent else added + kept * scale
                )
                exponents[dependent, head] = max(kept_exponent, added_exponent)
    return log_partition


@phase
def _trade_with_word_1(table: FloatArray, word: int) -> None:
    for other in range(len(table)):
        table[1, other], table[word, other] = table[word, other], table[1, other]
    for other in range(len(table)):
        table[other, 1], table[other, word] = table[other, word], table[other, 1]


@kernel
def _differentiate(matrix: _Weights, gradient: FloatArray) -> None:
    """Add to `gradient` d log Z / d mantissa, for the weights that `_eliminate` left.

    What flows back is probability, so the one subtraction is between numbers no larger than n.
    """
    mantissas, exponents = matrix
    for word in range(1, len(mantissas)):
        pivot, pivot_exponent = _pivot(mantissas, exponents, word)
        pivot_mass = 1.0
        for dependent in range(1, word):
            factor = mantissas[dependent, word] / pivot
            if factor == 0:
                continue
            shift = exponents[dependent, word] - pivot_exponent
            mass = 0.0
            for head in range(word):
                gap = exponents[dependent, head] - (exponents[word, head] + shift)
                flow = gradient[dependent, head] * factor * _halved(gap)
                gradient[word, head] += flow
                mass += flow * mantissas[word, head]
            gradient[dependent, word] = mass / mantissas[dependent, word]
            pivot_mass -= mass
        for head in range(_first_head(word), word):
            scale = _halved(pivot_exponent - exponents[word, head])
            gradient[word, head] += pivot_mass * scale / pivot


@kernel
def _pivot(mantissas: FloatArray, exponents: FloatArray, word: int) -> tuple[float, float]:
    """The pivot with its mantissa in [1/2, 1), so that quotients' mantissas stay above 1."""
    first = _first_head(word)
    exponent = -np.inf
    for head in range(first, word):
        exponent = max(exponent, exponents[word, head])
    mantissa = 0.0
    for head in range(first, word):
        mantissa += mantissas[word, head] * _halved(exponent - exponents[word, head])
    mantissa, exponent = _normalised(mantissa, exponent)
    return mantissa / 2, exponent + 1


@inlined
def _first_head(word: int) -> int:
    """The first head in a word's pivot. The root counts only for the word that goes last."""
    return 1 if word > 1 else 0


@inlined
def _halved(gap: float) -> float:
    """2^-|gap|. It is 0 for a wide gap, and for the NaN between the exponents of two zeros."""
    scale: float = _HALVINGS[np.uint32(abs(gap) if abs(gap) < _WIDEST_GAP else _WIDEST_GAP)]
    return scale


@phase
def _normalised(mantissa: float, exponent: float) -> tuple[float, float]:
    """The same number with its mantissa in [1, 2), which keeps a term's exponent below a sum's."""
    while mantissa >= 2:
        mantissa /= 2
        exponent += 1
    return mantissa, exponent
