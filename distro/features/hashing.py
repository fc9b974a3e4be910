"""64-bit keys for features, and the table that numbers them.

Saved models hold these keys, so nothing here may change what a text hashes to.
"""

from functools import cached_property
from typing import Any

import numpy as np

from distrolearn.base.compiling import inlined, kernel
from distrolearn.base.simd import AHEAD, prefetch
from distrolearn.base.types import Array

_MULTIPLIER = np.uint64(0x9FB21C651E98DF25)
_HALF = np.uint64(32)
_LOW = np.uint64(0xFFFFFFFF)
_ONE = np.uint64(1)


@inlined
def mix(key: Any, value: Any) -> Any:
    """The key of `value` following `key`."""
    mixed = (np.uint64(key) ^ np.uint64(value)) * _MULTIPLIER
    mixed = (mixed ^ (mixed >> _HALF)) * _MULTIPLIER
    return (mixed ^ (mixed >> _HALF)) + np.uint64(key)


@inlined
def _probe(slots: Array, key: Any) -> Any:
    """The slot that holds the key, or the empty one where it belongs.

    A slot packs the key's high half with its number plus one, so a look-up reads one cache line.
    The low half is told apart by the slot's place.
    """
    mask = np.uint64(len(slots) - 1)
    slot = key & mask
    while slots[slot] != 0 and (slots[slot] ^ key) >> _HALF != 0:
        slot = (slot + _ONE) & mask
    return slot


@inlined
def number_of(slots: Array, key: Any) -> int:
    """The key's number in a `KeyTable`'s slots, or -1."""
    return np.int64(slots[_probe(slots, key)] & _LOW) - 1  # type: ignore[return-value]


@inlined
def _add(slots: Array, key: Any, count: int) -> int:
    """The key's number, which is `count` if the key is new."""
    slot = _probe(slots, key)
    if slots[slot] == 0:
        slots[slot] = (key & ~_LOW) | np.uint64(count + 1)
    return np.int64(slots[slot] & _LOW) - 1  # type: ignore[return-value]


@inlined
def _empty_slots(count: int) -> Array:
    size = 4
    while size < 3 * count:
        size *= 2
    return np.zeros(size, np.uint64)


@kernel
def hash_strings(text: bytes, count: int) -> tuple[Array, Array]:
    """The keys (count,) and bounds (count + 1,) of strings that each end in a NUL byte."""
    keys, bounds = np.empty(count + 1, np.uint64), np.zeros(count + 2, np.int64)
    string, key = 0, _ONE
    for index in range(len(text)):
        # Without a branch, since where a word ends cannot be predicted.
        ends = text[index] == 0
        key = (key ^ np.uint64(text[index])) * _MULTIPLIER
        key ^= key >> np.uint64(29)
        keys[string], bounds[string + 1] = key, index + 1
        string = min(string + ends, count)
        key = _ONE if ends else key
    return keys[:count], bounds[: count + 1]


@kernel
def intern(text: bytes, count: int, slots: Array, common: int) -> tuple[Array, Array]:
    """Number strings by type: first the `common` lowest of a table, then the rest as they come.

    Returns:
        Each string's type (count,), and (other types, 3): the start and stop of each in the
        text, and its number in the table or -1.
    """
    keys, bounds = hash_strings(text, count)
    types, missing = find(slots, keys), 0
    for index in range(count):
        missing += not 0 <= types[index] < common
    others, seen, found = np.empty((missing, 3), np.int64), _empty_slots(missing), 0
    for index in range(count if missing else 0):
        if not 0 <= types[index] < common:
            number = _add(seen, keys[index], found)
            if number == found:
                others[found, 0], others[found, 1] = bounds[index], bounds[index + 1] - 1
                others[found, 2] = types[index]
                found += 1
            types[index] = common + number
    return types, others[:found]


@kernel
def find(slots: Array, keys: Array) -> Array:
    """`number_of` each key. The first pass has no branch, so that its cache misses overlap."""
    numbers, mask = np.empty(len(keys), np.int32), np.uint64(len(slots) - 1)
    for index in range(len(keys)):
        prefetch(slots, np.int64(keys[min(index + AHEAD, len(keys) - 1)] & mask))
        slot = slots[keys[index] & mask]
        collided = (slot != 0) & ((slot ^ keys[index]) >> _HALF != 0)
        numbers[index] = np.int64(slot & _LOW) * (1 - collided) - 1 - collided
    for index in range(len(keys)):
        if numbers[index] == -2:
            numbers[index] = number_of(slots, keys[index])
    return numbers


def _index(keys: Array, capacity: int) -> Array:
    # numpy asks for huge pages and numba does not, and each look-up lands on another page.
    slots = np.zeros(max(4, 1 << (3 * capacity).bit_length()), np.uint64)
    _fill(slots, keys)
    return slots


@kernel
def _fill(slots: Array, keys: Array) -> None:
    for number in range(len(keys)):
        prefetch(slots, np.int64(keys[min(number + AHEAD, len(keys) - 1)]) & (len(slots) - 1))
        _add(slots, keys[number], number)


@kernel
def _extend(slots: Array, known: Array, count: int, keys: Array, numbers: Array) -> int:
    for index in range(len(keys)):
        prefetch(slots, np.int64(keys[min(index + AHEAD, len(keys) - 1)]) & (len(slots) - 1))
        if numbers[index] < 0:
            numbers[index] = _add(slots, keys[index], count)
            known[count] = keys[index]
            count += numbers[index] == count
    return count


class KeyTable:
    """Numbers keys by their place in `keys` (count,) uint64."""

    def __init__(self, keys: Array | None = None) -> None:
        self.keys = np.empty(0, np.uint64) if keys is None else np.array(keys)
        if self.keys.dtype != np.uint64 or self.keys.ndim != 1:
            raise ValueError("feature keys must be a flat array of uint64")

    def __len__(self) -> int:
        return len(self.keys)

    def __reduce__(self) -> tuple[Any, ...]:
        return KeyTable, (self.keys,)

    @cached_property
    def slots(self) -> Array:
        """The open-addressed table, for kernels."""
        return _index(self.keys, len(self.keys))

    def find(self, keys: Array) -> Array:
        """Each key's number, or -1: (count,) uint64 to int32."""
        return find(self.slots, keys)


class GrowingTable:
    """Gives each new key the next number, after those of the table that it starts from."""

    def __init__(self, start: KeyTable) -> None:
        self._keys, self._slots, self._count = start.keys, start.slots, len(start)

    def add(self, keys: Array) -> Array:
        """Each key's number: (count,) uint64 to int32."""
        numbers = find(self._slots, keys)
        needed = self._count + int(np.count_nonzero(numbers < 0)) + 1
        if needed > len(self._keys):  # Always so at first, which leaves the start untouched.
            self._slots = _index(self._keys[: self._count], needed)
            known, self._keys = self._keys, np.empty(len(self._slots) * 2 // 3, np.uint64)
            self._keys[: self._count] = known[: self._count]
        self._count = _extend(self._slots, self._keys, self._count, keys, numbers)
        return numbers

    def __len__(self) -> int:
        return self._count

    def table(self, kept: Array | None = None) -> KeyTable:
        """The keys so far, or only those that are `kept` (booleans)."""
        keys = self._keys[: self._count]
        return KeyTable(keys if kept is None else keys[kept])
