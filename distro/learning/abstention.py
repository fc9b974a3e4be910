"""The "don't know" model: Gaussians on the concepts, and a uniform density that rivals them."""

from dataclasses import dataclass

import numpy as np

from distrolearn.base.types import FloatArray, IntArray

DONT_KNOW = -1
"""The column of "don't know", which comes after those of the concepts."""

# Separable data push F's maximum to infinity. This prior stops it there, and does little else.
_RIDGE = 1e-4
_LEAST_SHARPNESS = 1e-6
# Training scores at a sharpness of 1, so the best one is looked for within these powers of 2.
_SHARPNESS_POWERS = (-3, 2)
_POWER_TOLERANCE = 0.05


@dataclass(frozen=True, eq=False)
class Abstention:
    """When to answer "don't know": where no concept lies within a radius of the image.

    Attributes:
        sharpness: (relations,), `1/2σ²` of the Gaussians.
        radii: (relations,), `r²`.
    """

    sharpness: FloatArray
    radii: FloatArray

    def __post_init__(self) -> None:
        if self.radii.ndim != 1 or self.radii.shape != self.sharpness.shape:
            raise ValueError("each relation needs one radius and one variance")
        finite = np.isfinite(self.radii).all() and np.isfinite(self.sharpness).all()
        if not finite or (self.sharpness <= 0).any():
            raise ValueError("radii must be finite, and variances positive")

    def probabilities(self, distances: FloatArray, relations: IntArray | int) -> FloatArray:
        """(queries, concepts + 1), from squared distances (queries, concepts).

        `relations` holds that of each query, or one for all.
        """
        sharpness = np.reshape(self.sharpness[relations], (-1, 1))
        scores = _with_dont_know(distances, self.radii[relations])
        scores *= -sharpness
        return np.exp(_log_softmax(scores))


def from_log_odds(log_odds: FloatArray) -> FloatArray:
    """(queries, concepts + 1) probabilities, from each concept's log-odds against "don't know"."""
    return np.exp(_log_softmax(_with_dont_know(log_odds, np.float64(0))))


def maximise_f(distances: FloatArray, targets: FloatArray) -> tuple[float, float]:
    """The `1/2σ²` and `r²` that maximise the goodness F of one relation (equation 3).

    Args:
        distances: (queries, concepts), squared.
        targets: (queries, concepts + 1), 1/k at each of k answers, or 1 at `DONT_KNOW`.
    """
    from scipy.optimize import Bounds, minimize

    finite_distances = np.nan_to_num(distances, posinf=0)

    # F is concave in 1/2σ² and r²/2σ², so those are the coordinates of the search.
    def loss(point: FloatArray) -> tuple[float, FloatArray]:
        sharpness, scaled_radius = point
        scores = -_with_dont_know(distances * sharpness, scaled_radius)
        value, residual = _cross_entropy(scores, targets)
        d_sharpness = -np.vdot(residual[:, :DONT_KNOW], finite_distances)
        d_scaled_radius = -residual[:, DONT_KNOW].sum()
        slope = np.array([d_sharpness, d_scaled_radius])
        return value + _RIDGE / 2 * float(point @ point), slope + _RIDGE * point

    bounds = Bounds(lb=[_LEAST_SHARPNESS, -np.inf])
    found = minimize(loss, np.ones(2), jac=True, method="L-BFGS-B", bounds=bounds)
    sharpness, scaled_radius = found.x
    return float(sharpness), float(scaled_radius / sharpness)


def fit_sharpness(distances: FloatArray, radii: FloatArray, answers: IntArray) -> float:
    """The one `1/2σ²` under which the answers are likeliest.

    Args:
        distances: (queries, concepts), squared.
        radii, answers: (queries,).
    """
    from scipy.optimize import minimize_scalar

    possible = np.isfinite(distances[np.arange(len(answers)), answers])
    scores = -_with_dont_know(distances, radii)[possible].astype(np.float32)
    answer_cells = np.arange(len(scores)), answers[possible]

    def loss(power: float) -> float:
        log_probabilities = _log_softmax(scores * float(2**power))
        return -float(log_probabilities[answer_cells].sum())

    found = minimize_scalar(loss, bounds=_SHARPNESS_POWERS, options={"xatol": _POWER_TOLERANCE})
    return float(2**found.x)


def _with_dont_know(distances: FloatArray, radii: FloatArray | np.floating) -> FloatArray:
    """The distances and then the radius, since "don't know" acts as a concept that far away."""
    queries, concepts = distances.shape
    extended = np.empty((queries, concepts + 1))
    extended[:, :DONT_KNOW] = distances
    extended[:, DONT_KNOW] = radii
    return extended


def _log_softmax(scores: FloatArray) -> FloatArray:
    """Of each row. `base.softmax` rounds the least probabilities to 0, which would tie them."""
    logs: FloatArray = scores - scores.max(1, keepdims=True)
    logs -= np.log(np.exp(logs).sum(1, keepdims=True))
    return logs


def _cross_entropy(scores: FloatArray, targets: FloatArray) -> tuple[float, FloatArray]:
    """The summed loss, and its gradient for the scores."""
    log_probabilities = _log_softmax(scores)
    residual = np.exp(log_probabilities) * targets.sum(1, keepdims=True) - targets
    right = targets > 0
    return -float(log_probabilities[right] @ targets[right]), residual
