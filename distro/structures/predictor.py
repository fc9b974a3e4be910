"""A structure's searches under trained weights, over batches of any size."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from distrolearn.base.arrays import cuts, first_true
from distrolearn.base.errors import NoOutputError, UnsupportedError
from distrolearn.base.types import FloatArray, LabelIds
from distrolearn.base.validation import Whole
from distrolearn.core.batch import Batch
from distrolearn.core.bound_part import Weights
from distrolearn.core.graph import Graph
from distrolearn.core.scorer import MOST_CELLS, Scorer
from distrolearn.inference import InferenceError
from distrolearn.structures.base import Structure
from distrolearn.structures.insisting import searching

# Prediction is fastest when the tables of a batch stay in the processor's cache.
_CELLS_IN_CACHE = 1 << 18
# Larger tables miss it anyway, and want enough rows for a fast matrix product, within a bound.
_ROWS_FOR_A_PRODUCT = 512


class Ranked(NamedTuple):
    """One of an instance's best outputs. It has a `probability` if the structure has marginals."""

    labels: Any
    score: float
    probability: float | None


class Predictor:
    """Scores a batch a run of instances at a time, so that memory does not grow with it."""

    def __init__(self, scorer: Scorer, weights: Weights, structure: Structure) -> None:
        self._structure = structure
        self._sets = len(scorer.sizes)
        self._graph = scorer.frozen(weights)
        affordable = min(_ROWS_FOR_A_PRODUCT, MOST_CELLS // scorer.cells)
        self._positions_at_once = max(_CELLS_IN_CACHE // scorer.cells, affordable)

    def graphs(self, batch: Batch) -> Iterator[Graph]:
        """The graph of each run."""
        if batch.size <= self._positions_at_once or len(batch.lengths) == 1:
            return iter([self._graph(batch)])
        runs = pairwise(cuts(batch.lengths, self._positions_at_once))
        return (self._graph(batch.take(slice(*run))) for run in runs)

    def decode(self, batch: Batch) -> LabelIds:
        """The best assignment: (predicted sets, positions)."""
        structure = searching(self._structure, batch)
        if len(batch.lengths) == 1:  # For one sentence a call, every step counts.
            assignment, scores = structure.argmax(self._graph(batch))
            total = scores[0]
        else:
            found = [structure.argmax(graph) for graph in self.graphs(batch)]
            assignment = np.concatenate([labels for labels, _ in found], axis=1)
            scores = np.concatenate([own for _, own in found])
            total = scores.sum()
        if not math.isfinite(total):
            _check_scores(scores)
        return assignment

    def label_marginals(self, batch: Batch) -> list[FloatArray]:
        """For each predicted set, the probabilities (positions, labels)."""
        structure = searching(self._structure, batch)
        by_set: list[list[FloatArray]] = [[] for _ in range(self._sets)]
        log_partitions = []
        for graph in self.graphs(batch):
            for index, pieces in enumerate(by_set):
                log_partition, probabilities = structure.label_marginals(graph, index)
                pieces.append(probabilities)
            log_partitions.append(log_partition)
        _check_scores(np.concatenate(log_partitions))
        return [np.concatenate(pieces) for pieces in by_set]

    def k_best(self, batch: Batch, k: int, temperature: float) -> list[list[Ranked]]:
        """Each instance's k best assignments, or all if it has fewer."""
        if not Whole(1).holds(k):
            raise InferenceError(f"k must be a whole number from 1 up, not {k!r}")
        structure = searching(self._structure, batch)
        found: list[list[Ranked]] = []
        for graph in self.graphs(batch):
            log_partition = _log_partition(structure, graph.divided(temperature))
            totals = structure.argmax(graph)[1] if log_partition is None else log_partition
            _check_scores(np.asarray(totals), first_instance=len(found))
            for index, (assignments, scores) in enumerate(structure.k_best(graph, k)):
                ranked = []
                for assignment, score in zip(assignments, scores.tolist(), strict=True):
                    probability = None
                    if log_partition is not None:
                        probability = math.exp(min(score / temperature - log_partition[index], 0))
                    ranked.append(Ranked(assignment, score, probability))
                found.append(ranked)
        return found


def _log_partition(structure: Structure, graph: Graph) -> list[float] | None:
    try:
        return list(map(float, structure.log_partition(graph)))
    except UnsupportedError:
        return None


def _check_scores(scores: FloatArray, first_instance: int = 0) -> None:
    """Raise the error of the first instance whose score (instances,) is not finite."""
    index = first_true(~np.isfinite(scores))
    if index is None:
        return
    if scores[index] < 0:
        raise NoOutputError(first_instance + index)
    raise ValueError(f"sentence {first_instance + index} has scores that are not numbers")
