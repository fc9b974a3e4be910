"""Keeping required positions in an output.

A table can forbid a label, but cannot forbid a position to be off. A bonus for being on that
outweighs all other scores does that, and float64 keeps those scores apart beneath it.
"""

import math
from dataclasses import replace

import numpy as np

from distrolearn.base.types import BoolArray, FloatArray
from distrolearn.core.graph import Graph, LinearTable, Table

_NEGLIGIBLE = 50.0  # So far behind, outputs add nothing to a sum of exponentials in float64.


def with_bonus(graph: Graph, required: BoolArray) -> tuple[Graph, FloatArray]:
    """The graph in float64 with a further table for each set, and the bonus of each instance.

    Args:
        required: (sets, positions).
    """
    bonuses = required * (widest_gap(graph) + _log_most_outputs(graph) + _NEGLIGIBLE)
    tables = [
        Table(bonuses[index, :, None].repeat(size, 1), (index,))
        for index, size in enumerate(graph.sizes)
    ]
    totals = np.bincount(graph.batch.owners, bonuses.sum(0), len(graph.batch.lengths))
    return in_float64(graph).plus(tables), totals.astype(float)


def in_float64(graph: Graph) -> Graph:
    """The graph with scores that stay apart beneath large ones."""
    tables = [table.with_scores(table.scores.astype(np.float64)) for table in graph.tables]
    return replace(graph, tables=tables, dtype=np.dtype(np.float64), memo={})


def widest_gap(graph: Graph) -> float:
    """A bound on the difference between the scores of any two outputs of an instance."""
    gap = 0.0
    for table in graph.tables:
        largest = np.abs(table.scores[np.isfinite(table.scores)]).max(initial=0)
        if isinstance(table, LinearTable):
            rows = table.inequalities
            gap += float(largest * (np.abs(rows.coefficients).sum() + np.abs(rows.limits).sum()))
            continue
        sites_by_instance = np.bincount(graph.batch.owners[graph.positions(table)[:, -1]])
        gap += 2 * float(largest) * sites_by_instance.max(initial=0)
    return gap


def _log_most_outputs(graph: Graph) -> float:
    """A bound on the log of an instance's number of outputs, which a sum over them may gain."""
    for_each_position = sum(math.log(size + 1) for size in graph.sizes)  # Any label, or off.
    return for_each_position * int(graph.batch.lengths.max(initial=0))
