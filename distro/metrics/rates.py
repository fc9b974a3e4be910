"""Precision, recall and F1, from counts."""

from typing import NamedTuple


def ratio(part: float, whole: float) -> float:
    """A fraction, which is 0 of nothing."""
    return float(part / whole) if whole else 0.0


class Outcomes(NamedTuple):
    """How many things were rightly predicted, how many were predicted, and how many there are."""

    correct: int
    predicted: int
    gold: int

    def rates(self) -> dict[str, float]:
        """F1, precision and recall."""
        return {
            "f1": ratio(2 * self.correct, self.predicted + self.gold),
            "precision": ratio(self.correct, self.predicted),
            "recall": ratio(self.correct, self.gold),
        }

    def rates_and_support(self) -> dict[str, float]:
        """The row of one label or one span type in a report."""
        return {**self.rates(), "support": self.gold}
