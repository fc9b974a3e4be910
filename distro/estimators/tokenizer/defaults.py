"""The tokeniser's default settings and tuned numbers, all chosen on dev sets."""

from typing import Final

from distrolearn.estimators.epochs import AutoEpochs

LEARNER: Final = "svm"
EPOCHS: Final = "auto"
DROPOUT: Final = 0.2
SEED: Final = 0

AUTO_EPOCHS = AutoEpochs(effort=2000, fewest=4, most=12)
RATE = 0.1
_STEPS_OF_AN_EPOCH = 200
_SMALLEST_BATCH = 4
_LARGEST_BATCH = 256
# Multiplies the margin at a true sentence end. Those without a full stop are too often missed.
SENTENCE_COST = 1.3
LEAST_WEIGHT = 0.05  # Weaker features are dropped.
MOST_FEATURES = 250_000
# Training changes the gaps of one sentence in so many, to end a paragraph or to glue punctuation.
SENTENCES_OF_A_PARAGRAPH = 20
SENTENCES_PER_GLUED = 4
EXPANSION_SHARE = 0.1  # Of the time that training takes.

LONGEST_SENTENCE = 20_000
"""A sentence is ended with the token that takes it to so many graphemes."""
WINDOW = 1 << 17
"""Text is read so many characters at a time, which bounds memory."""
SITES_AT_ONCE = 1 << 12  # So that their keys stay in the cache.

# A feature settles a site if it had one label so often, and so many times more for each exception.
SCREEN_LEAST_COUNT = 60
SCREEN_ODDS = 400

# Saved models hold their own templates, so these may change.
SCREEN_TEMPLATES = (
    "shape-1 shape+1 usage-1 crossing-1",
    "shape-1 shape+1 usage+1 initial+2",
    "shape-2 shape-1 exact+1 crossing-2",
    "shape-2 shape-1 usage+1 shape+1",
    "word-1 shape-1 shape+1",
)
TEMPLATES = (
    "gap-1",
    "convention-1",
    "convention-1 shape-1",
    "convention-1 shape+1",
    # Words, or characters where nothing shows the words.
    "word-3",
    "word-2",
    "word-1",
    "word+1",
    "word+2",
    "exact-1",
    "exact+1",
    "word-3 word-2",
    "word-2 word-1",
    "word-1 word+1",
    "word+1 word+2",
    "word+2 word+3",
    "word-2 word-1 word+1",
    "word-1 word+1 word+2",
    "suffix-1 shape+1",
    "suffix-2 shape-1",
    "prefix+1 shape-1",
    "suffix+1 shape-1",
    # Shapes.
    "shape-1",
    "shape+1",
    "script-1 script+1",
    "size-1 size+1",
    "size-2 shape-1 initial+1",
    "size-1 shape+1 initial+2",
    "shape-2 shape-1 shape+1",
    "shape-1 shape+1 shape+2",
    "shape-3 shape-2 shape-1",
    "shape+1 shape+2 shape+3",
    "word-1 shape+1",
    "word-2 shape-1 initial+1",
    "shape-1 exact+1",
    "initial+1 word+2",
    # All that lies between two spaces.
    "run-1 initial+1",
    "rest-1",
    "run-1 rest-1",
    "run_shape-1 rest_shape-1",
    # The place in the paragraph.
    "depth-1 shape-1 initial+1",
    "remainder-1 shape-1 initial+1",
    "clause-1 shape-1 initial+1",
    "opener-1 shape-1 initial+1",
    # The lexicon.
    "usage+1 shape+1 shape-1",
    "usage-1 shape-1 shape+1",
    "usage-2 shape-2 shape-1",
    "usage+2 shape+2 shape+1",
    "ending-1 crossing-1 starting+1",
    "crossing-2 crossing-1 crossing+1",
    "crossing-1 shape-1 shape+1",
    "ending-2 starting-1 starting+2",
    "word-1 ending-1 crossing-1",
    "word+1 starting+1 crossing-1",
    "ending_tag-1 starting_tag+1 crossing-1 initial+1",
    "ending_tag-2 ending_tag-1 shape-1 initial+1",
    "starting_tag+1 starting_tag+2 shape-1 initial+1",
    "ending_tag-1 word+1 crossing-1",
    "word-1 starting_tag+1 crossing-1",
    # Whether a capital starts a sentence where no full stop says so.
    "usage+1 shape+1",
    "ending_tag-1 usage+1 initial+1",
    "starting_tag+1 starting_tag+2 initial+1",
    "ending_tag-1 exact+1",
    "clause-1 usage+1 initial+1",
)


def batch_size(sites: int) -> int:
    """Small data needs small batches to get enough steps."""
    return min(max(sites // _STEPS_OF_AN_EPOCH, _SMALLEST_BATCH), _LARGEST_BATCH)
