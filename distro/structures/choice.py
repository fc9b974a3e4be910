"""One of an instance's positions, where the positions are candidates that differ by instance."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from distrolearn.base.types import FloatArray, IntArray, LabelIds
from distrolearn.core.batch import Batch
from distrolearn.core.graph import Graph
from distrolearn.core.part import Part
from distrolearn.core.targets import OFF
from distrolearn.structures.base import Structure


@dataclass(frozen=True)
class Choice(Structure):
    """Exactly one position of each instance takes the only label, and the rest are `OFF`.

    It is `Multiclass` for labels that are too many to score all: an instance lists the few that
    it may take. Every instance needs at least one.
    """

    def check(self, parts: Sequence[Part]) -> None:
        if any(len(part.scored) != 1 for part in parts):
            raise ValueError("Choice takes only parts that score one label")

    def check_sizes(self, sizes: Sequence[int]) -> None:
        if list(sizes) != [1]:
            raise ValueError("Choice takes one label set, with one label for the position chosen")

    def argmax(self, graph: Graph) -> tuple[LabelIds, FloatArray]:
        batch = graph.batch
        scores = graph.unary()[:, 0]
        starts = _starts(batch)
        best_scores = np.maximum.reduceat(scores, starts)
        # Unlike a test of equality, this finds a position where the scores are NaN.
        best = np.flatnonzero(~(scores < best_scores[batch.owners]))
        assignment = np.full((1, batch.size), OFF, np.int32)
        assignment[0, best[best.searchsorted(starts)]] = 0  # Of a tie, the first.
        return assignment, best_scores.astype(np.float64)

    def marginals(self, graph: Graph, weights: FloatArray) -> tuple[FloatArray, list[FloatArray]]:
        batch = graph.batch
        scores = graph.unary()[:, 0].astype(np.float64)
        starts = _starts(batch)
        best_scores = np.maximum.reduceat(scores, starts)
        powers = np.exp(scores - best_scores[batch.owners])
        sums = np.add.reduceat(powers, starts)
        probabilities = powers * (weights / sums)[batch.owners]
        unary = probabilities.astype(graph.dtype)[:, None]
        return best_scores + np.log(sums), [graph.spread(table, unary) for table in graph.tables]

    def outputs(self, graph: Graph) -> LabelIds:
        is_chosen = np.eye(graph.batch.size, dtype=np.bool_)
        return np.where(is_chosen, 0, OFF).astype(np.int32)[:, None]


def _starts(batch: Batch) -> IntArray:
    if not batch.lengths.all():
        raise ValueError("an instance has no position for Choice to choose")
    return batch.offsets[:-1]
