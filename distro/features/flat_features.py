"""The user's own features read by kernels, where they are flat and of Python's built-in types.

A visit to each feature from Python costs more than all the rest of tagging. `marshal` visits them
in C, takes no subclass and calls none of the user's code, and kernels then read what it wrote.
Whatever they do not know they decline, and leave to `packing.feature_items`, which says what every
feature means.

In a marshalled stream each object is a byte for its type and then its content, with numbers
little-endian. A list has its length and its items. A dict has its keys and values in turn, and then
a closing byte. An object that may come again is flagged, and is later written as a reference: its
number among the flagged.
"""

import marshal
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from distrolearn.base.compiling import kernel, phase, step, unsigned
from distrolearn.base.types import FloatArray, IntArray, Token

LARGEST_VALUE = 3e38
"""About the largest float32."""

_VERSION = 4  # Of marshal's format. Later Pythons go on writing the one that they are asked for.
_LIST, _DICT, _END_OF_DICT, _REFERENCE = b"[{0r"
_NONE, _TRUE, _FALSE, _INT32, _FLOAT64 = b"NTFig"
# Each kind of string has a second code, for those that are interned.
_SHORT_ASCII, _INTERNED_SHORT_ASCII, _ASCII, _INTERNED_ASCII, _UTF8, _INTERNED_UTF8 = b"zZaAut"
_FLAG = 0x80
_HEAD = 5  # The bytes of a type and a number: a length, a reference or an int32.

_EQUALS, _COLON = b"=:"
_NO_STRING = -1  # In place of where a string stands in the stream.
_DECLINED = -1


class FlatFeatures(NamedTuple):
    """The features of some tokens, by default without those whose value is 0 or None.

    Attributes:
        starts: (tokens + 1,): where each token's features start.
        names: In UTF-8, each followed by a NUL byte. They are not yet in composed form.
        values: (features,) float64.
        beyond_ascii: Those of the names that are not ASCII, once more.
    """

    starts: IntArray
    names: bytes
    values: FloatArray
    beyond_ascii: bytes


def read_flat(
    tokens: Sequence[Token], *, as_crfsuite: bool = False, with_zeros: bool = False
) -> FlatFeatures | None:
    """The features of lists of strings, and of dicts from strings to strings, numbers and None.

    The result is None if any token is something else, or holds a NUL or a number beyond float32.

    Args:
        as_crfsuite: Spell `key:value` in place of `key=value`, and decline None.
        with_zeros: Keep the features whose value is 0.
    """
    if not set(map(type, tokens)) <= {dict, list}:
        return None
    try:
        stream = marshal.dumps(list(tokens), _VERSION)
    except ValueError:  # Something in a token is not of a built-in type.
        return None

    starts = np.zeros(len(tokens) + 1, np.int64)
    values = np.empty(sum(map(len, tokens)))
    count, names, beyond_ascii = _read(stream, as_crfsuite, with_zeros, starts, values)
    if count == _DECLINED:
        return None
    return FlatFeatures(starts, names.tobytes(), values[:count], beyond_ascii.tobytes())


@kernel
def _read(
    stream: bytes, as_crfsuite: bool, with_zeros: bool, starts: IntArray, values: FloatArray
) -> tuple[int, IntArray, IntArray]:
    """Fill `starts` and `values`. Returns the features' count, and the bytes of their names."""
    strings = np.empty((len(values), 2), np.int64)
    flagged = np.empty(len(starts) + 2 * len(values), np.int64)
    size = _locate(stream, as_crfsuite, with_zeros, flagged, starts, strings, values)
    names = np.empty(max(size, 0), np.uint8)
    if size == _DECLINED:
        return _DECLINED, names, names

    count = starts[-1]
    beyond_ascii = np.empty(size, np.uint8)
    joiner = _COLON if as_crfsuite else _EQUALS
    size_beyond_ascii = _spell(stream, joiner, strings[:count], names, beyond_ascii)
    ends = 0
    for place in range(size):
        ends += names[unsigned(place)] == 0
    if ends != count:  # A name holds a NUL of its own.
        return _DECLINED, names, names
    return count, names, beyond_ascii[:size_beyond_ascii]


@step
def _locate(
    stream: bytes,
    as_crfsuite: bool,
    with_zeros: bool,
    flagged: IntArray,
    starts: IntArray,
    strings: IntArray,
    values: FloatArray,
) -> int:
    """Find the features in a marshalled list of tokens. Returns the size of their packed names.

    Args:
        flagged: Room for the place in the stream of each object.
        starts, values: To fill, as in `FlatFeatures`.
        strings: (features, 2), to fill with the places of a name, or of a key and its string.
    """
    _, seen = _follow(stream, 0, flagged, 0)
    next_token = _HEAD
    count = 0
    size = 0
    for token in range(len(starts) - 1):
        # A token that the user gave twice is read again from where it first stood.
        first, seen = _follow(stream, next_token, flagged, seen)
        is_dict = _type(stream, first) == _DICT
        at = first + (1 if is_dict else _HEAD)
        names_left = 0 if is_dict else _int32(stream, first)

        while (stream[unsigned(at)] != _END_OF_DICT) if is_dict else (names_left > 0):
            key, seen = _follow(stream, at, flagged, seen)
            if not _is_string(stream, key):
                return _DECLINED
            at = _after(stream, at)
            names_left -= 1

            string = _NO_STRING
            value = 1.0
            if is_dict:
                item, seen = _follow(stream, at, flagged, seen)
                if _is_string(stream, item):
                    string = item
                else:
                    value = _number(stream, item)
                    if not abs(value) < LARGEST_VALUE:
                        return _DECLINED
                    if as_crfsuite and _type(stream, item) == _NONE:
                        return _DECLINED
                at = _after(stream, at)

            if value != 0 or with_zeros:
                strings[count, 0] = key
                strings[count, 1] = string
                values[count] = value
                count += 1
                size += _length(stream, key) + 1
                if string != _NO_STRING:
                    size += _length(stream, string) + 1

        starts[token + 1] = count
        next_token = at + is_dict if first == next_token else next_token + _HEAD
    return size


@step
def _spell(
    stream: bytes, joiner: int, strings: IntArray, names: IntArray, beyond_ascii: IntArray
) -> int:
    """Write the `names` that `_locate` found. Returns the size of those `beyond_ascii`."""
    end = 0
    size_beyond_ascii = 0
    for feature in range(len(strings)):
        key = strings[feature, 0]
        string = strings[feature, 1]
        start = end
        end = _append(stream, key, names, end)
        is_ascii = _is_ascii(stream, key)
        if string != _NO_STRING:
            names[unsigned(end)] = joiner
            end = _append(stream, string, names, end + 1)
            is_ascii &= _is_ascii(stream, string)
        names[unsigned(end)] = 0
        end += 1

        if not is_ascii:
            for place in range(start, end):
                beyond_ascii[size_beyond_ascii] = names[place]
                size_beyond_ascii += 1
    return size_beyond_ascii


# Each of these reads the object whose type stands `at` a place in the stream.


@phase
def _follow(stream: bytes, at: int, flagged: IntArray, seen: int) -> tuple[int, int]:
    """Where the object is written out, and how many flagged ones have been `seen` with it."""
    code = stream[unsigned(at)]
    if code == _REFERENCE:
        return flagged[unsigned(_int32(stream, at))], seen
    if code & _FLAG and (seen == 0 or at > flagged[seen - 1]):
        flagged[seen] = at
        seen += 1
    return at, seen


@phase
def _type(stream: bytes, at: int) -> int:
    code: int = stream[unsigned(at)]
    return code & ~_FLAG


@phase
def _is_short(stream: bytes, at: int) -> bool:
    """Whether it is a string whose length is written in one byte."""
    code = _type(stream, at)
    return (code == _SHORT_ASCII) | (code == _INTERNED_SHORT_ASCII)


@phase
def _is_ascii(stream: bytes, at: int) -> bool:
    code = _type(stream, at)
    return _is_short(stream, at) | (code == _ASCII) | (code == _INTERNED_ASCII)


@phase
def _is_string(stream: bytes, at: int) -> bool:
    code = _type(stream, at)
    return _is_ascii(stream, at) | (code == _UTF8) | (code == _INTERNED_UTF8)


@phase
def _length(stream: bytes, at: int) -> int:
    """The bytes of a string's text."""
    return stream[unsigned(at + 1)] if _is_short(stream, at) else _int32(stream, at)


@phase
def _text(stream: bytes, at: int) -> int:
    """Where a string's text begins."""
    return at + (2 if _is_short(stream, at) else _HEAD)


@phase
def _after(stream: bytes, at: int) -> int:
    """Where the next object stands, after a reference, a string, a number or None."""
    code = _type(stream, at)
    if code == _REFERENCE or code == _INT32:  # noqa: SIM109
        return at + _HEAD
    if _is_string(stream, at):
        return _text(stream, at) + _length(stream, at)
    return at + 1 + (8 if code == _FLOAT64 else 0)


@phase
def _append(stream: bytes, at: int, names: IntArray, end: int) -> int:
    """Copy a string's text to the `end` of `names`, and return their new end."""
    text = _text(stream, at)
    length = _length(stream, at)
    for offset in range(length):
        names[unsigned(end + offset)] = stream[unsigned(text + offset)]
    return end + length


@phase
def _number(stream: bytes, at: int) -> float:
    """The object's value: 0 for None, and NaN for anything else that is no number."""
    code = _type(stream, at)
    if code == _TRUE:
        return 1.0
    if code == _FALSE or code == _NONE:  # noqa: SIM109
        return 0.0
    if code == _INT32:
        return float(_int32(stream, at))
    if code == _FLOAT64:
        return np.uint64(_bits(stream, at, 8)).view(np.float64)
    return np.nan


@phase
def _int32(stream: bytes, at: int) -> int:
    return np.int64(np.int32(_bits(stream, at, 4)))  # type: ignore[return-value]


@phase
def _bits(stream: bytes, at: int, size: int) -> np.uint64:
    """The `size` bytes that follow the type, as one number."""
    bits = np.uint64(0)
    for byte in range(size):
        bits |= np.uint64(stream[unsigned(at + 1 + byte)]) << np.uint64(8 * byte)
    return bits
