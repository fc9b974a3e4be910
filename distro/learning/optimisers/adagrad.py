"""The default optimiser, whose step touches only the features that a batch holds."""

from dataclasses import dataclass

import numpy as np

from distrolearn.base.arrays import aligned_zeros
from distrolearn.base.compiling import kernel
from distrolearn.base.simd import AHEAD, LANES, load, prefetch, splat, store, total
from distrolearn.base.types import Array
from distrolearn.core.features import Gradient
from distrolearn.core.scorer import Weights
from distrolearn.learning.objective import Objective
from distrolearn.learning.optimisers.base import Minibatch, State


@dataclass(frozen=True, kw_only=True)
class AdaGrad(Minibatch):
    """AdaGrad with one accumulator for each row, such as a feature's weights, and averaging.

    Attributes:
        damping: The accumulator's start, which keeps a tiny first gradient from a full step.
        average: Predict with a mean of the weights over all steps, in which later ones count
            for more.
    """

    rate: float = 0.5
    damping: float = 0.1
    average: bool = True

    def step(
        self,
        objective: Objective,
        key: str,
        array: Array,
        gradient: Gradient,
        state: State,
        share: float,
    ) -> None:
        by_row = gradient.rows is not None or key in objective.scorer.sparse
        width = array.size // max(len(array), 1) if by_row else (1, *array.shape)[-1]
        if not array.size:
            return
        flat = array.reshape(-1, width)
        if f"{key}.history" not in state:
            state[f"{key}.history"] = np.zeros((len(flat), 2), np.float32)
            state[f"{key}.lag"] = aligned_zeros(flat.shape, array.dtype)
        rows = np.arange(len(flat), dtype=np.int32) if gradient.rows is None else gradient.rows
        values = np.ascontiguousarray(gradient.values).reshape(len(rows), width)
        rate = self.rate * objective.scorer.parameters[key].rate
        settings = (
            rate,
            float(self.damping),
            objective.decay(key),
            state["clock"][0],
            state["clock"][1],
        )
        _adagrad(flat, state[f"{key}.lag"], state[f"{key}.history"], rows, values, settings)

    def result(self, weights: Weights, state: State) -> Weights:
        result = {}
        for key, array in weights.items():
            if self.average and f"{key}.lag" in state:
                mass = _mass(state["clock"][0])
                result[key] = state[f"{key}.lag"].reshape(array.shape) * float(-1 / mass)
                result[key] += array
            else:
                result[key] = array.copy()
        return result


def _mass(steps: float) -> float:
    """The total weight in the average of the first `steps` steps, if step t weighs t."""
    return steps * (steps + 1) / 2


@kernel
def _adagrad(
    weights: Array,
    lag: Array,
    history: Array,
    rows: Array,
    gradient: Array,
    settings: tuple[float, float, float, float, float],
) -> None:
    """Step the given rows of weights (features, width).

    `history` holds each row's summed squared gradient and the time of its last step, so that
    decay is paid only when a row is touched. `lag` sums each change times the mass of the
    average that came before it, so that the average costs nothing for untouched rows.
    """
    rate, damping, decay, step, now = settings
    width, real = weights.shape[1], weights.dtype.type
    before = splat(real(step * (step - 1) / 2))
    for entry in range(len(rows)):
        later = rows[min(entry + AHEAD // 3, len(rows) - 1)]
        prefetch(history, later * 2)
        row, squares = rows[entry], splat(real(0))
        for lane in range(0, width, LANES):
            prefetch(weights, later * width + lane)
            prefetch(lag, later * width + lane)
            values = load(gradient, entry * width + lane, width - lane, 0)
            squares = squares + values * values
        history[row, 0] += total(squares)
        pace = rate / np.sqrt(history[row, 0] + damping + 1e-12)
        shrink = splat(real(1 / (1 + pace * decay * max(now - history[row, 1], 0)) - 1))
        history[row, 1] = now
        for lane in range(0, width, LANES):
            place, count = row * width + lane, width - lane
            old = load(weights, place, count, 0)
            move = load(gradient, entry * width + lane, count, 0) * splat(real(pace))
            change = old * shrink - move
            store(weights, place, count, old + change)
            store(lag, place, count, load(lag, place, count, 0) + change * before)
