"""The classifier's default settings and tuned numbers, all chosen on held-out rows.

The command line reads them for its help, so this module imports nothing heavy.
"""

from typing import Final, NamedTuple

from distrolearn.estimators.epochs import AutoEpochs

DIM: Final = "auto"
LEARNER: Final = "svm"
EPOCHS: Final = "auto"
DROPOUT: Final = 0.0
NUCLEAR: Final = 0.01
SEED: Final = 0

AUTO_EPOCHS = AutoEpochs(effort=700, fewest=4, most=30)
ROUNDS_OF_ALTERNATING = 3  # More overfit, since a few epochs already separate most texts.


class Rates(NamedTuple):
    """AdaGrad's rate, and what multiplies it for the bias."""

    base: float
    bias: float


# A text has many more features than most rows of numbers, and each feature takes its own step.
RATES_FOR_TEXTS = Rates(base=0.3, bias=0.03)
RATES_FOR_A_MATRIX = Rates(base=1.0, bias=0.3)
VECTOR_RATE = 0.15
# Multiplies the base rate for pairs of labels. Each label is in many, whose steps add up.
PAIR_RATE = 0.1


def batch_size(rows: int) -> int:
    """Small data needs small batches to get enough steps."""
    return min(max(rows // 25, 1), 32)
