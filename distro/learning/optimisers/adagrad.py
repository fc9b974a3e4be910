"""The default optimiser, whose step touches only the features that a batch holds."""

from dataclasses import dataclass

import numpy as np

from distrolearn.base import simd
from distrolearn.base.arrays import aligned_zeros, blocks_of
from distrolearn.base.compiling import kernel, phase
from distrolearn.base.simd import AHEAD, LANES
from distrolearn.base.types import FloatArray, IntArray
from distrolearn.base.validation import AnyNumber, Boolean, settle
from distrolearn.core.bound_part import Weights
from distrolearn.core.features import Gradient
from distrolearn.learning.objective import Objective
from distrolearn.learning.optimisers.base import Clock, GradientDescent, State

# The columns of a row's history, which lie together so that they cost one cache miss.
_SQUARES = 0  # The sum of its squared gradients.
_LAST_EPOCH = 1  # When it was last stepped.
_HISTORY_WIDTH = 2
_ROWS_AHEAD = AHEAD // 6  # A row is fetched from three arrays.
_TINY = 1e-12  # Keeps a row with no gradient and no damping from a division by zero.


@dataclass(frozen=True, kw_only=True)
class AdaGrad(GradientDescent):
    """AdaGrad with one accumulator for each row, such as a feature's weights, and averaging.

    Attributes:
        damping: The accumulator's start, which keeps a tiny first gradient from a full step.
        average: Predict with a mean of the weights over all steps, in which later ones count
            for more.
    """

    rate: float = 0.5
    damping: float = 0.1
    average: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        settle(self, {"damping": AnyNumber(), "average": Boolean()})

    def move(
        self,
        objective: Objective,
        key: str,
        array: FloatArray,
        gradient: Gradient,
        state: State,
        clock: Clock,
    ) -> None:
        if not array.size:
            return
        if gradient.rows is not None or objective.is_by_feature(key):
            weights = array.reshape(len(array), -1)
        else:  # With no features to go by, each vector along the last axis is a row.
            weights = array.reshape(-1, array.shape[-1] if array.ndim else 1)
        if f"{key}.history" not in state:
            state[f"{key}.history"] = np.zeros((len(weights), _HISTORY_WIDTH), np.float32)
            state[f"{key}.lag"] = aligned_zeros(weights.shape, array.dtype)
        rows = np.arange(len(weights), dtype=np.int32) if gradient.rows is None else gradient.rows
        values = np.ascontiguousarray(gradient.values).reshape(len(rows), weights.shape[1])
        _adagrad(
            weights,
            state[f"{key}.lag"],
            state[f"{key}.history"],
            rows,
            values,
            rate=float(self.rate * objective.rate(key)),
            damping=float(self.damping),
            decay=objective.decay(key),
            epoch=clock.epochs,
            mass_before=_mass(clock.steps - 1),
        )

    def _by_row(self, key: str, state: State) -> bool:
        # The first move makes the state, and that of a subclass may read all rows together.
        return f"{key}.history" in state and type(self).move is AdaGrad.move

    def result(self, weights: Weights, state: State) -> Weights:
        result: Weights = {}
        for key, array in weights.items():
            if self.average and f"{key}.lag" in state:
                result[key] = _averaged(array, state[f"{key}.lag"], Clock.of(state).steps)
            else:
                result[key] = array.copy()
        return result


def _averaged(array: FloatArray, lag: FloatArray, steps: float) -> FloatArray:
    """The weighted mean of the array over all steps. `lag` is (rows, width), of the same size."""
    latest = array.reshape(lag.shape)
    mean = np.empty_like(lag)
    for block in blocks_of(mean):
        np.multiply(lag[block], -1 / _mass(steps), out=mean[block])
        mean[block] += latest[block]
    return mean.reshape(array.shape)


def _mass(steps: float) -> float:
    """The total weight in the average of the first `steps` steps, if step t weighs t."""
    return steps * (steps + 1) / 2


@kernel
def _adagrad(
    weights: FloatArray,
    lag: FloatArray,
    history: FloatArray,
    rows: IntArray,
    gradient: FloatArray,
    rate: float,
    damping: float,
    decay: float,
    epoch: float,
    mass_before: float,
) -> None:
    """Step some `rows` of weights (features, width) by their `gradient` (rows, width).

    A row pays the decay that it owes only when it is touched. `lag` sums each change times the
    mass of the average that came before it, so that the average costs nothing for untouched rows.
    """
    real = weights.dtype.type
    width = weights.shape[1]
    masses = simd.splat(real(mass_before))
    for entry in range(len(rows)):
        row = rows[entry]
        later = rows[min(entry + _ROWS_AHEAD, len(rows) - 1)]
        simd.prefetch(history, later * _HISTORY_WIDTH)

        if width == 1:  # Masked vectors would take five times as long.
            simd.prefetch(weights, later)
            simd.prefetch(lag, later)
            slope = gradient[entry, 0]
            row_rate, shrinkage = _visit(history, row, slope * slope, rate, damping, decay, epoch)
            step = weights[row, 0] * real(shrinkage) - slope * real(row_rate)
            weights[row, 0] += step
            lag[row, 0] += step * real(mass_before)
            continue

        squares = simd.splat(real(0))
        for column in range(0, width, LANES):
            simd.prefetch(weights, later * width + column)
            simd.prefetch(lag, later * width + column)
            slopes = simd.load(gradient, entry * width + column, width - column, 0)
            squares = squares + slopes * slopes
        row_rate, shrinkage = _visit(history, row, simd.total(squares), rate, damping, decay, epoch)

        for column in range(0, width, LANES):
            place = row * width + column
            count = width - column
            old = simd.load(weights, place, count, 0)
            slopes = simd.load(gradient, entry * width + column, count, 0)
            change = old * simd.splat(real(shrinkage)) - slopes * simd.splat(real(row_rate))
            simd.store(weights, place, count, old + change)
            simd.store(lag, place, count, simd.load(lag, place, count, 0) + change * masses)


@phase
def _visit(
    history: FloatArray,
    row: int,
    squares: float,
    rate: float,
    damping: float,
    decay: float,
    epoch: float,
) -> tuple[float, float]:
    """Note a row's squared gradient. Returns its rate, and the factor less 1 of its decay."""
    history[row, _SQUARES] += squares
    row_rate = rate / np.sqrt(history[row, _SQUARES] + damping + _TINY)
    epochs_owed = max(epoch - history[row, _LAST_EPOCH], 0)
    history[row, _LAST_EPOCH] = epoch
    return row_rate, 1 / (1 + row_rate * decay * epochs_owed) - 1
