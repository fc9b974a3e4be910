"""Relation prediction: a term of the loss that the paper lacks."""

from dataclasses import dataclass

import numpy as np

from distrolearn.base.types import Array
from distrolearn.core.batch import Batch
from distrolearn.learning.losses import CRF, answer_cells
from distrolearn.structures.multiclass import softmax


@dataclass(frozen=True, kw_only=True)
class RelationLoss(CRF):
    """The goodness G, plus `weight` times the log-probability of each fact's relation.

    An instance holds a query for every relation, all with the same arguments. The new term is
    then a softmax down the columns of the same table, and needs no scores of its own.
    """

    weight: float

    def _answers(self, scores: Array, batch: Batch, alpha: float) -> tuple[float, Array]:
        loss, residual = super()._answers(scores, batch, alpha)
        queries, labels, shares = answer_cells(batch)
        shape = (len(batch.lengths), -1, scores.shape[1])  # Arguments, relations, answers.
        pairs, pair_of = np.unique(batch.owners[queries] * shape[2] + labels, return_inverse=True)
        instances, answers = np.divmod(pairs, shape[2])
        weights = self.weight * np.bincount(pair_of, shares)
        totals, wanted = softmax(scores.reshape(shape)[instances, :, answers], weights)
        residual.reshape(shape)[instances, :, answers] += wanted
        residual[queries, labels] -= self.weight * shares
        gold = self.weight * shares @ scores[queries, labels]
        return loss + float(weights @ totals - gold), residual
