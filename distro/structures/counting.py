"""The scores that an assignment takes from a table: finding them, and counting them."""

import numpy as np

from distrolearn.base.compiling import kernel
from distrolearn.base.types import FloatArray, IntArray
from distrolearn.core.graph import Graph, Table

_WRONG_CELLS = "the cells selected are not those of the table's sites"


def check_assignment(graph: Graph, assignment: IntArray) -> None:
    """A user's search may have made it."""
    shape = (len(graph.sizes), graph.batch.size)
    if np.shape(assignment) != shape:
        raise ValueError(f"an assignment is (sets, positions) {shape}, not {np.shape(assignment)}")
    for labels, size in zip(assignment, graph.sizes, strict=True):
        if labels.max(initial=0) >= size:
            raise ValueError(f"an assignment holds the id {labels.max()}, of {size} labels")


def selected_cells(graph: Graph, table: Table, assignments: IntArray) -> IntArray:
    """(assignments, sites): an index into the flattened scores, or -1 where a position is off."""
    positions = graph.positions(table)
    scope = positions.shape[1]
    if table.sets:
        sets = np.array(table.sets, np.int64)
        sizes = np.array(table.scores.shape[1:], np.int64)
    else:  # The first set says whether a position is on, and its label makes no difference.
        sets = np.zeros(scope, np.int64)
        sizes = np.ones(scope, np.int64)
    assignments = np.ascontiguousarray(assignments, np.int32)
    return _select(assignments, positions, sets, sizes, len(table.scores) == 1)


def add_cells(
    graph: Graph,
    table: Table,
    cells: IntArray,
    weights: FloatArray,
    counts: FloatArray,
    scores: FloatArray,
) -> None:
    """Add each instance's weight to `counts` at its `cells` (sites,), and their sum to `scores`."""
    owners = graph.batch.owners
    if table.positions is not None or len(table.sets) > 1:
        owners = owners[graph.positions(table)[:, -1]]
    fitting = counts.shape == table.scores.shape and counts.flags.c_contiguous
    if not fitting or weights.shape != scores.shape:
        raise ValueError("counting takes an array like each table, and a weight for each instance")
    if cells.shape != owners.shape:
        raise ValueError(_WRONG_CELLS)
    _add(table.scores.reshape(-1), cells, owners, weights, counts.reshape(-1), scores)


@kernel
def _select(
    assignments: IntArray, positions: IntArray, sets: IntArray, sizes: IntArray, shared: bool
) -> IntArray:
    cells = np.empty((len(assignments), len(positions)), np.int64)
    for index in range(len(assignments)):
        for site in range(len(positions)):
            cell = 0 if shared else site
            lowest = 0
            for axis in range(len(sets)):
                label = assignments[index, sets[axis], positions[site, axis]]
                lowest = min(lowest, label)
                cell = cell * sizes[axis] + min(label, sizes[axis] - 1)
            cells[index, site] = cell if lowest >= 0 else -1
    return cells


@kernel
def _add(
    table: FloatArray,
    cells: IntArray,
    owners: IntArray,
    weights: FloatArray,
    counts: FloatArray,
    scores: FloatArray,
) -> None:
    for site in range(len(cells)):
        if cells[site] >= len(counts):
            raise ValueError(_WRONG_CELLS)
        if cells[site] >= 0:
            counts[cells[site]] += weights[owners[site]]
            scores[owners[site]] += table[cells[site]]
