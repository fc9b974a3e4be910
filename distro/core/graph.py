"""The factor graph of a batch: the score tables that parts make and structures search."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from distrolearn.base.compiling import kernel
from distrolearn.base.types import FloatArray, IntArray
from distrolearn.base.validation import POSITIVE
from distrolearn.core.batch import Batch
from distrolearn.core.targets import Masks
from distrolearn.inference.linear.inequalities import Inequalities

_NO_SITES = "a structure alone cannot keep a linear constraint: use the model's `search`"


class Table(NamedTuple):
    """The scores of one part, or of a cost or a mask.

    Attributes:
        scores: (sites, labels₀, …), or (1, labels₀, …) if all sites share them. A table with no
            axis of labels scores its positions for being in the output at all.
        sets: For each axis of labels, the index of its set among the predicted ones.
        positions: (sites, scope), or None for every run of consecutive positions.
    """

    scores: FloatArray
    sets: tuple[int, ...]
    positions: IntArray | None = None

    def with_scores(self, scores: FloatArray) -> "Table":
        """The same sites with other scores."""
        return self._replace(scores=scores)


class LinearTable(Table):
    """The table of a linear constraint, whose one score (1,) is taken for each unit of excess.

    Attributes:
        inequalities: In place of sites. Their variables are numbered `position · sets + set`.
    """

    inequalities: Inequalities

    @classmethod
    def of(cls, scores: FloatArray, inequalities: Inequalities) -> "LinearTable":
        table = cls(scores, ())
        table.inequalities = inequalities
        return table

    def with_scores(self, scores: FloatArray) -> "LinearTable":
        return self.of(scores, self.inequalities)


@dataclass(slots=True)
class Graph:
    """Tables over the variables of a batch. An assignment is (sets, positions) int32 label ids.

    Attributes:
        sizes: The number of labels in each predicted set.
        dtype: That of the scores.
        memo: Lasts as long as the weights stay the same, for a structure to keep work in.
    """

    batch: Batch
    tables: list[Table]
    sizes: tuple[int, ...]
    dtype: np.dtype[Any]
    memo: dict[str, Any]

    def __post_init__(self) -> None:
        self.batch.check()
        for table in self.tables:
            self._check(table)

    def plus(self, tables: Iterable[Table]) -> "Graph":
        """This graph with further tables, such as costs."""
        further = list(tables)
        for table in further:
            self._check(table)
        return trusted_graph(
            self.batch, [*self.tables, *further], self.sizes, self.dtype, self.memo
        )

    def masked(self, masks: Masks) -> "Graph":
        """This graph with a further table for each mask, which scores -inf where that is False."""
        real = self.dtype.type
        tables = []
        for sets, allowed in masks.items():
            if len(sets) > 1:  # No site ends at the first position of an instance.
                allowed = allowed[self.batch.runs(len(sets))[:, -1]]
            tables.append(Table(np.where(allowed, real(0), real(-np.inf)), sets))
        return self.plus(tables)

    def divided(self, temperature: float) -> "Graph":
        """This graph with all scores divided by the temperature."""
        temperature = POSITIVE.check("temperature", temperature)
        tables = [table.with_scores(table.scores / temperature) for table in self.tables]
        return trusted_graph(self.batch, tables, self.sizes, self.dtype, {})

    def instance(self, index: int) -> "Graph":
        """The graph of one instance alone."""
        return self.take(np.array([index]))

    def take(self, instances: IntArray) -> "Graph":
        """The graph of these instances, which must rise."""
        batch = self.batch
        is_taken = np.zeros(len(batch.lengths), np.bool_)
        is_taken[instances] = True
        is_kept = is_taken[batch.owners]
        new_positions = is_kept.cumsum() - 1
        tables: list[Table] = []
        for table in self.tables:
            if isinstance(table, LinearTable):
                rows = table.inequalities.take(instances, batch.offsets * len(self.sizes))
                tables.append(LinearTable.of(table.scores, rows))
                continue
            sites = is_kept[self.positions(table)[:, -1]]
            scores = table.scores if len(table.scores) == 1 else table.scores[sites]
            positions = None if table.positions is None else new_positions[table.positions[sites]]
            tables.append(Table(scores, table.sets, positions))
        return trusted_graph(batch.take(instances), tables, self.sizes, self.dtype, {})

    def positions(self, table: Table) -> IntArray:
        """(sites, scope): where the table applies. Do not alter it."""
        if table.positions is not None:
            return table.positions
        if isinstance(table, LinearTable):
            raise ValueError(_NO_SITES)
        scope = max(len(table.sets), 1)
        return self.batch.runs(scope)

    def sites_of(self, table: Table, instance: int) -> IntArray:
        """The indices of the table's sites that lie in one instance."""
        return np.flatnonzero(self.batch.owners[self.positions(table)[:, -1]] == instance)

    def unary(self, index: int = 0) -> FloatArray:
        """(positions, labels): the sum of the tables over one label of a set. Do not alter it."""
        shape = (self.batch.size, self.sizes[index])
        total = None
        is_own = False  # The first table is copied only if something is added to it.
        for table in self.tables:
            if isinstance(table, LinearTable):
                raise ValueError(_NO_SITES)
            scores, sets, positions = table
            if sets != (index,):
                continue
            if total is None and positions is None and scores.shape == shape:
                total = scores
                continue
            if total is None:
                total = np.zeros(shape, self.dtype)
                is_own = True
            if positions is None:
                total = np.add(total, scores, out=total if is_own else None)
            else:
                total = total if is_own else total.copy()
                _add_rows(total, positions, scores)
            is_own = True
        return np.zeros(shape, self.dtype) if total is None else total

    def spread(self, table: Table, values: FloatArray) -> FloatArray:
        """Shape values (positions, …), each at its site's last position, like a table's scores."""
        if table.positions is not None or len(table.sets) > 1:
            values = values[self.positions(table)[:, -1]]
        if len(values) == len(table.scores):
            return values
        summed: FloatArray = values.sum(0, keepdims=True)
        return summed

    def _check(self, table: Table) -> None:
        """Kernels trust a table's shape and its positions, and a user's code may have made it."""
        scores, sets, positions = table
        if not all(0 <= index < len(self.sizes) for index in sets):
            raise ValueError(f"a table is over the sets {sets}, of a graph with {len(self.sizes)}")
        if positions is not None:
            self._check_positions(positions, len(sets))
        shape = tuple([self.sizes[index] for index in sets])
        is_unary = positions is None and len(sets) <= 1  # Listing its sites would slow training.
        sites = self.batch.size if is_unary else len(self.positions(table))
        if scores.shape not in ((1, *shape), (sites, *shape)):
            raise ValueError(f"a table has the shape {scores.shape}, not {(sites, *shape)}")

    def _check_positions(self, positions: IntArray, scope: int) -> None:
        width = positions.shape[1] if positions.ndim == 2 else 0
        if not width or (scope and width != scope):
            raise ValueError(
                f"a table has the positions {positions.shape}, not (sites, {scope or 'width'})"
            )
        if positions.size and not 0 <= positions.min() <= positions.max() < self.batch.size:
            raise ValueError(f"a table has a position outside the batch of {self.batch.size}")


def local_graph(graph: Graph) -> Graph:
    """The graph without its linear constraints."""
    tables = [table for table in graph.tables if not isinstance(table, LinearTable)]
    return trusted_graph(graph.batch, tables, graph.sizes, graph.dtype, graph.memo)


def trusted_graph(
    batch: Batch,
    tables: list[Table],
    sizes: tuple[int, ...],
    dtype: np.dtype[Any],
    memo: dict[str, Any],
) -> Graph:
    """A graph of tables that are known to fit. Checking again would slow one sentence a call."""
    graph = object.__new__(Graph)
    graph.batch = batch
    graph.tables = tables
    graph.sizes = sizes
    graph.dtype = dtype
    graph.memo = memo
    return graph


@kernel
def _add_rows(total: FloatArray, positions: IntArray, scores: FloatArray) -> None:
    for site in range(len(positions)):
        row = site if len(scores) > 1 else 0
        for label in range(total.shape[1]):
            total[positions[site, 0], label] += scores[row, label]
