"""Marginals of non-projective trees by the matrix-tree theorem (Koo et al. 2007).

Inverting the Laplacian fails once the best arcs form a cycle that is some tens of nats ahead of
the way out. So the determinant comes from an elimination that never subtracts (Grassmann, Taksar
and Heyman 1985). With W[d, h] = exp score(h→d), removing word k gives

    pivot = Σ over remaining words h of W[k, h],      W[d, h] += W[d, k] W[k, h] / pivot.

Leaving the root out of the pivots keeps just the trees with one root arc, and Z is the product of
the pivots and the last word's root weight. The marginals are the gradient of those steps.

Each word's weights are scaled so that the largest is 1. What then underflows is lost beside Z,
unless the pivots are tiny themselves. Only such a sentence takes the slower `wide_matrix_tree`.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from distrolearn.base.compiling import kernel, phase, unsigned
from distrolearn.base.types import FloatArray, IntArray
from distrolearn.inference.tree.arcs import CandidateArcs
from distrolearn.inference.tree.wide_matrix_tree import sum_wide_trees

# For the product of the pivots below 1, which bounds how far a number lost to underflow can grow.
_LEAST_PRODUCT = 1e-150


def matrix_tree_marginals(arcs: CandidateArcs, scores: ArrayLike) -> tuple[FloatArray, FloatArray]:
    """The marginals of arcs (arcs,) and the log-partitions (sentences,) over all trees.

    `scores` (arcs,) may hold -inf. A sentence with no tree has log-partition -inf and marginals 0.
    """
    scores = arcs.checked(scores)
    peaks = np.full(arcs.word_starts[-1], np.finfo(np.float64).min)
    np.maximum.at(peaks, arcs.words, scores)
    with np.errstate(over="ignore", under="ignore"):
        weights = np.exp(scores - peaks.take(arcs.words))
    marginals = np.zeros(len(arcs))
    log_partition = np.empty(len(arcs.lengths))
    _sum_trees(
        arcs.word_starts,
        arcs.offsets,
        arcs.heads,
        arcs.dependents,
        peaks,
        weights,
        marginals,
        log_partition,
    )
    out_of_range = np.flatnonzero(np.isnan(log_partition))
    if len(out_of_range):
        sum_wide_trees(arcs, scores, out_of_range, marginals, log_partition)
    return marginals, log_partition


@kernel
def _sum_trees(
    word_starts: IntArray,
    offsets: IntArray,
    heads: IntArray,
    dependents: IntArray,
    peaks: FloatArray,
    weights: FloatArray,
    marginals: FloatArray,
    log_partition: FloatArray,
) -> None:
    """`weights` (arcs,) lack the `peaks` (words,). A sentence that is out of range gets NaN."""
    for sentence in range(len(log_partition)):
        size = word_starts[sentence + 1] - word_starts[sentence] + 1
        matrix = np.zeros((size, size))
        for arc in range(offsets[sentence], offsets[sentence + 1]):
            matrix[unsigned(dependents[arc]), unsigned(heads[arc])] = weights[arc]
        log_partition[sentence] = _eliminate(matrix)
        if math.isnan(log_partition[sentence]):
            continue
        for word in range(word_starts[sentence], word_starts[sentence + 1]):
            log_partition[sentence] += peaks[word]

        gradient = np.zeros((size, size))
        _differentiate(matrix, gradient)
        for arc in range(offsets[sentence], offsets[sentence + 1]):
            slope = gradient[unsigned(dependents[arc]), unsigned(heads[arc])]
            marginals[arc] = min(max(slope * weights[arc], 0.0), 1.0)


@phase
def _eliminate(matrix: FloatArray) -> float:
    """Remove words from the last to the first, leaving each weight as last used.

    Returns log Z, or NaN if the pivots are out of range.
    """
    log_partition = 0.0
    product = 1.0
    for word in range(len(matrix) - 1, 0, -1):
        pivot = _pivot(matrix, word)
        product *= min(pivot, 1.0)
        if not (product > _LEAST_PRODUCT and pivot < 1 / _LEAST_PRODUCT):
            return np.nan
        log_partition += math.log(pivot)
        inverse = 1 / pivot
        for dependent in range(1, word):
            factor = matrix[dependent, word] * inverse
            if factor:
                for head in range(word):
                    matrix[dependent, head] += factor * matrix[word, head]
    return log_partition


@phase
def _differentiate(matrix: FloatArray, gradient: FloatArray) -> None:
    """Add to `gradient` d log Z / d W, for the weights that `_eliminate` left.

    What flows back is probability, so the one subtraction is between numbers no larger than n.
    """
    for word in range(1, len(matrix)):
        inverse = 1 / _pivot(matrix, word)
        pivot_mass = 1.0
        for dependent in range(1, word):
            factor = matrix[dependent, word] * inverse
            if factor:
                slope = 0.0
                for head in range(word):
                    slope += gradient[dependent, head] * matrix[word, head]
                    gradient[word, head] += gradient[dependent, head] * factor
                gradient[dependent, word] = slope * inverse
                pivot_mass -= slope * factor
        for head in range(1 if word > 1 else 0, word):
            gradient[word, head] += pivot_mass * inverse


@phase
def _pivot(matrix: FloatArray, word: int) -> float:
    """The root counts only for the word that goes last."""
    pivot = 0.0
    for head in range(1 if word > 1 else 0, word):
        pivot += matrix[word, head]
    return pivot
