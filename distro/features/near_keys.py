"""The keys that the first release's tables took for one another.

It probed slot after slot, and compared only the high halves of keys. So a key could find one that
differs by a few units, which some templates make. Its models were trained in that way, and keep
their predictions only if those keys go on finding what they did.
"""

import numpy as np

from distrolearn.base.arrays import places_in_groups
from distrolearn.base.compiling import in_place
from distrolearn.base.types import IntArray, Keys

_SLOTS_PER_KEY = 3
_FEWEST_SLOTS = 4
_HALF = np.uint64(32)
_EMPTY = -1
_LONGEST_PROBE = 64  # Far past any real one. It bounds what a forged file can cost.


def with_near_keys(keys: Keys) -> tuple[Keys, IntArray]:
    """Every key that found one of these, and the number that it found.

    Where a key is listed twice, its first number counts.
    """
    size = max(_FEWEST_SLOTS, 1 << (_SLOTS_PER_KEY * len(keys)).bit_length())
    holders = np.full(size, _EMPTY, np.int32)
    _lay_out(keys, holders)
    first = holders.argmin()  # An empty slot to count from, so that no run wraps round the end.
    slots = first + np.flatnonzero(np.roll(holders, -first) != _EMPTY)
    numbers = holders[slots % size]

    # A probe reaches a slot from each one before it in the same run of full slots.
    opens_a_run = np.diff(slots, prepend=-2) > 1
    run_starts = np.maximum.accumulate(np.where(opens_a_run, slots, 0))
    counts = np.minimum(slots - run_starts + 1, _LONGEST_PROBE)
    steps_back = places_in_groups(counts).astype(np.uint64)
    displacements = (slots.astype(np.uint64) - keys[numbers]) & np.uint64(size - 1)
    near_keys = (keys[numbers] + displacements).repeat(counts) - steps_back
    return near_keys, numbers.repeat(counts)


@in_place
def _lay_out(keys: Keys, holders: IntArray) -> None:
    """Fill `holders` (slots,) with the number of the key in each slot."""
    last = len(holders) - 1
    for number in range(len(keys)):
        high_half = keys[number] >> _HALF
        slot = np.int64(keys[number]) & last
        while holders[slot] != _EMPTY and keys[holders[slot]] >> _HALF != high_half:
            slot = (slot + 1) & last
        if holders[slot] == _EMPTY:
            holders[slot] = number
