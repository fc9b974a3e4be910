"""From word types to tokens: each token's window of bundles, and its features that join words."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from distrolearn.base.compiling import in_place, phase, unsigned
from distrolearn.base.simd import keep_scalar
from distrolearn.base.types import IntArray, Keys
from distrolearn.features.hashing import mix
from distrolearn.features.tokens.lexicon import AFTER, BEFORE
from distrolearn.features.tokens.templates import MOST_TERMS, REACH

SLOTS = 2 * REACH + 1
"""A word has a bundle of features for each place in a token's window."""


class Joins(NamedTuple):
    """The templates that join attributes of a token's window.

    Attributes are hashes already, so `salt + Σ factor · attribute` with random odd factors is a
    good key. Padding has the factor 0.

    Attributes:
        places: (joins, MOST_TERMS): where each term lies among a window's attributes.
        factors: (joins, MOST_TERMS)
        salts: (joins,)
    """

    places: Keys
    factors: Keys
    salts: Keys


class Sentence(NamedTuple):
    """Room for one sentence between its boundaries.

    Attributes:
        words: (longest + 2 * REACH,)
        attributes: Those of the words, end to end.
    """

    words: IntArray
    attributes: Keys


def plan_joins(templates: Sequence[Sequence[tuple[int, int]]], width: int) -> Joins:
    """From the (attribute, offset) of each term, where a token has `width` attributes."""
    places = np.zeros((len(templates), MOST_TERMS), np.uint64)
    is_term = np.zeros(places.shape, np.bool_)
    for joined, terms in enumerate(templates):
        for term, (attribute, offset) in enumerate(terms):
            places[joined, term] = (REACH + offset) * width + attribute
            is_term[joined, term] = True
    salts = np.asarray(mix(np.arange(1, len(templates) + 1, dtype=np.uint64), 0))
    factors = mix(salts[:, None], np.arange(1, MOST_TERMS + 1, dtype=np.uint64)) | np.uint64(1)
    return Joins(places, factors * is_term, salts)


def empty_sentence(longest: int, width: int) -> Sentence:
    """Room for so many tokens, each with `width` attributes."""
    size = longest + 2 * REACH
    # Padding reads one attribute even at width 0.
    return Sentence(np.empty(size, np.int32), np.empty(size * width + 1, np.uint64))


def join(
    types: IntArray, lengths: IntArray, common: Keys, fresh: Keys, columns: Keys, joins: Joins
) -> tuple[IntArray, Keys]:
    """Each token's bundles (tokens, SLOTS), and the keys (tokens * joins,) of its joined features.

    Args:
        types: (tokens,), rows of `common` and then of `fresh`, which hold the words' attributes.
        columns: (tokens, inputs) keys, which count as further attributes.
    """
    longest = len(types) if len(lengths) <= 1 else int(lengths.max())
    sentence = empty_sentence(longest, common.shape[1] + columns.shape[1])
    members = np.empty((len(types), SLOTS), np.int32)
    keys = np.empty(len(types) * len(joins.salts), np.uint64)
    fill_windows(types, lengths, common, fresh, columns, joins, sentence, members, keys)
    return members, keys


@in_place
def fill_windows(
    types: IntArray,
    lengths: IntArray,
    common: Keys,
    fresh: Keys,
    columns: Keys,
    joins: Joins,
    sentence: Sentence,
    members: IntArray,
    keys: Keys,
) -> None:
    """`join`, by sliding the window over each sentence."""
    words, attributes = sentence
    places, factors, salts = joins
    width = common.shape[1] + columns.shape[1]
    start = 0
    for length in lengths:
        _lay_out(types, start, length, common, fresh, columns, sentence)
        for index in range(length):
            token = start + index
            for slot in range(SLOTS):
                members[unsigned(token), slot] = words[unsigned(index + slot)] * SLOTS + slot
            window = np.uint64(index * width)
            for joined in range(len(salts)):
                key = salts[joined]
                for term in range(MOST_TERMS):
                    key += attributes[window + places[joined, term]] * factors[joined, term]
                keys[unsigned(token * len(salts) + joined)] = key
                keep_scalar()
        start += length


@phase
def _lay_out(
    types: IntArray,
    start: int,
    length: int,
    common: Keys,
    fresh: Keys,
    columns: Keys,
    sentence: Sentence,
) -> None:
    """Fill `sentence` from the tokens `start : start + length`."""
    place = 0
    for index in range(length + 2 * REACH):
        token = unsigned(start + index - REACH)
        inside = REACH <= index < length + REACH
        boundary = BEFORE if index < REACH else AFTER
        word = types[token] if inside else boundary
        sentence.words[index] = word
        own, row = (common, word) if word < len(common) else (fresh, word - len(common))
        for column in range(own.shape[1]):
            sentence.attributes[unsigned(place)] = own[unsigned(row), column]
            place += 1
            keep_scalar()
        for column in range(columns.shape[1]):
            value = columns[token, column] if inside else np.uint64(boundary)
            sentence.attributes[unsigned(place)] = value
            place += 1
            keep_scalar()
