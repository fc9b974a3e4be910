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
# A fold's tagger only has to err as the final one does, which takes far fewer epochs.
FOLD_TAGGER_EPOCHS = AutoEpochs(effort=450, fewest=2, most=10)

# For showing progress: the front end's share of the time of training, and the shares within that.
FRONT_END_SHARE = 0.65
TAGGER_SHARE = 0.25
FOLD_TAGGERS_SHARE = 0.25
FIRST_PASSES_SHARE = 0.5

# The sieve.
LEAST_GOLD_SHARE = 0.001  # Of the arcs in a cell. The first pass finds hardly any that are rarer.
SIEVE_PRIOR_ARCS = 30  # A cell with so many arcs trusts its own share as much as the wider one.

# The first pass, and what it keeps.
FIRST_PASS_EPOCHS = 2
FIRST_PASS_BATCH_WORDS = 360
FIRST_PASS_TOLERANCE = 0.02  # Most arcs are hopeless, and not worth a step.
# This keeps 40% fewer arcs than training does, and moves LAS by about 0.1 either way.
LEAST_PROBABILITY_IN_PREDICTION = 0.025
# Saved parsers do not hold these three, so a change would alter their predictions.
REACH = 100  # No arc is longer, except the root's, so the arcs of a long sentence stay few.
MOST_HEADS = 8
LEAST_PROBABILITY = 0.005  # In training, and for a parser that was saved with no other.

# The second pass.
AUTO_EPOCHS = AutoEpochs(effort=1200, fewest=6, most=15)
BATCH_WORDS = 550  # Twice as many would suit threads better, and cost about 0.2 of LAS.
LEAST_GAIN = 3.0  # No feature sees that an arc crosses, and those that gain less are mostly wrong.
AUTO_DIMENSION = 16  # On Hungarian and French, 32 was no better.

# The ranks of the parts that read vectors of words, in each pass.
FIRST_PASS_RANK = 64
RANK = 128

# Learning rates: AdaGrad's in each pass, and its factors for the relations' weights and vectors.
FIRST_PASS_RATE = 0.15
RATE = 0.1
RELATION_RATE = 2.0
VECTOR_RATE = 0.2

# These bound the size of a model.
MOST_FIRST_PASS_ROWS = 1 << 20
MOST_ARC_ROWS = 1 << 22
MOST_SIBLING_ROWS = 1 << 21
LEAST_WEIGHT = 0.1


def batch_size(batch_words: int, sentences: int, words: int) -> int:
    """The sentences that hold about `batch_words`, or fewer, to give small data enough steps."""
    fewest_steps = 25
    return max(min(batch_words * sentences // words, sentences // fewest_steps), 1)
