"""A structure's searches among only the outputs that have every required position."""

import copy
from collections.abc import Sequence

import numpy as np

from distrolearn.base.errors import Renumbering
from distrolearn.base.types import FloatArray, IntArray, LabelIds
from distrolearn.core.batch import Batch
from distrolearn.core.graph import Graph, LinearTable, Table, local_graph
from distrolearn.core.targets import REQUIRED
from distrolearn.structures.base import Structure
from distrolearn.structures.bonus import with_bonus
from distrolearn.structures.k_best import KBest

_FIRST_LISTED = 16
_GROWTH_OF_A_LIST = 4


class Insisting(Structure):
    """Searches as `inner` does, but leaves off no position in the batch's column `REQUIRED`."""

    def __init__(self, inner: Structure) -> None:
        self._inner = inner

    @property
    def may_approximate(self) -> bool:
        return self._inner.may_approximate

    def is_exact(self, graph: Graph) -> bool:
        return self._inner.is_exact(graph)

    def argmax(self, graph: Graph) -> tuple[LabelIds, FloatArray]:
        assignment, scores, _ = self.bounded_argmax(graph)
        return assignment, scores

    def bounded_argmax(self, graph: Graph) -> tuple[LabelIds, FloatArray, FloatArray]:
        required = graph.batch[REQUIRED].T
        raised, bonuses = with_bonus(graph, required)
        assignment, scores, bounds = self._inner.bounded_argmax(raised)
        scores = scores - bonuses
        missed = (required & (assignment < 0)).any(0)
        scores[graph.batch.owners[missed]] = -np.inf
        if missed.any() and any(isinstance(table, LinearTable) for table in graph.tables):
            # Show the output that breaks a constraint, so that scoring it gives -inf too.
            free, _ = self._inner.argmax(local_graph(raised))
            assignment = np.where((scores == -np.inf)[graph.batch.owners], free, assignment)
        return assignment, scores, bounds - bonuses

    def marginals(self, graph: Graph, weights: FloatArray) -> tuple[FloatArray, list[FloatArray]]:
        raised, bonuses = with_bonus(graph, graph.batch[REQUIRED].T)
        log_partition, marginals = self._inner.marginals(raised, weights)
        is_possible = self.argmax(graph)[1] > -np.inf
        log_partition = np.where(is_possible, log_partition - bonuses, -np.inf)
        return log_partition, [own.astype(graph.dtype) for own in marginals[: len(graph.tables)]]

    def k_best(self, graph: Graph, k: int) -> list[KBest]:
        found = []
        for index in range(len(graph.batch.lengths)):
            with Renumbering([index]):
                found.append(self._k_best_of_instance(graph.instance(index), k))
        return found

    def selected_cells(self, graph: Graph, table: Table, assignments: IntArray) -> IntArray:
        return self._inner.selected_cells(graph, table, assignments)

    def count_assignment(
        self, graph: Graph, assignment: IntArray, weights: FloatArray, into: Sequence[FloatArray]
    ) -> FloatArray:
        return self._inner.count_assignment(graph, assignment, weights, into)

    def _k_best_of_instance(self, instance: Graph, k: int) -> KBest:
        """With the bonus, the outputs that have every required position come before the rest.

        The list grows by steps, since they may be far fewer than k and the rest far more.
        """
        required = instance.batch[REQUIRED].T
        raised, (bonus,) = with_bonus(instance, required)
        count = min(k, _FIRST_LISTED)
        while True:
            ((assignments, scores),) = self._inner.k_best(raised, count)
            has_all = (assignments[:, required] >= 0).all(1)
            if count == k or has_all.sum() < count:
                return KBest(assignments[has_all], scores[has_all] - bonus)
            count = min(k, count * _GROWTH_OF_A_LIST)


def searching(structure: Structure, batch: Batch) -> Structure:
    """The structure, made to insist if the batch requires some positions."""
    return Insisting(structure) if REQUIRED in batch.columns else structure


def agreeing_with_target(structure: Structure, graph: Graph) -> Graph:
    """The graph in which `searching` finds only the outputs that agree with the batch's target."""
    target = graph.batch.target
    assert target is not None
    agreeing = graph.masked(target.as_masks(graph.sizes))
    if structure.has_optional_positions:
        agreeing.batch = copy.copy(graph.batch)
        agreeing.batch.columns = {**graph.batch.columns, REQUIRED: target.required()}
    return agreeing


def impossible_targets(structure: Structure, data: Batch, sizes: tuple[int, ...]) -> IntArray:
    """The instances of which no output agrees with the target, as far as a search can tell."""
    unscored = Graph(data, [], sizes, np.dtype(np.float64), {})
    graph = agreeing_with_target(structure, unscored)
    _, scores = searching(structure, graph.batch).argmax(graph)
    return np.flatnonzero(scores == -np.inf)
