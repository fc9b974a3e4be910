"""Learners. Each turns a graph into a loss and residuals: what the model wants, minus gold."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from distrolearn.base.types import Array
from distrolearn.core.batch import UNKNOWN, Batch
from distrolearn.core.graph import Graph
from distrolearn.structures.base import Structure, possible_gold
from distrolearn.structures.multiclass import softmax

Loss = tuple[float, list[Array]]

_WANTED_MINUS_GOLD = np.array([1.0, -1.0])


@dataclass(frozen=True, kw_only=True)
class Learner(ABC):
    """A loss and its regularisation.

    Attributes:
        margin: The cost of each wrong label, by which gold must beat the other outputs.
        l2: Adds `l2 / 2 · ‖w‖²` to the summed loss.
    """

    margin: float = 0.0
    l2: float = 0.0

    def __post_init__(self) -> None:
        for name in ("margin", "l2"):
            if not 0 <= getattr(self, name) < np.inf:
                raise ValueError(f"{name} must be at least 0, not {getattr(self, name)!r}")

    def __call__(self, structure: Structure, graph: Graph, alpha: float = 1.0) -> Loss:
        """The weighted loss of the batch, and its gradient for each table's scores."""
        batch = graph.batch
        if batch.answers is not None:
            loss, residual = self._answers(graph.unary(), batch, alpha)
            return loss, [graph.spread(table, residual) for table in graph.tables]
        assert batch.gold is not None
        weights = np.ones(len(batch.lengths)) if batch.weights is None else batch.weights
        costly = graph.plus(structure.costs(graph, self.margin)) if self.margin else graph
        clamped = None
        if batch.size and batch.gold.min() == UNKNOWN:
            sets = range(len(graph.sizes))
            clamped = graph.plus([graph.masking(possible_gold(graph, s), s) for s in sets])
        return self._structured(structure, graph, costly, clamped, weights, alpha)

    @abstractmethod
    def _structured(
        self,
        structure: Structure,
        graph: Graph,
        costly: Graph,
        clamped: Graph | None,
        weights: Array,
        alpha: float,
    ) -> Loss:
        """`costly` adds the costs; `clamped`, for partial labels, allows only what may be gold."""

    @abstractmethod
    def _answers(self, scores: Array, batch: Batch, alpha: float) -> tuple[float, Array]:
        """The weighted loss of the answers, and its gradient for scores (queries, labels)."""


@dataclass(frozen=True, kw_only=True)
class StructuredSVM(Learner):
    """The hinge `max_y (score(y) + cost(y)) − score(gold)`."""

    margin: float = 3.0
    l2: float = 0.01

    def _structured(
        self,
        structure: Structure,
        graph: Graph,
        costly: Graph,
        clamped: Graph | None,
        weights: Array,
        alpha: float,
    ) -> Loss:
        wanted, scores = structure.argmax(costly)
        gold = graph.batch.gold if clamped is None else structure.argmax(clamped)[0]
        residuals = [np.zeros_like(table.scores) for table in graph.tables]
        each = weights.repeat(graph.batch.lengths)
        totals = graph.count(np.array([wanted, gold]), _WANTED_MINUS_GOLD, each, residuals)
        return float(weights @ scores - each @ totals[1]), residuals

    def _answers(self, scores: Array, batch: Batch, alpha: float) -> tuple[float, Array]:
        queries, labels, shares = answer_cells(batch)
        residual = scores.copy()
        residual[queries, labels] = -np.inf  # One true answer is no rival of another.
        rivals = residual.argmax(1)[queries]
        excess = residual[queries, rivals] + self.margin - scores[queries, labels]
        shares = shares * (excess >= 0)
        residual[:] = 0
        np.add.at(residual, (queries, rivals), shares)
        residual[queries, labels] -= shares
        return float(shares @ np.maximum(excess, 0)), residual


@dataclass(frozen=True, kw_only=True)
class Perceptron(StructuredSVM):
    """The hinge with no margin and no decay."""

    margin: float = 0.0
    l2: float = 0.0


@dataclass(frozen=True, kw_only=True)
class CRF(Learner):
    """The negative log-likelihood `α · log Σ_y exp(score(y) + cost(y)) − score(gold)`.

    A margin makes it softmax-margin. With α annealed from 1 it is LRE's goodness G, negated
    (Paccanaro and Hinton, equation 2).

    Attributes:
        tolerance: Skip the gradient of a label whose probabilities are within this distance of
            gold. Most are, after the first epoch, so that only the others' features are touched.
    """

    l2: float = 0.01
    tolerance: float = 0.0

    def _structured(
        self,
        structure: Structure,
        graph: Graph,
        costly: Graph,
        clamped: Graph | None,
        weights: Array,
        alpha: float,
    ) -> Loss:
        totals, wanted = structure.marginals(costly, alpha * weights)
        wanted = wanted[: len(graph.tables)]
        if clamped is not None:
            scores, gold = structure.marginals(clamped, weights)
            residuals = [a - b for a, b in zip(wanted, gold, strict=False)]
            return float(weights @ (alpha * totals - scores)), residuals
        assert graph.batch.gold is not None
        residuals, each = [array.copy() for array in wanted], weights.repeat(graph.batch.lengths)
        scores = graph.count(graph.batch.gold[None], _WANTED_MINUS_GOLD[1:], each, residuals)
        for table, residual in zip(graph.tables, residuals, strict=True):
            if (
                self.tolerance
                and residual.ndim == 2
                and table.positions is None
                and len(residual) > 1
            ):
                squares = np.einsum("nl,nl->n", residual, residual)
                residual *= (squares >= (self.tolerance * each) ** 2)[:, None]
        return float(alpha * weights @ totals - each @ scores[0]), residuals

    def _answers(self, scores: Array, batch: Batch, alpha: float) -> tuple[float, Array]:
        queries, labels, shares = answer_cells(batch)
        gold = scores[queries, labels]
        if self.margin:
            scores = scores + self.margin
            scores[queries, labels] = gold
        if batch.shortlist:  # An unbiased estimate of the sum over all labels.
            scores = scores + np.log(batch.shortlist.counts, dtype=scores.dtype)
        weights = alpha * np.bincount(queries, shares, len(scores))
        totals, residual = softmax(scores, weights)
        residual[queries, labels] -= shares
        return float(weights @ np.where(weights, totals, 0) - shares @ gold), residual


class Cells(NamedTuple):
    """Each true answer's row and column in a table of scores, and its weight."""

    queries: Array
    labels: Array
    shares: Array


def answer_cells(batch: Batch) -> Cells:
    """The batch's answers. Unless they have weights, each of k has 1/k (LRE, equation 1)."""
    assert batch.answers is not None
    counts, labels, shares = batch.answers
    queries = np.arange(len(counts)).repeat(counts)
    shares = 1 / counts[queries] if shares is None else shares
    if batch.weights is not None:
        shares = shares * batch.weights[batch.owners[queries]]
    return Cells(queries, labels, shares)


_BY_NAME: dict[str, type[Learner]] = {"svm": StructuredSVM, "perceptron": Perceptron, "crf": CRF}


def make_learner(learner: str | Learner, **settings: float | None) -> Learner:
    """The learner of this name, with those settings that are not None."""
    if isinstance(learner, Learner):
        return learner
    if learner not in _BY_NAME:
        raise ValueError(f"learner must be one of {', '.join(_BY_NAME)}, not {learner!r}")
    return _BY_NAME[learner](**{key: v for key, v in settings.items() if v is not None})
