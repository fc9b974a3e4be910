"""The tagger's default settings and tuned numbers, all chosen on dev sets.

The command line reads them for its help, so this module imports nothing heavy.
"""

import math
from typing import Final

from distrolearn.estimators.epochs import AutoEpochs

DIM: Final = "auto"
LEARNER: Final = "auto"
ORDER: Final = 1
EPOCHS: Final = "auto"
COMPOSE: Final = "auto"
NUCLEAR: Final = 0.01
SPANS: Final = "auto"
SEED: Final = 0
CONTEXTS: Final = ("document",)
UNLABELLED_IN_FILES: Final = "_"  # In Python, None stands for no tag.

# The loss.
MOST_STATES_FOR_A_CRF = 100  # Marginals cost the square of the labels, and pruned Viterbi does not.
DROPOUT = 0.25
MARGIN = 5.0
L2_FOR_A_CRF = 1.5
L2_WITH_A_TRANSFORMER = 0.1  # Its states have small values, and so need large weights.

# Users write far fewer features than the templates make, and none can stand in for another. So
# none is dropped, and each needs a larger weight: less stands in its way, and it grows for longer.
# `benchmarks/own_features.py` gives the scores on which these were chosen.
DROPOUT_FOR_OWN_FEATURES = 0.0
MARGIN_FOR_OWN_FEATURES = 3.0
FEWEST_EPOCHS_FOR_OWN_FEATURES = 10
# Long steps, heavily damped: a common feature, such as a capital, soon outgrows the damping, and a
# rare one never does. Equal steps would let the words of training explain all, and miss new names.
EMISSION_RATE_FOR_OWN_FEATURES = 16.0
TRANSITION_RATE_FOR_OWN_FEATURES = 4.0  # At either order, since the damping holds them back too.
EMISSION_RATE_OF_AN_UPDATE_ON_OWN_FEATURES = 2.0  # It has those larger weights to overcome.
# A step moves a token's score by all its features together, so these count for each one of them.
DAMPING_PER_OWN_FEATURE = 12.0
L2_PER_OWN_FEATURE = 0.04
MOST_OWN_FEATURES_COUNTED = 40  # With so many, the decay is about that of the built-in ones.

WORDS_AROUND = 8  # With context, a name also reads so many on each side in its sentence.

# The search at order 2.
MOST_LABELS_FOR_EXACT_ORDER_2 = 64
CANDIDATES_AT_ORDER_2 = 8

# Learning rates. Dense vectors have unit length, so each of their values is far below a sparse one.
EMISSION_RATES = {"sparse": 1.0, "dense": 8.0, "word_vectors": 8.0}
# Word pieces must learn fast to find names before sparse features have fitted those of training.
# Other tags, of which every token teaches, are the worse for such long steps.
PIECE_RATE_FOR_SPANS = 8.0
PIECE_RATE = 1.2
GAZETTEER_RATE = 2.0
CONTEXT_RATE = 2.0
WORDS_AROUND_RATE = 2.0
TRANSFORMER_RATE = 8.0
# Sparse features would fit the training words first, and leave the states little to learn.
SPARSE_RATE_BESIDE_A_TRANSFORMER = 0.2
SECOND_ORDER_RATE = 0.3
RATE = 0.45
DAMPING = 1.0
_LARGEST_BATCH = 256
# Fresh accumulators take full steps, with which an update would wipe out what is already learned.
RATE_OF_AN_UPDATE = 0.15
DAMPING_OF_AN_UPDATE = 4.0

# A smaller update keeps the old temperature, which a few sentences would only make worse.
TOKENS_TO_RECALIBRATE = 40_000

# On this much text, a CRF learns coarse tags as well from three epochs of smaller batches as from
# four of the usual ones. The bound is the size of the two corpora on which that was found.
TOKENS_FOR_A_SHORT_SCHEDULE = 200_000
EPOCHS_OF_A_SHORT_SCHEDULE = 3
LARGEST_BATCH_OF_A_SHORT_SCHEDULE = 160


def epochs_with_context(epochs: int) -> int:
    """The other features learn less from each epoch, since context explains much away."""
    return epochs * 3 // 2


def are_coarse(labels: int, *, spans: bool) -> bool:
    """Whether the tags are as few as parts of speech, and stand alone."""
    return labels <= 20 and not spans


def auto_epochs(*, coarse: bool) -> AutoEpochs:
    """Coarse tags settle sooner than fine ones or spans."""
    return AutoEpochs(effort=2000 if coarse else 2900, fewest=4, most=20)


def batch_size(sentences: int, labels: int) -> int:
    """Small data needs small batches to get enough steps, but a step costs the labels squared."""
    transitions_an_epoch = 6e7
    fewest_steps = 10
    most_steps = 60
    affordable_steps = int(transitions_an_epoch / max(labels, 1) ** 2)
    steps = min(max(affordable_steps, fewest_steps), most_steps)
    return min(max(sentences // steps, 1), _LARGEST_BATCH)


def batch_size_for_own_features(sentences: int, labels: int) -> int:
    """Long steps need fewer batches, and on little text their number sets the time of training."""
    return max(batch_size(sentences, labels), min(round(math.sqrt(sentences)), _LARGEST_BATCH))


def tolerance_for_a_crf(tokens: int, *, spans: bool) -> float:
    """The more tokens there are, the less is learned from those that are nearly right.

    Spans are the exception: few tokens lie in one, however many there are.
    """
    per_token = 1e-6
    least = 0.05
    most = 0.2
    return least if spans else min(max(per_token * tokens, least), most)


def vector_rate(dimension: int) -> float:
    """The fewer dimensions there are, the further vectors must move from their random start."""
    return max(0.15, 4 / max(dimension, 1))


def span_cost(odds_against: float) -> float:
    """The cost of missing a token of a span, given how many lie outside for each one inside.

    Where spans are rare, the fewest wrong tokens come of finding none, which F1 punishes.
    """
    damping_power = 0.4
    highest_cost = 5
    return float(min(max(odds_against**damping_power, 1), highest_cost))


def most_features(tokens: int) -> int:
    """How many to keep. Most are met once and barely move, so about one a token is enough."""
    return max(int(1.08 * tokens), 150_000)
