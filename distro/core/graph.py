"""The factor graph of a batch: the score tables that parts make and structures search."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from distrolearn.base.compiling import kernel
from distrolearn.base.types import Array
from distrolearn.core.batch import Batch


class Table(NamedTuple):
    """The scores of one part.

    Attributes:
        scores: (sites, labels₀, …), or (1, labels₀, …) if all sites share them. A table with no
            axis of labels counts wherever none of its positions is `OFF` and, if it has two, all
            those between them are.
        sets: For each axis of labels, the index of its set among the predicted ones.
        positions: (sites, scope), or None for every run of consecutive positions.
    """

    scores: Array
    sets: tuple[int, ...]
    positions: Array | None = None


@dataclass(slots=True)
class Graph:
    """Tables over the variables of a batch. An assignment is (sets, positions) int32 label ids.

    Attributes:
        sizes: The number of labels in each predicted set.
        memo: Lasts as long as the weights stay the same, for a structure to keep work in.
    """

    batch: Batch
    tables: list[Table]
    sizes: tuple[int, ...]
    dtype: np.dtype[Any]
    memo: dict[str, Any]

    def plus(self, tables: list[Table]) -> "Graph":
        """This graph with further tables, such as costs or masks."""
        return Graph(self.batch, self.tables + tables, self.sizes, self.dtype, self.memo)

    def divided(self, temperature: float) -> "Graph":
        """This graph with all scores divided by the temperature."""
        tables = [table._replace(scores=table.scores / temperature) for table in self.tables]
        return Graph(self.batch, tables, self.sizes, self.dtype, {})

    def masking(self, allowed: Array, index: int = 0) -> Table:
        """A table that forbids labels of one set; `allowed` is (positions, labels) booleans."""
        return Table(np.where(allowed, self.dtype.type(0), self.dtype.type(-np.inf)), (index,))

    def positions(self, table: Table) -> Array:
        """(sites, scope): where the table applies."""
        if table.positions is not None:
            return table.positions
        return self.batch.windows(tuple(range(max(len(table.sets), 1))))

    def unary(self, index: int = 0) -> Array:
        """(positions, labels): the sum of the tables over one label of a set. Do not alter it."""
        total, owned, wanted = None, False, (index,)
        shape = (self.batch.size, self.sizes[index])
        for scores, sets, positions in self.tables:
            if sets != wanted:
                continue
            if total is None and positions is None and scores.shape == shape:
                total = scores
                continue
            if total is None:
                total, owned = np.zeros(shape, self.dtype), True
            if positions is None:
                total = np.add(total, scores, out=total if owned else None)
            else:
                total = total if owned else total.copy()
                _add_rows(total, positions, scores)
            owned = True
        return np.zeros(shape, self.dtype) if total is None else total

    def spread(self, table: Table, values: Array) -> Array:
        """Shape values (positions, …), each at its site's last position, like the scores."""
        if table.positions is not None or len(table.sets) > 1:
            values = values[self.positions(table)[:, -1]]
        return values if len(values) == len(table.scores) else values.sum(0, keepdims=True)

    def count(self, assignments: Array, signs: Array, weights: Array, into: list[Array]) -> Array:
        """Add each assignment's indicator to `into`, which is shaped like the first tables.

        Args:
            assignments: (count, sets, positions).
            signs: (count,) multiplies each assignment's indicator.
            weights: (positions,) multiplies it at each site.

        Returns:
            (count, positions): the assignments' scores, each site's at its last position.
        """
        totals = np.zeros((len(assignments), self.batch.size))
        for table, counts in zip(self.tables, into, strict=False):
            sizes = table.scores.shape[1:]
            shape = (len(table.scores), math.prod(sizes))
            axes = np.array([table.sets, sizes], np.int64)
            sites = (table.scores.reshape(shape), axes, self.positions(table))
            _count(*sites, assignments, signs, weights, counts.reshape(shape), totals)
        return totals

    def score(self, assignment: Array) -> Array:
        """(instances,): the score of an assignment."""
        unused = [np.zeros_like(table.scores) for table in self.tables]
        totals = self.count(assignment[None], np.zeros(1), np.zeros(self.batch.size), unused)
        return np.bincount(self.batch.owners, totals[0], len(self.batch.lengths))


@kernel
def _add_rows(total: Array, positions: Array, scores: Array) -> None:
    for site in range(len(positions)):
        row = site if len(scores) > 1 else 0
        for label in range(total.shape[1]):
            total[positions[site, 0], label] += scores[row, label]


@kernel
def _count(
    scores: Array,
    axes: Array,
    positions: Array,
    assignments: Array,
    signs: Array,
    weights: Array,
    counts: Array,
    totals: Array,
) -> None:
    for site in range(len(positions)):
        row, last = site if len(scores) > 1 else 0, positions[site, -1]
        for which in range(len(assignments)):
            cell, lowest = 0, 0
            for axis in range(positions.shape[1]):
                labelled = axis < axes.shape[1]
                label = assignments[which, axes[0, axis] if labelled else 0, positions[site, axis]]
                lowest = min(lowest, label)
                if labelled:
                    cell = cell * axes[1, axis] + label
            if lowest >= 0 and axes.shape[1] == 0 and positions.shape[1] == 2:
                first = positions[site, 0]
                for between in range(min(first, last) + 1, max(first, last)):
                    if assignments[which, 0, between] >= 0:
                        lowest = -1
            if lowest >= 0:
                counts[row, cell] += signs[which] * weights[last]
                totals[which, last] += scores[row, cell]
