"""scipy's optimisers, on the gradient summed over all batches."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from distrolearn.base.types import Array
from distrolearn.core.scorer import Weights
from distrolearn.learning.objective import Objective
from distrolearn.learning.optimisers.base import Optimiser, State, full_gradient


@dataclass(frozen=True, kw_only=True)
class FullBatch(Optimiser):
    """An epoch is one run of up to `iterations` iterations, with no dropout and no averaging."""

    iterations: int = 50
    _method: ClassVar[str]
    _tolerances: ClassVar[dict[str, float]]

    def epoch(self, objective: Objective, weights: Weights, state: State) -> float:
        from scipy.optimize import minimize

        keys, batches = objective.keys, list(objective.batches())
        bounds = np.cumsum([0, *(weights[key].size for key in keys)])
        places = {key: slice(*bounds[index : index + 2]) for index, key in enumerate(keys)}

        def place(point: Array) -> None:
            for key in keys:
                weights[key].flat[:] = point[places[key]]

        def evaluate(point: Array) -> tuple[float, Array]:
            place(point)
            value: Any = sum(
                objective.decay(k) / 2 * point[p] @ point[p] for k, p in places.items()
            )
            slope = np.zeros_like(point)
            for batch in batches:
                loss, gradients = objective(weights, batch, noisy=False)
                value += loss
                share = len(batch.lengths) / len(objective.instances)
                for key in gradients.keys() & places.keys():
                    values = full_gradient(objective, key, weights[key], gradients[key], share)
                    slope[places[key]] += values.ravel()
            return value, slope

        start = np.concatenate([weights[key].ravel() for key in keys], dtype=np.float64)
        options = {"maxiter": self.iterations, **self._tolerances}
        found = minimize(evaluate, start, jac=True, method=self._method, options=options)  # type: ignore[call-overload]
        place(found.x)
        return float(found.fun)


class LBFGS(FullBatch):
    """Limited-memory BFGS."""

    _method = "L-BFGS-B"
    _tolerances: ClassVar = {"ftol": 1e-14, "gtol": 1e-8}


class ConjugateGradient(FullBatch):
    """Non-linear conjugate gradient, which Paccanaro and Hinton used."""

    _method = "CG"
    _tolerances: ClassVar = {"gtol": 1e-8}
