"""The words of the training data, and the tags that each was seen with."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from distrolearn.base.arrays import ranges
from distrolearn.base.compiling import kernel
from distrolearn.base.types import Array
from distrolearn.features.hashing import GrowingTable, KeyTable, hash_strings, intern
from distrolearn.features.traits import Trait, character_table, describe

BOUNDARIES = b"\x02\0\x03\0"  # The words that stand before and after a sentence.
_NO_ENTRIES = np.empty((0, 4), np.int32)


@dataclass(frozen=True, eq=False)
class Lexicon:
    """Tag counts by word.

    Attributes:
        text: The words in UTF-8, commonest first, each followed by a NUL byte.
        counts: (pairs, 3) int32 of word, tag and how often they came together.
    """

    text: bytes = BOUNDARIES
    counts: Array = field(default_factory=lambda: np.empty((0, 3), np.int32))

    def __post_init__(self) -> None:
        counts = self.counts
        if not (self.text.startswith(BOUNDARIES) and self.text.endswith(b"\0")):
            raise ValueError("the lexicon's words are malformed")
        if counts.dtype != np.int32 or counts.shape[1:] != (3,):
            raise ValueError("the lexicon's counts are malformed")
        if counts.min(initial=0) < 0 or counts[:, 0].max(initial=0) >= len(self):
            raise ValueError("the lexicon counts a word that it lacks")

    def __len__(self) -> int:
        return self.text.count(b"\0")

    def __reduce__(self) -> tuple[Any, ...]:
        return Lexicon, (self.text, self.counts)

    @cached_property
    def table(self) -> KeyTable:
        """Numbers the words, by their `hash_strings` keys."""
        return KeyTable(hash_strings(self.text, len(self))[0])

    @cached_property
    def words(self) -> Array:
        """(words, 3): the start, stop and number of each, as `describe` takes them."""
        bounds = hash_strings(self.text, len(self))[1]
        return np.stack([bounds[:-1], bounds[1:] - 1, np.arange(len(self))], axis=1)

    @cached_property
    def entries(self) -> tuple[Array, Array, Array]:
        """What `describe` takes as its lexicon."""
        return self._entries(self.counts)

    def including(self, text: bytes, tags: Array) -> tuple["Lexicon", Array]:
        """This lexicon with more tokens counted, and each token's word (tokens,) in it."""
        known = len(self)
        types, others = intern(text, len(tags), self.table.slots, known)
        spans = np.concatenate([self.words[:, :2], others[:, :2] + len(self.text)])
        counts = np.concatenate([self.counts, _count(types, tags)])
        frequency = np.bincount(counts[:, 0], counts[:, 2], len(spans)).astype(float)
        frequency[:2] = np.inf
        order = np.argsort(-frequency, kind="stable")
        places = np.argsort(order).astype(np.int32)
        counts[:, 0] = places[counts[:, 0]]
        starts, stops = spans[order].T
        characters = np.frombuffer(self.text + text, np.uint8)[ranges(starts, stops + 1 - starts)]
        return Lexicon(characters.tobytes(), _count(*counts.T)), places[types]

    def entries_without(self, types: Array, tags: Array, bounds: Array) -> Iterator[Any]:
        """For each run of tokens between `bounds`, the entries as if it had not been seen.

        Trained on these, a model learns how far the lexicon can be trusted on new text.
        """
        keys = _pair_keys(self.counts[:, 0], self.counts[:, 1])
        for start, stop in pairwise(bounds):
            own, counts = _count(types[start:stop], tags[start:stop]), self.counts.copy()
            counts[keys.searchsorted(_pair_keys(own[:, 0], own[:, 1])), 2] -= own[:, 2]
            yield self._entries(counts)

    @cached_property
    def _groups(self) -> tuple[Array, Array, Array]:
        """Each word's lower-case group, the order of `counts` by group and tag, and the slots."""
        template = np.array([[0, Trait.LOWER, 0]], np.int64)
        nothing = (_NO_ENTRIES, _NO_ENTRIES, KeyTable().slots)
        keys = describe(self.text, self.words, template, 0, character_table(), nothing, False)[2]
        table = GrowingTable(KeyTable())
        groups = table.add(keys.ravel())
        order = np.argsort(_pair_keys(groups[self.counts[:, 0]], self.counts[:, 1]))
        return groups, order, table.table().slots

    def _entries(self, counts: Array) -> tuple[Array, Array, Array]:
        groups, order, slots = self._groups
        lower = counts.take(order, 0)
        lower[:, 0] = groups[lower[:, 0]]
        return _summarise(counts, len(groups)), _summarise(lower, len(groups)), slots


def _pair_keys(words: Array, tags: Array) -> Array:
    keys: Array = words.astype(np.int64) << 32 | tags
    return keys


def _count(words: Array, tags: Array, amounts: Array | None = None) -> Array:
    """(pairs, 3) of word, tag and total, in order. A negative tag is not counted."""
    keys = _pair_keys(words, tags)[tags >= 0]
    if amounts is None:
        keys, totals = np.unique(keys, return_counts=True)
    else:
        keys, places = np.unique(keys, return_inverse=True)
        totals = np.bincount(places, amounts)
    return np.stack([keys >> 32, keys & 0xFFFFFFFF, totals], axis=1).astype(np.int32)


@kernel
def _summarise(counts: Array, size: int) -> Array:
    """(words, 4): the three commonest tags that have a tenth of a word's uses, or -1; its rarity.

    `counts` is in order of word and tag, and may repeat a pair.
    """
    entries, tops = np.full((size, 4), -1, np.int32), np.zeros(3, np.int64)
    total, amount = 0, 0
    for row in range(len(counts)):
        word, tag = counts[row, 0], counts[row, 1]
        total, amount = total + counts[row, 2], amount + counts[row, 2]
        ends_word = row + 1 == len(counts) or counts[row + 1, 0] != word
        if ends_word or counts[row + 1, 1] != tag:
            for place in range(3):
                if amount > tops[place]:
                    amount, tops[place] = tops[place], amount
                    tag, entries[word, place] = entries[word, place], tag
            amount = 0
        if ends_word:
            for place in range(3):
                if place and 10 * tops[place] < total:
                    entries[word, place] = -1
                tops[place] = 0
            entries[word, 3], total = (total > 1) + (total > 4), 0
    return entries
