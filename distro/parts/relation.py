"""LRE's parts, which score `−‖R·[A[a₁]; …; A[aₙ]] − A[y]‖²` (Paccanaro and Hinton)."""

from collections.abc import Mapping

import numpy as np

from distrolearn.base.compiling import kernel
from distrolearn.base.types import Array
from distrolearn.core.batch import Batch
from distrolearn.core.part import Backward, Operands, Parameter, Part, Wiring
from distrolearn.core.targets import OFF

BARRED = "barred"
"""A batch's optional column: the one concept that cannot answer each query, or -1."""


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
        if arguments < 1 or hidden < 0:
            raise ValueError(f"cannot have {arguments} arguments and {hidden} hidden units")
        self.labels, self.relations, self.arguments = labels, relations, arguments
        self.hidden, self.start, self.decay = hidden, start, decay
        self.scored = (labels,)
        self.given = (labels,) * arguments + ((relations,) if relations else ())

    def parameters(self, dimensions: Mapping[str, int]) -> dict[str, Parameter]:
        rows, count = dimensions[self.labels], dimensions[self.relations] if self.relations else 1
        shape = (count, rows, self.arguments * rows + self.hidden)
        declared = {"matrices": Parameter(shape, self.start, self.decay)}
        if self.hidden:
            # The last row holds biases. Decay would keep the units in their linear range.
            declared["hidden"] = Parameter((self.arguments * rows + 1, self.hidden), 1.0, 1e-3)
        return declared

    def wire(self, batch: Batch) -> Wiring:
        concepts = batch[self.labels]
        concepts = concepts[:, None] if concepts.ndim == 1 else concepts
        sites = np.flatnonzero((concepts != OFF).sum(1) == self.arguments)
        given = np.zeros((len(sites), self.arguments + 1), np.int64)
        given[:, :-1] = concepts[sites, : self.arguments].reshape(len(sites), self.arguments)
        if self.relations:
            given[:, -1] = batch[self.relations][sites]
        values = given[:, -1], _barred_cells(batch, sites)
        return Wiring(sites[:, None], sites, given[:, : len(self.given)], values)

    def score(self, operands: Operands) -> tuple[Array, Backward]:
        (vectors,), (relations, barred), basis = (
            operands.scored,
            operands.values,
            operands.dense["matrices"],
        )
        inputs = joined = np.concatenate(operands.given[: self.arguments], 1)
        if self.hidden:
            layer = operands.dense["hidden"]
            units = np.tanh(joined @ layer[:-1] + layer[-1])
            inputs = np.concatenate([joined, units], 1)

        # Each relation's matrix is made once, from the vector at the first of its sites.
        _, firsts, which = np.unique(relations, return_index=True, return_inverse=True)
        mixes = operands.given[-1][firsts] if self.relations else np.ones((1, 1), basis.dtype)
        flat = basis.reshape(len(basis), -1)
        matrices = (mixes @ flat).reshape(-1, *basis.shape[1:])
        order = which.argsort(kind="stable")
        images = _multiply(matrices, which, order, inputs)  # R·a: (sites, d)

        # −‖p − v‖² = [p, 1, ‖p‖²] · [2v, −‖v‖², −1], so the whole table is one matrix product.
        left = _extended(images, 1, np.vecdot(images, images))
        right = _extended(2 * vectors, -np.vecdot(vectors, vectors), -1)
        table = left @ right.T
        np.minimum(table, 0, out=table)
        table[barred] = -np.inf

        def backward(residual: Array) -> Operands:
            by_site, by_label = residual @ right, residual.T @ left
            d_images = by_site[:, :-2] + 2 * by_site[:, -1:] * images
            d_vectors = 2 * (by_label[:, :-2] - by_label[:, -2:-1] * vectors)
            d_matrices, d_inputs = _multiply_back(matrices, which, order, inputs, d_images)
            d_matrices = d_matrices.reshape(len(mixes), flat.shape[1])
            dense = {"matrices": (mixes.T @ d_matrices).reshape(basis.shape)}
            if self.hidden:
                d_sums = d_inputs[:, joined.shape[1] :] * (1 - units**2)
                dense["hidden"] = np.vstack([joined.T @ d_sums, d_sums.sum(0)])
                d_inputs = d_inputs[:, : joined.shape[1]] + d_sums @ layer[:-1].T
            width = vectors.shape[1]
            d_given = [d_inputs[:, at : at + width] for at in range(0, joined.shape[1], width)]
            if self.relations:
                d_given.append(np.zeros_like(operands.given[-1]))
                d_given[-1][firsts] = d_matrices @ flat.T
            return Operands(scored=(d_vectors,), given=tuple(d_given), dense=dense)

        return table, backward


def _barred_cells(batch: Batch, sites: Array) -> tuple[Array, Array]:
    """The rows and columns of the table at which a concept may not answer."""
    if BARRED not in batch.columns:
        return sites[:0], sites[:0]
    columns = batch[BARRED][sites]
    if batch.shortlist:
        labels = batch.shortlist.labels
        places = np.full(max(labels.max(), columns.max(initial=0)) + 2, -1)
        places[labels] = np.arange(len(labels))
        columns = places[columns]
    rows = np.flatnonzero(columns >= 0)
    return rows, columns[rows]


def _extended(vectors: Array, first: Array | int, second: Array | int) -> Array:
    """The vectors with two more columns."""
    extended = np.empty((len(vectors), vectors.shape[1] + 2), vectors.dtype)
    extended[:, :-2], extended[:, -2], extended[:, -1] = vectors, first, second
    return extended


@kernel
def _multiply(matrices: Array, which: Array, order: Array, inputs: Array) -> Array:
    """`matrices[which[site]] @ inputs[site]`. Sites in `order` find their matrix in the cache."""
    images = np.empty((len(inputs), matrices.shape[1]), inputs.dtype)
    for site in order:
        matrix, vector = matrices[which[site]], inputs[site]
        for row in range(len(matrix)):
            summed = inputs.dtype.type(0)
            for column in range(len(vector)):
                summed += matrix[row, column] * vector[column]
            images[site, row] = summed
    return images


@kernel
def _multiply_back(
    matrices: Array, which: Array, order: Array, inputs: Array, d_images: Array
) -> tuple[Array, Array]:
    """The gradients of `_multiply`'s matrices and inputs."""
    d_matrices, d_inputs = np.zeros_like(matrices), np.zeros_like(inputs)
    for site in order:
        matrix, d_matrix = matrices[which[site]], d_matrices[which[site]]
        vector, d_vector = inputs[site], d_inputs[site]
        for row in range(len(matrix)):
            slope = d_images[site, row]
            for column in range(len(vector)):
                d_matrix[row, column] += slope * vector[column]
                d_vector[column] += slope * matrix[row, column]
    return d_matrices, d_inputs
