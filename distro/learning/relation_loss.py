"""Relation prediction: a term of LRE's loss that the paper lacks."""

from dataclasses import dataclass

import numpy as np

from distrolearn.base.softmax import softmax
from distrolearn.base.types import FloatArray
from distrolearn.core.graph import Graph
from distrolearn.learning.losses import CRF, Loss
from distrolearn.structures.base import Structure


@dataclass(frozen=True, kw_only=True)
class RelationLoss(CRF):
    """The goodness G, plus `weight` times the log-probability of each fact's relation.

    An instance holds a query for every relation, all with the same arguments. The new term is
    then a softmax down the columns of the same table, and needs no scores of its own.
    """

    weight: float

    def __call__(self, structure: Structure, graph: Graph, alpha: float = 1.0) -> Loss:
        loss, residuals = super().__call__(structure, graph, alpha)
        if len(graph.tables) != 1:
            raise ValueError("the relation loss needs a model of one part")
        return loss + self._add_relation_term(graph, residuals[0]), residuals

    def _add_relation_term(self, graph: Graph, residual: FloatArray) -> float:
        """Add the term's gradient to the residual (queries, concepts), and return its value."""
        batch = graph.batch
        assert batch.target is not None
        queries = batch.target.positions
        answers = batch.target.labels[0]
        shares = batch.target.entry_weights
        if batch.weights is not None:
            shares = shares * batch.weights[batch.owners[queries]]

        # One softmax over the relations for each distinct pair of arguments and answer.
        scores = graph.unary()
        concepts = scores.shape[1]
        pairs, pair_of = np.unique(batch.owners[queries] * concepts + answers, return_inverse=True)
        pair_instances, pair_answers = np.divmod(pairs, concepts)
        columns = (pair_instances, slice(None), pair_answers)
        by_relation = (len(batch.lengths), -1, concepts)
        weights = self.weight * np.bincount(pair_of, shares)
        log_partition, probabilities = softmax(scores.reshape(by_relation)[columns], weights)

        residual.reshape(by_relation)[columns] += probabilities
        residual[queries, answers] -= self.weight * shares
        gold = self.weight * shares @ scores[queries, answers]
        return float(weights @ log_partition - gold)
