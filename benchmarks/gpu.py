"""Viterbi on a GPU beside pytorch-crf, a batched PyTorch Viterbi, and our own CPU kernel."""

import statistics
import time
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import numpy as np

from distrolearn.inference import viterbi

CASES = ((17, 256), (49, 256), (17, 200_000))  # Labels and sentences.

_OURS = "distrolearn, GPU"
_MOST_FOR_PYTORCH_CRF = 1000  # Sentences: it follows each back-pointer from Python.

Decode = Callable[[], Any]


def measure() -> list[dict[str, Any]]:
    """A row for each case and system. There are none without PyTorch, numba-cuda and a GPU."""
    if not (find_spec("torch") and find_spec("numba_cuda")):
        return []
    import torch

    if not torch.cuda.is_available():
        return []
    name = torch.cuda.get_device_name()
    return [{**row, "device": name} for case in CASES for row in compare(*case, "cuda")]


def compare(size: int, sentences: int, device: str) -> list[dict[str, Any]]:
    """Time whole calls by the wall clock. Each system has its own layout of the same scores."""
    import torch

    random = np.random.default_rng(0)
    lengths = random.gamma(2.5, 8, sentences).astype(np.int64).clip(1, 80)  # About 20 a sentence.
    emissions = random.standard_normal((lengths.sum(), size), np.float32) * 3
    transitions = random.standard_normal((size, size), np.float32)
    flat, table = (torch.as_tensor(each, device=device) for each in (emissions, transitions))
    mask = torch.as_tensor(np.arange(lengths.max()) < lengths[:, None], device=device)
    padded = flat.new_zeros((*mask.shape, size))
    padded[mask] = flat
    by_position = padded.transpose(0, 1).contiguous(), mask.T.contiguous()

    # Each has a call to time, and a way to turn its result into labels (tokens,).
    systems: dict[str, tuple[Decode, Callable[[Any], Any]]] = {
        _OURS: (
            lambda: viterbi(flat, table, lengths)[0],
            lambda labels: torch.as_tensor(labels, device=device).cpu(),
        ),
        "distrolearn, CPU": (lambda: viterbi(emissions, transitions, lengths)[0], np.asarray),
        "batched PyTorch": (
            lambda: batched_viterbi(*by_position, table),
            lambda labels: labels.T[mask].cpu(),
        ),
    }
    if find_spec("torchcrf") and sentences <= _MOST_FOR_PYTORCH_CRF:
        crf = _pytorch_crf(table)
        systems["pytorch-crf"] = (lambda: crf.decode(*by_position), np.concatenate)

    wait = torch.cuda.synchronize if device == "cuda" else lambda: None
    with torch.no_grad():
        labels = {name: np.asarray(flatten(call())) for name, (call, flatten) in systems.items()}
        seconds = {name: _seconds(call, wait) for name, (call, _) in systems.items()}
    return [
        {
            "labels": size,
            "sentences": sentences,
            "tokens": len(emissions),
            "system": name,
            "tokens_per_second": len(emissions) / seconds[name],
            "ours_times_faster": seconds[name] / seconds[_OURS],
            "same_labels": float((labels[name] == labels[_OURS]).mean()),
        }
        for name in systems
    ]


def batched_viterbi(emissions: Any, mask: Any, transitions: Any) -> Any:
    """Labels (positions, sentences) for padded emissions (positions, sentences, L).

    The back-pointers are followed on the device too, so the host never waits.
    """
    import torch

    scores, pointers = emissions[0], []
    stay = torch.arange(len(transitions), device=emissions.device)
    for emission, alive in zip(emissions[1:], mask[1:, :, None], strict=True):
        best, pointer = (scores[:, :, None] + transitions).max(1)
        scores = torch.where(alive, best + emission, scores)
        pointers.append(torch.where(alive, pointer, stay))
    labels = [scores.argmax(1, keepdim=True)]
    for pointer in reversed(pointers):
        labels.append(pointer.gather(1, labels[-1]))
    return torch.stack(labels[::-1])[:, :, 0]


def _pytorch_crf(transitions: Any) -> Any:
    from torchcrf import CRF

    crf = CRF(len(transitions)).to(transitions.device).requires_grad_(False)
    crf.transitions.copy_(transitions)
    crf.start_transitions.zero_()
    crf.end_transitions.zero_()
    return crf


def _seconds(call: Decode, wait: Callable[[], object]) -> float:
    """The median of at least three calls, and of as many as fit in half a second."""
    times: list[float] = []
    while len(times) < 3 or sum(times) < 0.5:
        wait()
        start = time.perf_counter()
        call()
        wait()
        times.append(time.perf_counter() - start)
    return statistics.median(times)
