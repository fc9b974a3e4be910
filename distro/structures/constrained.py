"""Any structure's searches under linear constraints, which cost time only where one is broken."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from distrolearn.base.arrays import ranges
from distrolearn.base.errors import Renumbering
from distrolearn.base.types import FloatArray, IntArray, LabelIds
from distrolearn.core.graph import Graph, LinearTable, Table, local_graph
from distrolearn.inference.graph.bounded import Bounded, Found
from distrolearn.inference.linear.branch_and_price import Search, best_prices, branch_and_price
from distrolearn.inference.linear.graphs import ConstrainedGraphs
from distrolearn.inference.linear.inequalities import ROUNDING, Inequalities, join
from distrolearn.inference.linear.tilting import tilt
from distrolearn.inference.listing import ALWAYS_ALLOWED_K, MOST_LABELS_LISTED
from distrolearn.structures.base import Structure
from distrolearn.structures.bonus import in_float64, widest_gap
from distrolearn.structures.chain import Chain
from distrolearn.structures.factor_graph import FactorGraph, as_variables
from distrolearn.structures.k_best import KBest, check_partitioning, k_best_by_partition
from distrolearn.structures.multiclass import Multiclass

# These have every assignment as an output, so that their graphs are plain factor graphs.
_PLAIN = (Chain, FactorGraph, Multiclass)
_GROWTH_OF_A_LIST = 8
_MOST_LISTED_FOR_EACH = 512  # Outputs listed for each one wanted, before partitioning takes over.


class Constrained(Structure):
    """Searches as `inner` does, in graphs that also have tables of inequalities."""

    def __init__(self, inner: Structure) -> None:
        self.inner = inner
        for name in ("flat", "position_kind", "has_optional_positions"):
            setattr(self, name, getattr(inner, name))

    @property
    def may_approximate(self) -> bool:
        return True

    def check_sizes(self, sizes: Sequence[int]) -> None:
        self.inner.check_sizes(sizes)

    def is_exact(self, graph: Graph) -> bool:
        return self._is_plain(graph) and self._as_graphs(graph).is_narrow()

    def argmax(self, graph: Graph) -> tuple[LabelIds, FloatArray]:
        assignment, scores, _ = self.bounded_argmax(graph)
        return assignment, scores

    def bounded_argmax(self, graph: Graph) -> tuple[LabelIds, FloatArray, FloatArray]:
        assignment, scores, bounds = self.inner.bounded_argmax(local_graph(graph))
        labels = _by_variable(assignment)
        broken = _inequalities(graph).broken(labels)
        broken = broken[np.isfinite(scores[broken])]
        if not len(broken):
            return assignment, scores, bounds

        sets = len(graph.sizes)
        variables = ranges(graph.batch.offsets[broken] * sets, graph.batch.lengths[broken] * sets)
        scores = scores.astype(np.float64)
        bounds = bounds.astype(np.float64)
        free = Bounded(labels[variables], scores[broken], bounds[broken])
        with Renumbering(broken):
            mended, scores[broken], bounds[broken] = self._mend(graph.take(broken), free)
        # An impossible instance keeps its free labels, so that scoring them gives -inf too.
        is_possible = (scores[broken] > -np.inf).repeat(graph.batch.lengths[broken] * sets)
        labels[variables[is_possible]] = mended[is_possible]
        return np.ascontiguousarray(labels.reshape(-1, sets).T), scores, bounds

    def marginals(self, graph: Graph, weights: FloatArray) -> tuple[FloatArray, list[FloatArray]]:
        """The marginal of a table of inequalities is their expected excess."""
        row_counts = [len(rows.limits) for rows in _weighted(graph)]
        sources = np.arange(len(row_counts)).repeat(row_counts)
        if self._is_plain(graph):
            log_partition, marginals, excess = self._as_graphs(graph).marginals(weights, sources)
        else:
            log_partition, marginals, excess = self._tilted_marginals(graph, weights, sources)
        of_local = iter(marginals)
        of_linear = iter(np.pad(excess, (0, len(row_counts) - len(excess)))[:, None])
        return log_partition, [
            next(of_linear if isinstance(table, LinearTable) else of_local).astype(graph.dtype)
            for table in graph.tables
        ]

    def k_best(self, graph: Graph, k: int) -> list[KBest]:
        count = min(k, ALWAYS_ALLOWED_K)  # A larger k is safe only among the outputs that are left.
        found = self.inner.k_best(local_graph(graph), count)
        for index, (assignments, _) in enumerate(found):
            instance = graph.instance(index)
            rows = _inequalities(instance)
            is_cut_short = len(assignments) == count < k
            if is_cut_short or any(rows.excess(_by_variable(own)).any() for own in assignments):
                with Renumbering([index]):
                    found[index] = self._k_best_of_instance(instance, k)
        return found

    def costs(self, graph: Graph, margin: float) -> list[Table]:
        return self.inner.costs(local_graph(graph), margin)

    def selected_cells(self, graph: Graph, table: Table, assignments: IntArray) -> IntArray:
        return self.inner.selected_cells(graph, table, assignments)

    def count_assignment(
        self, graph: Graph, assignment: IntArray, weights: FloatArray, into: Sequence[FloatArray]
    ) -> FloatArray:
        pairs = list(zip(graph.tables, into, strict=True))
        of_local = [counts for table, counts in pairs if not isinstance(table, LinearTable)]
        of_linear = [counts for table, counts in pairs if isinstance(table, LinearTable)]
        scores = self.inner.count_assignment(local_graph(graph), assignment, weights, of_local)
        labels = _by_variable(assignment)
        for rows, counts in zip(_weighted(graph), of_linear, strict=True):
            counts += rows.excess(labels) @ weights[rows.owners]
            np.subtract.at(scores, rows.owners, rows.penalties(labels))
        return scores

    def outputs(self, graph: Graph) -> LabelIds:
        return self.inner.outputs(local_graph(graph))

    def _is_plain(self, graph: Graph) -> bool:
        """Whether to search it as a factor graph. A chain that prunes has too many labels."""
        prunes = type(self.inner) is Chain and not self.inner.is_exact(graph)
        return type(self.inner) in _PLAIN and not prunes

    def _mend(self, graph: Graph, free: Bounded) -> Bounded:
        """The best outputs of instances whose `free` ones all break a constraint."""
        if self._is_plain(graph):
            return self._as_graphs(graph).mend(free)
        found = []
        for index in range(len(graph.batch.lengths)):
            with Renumbering([index]):
                found.append(self._solve_by_prices(graph.instance(index)))
        labels, scores, bounds = zip(*found, strict=True)
        return Bounded(np.concatenate(labels), np.array(scores), np.array(bounds))

    def _solve_by_prices(self, instance: Graph) -> Found:
        local = in_float64(local_graph(instance))
        rows = _inequalities(instance)
        return branch_and_price(self._search_of(local), rows, _shape(local), widest_gap(local))

    def _search_of(self, local: Graph) -> Search:
        def search(extra: FloatArray) -> Found:
            assignment, (score,), (bound,) = self.inner.bounded_argmax(_plus(local, extra))
            return Found(_by_variable(assignment), score, bound)

        return search

    def _k_best_of_instance(self, instance: Graph, k: int) -> KBest:
        lists_quickly = type(self.inner).k_best not in (Structure.k_best, FactorGraph.k_best)
        lists_quickly &= self.inner.is_exact(local_graph(instance))
        found = self._k_best_by_prices(instance, k) if lists_quickly else None
        if found is not None:
            return found
        check_partitioning(self, instance, k)
        return k_best_by_partition(self, instance, k)

    def _k_best_by_prices(self, instance: Graph, k: int) -> KBest | None:
        """The best of a longer list made under prices, or None if no short list proves them so.

        An output's score under prices bounds its true one, so the last listed bounds all the rest.
        """
        local = in_float64(local_graph(instance))
        rows = _inequalities(instance)
        prices = best_prices(self._search_of(local), rows, _shape(local), widest_gap(local))
        priced = _plus(local, rows.priced(prices, _shape(local)))
        variables, _ = _shape(local)
        most = min(k * _MOST_LISTED_FOR_EACH, MOST_LABELS_LISTED // max(variables, 1))
        count = k * _GROWTH_OF_A_LIST
        while count <= most:
            ((assignments, priced_scores),) = self.inner.k_best(priced, count)
            scores = np.array(priced_scores, np.float64)
            for place, labels in enumerate(map(_by_variable, assignments)):
                scores[place] += prices @ rows.sums(rows.holding(labels))
                scores[place] -= rows.penalties(labels).sum()
            best = np.argsort(-scores, kind="stable")[:k]
            has_all = len(scores) < count
            if has_all or scores[best[-1]] >= priced_scores[-1] + prices @ rows.limits - ROUNDING:
                best = best[scores[best] > -np.inf]
                return KBest(assignments[best], scores[best])
            count *= _GROWTH_OF_A_LIST
        return None

    def _tilted_marginals(
        self, graph: Graph, weights: FloatArray, sources: IntArray
    ) -> tuple[FloatArray, list[FloatArray], FloatArray]:
        """As `ConstrainedGraphs.marginals`, with the constraints kept only on average."""
        local = in_float64(local_graph(graph))
        sets = len(graph.sizes)

        def sum_outputs(extra: FloatArray) -> tuple[FloatArray, FloatArray]:
            log_partition, marginals = self.inner.marginals(
                _plus(local, extra), np.ones(len(weights))
            )
            probabilities = np.zeros(extra.shape)
            for index, own in enumerate(marginals[-sets:]):
                probabilities[index::sets, : own.shape[1]] = own
            return log_partition, probabilities

        rows = _inequalities(graph)
        is_possible = self.argmax(graph)[1] > -np.inf
        is_priced = is_possible[rows.owners]
        tilted = tilt(sum_outputs, rows.only(is_priced), _shape(local))
        log_partition, marginals = self.inner.marginals(_plus(local, tilted.scores), weights)
        excess = np.bincount(sources[is_priced], tilted.excess * weights[rows.owners[is_priced]])
        log_partition = np.where(is_possible, log_partition + tilted.refunds, -np.inf)
        return log_partition, marginals[:-sets], excess.astype(float)

    def _as_graphs(self, graph: Graph) -> ConstrainedGraphs:
        graphs = ConstrainedGraphs(*as_variables(local_graph(graph)), _inequalities(graph))
        if isinstance(self.inner, FactorGraph):
            return replace(graphs, method=self.inner.method, time_limit=self.inner.time_limit)
        return graphs


def _weighted(graph: Graph) -> list[Inequalities]:
    """The rows of each linear constraint, which its score weights."""
    return [
        table.inequalities._replace(weights=table.inequalities.weights * -float(table.scores[0]))
        for table in graph.tables
        if isinstance(table, LinearTable)
    ]


def _inequalities(graph: Graph) -> Inequalities:
    return join(_weighted(graph))


def _by_variable(assignment: IntArray) -> LabelIds:
    """A copy of (sets, positions) as (variables,)."""
    return np.asarray(assignment.T.flatten(), np.int32)


def _shape(graph: Graph) -> tuple[int, int]:
    """(variables, most labels)."""
    return graph.batch.size * len(graph.sizes), max(graph.sizes)


def _plus(graph: Graph, extra: FloatArray) -> Graph:
    """The graph with further scores (variables, most labels), as a table for each set."""
    sets = len(graph.sizes)
    return graph.plus(
        Table(np.ascontiguousarray(extra[index::sets, :size]), (index,))
        for index, size in enumerate(graph.sizes)
    )
