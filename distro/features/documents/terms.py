"""The terms of a text in any language: its words, their pairs and their pieces.

Saved models hold the keys of terms, so nothing here may change what a text hashes to.
"""

import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from distrolearn.base.arrays import lengths_of, offsets_of
from distrolearn.base.compiling import inlined, kernel
from distrolearn.base.normalising import normalised
from distrolearn.base.types import ByteArray, IntArray, Keys
from distrolearn.features.hashing import Key, mix

WORD, PAIR, PIECE = range(3)
"""The kinds of term."""
KIND, _START, _STOP = range(3)
"""The columns of `Terms.places`."""

_SPACE, _LETTER, _ALONE = range(3)  # The roles of a character.
_PIECE_LENGTH = 4
# The first and last code points of the scripts that put no spaces between words.
_UNSPACED = (
    (0x0E00, 0x0EFF),  # Thai and Lao
    (0x1000, 0x109F),  # Burmese
    (0x1780, 0x17FF),  # Khmer
    (0x3040, 0x30FF),  # Japanese kana
    (0x3400, 0x9FFF),  # Chinese characters
    (0xF900, 0xFAFF),  # Their variants
    (0x20000, 0x3FFFF),  # The rare ones
)


class Terms(NamedTuple):
    """Each occurrence of a term in some texts.

    Attributes:
        keys: (occurrences,).
        places: (occurrences, 3) int32: its kind, and its start and stop in `text`.
        bounds: (texts + 1,): where each text's occurrences start.
        text: All the texts, folded, with a space at both ends of each.
    """

    keys: Keys
    places: IntArray
    bounds: IntArray
    text: str


def find_terms(texts: Sequence[str]) -> Terms:
    """Letter case, and the ways in which Unicode can spell one character, make no difference."""
    folded = [f" {normalised(text, 'NFKC').casefold()} " for text in texts]
    text = "".join(folded)
    codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
    present = np.flatnonzero(np.bincount(codes))
    roles = np.zeros(codes.max(initial=0) + 1, np.uint8)
    roles[present] = [_role(chr(code)) for code in present.tolist()]
    keys, places, bounds = _scan(codes, roles[codes], offsets_of(lengths_of(folded)))
    return Terms(keys, places, bounds, text)


def name_terms(text: str, places: IntArray) -> list[str]:
    """Names such as `owl`, `barn owl`, `hun…` and `…unts…`, for rows of `Terms.places`."""
    spaces = {ord(character): " " for character in set(text) if _role(character) == _SPACE}
    spaced = text.translate(spaces)
    names = []
    for kind, start, stop in places.tolist():
        name = spaced[start:stop]
        if kind == PAIR:
            name = " ".join(name.split())
        elif kind == PIECE:
            name = _name_piece(name)
        names.append(name)
    return names


def _name_piece(piece: str) -> str:
    """Each end of a piece is past the edge of its word, or a letter from which the word goes on."""
    start = "…" + piece[0] if _role(piece[0]) == _LETTER else ""
    end = piece[-1] + "…" if _role(piece[-1]) == _LETTER else ""
    return start + piece[1:-1] + end


@cache
def _role(character: str) -> int:
    """Letters join up into words. An ideograph, an emoji, `?` or `!` is a word on its own."""
    category = unicodedata.category(character)
    if category[0] in "LMN":  # A letter, a mark or a number.
        alone = any(first <= ord(character) <= last for first, last in _UNSPACED)
        return _ALONE if alone else _LETTER
    is_symbol = category in ("So", "Sc")  # Such as an emoji or a currency's sign.
    return _ALONE if is_symbol or character in "?!" else _SPACE


@kernel
def _scan(codes: IntArray, roles: ByteArray, offsets: IntArray) -> tuple[Keys, IntArray, IntArray]:
    """The arrays of `Terms`, from each character's code point and role."""
    # A word of one character gives two terms, and one of n gives at most n + 1.
    keys = np.empty(2 * len(codes), np.uint64)
    places = np.empty((len(keys), 3), np.int32)
    bounds = np.zeros(len(offsets), np.int64)
    count = 0
    for text in range(len(offsets) - 1):
        previous_word = np.uint64(0)
        previous_start = -1
        start = offsets[text]
        while start < offsets[text + 1]:
            stop = start + 1
            while roles[start] == _LETTER and roles[stop] == _LETTER:
                stop += 1
            if roles[start] == _SPACE:
                start = stop
                continue

            word = _hash_word(codes, start, stop)
            count = _put(keys, places, count, word, WORD, start, stop)
            if previous_start >= 0:
                pair = mix(mix(np.uint64(PAIR + 1), previous_word), word)
                count = _put(keys, places, count, pair, PAIR, previous_start, stop)
            if stop - start >= _PIECE_LENGTH:
                # The first and the last piece reach one character past the word.
                for first in range(start - 1, stop + 2 - _PIECE_LENGTH):
                    piece = _hash_piece(codes, first, start, stop)
                    count = _put(keys, places, count, piece, PIECE, first, first + _PIECE_LENGTH)

            previous_word = word
            previous_start = start
            start = stop
        bounds[text + 1] = count
    return keys[:count], places[:count], bounds


@inlined
def _hash_word(codes: IntArray, start: int, stop: int) -> Key:
    key = np.uint64(WORD + 1)
    for index in range(start, stop):
        key = mix(key, codes[index])
    return key


@inlined
def _hash_piece(codes: IntArray, first: int, start: int, stop: int) -> Key:
    """The key of the piece from `first`, in which what lies outside `start:stop` counts as 0."""
    key = np.uint64(PIECE + 1)
    for index in range(first, first + _PIECE_LENGTH):
        code = codes[index]
        key = mix(key, code if start <= index < stop else 0)
    return key


@inlined
def _put(
    keys: Keys, places: IntArray, count: int, key: Key, kind: int, start: int, stop: int
) -> int:
    """Write one more term after `count`, and return the new count."""
    keys[count] = key
    places[count, KIND] = kind
    places[count, _START] = start
    places[count, _STOP] = stop
    return count + 1
