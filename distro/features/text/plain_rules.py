"""Unicode's conventions with finer tokens and warier sentences, as entities need them.

Saved models depend on these rules, so they may not change.
"""

import numpy as np

from distrolearn.base.compiling import in_place, phase
from distrolearn.base.types import BoolArray, ByteArray
from distrolearn.features.text import kinds
from distrolearn.features.text.conventions import JOIN, SENTENCE_END, TOKEN_END, conventional_label
from distrolearn.features.text.graphemes import BROKEN, GLUED, INSIDE, Graphemes, kind_at

# A letter of each script that has no spaces, or that glues particles to names as Korean does.
_UNSPACED_LETTERS = "一々あアー가กກកကꀀ"
_LONGEST_ABBREVIATION = 3  # As in "St. Louis" and "Mrs. Owl".


def plain_labels(graphemes: Graphemes) -> ByteArray:
    """(graphemes,): the label after each."""
    letters = kinds.code_points(_UNSPACED_LETTERS)
    unspaced = kinds.table_for(letters)[letters, kinds.CATEGORY]
    is_emoji_or_address = (graphemes.categories & kinds.KIND_MASK) >= kinds.EMOJI
    stands_alone = is_emoji_or_address | np.isin(graphemes.categories, unspaced, kind="sort")
    labels = np.empty(len(graphemes.gaps), np.uint8)
    _fill(graphemes, stands_alone, labels)
    return labels


@in_place
def _fill(text: Graphemes, stands_alone: BoolArray, labels: ByteArray) -> None:
    for left in range(len(labels)):
        if text.gaps[left] == BROKEN:
            label = SENTENCE_END
        elif text.gaps[left] == INSIDE:
            label = JOIN
        else:
            label = conventional_label(text, left)
            is_apart = stands_alone[left] or stands_alone[left + 1] or _is_at_a_link(text, left)
            parts_a_token = label == JOIN and is_apart
            goes_on = label == SENTENCE_END and _ends_abbreviation(text, left)
            if parts_a_token or goes_on:
                label = TOKEN_END
        labels[left] = label


@phase
def _is_at_a_link(text: Graphemes, left: int) -> bool:
    """Whether a word meets a hyphen or an apostrophe, as in "Paris-based" and "Owl's"."""
    near = min(kind_at(text, left), kind_at(text, left + 1))
    mark = max(kind_at(text, left), kind_at(text, left + 1))
    return near <= kinds.DIGIT and (mark == kinds.DASH or mark == kinds.APOSTROPHE)


@phase
def _ends_abbreviation(text: Graphemes, left: int) -> bool:
    """Whether this is a period after a short word with a capital."""
    if kind_at(text, left) != kinds.PERIOD:
        return False
    first = left
    while first > 0 and text.gaps[first - 1] == GLUED and kind_at(text, first - 1) <= kinds.DIGIT:
        first -= 1
        if left - first > _LONGEST_ABBREVIATION:
            return False
    return kind_at(text, first) == kinds.UPPER
