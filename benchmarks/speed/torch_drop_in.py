"""The CRF layer for PyTorch beside pytorch-crf, on one thread of the CPU."""

from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING

from distrolearn.base.errors import missing_extra
from distrolearn.benchmarks.speed.timing import OURS, Row, Tables, race, speeds
from distrolearn.benchmarks.speed.workload import Workload

if TYPE_CHECKING:
    from torch import Tensor
    from torch.nn import Module

PYTORCH_CRF = "pytorch-crf"
SENTENCES = 32
LABELS = 17
PADDED_LENGTHS = (10, 32, 128)

_ROUNDING = 1e-3  # Absolute and relative. pytorch-crf sums log α in float32, which loses this much.


def torch_drop_in(work: Workload) -> Tables:
    """A row for each length, call and system."""
    if find_spec("torch") is None:
        work.skipped["torch"] = str(missing_extra("the CRF layer", "torch"))
        return {}
    import torch

    from distrolearn.torch import CRF

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        torch.manual_seed(0)
        layers = {OURS: CRF(LABELS, batch_first=True)}
        if find_spec("torchcrf") is None:
            work.skipped[PYTORCH_CRF] = "it is not installed: run pip install pytorch-crf"
        else:
            import torchcrf

            layers[PYTORCH_CRF] = torchcrf.CRF(LABELS, batch_first=True)
            layers[PYTORCH_CRF].load_state_dict(layers[OURS].state_dict())
        return {"crf_layer": [row for length in PADDED_LENGTHS for row in _compare(layers, length)]}
    finally:
        torch.set_num_threads(threads)


def _compare(layers: dict[str, "Module"], length: int) -> list[Row]:
    """Whole calls on random scores. Sentences fill from half of `length` to all of it."""
    import torch

    emissions = torch.randn(SENTENCES, length, LABELS, requires_grad=True)
    tags = torch.randint(LABELS, (SENTENCES, length))
    mask = torch.arange(length) < torch.randint(length // 2, length + 1, (SENTENCES, 1))
    training = race(
        {name: partial(_step, layer, emissions, tags, mask) for name, layer in layers.items()}
    )
    with torch.no_grad():
        decoding = race(
            {name: partial(layer.decode, emissions, mask) for name, layer in layers.items()}
        )

    rows = []
    for output, timings, agree in (
        ("loss and gradients", training, _are_close),
        ("decode", decoding, list.__eq__),
    ):
        for name, speed in speeds(timings, int(mask.sum())).items():
            heading = {"length": length, "output": output, "system": name}
            milliseconds = 1000 * timings[name].seconds
            agrees = agree(timings[name].result, timings[OURS].result)
            rows.append({**heading, "ms": milliseconds, **speed, "agrees": agrees})
    return rows


def _step(layer: "Module", emissions: "Tensor", tags: "Tensor", mask: "Tensor") -> list["Tensor"]:
    """The forward and the backward pass. Returns the loss and the gradients."""
    inputs = emissions, layer.transitions, layer.start_transitions, layer.end_transitions
    for tensor in inputs:
        tensor.grad = None
    loss = -layer(emissions, tags, mask)
    loss.backward()
    return [loss, *(tensor.grad for tensor in inputs)]


def _are_close(found: list["Tensor"], expected: list["Tensor"]) -> bool:
    pairs = zip(found, expected, strict=True)
    return all(one.allclose(other, rtol=_ROUNDING, atol=_ROUNDING) for one, other in pairs)
