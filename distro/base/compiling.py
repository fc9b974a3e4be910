"""The one way in which this package compiles a function."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Full fastmath assumes that there are no infinities, and constraints need -inf.
_SAFE_FASTMATH = {"contract", "nsz", "reassoc"}


def kernel(function: Function) -> Function:
    """Compile on first call, without the GIL, and keep the machine code on disk if possible.

    Kernels are serial: numba's thread pools survive neither `fork` nor concurrent callers.
    A cached kernel goes stale when a callee in another file changes, so kernels that call each
    other share a file.
    """
    options = {"nogil": True, "fastmath": _SAFE_FASTMATH, "error_model": "numpy"}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # No folder is writable.
        return cast(Function, numba.njit(**options)(function))


def inlined(function: Function) -> Function:
    """Compile a helper into each kernel that calls it."""
    return cast(Function, numba.njit(inline="always", error_model="numpy")(function))
