"""`viterbi` and `forward_backward` on device arrays. Only a status word comes back to the host."""

import math
import sys
from functools import cache
from importlib.util import find_spec
from typing import Any

import numba
import numpy as np

from distrolearn.inference.validation import (
    InferenceError,
    as_scores,
    check_lengths,
    check_shapes,
    check_values,
)

_SIMULATED = numba.config.ENABLE_CUDASIM
if not _SIMULATED and find_spec("numba_cuda") is None:
    raise ImportError(
        'inference on a GPU needs the "cuda" extra: run pip install ".[cuda]" in your clone'
    )

from numba import cuda  # noqa: E402

from distrolearn.inference.gpu import kernels  # noqa: E402

# numba warns about smaller grids. A surplus block returns at once.
_FEWEST_BLOCKS = 1 if _SIMULATED else 128
_THREADS_FOR_LENGTHS = 2 if _SIMULATED else 32
_MOST_LENGTHS_IN_ONE_PASS = 1024

_BAD = "NaN or +inf: a score must be finite, or -inf to forbid a choice"
_IN_A_SENTENCE = {
    kernels.EMISSIONS: "sentence {sentence}, token {place}: its emissions hold " + _BAD,
    kernels.TRANSITIONS: "sentence {sentence}, token {place}: its transitions hold " + _BAD,
    kernels.IMPOSSIBLE: "sentence {sentence} has no possible path: every one scores -inf",
    kernels.OVERFLOW: "the scores of sentence {sentence} overflow {real}",
}
_IN_COMMON = {
    kernels.TRANSITIONS: "transitions hold " + _BAD,
    kernels.START: "start holds " + _BAD,
    kernels.END: "end holds " + _BAD,
    kernels.LENGTH: "sentence {place} has a length that is not from 0 to the emissions' {tokens} "
    "tokens",
    kernels.TOTAL: "lengths do not add up to the emissions' {tokens} tokens",
}


def viterbi(*tables: Any, **ends: Any) -> tuple[Any, Any]:
    """`distrolearn.inference.viterbi` for emissions on a device."""
    chains = _Chains(*tables, **ends)
    labels = cuda.device_array(chains.tokens, np.int32)
    pointers = cuda.device_array((chains.tokens, chains.size), np.min_scalar_type(chains.size - 1))
    return labels, chains.run(chains.viterbi, labels, pointers)


def forward_backward(*tables: Any, **ends: Any) -> tuple[Any, Any]:
    """`distrolearn.inference.forward_backward` for emissions on a device."""
    chains = _Chains(*tables, **ends)
    marginals = cuda.device_array((chains.tokens, chains.size), chains.real)
    return marginals, chains.run(chains.forward_backward, marginals)


class _Chains:
    """The arguments of a call, on the device, and checked as far as the host can."""

    def __init__(
        self, emissions: Any, transitions: Any, lengths: Any, *, start: Any, end: Any
    ) -> None:
        view = _view("emissions", emissions)
        self.stream = view.stream or _stream_of_torch(emissions)
        self.real = np.float32 if view.dtype in (np.float16, np.float32) else np.float64
        ends = {"start": start, "end": end}
        tables = {name: self._table(name, each) for name, each in ends.items() if each is not None}
        tables["transitions"] = self._table("transitions", transitions)
        check_shapes(view, **tables)
        self.tokens, self.size = view.shape
        for name, table in tables.items():
            if isinstance(table, np.ndarray):
                if table.ndim < 3:
                    check_values(name, table)
                tables[name] = cuda.to_device(table, self.stream)
        absent = _absent(1, self.real)
        self._tables = view, tables["transitions"], *(tables.get(name, absent) for name in ends)
        self._header = self._header_for(lengths)
        varying = tables["transitions"].ndim == 3
        self.viterbi, self.forward_backward = kernels.chain_kernels(self.size, self.real, varying)

    def run(self, kernel: Any, *outputs: Any) -> Any:
        """Launch, wait for the status word, and return the scores (sentences,)."""
        sentences = len(self._header) - 2
        scores, spare = cuda.device_array(sentences, np.float64), _absent(3, self.real)
        if not kernels.fits_shared_memory(self.size, self.real):
            spare = cuda.device_array((sentences, 2, self.size), self.real)
        launch = kernel[max(sentences, _FEWEST_BLOCKS), kernels.threads_for(self.size), self.stream]
        launch(*self._tables, self._header, spare, scores, *outputs)
        if self.stream:  # On the default stream, reading the word waits.
            self.stream.synchronize()
        if (word := int(self._header[0])) != kernels.FINE:
            sentence, place, kind = (word >> 32) - 1, word >> 3 & kernels.LAST_PLACE, word & 7
            message = (_IN_COMMON if sentence < 0 else _IN_A_SENTENCE)[kind]
            facts = {"tokens": self.tokens, "real": np.dtype(self.real)}
            raise InferenceError(message.format(sentence=sentence, place=place, **facts))
        return scores

    def _table(self, name: str, table: Any) -> Any:
        if _on_device(table):
            return self._ready(name, table)
        return as_scores(name, _detached(table), np.dtype(self.real))

    def _ready(self, name: str, array: Any) -> Any:
        """A view of an array that the emissions' stream may read."""
        view = _view(name, array)
        if (stream := view.stream or _stream_of_torch(array)) and stream is not self.stream:
            stream.synchronize()
        return view

    def _header_for(self, lengths: Any) -> Any:
        if _on_device(lengths):
            lengths = self._ready("lengths", lengths)
            if lengths.ndim != 1 or (lengths.size and lengths.dtype.kind not in "iu"):
                raise InferenceError(
                    "lengths must be a flat list of integers, one a sentence, not "
                    f"{lengths.dtype} of shape {tuple(lengths.shape)}"
                )
            if lengths.size:
                return self._header_on_device(lengths)
            lengths = []
        bounds = check_lengths(lengths, self.tokens).cumsum()
        return cuda.to_device(np.concatenate([[kernels.FINE, 0], bounds]), self.stream)

    def _header_on_device(self, lengths: Any) -> Any:
        count, threads = len(lengths), _THREADS_FOR_LENGTHS
        width = 1 if count <= _MOST_LENGTHS_IN_ONE_PASS else math.isqrt(count)
        strips = -(-count // width)
        grid = max(-(-strips // threads), _FEWEST_BLOCKS), threads, self.stream
        header, self._totals = cuda.device_array(count + 2, np.int64), lengths
        if width > 1:
            self._totals = cuda.device_array(strips, np.int64)  # Kept until the kernels have run.
            kernels.add_strips[grid](lengths, width, self.tokens, self._totals)
        kernels.fill_header[grid](lengths, width, self.tokens, self._totals, header)
        return header


def _on_device(array: Any) -> bool:
    marks = "__cuda_ndarray__", "__cuda_array_interface__"
    return any(hasattr(_detached(array), mark) for mark in marks)


def _detached(array: Any) -> Any:
    """PyTorch will not show the memory of a tensor that requires grad. No gradient flows here."""
    return array.detach() if getattr(array, "requires_grad", False) else array


def _view(name: str, array: Any) -> Any:
    """A device array of any library as numba's, with no copy and no wait."""
    dtype = getattr(array, "dtype", None)
    if not hasattr(array, "__cuda_ndarray__"):
        if hasattr(array, "__dlpack_device__"):
            own, current = array.__dlpack_device__()[1], int(cuda.current_context().device.id)
            if own != current:
                raise InferenceError(
                    f"{name} is on GPU {own}, but GPU {current} is current: keep all arrays on "
                    "one GPU, and make it current, as torch.cuda.set_device does"
                )
        array = cuda.as_cuda_array(_detached(array), sync=False)
    if array.dtype.kind not in "fiub":
        raise InferenceError(
            f"{name} must be an array of real numbers of a type that numpy has, not of "
            f"{array.dtype if dtype is None else dtype}: convert it to float32"
        )
    return array


def _stream_of_torch(array: Any) -> Any:
    """PyTorch's interface names no stream, but its work is on the current one. 0 is the default."""
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(array, torch.Tensor):
        return 0
    handle = torch.cuda.current_stream(array.device).cuda_stream
    return cuda.external_stream(handle) if handle else 0


@cache
def _absent(dimensions: int, real: Any) -> Any:
    """An empty array, since a kernel cannot take None. It has no memory, so it serves any GPU."""
    return cuda.device_array((0,) * dimensions, real)
