"""The "don't know" model: Gaussians on the concepts, and a uniform density that rivals them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from distrolearn.base.types import Array

# Separable data push F's maximum to infinity. This prior stops it there, and does little else.
_RIDGE = 1e-4


@dataclass(frozen=True, eq=False)
class Abstention:
    """For each relation, `sharpness` is `1/2σ²` and `radii` is `r²`."""

    sharpness: Array
    radii: Array

    def __post_init__(self) -> None:
        if self.radii.ndim != 1 or self.radii.shape != self.sharpness.shape:
            raise ValueError("each relation needs one radius and one variance")
        if not (
            np.isfinite(self.radii).all()
            and (self.sharpness > 0).all()
            and (self.sharpness < np.inf).all()
        ):
            raise ValueError("radii must be finite, and variances positive")

    def probabilities(self, distances: Array, relations: Array | int) -> Array:
        """(queries, concepts + 1) from squared distances. The last column is "don't know"."""
        radii = np.broadcast_to(self.radii[relations], len(distances))
        scores = -np.c_[distances, radii] * np.reshape(self.sharpness[relations], (-1, 1))
        return np.exp(_normalised(scores))


def maximise_f(distances: Array, targets: Array) -> tuple[float, float]:
    """The `1/2σ²` and `r²` that maximise the goodness F of one relation (equation 3).

    Args:
        distances: (queries, concepts), squared.
        targets: (queries, concepts + 1), 1/k at each of k answers, or 1 at "don't know".
    """
    from scipy.optimize import minimize

    def loss(point: Array) -> tuple[float, Array]:  # F is concave in 1/2σ² and r²/2σ².
        scores = -np.c_[distances * point[0], np.full(len(distances), point[1])]
        value, residual = _cross_entropy(scores, targets)
        slope = -np.array([np.vdot(residual[:, :-1], finite), residual[:, -1].sum()])
        return value + _RIDGE / 2 * float(point @ point), slope + _RIDGE * point

    finite = np.nan_to_num(distances, posinf=0)
    bounds: Any = [(1e-6, None), (None, None)]
    sharpness, height = minimize(loss, np.ones(2), jac=True, method="L-BFGS-B", bounds=bounds).x
    return float(sharpness), float(height / sharpness)


def fit_sharpness(distances: Array, radii: Array, answers: Array) -> float:
    """The one `1/2σ²` under which the `answers` (queries,) are likeliest, at these `radii`."""
    from scipy.optimize import minimize_scalar

    possible = np.isfinite(distances[np.arange(len(answers)), answers])
    scores, answers = -np.c_[distances, radii][possible].astype(np.float32), answers[possible]

    def loss(power: float) -> float:
        return -float(_normalised(scores * float(2**power))[np.arange(len(scores)), answers].sum())

    return float(2 ** minimize_scalar(loss, bounds=(-3, 2), options={"xatol": 0.05}).x)


def _normalised(scores: Array) -> Array:
    """The log-softmax of each row."""
    scores = scores - scores.max(1, keepdims=True)
    return scores - np.log(np.exp(scores).sum(1, keepdims=True))  # type: ignore[no-any-return]


def _cross_entropy(scores: Array, targets: Array) -> tuple[float, Array]:
    logs = _normalised(scores)
    residual = np.exp(logs) * targets.sum(1, keepdims=True) - targets
    return -float(logs[targets > 0] @ targets[targets > 0]), residual
