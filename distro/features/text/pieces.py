"""Runs of graphemes that cannot be cut, and the traits that feature templates read of them.

A piece is most often a word or a mark where words are spaced, and otherwise a character.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from distrolearn.base.compiling import in_place, phase
from distrolearn.base.types import ByteArray, IntArray
from distrolearn.features.hashing import Key, mix
from distrolearn.features.text import addresses, kinds
from distrolearn.features.text.conventions import conventional_label
from distrolearn.features.text.graphemes import BROKEN, GLUED, Graphemes, kind_at
from distrolearn.features.text.junctions import MAY_END_TOKEN, MAY_JOIN

Traits: TypeAlias = NDArray[np.uint32]

TRAITS = (
    "word",  # Folded.
    "exact",
    "shape",  # The kinds at its ends, or a mark itself; and the gap after it.
    "size",  # Its shape and its length.
    "script",
    "prefix",
    "suffix",
    "initial",  # The kind of its first grapheme.
    "gap",
    "convention",  # The label after it by convention.
    "run",  # It and the pieces that are glued on before it.
    "run_shape",
    "rest",  # It and those after it.
    "rest_shape",
    "depth",  # Roughly how many pieces of its paragraph come before it,
    "remainder",  # and after it.
    "clause",  # Roughly how many come after the last full stop or the like,
    "opener",  # and the first of them.
    "usage",  # The rest are from a lexicon: where the word has been seen, and in which case.
    "ending",  # The length of the longest known token that ends with the piece,
    "starting",  # of the longest that starts with it,
    "crossing",  # and of the longest that holds both it and the next.
    "ending_tag",  # The usual tags of the first two of those.
    "starting_tag",
)
WORD, EXACT, SHAPE, SIZE, SCRIPT, PREFIX, SUFFIX, INITIAL, GAP, CONVENTION = range(10)
RUN, RUN_SHAPE, REST, REST_SHAPE, DEPTH, REMAINDER, CLAUSE, OPENER = range(10, 18)
USAGE, ENDING, STARTING, CROSSING, ENDING_TAG, STARTING_TAG = range(18, len(TRAITS))

LONGEST = addresses.LONGEST + 500
"""A piece, and so a token, is ended after so many graphemes."""
FARTHEST = 16
"""No trait depends on a piece that is farther away."""
_LONGEST_RUN = 5
_LONGEST_SIZE = 7
_AFFIX = 3
_HALF = np.uint64(32)
_FACTOR = np.uint64(0x9E3779B97F4A7C15)


class Pieces(NamedTuple):
    """The pieces of a text.

    Attributes:
        bounds: (pieces + 1,) each one's first grapheme, then the number of graphemes.
        possible: (pieces,) the set of labels that may follow each.
        traits: (pieces, TRAITS).
    """

    bounds: IntArray
    possible: ByteArray
    traits: Traits


def find_pieces(graphemes: Graphemes, possible: ByteArray) -> Pieces:
    """Given the labels that may follow each grapheme. The traits from a lexicon are left 0."""
    bounds = np.empty(len(possible) + 1, np.int64)
    after_pieces = np.empty_like(possible)
    count = _fill_bounds(possible, bounds, after_pieces)
    traits = np.zeros((count, len(TRAITS)), np.uint32)
    _fill_traits(graphemes, bounds, traits)
    return Pieces(bounds[: count + 1], after_pieces[:count], traits)


@in_place
def _fill_bounds(possible: ByteArray, bounds: IntArray, after_pieces: ByteArray) -> int:
    count = 0
    bounds[0] = 0
    for place in range(len(possible)):
        must_join = possible[place] == MAY_JOIN
        if not must_join or place + 1 - bounds[count] == LONGEST:
            after_pieces[count] = MAY_END_TOKEN if must_join else possible[place]
            count += 1
            bounds[count] = place + 1
    return count


@in_place
def _fill_traits(text: Graphemes, bounds: IntArray, traits: Traits) -> None:
    for piece in range(len(traits)):
        _spell(text, bounds[piece], bounds[piece + 1], traits[piece])
    for piece in range(len(traits)):
        _join_neighbours(traits, piece)
    _measure_paragraphs(text, bounds, traits)


@phase
def key_of(values: IntArray, first: int, stop: int) -> Key:
    """A quick hash of some graphemes, which `mix` must scramble before a table is searched."""
    key = np.uint64(stop - first)
    for place in range(first, stop):
        key = (key + np.uint64(values[place])) * _FACTOR
    return key


@phase
def _trait_of(values: IntArray, first: int, stop: int) -> Key:
    return key_of(values, first, stop) >> _HALF  # The high bits of a product are the best mixed.


@phase
def _spell(text: Graphemes, first: int, stop: int, own: Traits) -> None:
    initial = kind_at(text, first)
    final = kind_at(text, stop - 1)
    gap = text.gaps[stop - 1]
    own[INITIAL] = initial
    own[GAP] = gap
    if gap != BROKEN:
        own[CONVENTION] = 1 + conventional_label(text, stop - 1)
    own[SCRIPT] = (text.categories[first] << 2) + gap
    if initial >= kinds.EMOJI:  # One is much like another.
        own[WORD] = own[EXACT] = own[PREFIX] = own[SUFFIX] = initial
    else:
        own[WORD] = _trait_of(text.folded, first, stop)
        own[EXACT] = _trait_of(text.exact, first, stop)
        own[PREFIX] = _trait_of(text.folded, first, min(first + _AFFIX, stop))
        own[SUFFIX] = _trait_of(text.folded, max(stop - _AFFIX, first), stop)
    mark = text.folded[stop - 1] if kinds.DIGIT < final < kinds.EMOJI else 0
    is_single = stop - first == 1
    own[SHAPE] = mix(mark, initial << 8 | final << 3 | is_single << 2 | gap)
    own[SIZE] = own[SHAPE] + min(stop - first, _LONGEST_SIZE)


@phase
def _join_neighbours(traits: Traits, piece: int) -> None:
    own = traits[piece]
    own[RUN] = own[REST] = ~own[WORD]  # Inverted, since a key mixed with itself stays as it was.
    own[RUN_SHAPE] = own[REST_SHAPE] = ~own[SHAPE]
    for other in range(piece - 1, max(piece - _LONGEST_RUN, -1), -1):
        if traits[other, GAP] != GLUED:
            break
        own[RUN] = mix(own[RUN], traits[other, WORD])
        own[RUN_SHAPE] = mix(own[RUN_SHAPE], traits[other, SHAPE])
    for other in range(piece + 1, min(piece + _LONGEST_RUN, len(traits))):
        if traits[other - 1, GAP] != GLUED:
            break
        own[REST] = mix(own[REST], traits[other, WORD])
        own[REST_SHAPE] = mix(own[REST_SHAPE], traits[other, SHAPE])


@phase
def _measure_paragraphs(text: Graphemes, bounds: IntArray, traits: Traits) -> None:
    paragraph = 0
    clause = 0
    for piece in range(len(traits)):
        traits[piece, DEPTH] = _roughly(piece - paragraph)
        traits[piece, CLAUSE] = _roughly(piece - clause)
        if piece - clause < FARTHEST:
            traits[piece, OPENER] = traits[clause, WORD]
        final = kind_at(text, bounds[piece + 1] - 1)
        if traits[piece, GAP] == BROKEN:
            for earlier in range(paragraph, piece + 1):
                traits[earlier, REMAINDER] = _roughly(piece - earlier)
            paragraph = clause = piece + 1
        elif final == kinds.PERIOD or final == kinds.TERMINAL:
            clause = piece + 1


@phase
def _roughly(distance: int) -> int:
    """Exact up to 4, and then in steps of 4 up to `FARTHEST`."""
    return distance if distance < 4 else min(distance, FARTHEST) // 4 * 4
