"""The slow and plain answers against which structures are held."""

import math

import numpy as np

from distrolearn.base.types import Array
from distrolearn.core.graph import Graph, Table


def instance_of(graph: Graph, index: int) -> tuple[Graph, list[Array]]:
    """One instance's own graph, and for each table the rows of scores that it keeps."""
    batch, tables, kept = graph.batch, [], []
    for table in graph.tables:
        positions = graph.positions(table)
        sites = np.flatnonzero(batch.owners[positions[:, -1]] == index)
        own = None if table.positions is None else positions[sites] - batch.offsets[index]
        kept.append(np.zeros(1, np.int64) if len(table.scores) == 1 else sites)
        tables.append(Table(table.scores[kept[-1]], table.sets, own))
    return Graph(batch.take(slice(index, index + 1)), tables, graph.sizes, graph.dtype, {}), kept


def cells_of(graph: Graph, table: Table, outputs: Array) -> Array:
    """(outputs, sites): the flat index of the score that each output takes, or -1 for none."""
    positions, shape = graph.positions(table), table.scores.shape
    labels = outputs[:, table.sets or [0] * positions.shape[1], positions]
    cells = np.zeros(labels.shape[:2], np.int64) + np.arange(len(positions)) * (shape[0] > 1)
    for axis, size in enumerate(shape[1:]):
        cells = cells * size + labels[..., axis]
    counted = (labels >= 0).all(2)
    if not table.sets and positions.shape[1] == 2:  # Neighbours among the positions that are on.
        counted &= np.ptp((outputs[:, 0] >= 0).cumsum(1)[:, positions], axis=2) == 1
    return np.where(counted, cells, -1)


def scores_of(graph: Graph, outputs: Array) -> Array:
    """(outputs,): the score of each assignment in `outputs` (outputs, sets, positions)."""
    scores = np.zeros(len(outputs))
    for table in graph.tables:
        scores += np.append(table.scores, 0.0)[cells_of(graph, table, outputs)].sum(1)
    return scores


def expected_counts(graph: Graph, table: Table, outputs: Array, shares: Array) -> Array:
    """How often each of the table's scores is taken, if the outputs have these shares."""
    cells, counts = cells_of(graph, table, outputs), np.zeros(math.prod(table.scores.shape) + 1)
    np.add.at(counts, cells.ravel(), shares.repeat(cells.shape[1]))
    return counts[:-1].reshape(table.scores.shape)
