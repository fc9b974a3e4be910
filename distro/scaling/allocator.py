"""Undoes, for the length of a job, the way in which Dask sets up glibc's allocator.

Under Dask it maps each array of over 128 kB afresh, and the page faults add half to the time.
"""

import ctypes
import os
import platform
from typing import NamedTuple

# Parameters of mallopt, from malloc.h.
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3


class _Thresholds(NamedTuple):
    """In bytes: how much free memory is given back, and how large an array gets its own pages."""

    trim: int
    mmap: int


_OF_DASK = _Thresholds(trim=64 << 10, mmap=128 << 10)
_KEEPING = _Thresholds(trim=64 << 20, mmap=32 << 20)  # Where glibc's own tuning would end.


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
    if set_by_dask and platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_TRIM_THRESHOLD, thresholds.trim)
        mallopt(_M_MMAP_THRESHOLD, thresholds.mmap)
