"""Relations as functions: each maps its arguments' vectors `a` to their image `R·a`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from distrolearn.base.compiling import kernel
from distrolearn.base.types import FloatArray, IntArray


class MapGradients(NamedTuple):
    """The gradients of the arguments and of a `RelationMaps`' arrays, each shaped like its own."""

    arguments: FloatArray
    matrices: FloatArray
    layer: FloatArray | None


@dataclass(slots=True)
class RelationMaps:
    """Some relations under fixed weights, as `Relation.maps` gives them.

    The arguments of a relation are their vectors end to end: `width` numbers.

    Attributes:
        matrices: (relations, dimension, width + hidden units).
        layer: (width + 1, hidden units), the weights of NLRE's units. The last row holds biases.
    """

    matrices: FloatArray
    layer: FloatArray | None = None

    def images(self, arguments: FloatArray) -> FloatArray:
        """The images under every relation.

        Arguments (width,) give (relations, dimension), and (rows, width) give (relations, rows,
        dimension).
        """
        return self._inputs(arguments) @ self.matrices.mT

    def forward(
        self, arguments: FloatArray, relations: IntArray
    ) -> tuple[FloatArray, Callable[[FloatArray], MapGradients]]:
        """Each row's image under its own relation, and the function from their gradient back.

        Args:
            arguments: (rows, width).
            relations: (rows,) indices of `matrices`.
        """
        inputs = self._inputs(arguments)
        order = relations.argsort(kind="stable")

        def backward(d_images: FloatArray) -> MapGradients:
            d_matrices, d_inputs = _multiply_back(self.matrices, relations, order, inputs, d_images)
            if self.layer is None:
                return MapGradients(d_inputs, d_matrices, None)
            width = arguments.shape[1]
            units = inputs[:, width:]
            d_sums = d_inputs[:, width:] * (1 - units**2)
            d_layer = np.vstack([arguments.T @ d_sums, d_sums.sum(0)])
            d_arguments = d_inputs[:, :width] + d_sums @ self.layer[:-1].T
            return MapGradients(d_arguments, d_matrices, d_layer)

        return _multiply(self.matrices, relations, order, inputs), backward

    def _inputs(self, arguments: FloatArray) -> FloatArray:
        """What the matrices multiply: the arguments, and after them any hidden units."""
        if self.layer is None:
            return arguments
        weights = self.layer[:-1]
        biases = self.layer[-1]
        units = np.tanh(arguments @ weights + biases)
        return np.concatenate([arguments, units], axis=-1)


@kernel
def _multiply(
    matrices: FloatArray, relations: IntArray, order: IntArray, inputs: FloatArray
) -> FloatArray:
    """`matrices[relations[site]] @ inputs[site]`. In `order`, a site finds its matrix cached."""
    images = np.empty((len(inputs), matrices.shape[1]), inputs.dtype)
    for site in order:
        matrix = matrices[relations[site]]
        vector = inputs[site]
        for row in range(len(matrix)):
            summed = inputs.dtype.type(0)
            for column in range(len(vector)):
                summed += matrix[row, column] * vector[column]
            images[site, row] = summed
    return images


@kernel
def _multiply_back(
    matrices: FloatArray,
    relations: IntArray,
    order: IntArray,
    inputs: FloatArray,
    d_images: FloatArray,
) -> tuple[FloatArray, FloatArray]:
    """The gradients of `_multiply`'s matrices and inputs."""
    d_matrices = np.zeros_like(matrices)
    d_inputs = np.zeros_like(inputs)
    for site in order:
        matrix = matrices[relations[site]]
        d_matrix = d_matrices[relations[site]]
        vector = inputs[site]
        d_vector = d_inputs[site]
        for row in range(len(matrix)):
            slope = d_images[site, row]
            for column in range(len(vector)):
                d_matrix[row, column] += slope * vector[column]
                d_vector[column] += slope * matrix[row, column]
    return d_matrices, d_inputs
