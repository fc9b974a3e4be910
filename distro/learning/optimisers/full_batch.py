"""scipy's optimisers, on the gradient of all the data."""

from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar

import numpy as np

from distrolearn.base.types import FloatArray
from distrolearn.base.validation import Whole, settle
from distrolearn.core.bound_part import Weights
from distrolearn.learning.objective import Objective
from distrolearn.learning.optimisers.base import Optimiser, State


@dataclass(frozen=True, kw_only=True)
class FullBatch(Optimiser):
    """An epoch is one run of up to `iterations` iterations, with no dropout and no averaging."""

    iterations: int = 50
    batch_size = None
    _method: ClassVar[str]
    _tolerances: ClassVar[dict[str, float]]  # So tight that `iterations` is what ends a run.

    def __post_init__(self) -> None:
        settle(self, {"iterations": Whole(0)})

    def step(self, objective: Objective, weights: Weights, state: State) -> float:
        from scipy.optimize import minimize

        # scipy sees all weights as one flat point.
        keys = objective.keys
        bounds = np.cumsum([0, *(weights[key].size for key in keys)])
        places = {key: slice(*run) for key, run in zip(keys, pairwise(bounds), strict=True)}
        decays = {key: objective.decay(key) for key in keys}

        def move_to(point: FloatArray) -> None:
            for key, place in places.items():
                weights[key][...] = point[place].reshape(weights[key].shape)

        def evaluate(point: FloatArray) -> tuple[float, FloatArray]:
            move_to(point)
            loss, gradients = objective(weights)
            penalty = 0.0
            slope = np.empty_like(point)
            for key, place in places.items():
                penalty += float(decays[key] / 2 * point[place] @ point[place])
                slope[place] = objective.with_decay(key, weights[key], gradients.get(key)).ravel()
            return penalty + loss, slope

        start = np.concatenate([weights[key].ravel() for key in keys], dtype=np.float64)
        options = {"maxiter": self.iterations, **self._tolerances}
        found = minimize(evaluate, start, jac=True, method=self._method, options=options)  # type: ignore[call-overload]
        move_to(found.x)
        return float(found.fun)


class LBFGS(FullBatch):
    """Limited-memory BFGS on all the data. An epoch is one run of up to `iterations`."""

    _method = "L-BFGS-B"
    _tolerances: ClassVar = {"ftol": 1e-14, "gtol": 1e-8}


class ConjugateGradient(FullBatch):
    """Non-linear conjugate gradient, which Paccanaro and Hinton used. Epochs are as `LBFGS`'s."""

    _method = "CG"
    _tolerances: ClassVar = {"gtol": 1e-8}
