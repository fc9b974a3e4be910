"""Minibatch optimisers. Each is a frozen setting; what it remembers is a dict of arrays."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from distrolearn.base.types import Array
from distrolearn.core.batch import Batch
from distrolearn.core.features import Gradient
from distrolearn.core.scorer import Weights
from distrolearn.learning.objective import Objective

State = dict[str, Array]


class Optimiser(ABC):
    """A way to lower an objective."""

    @abstractmethod
    def epoch(self, objective: Objective, weights: Weights, state: State) -> float:
        """Improve the weights in place, and return the summed loss. `state` starts empty."""

    def result(self, weights: Weights, state: State) -> Weights:
        """A copy of the weights to predict with."""
        return {key: array.copy() for key, array in weights.items()}


@dataclass(frozen=True, kw_only=True)
class Minibatch(Optimiser):
    """Steps once for each shuffled batch of `batch_size` instances."""

    rate: float
    batch_size: int = 32

    def __post_init__(self) -> None:
        if not 0 < self.rate < np.inf or self.batch_size < 1:
            raise ValueError(f"rate and batch_size must be positive in {self}")

    def epoch(self, objective: Objective, weights: Weights, state: State) -> float:
        summed, count = 0.0, len(objective.instances)
        clock = state.setdefault("clock", np.zeros(2))  # Steps taken, and epochs' worth of data.
        for batch in self._batches(objective):
            loss, gradients = objective(weights, batch, noisy=True)
            summed += loss
            share = len(batch.lengths) / count
            clock += (1, share)
            for key, gradient in gradients.items():
                frozen = objective.frozen.get(key, False)
                if frozen is not True:
                    if isinstance(frozen, np.ndarray):
                        gradient = _without(gradient, frozen)
                    self.step(objective, key, weights[key], gradient, state, share)
        return summed

    def _batches(self, objective: Objective) -> Iterator[Batch]:
        return objective.batches(self.batch_size)

    @abstractmethod
    def step(
        self,
        objective: Objective,
        key: str,
        array: Array,
        gradient: Gradient,
        state: State,
        share: float,
    ) -> None:
        """Move one array, given the gradient of a batch that is `share` of the data."""


def full_gradient(
    objective: Objective, key: str, array: Array, gradient: Gradient, share: float
) -> Array:
    """The gradient shaped like the array, with `share` of the decay's, and 0 at frozen rows."""
    values = np.asarray(array * (share * objective.decay(key)))
    if gradient.rows is None:
        values += gradient.values.reshape(array.shape)
    else:
        values[gradient.rows] += gradient.values.reshape(-1, *array.shape[1:])
    if isinstance(frozen := objective.frozen.get(key), np.ndarray):
        values[frozen] = 0
    return values


def _without(gradient: Gradient, frozen: Array) -> Gradient:
    rows = np.arange(len(frozen), dtype=np.int32) if gradient.rows is None else gradient.rows
    return Gradient(gradient.values[~frozen[rows]], rows[~frozen[rows]])
