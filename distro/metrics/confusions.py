"""How often each gold label was predicted as each label."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from distrolearn.base.types import IntArray, Report
from distrolearn.metrics.rates import Outcomes, ratio

_GOLD_SHIFT = 32  # A pair of label numbers is one integer, with the gold one in its upper half.


class ConfusionCounts:
    """A sparse confusion matrix, since there may be thousands of labels. Merge two with `+=`.

    Labels are numbered as they occur, so that a name which never does leaves no trace.
    """

    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}
        self.pairs: IntArray = np.zeros(0, np.int64)  # The cells that are not zero.
        self.counts: IntArray = np.zeros(0, np.int64)  # What each of them holds.

    def number(self, names: Sequence[str], ids: IntArray) -> IntArray:
        """Turn ids into `names` into this matrix's label numbers, adding any new labels."""
        numbers = np.zeros(len(names), np.int64)
        for label in np.flatnonzero(np.bincount(ids)).tolist():
            numbers[label] = self.numbers.setdefault(str(names[label]), len(self.numbers))
        return numbers[ids]

    def add(self, gold: IntArray, predicted: IntArray) -> None:
        """Count tokens by their label numbers, both (tokens,)."""
        pairs, counts = np.unique(_pack(gold, predicted), return_counts=True)
        self._add_pairs(pairs, counts)

    def __iadd__(self, other: Self) -> Self:
        ours = self.number(list(other.numbers), np.arange(len(other.numbers)))
        gold, predicted = _unpack(other.pairs)
        self._add_pairs(_pack(ours[gold], ours[predicted]), other.counts)
        return self

    def total(self) -> int:
        """The number of tokens."""
        return int(self.counts.sum())

    def accuracy(self) -> float:
        """The share of tokens on the diagonal."""
        gold, predicted = _unpack(self.pairs)
        return ratio(int(self.counts[gold == predicted].sum()), self.total())

    def by_label(self) -> dict[str, Outcomes]:
        """The outcomes of each label, in the order of their names."""
        names, gold, predicted = self._sorted_cells()

        def totals(labels: IntArray, counts: IntArray) -> list[int]:
            return [int(total) for total in np.bincount(labels, counts, len(names))]

        right = gold == predicted
        outcomes = map(
            Outcomes,
            totals(gold[right], self.counts[right]),
            totals(predicted, self.counts),
            totals(gold, self.counts),
        )
        return dict(zip(names, outcomes, strict=True))

    def commonest_errors(self, most: int) -> list[Report]:
        """The largest cells off the diagonal. Ties are in the order of their names."""
        names, gold, predicted = self._sorted_cells()
        cells = np.lexsort((predicted, gold, -self.counts))
        errors = cells[gold[cells] != predicted[cells]]
        return [
            {
                "gold": names[gold[cell]],
                "predicted": names[predicted[cell]],
                "count": int(self.counts[cell]),
            }
            for cell in errors[:most]
        ]

    def matrix(self) -> tuple[list[str], IntArray]:
        """The labels that occurred, sorted, and the counts [gold, predicted] (L, L)."""
        names, gold, predicted = self._sorted_cells()
        matrix = np.zeros((len(names), len(names)), np.int64)
        matrix[gold, predicted] = self.counts
        return names, matrix

    def _add_pairs(self, pairs: IntArray, counts: IntArray) -> None:
        all_pairs = np.concatenate([self.pairs, pairs])
        all_counts = np.concatenate([self.counts, counts])
        self.pairs, cells = np.unique(all_pairs, return_inverse=True)
        self.counts = np.bincount(cells, all_counts).astype(np.int64)

    def _sorted_cells(self) -> tuple[list[str], IntArray, IntArray]:
        """The sorted names, and each cell's gold and predicted label as indices into them."""
        names = sorted(self.numbers)
        ranks = np.argsort([self.numbers[name] for name in names])  # By label number.
        gold, predicted = _unpack(self.pairs)
        return names, ranks[gold], ranks[predicted]


def _pack(gold: IntArray, predicted: IntArray) -> IntArray:
    return (gold << _GOLD_SHIFT) | predicted


def _unpack(pairs: IntArray) -> tuple[IntArray, IntArray]:
    return np.divmod(pairs, 1 << _GOLD_SHIFT)
