"""Temperature scaling (Guo et al. 2017), and the instances that are held out for it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple, Self, TypeVar

import numpy as np

from distrolearn.base.errors import Renumbering
from distrolearn.base.types import FloatArray, IntArray
from distrolearn.core.batch import Batch
from distrolearn.core.graph import Graph
from distrolearn.learning.callbacks import Record
from distrolearn.learning.schedule import Stage
from distrolearn.metrics.calibration import calibration_error
from distrolearn.model import Model

Result = TypeVar("Result")

_MOST_HELD_OUT = 3000  # Positions. One number is well fitted on so many.
_ONE_HELD_OUT_IN = 20
_MOST_MEASURED = 10_000  # Positions of a dev set. Each costs ten passes for marginals.
_LEAST_PROBABILITY = 1e-6  # Keeps one wrong gold label from deciding the temperature.
# A prior on the log of the temperature keeps a few labels that are all right from making the
# model certain.
_PRIOR_STRENGTH = 2
_SEARCH_STEPS = (0.7, 0.3, 0.1)
_LEAST_CURVATURE = 1e-9


class Calibration(NamedTuple):
    """What divides scores to give probabilities, and the expected calibration error then left."""

    temperature: float
    calibration_error: float

    @classmethod
    def among(cls, figures: Record) -> Self | None:
        """The one that `calibrate` put among these figures, if it did."""
        if "temperature" not in figures:
            return None
        return cls(figures["temperature"], figures["calibration_error"])


class Sample:
    """Evenly spaced instances, few enough to be searched at many temperatures."""

    def __init__(self, model: Model, unseen: Batch, positions: int = _MOST_MEASURED) -> None:
        stride = unseen.size // positions + 1
        places = np.arange(0, len(unseen.lengths), stride)
        self.batch = unseen.take(places)
        with Renumbering(places):
            self._graphs = list(model.graphs(self.batch))
        sizes = [len(graph.batch.lengths) for graph in self._graphs]
        self._places = np.split(places, np.cumsum(sizes))

    def map(self, search: Callable[[Graph], Result], temperature: float) -> list[Result]:
        """What a search finds in each run of instances."""
        found = []
        for graph, places in zip(self._graphs, self._places, strict=False):
            with Renumbering(places):
                found.append(search(graph.divided(temperature)))
        return found


def hold_out(data: Batch, seed: int) -> IntArray:
    """The indices of some instances on which to fit the temperature when there is no dev set."""
    order = np.random.default_rng(seed).permutation(len(data.lengths))
    if data.weights is not None:
        order = order[data.weights[order] > 0]
    most = min(_MOST_HELD_OUT, data.lengths[order].sum() / _ONE_HELD_OUT_IN)
    return np.sort(order[data.lengths[order].cumsum() <= most])


def holding_out(stages: Sequence[Stage], held_out: IntArray) -> tuple[list[Stage], list[Stage]]:
    """The schedule in two: stages that skip these instances, and the last third of its last stage.

    The model thus learns from all instances in the end.
    """
    *earlier, last = stages
    final_epochs = last.epochs // 3
    earlier.append(replace(last, epochs=last.epochs - final_epochs))
    skipping = [
        replace(stage, skip=np.union1d(held_out, stage.skip).astype(int)) for stage in earlier
    ]
    final = [replace(last, epochs=final_epochs)] if final_epochs else []
    return skipping, final


def calibrate(model: Model, unseen: Batch) -> Record:
    """The figures of a `Calibration`, if any label is known.

    Its temperature gives the true labels the highest mean log marginal, in which instances
    count by their weights.
    """
    sample = Sample(model, unseen)
    target = sample.batch.target
    assert target is not None
    known = target.labels[0] >= 0
    if not known.any():
        return {}
    gold = target.labels[0, known]
    labelled = target.positions[known]

    def marginals(temperature: float) -> FloatArray:
        """(labelled positions, labels)."""
        pieces = sample.map(lambda graph: model.search.label_marginals(graph)[1], temperature)
        of_labelled: FloatArray = np.concatenate(pieces)[labelled]
        return of_labelled

    def of_truth(temperature: float) -> FloatArray:
        found: FloatArray = marginals(temperature)[np.arange(len(gold)), gold]
        return found

    temperature = best_temperature(of_truth, _worth(sample.batch, labelled))
    probabilities = marginals(temperature)
    error = calibration_error(probabilities.max(1), probabilities.argmax(1) == gold)
    return Calibration(temperature, error)._asdict()


def _worth(batch: Batch, positions: IntArray) -> FloatArray | float:
    """(positions,): their instances' weights, scaled to sum to the effective sample size.

    The prior then holds firm where a few heavy instances would decide.
    """
    if batch.weights is None:
        return 1.0
    weights = batch.weights.repeat(batch.lengths)[positions].astype(np.float64)
    scaled: FloatArray = weights * weights.sum() / (weights @ weights)
    return scaled


def best_temperature(
    of_truth: Callable[[float], FloatArray], worth: FloatArray | float = 1.0
) -> float:
    """The likeliest, given the probabilities that a temperature leads to for what is true.

    `worth` says how many observations each of those counts as.
    """

    def loss(log_temperature: float) -> float:
        surprises = -np.log(of_truth(math.exp(log_temperature)) + _LEAST_PROBABILITY)
        return float((worth * surprises).sum() + _PRIOR_STRENGTH * log_temperature**2)

    return math.exp(_minimise(loss))


def _minimise(function: Callable[[float], float]) -> float:
    """Near 0, by parabolic steps: importing scipy's optimisers takes as long as a small `fit`."""
    best = 0.0
    for step in _SEARCH_STEPS:
        below = function(best - step)
        above = function(best + step)
        curvature = max(below + above - 2 * function(best), _LEAST_CURVATURE)
        to_vertex = step * (below - above) / (2 * curvature)
        best += min(max(to_vertex, -2 * step), 2 * step)
    return best
