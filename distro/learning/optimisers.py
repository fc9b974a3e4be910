"""Minibatch optimisers. Each is a frozen setting; what it remembers is a dict of arrays."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from distrolearn.core.batch import Batch, Shortlist
from distrolearn.core.features import Gradient
from distrolearn.core.scorer import Weights
from distrolearn.inference.compiling import Array, kernel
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


@dataclass(frozen=True, kw_only=True)
class Adam(Minibatch):
    """Adam (Kingma and Ba), with the decay as part of the gradient.

    Attributes:
        average: Predict with a moving average of the weights over about this many epochs.
        sample: For queries with answers, score only the batch's answers and this many other
            labels, drawn at random.
    """

    rate: float = 0.01
    average: float = 0.0
    sample: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 <= self.average < np.inf or (self.sample is not None and self.sample < 1):
            raise ValueError(f"average must be at least 0, and sample at least 1, in {self}")

    def step(
        self,
        objective: Objective,
        key: str,
        array: Array,
        gradient: Gradient,
        state: State,
        share: float,
    ) -> None:
        if f"{key}.moments" not in state:
            state[f"{key}.moments"] = np.zeros((2, array.size), array.dtype)
            state[f"{key}.average"] = array.flatten() if self.average else np.empty(0, array.dtype)
        values, decay = gradient.values, share * objective.decay(key)
        if gradient.rows is not None:
            values, decay = full_gradient(objective, key, array, gradient, share), 0.0
        steps, epochs = state["clock"]
        rate = self.rate * objective.scorer.parameters[key].rate
        rate *= np.sqrt(1 - 0.999**steps) / (1 - 0.9**steps)
        pull = share / max(min(self.average, epochs / 4), share)  # Early weights are soon outdated.
        settings = np.array([rate, decay, pull], array.dtype)
        values = np.ascontiguousarray(values, array.dtype).ravel()
        _adam(array.ravel(), values, state[f"{key}.moments"], state[f"{key}.average"], settings)

    def result(self, weights: Weights, state: State) -> Weights:
        averages = state if self.average else {}
        return {
            key: averages.get(f"{key}.average", array).reshape(array.shape).copy()
            for key, array in weights.items()
        }

    def _batches(self, objective: Objective) -> Iterator[Batch]:
        labels = objective.scorer.sizes[0]
        if self.sample is None or self.sample >= labels:
            yield from super()._batches(objective)
            return
        if objective.data.answers is None:
            raise ValueError("Adam can sample labels only for queries with answers, as in LRE")
        for batch in objective.batches(self.batch_size, 2 * self.sample):
            yield _shortlisted(batch, labels, self.sample, objective.generator)


@kernel
def _adam(array: Array, gradient: Array, moments: Array, average: Array, settings: Array) -> None:
    real, (rate, decay, pull), means, squares = array.dtype.type, settings, moments[0], moments[1]
    for index in range(len(array)):
        slope = gradient[index] + decay * array[index]
        mean = means[index] + real(0.1) * (slope - means[index])
        # Whatever only decays would end up denormal, and slow every product that it is in.
        means[index] = mean = mean if abs(mean) > real(1e-20) else real(0)
        square = max(squares[index] + real(0.001) * (slope * slope - squares[index]), real(1e-30))
        value = array[index] - rate * mean / (np.sqrt(square) + real(1e-8))
        squares[index], array[index] = square, real(0) if abs(value) < real(1e-10) else value
    for index in range(len(average)):
        value = average[index] + pull * (array[index] - average[index])
        average[index] = real(0) if abs(value) < real(1e-10) else value


def _shortlisted(batch: Batch, labels: int, sample: int, generator: np.random.Generator) -> Batch:
    """The batch with its own answers, and a uniform sample that stands for all other labels."""
    assert batch.answers is not None
    answers, places = np.unique(batch.answers.labels, return_inverse=True)
    others = np.delete(np.arange(labels), answers)
    drawn = np.sort(generator.choice(others, min(sample, len(others)), replace=False))
    counts = np.repeat([1, len(others) / max(len(drawn), 1)], [len(answers), len(drawn)])
    shortlist = Shortlist(np.concatenate([answers, drawn]), counts)
    return replace(batch, answers=batch.answers._replace(labels=places), shortlist=shortlist)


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
