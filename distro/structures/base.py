"""The protocol that every structure follows."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from distrolearn.base.types import Array
from distrolearn.core.batch import UNKNOWN
from distrolearn.core.graph import Graph, Table
from distrolearn.core.part import Part

_MOST_OUTPUTS = 1_000_000


class Structure(ABC):
    """A set of possible outputs, and the search over it.

    Attributes:
        flat: Whether an instance is a single item with a single label, not a list of them.
    """

    flat = False

    def check(self, parts: Sequence[Part]) -> None:  # noqa: B027
        """Raise ValueError if the structure cannot search the tables of these parts."""

    def check_sizes(self, sizes: Sequence[int]) -> None:  # noqa: B027
        """Raise ValueError if the predicted sets have too many labels to search."""

    @abstractmethod
    def argmax(self, graph: Graph) -> tuple[Array, Array]:
        """The best assignment (sets, positions) int32, and its scores (instances,).

        An instance with no possible output scores -inf.
        """

    @abstractmethod
    def marginals(self, graph: Graph, weights: Array) -> tuple[Array, list[Array]]:
        """The log-partition (instances,), and marginals shaped like each table's scores.

        `weights` (instances,) multiply the marginals, and a shared table's are summed over its
        sites. The arrays may be the same object for two tables.
        """

    def log_partition(self, graph: Graph) -> Array:
        """(instances,): the log of the sum of `exp(score)` over all outputs."""
        return self.marginals(graph, np.ones(len(graph.batch.lengths)))[0]

    def label_marginals(self, graph: Graph, index: int = 0) -> tuple[Array, Array]:
        """The log-partition (instances,), and one set's probabilities (positions, labels)."""
        probe = Table(np.zeros((graph.batch.size, graph.sizes[index]), graph.dtype), (index,))
        totals, marginals = self.marginals(graph.plus([probe]), np.ones(len(graph.batch.lengths)))
        return totals, marginals[-1]

    def cost_augmented_argmax(self, graph: Graph, margin: float = 1.0) -> tuple[Array, Array]:
        """The argmax of the score plus the cost against the batch's gold labels."""
        return self.argmax(graph.plus(self.costs(graph, margin)))

    def costs(self, graph: Graph, margin: float) -> list[Table]:
        """Tables of the Hamming cost: `margin` for each label that cannot be the gold one."""
        batch, tables = graph.batch, []
        assert batch.gold is not None
        for index, gold in enumerate(batch.gold):
            if batch.size and gold.min() == UNKNOWN:
                cost = np.multiply(~possible_gold(graph, index), margin, dtype=graph.dtype)
            else:
                cost = np.full((batch.size, graph.sizes[index]), margin, graph.dtype)
                cost[np.arange(batch.size), gold] = 0
            if batch.costs is not None:
                cost *= batch.costs[:, None]
            tables.append(Table(cost, (index,)))
        return tables

    def outputs(self, graph: Graph) -> Array:
        """Every output of a graph of one instance, (outputs, sets, positions), for checks."""
        shape = (len(graph.sizes), graph.batch.size)
        if math.prod(graph.sizes) ** graph.batch.size > _MOST_OUTPUTS:
            raise ValueError(
                f"{shape[1]} positions with {math.prod(graph.sizes)} labels have over "
                f"{_MOST_OUTPUTS:,} outputs, too many to list: use shorter instances"
            )
        domains = np.repeat(graph.sizes, graph.batch.size)
        outputs = list(np.ndindex(*domains))
        return np.array(outputs, np.int32).reshape(len(outputs), *shape)


def possible_gold(graph: Graph, index: int) -> Array:
    """(positions, labels) booleans: what the gold label of one set may be."""
    assert graph.batch.gold is not None
    gold = graph.batch.gold[index][:, None]
    unknown = (gold == UNKNOWN) & graph.batch.candidates.get(index, True)
    possible: Array = unknown | (gold == np.arange(graph.sizes[index]))
    return possible
