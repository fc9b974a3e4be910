"""The terms of a text in any language: its words, their pairs and their pieces.

Saved models hold the keys of terms, so nothing here may change what a text hashes to.
"""

import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from distrolearn.base.arrays import offsets_of
from distrolearn.base.compiling import inlined, kernel
from distrolearn.base.types import Array
from distrolearn.features.hashing import mix

WORD, PAIR, PIECE = range(3)

_SPACE, _LETTER, _ALONE = range(3)
_PIECE_LENGTH = 4
# Thai and Lao, Burmese, Khmer, Japanese and Chinese put no spaces between words.
_UNSPACED = (
    (0x0E00, 0x0EFF), (0x1000, 0x109F), (0x1780, 0x17FF), (0x3040, 0x30FF), (0x3400, 0x9FFF),
    (0xF900, 0xFAFF), (0x20000, 0x3FFFF),
)  # fmt: skip


class Terms(NamedTuple):
    """Each occurrence of a term in some texts.

    Attributes:
        keys: (occurrences,) uint64.
        places: (occurrences, 3) int32: its kind, and its start and stop in `text`.
        bounds: (texts + 1,): where each text's occurrences start.
        text: All the texts, folded, with a space at both ends of each.
    """

    keys: Array
    places: Array
    bounds: Array
    text: str


def find_terms(texts: Sequence[str]) -> Terms:
    """Letter case, and the ways in which Unicode can spell one character, make no difference."""
    folded = [f" {unicodedata.normalize('NFKC', text).casefold()} " for text in texts]
    text = "".join(folded)
    codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
    present = np.flatnonzero(np.bincount(codes))
    roles = np.zeros(codes.max(initial=0) + 1, np.uint8)
    roles[present] = [_role(chr(code)) for code in present.tolist()]
    offsets = offsets_of(np.array(list(map(len, folded)), np.int64))
    return Terms(*_scan(codes, roles[codes], offsets), text)


def name_terms(text: str, places: Array) -> list[str]:
    """Names such as `owl`, `barn owl`, `hun…` and `…unts…`, for rows of `Terms.places`."""
    spaced = text.translate({ord(c): " " for c in set(text) if _role(c) == _SPACE})
    names = []
    for kind, start, stop in places.tolist():
        name = spaced[start:stop]
        if kind == PIECE:
            left, right = (_role(edge) == _LETTER for edge in (name[0], name[-1]))
            name = ("…" + name[0]) * left + name[1:-1] + (name[-1] + "…") * right
        names.append(" ".join(name.split()) if kind == PAIR else name)
    return names


@cache
def _role(character: str) -> int:
    """Letters join up into words. An ideograph, an emoji, `?` or `!` is a word on its own."""
    category = unicodedata.category(character)
    if category[0] in "LMN":
        alone = any(first <= ord(character) <= last for first, last in _UNSPACED)
        return _ALONE if alone else _LETTER
    return _ALONE if category in ("So", "Sc") or character in "?!" else _SPACE


@inlined
def _put(keys: Array, places: Array, at: int, key: Any, kind: int, start: int, stop: int) -> int:
    keys[at], places[at, 0], places[at, 1], places[at, 2] = key, kind, start, stop
    return at + 1


@kernel
def _scan(codes: Array, roles: Array, offsets: Array) -> tuple[Array, Array, Array]:
    # A word of one character gives two terms, and one of n gives at most n + 1.
    keys, places = np.empty(2 * len(codes), np.uint64), np.empty((2 * len(codes), 3), np.int32)
    bounds, count = np.zeros(len(offsets), np.int64), 0
    for text in range(len(offsets) - 1):
        start, previous, previous_start = offsets[text], np.uint64(0), -1
        while start < offsets[text + 1]:
            stop = start + 1
            while roles[start] == _LETTER and roles[stop] == _LETTER:
                stop += 1
            if roles[start] != _SPACE:
                word = np.uint64(WORD + 1)
                for index in range(start, stop):
                    word = mix(word, codes[index])
                count = _put(keys, places, count, word, WORD, start, stop)
                if previous_start >= 0:
                    pair = mix(mix(np.uint64(PAIR + 1), previous), word)
                    count = _put(keys, places, count, pair, PAIR, previous_start, stop)
                previous, previous_start = word, start
                # A piece may hold the edge of its word, as a 0.
                for first in range(start - 1, stop + 2 - _PIECE_LENGTH if stop - start > 3 else 0):
                    piece = np.uint64(PIECE + 1)
                    for index in range(first, first + _PIECE_LENGTH):
                        piece = mix(piece, codes[index] * (start <= index < stop))
                    count = _put(keys, places, count, piece, PIECE, first, first + _PIECE_LENGTH)
            start = stop
        bounds[text + 1] = count
    return keys[:count], places[:count], bounds
