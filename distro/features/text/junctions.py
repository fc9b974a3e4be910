"""Which labels are possible after each grapheme, so that a model scores only the open questions.

A junction's type is the categories on its two sides and the gap between. Training counts the
labels of each type. One that it never met, as in another script, is labelled by convention.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from distrolearn.base.compiling import in_place, phase
from distrolearn.base.types import BoolArray, ByteArray, IntArray, Keys, LabelIds
from distrolearn.features.hashing import GrowingTable, Key, KeyTable, Slots, mix, number_of
from distrolearn.features.text import kinds
from distrolearn.features.text.conventions import LABELS, conventional_label, kind_beyond
from distrolearn.features.text.graphemes import BROKEN, GLUED, INSIDE, Graphemes, kind_at

# A set of labels has a bit for each.
MAY_JOIN, MAY_END_TOKEN, MAY_END_SENTENCE = (1 << label for label in range(len(LABELS)))
_MAY_CUT = MAY_END_TOKEN | MAY_END_SENTENCE

_LEAST_SHARE = 0.005  # A type rules out a label that is rarer than this,
_LEAST_CONTEXT_SHARE = 0.1  # except between four graphemes where it is as common as this.
_LEAST_COUNT = 2
_ENOUGH = 30  # Fewer junctions of a type are no reason to rule out what Unicode suggests.


@dataclass(frozen=True, eq=False)
class Junctions:
    """The sets of labels (keys,) uint8 that are possible at each type, and at some contexts too."""

    types: KeyTable
    by_type: ByteArray
    contexts: KeyTable
    by_context: ByteArray

    def __post_init__(self) -> None:
        for table, sets in ((self.types, self.by_type), (self.contexts, self.by_context)):
            are_sets = sets.dtype == np.uint8 and ((sets > 0) & (sets < 1 << len(LABELS))).all()
            if sets.shape != (len(table),) or not are_sets:
                raise ValueError("its junctions are malformed")

    @classmethod
    def learn(cls, graphemes: Graphemes, labels: LabelIds) -> Self:
        """From the label (graphemes,) after each grapheme."""
        type_keys, context_keys = np.empty((2, len(labels)), np.uint64)
        defaults = np.empty(len(labels), np.uint8)
        _describe(graphemes, type_keys, context_keys, defaults)
        is_free = defaults > 0
        labels = labels[is_free]

        types, type_numbers, counts = count_labels(type_keys[is_free], labels)
        totals = counts.sum(1, keepdims=True)
        by_type = _as_sets(counts >= _LEAST_SHARE * totals)
        is_rare = totals[type_numbers, 0] < _ENOUGH
        np.bitwise_or.at(by_type, type_numbers[is_rare], defaults[is_free][is_rare])

        contexts, context_numbers, counts = count_labels(context_keys[is_free], labels)
        least = np.maximum(_LEAST_CONTEXT_SHARE * counts.sum(1, keepdims=True), _LEAST_COUNT)
        by_context = _as_sets(counts >= least)
        adds_label = (by_context[context_numbers] & ~by_type[type_numbers]) != 0
        is_exception = np.zeros(len(contexts), np.bool_)
        is_exception[context_numbers[adds_label]] = True
        return cls(types, by_type, contexts.keeping(is_exception), by_context[is_exception])

    def possible(self, graphemes: Graphemes) -> ByteArray:
        """(graphemes,): the set of labels that may follow each."""
        sets = np.empty(len(graphemes.gaps), np.uint8)
        _fill(graphemes, self.types.slots, self.by_type, self.contexts.slots, self.by_context, sets)
        return sets


def as_masks(sets: ByteArray) -> BoolArray:
    """(sets,) to (sets, labels)."""
    return np.unpackbits(sets[:, None], axis=1, count=len(LABELS), bitorder="little").view(np.bool_)


def _as_sets(masks: BoolArray) -> ByteArray:
    return np.packbits(masks, axis=1, bitorder="little")[:, 0]


def count_labels(keys: Keys, labels: LabelIds) -> tuple[KeyTable, IntArray, IntArray]:
    """The distinct keys, each key's number, and the counts (distinct keys, labels)."""
    table = GrowingTable(KeyTable())
    numbers = table.add(keys)
    counts = np.bincount(numbers * len(LABELS) + labels, minlength=len(table) * len(LABELS))
    return table.table(), numbers, counts.reshape(-1, len(LABELS))


@in_place
def _describe(text: Graphemes, types: Keys, contexts: Keys, defaults: ByteArray) -> None:
    """A junction that is the same in every language has the default 0, and no keys."""
    for left in range(len(defaults)):
        defaults[left] = 0
        if not _universal(text, left):
            types[left] = _type(text, left)
            contexts[left] = _context(text, left)
            defaults[left] = 1 << conventional_label(text, left)


@in_place
def _fill(
    text: Graphemes,
    types: Slots,
    by_type: ByteArray,
    contexts: Slots,
    by_context: ByteArray,
    sets: ByteArray,
) -> None:
    for left in range(len(sets)):
        labels = _universal(text, left)
        if not labels:
            number = number_of(types, _type(text, left))
            labels = by_type[number] if number >= 0 else 1 << conventional_label(text, left)
            number = number_of(contexts, _context(text, left))
            if number >= 0:
                labels |= by_context[number]
            if max(kind_at(text, left), kind_at(text, left + 1)) >= kinds.EMOJI:
                labels = (labels & _MAY_CUT) or MAY_END_TOKEN  # Emoji and addresses stand alone.
        sets[left] = labels


@phase
def _universal(text: Graphemes, left: int) -> int:
    """The labels of a junction that no treebank may overrule, or 0."""
    if text.gaps[left] == BROKEN:
        return MAY_END_SENTENCE
    return MAY_JOIN if text.gaps[left] == INSIDE else 0


@phase
def _type(text: Graphemes, left: int) -> Key:
    setting = kind_beyond(text, left) if text.gaps[left] == GLUED else -1
    return mix(mix(setting, text.categories[left]), text.categories[left + 1])


@phase
def _context(text: Graphemes, left: int) -> Key:
    """Two graphemes on each side, or one and the gap beside it."""
    before = text.folded[left - 1] if left > 0 and text.gaps[left - 1] == GLUED else 0
    after = text.folded[left + 2] if text.gaps[left + 1] == GLUED else 0
    first_pair = (before << 32) + text.folded[left]
    second_pair = (after << 32) + text.folded[left + 1]
    return mix(mix(text.gaps[left], first_pair), second_pair)
