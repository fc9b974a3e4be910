"""64-bit keys for features, and the table that numbers them.

Saved models hold these keys, so nothing here may change what a text hashes to.

A table is an array of uint64 `slots`, with linear probing. A slot packs the high half of a key
with the key's number plus one, so that a look-up reads one cache line. The low half is told apart
by the slot's place. An empty slot is 0.
"""

from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from distrolearn.base.compiling import inlined, kernel
from distrolearn.base.simd import AHEAD, prefetch
from distrolearn.base.types import BoolArray, IntArray, Keys

Key: TypeAlias = np.uint64
Slots: TypeAlias = NDArray[np.uint64]

START, STOP, ROW = range(3)
"""The columns that locate a string: its bytes in a packed text, and its number in a table or -1."""

_MULTIPLIER = np.uint64(0x9FB21C651E98DF25)
_HALF = np.uint64(32)
_LOW_HALF = np.uint64(0xFFFFFFFF)
_STRING_SHIFT = np.uint64(29)  # Folds the well-mixed high bits of a product into the low ones.
_ONE = np.uint64(1)  # In numba, a uint64 plus a plain 1 is a float.

_SLOTS_PER_KEY = 3  # At the least, so that most look-ups end at their first slot.
_FEWEST_SLOTS = 4
_COLLIDED = -2  # In place of a number: the first slot held another key.


@inlined
def mix(key: Key | int, value: Key | int) -> Key:
    """The key of `value` following `key`."""
    mixed = (np.uint64(key) ^ np.uint64(value)) * _MULTIPLIER
    mixed = (mixed ^ (mixed >> _HALF)) * _MULTIPLIER
    return (mixed ^ (mixed >> _HALF)) + np.uint64(key)


@inlined
def _probe(slots: Slots, key: Key) -> np.uint64:
    """The slot that holds the key, or the empty one where it belongs."""
    mask = np.uint64(len(slots) - 1)
    slot = key & mask
    while slots[slot] != 0 and (slots[slot] ^ key) >> _HALF != 0:
        slot = (slot + _ONE) & mask
    return slot


@inlined
def number_of(slots: Slots, key: Key) -> int:
    """The key's number in a `KeyTable`'s slots, or -1."""
    return np.int64(slots[_probe(slots, key)] & _LOW_HALF) - 1  # type: ignore[return-value]


@inlined
def _add(slots: Slots, key: Key, count: int) -> int:
    """The key's number, which is `count` if the key is new."""
    slot = _probe(slots, key)
    if slots[slot] == 0:
        slots[slot] = (key & ~_LOW_HALF) | np.uint64(count + 1)
    return np.int64(slots[slot] & _LOW_HALF) - 1  # type: ignore[return-value]


@inlined
def _prefetch_slot(slots: Slots, keys: Keys, index: int) -> None:
    """Ask for the slot of a key that comes some way after `index`."""
    later = keys[min(index + AHEAD, len(keys) - 1)]
    prefetch(slots, np.int64(later) & (len(slots) - 1))


@inlined
def _empty_slots(count: int) -> Slots:
    size = _FEWEST_SLOTS
    while size < _SLOTS_PER_KEY * count:
        size *= 2
    return np.zeros(size, np.uint64)


@kernel
def hash_strings(text: bytes, count: int) -> tuple[Keys, IntArray]:
    """The keys (count,) and bounds (count + 1,) of strings that each end in a NUL byte."""
    # Each has a spare place, which takes the writes for any bytes past the last string.
    keys = np.empty(count + 1, np.uint64)
    bounds = np.zeros(count + 2, np.int64)
    string = 0
    key = _ONE
    for index in range(len(text)):
        key = (key ^ np.uint64(text[index])) * _MULTIPLIER
        key ^= key >> _STRING_SHIFT
        # Where a word ends cannot be predicted, so every byte writes as if it were the last.
        keys[string] = key
        bounds[string + 1] = index + 1
        ends = text[index] == 0
        string = min(string + ends, count)
        key = _ONE if ends else key
    return keys[:count], bounds[: count + 1]


@kernel
def intern(text: bytes, count: int, slots: Slots, common: int) -> tuple[IntArray, IntArray]:
    """Number strings by type: first the `common` lowest of a table, then the rest as they come.

    Returns:
        Each string's type (count,), and (other types, 3): the START, STOP and ROW of each.
    """
    keys, bounds = hash_strings(text, count)
    types = find(slots, keys)
    uncommon = 0
    for index in range(count):
        if not 0 <= types[index] < common:
            uncommon += 1
    others = np.empty((uncommon, 3), np.int64)
    if uncommon == 0:
        return types, others

    seen = _empty_slots(uncommon)
    found = 0
    for index in range(count):
        if 0 <= types[index] < common:
            continue
        number = _add(seen, keys[index], found)
        if number == found:
            others[found, START] = bounds[index]
            others[found, STOP] = bounds[index + 1] - 1
            others[found, ROW] = types[index]
            found += 1
        types[index] = common + number
    return types, others[:found]


@kernel
def find(slots: Slots, keys: Keys) -> IntArray:
    """`number_of` each key: (count,) int32."""
    numbers = np.empty(len(keys), np.int32)
    mask = np.uint64(len(slots) - 1)
    # Try each key's first slot. With no branch here, the cache misses overlap.
    for index in range(len(keys)):
        _prefetch_slot(slots, keys, index)
        slot = slots[keys[index] & mask]
        number = np.int64(slot & _LOW_HALF) - 1
        collided = (slot != 0) & ((slot ^ keys[index]) >> _HALF != 0)
        numbers[index] = number * (1 - collided) + _COLLIDED * collided
    # Probe on for the few that met another key.
    for index in range(len(keys)):
        if numbers[index] == _COLLIDED:
            numbers[index] = number_of(slots, keys[index])
    return numbers


def _make_slots(keys: Keys, capacity: int) -> Slots:
    """A table of these keys, with room for `capacity` in all."""
    size = max(_FEWEST_SLOTS, 1 << (_SLOTS_PER_KEY * capacity).bit_length())
    # numpy asks for huge pages and numba does not, and each look-up lands on another page.
    slots = np.zeros(size, np.uint64)
    _fill(slots, keys)
    return slots


@kernel
def _fill(slots: Slots, keys: Keys) -> None:
    for number in range(len(keys)):
        _prefetch_slot(slots, keys, number)
        _add(slots, keys[number], number)


@kernel
def _extend(slots: Slots, known: Keys, count: int, keys: Keys, numbers: IntArray) -> int:
    """Add the keys whose number is -1 to a table of `count`, and return its new count."""
    for index in range(len(keys)):
        _prefetch_slot(slots, keys, index)
        if numbers[index] < 0:
            numbers[index] = _add(slots, keys[index], count)
            # Without a branch: a key that is not new is overwritten by the next.
            known[count] = keys[index]
            count += numbers[index] == count
    return count


class KeyTable:
    """Numbers keys by their place in `keys` (count,) uint64."""

    def __init__(self, keys: Keys | None = None) -> None:
        self.keys = np.empty(0, np.uint64) if keys is None else np.array(keys)
        if self.keys.dtype != np.uint64 or self.keys.ndim != 1:
            raise ValueError("feature keys must be a flat array of uint64")

    def __len__(self) -> int:
        return len(self.keys)

    def __reduce__(self) -> tuple[type, tuple[Keys]]:
        return KeyTable, (self.keys,)

    @cached_property
    def slots(self) -> Slots:
        """The open-addressed table, for kernels."""
        return _make_slots(self.keys, len(self.keys))

    def find(self, keys: Keys) -> IntArray:
        """Each key's number, or -1: (count,) uint64 to int32."""
        return find(self.slots, keys)


class GrowingTable:
    """Gives each new key the next number, after those of the table that it starts from."""

    def __init__(self, start: KeyTable) -> None:
        self._keys = start.keys
        self._slots = start.slots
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
        return KeyTable(keys if kept is None else keys[kept])

    def _make_room(self, capacity: int) -> None:
        known = self._keys[: self._count]
        self._slots = _make_slots(known, capacity)
        # Two thirds of the slots may fill before the next move, so that moves are few.
        self._keys = np.empty(len(self._slots) * 2 // 3, np.uint64)
        self._keys[: self._count] = known


def first_uses(numbers: IntArray, known: int) -> IntArray:
    """Where each number from `known` up first stands, given that they first come in order."""
    highest_so_far = np.maximum.accumulate(np.maximum(numbers, known - 1))
    return np.flatnonzero(np.diff(highest_so_far, prepend=known - 1))


def new_numbers(kept: BoolArray) -> IntArray:
    """(keys,) int32: each key's number once only the `kept` remain, or -1."""
    return np.where(kept, kept.cumsum(dtype=np.int32) - 1, np.int32(-1))
