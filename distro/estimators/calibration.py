"""Temperature scaling (Guo et al. 2017), and the instances that are held out for it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from distrolearn.base.errors import Renumbering
from distrolearn.base.types import FloatArray, IntArray
from distrolearn.core.batch import Batch
from distrolearn.learning.schedule import Stage
from distrolearn.metrics.calibration import calibration_error
from distrolearn.model import Model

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


def hold_out(data: Batch, seed: int) -> IntArray:
    """The indices of some instances on which to fit the temperature when there is no dev set."""
    order = np.random.default_rng(seed).permutation(len(data.lengths))
    most = min(_MOST_HELD_OUT, data.size / _ONE_HELD_OUT_IN)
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


def calibrate(model: Model, unseen: Batch) -> Calibration | None:
    """The temperature that gives the true labels the highest mean log marginal, if any is known."""
    stride = unseen.size // _MOST_MEASURED + 1
    places = np.arange(0, len(unseen.lengths), stride)
    sample = unseen.take(places)
    assert sample.target is not None
    known = sample.target.labels[0] >= 0
    if not known.any():
        return None
    gold = sample.target.labels[0, known]
    labelled = sample.target.positions[known]
    with Renumbering(places):
        graphs = list(model.graphs(sample))
    places_by_graph = np.split(places, np.cumsum([len(graph.batch.lengths) for graph in graphs]))

    def marginals(log_temperature: float) -> FloatArray:
        """(labelled positions, labels)."""
        pieces = []
        for graph, own_places in zip(graphs, places_by_graph, strict=False):
            with Renumbering(own_places):
                divided = graph.divided(math.exp(log_temperature))
                pieces.append(model.search.label_marginals(divided)[1])
        of_labelled: FloatArray = np.concatenate(pieces)[labelled]
        return of_labelled

    def loss(log_temperature: float) -> float:
        of_gold = marginals(log_temperature)[np.arange(len(gold)), gold]
        surprise = -np.log(of_gold + _LEAST_PROBABILITY).sum()
        return float(surprise + _PRIOR_STRENGTH * log_temperature**2)

    log_temperature = _minimise(loss)
    probabilities = marginals(log_temperature)
    error = calibration_error(probabilities.max(1), probabilities.argmax(1) == gold)
    return Calibration(math.exp(log_temperature), error)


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
