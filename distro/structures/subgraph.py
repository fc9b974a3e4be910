"""The graph of some of a batch's instances, so that each can be given the search that suits it."""

from collections.abc import Sequence

import numpy as np

from distrolearn.base.types import BoolArray, FloatArray
from distrolearn.core.batch import Batch
from distrolearn.core.graph import Graph, Table, trusted_graph


class Subgraph:
    """The instances (instances,) that are `chosen`, without their features.

    Attributes:
        instances: (its instances,), the index of each in the whole.
        positions: (the whole's positions,), whether each is among its own.
        graph: It lacks the tables that have no site left.
    """

    def __init__(self, whole: Graph, chosen: BoolArray) -> None:
        self.instances = np.flatnonzero(chosen)
        self.positions = chosen[whole.batch.owners]
        new_positions = self.positions.cumsum() - 1
        self._origins: list[tuple[int, BoolArray]] = []  # Each table's index and sites.
        tables = []
        for index, table in enumerate(whole.tables):
            sites = self.positions[whole.positions(table)[:, -1]]
            if not sites.any():
                continue
            self._origins.append((index, sites))
            is_shared = len(table.scores) == 1
            if not sites.all() and not is_shared:
                table = table._replace(scores=table.scores[sites])
            if table.positions is not None:
                table = Table(table.scores, table.sets, new_positions[table.positions[sites]])
            tables.append(table)  # An unchanged table is the same object, as `memo` needs.
        batch = Batch(whole.batch.lengths[chosen])
        self.graph = trusted_graph(batch, tables, whole.sizes, whole.dtype, whole.memo)

    def add_marginals(self, own: Sequence[FloatArray], into: Sequence[FloatArray]) -> None:
        """Add an array for each of its tables to the arrays for those of the whole."""
        for (index, sites), marginals in zip(self._origins, own, strict=True):
            total = into[index]
            if len(total) == len(marginals):
                total += marginals
            else:
                total[sites] += marginals
