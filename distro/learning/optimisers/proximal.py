"""The step on the label vectors in DISTRO's alternating minimisation."""

from dataclasses import dataclass

import numpy as np

from distrolearn.base.errors import DivergenceError
from distrolearn.base.types import FloatArray
from distrolearn.base.validation import Number, settle
from distrolearn.core.features import Gradient
from distrolearn.learning.objective import Objective
from distrolearn.learning.optimisers.base import Clock, GradientDescent, State

_VANISHED = 1e-6  # A row that is shrunk below this length has no direction, and keeps its old one.


@dataclass(frozen=True, kw_only=True)
class ProximalSGD(GradientDescent):
    """Plain SGD on the mean loss of a position, then the nuclear norm's step on the label vectors.

    Attributes:
        nuclear: The `λ₂` of `λ₂ · ‖A‖*`. Singular values are soft-thresholded by `rate · λ₂`, and
            the rows are brought back to unit length, so this is no exact proximal operator.
    """

    rate: float = 1.0
    nuclear: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        settle(self, {"nuclear": Number(0)})

    def move(
        self,
        objective: Objective,
        key: str,
        array: FloatArray,
        gradient: Gradient,
        state: State,
        clock: Clock,
    ) -> None:
        # A short batch takes a short step, or each epoch would end on its noisiest one.
        steps_in_an_epoch = max(len(objective.instances) / self.batch_size, 1)
        rate = self.rate * objective.share * steps_in_an_epoch
        positions = objective.share * objective.problem.data.size
        moved = array - rate / positions * objective.with_decay(key, array, gradient)
        if not np.isfinite(moved).all():
            raise DivergenceError
        if key not in objective.problem.scorer.vector_keys:
            array[:] = moved
            return
        moved = soft_threshold(moved, rate * self.nuclear)
        norms = np.linalg.norm(moved, axis=1, keepdims=True)
        frozen = np.reshape(objective.frozen.get(key, False), (-1, 1))
        np.divide(moved, norms, out=array, where=(norms > _VANISHED) & ~frozen)


def soft_threshold(matrix: FloatArray, threshold: float) -> FloatArray:
    """The nuclear norm's proximal operator: `argmin_X ‖X − matrix‖² / 2 + threshold · ‖X‖*`."""
    if not threshold:
        return matrix
    left, spectrum, right = np.linalg.svd(matrix, full_matrices=False)
    shrunk: FloatArray = left * np.maximum(spectrum - threshold, 0) @ right
    return shrunk
