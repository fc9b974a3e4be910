"""From word types to tokens: each token's window of bundles, and its features that join words."""

from typing import Any

import numpy as np

from distrolearn.base.compiling import kernel
from distrolearn.base.types import Array
from distrolearn.features.hashing import find, intern, mix
from distrolearn.features.traits import describe

REACH = 2
SLOTS = 2 * REACH + 1


@kernel
def join(
    types: Array, lengths: Array, common: Array, fresh: Array, columns: Array, pairs: Array
) -> tuple[Array, Array]:
    """Each token's bundles (tokens, SLOTS), and the keys (tokens * pairs,) of its joined features.

    Args:
        types: (tokens,), rows of `common` and then of `fresh`, which hold attributes. Types 0 and
            1 stand for what lies before and after a sentence.
        columns: (tokens, inputs) keys, which count as further attributes.
        pairs: (pairs, 3, 2) of (attribute, offset); attribute -1 is padding.
    """
    own, count = common.shape[1], len(pairs)
    width = own + columns.shape[1]
    # Attributes are hashes already, so a sum with a random odd factor for each is a good key.
    places, factors = np.zeros((count, 3), np.uint64), np.zeros((count, 4), np.uint64)
    for pair in range(count):
        factors[pair, 3] = mix(pair + 1, 0)
        for member in range(3):
            if pairs[pair, member, 0] >= 0:
                places[pair, member] = (REACH + pairs[pair, member, 1]) * width + pairs[
                    pair, member, 0
                ]
                factors[pair, member] = mix(factors[pair, 3], member + 1) | np.uint64(1)
    longest = 0
    for length in lengths:
        longest = max(longest, length)
    padded = np.empty(longest + 2 * REACH, np.int32)
    window = np.empty(len(padded) * width + 1, np.uint64)
    members = np.empty((len(types), SLOTS), np.int32)
    keys, start = np.empty((len(types), count), np.uint64), 0
    for length in lengths:
        for index in range(length + 2 * REACH):
            inside = REACH <= index < length + REACH
            word = padded[index] = types[start + index - REACH] if inside else index >= REACH
            if word < len(common):
                for column in range(own):
                    window[index * width + column] = common[word, column]
            else:
                for column in range(own):
                    window[index * width + column] = fresh[word - len(common), column]
            for column in range(columns.shape[1]):
                value = columns[start + index - REACH, column] if inside else np.uint64(word)
                window[index * width + own + column] = value
        for index in range(length):
            here = np.uint64(index * width)
            for slot in range(SLOTS):
                members[start + index, slot] = padded[index + slot] * SLOTS + slot
            for pair in range(count):
                keys[start + index, pair] = (
                    window[here + places[pair, 0]] * factors[pair, 0]
                    + window[here + places[pair, 1]] * factors[pair, 1]
                    + window[here + places[pair, 2]] * factors[pair, 2]
                    + factors[pair, 3]
                )
        start += length
    return members, keys.ravel()


@kernel
def encode(
    text: bytes, lengths: Array, columns: Array, members: Array, singles: Array, trained: Any
) -> tuple[Array, Array] | None:
    """All steps for new text in one call, since on one sentence a call costs more than the work.

    Fills `members` and `singles`. Returns the starts and rows of the bundles of the words that
    are not common, if there are any.
    """
    words, common, templates, characters, entries, lower, lower_slots, pairs, features = trained
    types, others = intern(text, len(members), words, len(common))
    lexicon = entries, lower, lower_slots
    slots, trace = np.int64(SLOTS), np.bool_(False)  # As literals they would compile anew.
    starts, keys, fresh, _ = describe(text, others, templates, slots, characters, lexicon, trace)  # type: ignore[arg-type]
    window, joined = join(types, lengths, common, fresh, columns, pairs)
    rows = find(features, joined)
    for token in range(len(members)):
        for slot in range(SLOTS):
            members[token, slot] = window[token, slot]
        for pair in range(len(pairs)):
            singles[token, pair] = rows[token * len(pairs) + pair]
    return (starts, find(features, keys)) if len(others) else None
