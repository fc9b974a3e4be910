"""The queue and the random numbers that local searches use inside kernels."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from distrolearn.base.compiling import phase
from distrolearn.base.types import BoolArray, IntArray

_HEAD, _LENGTH = range(2)
# Knuth's linear congruential generator for MMIX, of which only the high half is random enough.
_MULTIPLIER = np.uint64(6364136223846793005)
_INCREMENT = np.uint64(1442695040888963407)
_HALF_WORD = np.uint64(32)


class Worklist(NamedTuple):
    """A first-in, first-out queue of numbers, each at most once."""

    ring: IntArray
    is_listed: BoolArray
    extent: IntArray  # The place of the head in the ring, and the length.


def new_worklist(count: int) -> Worklist:
    """An empty one for the numbers below `count`."""
    return Worklist(np.empty(count, np.int64), np.zeros(count, np.bool_), np.zeros(2, np.int64))


@phase
def length(worklist: Worklist) -> int:
    items: int = worklist.extent[_LENGTH]
    return items


@phase
def push(worklist: Worklist, item: int) -> None:
    if worklist.is_listed[item]:
        return
    worklist.is_listed[item] = True
    tail = worklist.extent[_HEAD] + worklist.extent[_LENGTH]
    worklist.ring[tail if tail < len(worklist.ring) else tail - len(worklist.ring)] = item
    worklist.extent[_LENGTH] += 1


@phase
def pop(worklist: Worklist) -> int:
    head = worklist.extent[_HEAD]
    item: int = worklist.ring[head]
    worklist.is_listed[item] = False
    worklist.extent[_HEAD] = head + 1 if head + 1 < len(worklist.ring) else 0
    worklist.extent[_LENGTH] -= 1
    return item


@phase
def clear(worklist: Worklist) -> None:
    while length(worklist):
        pop(worklist)


@phase
def draw(state: NDArray[np.uint64], count: int) -> int:
    """A number below `count`, which is less than 2³². It advances the `state` (1,)."""
    state[0] = state[0] * _MULTIPLIER + _INCREMENT
    return int(np.int64((state[0] >> _HALF_WORD) * np.uint64(count) >> _HALF_WORD))
