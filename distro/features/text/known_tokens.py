"""The tokens of a treebank, as evidence of where others end."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from distrolearn.base.compiling import in_place, phase
from distrolearn.base.types import ByteArray, IntArray, LabelIds
from distrolearn.features.hashing import GrowingTable, KeyTable, Slots, mix, number_of
from distrolearn.features.text import kinds
from distrolearn.features.text.conventions import JOIN, SENTENCE_END
from distrolearn.features.text.junctions import MAY_JOIN
from distrolearn.features.text.pieces import (
    CROSSING,
    ENDING,
    ENDING_TAG,
    INITIAL,
    STARTING,
    STARTING_TAG,
    USAGE,
    WORD,
    Pieces,
    Traits,
)

LONGEST = 8
"""The most pieces in a token that is kept."""

# Each fold of the training text sees only the tokens of the others, as new text would.
_FOLDS = 15
_ALL_FOLDS = 2**_FOLDS - 1
# How a token was used. A capital tells something only inside a sentence.
_ANYHOW, _IN_LOWER_CASE, _WITH_CAPITAL, _OPENING = _USES = range(4)
_LONGEST_TOLD = 5  # Longer matches are too few to tell apart.
_SEED = np.uint64(1)


@dataclass(frozen=True, eq=False)
class KnownTokens:
    """Tokens, and their beginnings, by the words of their pieces.

    Args:
        folds: (keys, uses) int16, with a bit for each fold in which the token was used so.
        tags: (keys,) uint8, each token's commonest part of speech.
    """

    table: KeyTable
    folds: IntArray
    tags: ByteArray

    def __post_init__(self) -> None:
        count = len(self.table)
        folds_fit = self.folds.dtype == np.int16 and self.folds.shape == (count, len(_USES))
        if not folds_fit or self.tags.dtype != np.uint8 or self.tags.shape != (count,):
            raise ValueError("its known tokens are malformed")

    @classmethod
    def learn(cls, traits: Traits, labels: LabelIds, tags: ByteArray) -> Self:
        """From the traits of some pieces, the label after each, and the tags of tokens' lasts."""
        lasts = np.flatnonzero(labels != JOIN)
        firsts = np.append(0, lasts[:-1] + 1)
        is_short = lasts - firsts < LONGEST
        firsts = firsts[is_short]
        lasts = lasts[is_short]

        table = GrowingTable(KeyTable())
        keys = np.full(len(firsts), _SEED)
        numbers = np.empty(len(firsts), np.int64)
        for depth in range(LONGEST):
            (longer,) = np.nonzero(firsts + depth <= lasts)
            keys[longer] = mix(keys[longer], traits[firsts[longer] + depth, WORD])
            numbers[longer] = table.add(keys[longer])

        opens = labels[firsts - 1] == SENTENCE_END  # The last label stands in for the first.
        initials = traits[firsts, INITIAL]
        uses = {
            _ANYHOW: np.ones(len(firsts), np.bool_),
            _IN_LOWER_CASE: initials == kinds.LOWER,
            _WITH_CAPITAL: (initials == kinds.UPPER) & ~opens,
            _OPENING: opens,
        }
        own_folds = _own_folds(len(labels))[firsts]
        folds = np.zeros((len(table), len(_USES)), np.int16)
        for use, is_so in uses.items():
            np.bitwise_or.at(folds[:, use], numbers[is_so], own_folds[is_so])
        return cls(table.table(), folds, _commonest_tags(numbers, tags[lasts], len(table)))

    def describe(self, pieces: Pieces, *, jackknife: bool = False) -> None:
        """Fill in the traits that come from a lexicon. Jackknife those that it was learned from."""
        visible = np.full(len(pieces.traits), _ALL_FOLDS, np.int16)
        if jackknife:
            visible ^= _own_folds(len(visible))
        _match(self.table.slots, self.folds, self.tags, visible, pieces)


def _commonest_tags(numbers: IntArray, tags: ByteArray, count: int) -> ByteArray:
    """(count,): for each number, the tag that most often goes with it."""
    counts = np.zeros((count, int(tags.max(initial=0)) + 1), np.int32)
    np.add.at(counts, (numbers, tags), 1)
    return counts.argmax(1).astype(np.uint8)  # type: ignore[no-any-return]


def _own_folds(pieces: int) -> IntArray:
    """(pieces,) int16: the bit of each one's fold. Folds are stretches, since topics are too."""
    return (1 << np.arange(pieces) * _FOLDS // pieces).astype(np.int16)


@in_place
def _match(
    slots: Slots, folds: IntArray, tags: ByteArray, visible: IntArray, pieces: Pieces
) -> None:
    traits = pieces.traits
    for first in range(len(traits)):
        key = _SEED
        for last in range(first, min(first + LONGEST, len(traits))):
            key = mix(key, traits[last, WORD])
            number = number_of(slots, key)
            if number < 0:
                break
            if folds[number, _ANYHOW] & visible[first]:
                _note_match(traits, first, last, tags[number])
                if last == first:
                    traits[first, USAGE] = _usage(folds[number], visible[first])
            if not pieces.possible[last] & MAY_JOIN:
                break


@phase
def _note_match(traits: Traits, first: int, last: int, tag: int) -> None:
    """Matches come in the order of their first pieces, and then of their lengths."""
    length = np.uint32(min(last + 1 - first, _LONGEST_TOLD))
    traits[first, STARTING] = length
    traits[first, STARTING_TAG] = tag
    if not traits[last, ENDING]:
        traits[last, ENDING] = length
        traits[last, ENDING_TAG] = tag
    for piece in range(first, last):
        traits[piece, CROSSING] = max(traits[piece, CROSSING], length)


@phase
def _usage(folds: IntArray, visible: int) -> int:
    """For each use, whether it was seen in no fold, in one or in more."""
    usage = 0
    for use in range(len(folds)):
        seen = folds[use] & visible
        usage = 3 * usage + (seen != 0) + (seen & (seen - 1) != 0)
    return usage
