"""Learners. Each turns a graph into a loss and residuals: what the model predicts, minus gold."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from distrolearn.base import simd
from distrolearn.base.compiling import in_place
from distrolearn.base.simd import LANES
from distrolearn.base.types import FloatArray, IntArray
from distrolearn.base.validation import AnyNumber, Number, plain, settle
from distrolearn.core.graph import Graph, Table
from distrolearn.learning.namesakes import pointing_to_drop_ins
from distrolearn.learning.reference import Reference, reference_of, with_independent_positions
from distrolearn.structures.base import Structure

Loss = tuple[float, list[FloatArray]]
"""The weighted loss of a batch, and its gradient for each table's scores."""


@dataclass(frozen=True, kw_only=True)
class Learner(ABC):
    """A loss and its regularisation. One `loss` serves every structure and every kind of target.

    Attributes:
        margin: The cost of each wrong label, by which gold must beat the other outputs.
        l2: Adds `l2 / 2 · ‖w‖²` to the summed loss.
        l1: Adds `l1 · ‖w‖₁`, for the same weights. It needs the optimiser `OWLQN`.
        needs_marginals: Whether a structure without them must be refused when a model is built.
    """

    margin: float = 0.0
    l2: float = 0.0
    l1: float = 0.0
    needs_marginals = False

    def __post_init__(self) -> None:
        settle(self, {"margin": Number(0), "l2": Number(0), "l1": Number(0)})

    def __call__(self, structure: Structure, graph: Graph, alpha: float = 1.0) -> Loss:
        """The weighted loss of the batch, and its gradient for each table's scores."""
        return self.loss(structure, with_independent_positions(graph), alpha)

    @abstractmethod
    def loss(self, structure: Structure, graph: Graph, alpha: float) -> Loss:
        """The summed loss, and a residual shaped like each table's scores, at the stage's α."""

    def reference(self, structure: Structure, graph: Graph, *, soft: bool = False) -> Reference:
        """What is right: its `weights`, its `scores()`, and `subtract(residuals, weights)`.

        Of the outputs that agree with partly known labels it is the best, or if `soft` all.
        """
        return reference_of(structure, graph, soft=soft)

    def with_costs(self, structure: Structure, graph: Graph) -> Graph:
        """The graph with `margin` added for each wrong label."""
        return graph.plus(structure.costs(graph, self.margin)) if self.margin else graph


@dataclass(frozen=True, kw_only=True)
class StructuredSVM(Learner):
    """The hinge `max_y (score(y) + cost(y)) − score(gold)`."""

    margin: float = 3.0
    l2: float = 0.01

    def loss(self, structure: Structure, graph: Graph, alpha: float) -> Loss:
        gold = self.reference(structure, graph)
        rivals = gold.among_rivals(self.with_costs(structure, graph))
        prediction, predicted_scores = structure.argmax(rivals)
        gold = gold.beaten_by(predicted_scores)

        residuals = [np.zeros(table.scores.shape, graph.dtype) for table in graph.tables]
        structure.count_assignment(graph, prediction, gold.weights, residuals)
        gold_scores = gold.subtract(residuals, gold.weights)
        return _weighted_sum(gold.weights, predicted_scores - gold_scores), residuals


@dataclass(frozen=True, kw_only=True)
class Perceptron(StructuredSVM):
    """The hinge with no margin and no decay."""

    margin: float = 0.0
    l2: float = 0.0


@pointing_to_drop_ins
@dataclass(frozen=True, kw_only=True)
class CRF(Learner):
    """The negative log-likelihood `α · log Σ_y exp(score(y) + cost(y)) − score(gold)`.

    A margin makes it softmax-margin. With α annealed from 1 it is LRE's goodness G, negated
    (Paccanaro and Hinton, equation 2). The drop-ins of this name are in `distrolearn.crfsuite` and
    `distrolearn.torch`.

    Attributes:
        tolerance: Skip the gradient of a label whose probabilities are within this distance of
            gold. Most are, after the first epoch, so that only the others' features are touched.
    """

    l2: float = 0.01
    tolerance: float = 0.0
    needs_marginals = True

    def __post_init__(self) -> None:
        super().__post_init__()
        settle(self, {"tolerance": AnyNumber(also=(None,))})

    def loss(self, structure: Structure, graph: Graph, alpha: float) -> Loss:
        gold = self.reference(structure, graph, soft=True)
        summed = _standing_for_all_labels(self.with_costs(structure, graph))
        annealed_weights = alpha * gold.weights
        log_partition, marginals = structure.marginals(summed, annealed_weights)

        residuals = _separate(marginals[: len(graph.tables)])
        gold_scores = gold.subtract(residuals, gold.weights)
        if self.tolerance:
            self._drop_small(graph, residuals, gold.weights)
        return _weighted_sum(annealed_weights, log_partition) - gold.total(gold_scores), residuals

    def _drop_small(self, graph: Graph, residuals: list[FloatArray], weights: FloatArray) -> None:
        for table, residual in zip(graph.tables, residuals, strict=True):
            if len(table.sets) == 1 and table.positions is None and len(residual) > 1:
                _zero_short_rows(residual, self.tolerance * weights, graph.batch.owners)


@in_place
def _zero_short_rows(residual: FloatArray, least_norms: FloatArray, owners: IntArray) -> None:
    """Clear each row (positions, labels) whose norm is below that of its instance."""
    labels = residual.shape[1]
    for position in range(len(residual)):
        squares = simd.full_like(residual, 0)
        for block in range(0, labels, LANES):
            row = simd.load_row(residual, (position, block), 0)
            squares = squares + row * row
        if simd.total(squares) < least_norms[owners[position]] ** 2:
            for label in range(labels):  # A masked store is slower on some processors.
                residual[position, label] = 0


def _standing_for_all_labels(graph: Graph) -> Graph:
    """Count each label of a shortlist for all that it stands for, so that the sum is unbiased."""
    if graph.batch.shortlist is None:
        return graph
    log_counts = np.log(graph.batch.shortlist.counts, dtype=graph.dtype)
    return graph.plus([Table(log_counts[None], (0,))])


def _separate(arrays: list[FloatArray]) -> list[FloatArray]:
    """The arrays, copied where two share memory, so that each can be changed alone."""
    separate: list[FloatArray] = []
    for array in arrays:
        usable = array.flags.writeable and array.flags.c_contiguous
        if not usable or any(np.may_share_memory(array, other) for other in separate):
            array = array.copy()
        separate.append(array)
    return separate


def _weighted_sum(weights: FloatArray, scores: FloatArray) -> float:
    """An instance of no weight may have no rival at all, whose score of -inf must not count."""
    return float(weights.dot(np.where(weights, scores, 0)))


_BY_NAME: dict[str, type[Learner]] = {"svm": StructuredSVM, "perceptron": Perceptron, "crf": CRF}


def make_learner(learner: str | Learner, **settings: float | None) -> Learner:
    """The learner of this name, with those settings that are not None."""
    if isinstance(learner, Learner):
        return learner
    learner = plain(learner)
    if not isinstance(learner, str) or learner not in _BY_NAME:
        raise ValueError(f"learner must be one of {', '.join(_BY_NAME)}, not {learner!r}")
    given = {name: value for name, value in settings.items() if value is not None}
    return _BY_NAME[learner](**given)
