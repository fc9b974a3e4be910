"""Expected calibration error (Guo et al. 2017, equation 3).

    ECE = Σ_m |B_m| / n · |acc(B_m) − conf(B_m)|

Bin B_m holds the predictions whose confidence lies in ((m − 1) / M, m / M].
"""

from typing import Self

import numpy as np

from distrolearn.base.types import BoolArray, FloatArray

_BINS = 15  # M, as in the paper.
# Probabilities are summed as whole multiples of 1 / _UNIT, which is exact in any order.
_UNIT = 2**32
_HIGHEST_CONFIDENCE = 1.001  # Rounding can lift a probability a little above 1.


def calibration_error(confidence: FloatArray, correct: BoolArray) -> float:
    """The expected calibration error, or 0 for no predictions.

    confidence: (n,) the probability of each prediction.
    correct: (n,) whether it was right.
    """
    bins = CalibrationBins()
    bins.add(confidence, correct)
    return bins.error()


def check_confidence(confidence: FloatArray) -> None:
    """Refuse what is not a probability."""
    if not ((confidence >= 0) & (confidence <= _HIGHEST_CONFIDENCE)).all():
        raise ValueError("confidence must be a probability, from 0 to 1")


class CalibrationBins:
    """The sums behind `calibration_error`, for predictions that come in chunks. Merge with `+=`."""

    def __init__(self) -> None:
        self.count = 0  # n
        self.overconfidence = np.zeros(_BINS, np.int64)  # |B_m| (conf(B_m) − acc(B_m)) · _UNIT

    def add(self, confidence: FloatArray, correct: BoolArray) -> None:
        """Count more predictions. Both arrays are (n,)."""
        confidence = np.asarray(confidence, np.float64)
        check_confidence(confidence)
        bins = np.clip(np.ceil(confidence * _BINS).astype(np.intp) - 1, 0, _BINS - 1)
        excess = confidence.clip(max=1) - correct
        np.add.at(self.overconfidence, bins, np.rint(excess * _UNIT).astype(np.int64))
        self.count += len(confidence)

    def __iadd__(self, other: Self) -> Self:
        self.count += other.count
        self.overconfidence += other.overconfidence
        return self

    def error(self) -> float:
        """The expected calibration error of the predictions so far."""
        if not self.count:
            return 0.0
        return float(np.abs(self.overconfidence).sum() / _UNIT / self.count)
