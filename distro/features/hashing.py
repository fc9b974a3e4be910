"""64-bit keys for features, and the table that numbers them.

Saved models hold these keys, so nothing here may change what a text hashes to.

A table is an array of uint64 `slots`. A slot packs the fingerprint of a key with its number
plus one, and an empty slot is 0. The low bits pick a cache line of slots, which are compared at
once. Only if that line is full does the search go on to the next, so a look-up seldom branches.
"""

from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from distrolearn.base.arrays import aligned_zeros
from distrolearn.base.compiling import in_place, phase, unsigned
from distrolearn.base.simd import AHEAD, KEYS_IN_A_LINE, first_lane, near_or_zero, prefetch
from distrolearn.base.types import BoolArray, IntArray, Keys
from distrolearn.features.near_keys import with_near_keys

Key: TypeAlias = np.uint64
Slots: TypeAlias = NDArray[np.uint64]

START, STOP, ROW = range(3)
"""The columns that locate a string: its bytes in a packed text, and its number in a table or -1."""

_MULTIPLIER = np.uint64(0x9FB21C651E98DF25)
_HALF = np.uint64(32)
_STRING_SHIFT = np.uint64(29)  # Folds the well-mixed high bits of a product into the low ones.
_ONE = np.uint64(1)  # In numba, a uint64 plus a plain 1 is a float.

# The other 36 bits of a slot mistake one unknown key in some ten billion for a known one.
_NUMBER_BITS = 28
_MOST_KEYS = 2**_NUMBER_BITS - 1
_NUMBER_MASK = np.uint64(_MOST_KEYS)
_LINE = np.uint64(KEYS_IN_A_LINE)
_SLOTS_PER_KEY = 2.25  # At the least, so that only a few lines in a hundred are full.


@phase
def mix(key: Key | Keys | int, value: Key | Keys | int) -> Key:
    """The key of `value` following `key`. In Python it takes arrays."""
    mixed = (np.uint64(key) ^ np.uint64(value)) * _MULTIPLIER
    mixed = (mixed ^ (mixed >> _HALF)) * _MULTIPLIER
    return (mixed ^ (mixed >> _HALF)) + np.uint64(key)


@phase
def _fingerprint(key: Key) -> Key:
    """A number whose high bits tell the key from others in its line.

    The key's own would not do: `mix` ends in a sum, so some keys differ only in their lowest bits.
    """
    return key * _MULTIPLIER


@phase
def _probe(slots: Slots, key: Key) -> np.uint64:
    """The slot that holds the key, or the empty one where it belongs."""
    last_line = np.uint64(len(slots)) - _LINE
    line = key & last_line
    while True:
        found = near_or_zero(slots, line, _fingerprint(key), _NUMBER_MASK)
        if found:
            return line + np.uint64(first_lane(found))
        line = (line + _LINE) & last_line


@phase
def number_of(slots: Slots, key: Key) -> int:
    """The key's number in a `KeyTable`'s slots, or -1."""
    return np.int64(slots[_probe(slots, key)] & _NUMBER_MASK) - 1  # type: ignore[return-value]


@phase
def _add(slots: Slots, key: Key, count: int) -> int:
    """The key's number, which is `count` if the key is new."""
    slot = _probe(slots, key)
    if slots[slot] == 0:
        slots[slot] = (_fingerprint(key) & ~_NUMBER_MASK) | np.uint64(count + 1)
    return np.int64(slots[slot] & _NUMBER_MASK) - 1  # type: ignore[return-value]


@phase
def prefetch_slot(slots: Slots, key: Key) -> None:
    """Ask for the line of a key that is soon to be looked up."""
    prefetch(slots, np.int64(key) & (len(slots) - 1))


def empty_slots(capacity: int) -> Slots:
    """A table with room for so many keys."""
    return aligned_zeros((_slots_for(capacity),), np.uint64)


def _slots_for(capacity: int) -> int:
    if capacity > _MOST_KEYS:
        raise ValueError(f"there may be over {_MOST_KEYS:,} distinct features, too many to number")
    return max(KEYS_IN_A_LINE, 1 << int(_SLOTS_PER_KEY * capacity).bit_length())


def hash_strings(text: bytes, count: int) -> tuple[Keys, IntArray]:
    """The keys (count,) and bounds (count + 1,) of strings that each end in a NUL byte."""
    keys = np.empty(count, np.uint64)
    bounds = np.zeros(count + 1, np.int64)
    fill_keys(text, keys, bounds)
    return keys, bounds


@in_place
def fill_keys(text: bytes, keys: Keys, bounds: IntArray) -> None:
    """`hash_strings` for as many strings as there are `keys`, from the byte `bounds[0]` on."""
    string = 0
    key = _ONE
    index = bounds[0]
    while string < len(keys) and index < len(text):
        byte = text[unsigned(index)]
        index += 1
        key = (key ^ np.uint64(byte)) * _MULTIPLIER
        key ^= key >> _STRING_SHIFT
        # Where a word ends cannot be predicted, so every byte writes as if it were the last.
        keys[unsigned(string)] = key
        bounds[unsigned(string + 1)] = index
        string += byte == 0
        key = _ONE if byte == 0 else key


def intern(text: bytes, count: int, slots: Slots, common: int) -> tuple[IntArray, IntArray]:
    """Number strings by type: first the `common` lowest of a table, then the rest as they come.

    Returns:
        Each string's type (count,), and (other types, 3): the START, STOP and ROW of each.
    """
    keys, bounds = hash_strings(text, count)
    types = find(slots, keys)
    others = np.empty((count, 3), np.int64)
    seen = np.zeros(_slots_for(count), np.uint64)
    found = number_others(keys, bounds, common, seen, 0, types, others)
    return types, others[:found]


@in_place
def number_others(
    keys: Keys,
    bounds: IntArray,
    common: int,
    seen: Slots,
    seen_count: int,
    types: IntArray,
    others: IntArray,
) -> int:
    """Give each string whose type is not below `common` that plus its number in the table `seen`.

    Those that are new to it are added, and listed in `others` (strings, 3). Returns how many.
    """
    found = 0
    for index in range(len(keys)):
        if 0 <= types[index] < common:
            continue
        number = _add(seen, keys[index], seen_count + found)
        if number == seen_count + found:
            others[found, START] = bounds[index]
            others[found, STOP] = bounds[index + 1] - 1
            others[found, ROW] = types[index]
            found += 1
        types[index] = common + number
    return found


def find(slots: Slots, keys: Keys) -> IntArray:
    """`number_of` each key: (count,) int32."""
    numbers = np.empty(len(keys), np.int32)
    fill_numbers(slots, keys, numbers)
    return numbers


@in_place
def fill_numbers(slots: Slots, keys: Keys, numbers: IntArray) -> None:
    """`find`. Each key's line is asked for some way ahead of its look-up."""
    for index in range(-AHEAD, len(keys)):
        if index + AHEAD < len(keys):
            prefetch_slot(slots, keys[unsigned(index + AHEAD)])
        if index >= 0:
            numbers[unsigned(index)] = number_of(slots, keys[unsigned(index)])


@in_place
def _extend(slots: Slots, known: Keys, count: int, keys: Keys, numbers: IntArray) -> int:
    """Add the keys whose number is -1 to a table of `count`, and return its new count."""
    for index in range(len(keys)):
        if index + AHEAD < len(keys):
            prefetch_slot(slots, keys[index + AHEAD])
        if numbers[index] < 0:
            numbers[index] = _add(slots, keys[index], count)
            # Without a branch: a key that is not new is overwritten by the next.
            known[count] = keys[index]
            count += numbers[index] == count
    return count


def _make_slots(keys: Keys, capacity: int) -> Slots:
    """A table of these keys, with room for `capacity` in all."""
    slots = empty_slots(capacity)
    _fill(slots, keys, np.arange(len(keys), dtype=np.int32))
    return slots


def _make_inexact_slots(keys: Keys) -> Slots:
    near_keys, numbers = with_near_keys(keys)
    slots = empty_slots(len(near_keys))
    _fill(slots, near_keys, numbers)
    return slots


@in_place
def _fill(slots: Slots, keys: Keys, numbers: IntArray) -> None:
    for index in range(len(keys)):
        if index + AHEAD < len(keys):
            prefetch_slot(slots, keys[index + AHEAD])
        _add(slots, keys[index], np.int64(numbers[index]))  # type: ignore[arg-type]


class KeyTable:
    """Numbers keys by their place in `keys` (count,) uint64.

    Args:
        exact: True for every new table. Files of the first release lack it: see `near_keys`.
    """

    def __init__(self, keys: Keys | None = None, exact: bool = False) -> None:
        self.exact = exact or keys is None
        self.keys = np.empty(0, np.uint64) if keys is None else np.array(keys)
        if self.keys.dtype != np.uint64 or self.keys.ndim != 1:
            raise ValueError("feature keys must be a flat array of uint64")

    def __len__(self) -> int:
        return len(self.keys)

    def __reduce__(self) -> tuple[type, tuple[Keys, bool]]:
        return KeyTable, (self.keys, self.exact)

    @cached_property
    def slots(self) -> Slots:
        """The open-addressed table, for kernels."""
        if not self.exact:
            return _make_inexact_slots(self.keys)
        return _make_slots(self.keys, len(self.keys))

    def keeping(self, kept: BoolArray) -> "KeyTable":
        """The keys that are `kept` (count,), numbered anew."""
        return KeyTable(self.keys[kept], self.exact)

    def find(self, keys: Keys) -> IntArray:
        """Each key's number, or -1: (count,) uint64 to int32."""
        return find(self.slots, keys)


class GrowingTable:
    """Gives each new key the next number, after those of the table that it starts from."""

    def __init__(self, start: KeyTable) -> None:
        self._keys = start.keys
        self._slots = start.slots if start.exact else _make_slots(start.keys, len(start))
        self._count = len(start)

    def __len__(self) -> int:
        return self._count

    def add(self, keys: Keys) -> IntArray:
        """Each key's number: (count,) uint64 to int32."""
        numbers = find(self._slots, keys)
        # `_extend` writes one key past the last. So the first call always moves to new arrays,
        # which leaves the table that this one started from untouched.
        needed = self._count + int(np.count_nonzero(numbers < 0)) + 1
        if needed > len(self._keys):
            self._make_room(needed)
        self._count = _extend(self._slots, self._keys, self._count, keys, numbers)
        return numbers

    def table(self, kept: BoolArray | None = None) -> KeyTable:
        """The keys so far, or only those that are `kept`."""
        keys = self._keys[: self._count]
        return KeyTable(keys if kept is None else keys[kept], exact=True)

    def _make_room(self, capacity: int) -> None:
        known = self._keys[: self._count]
        self._slots = _make_slots(known, capacity)
        # Two thirds of the slots may fill before the next move, so that moves are few.
        self._keys = np.empty(min(len(self._slots) * 2 // 3, _MOST_KEYS), np.uint64)
        self._keys[: self._count] = known


def first_uses(numbers: IntArray, known: int) -> IntArray:
    """Where each number from `known` up first stands, given that they first come in order."""
    highest_so_far = np.maximum.accumulate(np.maximum(numbers, known - 1))
    return np.flatnonzero(np.diff(highest_so_far, prepend=known - 1))


def new_numbers(kept: BoolArray) -> IntArray:
    """(keys,) int32: each key's number once only the `kept` remain, or -1."""
    return np.where(kept, kept.cumsum(dtype=np.int32) - 1, np.int32(-1))
