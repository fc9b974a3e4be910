import sys
import threading
from importlib import import_module
from importlib.util import find_spec

import numba
import numpy as np
import pytest


def on_cpu(function, *arguments, **options):
    return function(*arguments, **options)


def on_gpu(function, *arguments, **options):
    """Arrays go to the device, and lists stay on the host."""
    from numba import cuda

    def moved(value):
        return cuda.to_device(value) if isinstance(value, np.ndarray) else value

    results = function(*map(moved, arguments), **{k: moved(v) for k, v in options.items()})
    return [result.copy_to_host() for result in results]


def prepare_simulator():
    """Make numba's simulator quick, and close two races among the threads of its blocks."""
    from numba.cuda.simulator import kernelapi

    sys.setswitchinterval(1e-5)  # The simulator spins at each barrier until its turn ends.

    # Each call of a device function loops over its module's globals. The module's first warning,
    # such as numpy's for an overflow, would meanwhile add this one from another thread.
    for name in ("kernels", "prefix_sum", "status"):
        import_module(f"distrolearn.inference.gpu.{name}").__warningregistry__ = {}

    # Two threads that ask for a shared array at the same moment could each get their own. The
    # simulator tells such arrays apart by the caller's line, so this allows a kernel only one.
    allocate = kernelapi.FakeCUDAShared.array
    lock = threading.Lock()

    def allocate_in_turn(*arguments):
        with lock:
            return allocate(*arguments)

    kernelapi.FakeCUDAShared.array = allocate_in_turn


def has_gpu():
    if numba.config.ENABLE_CUDASIM:
        prepare_simulator()
        return True
    return bool(find_spec("numba_cuda")) and import_module("numba.cuda").is_available()


HAS_GPU = has_gpu()
# Without a GPU, test_cuda_builds.py runs these tests in a process that simulates one.
collect_ignore = [] if HAS_GPU else ["gpu/test_cuda.py"]


@pytest.fixture(params=[on_cpu, on_gpu] if HAS_GPU else [on_cpu], scope="module")
def backend(request):
    """Calls a public function on numpy arguments, and returns numpy results."""
    return request.param


@pytest.fixture(name="on_gpu", scope="session")
def only_gpu():
    if not HAS_GPU:
        pytest.skip("needs a GPU, or NUMBA_ENABLE_CUDASIM=1")
    return on_gpu
