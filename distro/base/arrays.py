"""Helpers for flat ragged arrays, in which the items of all groups lie end to end."""

import math
import os
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import DTypeLike

from distrolearn.base.types import Array, IntArray

Item = TypeVar("Item")

_CACHE_LINE = 64


def offsets_of(lengths: Array) -> Array:
    """Where each group starts, then where the last ends: (groups,) to (groups + 1,)."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def ranges(starts: Array, lengths: Array) -> Array:
    """The runs `starts[i] : starts[i] + lengths[i]`, end to end."""
    shifts = np.repeat(starts + lengths - lengths.cumsum(), lengths)
    shifts += np.arange(len(shifts))
    return shifts


def split_by_lengths(items: list[Item], lengths: IntArray) -> list[list[Item]]:
    """A flat list as a list of groups."""
    if len(lengths) == 1:
        return [items]
    return [items[start:stop] for start, stop in pairwise(offsets_of(lengths).tolist())]


def cuts(lengths: Array, items: int, groups: int | None = None) -> list[int]:
    """Boundaries of consecutive runs of at most `groups` groups and `items` items.

    A group that is larger than that has a run to itself.
    """
    offsets, bounds = offsets_of(lengths), [0]
    while (start := bounds[-1]) < len(lengths):
        stop = int(offsets.searchsorted(offsets[start] + items, "right")) - 1
        bounds.append(max(start + 1, min(stop, start + (groups or len(lengths)))))
    return bounds


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Zeros that start on a cache line, so that a row of 16 floats costs one miss, not two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    buffer = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -buffer.ctypes.data % _CACHE_LINE
    return buffer[start : start + size].view(dtype).reshape(shape)


def aligned(array: Array) -> Array:
    """A copy that starts on a cache line."""
    copy = aligned_zeros(array.shape, array.dtype)
    copy[...] = array
    return copy


def require_memory(size: int) -> None:
    """Refuse at once what would otherwise end with the process being killed."""
    limits = []
    with suppress(AttributeError, OSError, ValueError):
        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    for name in ("memory.max", "memory/memory.limit_in_bytes"):  # A container's limit.
        with suppress(OSError, ValueError):
            limits.append(int(Path("/sys/fs/cgroup", name).read_text()))
    if limits and size > min(limits):
        raise ValueError(
            f"training needs {size / 2**30:,.1f} GB for its weights, and this machine has "
            f"{min(limits) / 2**30:,.1f} GB: lower dim (--dim) or the order of the parts"
        )
