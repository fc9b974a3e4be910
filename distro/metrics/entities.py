"""Predicted entities against gold ones. One is right if its offsets and its label all are."""

from collections import Counter
from collections.abc import Collection
from typing import Self

from distrolearn.base.types import Report
from distrolearn.document.entities import Offsets
from distrolearn.metrics.rates import Outcomes


class EntityCounts:
    """Entities counted by label, for texts that come in chunks. Merge two with `+=`."""

    def __init__(self) -> None:
        self.correct = Counter[str]()
        self.predicted = Counter[str]()
        self.gold = Counter[str]()

    def add(self, gold: Collection[Offsets], predicted: Collection[Offsets]) -> None:
        """Count the distinct entities of one text."""
        self.correct.update(label for _, _, label in set(gold) & set(predicted))
        self.predicted.update(label for _, _, label in predicted)
        self.gold.update(label for _, _, label in gold)

    def __iadd__(self, other: Self) -> Self:
        self.correct += other.correct
        self.predicted += other.predicted
        self.gold += other.gold
        return self

    def report(self) -> Report:
        """F1, precision and recall over all labels and, under "types", for each."""
        whole = Outcomes(self.correct.total(), self.predicted.total(), self.gold.total())
        by_type = {}
        for label in sorted({*self.gold, *self.predicted}):
            outcomes = Outcomes(self.correct[label], self.predicted[label], self.gold[label])
            by_type[label] = outcomes.rates_and_support()
        return {**whole.rates(), "types": by_type}
