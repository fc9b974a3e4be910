"""Orthant-wise limited-memory quasi-Newton (Andrew and Gao 2007), which takes an L1 penalty."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from distrolearn.base.compiling import in_place
from distrolearn.base.errors import DivergenceError
from distrolearn.base.types import FloatArray
from distrolearn.base.validation import Number, Whole, settle
from distrolearn.core.bound_part import Weights
from distrolearn.learning.flat_objective import FlatObjective
from distrolearn.learning.objective import Objective
from distrolearn.learning.optimisers.base import Optimiser, State

_RANGES = {
    "memory": Whole(1),
    "epsilon": Number(0),
    "period": Whole(0),
    "delta": Number(0),
    "trials": Whole(1),
}
# Wolfe's conditions, with the usual constants (Nocedal and Wright, section 3.1).
_SUFFICIENT_DECREASE = 1e-4
_CURVATURE = 0.9
_FIGURES = ("active", "norm", "gradient_norm", "trials", "step")


class _Iterate(NamedTuple):
    """A `point` (size,), its `value`, and the `gradient` (size,) of all but the L1 term."""

    point: FloatArray
    value: float
    gradient: FloatArray


class _Search(NamedTuple):
    """What a line search `found`, if anything, after so many `trials` and at what `step`."""

    found: _Iterate | None
    trials: int
    step: float


@dataclass(frozen=True, kw_only=True)
class OWLQN(Optimiser):
    """L-BFGS on all the data that honours a learner's `l1`, which leaves many weights exactly 0.

    An epoch is one iteration, and the stage ends early once it has converged. Each epoch's record
    also holds the count of "active" weights, their "norm", the "gradient_norm", and the line
    search's "trials" and "step".

    Attributes:
        memory: The number of past steps from which it estimates the curvature.
        epsilon: It has converged when `‖gradient‖ ≤ epsilon · max(1, ‖w‖)`.
        period, delta: Or when `period` iterations have lowered the loss by under the share `delta`.
            A period of 0 turns that test off.
        trials: Or when so many points along a direction are all no better.
    """

    memory: int = 6
    epsilon: float = 1e-5
    period: int = 10
    delta: float = 1e-5
    trials: int = 20
    batch_size = None
    takes_l1 = True
    keeps_state = False

    def __post_init__(self) -> None:
        settle(self, _RANGES)

    def step(self, objective: Objective, weights: Weights, state: State) -> float:
        if "flat" not in objective.memo:
            objective.memo["flat"] = FlatObjective(objective, weights)
        flat: FlatObjective = objective.memo["flat"]
        if "point" not in state:
            point = flat.point()
            _note(_Iterate(point, *flat(point)), flat, state)
        here = _Iterate(state["point"], float(state["values"][-1]), state["gradient"])

        direction = _direction(state, is_orthant_wise=flat.l1 is not None)
        try:
            search = self._search(flat, here, direction, state)
            if search.found is not None:
                self._remember(here, search.found, state)
                here = search.found
                _note(here, flat, state)
        finally:  # Even on Ctrl-C, the weights must not stay at a trial that was not taken.
            flat.move_to(here.point)

        norm = _norm(here.point)
        gradient_norm = _norm(state["steepest"])
        is_level = gradient_norm <= self.epsilon * max(1, norm)
        is_done = search.found is None or is_level or self._has_stalled(state["values"])
        state["converged"] = np.array([is_done])
        active = np.count_nonzero(here.point)
        state["figures"] = np.array([active, norm, gradient_norm, search.trials, search.step])
        return here.value

    def has_converged(self, state: State) -> bool:
        return "converged" in state and bool(state["converged"][0])

    def figures(self, state: State) -> dict[str, float]:
        return dict(zip(_FIGURES, state["figures"].tolist(), strict=True))

    def _search(
        self, flat: FlatObjective, here: _Iterate, direction: FloatArray, state: State
    ) -> _Search:
        """Bisect for a step that meets Wolfe's conditions, or under L1 only the first of them."""
        steepest = state["steepest"]
        slope = float(steepest @ direction)
        if not slope < 0:
            return _Search(None, 0, 0.0)
        # With no curvature to go by, the first step has length 1.
        step = 1.0 if "s0" in state else 1 / _norm(direction)
        too_short = 0.0
        too_long = math.inf
        best = _Search(None, self.trials, 0.0)
        for trial in range(1, self.trials + 1):
            point = here.point + step * direction
            if flat.l1 is not None:  # The paper's π: a weight that would change sign stops at 0.
                point *= (point * here.point >= 0) | (flat.l1 == 0)
            there = _tried(flat, point)
            expected = float(steepest @ (point - here.point))
            if there is None or there.value > here.value + _SUFFICIENT_DECREASE * expected:
                too_long = step
            elif flat.l1 is None and there.gradient @ direction < _CURVATURE * slope:
                too_short = step
                best = _Search(there, self.trials, step)
            else:
                return _Search(there if there.value < here.value else None, trial, step)
            step = 2 * step if too_long == math.inf else (too_short + too_long) / 2
        return best

    def _remember(self, here: _Iterate, there: _Iterate, state: State) -> None:
        """Keep the step `s` and the change `y` in the gradient, numbered from the newest."""
        s = there.point - here.point
        y = there.gradient - here.gradient
        curvature = float(s @ y)
        if not curvature > 0:  # Or the estimate would no longer be positive definite.
            return
        for name, newest in (("s", s), ("y", y), ("sy", np.array([curvature]))):
            for age in reversed(range(self.memory - 1)):
                if f"{name}{age}" in state:
                    state[f"{name}{age + 1}"] = state[f"{name}{age}"]
            state[f"{name}0"] = newest

    def _has_stalled(self, values: FloatArray) -> bool:
        if not 0 < self.period < len(values):
            return False
        return bool(values[-1 - self.period] - values[-1] < self.delta * abs(values[-1]))


def _note(iterate: _Iterate, flat: FlatObjective, state: State) -> None:
    state["point"] = iterate.point
    state["gradient"] = iterate.gradient
    state["steepest"] = _pseudo_gradient(iterate, flat.l1)
    state["values"] = np.append(state.get("values", []), iterate.value)


def _tried(flat: FlatObjective, point: FloatArray) -> _Iterate | None:
    """None if the step was so long that the loss overflows."""
    try:
        iterate = _Iterate(point, *flat(point))
    except DivergenceError:
        return None
    return iterate if math.isfinite(iterate.value) else None


def _pseudo_gradient(iterate: _Iterate, l1: FloatArray | None) -> FloatArray:
    """The paper's `◇f`: of all the subgradients, the one that is nearest to 0."""
    point, _, gradient = iterate
    if l1 is None:
        return gradient
    pseudo_gradient = np.empty_like(gradient)
    _fill_pseudo_gradient(point, gradient, l1, pseudo_gradient)
    return pseudo_gradient


@in_place
def _fill_pseudo_gradient(
    point: FloatArray, gradient: FloatArray, l1: FloatArray, pseudo_gradient: FloatArray
) -> None:
    for index in range(len(point)):
        # The objective's slopes on either side of the point, which differ only at 0.
        penalty = l1[index]
        left = gradient[index] + (penalty if point[index] > 0 else -penalty)
        right = gradient[index] + (-penalty if point[index] < 0 else penalty)
        pseudo_gradient[index] = max(left, 0.0) + min(right, 0.0)


def _direction(state: State, *, is_orthant_wise: bool) -> FloatArray:
    """`−H · ◇f`, by the two-loop recursion (Nocedal and Wright, algorithm 7.4)."""
    pairs: list[tuple[FloatArray, FloatArray, float]] = []
    while f"s{len(pairs)}" in state:
        age = len(pairs)
        pairs.append((state[f"s{age}"], state[f"y{age}"], float(state[f"sy{age}"][0])))

    direction: FloatArray = -state["steepest"]
    alphas = []
    for s, y, curvature in pairs:
        alphas.append(float(s @ direction) / curvature)
        _add_multiple(direction, -alphas[-1], y)
    if pairs:
        _, y, curvature = pairs[0]
        direction *= curvature / _norm(y) ** 2
    for (s, y, curvature), alpha in zip(reversed(pairs), reversed(alphas), strict=True):
        _add_multiple(direction, alpha - float(y @ direction) / curvature, s)

    if is_orthant_wise:  # Keep only the parts that agree in sign with steepest descent.
        direction *= direction * state["steepest"] < 0
    return direction


@in_place
def _add_multiple(total: FloatArray, factor: float, vector: FloatArray) -> None:
    """`total += factor * vector`, without a temporary that would push both out of the cache."""
    for index in range(len(total)):
        total[index] += factor * vector[index]


def _norm(vector: FloatArray) -> float:
    """The squares of a large gradient overflow float32."""
    wide = vector.astype(np.float64, copy=False)
    return math.sqrt(wide @ wide)
