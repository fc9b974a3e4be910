"""HLRE's default settings and tuned numbers.

The command line reads them for its help, so this module imports nothing heavy.
"""

import math
from typing import Final, NamedTuple

DIM: Final = "auto"
OPTIMISER: Final = "auto"
WORD_CLASSES: Final = "auto"
POLISH: Final = True
MIN_COUNT: Final = 1
SEED: Final = 0

TOLERANCE = 0.1
"""The paper's bound on the error of reconstructing a well-formed node's children."""

# On the full gradient each concept is a rival of every other, so time grows with the square of
# their number. Above the first bound the closed form is the default, and above the second L-BFGS
# gives way to Adam where steps are asked for.
MOST_CONCEPTS_FOR_MANY_RESTARTS = 200
MOST_CONCEPTS_FOR_THE_FULL_GRADIENT = 2000

# Adam, as tuned on generated arithmetic and on short sentences.
DIM_OF_ADAM = 128
STAGES_OF_ADAM = 5
RATE_TIMES_DIM = 0.13  # A step moves every weight alike, so its effect on a code grows with dim.
RATE_OF_WORDS = 0.01
LAST_SHARE_OF_THE_RATE = 0.1
EPOCHS_AVERAGED = 1
NEGATIVES = 256
SHARE_WELL_FORMED = 0.99  # Of the training trees. The worst few would make the tolerance lax.
_TREES_IN_A_MINIBATCH = 32
_FEWEST_STEPS_IN_AN_EPOCH = 24
_STEPS_IN_A_STAGE = 1200
_EPOCHS_OF_A_STAGE = (4, 30)  # The fewest and the most.

# The closed form.
LARGEST_DIM = 512  # Unless the user asks for more. The matrices grow with its square.
SPACING_OF_WORDS = 0.5  # Well above the tolerance, so that a well-formed tree decodes.
LEAST_LENGTH_IN_SPACINGS = 4
WORDS_AS_CONTEXTS = 50
HOLD_OUT_ONE_IN = 10
SLACK_ON_DEV = 0.02  # The share of held-out trees that more classes may cost.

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
    optimiser: str = "lbfgs"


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


def round_of_adam(dim: int | None) -> Round:
    """One run of sampled minibatches. No dimension makes it exact, so there is no series."""
    dim = dim or DIM_OF_ADAM
    return Round(dim, alpha=0.3, vector_decay=1, matrix_decay=1, restarts=1, optimiser="adam")


def batch_size(trees: int) -> int:
    """The trees in each of Adam's minibatches."""
    return min(math.ceil(trees / _FEWEST_STEPS_IN_AN_EPOCH), _TREES_IN_A_MINIBATCH)


def epochs_of_a_stage(steps_in_an_epoch: int) -> int:
    """For Adam, which needs about as many steps whatever the number of trees."""
    fewest, most = _EPOCHS_OF_A_STAGE
    return min(max(math.ceil(_STEPS_IN_A_STAGE / steps_in_an_epoch), fewest), most)


def _with_strong_decay(dim: int) -> Round:
    if dim < DIMENSIONS[0]:  # In so few dimensions it needs more luck.
        return Round(dim, alpha=0.7, vector_decay=1, matrix_decay=1, restarts=20)
    return Round(dim, alpha=0.3, vector_decay=0.3, matrix_decay=1, restarts=5)


def _with_weak_decay(dim: int, restarts: int) -> Round:
    return Round(dim, alpha=0.9, vector_decay=0.01, matrix_decay=0.01, restarts=restarts)
