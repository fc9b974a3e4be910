"""Marginals of non-projective trees by the matrix-tree theorem (Koo et al. 2007).

Inverting the Laplacian fails once the best arcs form a cycle that is some tens of nats ahead of
the way out. So the determinant comes from an elimination that never subtracts (Grassmann, Taksar
and Heyman 1985). With W[d, h] = exp score(h→d), removing word k gives

    pivot = Σ over remaining words h of W[k, h],      W[d, h] += W[d, k] W[k, h] / pivot.

Leaving the root out of the pivots keeps just the trees with one root arc, and Z is the product of
the pivots and the last word's root weight. The marginals are the gradient of those steps.

Weights along a path multiply, and soon underflow. Each is kept as mantissa · 2^exponent in two
floats, which has the range of logarithms without an exponential in the O(n³) loop.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from distrolearn.base.compiling import inlined, kernel
from distrolearn.base.types import Array
from distrolearn.inference.tree.arcs import CandidateArcs

_LOG_2 = math.log(2)
_WIDEST_GAP = 127
_HALVINGS = np.append(0.5 ** np.arange(_WIDEST_GAP), 0.0)


def matrix_tree_marginals(arcs: CandidateArcs, scores: ArrayLike) -> tuple[Array, Array]:
    """The marginals of arcs (arcs,) and the log-partitions (sentences,) over all trees.

    `scores` (arcs,) may hold -inf. A sentence with no tree has log-partition -inf and marginals 0.
    """
    scores = arcs.checked(scores)
    bits = np.maximum(scores, -1e300) / _LOG_2
    exponents = np.floor(bits)
    mantissas = np.exp2(bits - exponents)
    impossible = scores == -np.inf
    mantissas[impossible], exponents[impossible] = 0.0, -np.inf
    marginals, totals = np.zeros(len(arcs)), np.zeros(len(arcs.lengths))
    layout = (arcs.lengths, arcs.offsets, arcs.heads, arcs.dependents)
    _sum_all(*layout, mantissas, exponents, marginals, totals)
    return marginals, totals


@inlined
def _halved(gap: float) -> float:
    """2^-gap. It is 0 for a wide gap, and for the NaN between the exponents of two zeros."""
    scale: float = _HALVINGS[np.uint32(abs(gap) if abs(gap) < _WIDEST_GAP else _WIDEST_GAP)]
    return scale


@kernel
def _normal(mantissa: float, exponent: float) -> tuple[float, float]:
    """The same number with its mantissa in [1, 2), which keeps a term's exponent below a sum's."""
    while mantissa >= 2:
        mantissa, exponent = mantissa / 2, exponent + 1
    return mantissa, exponent


@kernel
def _pivot(mantissas: Array, exponents: Array, word: int) -> tuple[float, float]:
    """The pivot with its mantissa in [1/2, 1), so that quotients' mantissas stay above 1."""
    first = 1 if word > 1 else 0
    total, top = 0.0, -np.inf
    for head in range(first, word):
        top = max(top, exponents[word, head])
    for head in range(first, word):
        total += mantissas[word, head] * _halved(top - exponents[word, head])
    total, top = _normal(total, top)
    return total / 2, top + 1


@kernel
def _eliminate(mantissas: Array, exponents: Array, places: Array) -> float:
    """Remove words from the last to the first, leaving each weight as last used. Returns log Z.

    A word that no remaining word can head must go last: it trades `places` with word 1.
    """
    size, total = len(mantissas), 0.0
    for word in range(size - 1, 0, -1):
        if _pivot(mantissas, exponents, word)[0] == 0:
            for table in (mantissas, exponents):
                for other in range(size):
                    table[1, other], table[word, other] = table[word, other], table[1, other]
                for other in range(size):
                    table[other, 1], table[other, word] = table[other, word], table[other, 1]
            places[1], places[word] = places[word], places[1]
        for other in range(word):
            for cell in ((word, other), (other, word)):
                mantissas[cell], exponents[cell] = _normal(mantissas[cell], exponents[cell])
        pivot, pivot_exponent = _pivot(mantissas, exponents, word)
        if pivot == 0:
            return -np.inf
        total += math.log(pivot) + pivot_exponent * _LOG_2
        for dependent in range(1, word):
            factor = mantissas[dependent, word] / pivot
            if factor == 0:
                continue
            shift = exponents[dependent, word] - pivot_exponent
            for head in range(word):
                old, new = exponents[dependent, head], exponents[word, head] + shift
                kept, added = mantissas[dependent, head], factor * mantissas[word, head]
                scale = _halved(old - new)
                mantissas[dependent, head] = (
                    kept + added * scale if old > new else added + kept * scale
                )
                exponents[dependent, head] = max(old, new)
    return total


@kernel
def _differentiate(mantissas: Array, exponents: Array) -> Array:
    """d log Z / d mantissa for the weights that `_eliminate` left.

    What flows back is probability, so the one subtraction is between numbers no larger than n.
    """
    size = len(mantissas)
    gradient = np.zeros((size, size))
    for word in range(1, size):
        pivot, pivot_exponent = _pivot(mantissas, exponents, word)
        pivot_mass = 1.0
        for dependent in range(1, word):
            factor = mantissas[dependent, word] / pivot
            if factor == 0:
                continue
            shift, mass = exponents[dependent, word] - pivot_exponent, 0.0
            for head in range(word):
                gap = exponents[dependent, head] - (exponents[word, head] + shift)
                flow = gradient[dependent, head] * factor * _halved(gap)
                gradient[word, head] += flow
                mass += flow * mantissas[word, head]
            gradient[dependent, word] = mass / mantissas[dependent, word]
            pivot_mass -= mass
        for head in range(1 if word > 1 else 0, word):
            scale = _halved(pivot_exponent - exponents[word, head])
            gradient[word, head] += pivot_mass * scale / pivot
    return gradient


@kernel
def _sum_all(
    lengths: Array,
    offsets: Array,
    heads: Array,
    dependents: Array,
    arc_mantissas: Array,
    arc_exponents: Array,
    marginals: Array,
    totals: Array,
) -> None:
    for sentence, length in enumerate(lengths):
        size = length + 1
        mantissas, exponents = np.zeros((size, size)), np.full((size, size), -np.inf)
        for arc in range(offsets[sentence], offsets[sentence + 1]):
            cell = dependents[arc], heads[arc]
            mantissas[cell], exponents[cell] = arc_mantissas[arc], arc_exponents[arc]
        places = np.arange(size)
        totals[sentence] = _eliminate(mantissas, exponents, places)
        if totals[sentence] == -np.inf:
            continue
        gradient = _differentiate(mantissas, exponents)
        for arc in range(offsets[sentence], offsets[sentence + 1]):
            cell = places[dependents[arc]], places[heads[arc]]  # One trade is its own inverse.
            share = arc_mantissas[arc] * _halved(exponents[cell] - arc_exponents[arc])
            marginals[arc] = min(max(gradient[cell] * share, 0.0), 1.0)
