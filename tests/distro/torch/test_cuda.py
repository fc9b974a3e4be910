"""The layer on CUDA tensors: on a GPU if there is one, and in numba's simulator in any case."""

import copy
import math
import os
import runpy
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numba
import pytest
import torch
from torch.testing import assert_close

from distrolearn.torch import cpu, searching

SIMULATED = numba.config.ENABLE_CUDASIM


@pytest.fixture
def to_gpu(monkeypatch):
    """Moves a layer and tensors. In the simulator they stay, and from then on count as CUDA's."""
    if not SIMULATED and not (torch.cuda.is_available() and find_spec("numba_cuda")):
        pytest.skip("needs a GPU, or NUMBA_ENABLE_CUDASIM=1")

    def to_gpu(crf, *tensors):
        if not SIMULATED:
            return copy.deepcopy(crf).cuda(), *(tensor.cuda() for tensor in tensors)
        # Running that file prepares the simulator.
        runpy.run_path(str(Path(__file__).parents[2] / "inference/conftest.py"))
        as_tensor = torch.as_tensor

        def from_device(array, **options):
            is_simulated = hasattr(array, "copy_to_host")
            return as_tensor(array.copy_to_host() if is_simulated else array, **options)

        def view(name, tensor):
            return numba.cuda.to_device(tensor.numpy())

        monkeypatch.setattr(searching, "_is_on_cuda", lambda scores: True)
        monkeypatch.setattr("distrolearn.inference.gpu.chain._view", view)
        monkeypatch.setattr("distrolearn.inference.gpu.chain._stream_of_torch", lambda tensor: 0)
        monkeypatch.setattr(torch, "as_tensor", from_device)
        return crf, *tensors

    return to_gpu


def results_of(crf, emissions, tags, mask):
    values = crf(emissions, tags, mask, "none")
    weights = torch.tensor([1, -2, 0.5], device=values.device)
    inputs = [emissions, *crf.parameters()]
    return (
        values,
        torch.autograd.grad(values @ weights, inputs),
        torch.autograd.grad(crf(emissions, tags, mask, "mean", unknown=0), inputs),
        crf.marginals(emissions, mask),
        crf.decode(emissions, mask),
    )


@pytest.mark.parametrize("batch_first", [False, True])
def test_on_gpu_the_results_are_the_cpus(make, to_gpu, batch_first, monkeypatch):
    crf, *tensors = make(["111", "101", "010"], dtype=torch.float32, labels=["O", "B-X", "I-X"])
    tensors[1].clamp_(max=1)
    crf.batch_first = batch_first
    if not batch_first:
        tensors = [tensor.transpose(0, 1) for tensor in tensors]
    expected = results_of(crf, *tensors)
    monkeypatch.setattr(cpu, "_pack", lambda *_: pytest.fail("the CPU searched"))
    assert_close(results_of(*to_gpu(crf, *tensors)), expected, check_device=False)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_on_gpu_an_overflow_is_no_error(make, to_gpu):
    crf, emissions, tags, mask = make(["11", "10", "01"], dtype=torch.float32)
    emissions.data[1, 0, 0] = math.inf
    expected = results_of(crf, emissions, tags, mask)
    found = results_of(*to_gpu(crf, emissions, tags, mask))
    assert found[0].isfinite().tolist() == [True, False, True]
    assert_close(found, expected, check_device=False, equal_nan=True)


def test_on_gpu_a_batch_may_be_empty(make, to_gpu):
    crf, *tensors = make(dtype=torch.float32)
    crf, emissions, tags, mask = to_gpu(crf, *(tensor[:0] for tensor in tensors))
    crf(emissions, tags, mask, "mean").backward()
    assert not any(parameter.grad.any() for parameter in crf.parameters())
    assert crf.decode(emissions, mask) == []


@pytest.mark.skipif(SIMULATED, reason="this is the simulator")
def test_the_simulator_passes_those():
    result = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-k", "on_gpu", __file__],
        env=os.environ | {"NUMBA_ENABLE_CUDASIM": "1"},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout[-5000:] + result.stderr
    assert "4 passed" in result.stdout


@pytest.mark.skipif(SIMULATED or bool(find_spec("numba_cuda")), reason="the extra is here")
def test_cuda_tensors_ask_for_the_extra(make, monkeypatch):
    crf, emissions, tags, _ = make()
    monkeypatch.setattr(searching, "_is_on_cuda", lambda scores: True)
    with pytest.raises(ImportError, match=r'needs the "cuda" extra: run pip install'):
        crf(emissions, tags)
