"""Adam."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from distrolearn.base.compiling import kernel
from distrolearn.base.types import Array
from distrolearn.core.batch import Batch, Shortlist
from distrolearn.core.features import Gradient
from distrolearn.core.scorer import Weights
from distrolearn.learning.objective import Objective
from distrolearn.learning.optimisers.base import Minibatch, State, full_gradient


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
