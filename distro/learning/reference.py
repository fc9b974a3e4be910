"""The right side of every loss: the score that a graph gives its target, and its gradient."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from distrolearn.base.types import FloatArray, IntArray
from distrolearn.core.batch import Batch
from distrolearn.core.graph import Graph
from distrolearn.core.targets import Target
from distrolearn.structures.base import Structure
from distrolearn.structures.insisting import agreeing_with_target, searching


class Reference(ABC):
    """What each instance of a graph should predict, whichever kind of target says so.

    Attributes:
        weights: (instances,) multiplies each instance's loss.
    """

    weights: FloatArray

    @abstractmethod
    def subtract(self, residuals: Sequence[FloatArray], weights: FloatArray) -> FloatArray:
        """Subtract `weights` (instances,) at the scores that are right, and return `scores()`.

        `residuals` holds an array shaped like the scores of each of the graph's tables.
        """

    @abstractmethod
    def scores(self) -> FloatArray:
        """(instances,): the score of what is right."""

    def total(self, scores: FloatArray) -> float:
        """The sum of `scores()`, which the caller already has, under `weights`."""
        return float(self.weights.dot(scores))

    def among_rivals(self, graph: Graph) -> Graph:
        """The graph in which to search for the output that a hinge should push down."""
        return graph

    def beaten_by(self, rival_scores: FloatArray) -> "Reference":
        """Only those right outputs on which a hinge against these scores (instances,) is active."""
        return self


def reference_of(structure: Structure, graph: Graph, *, soft: bool) -> Reference:
    """The reference of a graph's target.

    Args:
        soft: Where labels are partly known, sum over the outputs that agree with them, instead
            of taking the best.
    """
    target = graph.batch.target
    assert target is not None
    if target.has_several:
        return _Answers(graph, target, target.entry_weights)
    if not target.is_partial:
        return _Assignment(structure, graph, target.labels)
    agreeing = agreeing_with_target(structure, graph)
    search = searching(structure, agreeing.batch)
    if soft:
        return _Distribution(search, agreeing)
    return _Assignment(structure, graph, search.argmax(agreeing)[0])


def with_independent_positions(graph: Graph) -> Graph:
    """Where positions have several answers, the graph in which each is an instance of its own."""
    batch = graph.batch
    target = batch.target
    if target is None or not target.has_several:
        return graph
    if any(len(table.sets) != 1 for table in graph.tables):
        raise ValueError("several answers need parts that score one label, as Multiclass takes")
    if batch.weights is None and len(batch.lengths) == batch.size and batch.lengths.all():
        return graph
    if batch.weights is not None:
        shares = target.entry_weights * batch.weights[batch.owners[target.positions]]
        target = Target(target.labels, counts=target.counts, shares=shares)
    apart = Batch(np.ones(batch.size, np.int64), batch.features, batch.columns)
    apart.target = target
    apart.costs = batch.costs
    apart.shortlist = batch.shortlist
    return Graph(apart, graph.tables, graph.sizes, graph.dtype, graph.memo)


def _instance_weights(batch: Batch) -> FloatArray:
    return np.ones(len(batch.lengths)) if batch.weights is None else batch.weights


class _Assignment(Reference):
    """One right output for each instance. A search may find it, so a hinge is never negative."""

    def __init__(self, structure: Structure, graph: Graph, assignment: IntArray) -> None:
        self._structure = structure
        self._graph = graph
        self._assignment = assignment
        self.weights = _instance_weights(graph.batch)

    def subtract(self, residuals: Sequence[FloatArray], weights: FloatArray) -> FloatArray:
        return self._structure.count_assignment(self._graph, self._assignment, -weights, residuals)

    def scores(self) -> FloatArray:
        return self._structure.score_assignment(self._graph, self._assignment)


class _Distribution(Reference):
    """All outputs of a masked graph, each as likely as the model finds it."""

    def __init__(self, structure: Structure, agreeing: Graph) -> None:
        self._structure = structure
        self._agreeing = agreeing
        self.weights = _instance_weights(agreeing.batch)

    def subtract(self, residuals: Sequence[FloatArray], weights: FloatArray) -> FloatArray:
        log_partition, marginals = self._structure.marginals(self._agreeing, weights)
        for residual, marginal in zip(residuals, marginals, strict=False):  # The masks come last.
            residual -= marginal
        return log_partition

    def scores(self) -> FloatArray:
        return self._structure.log_partition(self._agreeing)


class _Answers(Reference):
    """Several right labels for each instance of one position, which scores their weighted mean."""

    def __init__(self, graph: Graph, target: Target, shares: FloatArray) -> None:
        self._graph = graph
        self._target = target
        self._shares = shares
        self._cells = target.positions, target.labels[0]
        self._answer_scores = graph.unary()[self._cells]
        self.weights = self._sum_by_instance(shares)

    def subtract(self, residuals: Sequence[FloatArray], weights: FloatArray) -> FloatArray:
        shares = self._shares
        if weights is not self.weights:  # A learner may scale each instance's loss.
            shares = shares * self._per_weight(weights)[self._target.positions]
        indicator = None  # It is as large as a table, so it is made only if one needs it.
        for table, residual in zip(self._graph.tables, residuals, strict=True):
            if table.positions is None and len(residual) == len(weights):
                residual[self._cells] -= shares
                continue
            if indicator is None:
                indicator = np.zeros((len(weights), residual.shape[1]), residual.dtype)
                indicator[self._cells] = shares
            residual -= self._graph.spread(table, indicator)
        return self.scores()

    def scores(self) -> FloatArray:
        return self._per_weight(self._sum_by_instance(self._shares * self._answer_scores))

    def total(self, scores: FloatArray) -> float:
        """From the answers themselves, since their means have been rounded."""
        return float(self._shares @ self._answer_scores)

    def among_rivals(self, graph: Graph) -> Graph:
        """One true answer is no rival of another."""
        return graph.masked({(0,): ~self._target.right_labels(0, graph.sizes[0])})

    def beaten_by(self, rival_scores: FloatArray) -> "_Answers":
        beaten = rival_scores[self._target.positions] >= self._answer_scores
        return _Answers(self._graph, self._target, np.where(beaten, self._shares, 0))

    def _sum_by_instance(self, values: FloatArray) -> FloatArray:
        return np.bincount(self._target.positions, values, self._graph.batch.size).astype(float)

    def _per_weight(self, values: FloatArray) -> FloatArray:
        """Values (instances,) over the instances' weights. One with no answer has neither."""
        ratios: FloatArray = values / np.where(self.weights, self.weights, 1)
        return ratios
