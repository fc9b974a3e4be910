"""The GPU back end on a machine that has no GPU: in the simulator, and through the compiler."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numba
import numpy as np
import pytest

from distrolearn.inference import forward_backward, viterbi

pytestmark = pytest.mark.skipif(numba.config.ENABLE_CUDASIM, reason="this is the simulator")


def test_the_contract_holds_in_the_simulator():
    here = Path(__file__).parent
    files = [here.parent / "test_contract.py", here / "test_cuda.py"]
    options = ["-q", "-p", "no:cacheprovider", "-k", "not on_cpu"]
    result = subprocess.run(
        [sys.executable, "-m", "pytest", *options, *files],
        env=os.environ | {"NUMBA_ENABLE_CUDASIM": "1"},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout[-5000:] + result.stderr
    assert int(re.search(r"(\d+) passed", result.stdout)[1]) > 60


WITHOUT_THE_EXTRA = """
import sys
from types import SimpleNamespace

sys.modules["numba_cuda"] = None
from distrolearn.inference import viterbi

viterbi(SimpleNamespace(__cuda_array_interface__={}), [[0.0]])
"""


def test_a_device_array_asks_for_the_extra():
    command = [sys.executable, "-c", WITHOUT_THE_EXTRA]
    result = subprocess.run(command, capture_output=True, text=True)
    assert 'ImportError: inference on a GPU needs the "cuda" extra' in result.stderr


class Foreign:
    """Another library's device array, at an address that nothing reads."""

    def __init__(self, shape, dtype, strides=None):
        self.__cuda_array_interface__ = {
            "shape": shape, "typestr": np.dtype(dtype).str, "strides": strides,
            "data": (4096, False), "version": 3,
        }  # fmt: skip


@pytest.fixture
def reports(monkeypatch, tmp_path):
    """With this, a launch only compiles for an H100. The list takes what ptxas says of each.

    All else runs as on a GPU, so the kernels get the types that they would there.
    """
    pytest.importorskip("numba_cuda")
    from cuda.pathfinder import find_nvidia_binary_utility
    from numba import cuda
    from numba.cuda.cudadrv import devicearray, devices

    from distrolearn.inference.gpu.status import FINE

    ptxas = find_nvidia_binary_utility("ptxas") or shutil.which("ptxas")
    if not ptxas:
        pytest.skip("needs ptxas: pip install nvidia-cuda-nvcc")

    def allocate(shape, dtype):
        return cuda.as_cuda_array(Foreign(tuple(np.atleast_1d(shape).tolist()), dtype))

    def compile_only(kernel, *arguments):
        signature = tuple(map(kernel.typeof_pyval, arguments))
        ptx, _ = cuda.compile_ptx(kernel.py_func, signature, cc=(9, 0))
        # NVVM may be newer than ptxas, which would still refuse an instruction that 8.0 lacks.
        (tmp_path / "kernel.ptx").write_text(re.sub(r"\.version \S+", ".version 8.0", ptx))
        line = [ptxas, "-v", "-arch=sm_90", "kernel.ptx"]
        said.append(subprocess.run(line, cwd=tmp_path, capture_output=True, text=True).stderr)

    said, context = [], SimpleNamespace(device=SimpleNamespace(compute_capability=(9, 0)))
    for target, name, stand_in in [
        (devices._runtime, "get_or_create_context", lambda *_: context),
        (devices._runtime, "ensure_context", nullcontext),
        (cuda, "device_array", allocate),
        (cuda, "to_device", lambda array, _: allocate(array.shape, array.dtype)),
        (devicearray.DeviceNDArray, "__getitem__", lambda *_: FINE),
        (cuda.dispatcher.CUDADispatcher, "__getitem__", lambda k, _: partial(compile_only, k)),
    ]:
        monkeypatch.setattr(target, name, stand_in)
    return said


def assert_no_spills(reports):
    assert reports
    for report in reports:
        assert " 0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads" in report, report


def expected_counts(emissions, transitions, lengths):
    from distrolearn.inference.gpu import chain as gpu

    return gpu.expected_counts(emissions, transitions, lengths, None, None)


@pytest.mark.parametrize("function", [viterbi, forward_backward, expected_counts])
@pytest.mark.parametrize(
    ("emissions", "transitions", "lengths"),
    [
        (Foreign((9, 17), "f4"), Foreign((17, 17), "f4"), [4, 5]),
        (Foreign((9, 49), "f4"), np.zeros((49, 49)), Foreign((256,), "i8")),
        (Foreign((9, 64), "f2", (256, 4)), Foreign((64, 64), "f4", (4, 256)), None),
        (Foreign((9, 20), "f8"), Foreign((20, 20), "f2"), Foreign((5000,), "u8")),
        (Foreign((9, 1), "i4"), Foreign((9, 1, 1), "f4"), Foreign((5000,), "i4")),
        (Foreign((9, 444), "f4"), Foreign((9, 444, 444), "f4", (0, -1776, 4)), None),
        (Foreign((9, 7000), "f4"), Foreign((7000, 7000), "f4"), None),
    ],
    ids=["17", "49", "strided half", "double", "integers", "varying", "past shared memory"],
)
def test_kernels_compile_with_no_spills(reports, function, emissions, transitions, lengths):
    function(emissions, transitions, lengths)
    assert_no_spills(reports)


@pytest.mark.parametrize(("size", "dtype"), [(40, "f4"), (12, "f8")])
def test_the_most_counts_that_are_held_fit_in_the_registers(reports, size, dtype):
    expected_counts(Foreign((9, size), dtype), Foreign((size, size), dtype), None)
    assert_no_spills(reports)
