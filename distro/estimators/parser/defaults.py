"""The parser's default settings and tuned numbers, all chosen on dev sets.

The command line reads them for its help, so this module imports nothing heavy.
"""

from typing import Final

from distrolearn.estimators.epochs import AutoEpochs

DIM: Final = "auto"
LEARNER: Final = "svm"
EPOCHS: Final = "auto"
DROPOUT: Final = 0.2
SEED: Final = 0
LABEL: Final = "upos+feats"  # Morphology says much about syntax.

MOST_WORDS = 2000  # Search takes memory that grows with the square of a sentence's length.

# Jackknifing.
FOLDS = 4
LONGEST_TAG_VECTOR = 32  # Longer ones take more time and give no better trees.
# Shares of the time that training takes, for showing progress.
TAGGERS_SHARE = 0.3
FIRST_PASSES_SHARE = 0.4

# The first pass, and what it keeps.
FIRST_PASS_EPOCHS = 2
FIRST_PASS_TOLERANCE = 0.005  # Most arcs are hopeless, and not worth a step.
REACH = 100  # No arc is longer, except the root's, so the arcs of a long sentence stay few.
MOST_HEADS = 8
LEAST_PROBABILITY = 0.005

# The second pass.
AUTO_EPOCHS = AutoEpochs(effort=1200, fewest=6, most=15)
AUTO_DIMENSION = 16  # On Hungarian and French, 32 was no better.

# Learning rates: AdaGrad's, and what multiplies it for the relations' weights and vectors.
RATE = 0.1
RELATION_RATE = 2.0
VECTOR_RATE = 0.2

# These bound the size of a model.
MOST_FIRST_PASS_ROWS = 1 << 21
MOST_ARC_ROWS = 1 << 22
MOST_SIBLING_ROWS = 1 << 21
LEAST_WEIGHT = 0.1


def batch_size(sentences: int) -> int:
    """Small data needs small batches to get enough steps."""
    return min(max(sentences // 25, 1), 16)
