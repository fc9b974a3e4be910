"""Viterbi on a GPU beside pytorch-crf, a batched PyTorch Viterbi, and our own CPU kernel."""

import statistics
import time
from collections.abc import Callable
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from distrolearn.benchmarks.speed.scores import Scores
from distrolearn.benchmarks.speed.timing import OURS, Call, Row, Tables
from distrolearn.benchmarks.speed.workload import Workload
from distrolearn.inference import viterbi

if TYPE_CHECKING:
    from torch import Tensor
    from torchcrf import CRF


class Case(NamedTuple):
    """The size of one call."""

    labels: int
    sentences: int


CASES = (Case(17, 256), Case(49, 256), Case(17, 200_000))

_OURS_ON_GPU = f"{OURS}, GPU"
_OURS_ON_CPU = f"{OURS}, CPU"
_MOST_SENTENCES_FOR_PYTORCH_CRF = 1000  # It follows each back-pointer from Python.
_LONGEST_SENTENCE = 80
_EMISSION_SPREAD = 3  # Times that of the transitions.
_FEWEST_CALLS = 3
_LEAST_SECONDS = 0.5


class _System(NamedTuple):
    """A call to time, and the way from its result to labels (tokens,) on the host."""

    decode: Call
    labels_of: Callable[[Any], ArrayLike]


def gpu(work: Workload) -> Tables:
    """`measure`, or the reason why it cannot run."""
    rows = measure()
    if not rows:
        work.skipped["gpu"] = 'it needs a GPU, PyTorch and the "cuda" extra'
    return {"gpu": rows}


def measure() -> list[Row]:
    """A row for each case and system. There are none without PyTorch, numba-cuda and a GPU."""
    if not (find_spec("torch") and find_spec("numba_cuda")):
        return []
    import torch

    if not torch.cuda.is_available():
        return []
    name = torch.cuda.get_device_name()
    return [{**row, "device": name} for case in CASES for row in compare(*case, "cuda")]


def compare(labels: int, sentences: int, device: str) -> list[Row]:
    """Time whole calls by the wall clock. Each system has its own layout of the same scores."""
    import torch

    scores = _random_scores(labels, sentences)
    systems = _systems(scores, device)
    wait = torch.cuda.synchronize if device == "cuda" else lambda: None
    paths = {}
    seconds = {}
    with torch.no_grad():
        for name, system in systems.items():
            paths[name] = np.asarray(system.labels_of(system.decode()))
        for name, system in systems.items():
            seconds[name] = _median_seconds(system.decode, wait)
    return [
        {
            "labels": labels,
            "sentences": sentences,
            "tokens": scores.tokens,
            "system": name,
            "tokens_per_second": scores.tokens / seconds[name],
            "ours_times_faster": seconds[name] / seconds[_OURS_ON_GPU],
            "same_labels": float((paths[name] == paths[_OURS_ON_GPU]).mean()),
        }
        for name in systems
    ]


def batched_viterbi(emissions: "Tensor", mask: "Tensor", transitions: "Tensor") -> "Tensor":
    """Labels (positions, sentences) for padded emissions (positions, sentences, L).

    The back-pointers are followed on the device too, so the host never waits.
    """
    import torch

    same_label = torch.arange(len(transitions), device=emissions.device)  # Carries over padding.
    scores = emissions[0]
    pointers = []
    for emission, is_token in zip(emissions[1:], mask[1:, :, None], strict=True):
        best, pointer = (scores[:, :, None] + transitions).max(1)
        scores = torch.where(is_token, best + emission, scores)
        pointers.append(torch.where(is_token, pointer, same_label))
    backwards = [scores.argmax(1, keepdim=True)]
    for pointer in reversed(pointers):
        backwards.append(pointer.gather(1, backwards[-1]))
    return torch.stack(backwards[::-1]).squeeze(2)


def _random_scores(labels: int, sentences: int) -> Scores:
    generator = np.random.default_rng(0)
    # About 20 tokens a sentence, with a tail of long ones as in real text.
    lengths = generator.gamma(shape=2.5, scale=8, size=sentences).astype(np.int64)
    lengths = lengths.clip(1, _LONGEST_SENTENCE)
    emissions = generator.standard_normal((lengths.sum(), labels), np.float32) * _EMISSION_SPREAD
    transitions = generator.standard_normal((labels, labels), np.float32)
    return Scores(emissions, transitions, lengths)


def _systems(scores: Scores, device: str) -> dict[str, _System]:
    import torch

    emissions = torch.as_tensor(scores.emissions, device=device)
    transitions = torch.as_tensor(scores.transitions, device=device)

    # The peers take padded sentences, with positions on the first axis.
    positions = np.arange(scores.lengths.max())
    mask = torch.as_tensor(positions < scores.lengths[:, None], device=device)
    padded = emissions.new_zeros((*mask.shape, scores.labels))
    padded[mask] = emissions
    padded_by_position = padded.transpose(0, 1).contiguous()
    mask_by_position = mask.T.contiguous()

    systems = {
        _OURS_ON_GPU: _System(
            lambda: viterbi(emissions, transitions, scores.lengths)[0],
            lambda labels: torch.as_tensor(labels, device=device).cpu(),
        ),
        _OURS_ON_CPU: _System(lambda: viterbi(*scores)[0], np.asarray),
        "batched PyTorch": _System(
            lambda: batched_viterbi(padded_by_position, mask_by_position, transitions),
            lambda labels: labels.T[mask].cpu(),
        ),
    }
    if find_spec("torchcrf") and len(scores.lengths) <= _MOST_SENTENCES_FOR_PYTORCH_CRF:
        crf = _pytorch_crf(transitions)
        systems["pytorch-crf"] = _System(
            lambda: crf.decode(padded_by_position, mask_by_position), np.concatenate
        )
    return systems


def _pytorch_crf(transitions: "Tensor") -> "CRF":
    from torchcrf import CRF

    crf = CRF(len(transitions)).to(transitions.device).requires_grad_(False)
    crf.transitions.copy_(transitions)
    crf.start_transitions.zero_()
    crf.end_transitions.zero_()
    return crf


def _median_seconds(call: Call, wait: Call) -> float:
    """`wait` returns once the device has done all that it was given."""
    samples: list[float] = []
    while len(samples) < _FEWEST_CALLS or sum(samples) < _LEAST_SECONDS:
        wait()
        start = time.perf_counter()
        call()
        wait()
        samples.append(time.perf_counter() - start)
    return statistics.median(samples)
