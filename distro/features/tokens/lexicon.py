"""The words of the training data, and the tags that each was seen with."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from distrolearn.base.compiling import in_place, phase
from distrolearn.base.types import IntArray
from distrolearn.features.hashing import (
    GrowingTable,
    KeyTable,
    Slots,
    first_uses,
    hash_strings,
    intern,
)
from distrolearn.features.packing import pack_strings, select_packed
from distrolearn.features.traits import MOST_TAGS, RARITY, Entries, Trait, spelling_keys

BOUNDARIES = b"\x02\0\x03\0"  # The words that stand before and after a sentence.
BEFORE, AFTER = range(2)  # Their numbers in every lexicon.
BOUNDARY_WORDS = 2

_WORD, _TAG, _USES = range(3)  # The columns of the counts.
_MINOR_TAG = 10  # A tag with under a tenth of a word's uses is taken for noise.
_FEW_USES = 4
_TAG_BITS = 32  # A word and a tag share one int64.


class _LowerCaseGroups(NamedTuple):
    """The words that differ only in case.

    Attributes:
        of_word: (words,): the group of each.
        order: (pairs,): sorts the lexicon's counts by group and tag.
        slots: The table that numbers the groups.
    """

    of_word: IntArray
    order: IntArray
    slots: Slots


@dataclass(frozen=True, eq=False)
class Lexicon:
    """Tag counts by word.

    Attributes:
        text: The words in UTF-8, commonest first, each followed by a NUL byte.
        counts: (pairs, 3) int32 of word, tag and how often they came together, in that order.
    """

    text: bytes = BOUNDARIES
    counts: IntArray = field(default_factory=lambda: np.empty((0, 3), np.int32))

    def __post_init__(self) -> None:
        counts = self.counts
        if not (self.text.startswith(BOUNDARIES) and self.text.endswith(b"\0")):
            raise ValueError("the lexicon's words are malformed")
        if counts.dtype != np.int32 or counts.shape[1:] != (3,):
            raise ValueError("the lexicon's counts are malformed")
        if counts.min(initial=0) < 0 or counts[:, _WORD].max(initial=0) >= len(self):
            raise ValueError("the lexicon counts a word that it lacks")

    def __len__(self) -> int:
        return self.text.count(b"\0")

    def __contains__(self, word: str) -> bool:
        keys, _ = hash_strings(pack_strings([word]), 1)
        return bool(self.table.find(keys)[0] >= 0)

    def __reduce__(self) -> tuple[type, tuple[bytes, IntArray]]:
        return Lexicon, (self.text, self.counts)

    @cached_property
    def table(self) -> KeyTable:
        """Numbers the words, by their `hash_strings` keys."""
        keys, _ = hash_strings(self.text, len(self))
        return KeyTable(keys, exact=True)

    @cached_property
    def words(self) -> IntArray:
        """(words, 3): the start, stop and row of each, as `describe` takes them."""
        _, bounds = hash_strings(self.text, len(self))
        return np.stack([bounds[:-1], bounds[1:] - 1, np.arange(len(self))], axis=1)

    @cached_property
    def uses(self) -> IntArray:
        """(words,): how often training had each."""
        return np.bincount(self.counts[:, _WORD], self.counts[:, _USES], len(self)).astype(np.int64)

    @cached_property
    def entries(self) -> Entries:
        """What `describe` takes as its lexicon."""
        return self._entries(self.counts)

    def including(self, text: bytes, tags: IntArray) -> tuple["Lexicon", IntArray]:
        """This lexicon with more tokens counted, and each token's word (tokens,) in it."""
        known = len(self)
        types, new_words = intern(text, len(tags), self.table.slots, known)
        words = self.text + select_packed(text, first_uses(types, known))
        counts = np.concatenate([self.counts, _count(types, tags)])

        # Renumber the words, commonest first.
        uses = np.bincount(counts[:, _WORD], counts[:, _USES], known + len(new_words)).astype(float)
        uses[:BOUNDARY_WORDS] = np.inf
        order = np.argsort(-uses, kind="stable")
        places = np.argsort(order).astype(np.int32)
        counts = _count(places[counts[:, _WORD]], counts[:, _TAG], counts[:, _USES])
        return Lexicon(select_packed(words, order), counts), places[types]

    def entries_without(
        self, types: IntArray, tags: IntArray, bounds: IntArray
    ) -> Iterator[Entries]:
        """For each run of tokens between `bounds`, the entries as if it had not been seen.

        Trained on these, a model learns how far the lexicon can be trusted on new text.
        """
        keys = _pair_keys(self.counts[:, _WORD], self.counts[:, _TAG])
        for start, stop in pairwise(bounds):
            own = _count(types[start:stop], tags[start:stop])
            rows = keys.searchsorted(_pair_keys(own[:, _WORD], own[:, _TAG]))
            counts = self.counts.copy()
            counts[rows, _USES] -= own[:, _USES]
            yield self._entries(counts)

    @cached_property
    def _groups(self) -> _LowerCaseGroups:
        table = GrowingTable(KeyTable())
        groups = table.add(spelling_keys(self.text, [(Trait.LOWER, 0)]).ravel())
        order = np.argsort(_pair_keys(groups[self.counts[:, _WORD]], self.counts[:, _TAG]))
        return _LowerCaseGroups(groups, order, table.table().slots)

    def _entries(self, counts: IntArray) -> Entries:
        """The entries for counts that have the same rows as the lexicon's own."""
        groups = self._groups
        by_group = counts.take(groups.order, 0)
        by_group[:, _WORD] = groups.of_word[by_group[:, _WORD]]
        size = len(groups.of_word)
        return Entries(_summarise(counts, size), _summarise(by_group, size), groups.slots)


def _pair_keys(words: IntArray, tags: IntArray) -> IntArray:
    """One number for each word and tag, which sorts by word and then by tag."""
    return words.astype(np.int64) << _TAG_BITS | tags


def _count(words: IntArray, tags: IntArray, uses: IntArray | None = None) -> IntArray:
    """(pairs, 3) of word, tag and total uses, in order. A negative tag is not counted."""
    keys = _pair_keys(words, tags)[tags >= 0]
    if uses is None:
        keys, totals = np.unique(keys, return_counts=True)
    else:
        keys, places = np.unique(keys, return_inverse=True)
        totals = np.bincount(places, uses)
    counted_words, counted_tags = np.divmod(keys, 1 << _TAG_BITS)
    return np.stack([counted_words, counted_tags, totals], axis=1).astype(np.int32)


def _summarise(counts: IntArray, size: int) -> IntArray:
    """(words, 4): each word's commonest tags, or -1, and its RARITY.

    `counts` is in order of word and tag, and may repeat a pair.
    """
    entries = np.full((size, RARITY + 1), -1, np.int32)
    _fill_entries(counts, np.zeros(MOST_TAGS, np.int64), entries)
    return entries


@in_place
def _fill_entries(counts: IntArray, ranked_uses: IntArray, entries: IntArray) -> None:
    """`ranked_uses` (MOST_TAGS,) zeros is room for those of the tags in the entry at hand."""
    word_uses = 0
    tag_uses = 0
    for row in range(len(counts)):
        word, tag = counts[row, _WORD], counts[row, _TAG]
        word_uses += counts[row, _USES]
        tag_uses += counts[row, _USES]
        ends_word = row + 1 == len(counts) or counts[row + 1, _WORD] != word
        if ends_word or counts[row + 1, _TAG] != tag:
            _rank_tag(entries, word, ranked_uses, tag, tag_uses)
            tag_uses = 0
        if ends_word:
            for place in range(MOST_TAGS):
                if place > 0 and _MINOR_TAG * ranked_uses[place] < word_uses:
                    entries[word, place] = -1
                ranked_uses[place] = 0
            entries[word, RARITY] = _rarity(word_uses)
            word_uses = 0


@phase
def _rarity(uses: int) -> int:
    """0 for a word that was seen once, 1 for a few times, and 2 for more."""
    if uses <= 1:
        return 0
    return 1 if uses <= _FEW_USES else 2


@phase
def _rank_tag(entries: IntArray, word: int, ranked_uses: IntArray, tag: int, uses: int) -> None:
    """Put a tag in its place among a word's commonest, and move the rarer ones down."""
    for place in range(MOST_TAGS):
        if uses > ranked_uses[place]:
            uses, ranked_uses[place] = ranked_uses[place], uses
            tag, entries[word, place] = entries[word, place], tag
