"""Proposing rules for a relation: the paths that join the two ends of many of its facts."""

from typing import NamedTuple

import numpy as np

from distrolearn.base.arrays import offsets_of
from distrolearn.base.compiling import in_place, phase
from distrolearn.base.types import IntArray
from distrolearn.core.targets import OFF
from distrolearn.estimators.lre import defaults
from distrolearn.parts.path_products import MOST_STEPS, Links, inverse_of


class _Edges(NamedTuple):
    """The links in the order of their sources, for a search that may take any step.

    Attributes:
        starts: (concepts + 1,): where each concept's edges start in the other arrays.
    """

    starts: IntArray
    steps: IntArray
    targets: IntArray


class _Arrivals(NamedTuple):
    """For each concept, a linked list of the edges by which one tail reaches it.

    Attributes:
        last: (concepts,), the last such edge, or `OFF`.
        earlier: (edges,), the one before each, or `OFF`.
    """

    last: IntArray
    earlier: IntArray


class Proposer:
    """Searches one graph for paths of up to `most_steps`."""

    def __init__(self, links: Links, most_steps: int) -> None:
        self._edges = _edges_of(links)
        self._most_steps = most_steps
        self._step_count = links.step_count
        self._arrivals = _Arrivals(np.full(links.concepts, OFF), np.full(len(links.targets), OFF))
        self._walks = np.empty((defaults.WALKS_OF_A_FACT, MOST_STEPS), np.int64)

    def proposals(self, along: int, pairs: IntArray) -> IntArray:
        """(proposals, 3): the paths that join most of a step's (facts, 2) heads and tails.

        On a large graph only the first pairs are read.
        """
        paths, joined = self._paths_between(pairs[: defaults.FACTS_THAT_PROPOSE])
        lengths = (paths != OFF).sum(1)
        is_the_step_itself = (lengths == 1) & (paths[:, 0] == along)
        is_proposed = (joined >= defaults.LEAST_SUPPORT) & ~is_the_step_itself
        # Long paths join many pairs by chance, and would crowd out the short ones.
        promise = joined / defaults.HANDICAP_OF_A_STEP**lengths
        order = np.argsort(-promise[is_proposed], kind="stable")
        proposed: IntArray = paths[is_proposed][order]
        return proposed[: defaults.PROPOSALS_A_RELATION]

    def _paths_between(self, pairs: IntArray) -> tuple[IntArray, IntArray]:
        """The distinct paths (paths, 3), and how many of the pairs each one joins."""
        # As one number each, paths sort far faster. A digit is a step, or 0 for `OFF`.
        digits = (self._step_count + 1,) * MOST_STEPS
        numbers = [np.empty(0, np.int64)]
        total = 0
        for head, tail in pairs.tolist():
            count = _list_walks(
                self._edges, head, tail, self._most_steps, self._arrivals, self._walks
            )
            walks = self._walks[:count] - OFF
            numbers.append(np.unique(np.ravel_multi_index(tuple(walks.T), digits)))
            total += count
            if total > defaults.WALKS_OF_A_RELATION:
                break
        distinct, joined = np.unique(np.concatenate(numbers), return_counts=True)
        return np.column_stack(np.unravel_index(distinct, digits)) + OFF, joined


def _edges_of(links: Links) -> _Edges:
    places = np.arange(len(links.targets), dtype=links.starts.dtype)
    rows = links.starts.searchsorted(places, side="right") - 1
    steps, sources = np.divmod(rows, links.concepts)
    order = sources.argsort(kind="stable")
    starts = offsets_of(np.bincount(sources, minlength=links.concepts))
    return _Edges(starts, steps[order], links.targets[order])


@in_place
def _list_walks(
    edges: _Edges, head: int, tail: int, most_steps: int, arrivals: _Arrivals, walks: IntArray
) -> int:
    """Write the path of each walk from head to tail, as far as there is room, and count them.

    The search goes two steps from the head and one from the tail, and meets in between.
    """
    for edge in range(edges.starts[tail], edges.starts[tail + 1]):
        arrivals.earlier[edge] = arrivals.last[edges.targets[edge]]
        arrivals.last[edges.targets[edge]] = edge

    count = 0
    for first in range(edges.starts[head], edges.starts[head + 1]):
        middle = edges.targets[first]
        if middle == tail:
            count = _append(walks, count, edges.steps[first], OFF, OFF)
        elif most_steps > 1 and count < len(walks):
            for second in range(edges.starts[middle], edges.starts[middle + 1]):
                reached = edges.targets[second]
                if reached == tail:
                    count = _append(walks, count, edges.steps[first], edges.steps[second], OFF)
                elif reached != head and most_steps == MOST_STEPS:
                    count = _append_arrivals(edges, first, second, arrivals, walks, count)

    for edge in range(edges.starts[tail], edges.starts[tail + 1]):
        arrivals.last[edges.targets[edge]] = OFF
    return count


@phase
def _append_arrivals(
    edges: _Edges, first: int, second: int, arrivals: _Arrivals, walks: IntArray, count: int
) -> int:
    """Add the walks that take two edges, and then any one to the tail."""
    edge = arrivals.last[edges.targets[second]]
    while edge != OFF:
        last_step = inverse_of(edges.steps[edge])
        count = _append(walks, count, edges.steps[first], edges.steps[second], last_step)
        edge = arrivals.earlier[edge]
    return count


@phase
def _append(walks: IntArray, count: int, first: int, second: int, third: int) -> int:
    if count == len(walks):
        return count
    walks[count, 0] = first
    walks[count, 1] = second
    walks[count, 2] = third
    return count + 1
