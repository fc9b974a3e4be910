"""HLRE's default settings and tuned numbers.

The command line reads them for its help, so this module imports nothing heavy.
"""

from typing import Final, NamedTuple

DIM: Final = "auto"
POLISH: Final = True
SEED: Final = 0

TOLERANCE = 0.1
"""The paper's bound on the error of reconstructing a well-formed node's children."""

# Each concept is a rival of every other, so time grows with the square of their number.
MOST_CONCEPTS = 2000
MOST_CONCEPTS_FOR_MANY_RESTARTS = 200

DIMENSIONS = (10, 16, 24, 40, 64)
EPOCHS_OF_ANNEALING = 10
ITERATIONS_OF_POLISHING = 1000

# A restart holds its trees exactly only with room to spare, in its errors and between its words.
LARGEST_SAFE_ERROR = TOLERANCE / 2
LEAST_DISTANCE_BETWEEN_WORDS = 0.2


class Round(NamedTuple):
    """Some restarts at one dimension."""

    dim: int
    alpha: float
    vector_decay: float
    matrix_decay: float
    restarts: int


def rounds(concepts: int, dim: int | None) -> list[Round]:
    """The rounds to try in turn, at the user's dimension if there is one.

    Strong decay finds the tightest grammar. But it merges rare words, so the later rounds all but
    drop it.
    """
    dimensions = DIMENSIONS if dim is None else (dim,)
    if concepts > MOST_CONCEPTS_FOR_MANY_RESTARTS:
        return [_with_weak_decay(own, restarts=1) for own in dimensions]
    later = [_with_weak_decay(own, restarts=2) for own in dimensions]
    return [_with_strong_decay(dimensions[0]), *later]


def _with_strong_decay(dim: int) -> Round:
    if dim < DIMENSIONS[0]:  # In so few dimensions it needs more luck.
        return Round(dim, alpha=0.7, vector_decay=1, matrix_decay=1, restarts=20)
    return Round(dim, alpha=0.3, vector_decay=0.3, matrix_decay=1, restarts=5)


def _with_weak_decay(dim: int, restarts: int) -> Round:
    return Round(dim, alpha=0.9, vector_decay=0.01, matrix_decay=0.01, restarts=restarts)
