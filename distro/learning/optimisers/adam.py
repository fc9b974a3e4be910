"""Adam (Kingma and Ba 2015), which steps all weights for each minibatch."""

from dataclasses import dataclass

import numpy as np

from distrolearn.base.compiling import inlined, kernel
from distrolearn.base.types import FloatArray
from distrolearn.base.validation import Number, Whole, settle
from distrolearn.core.bound_part import Weights
from distrolearn.core.features import Gradient
from distrolearn.learning.objective import Objective
from distrolearn.learning.optimisers.base import Clock, GradientDescent, State

# The paper's β₁, β₂ and ε.
_MEAN_DECAY = 0.9
_SQUARE_DECAY = 0.999
_EPSILON = 1e-8
# Whatever only decays would end up denormal, and slow every product that it is in.
_LEAST_MEAN = 1e-20
_LEAST_SQUARE = 1e-30
_LEAST_WEIGHT = 1e-10
_AVERAGED_SHARE = 0.25  # Early weights are soon outdated, so only this much of the past counts.


@dataclass(frozen=True, kw_only=True)
class Adam(GradientDescent):
    """Adam (Kingma and Ba), with the decay as part of the gradient.

    Attributes:
        average: Predict with a moving average of the weights over about this many epochs.
        sample: Another way to give `Stage.negatives`.
    """

    rate: float = 0.01
    average: float = 0.0
    sample: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        settle(self, {"average": Number(0), "sample": Whole(1, also=(None,))})

    def move(
        self,
        objective: Objective,
        key: str,
        array: FloatArray,
        gradient: Gradient,
        state: State,
        clock: Clock,
    ) -> None:
        if f"{key}.moments" not in state:
            state[f"{key}.moments"] = np.zeros((2, array.size), array.dtype)
            if self.average:
                state[f"{key}.average"] = array.flatten()
        if gradient.rows is None:  # The kernel adds the decay, which saves a pass.
            values = gradient.values
            decay = objective.share * objective.decay(key)
        else:
            values = objective.with_decay(key, array, gradient)
            decay = 0.0
        bias_correction = np.sqrt(1 - _SQUARE_DECAY**clock.steps) / (1 - _MEAN_DECAY**clock.steps)
        rate = self.rate * objective.rate(key) * bias_correction
        real = array.dtype.type
        values = np.ascontiguousarray(values, real).ravel()
        _adam(array.ravel(), values, state[f"{key}.moments"], real(rate), real(decay))
        if self.average:
            epochs_averaged = min(self.average, _AVERAGED_SHARE * clock.epochs)
            pull = objective.share / max(epochs_averaged, objective.share)
            _move_towards(state[f"{key}.average"], array.ravel(), real(pull))

    def result(self, weights: Weights, state: State) -> Weights:
        return {
            key: state.get(f"{key}.average", array).reshape(array.shape).copy()
            for key, array in weights.items()
        }


@inlined
def _flushed(value: np.floating, least: np.floating, zero: np.floating) -> np.floating:
    return zero if abs(value) < least else value


@kernel
def _adam(
    weights: FloatArray,
    gradient: FloatArray,
    moments: FloatArray,
    rate: np.floating,
    decay: np.floating,
) -> None:
    """Algorithm 1 of the paper on flat arrays. `moments` (2, size) holds its m and v."""
    real = weights.dtype.type
    means = moments[0]
    squares = moments[1]
    for index in range(len(weights)):
        slope = gradient[index] + decay * weights[index]
        mean = means[index] + real(1 - _MEAN_DECAY) * (slope - means[index])
        mean = _flushed(mean, real(_LEAST_MEAN), real(0))
        square = squares[index] + real(1 - _SQUARE_DECAY) * (slope * slope - squares[index])
        square = max(square, real(_LEAST_SQUARE))
        weight = weights[index] - rate * mean / (np.sqrt(square) + real(_EPSILON))
        means[index] = mean
        squares[index] = square
        weights[index] = _flushed(weight, real(_LEAST_WEIGHT), real(0))


@kernel
def _move_towards(average: FloatArray, weights: FloatArray, pull: np.floating) -> None:
    real = weights.dtype.type
    for index in range(len(average)):
        moved = average[index] + pull * (weights[index] - average[index])
        average[index] = _flushed(moved, real(_LEAST_WEIGHT), real(0))
