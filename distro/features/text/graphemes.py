"""A text as graphemes: characters with their marks, and whole emoji. Blanks are left out."""

from typing import NamedTuple

import numpy as np

from distrolearn.base.compiling import in_place, phase, unsigned
from distrolearn.base.normalising import normalised
from distrolearn.base.types import IntArray
from distrolearn.features.text import kinds
from distrolearn.features.text.addresses import find_addresses
from distrolearn.features.text.kinds import CATEGORY, FOLDED, KIND_MASK

GLUED, SPACED, BROKEN, INSIDE = range(4)
"""What follows a grapheme: another, some blanks, a paragraph break, or more of an address."""

PAGE_BREAK = "\f"
"""Joins texts so that nothing in one depends on another."""

_LINE_FEED = ord("\n")
_RETURN = ord("\r")
_LINE_ENDS_OF_A_BREAK = 2
_MARK_FACTOR = 0x110001  # Past the last code point, so that one mark seldom gives another's value.


class Graphemes(NamedTuple):
    """Each array is (graphemes,). All but the offsets are the same for any normal form of a text.

    Attributes:
        starts, ends: int64 offsets into the text as it was given.
        gaps: int32, like the rest. The last is BROKEN.
        categories: The kind, plus a letter's script.
        exact: A code point, or a hash of several.
        folded: The same without case or typographic variants, and 0 for any digit.
    """

    starts: IntArray
    ends: IntArray
    gaps: IntArray
    categories: IntArray
    exact: IntArray
    folded: IntArray


def read_graphemes(text: str, *, lines: bool = False) -> Graphemes:
    """With `lines`, every line end counts as a paragraph break."""
    composed = normalised(text)
    graphemes = _clusters(composed, lines)
    for start, end in find_addresses(composed):
        first, stop = graphemes.starts.searchsorted((start, end))
        graphemes.categories[first:stop] = kinds.ADDRESS
        graphemes.gaps[first : stop - 1] = INSIDE
    if composed == text:
        return graphemes
    as_given = _clusters(text, lines)  # Normalising never moves a character out of its grapheme.
    return graphemes._replace(starts=as_given.starts, ends=as_given.ends)


@phase
def kind_at(text: Graphemes, place: int) -> int:
    """The kind of one grapheme."""
    return text.categories[unsigned(place)] & KIND_MASK  # type: ignore[no-any-return]


def _clusters(text: str, lines: bool) -> Graphemes:
    codes = kinds.code_points(text)
    offsets = np.empty((2, len(codes)), np.int64)
    values = np.empty((4, len(codes)), np.int32)
    line_ends = 1 if lines else _LINE_ENDS_OF_A_BREAK
    count = _fill(codes, kinds.table_for(codes), line_ends, Graphemes(*offsets, *values))
    return Graphemes(*offsets[:, :count], *values[:, :count])


@in_place
def _fill(codes: IntArray, table: IntArray, line_ends_of_a_break: int, out: Graphemes) -> int:
    """Returns the number of graphemes."""
    last = -1
    line_ends = 0
    previous = kinds.SPACE  # The kind of the character before.
    for place in range(len(codes)):
        code = codes[place]
        category = table[unsigned(code), CATEGORY]
        kind = category & KIND_MASK
        if kind >= kinds.SPACE:
            line_ends += _line_ends_at(codes, place, kind)
            if last >= 0:
                out.gaps[last] = BROKEN if line_ends >= line_ends_of_a_break else SPACED
        elif previous < kinds.SPACE and _continues(kind_at(out, last), previous, kind):
            _extend(out, last, code, kind)
            out.ends[last] = place + 1
            if kind == kinds.FLAG_LETTER:  # The flag is complete.
                kind = kinds.EMOJI
        else:
            last += 1
            line_ends = 0
            own = unsigned(last)
            out.starts[own] = place
            out.ends[own] = place + 1
            out.gaps[own] = GLUED
            out.categories[own] = _category_alone(category)
            out.exact[own] = code
            out.folded[own] = table[unsigned(code), FOLDED]
        previous = kind
    if last >= 0:
        out.gaps[last] = BROKEN
    return last + 1


@phase
def _line_ends_at(codes: IntArray, place: int, kind: int) -> int:
    """As `document.gaps` counts them: up to two returns before a line feed belong to it."""
    if kind != kinds.LINE_END:
        return _LINE_ENDS_OF_A_BREAK if kind == kinds.PARAGRAPH_END else 0
    for later in range(place + 1, min(place + 3, len(codes))):
        if codes[later - 1] != _RETURN:
            break
        if codes[later] == _LINE_FEED:
            return 0
    return 1


@phase
def _continues(base: int, previous: int, kind: int) -> bool:
    """By the kinds of the grapheme so far, of its last character, and of the next character."""
    if previous == kinds.JOINER and base == kinds.EMOJI and kind >= kinds.SYMBOL:
        return True
    if kind == kinds.FLAG_LETTER:
        return previous == kinds.FLAG_LETTER
    return kind >= kinds.MARK


@phase
def _extend(out: Graphemes, last: int, code: int, kind: int) -> None:
    if kind == kinds.EMOJI_MODIFIER:
        out.categories[last] = kinds.EMOJI
    elif kind != kinds.FORMAT and kind != kinds.JOINER:  # Those are invisible.
        out.exact[last] = out.exact[last] * _MARK_FACTOR + code
        out.folded[last] = out.folded[last] * _MARK_FACTOR + code


@phase
def _category_alone(category: int) -> int:
    """A mark with nothing before it counts as a letter."""
    kind = category & KIND_MASK
    if kind >= kinds.EMOJI_MODIFIER:
        return kinds.EMOJI
    return kinds.CASELESS if kind >= kinds.MARK else category
