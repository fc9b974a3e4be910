"""HLRE without gradient steps: the matrices that give the training nodes back with no error.

The model is linear, so `R·C` restores a node's children exactly if the rows of `C` are an
orthonormal basis of a space that holds them, end to end, and `R` is `Cᵀ`. The basis grows from the
words up. A node whose children lie outside it adds a row, and so a dimension of the code. The
well-formed trees are then those whose every merge is a linear combination of merges in training.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from distrolearn.base.types import FloatArray, IntArray
from distrolearn.estimators.hlre import build, defaults
from distrolearn.estimators.hlre.forest import Forest, in_minibatches
from distrolearn.estimators.hlre.word_classes import word_vectors
from distrolearn.learning.abstention import Abstention
from distrolearn.model import Model

_ROUNDING = 1e-6  # A residual below this share of a word's length is no new direction.


class Solution(NamedTuple):
    """A model, its stopping rule, and the number of classes among its words."""

    model: Model
    stops: Abstention
    classes: int


def solve(forest: Forest, classes: IntArray, dim: int | None) -> Solution:
    """The model whose words have these classes. With no `dim`, it has as many as it needs."""
    vectors = word_vectors(classes)
    room = dim or defaults.LARGEST_DIM
    if vectors.shape[1] >= room:
        raise ValueError(
            f"the words alone take {vectors.shape[1]} of the code's {room} dimensions: "
            "give a larger dim, or fewer classes"
        )
    basis, used = _basis(forest, vectors, room)
    size = dim or used
    compressor = basis[:size, :size].transpose(0, 2, 1).reshape(size, -1)
    padded = np.pad(vectors, ((0, 0), (0, size - vectors.shape[1])))
    model = build.model_with(forest.words, padded, compressor, compressor.T)
    return Solution(model, _stops(vectors, forest.valence), int(classes.max()) + 1)


def _basis(forest: Forest, vectors: FloatArray, room: int) -> tuple[FloatArray, int]:
    """`C` as (room, room, valence), and the number of dimensions that are in use.

    The first dimensions are the words', and `C` maps nothing to them. The child is the last axis
    so that the part in use is a corner of a matrix, whose products cost nothing for the rest.
    """
    valence = forest.valence
    word_count, used = vectors.shape
    codes = np.zeros((forest.size, room))
    codes[:word_count, :used] = vectors
    basis = np.zeros((room, room * valence))
    least_residual = _ROUNDING * np.abs(vectors).max()
    for nodes in _commonest_shapes_first(forest):
        width = used * valence
        children = codes[forest.children[nodes], :used].mT.reshape(len(nodes), width)
        new_rows = _directions_outside(basis[:used, :width], children, least_residual)
        new_rows = new_rows[: room - used]
        basis[used : used + len(new_rows), :width] = new_rows
        used += len(new_rows)
        if used == room:
            break
        codes[word_count + nodes, :used] = children @ basis[:used, :width].T
    return basis.reshape(room, room, valence), used


def _directions_outside(basis: FloatArray, rows: FloatArray, least: float) -> FloatArray:
    """Orthonormal rows that, with those of the basis, span these. The strongest come first."""
    residuals: FloatArray = rows - rows @ basis.T @ basis
    residuals = residuals[np.linalg.norm(residuals, axis=1) > least]
    if not len(residuals):
        return rows[:0]
    residuals -= residuals @ basis.T @ basis  # Once leaves rounding errors that would compound.
    _, strengths, directions = np.linalg.svd(residuals, full_matrices=False)
    strong: FloatArray = directions[strengths > least]
    return strong


def _commonest_shapes_first(forest: Forest) -> Iterator[IntArray]:
    """Minibatches of nodes that are bracketed alike, so that dimensions go where most are helped.

    A child's shape occurs at least as often as its parent's, and is smaller. So it comes earlier.
    """
    word_count = len(forest.words)
    shape_ids: dict[tuple[int, ...], int] = {(): 0}  # By their children's. A word has none.
    shape_of = [0] * word_count
    size_of = [1] * word_count
    all_children = forest.children.tolist()
    for children in all_children:
        shape = tuple(shape_of[child] for child in children)
        shape_of.append(shape_ids.setdefault(shape, len(shape_ids)))
        size_of.append(sum(size_of[child] for child in children))

    occurrences = np.bincount(forest.roots, minlength=forest.size).tolist()
    for node in reversed(range(word_count, forest.size)):
        for child in all_children[node - word_count]:
            occurrences[child] += occurrences[node]

    shapes = np.array(shape_of[word_count:])
    counts = np.bincount(shapes, weights=occurrences[word_count:])[shapes]
    order = np.lexsort(np.stack([shapes, np.array(size_of[word_count:]), -counts]))
    return in_minibatches(order, shapes)


def _stops(vectors: FloatArray, valence: int) -> Abstention:
    """The stopping rule, which needs no fitting.

    If the shortest word has the squared length m, a subtree is at least 3m from any word: it is
    orthogonal to them all, and as long as its own words together. A radius of 2m also stops at the
    origin, where the code of an ill-formed tree fades to.
    """
    radius = 2 * np.vecdot(vectors, vectors).min()
    sigma = defaults.SPACING_OF_WORDS / 2
    return Abstention(np.full(valence, 1 / (2 * sigma**2)), np.full(valence, radius))
