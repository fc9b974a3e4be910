"""numba's CUDA target, or an error that says how to install it."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import Any, TypeAlias, TypeVar

import numba

from distrolearn.base.errors import missing_extra

SIMULATED = bool(numba.config.ENABLE_CUDASIM)
if not SIMULATED and find_spec("numba_cuda") is None:
    raise missing_extra("inference on a GPU", "cuda")

from numba import cuda as cuda  # noqa: E402

# numba-cuda is optional, so its classes cannot be named.
DeviceArray: TypeAlias = Any
Stream: TypeAlias = Any
"""A CUDA stream, or 0 for the default one."""
Kernel: TypeAlias = Any

Precision: TypeAlias = type
"""`np.float32` or `np.float64`."""
Function = TypeVar("Function", bound=Callable[..., Any])


def gpu_kernel(function: Callable[..., None]) -> Kernel:
    """Compile a function for the host to launch."""
    return cuda.jit(function)


def device_function(function: Function) -> Function:
    """Compile a function for kernels to call."""
    compiled: Function = cuda.jit(device=True)(function)
    return compiled
