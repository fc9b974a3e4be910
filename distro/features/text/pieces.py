"""Runs of graphemes that cannot be cut, and the traits that feature templates read of them.

A piece is most often a word or a mark where words are spaced, and otherwise a character.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from distrolearn.base.compiling import in_place, phase, unsigned
from distrolearn.base.types import ByteArray, IntArray
from distrolearn.features.hashing import mix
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
    "final",
    "gap",
    # The next are known only for a piece after which there is a choice.
    "convention",  # The label after it by convention.
    "run",  # It and the pieces that are glued on before it.
    "run_shape",
    "rest",  # The next piece and those that are glued on after that.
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
WORD, EXACT, SHAPE, SIZE, SCRIPT, PREFIX, SUFFIX, INITIAL, FINAL, GAP = range(10)
CONVENTION, RUN, RUN_SHAPE, REST, REST_SHAPE, DEPTH, REMAINDER, CLAUSE, OPENER = range(10, 19)
USAGE, ENDING, STARTING, CROSSING, ENDING_TAG, STARTING_TAG = range(19, len(TRAITS))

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
    _fill_traits(graphemes, bounds, after_pieces, traits)
    return Pieces(bounds[: count + 1], after_pieces[:count], traits)


@in_place
def _fill_bounds(possible: ByteArray, bounds: IntArray, after_pieces: ByteArray) -> int:
    count = 0
    first = bounds[0] = 0
    for place in range(len(possible)):
        must_join = possible[place] == MAY_JOIN
        ends_piece = (not must_join) | (place + 1 - first == LONGEST)
        # Without a branch: what is written inside a piece is overwritten at its end.
        after_pieces[unsigned(count)] = MAY_END_TOKEN if must_join else possible[place]
        bounds[unsigned(count + 1)] = place + 1
        first = place + 1 if ends_piece else first
        count += ends_piece
    return count


@in_place
def _fill_traits(text: Graphemes, bounds: IntArray, possible: ByteArray, traits: Traits) -> None:
    for piece in range(len(traits)):
        _spell(text, bounds[piece], bounds[piece + 1], traits[piece])
    for piece in range(len(traits)):
        if possible[piece] & (possible[piece] - 1):  # It has several labels.
            traits[piece, CONVENTION] = 1 + conventional_label(text, bounds[piece + 1] - 1)
            _join_neighbours(traits, piece)
            _measure_distances(traits, piece)


@phase
def _hash_letters(text: Graphemes, first: int, stop: int, own: Traits) -> None:
    """In one loop, since the end of each is a branch that cannot be predicted."""
    word = exact = prefix = suffix = np.uint64(1)
    for place in range(first, stop):
        folded = np.uint64(text.folded[unsigned(place)])
        word = (word + folded) * _FACTOR
        exact = (exact + np.uint64(text.exact[unsigned(place)])) * _FACTOR
        prefix = word if place < first + _AFFIX else prefix
        suffix = (suffix + folded) * _FACTOR if place >= stop - _AFFIX else suffix
    own[WORD] = word >> _HALF  # The high bits of a product are the best mixed.
    own[EXACT] = exact >> _HALF
    own[PREFIX] = prefix >> _HALF
    own[SUFFIX] = suffix >> _HALF


@phase
def _spell(text: Graphemes, first: int, stop: int, own: Traits) -> None:
    initial = kind_at(text, first)
    final = kind_at(text, stop - 1)
    gap = text.gaps[stop - 1]
    own[INITIAL] = initial
    own[FINAL] = final
    own[GAP] = gap
    own[SCRIPT] = (text.categories[first] << 2) + gap
    if initial >= kinds.EMOJI:  # One is much like another.
        own[WORD] = own[EXACT] = own[PREFIX] = own[SUFFIX] = initial
    else:
        _hash_letters(text, first, stop, own)
    mark = text.folded[stop - 1] if kinds.DIGIT < final < kinds.EMOJI else 0
    is_single = stop - first == 1
    fields = initial << 8 | final << 3 | is_single << 2 | gap  # A kind has 5 bits, and a gap 2.
    own[SHAPE] = mix(mark, fields)
    own[SIZE] = own[SHAPE] + min(stop - first, _LONGEST_SIZE)


@phase
def _join_neighbours(traits: Traits, left: int) -> None:
    run = run_shape = rest = rest_shape = np.uint64(1)
    for piece in range(left, max(left - _LONGEST_RUN, -1), -1):
        if piece < left and traits[piece, GAP] != GLUED:
            break
        run = (run + traits[piece, WORD]) * _FACTOR
        run_shape = (run_shape + traits[piece, SHAPE]) * _FACTOR
    for piece in range(left + 1, left + 1 + _LONGEST_RUN):
        rest = (rest + traits[piece, WORD]) * _FACTOR
        rest_shape = (rest_shape + traits[piece, SHAPE]) * _FACTOR
        if traits[piece, GAP] != GLUED:  # As that of the last piece is.
            break
    traits[left, RUN] = run >> _HALF
    traits[left, RUN_SHAPE] = run_shape >> _HALF
    traits[left, REST] = rest >> _HALF
    traits[left, REST_SHAPE] = rest_shape >> _HALF


@phase
def _measure_distances(traits: Traits, left: int) -> None:
    first = last = left
    while left - first < FARTHEST and first > 0 and traits[first - 1, GAP] != BROKEN:
        first -= 1
    while last - left < FARTHEST and traits[last, GAP] != BROKEN:
        last += 1
    opener = left
    while opener > first and not kinds.PERIOD <= traits[opener - 1, FINAL] <= kinds.TERMINAL:
        opener -= 1
    traits[left, DEPTH] = _roughly(left - first)
    traits[left, REMAINDER] = _roughly(last - left)
    traits[left, CLAUSE] = _roughly(left - opener)
    if left - opener < FARTHEST:
        traits[left, OPENER] = traits[opener, WORD]


@phase
def _roughly(distance: int) -> int:
    """Exact up to 4, and then in steps of 4."""
    return distance if distance < 4 else distance // 4 * 4
