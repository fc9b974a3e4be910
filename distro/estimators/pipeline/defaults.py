"""The pipeline's default settings and tuned numbers, all chosen on dev sets.

The command line reads them for its help, so this module imports nothing heavy.
"""

from typing import Final

from distrolearn.estimators.epochs import AutoEpochs

STAGE: Final = "auto"
SEED: Final = 0

STAGES: Final = ("tokenizer", "tagger", "lemmatizer", "parser", "recognizer")
"""In the order in which they run."""

EVIDENCE: Final = {
    "context": ("recognizer",),
    "gazetteer": ("recognizer",),
    "word_vectors": ("tagger", "parser", "recognizer"),
    "transformer": ("tagger", "parser", "recognizer"),
}
"""The stages that read each further kind of evidence, where they are "auto"."""

MOST_WORDS = 500  # Of a sentence that is analysed whole. Search takes the square of it in memory.
WORDS_AT_ONCE = 1 << 13

# The built-in tagger. With the 16 that UPOS takes, these dimensions fill whole SIMD vectors.
FINE_DIMENSION = 48
MOST_FINE_TAGS = 2000  # Time and memory grow with their square, and rarer ones are hardly ever won.
COARSE_EPOCHS = AutoEpochs(effort=2900, fewest=4, most=20)
COARSE_WEIGHT = 2.0  # From 1 to 4 it makes little difference.
COARSE_SHARE = 0.25  # Of the tagger's time.
TEMPERATURE = 1.4  # For a tagger that has no dev set. Those of five treebanks gave 1.2 to 3.9.

# A column that fewer of the tagged words have is not learned, since it would leave only those few
# to learn the other columns from.
LEAST_SHARE_WITH_A_COLUMN = 0.5

# For showing progress: what each step takes of the time of training.
SHARES = {
    "tokenizer": 0.15,
    "tagger": 0.2,
    "lemmatizer": 0.1,
    "jackknifing": 0.1,
    "parser": 0.45,
    "recognizer": 0.15,
}
