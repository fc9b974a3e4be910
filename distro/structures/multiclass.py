"""One label for each instance, found by enumerating the labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from distrolearn.base.softmax import softmax
from distrolearn.base.types import FloatArray, LabelIds
from distrolearn.core.batch import Batch
from distrolearn.core.graph import Graph
from distrolearn.core.part import Part
from distrolearn.structures.base import Structure
from distrolearn.structures.k_best import KBest


@dataclass(frozen=True)
class Multiclass(Structure):
    """Labels that do not depend on each other."""

    flat = True
    has_optional_positions = False

    def check(self, parts: Sequence[Part]) -> None:
        for part in parts:
            if len(part.scored) != 1:
                raise ValueError(
                    f"Multiclass scores one label at a time, but {type(part).__name__} scores "
                    f"{len(part.scored)}: use Chain or FactorGraph"
                )

    def argmax(self, graph: Graph) -> tuple[LabelIds, FloatArray]:
        assignment = np.empty((len(graph.sizes), graph.batch.size), np.int32)
        best_scores = np.zeros(graph.batch.size)
        for index in range(len(graph.sizes)):
            scores = graph.unary(index)
            assignment[index] = scores.argmax(1)
            best_scores += scores.max(1)
        return assignment, _sum_by_instance(graph.batch, best_scores)

    def marginals(self, graph: Graph, weights: FloatArray) -> tuple[FloatArray, list[FloatArray]]:
        position_weights = weights[graph.batch.owners]
        log_partition = np.zeros(graph.batch.size)
        by_set = []
        for index in range(len(graph.sizes)):
            own_log_partition, probabilities = softmax(graph.unary(index), position_weights)
            log_partition += own_log_partition
            by_set.append(probabilities)
        marginals = [graph.spread(table, by_set[table.sets[0]]) for table in graph.tables]
        return _sum_by_instance(graph.batch, log_partition), marginals

    def k_best(self, graph: Graph, k: int) -> list[KBest]:
        if len(graph.sizes) > 1 or (graph.batch.lengths != 1).any():
            return super().k_best(graph, k)
        found = []
        for scores in graph.unary():
            labels = np.argsort(-scores, kind="stable")[:k].astype(np.int32)
            labels = labels[scores[labels] > -np.inf]
            found.append(KBest(labels[:, None, None], scores[labels]))
        return found


def _sum_by_instance(batch: Batch, values: FloatArray) -> FloatArray:
    sums: FloatArray = np.bincount(batch.owners, values, len(batch.lengths)).astype(np.float64)
    return sums
