"""The k best outputs of any structure, from its argmax alone (Lawler 1972).

Once an output is taken, the rest are split into disjoint sets by the first position at which they
differ from it. The next best output is the best of some such set.
"""

import heapq
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from typing import ClassVar, NamedTuple, Protocol

import numpy as np

from distrolearn.base.errors import UnsupportedError
from distrolearn.base.types import BoolArray, FloatArray, IntArray, LabelIds
from distrolearn.core.graph import Graph
from distrolearn.inference.listing import check_listing, possible
from distrolearn.structures.bonus import with_bonus

_MOST_LABELS_LISTED = 100_000  # Each may take a search of its own.


class KBest(NamedTuple):
    """The best `assignments` (k, sets, positions) of one instance, and their `scores` (k,)."""

    assignments: LabelIds
    scores: FloatArray


class Search(Protocol):
    """What is used of a `Structure`."""

    has_optional_positions: ClassVar[bool]

    def argmax(self, graph: Graph) -> tuple[LabelIds, FloatArray]: ...

    def log_partition(self, graph: Graph) -> FloatArray: ...

    def score_assignment(self, graph: Graph, assignment: IntArray) -> FloatArray: ...


@dataclass
class _Subset:
    """The outputs that have only `allowed` labels, and leave no `required` position off.

    Attributes:
        allowed: For each set, (positions, labels) booleans.
        required: (sets, positions) booleans.
    """

    allowed: list[BoolArray]
    required: BoolArray

    def copy(self) -> "_Subset":
        return _Subset([mask.copy() for mask in self.allowed], self.required.copy())


def log_counts(structure: Search, graph: Graph) -> FloatArray:
    """(instances,): the log of the number of outputs; without marginals, a bound on it."""
    # Scores of siblings forbid nothing as a rule, and would leave some trees without marginals.
    kept = [table for table in graph.tables if table.sets or (table.scores == -np.inf).any()]
    tables = [table.with_scores(possible(table.scores)) for table in kept]
    try:
        return np.asarray(structure.log_partition(replace(graph, tables=tables, memo={})))
    except UnsupportedError:
        choices = math.prod(size + structure.has_optional_positions for size in graph.sizes)
        return graph.batch.lengths * math.log(choices)


def check_partitioning(structure: Search, graph: Graph, k: int) -> None:
    """Refuse a k that would take too many searches."""
    lengths = graph.batch.lengths * len(graph.sizes)
    check_listing(k, lengths, partial(log_counts, structure, graph), _MOST_LABELS_LISTED)


def k_best_by_partition(structure: Search, graph: Graph, k: int) -> KBest:
    """The k best outputs of a graph of one instance, at about k searches for each position."""
    solver = _Solver(structure, graph)
    positions = graph.batch.size
    all_outputs = _Subset(
        allowed=[np.ones((positions, size), np.bool_) for size in graph.sizes],
        required=np.zeros((len(graph.sizes), positions), np.bool_),
    )
    subsets = iter([all_outputs])  # Those that are yet to be searched.
    queue: list[tuple[float, int, LabelIds, _Subset]] = []
    arrivals = count()  # Breaks ties, so that arrays are never compared.
    found: list[tuple[float, LabelIds]] = []
    while len(found) < k:
        for subset in subsets:
            best = solver.best(subset)
            if best is not None:
                score = float(structure.score_assignment(graph, best)[0])
                heapq.heappush(queue, (-score, next(arrivals), best, subset))
        if not queue:
            break
        wanted = k - len(found)
        if len(queue) > 2 * wanted:  # The rest can never be reached, and each holds its masks.
            queue = heapq.nsmallest(wanted, queue)
        negated_score, _, best, subset = heapq.heappop(queue)
        found.append((-negated_score, best))
        subsets = _without(best, subset, solver)
    found.sort(key=lambda pair: -pair[0])  # An approximate search may find a better one later.
    assignments = np.array([assignment for _, assignment in found], np.int32)
    shape = (len(found), len(graph.sizes), positions)
    return KBest(assignments.reshape(shape), np.array([score for score, _ in found]))


class _Solver:
    """Finds the best output in a subset."""

    def __init__(self, structure: Search, graph: Graph) -> None:
        self._structure = structure
        self._graph = graph

    def best(self, subset: _Subset, wanted: BoolArray | None = None) -> LabelIds | None:
        """The subset's best output, or one with as many `wanted` positions on as can be."""
        graph = self._graph.masked({(index,): mask for index, mask in enumerate(subset.allowed)})
        if wanted is not None:
            graph, _ = with_bonus(graph, wanted)
        graph, _ = with_bonus(graph, subset.required)  # Being the later, this one outweighs.
        assignment, (score,) = self._structure.argmax(graph)
        if score == -np.inf or (assignment[subset.required] < 0).any():
            return None
        return assignment


def _without(output: LabelIds, subset: _Subset, solver: _Solver) -> Iterator[_Subset]:
    """Disjoint subsets that hold all of `subset` but this output."""
    rest = subset.copy()
    for index, position in np.argwhere(output >= 0).tolist():
        label = output[index, position]
        differing = rest.copy()
        differing.allowed[index][position, label] = False
        yield differing
        rest.allowed[index][position] = False
        rest.allowed[index][position, label] = True
        rest.required[index, position] = True

    # What is left has all of the output's labels, and differs only by having more positions on.
    off = output < 0
    while off.any():
        larger = solver.best(rest, wanted=off)
        if larger is None or not (larger[off] >= 0).any():
            return
        index, position = np.argwhere(off & (larger >= 0))[0]
        differing = rest.copy()
        differing.required[index, position] = True
        yield differing
        rest.allowed[index][position] = False
        off[index, position] = False
