"""Tunes glibc's allocator for threads, and undoes Dask's tuning for the length of a job.

Under Dask it maps each array of over 128 kB afresh, and the page faults add half to the time.
"""

import ctypes
import os
import platform
from typing import NamedTuple

# Parameters of mallopt, from malloc.h.
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3
_M_ARENA_MAX = -8


class _Thresholds(NamedTuple):
    """In bytes: how much free memory is given back, and how large an array gets its own pages."""

    trim: int
    mmap: int


_OF_DASK = _Thresholds(trim=64 << 10, mmap=128 << 10)
_KEEPING = _Thresholds(trim=64 << 20, mmap=32 << 20)  # Where glibc's own tuning would end.


def share_one_heap() -> None:
    """Let each thread reuse what the others have freed. It lasts as long as the process.

    Threads seldom wait for the heap, since they allocate mostly under Python's own lock.
    """
    if "MALLOC_ARENA_MAX" not in os.environ:
        _set_parameter(_M_ARENA_MAX, 1)


def keep_freed_memory() -> None:
    """Reuse the memory of freed arrays."""
    _set(_KEEPING)


def return_freed_memory() -> None:
    """Restore Dask's settings."""
    _set(_OF_DASK)


def _set(thresholds: _Thresholds) -> None:
    """Settings that the user chose are left alone."""
    set_by_dask = (
        os.environ.get("MALLOC_TRIM_THRESHOLD_") == str(_OF_DASK.trim)
        and "MALLOC_MMAP_THRESHOLD_" not in os.environ
    )
    if set_by_dask:
        _set_parameter(_M_TRIM_THRESHOLD, thresholds.trim)
        _set_parameter(_M_MMAP_THRESHOLD, thresholds.mmap)


def _set_parameter(parameter: int, value: int) -> None:
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(parameter, value)
