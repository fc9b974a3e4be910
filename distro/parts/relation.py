"""LRE's part, which scores `−‖R·[A[a₁]; …; A[aₙ]] − A[y]‖²` (Paccanaro and Hinton)."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from distrolearn.base.compiling import kernel
from distrolearn.base.types import FloatArray, IntArray
from distrolearn.base.validation import AnyNumber, Whole, settle
from distrolearn.core.batch import Batch
from distrolearn.core.part import Backward, Operands, Parameter, Part, Wiring
from distrolearn.core.targets import OFF
from distrolearn.parts.relation_maps import RelationMaps

# This is not one of the batch's masks, since a mask has a cell for every query and concept. On a
# graph such as WN18RR that is gigabytes, of which a step that samples negatives reads a sliver.
BARRED = "barred"
"""A batch's optional column: the one concept that cannot answer each query, or `OFF`."""

_RANGES = {
    "arguments": Whole(1),
    "hidden": Whole(0),
    "start": AnyNumber(),
    "decay": AnyNumber(also=(None,)),
}
# A small start or strong decay would keep the hidden units in their linear range.
_LAYER_START = 1.0
_LAYER_DECAY = 1e-3


class _Values(NamedTuple):
    """What `score` needs from the batch: each site's relation id, and the table's barred cells."""

    relations: IntArray
    barred: tuple[IntArray, IntArray]


class Relation(Part):
    """A matrix for each relation, which maps its arguments' vectors near its answer's vector.

    Relations are a label set too. A relation with the vector `u` has the matrix `Σ_k u_k·B_k`, so
    one-hot vectors give each its own matrix, and learned ones make all share the basis `B`.

    A token is a dict such as `{"concept": "Colin", "relation": "uncle"}`, with a tuple of concepts
    for several arguments. The part applies to the tokens that have its number of them.

    Args:
        labels: The label set of the concepts, whose vectors should not be of unit length.
        relations: The label set of the relations, or None for one matrix.
        hidden: The number of tanh units that are appended to the arguments (NLRE).
        start: The standard deviation of the matrices' random start.
        decay: Adds `decay / 2 · ‖B‖²` to the summed loss. None takes the learner's `l2`.
    """

    nonpositive = True

    def __init__(
        self,
        labels: str = "concept",
        *,
        relations: str | None = "relation",
        arguments: int = 1,
        hidden: int = 0,
        start: float = 0.1,
        decay: float | None = None,
    ) -> None:
        self.labels = labels
        self.relations = relations
        self.arguments = arguments
        self.hidden = hidden
        self.start = start
        self.decay = decay
        settle(self, _RANGES)
        self.scored = (self.labels,)
        self.given = self.scored * self.arguments
        if self.relations:
            self.given += (self.relations,)

    def parameters(self, dimensions: Mapping[str, int]) -> dict[str, Parameter]:
        dimension = dimensions[self.labels]
        basis_size = dimensions[self.relations] if self.relations else 1
        width = self.arguments * dimension
        shape = (basis_size, dimension, width + self.hidden)
        declared = {"matrices": Parameter(shape, self.start, self.decay)}
        if self.hidden:
            declared["hidden"] = Parameter((width + 1, self.hidden), _LAYER_START, _LAYER_DECAY)
        return declared

    def maps(
        self, weights: Mapping[str, FloatArray], relation_vectors: FloatArray | None = None
    ) -> RelationMaps:
        """The functions from arguments to images, with which the part scores.

        Args:
            weights: The part's own, as `Model.weights_of` gives them.
            relation_vectors: (relations, basis): some rows of the relations' `Model.vectors`.
                Without them, the maps are those of the basis, or of the one matrix.
        """
        matrices = weights["matrices"]
        if relation_vectors is not None:
            mixed = relation_vectors @ _flattened(matrices)
            matrices = mixed.reshape(-1, *matrices.shape[1:])
        return RelationMaps(matrices, weights.get("hidden"))

    def wire(self, batch: Batch) -> Wiring:
        concepts = batch[self.labels]
        if concepts.ndim == 1:
            concepts = concepts[:, None]
        sites = np.flatnonzero((concepts != OFF).sum(1) == self.arguments)
        given = np.empty((len(sites), len(self.given)), np.int64)
        if len(sites):  # Otherwise the column may be narrower than the arguments.
            given[:, : self.arguments] = concepts[sites, : self.arguments]
        if self.relations:
            relations = batch[self.relations][sites].astype(np.int64, copy=False)
            given[:, -1] = relations
        else:
            relations = np.zeros(len(sites), np.int64)
        values = _Values(relations, _barred_cells(batch, sites))
        return Wiring(sites[:, None], sites, given, values)

    def score(self, operands: Operands) -> tuple[FloatArray, Backward]:
        (vectors,) = operands.scored
        values: _Values = operands.values
        arguments = np.concatenate(operands.given[: self.arguments], axis=1)

        # Each relation's matrix is made once, from the vector at the first of its sites.
        if self.relations:
            firsts, places = _group(values.relations, values.relations.argsort(kind="stable"))
            relation_vectors = operands.given[-1][firsts]
        else:
            places = values.relations
            relation_vectors = None
        maps = self.maps(operands.dense, relation_vectors)
        images, images_backward = maps.forward(arguments, places)
        table, table_backward = negated_distances(images, vectors)
        table[values.barred] = -np.inf

        def backward(residual: FloatArray) -> Operands:
            d_images, d_vectors = table_backward(residual)
            d_arguments, d_matrices, d_layer = images_backward(d_images)
            dimension = vectors.shape[1]
            starts = range(0, arguments.shape[1], dimension)
            d_given = [d_arguments[:, start : start + dimension] for start in starts]
            d_basis = d_matrices
            if relation_vectors is not None:
                basis = operands.dense["matrices"]
                d_basis = (relation_vectors.T @ _flattened(d_matrices)).reshape(basis.shape)
                d_relation_vectors = np.zeros_like(operands.given[-1])
                d_relation_vectors[firsts] = _flattened(d_matrices) @ _flattened(basis).T
                d_given.append(d_relation_vectors)
            d_dense = {"matrices": d_basis}
            if d_layer is not None:
                d_dense["hidden"] = d_layer
            return Operands(scored=(d_vectors,), given=tuple(d_given), dense=d_dense)

        return table, backward


@kernel
def _group(ids: IntArray, order: IntArray) -> tuple[IntArray, IntArray]:
    """The first index of each distinct id, from the least, and each id's place among those.

    `order` sorts the ids stably. `np.unique` gives the same, but slows a small graph's every step.
    """
    firsts = np.empty(len(ids), np.int64)
    places = np.empty(len(ids), np.int64)
    count = 0
    for index in order:
        if count == 0 or ids[index] != ids[firsts[count - 1]]:
            firsts[count] = index
            count += 1
        places[index] = count - 1
    return firsts[:count], places


def _flattened(matrices: FloatArray) -> FloatArray:
    """Each matrix as one row."""
    count, rows, columns = matrices.shape
    return matrices.reshape(count, rows * columns)


def _barred_cells(batch: Batch, sites: IntArray) -> tuple[IntArray, IntArray]:
    """The rows and columns of the table at which a concept may not answer."""
    if BARRED not in batch.columns:
        nowhere = np.zeros(0, np.int64)
        return nowhere, nowhere
    barred = batch[BARRED][sites]
    rows = np.flatnonzero(barred != OFF)
    concepts = barred[rows]
    if batch.shortlist is None:
        return rows, concepts
    listed = batch.shortlist.labels
    column_of = np.full(max(listed.max(), concepts.max(initial=0)) + 1, OFF)
    column_of[listed] = np.arange(len(listed))
    columns = column_of[concepts]
    is_listed = columns != OFF
    return rows[is_listed], columns[is_listed]


def negated_distances(
    images: FloatArray, vectors: FloatArray
) -> tuple[FloatArray, Callable[[FloatArray], tuple[FloatArray, FloatArray]]]:
    """`−‖p − v‖²` (images, vectors), and the function from its gradient to those of both."""
    # −‖p − v‖² = [p, 1, ‖p‖²] · [2v, −‖v‖², −1], so the whole table is one matrix product.
    left = _extended(images, 1, np.vecdot(images, images))
    right = _extended(2 * vectors, -np.vecdot(vectors, vectors), -1)
    table = left @ right.T
    np.minimum(table, 0, out=table)  # Rounding may have taken a score above it.

    def backward(residual: FloatArray) -> tuple[FloatArray, FloatArray]:
        dimension = vectors.shape[1]
        d_left = residual @ right
        d_image_squares = d_left[:, dimension + 1, None]
        d_images = d_left[:, :dimension] + 2 * d_image_squares * images
        d_right = residual.T @ left
        d_negated_squares = d_right[:, dimension, None]
        d_vectors = 2 * (d_right[:, :dimension] - d_negated_squares * vectors)
        return d_images, d_vectors

    return table, backward


def _extended(vectors: FloatArray, first: FloatArray | int, second: FloatArray | int) -> FloatArray:
    """The vectors with two more columns."""
    count, dimension = vectors.shape
    extended = np.empty((count, dimension + 2), vectors.dtype)
    extended[:, :dimension] = vectors
    extended[:, dimension] = first
    extended[:, dimension + 1] = second
    return extended
