"""Helpers for flat ragged arrays, in which the items of all groups lie end to end."""

import ctypes
import math
from collections.abc import Sequence, Sized
from itertools import pairwise
from typing import TypeVar

import numpy as np
from numpy.typing import DTypeLike

from distrolearn.base.types import Array, BoolArray, FloatArray, IntArray

Item = TypeVar("Item")

CACHE_LINE_BYTES = 64
_BYTES_OF_A_BLOCK = 1 << 17  # A few such arrays fit the cache of one core.

_HUGE_PAGE_BYTES = 1 << 21


def lengths_of(groups: Sequence[Sized]) -> IntArray:
    """(groups,) int64."""
    return np.array(list(map(len, groups)), np.int64)


def offsets_of(lengths: IntArray) -> IntArray:
    """Where each group starts, then where the last ends: (groups,) to (groups + 1,)."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def ranges(starts: IntArray, lengths: IntArray) -> IntArray:
    """The runs `starts[i] : starts[i] + lengths[i]`, end to end."""
    places_in_result = lengths.cumsum() - lengths
    indices: IntArray = (starts - places_in_result).repeat(lengths)
    indices += np.arange(len(indices))
    return indices


def places_in_groups(lengths: IntArray) -> IntArray:
    """Each item's index within its own group: the runs `0 : lengths[i]`, end to end."""
    return ranges(np.zeros_like(lengths), lengths)


def split_by_lengths(items: list[Item], lengths: IntArray) -> list[list[Item]]:
    """A flat list as a list of groups."""
    if len(lengths) == 1:
        return [items]
    return [items[start:stop] for start, stop in pairwise(offsets_of(lengths).tolist())]


def cuts(lengths: IntArray, items: int, groups: int | None = None) -> list[int]:
    """Boundaries of consecutive runs of at most `groups` groups and `items` items.

    A group that is larger than that has a run to itself.
    """
    offsets = offsets_of(lengths)
    bounds = [0]
    while bounds[-1] < len(lengths):
        start = bounds[-1]
        stop = int(offsets.searchsorted(offsets[start] + items, "right")) - 1
        if groups is not None:
            stop = min(stop, start + groups)
        bounds.append(max(stop, start + 1))
    return bounds


def blocks_of(array: Array) -> list[slice]:
    """Runs of rows that stay in the cache from one numpy call to the next."""
    row_bytes = math.prod(array.shape[1:]) * array.itemsize
    rows = max(_BYTES_OF_A_BLOCK // max(row_bytes, 1), 1)
    return [slice(start, start + rows) for start in range(0, len(array), rows)]


def first_true(flags: BoolArray) -> int | None:
    """The index of the first of (count,) booleans that is set, if any is."""
    return int(flags.argmax()) if flags.any() else None


def bytes_to_boundary(buffer: Array, boundary: int = CACHE_LINE_BYTES) -> int:
    """How far the first multiple of `boundary` lies into a writable array that is not empty."""
    address = ctypes.addressof(ctypes.c_char.from_buffer(buffer.data))  # `.ctypes` is slower.
    return -address % boundary


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Zeros that start on a cache line, so that a row of 16 floats costs one miss, not two.

    A large array lies on whole huge pages, which numpy asks for. That spares misses of the TLB.
    """
    size = math.prod(shape) * np.dtype(dtype).itemsize
    boundary = _HUGE_PAGE_BYTES if size >= _HUGE_PAGE_BYTES else CACHE_LINE_BYTES
    buffer = np.zeros(size + 2 * boundary, np.uint8)
    start = bytes_to_boundary(buffer, boundary)
    return buffer[start : start + size].view(dtype).reshape(shape)


def aligned(array: Array) -> Array:
    """A copy that starts on a cache line."""
    copy = aligned_zeros(array.shape, array.dtype)
    copy[...] = array
    return copy


def as_exact_floats(values: Array) -> FloatArray:
    """float32 if that type holds every value of theirs, and otherwise float64."""
    with np.errstate(over="ignore"):
        narrow = np.can_cast(values.dtype, np.float32)
        return values.astype(np.float32 if narrow else np.float64, copy=False)


def fit_float32(values: FloatArray) -> BoolArray:
    """Whether each value would be a finite float32."""
    largest = np.finfo(np.float32).max
    return (-largest <= values) & (values <= largest)
