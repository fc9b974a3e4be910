"""Any structure's searches under linear constraints, which cost time only where one is broken."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from distrolearn.base.arrays import ranges
from distrolearn.base.errors import Renumbering
from distrolearn.base.types import FloatArray, IntArray, LabelIds
from distrolearn.core.graph import Graph, LinearTable, Table, trusted_graph
from distrolearn.inference.graph.bounded import Bounded
from distrolearn.inference.linear.branch_and_price import Found, branch_and_price
from distrolearn.inference.linear.graphs import ConstrainedGraphs
from distrolearn.inference.linear.inequalities import Inequalities, join
from distrolearn.inference.linear.tilting import tilt
from distrolearn.structures.base import Structure
from distrolearn.structures.bonus import in_float64, widest_gap
from distrolearn.structures.chain import Chain
from distrolearn.structures.factor_graph import FactorGraph, as_variables
from distrolearn.structures.k_best import KBest, check_partitioning, k_best_by_partition
from distrolearn.structures.multiclass import Multiclass

# These have every assignment as an output, so that their graphs are plain factor graphs.
_PLAIN = (Chain, FactorGraph, Multiclass)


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
        return type(self.inner) in _PLAIN and self._as_graphs(graph).is_narrow()

    def argmax(self, graph: Graph) -> tuple[LabelIds, FloatArray]:
        assignment, scores, _ = self.bounded_argmax(graph)
        return assignment, scores

    def bounded_argmax(self, graph: Graph) -> tuple[LabelIds, FloatArray, FloatArray]:
        assignment, scores, bounds = self.inner.bounded_argmax(_local(graph))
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
        if type(self.inner) in _PLAIN:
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
        found = self.inner.k_best(_local(graph), k)
        for index, (assignments, _) in enumerate(found):
            instance = graph.instance(index)
            rows = _inequalities(instance)
            if any(rows.excess(_by_variable(assignment)).any() for assignment in assignments):
                with Renumbering([index]):
                    check_partitioning(self, instance, k)
                    found[index] = k_best_by_partition(self, instance, k)
        return found

    def costs(self, graph: Graph, margin: float) -> list[Table]:
        return self.inner.costs(_local(graph), margin)

    def selected_cells(self, graph: Graph, table: Table, assignments: IntArray) -> IntArray:
        return self.inner.selected_cells(graph, table, assignments)

    def count_assignment(
        self, graph: Graph, assignment: IntArray, weights: FloatArray, into: Sequence[FloatArray]
    ) -> FloatArray:
        pairs = list(zip(graph.tables, into, strict=True))
        of_local = [counts for table, counts in pairs if not isinstance(table, LinearTable)]
        of_linear = [counts for table, counts in pairs if isinstance(table, LinearTable)]
        scores = self.inner.count_assignment(_local(graph), assignment, weights, of_local)
        labels = _by_variable(assignment)
        for rows, counts in zip(_weighted(graph), of_linear, strict=True):
            counts += rows.excess(labels) @ weights[rows.owners]
            np.subtract.at(scores, rows.owners, rows.penalties(labels))
        return scores

    def outputs(self, graph: Graph) -> LabelIds:
        return self.inner.outputs(_local(graph))

    def _mend(self, graph: Graph, free: Bounded) -> Bounded:
        """The best outputs of instances whose `free` ones all break a constraint."""
        if type(self.inner) in _PLAIN:
            return self._as_graphs(graph).mend(free)
        found = []
        for index in range(len(graph.batch.lengths)):
            with Renumbering([index]):
                found.append(self._solve_by_prices(graph.instance(index)))
        labels, scores, bounds = zip(*found, strict=True)
        return Bounded(np.concatenate(labels), np.array(scores), np.array(bounds))

    def _solve_by_prices(self, instance: Graph) -> Found:
        local = in_float64(_local(instance))

        def search(extra: FloatArray) -> Found:
            assignment, (score,), (bound,) = self.inner.bounded_argmax(_plus(local, extra))
            return Found(_by_variable(assignment), score, bound)

        return branch_and_price(search, _inequalities(instance), _shape(local), widest_gap(local))

    def _tilted_marginals(
        self, graph: Graph, weights: FloatArray, sources: IntArray
    ) -> tuple[FloatArray, list[FloatArray], FloatArray]:
        """As `ConstrainedGraphs.marginals`, with the constraints kept only on average."""
        local = in_float64(_local(graph))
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
        graphs = ConstrainedGraphs(*as_variables(_local(graph)), _inequalities(graph))
        if isinstance(self.inner, FactorGraph):
            return replace(graphs, method=self.inner.method, time_limit=self.inner.time_limit)
        return graphs


def _local(graph: Graph) -> Graph:
    """The graph without its linear constraints."""
    tables = [table for table in graph.tables if not isinstance(table, LinearTable)]
    return trusted_graph(graph.batch, tables, graph.sizes, graph.dtype, graph.memo)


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
