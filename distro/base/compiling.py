"""The ways in which this package compiles a function."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

from distrolearn.base.kernel_cache import KernelCache
from distrolearn.base.pipelines import InPlacePipeline, KernelPipeline, PhasePipeline

Function = TypeVar("Function", bound=Callable[..., Any])

# Full fastmath assumes that there are no infinities, and constraints need -inf.
_ARITHMETIC = {"fastmath": {"contract", "nsz", "reassoc"}, "error_model": "numpy"}
# No reference counts, and so no array expressions for numba to search for and rewrite.
_LEAN = {"_nrt": False, "no_rewrites": True}

unsigned = numba.uint64
"""Casts an index inside a kernel, to spare numba's test for one that counts from the end."""


def kernel(function: Function) -> Function:
    """Compile on first call, without the GIL, and keep the machine code on disk if possible.

    Kernels are serial: numba's thread pools survive neither `fork` nor concurrent callers.
    """
    return _cached(function, _nrt=True, no_rewrites=False, pipeline_class=KernelPipeline)


def in_place(function: Function) -> Function:
    """A `kernel` that only fills the arrays that it is given. It cannot allocate or return one.

    It then counts no references, so it compiles sooner and costs less to call.
    """
    return _cached(function, **_LEAN, pipeline_class=InPlacePipeline)


def for_types_of(function: Function, *arguments: object) -> Function:
    """A kernel's machine code for such arguments, without numba's test of their types.

    With dozens of arrays that test takes microseconds. The caller must never pass other types.
    """
    dispatcher: Any = function
    return cast(Function, dispatcher.compile(tuple(map(numba.typeof, arguments))))


def _cached(function: Function, **options: object) -> Function:
    # A kernel inherits the options that it does not state from a `phase` that calls it.
    compile_lazily = numba.njit(
        **_ARITHMETIC, **options, nogil=True, no_cfunc_wrapper=True, forceinline=False
    )
    dispatcher = compile_lazily(function)
    if function.__closure__ is None:  # The values that a closure holds are in no source file.
        with suppress(OSError):  # Nor is a function that was typed at a prompt.
            dispatcher._cache = KernelCache(function)  # noqa: SLF001
    return cast(Function, dispatcher)


def inlined(function: Function) -> Function:
    """Paste a helper of a few lines into each kernel that calls it, before compiling."""
    return cast(Function, numba.njit(inline="always", error_model="numpy")(function))


def phase(function: Function) -> Function:
    """Compile one step of a kernel by itself, and have LLVM inline it.

    A phase counts no references, so passing it arrays, or named tuples of them, is free even in
    an inner loop, as it is not with `inlined`. In return it cannot allocate or return an array.
    Called from Python, it runs as Python.
    """
    return _only_for_kernels(function, forceinline=True)


def step(function: Function) -> Function:
    """Like a `phase`, but too long or too seldom run to be inlined.

    Given an `in_place` kernel, this spares the time of compiling it for Python's calls too.
    """
    return _only_for_kernels(getattr(function, "py_func", function), forceinline=False)


def _only_for_kernels(function: Function, *, forceinline: bool) -> Function:
    options = {**_ARITHMETIC, **_LEAN, "no_cfunc_wrapper": True, "forceinline": forceinline}
    return cast(Function, register_jitable(**options, pipeline_class=PhasePipeline)(function))
