"""The lemmatiser's default settings and tuned numbers, all chosen on dev sets.

They suit gold tags in training, which is what a pipeline should give it. Jackknifed ones put the
tagger's mistakes into the lexicon, and did worse on all treebanks but a very small one.
"""

from typing import Final

from distrolearn.estimators.epochs import AutoEpochs

DIM: Final = 16
COMPOSE: Final = True
EPOCHS: Final = "auto"
DROPOUT: Final = 0.25
SEED: Final = 0

AUTO_EPOCHS = AutoEpochs(effort=500, fewest=3, most=10)  # The size is the number of distinct words.
MARGIN = 2.0
L2 = 1.0
RATE = 0.3
VECTOR_RATE = 0.3
_STEPS_IN_AN_EPOCH = 50
_LARGEST_BATCH = 256

# A word that training had so often, and always with one lemma, takes it under any tags.
USES_TO_SETTLE_A_WORD = 3
LONGEST_WORD = 100  # A longer one that the lexicon lacks is its own lemma.
WORDS_AT_ONCE = 1024  # Bounds the memory that their candidates' features take.


def batch_size(words: int) -> int:
    """Small data needs small batches to get enough steps."""
    return min(max(words // _STEPS_IN_AN_EPOCH, 1), _LARGEST_BATCH)
