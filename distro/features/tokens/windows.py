"""From word types to tokens: each token's window of bundles, and its features that join words."""

from typing import NamedTuple

import numpy as np

from distrolearn.base.compiling import inlined, kernel
from distrolearn.base.types import Array, IntArray, Keys
from distrolearn.features.hashing import Slots, find, intern, mix
from distrolearn.features.tokens.lexicon import AFTER, BEFORE
from distrolearn.features.tokens.templates import MOST_TERMS, REACH
from distrolearn.features.traits import Entries, describe

SLOTS = 2 * REACH + 1
"""A word has a bundle of features for each place in a token's window."""

NO_ATTRIBUTE = -1
_ATTRIBUTE, _OFFSET = range(2)  # The columns of a term.


class Tables(NamedTuple):
    """What `encode` reads of trained features.

    Attributes:
        word_slots: The table that numbers the lexicon's words.
        common: (common words, attributes): those of the lexicon's first words.
        templates, characters: As `describe` takes them.
        by_word, by_lower, lower_slots: The lexicon's `Entries`.
        joins: As `join` takes them.
        feature_slots: The table that numbers the features.
    """

    word_slots: Slots
    common: Keys
    templates: IntArray
    characters: IntArray
    by_word: IntArray
    by_lower: IntArray
    lower_slots: Slots
    joins: IntArray
    feature_slots: Slots


@kernel
def encode(
    text: bytes,
    lengths: IntArray,
    columns: Keys,
    members: IntArray,
    singles: IntArray,
    arrays: tuple[Array, ...],
) -> tuple[IntArray, IntArray] | None:
    """All steps for new text in one call, since on one sentence a call costs more than the work.

    Fills `members` (tokens, SLOTS) and `singles` (tokens, joins). Returns the starts and rows of
    the bundles of the words that are not common, if there are any.

    Args:
        arrays: The `Tables` as a plain tuple, which takes a microsecond less to pass.
    """
    tables = Tables(*arrays)
    types, uncommon = intern(text, len(members), tables.word_slots, len(tables.common))
    lexicon = Entries(tables.by_word, tables.by_lower, tables.lower_slots)
    # As literals, these two would make numba compile `describe` a second time.
    slots: int = np.int64(SLOTS)  # type: ignore[assignment]
    trace: bool = np.bool_(False)  # type: ignore[assignment]
    fresh = describe(text, uncommon, tables.templates, slots, tables.characters, lexicon, trace)
    bundles, keys = join(types, lengths, tables.common, fresh.attributes, columns, tables.joins)
    rows = find(tables.feature_slots, keys)

    joins = len(tables.joins)
    for token in range(len(members)):  # An assignment to a slice would take long to compile.
        for slot in range(SLOTS):
            members[token, slot] = bundles[token, slot]
        for index in range(joins):
            singles[token, index] = rows[token * joins + index]
    if len(uncommon) == 0:
        return None
    return fresh.starts, find(tables.feature_slots, fresh.keys)


@kernel
def join(
    types: IntArray, lengths: IntArray, common: Keys, fresh: Keys, columns: Keys, joins: IntArray
) -> tuple[IntArray, Keys]:
    """Each token's bundles (tokens, SLOTS), and the keys (tokens * joins,) of its joined features.

    Args:
        types: (tokens,), rows of `common` and then of `fresh`, which hold the words' attributes.
        columns: (tokens, inputs) keys, which count as further attributes.
        joins: (joins, MOST_TERMS, 2) of (attribute, offset), padded with NO_ATTRIBUTE.
    """
    word_width = common.shape[1]
    width = word_width + columns.shape[1]
    places, factors, salts = _plan_joins(joins, width)
    longest = 0
    for length in lengths:
        longest = max(longest, length)
    # The sentence at hand between its boundaries: its words, and their attributes end to end.
    words = np.empty(longest + 2 * REACH, np.int32)
    attributes = np.empty(len(words) * width + 1, np.uint64)  # Padding reads one even at width 0.
    members = np.empty((len(types), SLOTS), np.int32)
    keys = np.empty((len(types), len(joins)), np.uint64)

    start = 0
    for length in lengths:
        # Lay out the sentence.
        for index in range(length + 2 * REACH):
            token = start + index - REACH
            inside = REACH <= index < length + REACH
            boundary = BEFORE if index < REACH else AFTER
            word = types[token] if inside else boundary
            words[index] = word
            if word < len(common):
                for column in range(word_width):
                    attributes[index * width + column] = common[word, column]
            else:
                for column in range(word_width):
                    attributes[index * width + column] = fresh[word - len(common), column]
            for column in range(columns.shape[1]):
                value = columns[token, column] if inside else np.uint64(boundary)
                attributes[index * width + word_width + column] = value

        # Slide the window over it.
        for index in range(length):
            token = start + index
            for slot in range(SLOTS):
                members[token, slot] = words[index + slot] * SLOTS + slot
            window = np.uint64(index * width)
            for joined in range(len(joins)):
                key = salts[joined]
                for term in range(MOST_TERMS):
                    key += attributes[window + places[joined, term]] * factors[joined, term]
                keys[token, joined] = key
        start += length
    return members, keys.ravel()


@inlined
def _plan_joins(joins: IntArray, width: int) -> tuple[IntArray, Keys, Keys]:
    """Each term's place in a window and its factor, both (joins, MOST_TERMS); each join's salt.

    Attributes are hashes already, so `salt + Σ factor · attribute` with random odd factors is a
    good key. Padding has the factor 0.
    """
    places = np.zeros((len(joins), MOST_TERMS), np.uint64)
    factors = np.zeros((len(joins), MOST_TERMS), np.uint64)
    salts = np.zeros(len(joins), np.uint64)
    for joined in range(len(joins)):
        salts[joined] = mix(joined + 1, 0)
        for term in range(MOST_TERMS):
            attribute = joins[joined, term, _ATTRIBUTE]
            if attribute != NO_ATTRIBUTE:
                slot = REACH + joins[joined, term, _OFFSET]
                places[joined, term] = slot * width + attribute
                factors[joined, term] = mix(salts[joined], term + 1) | np.uint64(1)
    return places, factors, salts
