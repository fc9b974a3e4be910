"""Linear constraints over labels, as flat arrays."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from distrolearn.base.arrays import offsets_of
from distrolearn.base.types import BoolArray, FloatArray, IntArray

ROUNDING = 1e-9
"""A sum that passes its limit by no more than this keeps it."""


class Inequalities(NamedTuple):
    """Rows `Σ coefficient · [variable has label] ≤ limit`, each within one instance.

    A labelling loses a row's weight for each unit by which it exceeds the limit.
    """

    rows: IntArray  # (terms,): the row that each belongs to.
    variables: IntArray  # (terms,)
    labels: IntArray  # (terms,)
    coefficients: FloatArray  # (terms,)
    limits: FloatArray  # (rows,)
    weights: FloatArray  # (rows,): from 0 up, and infinite for a hard constraint.
    owners: IntArray  # (rows,): the instance of each.

    def sums(self, values: FloatArray | BoolArray) -> FloatArray:
        """(rows,): the left sides, given whether each term holds (terms,), or how likely it is."""
        return np.bincount(self.rows, self.coefficients * values, len(self.limits)).astype(float)

    def holding(self, labels: IntArray) -> BoolArray:
        """(terms,): which terms hold under the labels (variables,)."""
        holds: BoolArray = labels[self.variables] == self.labels
        return holds

    def excess(self, labels: IntArray) -> FloatArray:
        """(rows,): by how much the labels (variables,) exceed each limit, or else 0."""
        over = self.sums(self.holding(labels)) - self.limits
        return np.where(over > ROUNDING, over, 0.0)

    def penalties(self, labels: IntArray) -> FloatArray:
        """(rows,): what the labels (variables,) lose by each row."""
        excess = self.excess(labels)
        return np.where(excess, self.weights, 0.0) * excess  # Infinity times 0 would be NaN.

    def only(self, kept: BoolArray) -> "Inequalities":
        """Those of the rows (rows,) that are kept."""
        terms = kept[self.rows]
        new_rows = kept.cumsum() - 1
        return Inequalities(
            new_rows[self.rows[terms]],
            self.variables[terms],
            self.labels[terms],
            self.coefficients[terms],
            self.limits[kept],
            self.weights[kept],
            self.owners[kept],
        )

    def broken(self, labels: IntArray) -> IntArray:
        """The instances, in order, in which the labels (variables,) exceed some limit."""
        return np.unique(self.owners[self.excess(labels) > 0])

    def priced(self, prices: FloatArray, shape: tuple[int, int]) -> FloatArray:
        """(variables, labels): each label's score if a unit of each row costs `prices` (rows,)."""
        scores = np.zeros(shape)
        np.subtract.at(scores, (self.variables, self.labels), prices[self.rows] * self.coefficients)
        return scores

    def take(self, instances: IntArray, offsets: IntArray) -> "Inequalities":
        """The rows of some rising instances, numbered as if there were no others.

        Args:
            offsets: (all instances + 1,) cuts the variables into instances.
        """
        own = self.only(np.isin(self.owners, instances))
        owners = instances.searchsorted(own.owners)
        shifts = offsets_of(np.diff(offsets)[instances])[:-1] - offsets[instances]
        return own._replace(variables=own.variables + shifts[owners[own.rows]], owners=owners)

    def of_instance(self, instance: int, first_variable: int) -> "Inequalities":
        """The rows of one instance, numbered as if it stood alone."""
        own = self.only(self.owners == instance)
        return own._replace(variables=own.variables - first_variable, owners=own.owners - instance)


def join(pieces: Sequence[Inequalities]) -> Inequalities:
    """The rows of any number of pieces over the same variables, end to end."""
    no_ids = np.empty(0, np.int64)
    nothing = np.empty(0)
    pieces = [Inequalities(no_ids, no_ids, no_ids, nothing, nothing, nothing, no_ids), *pieces]
    first_rows = offsets_of(np.array([len(piece.limits) for piece in pieces]))
    renumbered = [
        piece._replace(rows=piece.rows + first_row)
        for piece, first_row in zip(pieces, first_rows, strict=False)
    ]
    return Inequalities(*map(np.concatenate, zip(*renumbered, strict=True)))
