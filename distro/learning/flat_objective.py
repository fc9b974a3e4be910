"""An objective as a function of one flat point, which holds only the weights that may change."""

from typing import NamedTuple

import numpy as np

from distrolearn.base.arrays import aligned
from distrolearn.base.types import FloatArray, IntArray
from distrolearn.core.bound_part import Weights
from distrolearn.learning.objective import Objective


class _Block(NamedTuple):
    """The free `cells` of one flattened array, their `place` in the point, and their penalties."""

    key: str
    cells: IntArray | slice
    place: slice
    l1: float
    l2: float


class FlatObjective:
    """The loss of all the data plus `l1 · ‖w‖₁ + l2 / 2 · ‖w‖²`. It works in `weights` themselves.

    Attributes:
        l1: (size,): each weight's coefficient, or None if all are 0.
    """

    def __init__(self, objective: Objective, weights: Weights) -> None:
        self._objective = objective
        self._weights = weights
        self._blocks = []
        size = 0
        for key in objective.keys:
            free = objective.free(key)
            cells = slice(None) if free is None else np.flatnonzero(free)
            count = weights[key].size if isinstance(cells, slice) else len(cells)
            place = slice(size, size + count)
            self._blocks.append(_Block(key, cells, place, objective.l1(key), objective.decay(key)))
            size += count
        self._size = size
        self._point: FloatArray | None = None
        self._dtype = objective.problem.scorer.dtype
        self._gradients = {key: aligned(weights[key]) for key in objective.keys}

        self.l1: FloatArray | None = None
        if any(block.l1 for block in self._blocks):
            self.l1 = np.empty(size, self._dtype)
            for block in self._blocks:
                self.l1[block.place] = block.l1

    def __call__(self, point: FloatArray) -> tuple[float, FloatArray]:
        """Move to a point (size,). Returns its value, and the gradient of all but the L1 term."""
        self.move_to(point)
        for gradient in self._gradients.values():
            gradient.fill(0)
        value = self._objective.add_gradients(self._weights, self._gradients)
        slope = self._flattened(self._gradients)
        for block in self._blocks:
            own = point[block.place]
            slope[block.place] += block.l2 * own
            value += block.l1 * _exact_sum(np.abs(own)) + block.l2 / 2 * _exact_sum(own * own)
        return value, slope

    def point(self) -> FloatArray:
        """(size,): where the weights now stand."""
        return self._flattened(self._weights)

    def move_to(self, point: FloatArray) -> None:
        """Set the weights. A point must not be changed once it has been given."""
        if point is self._point:
            return
        self._point = None  # In case of Ctrl-C half way.
        for block in self._blocks:
            self._weights[block.key].reshape(-1)[block.cells] = point[block.place]
        self._point = point

    def _flattened(self, arrays: Weights) -> FloatArray:
        flat = np.empty(self._size, self._dtype)
        for block in self._blocks:
            flat[block.place] = arrays[block.key].reshape(-1)[block.cells]
        return flat


def _exact_sum(values: FloatArray) -> float:
    """In float64, since a line search compares values that differ in their seventh digit."""
    return float(values.sum(dtype=np.float64))
