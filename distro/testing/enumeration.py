"""The slow and plain answers against which structures are held."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from distrolearn.base.types import FloatArray, IntArray, LabelIds
from distrolearn.core.graph import Graph, LinearTable, Table
from distrolearn.inference.linear.inequalities import Inequalities
from distrolearn.structures.base import Structure


def scores_of(structure: Structure, graph: Graph, outputs: IntArray) -> FloatArray:
    """(outputs,): the score of each assignment in `outputs` (outputs, sets, positions)."""
    scores = np.zeros(len(outputs))
    for table in graph.tables:
        if isinstance(table, LinearTable):
            excess = _excess(table.inequalities, outputs)
            scores += np.where(excess, table.scores[0], 0.0) * excess
            continue
        padded = np.append(table.scores, 0.0)  # The last serves the cell -1, of a site that is off.
        scores += padded[structure.selected_cells(graph, table, outputs)].sum(1)
    return scores


def _excess(inequalities: Inequalities, outputs: IntArray) -> FloatArray:
    """(outputs,): by how much each passes all the limits."""
    return np.array([inequalities.excess(output.T.ravel()).sum() for output in outputs])


@dataclass
class Enumeration:
    """Every output (outputs, sets, positions) of the graph of one instance."""

    structure: Structure
    graph: Graph
    outputs: LabelIds

    @cached_property
    def scores(self) -> FloatArray:
        """(outputs,)."""
        return scores_of(self.structure, self.graph, self.outputs)

    @property
    def best_score(self) -> float:
        """-inf if no output is possible."""
        return float(self.scores.max(initial=-np.inf))

    @property
    def log_partition(self) -> float:
        """-inf if no output is possible."""
        return float(np.logaddexp.reduce(self.scores, initial=-np.inf))

    def score_of(self, assignment: IntArray) -> float | None:
        """The score of an assignment (sets, positions), or None if it is no output."""
        matches = np.flatnonzero((self.outputs == assignment).all((1, 2)))
        return float(self.scores[matches[0]]) if len(matches) else None

    def marginals(self, table: Table) -> FloatArray:
        """How often each of the table's scores is taken, in expectation."""
        probabilities = np.exp(self.scores - self.log_partition)
        if isinstance(table, LinearTable):
            return np.array([probabilities @ _excess(table.inequalities, self.outputs)])
        cells = self.structure.selected_cells(self.graph, table, self.outputs)
        counts = np.zeros(table.scores.size + 1)  # The last gathers the cell -1.
        np.add.at(counts, cells.ravel(), probabilities.repeat(cells.shape[1]))
        return counts[:-1].reshape(table.scores.shape)
