"""A structure's searches under trained weights, over batches of any size."""

import math
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np

from distrolearn.base.arrays import cuts, first_true
from distrolearn.base.errors import (
    ApproximationWarning,
    InstanceError,
    NoOutputError,
    Renumbering,
    UnsupportedError,
)
from distrolearn.base.types import FloatArray, LabelIds
from distrolearn.core.batch import Batch
from distrolearn.core.bound_part import Weights
from distrolearn.core.graph import Graph
from distrolearn.core.scorer import MOST_CELLS, Scorer
from distrolearn.inference.listing import check_listing, checked_k
from distrolearn.structures.base import Structure
from distrolearn.structures.insisting import searching
from distrolearn.structures.k_best import log_counts

Result = TypeVar("Result")

# Prediction is fastest when the tables of a batch stay in the processor's cache.
_CELLS_IN_CACHE = 1 << 18
# A run of arcs takes hundreds of calls from Python, which cost more than missing the cache does.
_TIMES_THE_CELLS_FOR_ARCS = 8
# So do those for the many parts of a model that searches twice.
_TIMES_THE_CELLS_FOR_TWO_PASSES = 4
# Larger tables miss it anyway, and want enough rows for a fast matrix product, within a bound.
_ROWS_FOR_A_PRODUCT = 512

_APPROXIMATE_OUTPUTS = (
    "some instances are too hard to search exactly, so their outputs may not be the best: "
    "Model.predict_bounded tells which"
)
_APPROXIMATE_PROBABILITIES = (
    "some instances are too hard to sum over exactly, so their probabilities are approximate"
)


class Ranked(NamedTuple):
    """One of an instance's best outputs. It has a `probability` if the structure has marginals."""

    labels: Any
    score: float
    probability: float | None


class Answer(NamedTuple):
    """The best output found for an instance, its score, and a `bound` that no score passes."""

    labels: Any
    score: float
    bound: float

    @property
    def is_exact(self) -> bool:
        """Whether it is proved the best."""
        return self.bound <= self.score


class Predictor:
    """Scores a batch a run of instances at a time, so that memory does not grow with it."""

    def __init__(self, scorer: Scorer, weights: Weights, structure: Structure) -> None:
        self._structure = structure
        self._sets = len(scorer.sizes)
        self._graph = scorer.frozen(weights)
        affordable = min(_ROWS_FOR_A_PRODUCT, MOST_CELLS // scorer.cells)
        cells = _CELLS_IN_CACHE
        if structure.position_kind == "arc":
            cells *= _TIMES_THE_CELLS_FOR_ARCS
        elif scorer.has_second_pass:
            cells *= _TIMES_THE_CELLS_FOR_TWO_PASSES
        self._positions_at_once = max(cells // scorer.cells, affordable)
        self._said: set[str] = set()

    def graphs(self, batch: Batch) -> Iterator[Graph]:
        """The graph of each run."""
        return self.map_graphs(batch, lambda graph: graph)

    def map_graphs(self, batch: Batch, search: Callable[[Graph], Result]) -> Iterator[Result]:
        """What a search finds in each run's graph. Errors count instances in the whole batch."""
        if batch.size <= self._positions_at_once or len(batch.lengths) == 1:
            yield search(self._graph(batch))
            return
        for start, stop in pairwise(cuts(batch.lengths, self._positions_at_once)):
            with Renumbering(range(start, stop)):
                found = search(self._graph(batch.take(slice(start, stop))))
            yield found

    def map_sums(self, batch: Batch, search: Callable[[Graph], Result]) -> Iterator[Result]:
        """`map_graphs` for a search that takes marginals. It says once if those are approximate."""

        def of_run(graph: Graph) -> Result:
            is_untold = _APPROXIMATE_PROBABILITIES not in self._said
            is_in_doubt = is_untold and self._structure.may_approximate
            if is_in_doubt and not self._structure.is_exact(graph):
                self._say_once(_APPROXIMATE_PROBABILITIES)
            return search(graph)

        return self.map_graphs(batch, of_run)

    def decode(self, batch: Batch) -> LabelIds:
        """The best assignment: (predicted sets, positions)."""
        structure = searching(self._structure, batch)
        if structure.may_approximate:
            assignment, scores, bounds = self.decode_bounded(batch)
            if (bounds > scores).any():
                self._say_once(_APPROXIMATE_OUTPUTS)
            return assignment
        if len(batch.lengths) == 1:  # For one sentence a call, every step counts.
            assignment, scores = structure.argmax(self._graph(batch))
            total = scores[0]
        else:
            found = list(self.map_graphs(batch, structure.argmax))
            assignment = np.concatenate([labels for labels, _ in found], axis=1)
            scores = np.concatenate([own for _, own in found])
            total = scores.sum()
        if not math.isfinite(total):
            _check_scores(scores)
        return assignment

    def decode_bounded(self, batch: Batch) -> tuple[LabelIds, FloatArray, FloatArray]:
        """The best assignment found, its scores (instances,) and their bounds (instances,)."""
        by_run = self.map_graphs(batch, searching(self._structure, batch).bounded_argmax)
        assignment, scores, bounds = (np.hstack(pieces) for pieces in zip(*by_run, strict=True))
        _check_scores(scores)
        return assignment, scores, bounds

    def label_marginals(self, batch: Batch) -> list[FloatArray]:
        """For each predicted set, the probabilities (positions, labels)."""
        structure = searching(self._structure, batch)

        def of_run(graph: Graph) -> list[FloatArray]:
            by_set = []
            for index in range(self._sets):
                log_partition, probabilities = structure.label_marginals(graph, index)
                _check_scores(np.asarray(log_partition))
                by_set.append(probabilities)
            return by_set

        by_run = self.map_sums(batch, of_run)
        return [np.concatenate(pieces) for pieces in zip(*by_run, strict=True)]

    def k_best(self, batch: Batch, k: int, temperature: float) -> list[list[Ranked]]:
        """Each instance's k best assignments, or all if it has fewer."""
        k = checked_k(k)
        structure = searching(self._structure, batch)

        def of_all_runs() -> FloatArray:
            return np.concatenate(list(self.map_graphs(batch, partial(log_counts, structure))))

        check_listing(k, batch.lengths * self._sets, of_all_runs)
        by_run = self.map_sums(batch, partial(_ranked, structure, k, temperature))
        return list(chain.from_iterable(by_run))

    def _say_once(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            warnings.warn(message, ApproximationWarning, stacklevel=1)


def _ranked(structure: Structure, k: int, temperature: float, graph: Graph) -> list[list[Ranked]]:
    log_partition = _log_partition(structure, graph.divided(temperature))
    totals = structure.argmax(graph)[1] if log_partition is None else log_partition
    _check_scores(np.asarray(totals))
    found = []
    for index, (assignments, scores) in enumerate(structure.k_best(graph, k)):
        ranked = []
        if log_partition is not None:
            # An estimate may fall below the sum over these outputs, which the true one never does.
            listed = np.logaddexp.reduce(scores.astype(np.float64) / temperature, initial=-np.inf)
            log_partition[index] = max(log_partition[index], float(listed))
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


def _check_scores(scores: FloatArray) -> None:
    """Raise the error of the first instance whose score (instances,) is not finite."""
    index = first_true(~np.isfinite(scores))
    if index is None:
        return
    if scores[index] < 0:
        raise NoOutputError(index)
    raise InstanceError(index, "{} has scores that are not numbers")
