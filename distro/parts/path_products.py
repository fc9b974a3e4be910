"""Following paths through a graph, as products of sparse matrices.

A *step* is a relation read one way: `2r` from head to tail, and `2r + 1` back. Each has an
adjacency matrix `A`, and the walks from `x` along the path `(s, t, u)` are row `x` of `Aₛ·Aₜ·Aᵤ`.
Only walks that meet no concept twice are counted, so nobody is their own brother, and no walk of
several steps can take the very fact that it is evidence for.

The products are made a row at a time (Gustavson, 1978). A question has a hundred paths of a few
microseconds each, which is less than a call to scipy costs.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from distrolearn.base.arrays import ranges
from distrolearn.base.compiling import in_place, phase, step
from distrolearn.base.types import BoolArray, IntArray
from distrolearn.core.targets import OFF

MOST_STEPS = 3

Steps = TypeVar("Steps", int, IntArray)


class Links(NamedTuple):
    """All the adjacency matrices, one below another, as compressed sparse rows.

    Attributes:
        starts: (steps · concepts + 1,) int32: where each row starts in `targets`.
        targets: (links,) int32, in order within a row.
    """

    starts: IntArray
    targets: IntArray
    concepts: int

    @property
    def step_count(self) -> int:
        """Twice the number of relations."""
        return (len(self.starts) - 1) // self.concepts

    def pairs(self, along: int) -> IntArray:
        """(links, 2): the sources and the targets of one step, in order."""
        sources = np.arange(self.concepts)
        counts, targets = self.answers(sources, np.array(along))
        return np.column_stack([sources.repeat(counts), targets])

    def answers(self, sources: IntArray, steps: IntArray) -> tuple[IntArray, IntArray]:
        """How many targets each step has from its source, and all those targets end to end."""
        rows = (steps.astype(np.int64) * self.concepts + sources).ravel()
        starts = self.starts[rows].astype(np.int64)
        counts = self.starts[rows + 1] - starts
        return counts, self.targets[ranges(starts, counts)]

    def neighbours(self, sources: IntArray, *, but_for: IntArray) -> BoolArray:
        """(sources, concepts): whether any step leads there, but for one step of each source."""
        table = np.zeros((len(sources), self.concepts), np.bool_)
        sources = sources.astype(np.int64)
        _mark_neighbours(self, self.step_count, sources, but_for.astype(np.int64), table)
        return table

    def walks(self, so_far: list[int], path: Sequence[int], end: int) -> Iterator[list[int]]:
        """The concepts of each walk that goes on from these along a path, and stops at `end`."""
        start, stop = span(self, path[0], so_far[-1])
        targets = self.targets[start:stop]
        if len(path) == 1:
            if end in targets and end not in so_far:
                yield [*so_far, end]
            return
        for target in targets.tolist():
            if target not in so_far:
                yield from self.walks([*so_far, target], path[1:], end)


class Walks(NamedTuple):
    """Room for `follow`: a sparse row for each number of steps taken, from 0.

    Attributes:
        counts: (rows, concepts), the walks that end at each concept.
        reached: (rows, concepts). Each row begins with the `sizes` concepts that may have any.
    """

    counts: IntArray
    reached: IntArray
    sizes: IntArray


def links_of(facts: IntArray, concepts: int, relations: int) -> Links:
    """The matrices of (facts, 3) ids of heads, relations and tails, without loops or repeats."""
    heads, names, tails = facts[facts[:, 0] != facts[:, 2]].T.astype(np.int64)
    there = (2 * names * concepts + heads) * concepts + tails
    back = ((2 * names + 1) * concepts + tails) * concepts + heads
    rows, targets = np.divmod(np.unique(np.concatenate([there, back])), concepts)
    starts = np.zeros(2 * relations * concepts + 1, np.int32)
    np.add.at(starts, rows + 1, 1)
    return Links(starts.cumsum(out=starts), targets.astype(np.int32), concepts)


def room_for_walks(links: Links) -> Walks:
    """Empty rows."""
    shape = (MOST_STEPS + 1, links.concepts)
    sizes = np.zeros(MOST_STEPS + 1, np.int64)
    return Walks(np.zeros(shape, np.int64), np.zeros(shape, np.int32), sizes)


def reversed_paths(paths: IntArray) -> IntArray:
    """(paths, 3): each one walked from its end."""
    lengths = (paths != OFF).sum(1, keepdims=True)
    places = lengths - 1 - np.arange(MOST_STEPS)
    steps = np.take_along_axis(paths, np.maximum(places, 0), axis=1)
    return np.where(places >= 0, inverse_of(steps), OFF)


@phase
def inverse_of(along: Steps) -> Steps:
    """The step that goes the other way."""
    return along ^ 1


@phase
def span(links: Links, along: int, concept: int) -> tuple[int, int]:
    """The start and the stop, in `links.targets`, of where a step leads from a concept."""
    row = np.int64(along) * links.concepts + concept
    return links.starts[row], links.starts[row + 1]


@in_place
def _mark_neighbours(
    links: Links, step_count: int, sources: IntArray, but_for: IntArray, table: BoolArray
) -> None:
    """In numpy, this would take several words of memory for each source and step."""
    for site in range(len(sources)):
        for along in range(step_count):
            if along != but_for[site]:
                start, stop = span(links, along, sources[site])
                for link in range(start, stop):
                    table[site, links.targets[link]] = True


@step
def follow(links: Links, source: int, path: IntArray, walks: Walks) -> int:
    """Count the walks along a path that is padded with `OFF`, and return their row of `walks`."""
    for row in range(len(walks.sizes)):
        for place in range(walks.sizes[row]):
            walks.counts[row, walks.reached[row, place]] = 0
        walks.sizes[row] = 0
    walks.counts[0, source] = 1
    walks.reached[0, 0] = source
    walks.sizes[0] = 1

    taken = 0
    while taken < len(path) and path[taken] != OFF:
        _multiply(links, path[taken], source, walks, taken)
        taken += 1
    if taken == MOST_STEPS:
        _subtract_detours(links, source, path, walks)
    return taken


@phase
def _multiply(links: Links, along: int, source: int, walks: Walks, row: int) -> None:
    """Fill the next row with this one times a step's matrix, but for the source's column."""
    size = 0
    for place in range(walks.sizes[row]):
        concept = walks.reached[row, place]
        count = walks.counts[row, concept]
        start, stop = span(links, along, concept)
        for link in range(start, stop):
            target = links.targets[link]
            if target == source:
                continue
            if not walks.counts[row + 1, target]:
                walks.reached[row + 1, size] = target
                size += 1
            walks.counts[row + 1, target] += count
    walks.sizes[row + 1] = size


@phase
def _subtract_detours(links: Links, source: int, path: IntArray, walks: Walks) -> None:
    """Take out the walks `x → y → z → y`, which are `Aₛ[x, y] · (Aₜ·Aᵤ)[y, y]`."""
    for place in range(walks.sizes[1]):
        concept = walks.reached[1, place]
        if not walks.counts[MOST_STEPS, concept]:
            continue
        # Both lists are in order, so one pass finds the concepts that they share.
        out, out_stop = span(links, path[1], concept)
        back, back_stop = span(links, inverse_of(path[2]), concept)
        while out < out_stop and back < back_stop:
            onward = links.targets[out]
            backward = links.targets[back]
            if onward == backward and onward != source:
                walks.counts[MOST_STEPS, concept] -= 1
            out += onward <= backward
            back += backward <= onward
