"""The part with which HLRE learns in minibatches: it folds whole trees, and unfolds them again.

The paper gives each subtree a vector of its own. With thousands, those memorise their queries and
drift from what `C` makes of the words, and each merge adds to the error of decoding. Here a subtree
has no weights. Its vector is its code, and G is taken of each node as decoded from the root's.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from distrolearn.base.types import FloatArray, IntArray
from distrolearn.core.batch import Batch
from distrolearn.core.part import Backward, Operands, Parameter, Part, Wiring
from distrolearn.core.targets import Target
from distrolearn.estimators.hlre.forest import Forest
from distrolearn.parts.relation import negated_distances

SUBTREE = 0
"""The label of a node that is no word. As the least, it is also the first of a shortlist."""


class _Level(NamedTuple):
    """The `nodes` at one depth, siblings together, and the `subtrees` among them."""

    nodes: IntArray
    subtrees: IntArray


class RoundTrip(Part):
    """Scores the image of each node below a root by `−‖image − v‖²`.

    Each word's vector is a `v`, and so is the node's own code if it is a subtree. An instance is a
    tree, as `examples` lays it out.

    Args:
        decay: Adds `decay / 2 · ‖weights‖²` to the summed loss.
    """

    scored = ("concept",)
    given = ("concept",)
    nonpositive = True

    def __init__(self, *, valence: int, decay: float = 0.0) -> None:
        self.valence = valence
        self.decay = decay

    def parameters(self, dimensions: Mapping[str, int]) -> dict[str, Parameter]:
        dim = dimensions["concept"]
        width = self.valence * dim
        return {
            "compressor": Parameter((dim, width), _orthonormal_rows, self.decay),
            "correction": Parameter((width, dim), 0.0, self.decay),
        }

    def wire(self, batch: Batch) -> Wiring:
        depths = batch["depth"]
        by_depth = np.split(depths.argsort(kind="stable"), np.bincount(depths).cumsum()[:-1])
        is_subtree = batch["concept"] == SUBTREE
        levels = [_Level(nodes, nodes[is_subtree[nodes]]) for nodes in by_depth]
        return Wiring(batch.runs(1), values=levels)

    def score(self, operands: Operands) -> tuple[FloatArray, Backward]:
        (vectors,) = operands.scored
        levels: Sequence[_Level] = operands.values
        compressor, reconstructor = matrices(operands.dense)
        dim, width = compressor.shape
        subtrees = np.concatenate([level.subtrees for level in levels])

        def siblings(rows: FloatArray, level: _Level) -> FloatArray:
            return rows[level.nodes].reshape(-1, width)

        codes = operands.given[0].copy()
        parents = np.empty((0, dim), codes.dtype)  # Of the level below, and at last the roots.
        for level in reversed(levels):
            codes[level.subtrees] = parents
            parents = siblings(codes, level) @ compressor.T

        images = np.empty_like(codes)
        unfolded = []
        for level in levels:
            unfolded.append(parents)
            images[level.nodes] = (parents @ reconstructor.T).reshape(-1, dim)
            parents = images[level.subtrees]

        table, table_backward = negated_distances(images, vectors)
        errors = images[subtrees] - codes[subtrees]
        table[subtrees, SUBTREE] = -np.vecdot(errors, errors)

        def backward(residual: FloatArray) -> Operands:
            d_errors = -2 * residual[subtrees, SUBTREE, None] * errors
            of_vectors = residual.copy()
            of_vectors[subtrees, SUBTREE] = 0
            d_images, d_vectors = table_backward(of_vectors)
            d_images[subtrees] += d_errors
            d_codes = np.zeros_like(codes)
            d_codes[subtrees] = -d_errors

            d_reconstructor = np.zeros(reconstructor.shape, codes.dtype)
            d_parents = np.empty((0, dim), codes.dtype)
            for level, inputs in zip(reversed(levels), reversed(unfolded), strict=True):
                d_images[level.subtrees] += d_parents
                d_children = siblings(d_images, level)
                d_reconstructor += d_children.T @ inputs
                d_parents = d_children @ reconstructor

            d_compressor = d_reconstructor.T.copy()
            for level in levels:
                d_compressor += d_parents.T @ siblings(codes, level)
                d_codes[level.nodes] += (d_parents @ compressor).reshape(-1, dim)
                d_parents = d_codes[level.subtrees]
            d_codes[subtrees] = 0  # Their codes did not come from the vector that was given.

            d_dense = {"compressor": d_compressor, "correction": d_reconstructor}
            return Operands(scored=(d_vectors,), given=(d_codes,), dense=d_dense)

        return table, backward


def matrices(weights: Mapping[str, FloatArray]) -> tuple[FloatArray, FloatArray]:
    """`C` (dimension, valence · dimension), and each `Rᵢ` below the last, from the part's weights.

    `R` is learned as its difference from `Cᵀ`. So at first a round trip is a projection, which
    cannot blow up however deep the tree.
    """
    compressor = weights["compressor"]
    return compressor, compressor.T + weights["correction"]


def examples(forest: Forest) -> Batch:
    """Each tree as its nodes below the root, depth first. A word's label is 1 more than its id."""
    word_count = len(forest.words)
    all_children = forest.children.tolist()
    labels = []
    depths = []

    def add_children(node: int, depth: int) -> None:
        for child in all_children[node - word_count]:
            is_word = child < word_count
            labels.append(child + 1 if is_word else SUBTREE)
            depths.append(depth)
            if not is_word:
                add_children(child, depth + 1)

    ends = []
    for root in forest.roots.tolist():
        add_children(root, 0)
        ends.append(len(labels))
    columns = {"concept": np.array(labels), "depth": np.array(depths)}
    batch = Batch(np.diff(ends, prepend=0), columns=columns)
    batch.target = Target(np.array([labels], np.int32))
    return batch


def _orthonormal_rows(generator: np.random.Generator, shape: tuple[int, ...]) -> FloatArray:
    rows: FloatArray = np.linalg.qr(generator.normal(size=shape).T).Q.T
    return rows
