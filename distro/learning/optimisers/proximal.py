"""The step on the label vectors in DISTRO's alternating minimisation."""

from dataclasses import dataclass

import numpy as np

from distrolearn.base.errors import DivergenceError
from distrolearn.base.types import Array
from distrolearn.core.features import Gradient
from distrolearn.learning.objective import Objective
from distrolearn.learning.optimisers.base import Minibatch, State, full_gradient


@dataclass(frozen=True, kw_only=True)
class ProximalSGD(Minibatch):
    """Plain SGD on the mean loss of a position, then the nuclear norm's step on the label vectors.

    Attributes:
        nuclear: The `λ₂` of `λ₂ · ‖A‖*`. Singular values are soft-thresholded by `rate · λ₂`, and
            the rows are brought back to unit length, so this is no exact proximal operator.
    """

    rate: float = 1.0
    nuclear: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 <= self.nuclear < np.inf:
            raise ValueError(f"nuclear must be at least 0, not {self.nuclear!r}")

    def step(
        self,
        objective: Objective,
        key: str,
        array: Array,
        gradient: Gradient,
        state: State,
        share: float,
    ) -> None:
        # A short batch takes a short step, or each epoch would end on its noisiest one.
        rate = self.rate * share * max(len(objective.instances) / self.batch_size, 1)
        positions = share * objective.data.size
        moved = array - rate / positions * full_gradient(objective, key, array, gradient, share)
        if not np.isfinite(moved).all():
            raise DivergenceError
        if key not in objective.scorer.vector_keys:
            array[:] = moved
            return
        moved = soft_threshold(moved, rate * self.nuclear)
        norms = np.linalg.norm(moved, axis=1, keepdims=True)
        held = np.reshape(objective.frozen.get(key, False), (-1, 1))
        np.divide(moved, norms, out=array, where=(norms > 1e-6) & ~held)  # A vanished row stays.


def soft_threshold(matrix: Array, threshold: float) -> Array:
    """The nuclear norm's proximal operator: `argmin_X ‖X − matrix‖² / 2 + threshold · ‖X‖*`."""
    if not threshold:
        return matrix
    left, spectrum, right = np.linalg.svd(matrix, full_matrices=False)
    shrunk: Array = left * np.maximum(spectrum - threshold, 0) @ right
    return shrunk
