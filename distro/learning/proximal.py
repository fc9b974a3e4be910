"""The step on the label vectors in DISTRO's alternating minimisation."""

from dataclasses import dataclass

import numpy as np

from distrolearn.core.features import Gradient
from distrolearn.inference.compiling import Array
from distrolearn.learning.objective import Objective
from distrolearn.learning.optimisers import Minibatch, State, full_gradient


@dataclass(frozen=True, kw_only=True)
class ProximalSGD(Minibatch):
    """DISTRO's step on the label vectors: SGD on the mean loss, then the nuclear norm's.

    Attributes:
        nuclear: The `λ₂` of `λ₂ · ‖A‖*`. Singular values are soft-thresholded by `rate · λ₂`, and
            the rows are brought back to unit length, so this is no exact proximal operator.
    """

    rate: float = 0.01
    nuclear: float = 0.0

    def step(
        self,
        objective: Objective,
        key: str,
        array: Array,
        gradient: Gradient,
        state: State,
        share: float,
    ) -> None:
        values = full_gradient(objective, key, array, gradient, share)
        moved = array - self.rate / (share * len(objective.instances)) * values
        if key not in objective.scorer.vector_keys:
            array[:] = moved
            return
        left, spectrum, right = np.linalg.svd(moved, full_matrices=False)
        moved = left * np.maximum(spectrum - self.rate * self.nuclear, 0) @ right
        norms = np.linalg.norm(moved, axis=1, keepdims=True)
        np.divide(moved, norms, out=array, where=norms > 1e-6)  # A row that vanishes stays.
