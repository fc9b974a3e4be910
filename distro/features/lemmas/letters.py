"""Strings as code points end to end, and the keys of their endings."""

from collections.abc import Sequence
from itertools import pairwise
from os.path import commonprefix
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from distrolearn.base.arrays import lengths_of, offsets_of, ranges
from distrolearn.base.compiling import in_place, phase
from distrolearn.base.types import IntArray, Keys
from distrolearn.features.hashing import Key

Codes: TypeAlias = NDArray[np.uint32]

EMPTY = np.uint64(1 << 32)
"""The key of no letters. Keys grow from the last letter, so a string's endings come on the way."""

_ODD = np.uint64(0xD6E8FEB86659FD93)
_SHIFT = np.uint64(32)  # Folds the well-mixed high bits of a product into the low ones.


class Letters(NamedTuple):
    """String `s` is `codes[bounds[s] : bounds[s + 1]]`."""

    codes: Codes
    bounds: IntArray


def letters_of(strings: Sequence[str]) -> Letters:
    """The strings' code points."""
    encoded = "".join(strings).encode("utf-32-le", "surrogatepass")
    return Letters(np.frombuffer(encoded, np.uint32).copy(), offsets_of(lengths_of(strings)))


def strings_of(letters: Letters, chosen: IntArray) -> list[str]:
    """Undo `letters_of` for some of the strings."""
    starts = letters.bounds[chosen]
    lengths = letters.bounds[chosen + 1] - starts
    text = letters.codes[ranges(starts, lengths)].tobytes().decode("utf-32-le", "surrogatepass")
    return [text[start:stop] for start, stop in pairwise(offsets_of(lengths).tolist())]


def shared_start(first: str, second: str) -> int:
    """The number of letters with which both begin."""
    return len(commonprefix([first, second]))  # noqa: RUF071


def ending_keys(letters: Letters, longest: int) -> Keys:
    """(strings, 1 + longest): the key of each whole string, then of its last 1, 2, … letters."""
    keys = np.empty((len(letters.bounds) - 1, 1 + longest), np.uint64)
    _fill_ending_keys(letters, keys)
    return keys


def keys_of(strings: Sequence[str]) -> Keys:
    """(strings,): the key of each."""
    return ending_keys(letters_of(strings), 0)[:, 0]


@phase
def grown(key: Key, code: int) -> Key:
    """The key of a string with one more letter before it. It takes half the time of `mix`."""
    product = (key ^ np.uint64(code)) * _ODD
    return product ^ (product >> _SHIFT)


@phase
def key_of(codes: Codes, start: int, stop: int) -> Key:
    """The key of `codes[start:stop]`."""
    key = EMPTY
    for place in range(stop - 1, start - 1, -1):
        key = grown(key, codes[place])
    return key


@in_place
def _fill_ending_keys(letters: Letters, keys: Keys) -> None:
    for string in range(len(keys)):
        stop = letters.bounds[string + 1]
        length = stop - letters.bounds[string]
        key = EMPTY
        for size in range(1, max(length + 1, keys.shape[1])):
            if size <= length:
                key = grown(key, letters.codes[stop - size])
            if size < keys.shape[1]:
                keys[string, size] = key
        keys[string, 0] = key
