"""The scores that an assignment takes from a table: finding them, and counting them."""

from functools import cache

import numpy as np

from distrolearn.base.compiling import kernel, unsigned
from distrolearn.base.simd import AHEAD, prefetch
from distrolearn.base.types import FloatArray, IntArray
from distrolearn.core.graph import Graph, Table

_WRONG_CELLS = "the cells selected are not those of the table's sites"


def selected_cells(graph: Graph, table: Table, assignments: IntArray) -> IntArray:
    """(assignments, sites): an index into the flattened scores, or -1 where a position is off."""
    shape = (max(len(graph.sizes), 1), graph.batch.size)  # With no set, one row says what is on.
    if assignments.shape[1:] != shape:  # A user's search may have made them.
        raise ValueError(f"an assignment is (sets, positions) {shape}, not {assignments.shape[1:]}")
    assignments = np.ascontiguousarray(assignments, np.int32)
    positions = graph.positions(table)
    sets, sizes = _axes(table.sets, table.scores.shape[1:], positions.shape[1])
    cells = np.empty((len(assignments), len(positions)), np.int64)
    _select(assignments, positions, sets, sizes, len(table.scores) == 1, cells)
    return cells


def add_cells(
    graph: Graph,
    table: Table,
    cells: IntArray,
    weights: FloatArray,
    counts: FloatArray,
    scores: FloatArray,
) -> None:
    """Add each instance's weight to `counts` at its `cells` (sites,), and their sum to `scores`."""
    fitting = counts.shape == table.scores.shape and counts.flags.c_contiguous
    if not fitting or weights.shape != scores.shape:
        raise ValueError("counting takes an array like each table, and a weight for each instance")
    positions = graph.positions(table)
    _add(
        table.scores.ravel(), cells, positions, graph.batch.owners, weights, counts.ravel(), scores
    )


@cache
def _axes(sets: tuple[int, ...], sizes: tuple[int, ...], scope: int) -> tuple[IntArray, IntArray]:
    """The set of each position of a site, and the size of each axis of labels.

    In a table with no such axis, the first set says whether a position is on.
    """
    return np.array(sets or [0] * scope, np.int64), np.array(sizes, np.int64)


@kernel
def _select(
    assignments: IntArray,
    positions: IntArray,
    sets: IntArray,
    sizes: IntArray,
    shared: bool,
    cells: IntArray,
) -> None:
    for index in range(len(assignments)):
        for site in range(len(positions)):
            cell = 0 if shared else site
            lowest = 0
            for axis in range(len(sets)):
                label = assignments[index, sets[axis], positions[site, axis]]
                lowest = min(lowest, label)
                if axis < len(sizes):
                    if label >= sizes[axis]:
                        raise ValueError("an assignment holds an id past the last label")
                    cell = cell * sizes[axis] + label
            cells[index, site] = cell if lowest >= 0 else -1


@kernel
def _add(
    table: FloatArray,
    cells: IntArray,
    positions: IntArray,
    owners: IntArray,
    weights: FloatArray,
    counts: FloatArray,
    scores: FloatArray,
) -> None:
    if len(cells) != len(positions):
        raise ValueError(_WRONG_CELLS)
    for site, cell in enumerate(cells):
        if cell >= len(counts):
            raise ValueError(_WRONG_CELLS)
        later = cells[unsigned(min(site + AHEAD, len(cells) - 1))]
        prefetch(table, later)
        prefetch(counts, later)
        if cell >= 0:
            instance = unsigned(owners[positions[site, 0]])
            counts[unsigned(cell)] += weights[instance]
            scores[instance] += table[unsigned(cell)]
