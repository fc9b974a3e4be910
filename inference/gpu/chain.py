"""The searches of a chain on device arrays. Only a status word comes back to the host."""

import math
import sys
from functools import cache
from typing import Any, TypeAlias

import numpy as np

from distrolearn.inference.gpu import kernels, prefix_sum
from distrolearn.inference.gpu.runtime import (
    SIMULATED,
    DeviceArray,
    Kernel,
    Precision,
    Stream,
    cuda,
)
from distrolearn.inference.gpu.status import BOUNDS, FINE, STATUS, check_status
from distrolearn.inference.validation import (
    InferenceError,
    as_scores,
    check_length_type,
    check_lengths,
    check_shapes,
    check_values,
    is_on_device,
)

Argument: TypeAlias = Any
"""What a caller may pass: any library's device array, or what numpy can make an array of."""

# numba warns about smaller grids. A surplus block returns at once.
_FEWEST_BLOCKS = 1 if SIMULATED else 128
_THREADS_FOR_LENGTHS = 2 if SIMULATED else 32
_MOST_LENGTHS_IN_ONE_PASS = 1024


def viterbi(
    emissions: Argument, transitions: Argument, lengths: Argument, start: Argument, end: Argument
) -> tuple[DeviceArray, DeviceArray]:
    """`distrolearn.inference.viterbi` for emissions on a device."""
    chains = _Chains(emissions, transitions, lengths, start, end)
    labels = cuda.device_array(chains.tokens, np.int32)
    pointers = cuda.device_array((chains.tokens, chains.size), np.min_scalar_type(chains.size - 1))
    return labels, chains.run(chains.kernels.viterbi, labels, pointers)


def forward_backward(
    emissions: Argument, transitions: Argument, lengths: Argument, start: Argument, end: Argument
) -> tuple[DeviceArray, DeviceArray]:
    """`distrolearn.inference.forward_backward` for emissions on a device."""
    chains = _Chains(emissions, transitions, lengths, start, end)
    marginals = cuda.device_array((chains.tokens, chains.size), chains.real)
    return marginals, chains.run(chains.kernels.forward_backward, marginals)


def expected_counts(
    emissions: Argument, transitions: Argument, lengths: Argument, start: Argument, end: Argument
) -> tuple[DeviceArray, DeviceArray, DeviceArray]:
    """`forward_backward`, with the log-partition's gradient for the transitions too.

    Returns:
        The marginals (tokens, L); how often each sentence is expected to take each transition
        (sentences, L, L), indexed [previous, next]; and the log-partition (sentences,). The last
        two are sums over any number of tokens, so they are float64.
    """
    chains = _Chains(emissions, transitions, lengths, start, end)
    marginals = cuda.device_array((chains.tokens, chains.size), chains.real)
    counts = cuda.device_array((chains.sentences, chains.size, chains.size), np.float64)
    return marginals, counts, chains.run(chains.kernels.expected_counts, marginals, counts)


class _Chains:
    """The arguments of a call, on the device, and checked as far as the host can."""

    def __init__(
        self,
        emissions: Argument,
        transitions: Argument,
        lengths: Argument,
        start: Argument,
        end: Argument,
    ) -> None:
        self._emissions = _view("emissions", emissions)
        self._stream = self._emissions.stream or _stream_of_torch(emissions)
        narrow = self._emissions.dtype in (np.float16, np.float32)
        self.real: Precision = np.float32 if narrow else np.float64

        start = None if start is None else self._as_table("start", start)
        end = None if end is None else self._as_table("end", end)
        transitions = self._as_table("transitions", transitions)
        check_shapes(self._emissions, transitions, start, end)
        self.tokens, self.size = self._emissions.shape
        self._start = self._upload("start", start)
        self._end = self._upload("end", end)
        self._transitions = self._upload("transitions", transitions)
        self._header = self._header_for(lengths)
        self.sentences = len(self._header) - BOUNDS - 1
        self.kernels = kernels.chain_kernels(self.size, self.real, transitions.ndim == 3)

    def run(self, kernel: Kernel, *outputs: DeviceArray) -> DeviceArray:
        """Launch, wait for the status word, and return the scores (sentences,)."""
        scores = cuda.device_array(self.sentences, np.float64)
        if kernels.fits_shared_memory(self.size, self.real):
            spare = _absent(3, self.real)
        else:
            spare = cuda.device_array((self.sentences, 2, self.size), self.real)
        blocks = max(self.sentences, _FEWEST_BLOCKS)
        launch = kernel[blocks, kernels.threads_for(self.size), self._stream]
        tables = self._emissions, self._transitions, self._start, self._end
        launch(*tables, self._header, spare, scores, *outputs)
        if self._stream:  # On the default stream, reading the word waits.
            self._stream.synchronize()
        check_status(int(self._header[STATUS]), self.tokens, self.real)
        return scores

    def _as_table(self, name: str, table: Argument) -> Argument:
        """A device array of numba's, or a numpy array in the precision of the search."""
        if is_on_device(table):
            return self._readable(name, table)
        return as_scores(name, _detached(table), np.dtype(self.real))

    def _upload(self, name: str, table: Argument) -> DeviceArray:
        """A result of `_as_table`, or None, as a kernel takes it."""
        if table is None:
            return _absent(1, self.real)
        if not isinstance(table, np.ndarray):
            return table
        if table.ndim < 3:  # The kernels check a table for each token.
            check_values(name, table)
        return cuda.to_device(table, self._stream)

    def _readable(self, name: str, array: Argument) -> DeviceArray:
        """A view of a device array that the emissions' stream may read."""
        view = _view(name, array)
        stream = view.stream or _stream_of_torch(array)
        if stream and stream is not self._stream:
            stream.synchronize()
        return view

    def _header_for(self, lengths: Argument) -> DeviceArray:
        if is_on_device(lengths):
            lengths = self._readable("lengths", lengths)
            check_length_type(lengths)
            if lengths.size:
                return self._header_on_device(lengths)
            lengths = []
        stops = check_lengths(lengths, self.tokens).cumsum()
        return cuda.to_device(np.concatenate([[FINE, 0], stops]), self._stream)

    def _header_on_device(self, lengths: DeviceArray) -> DeviceArray:
        """A prefix sum over strips of lengths. About √count strips balance its two passes."""
        count = len(lengths)
        width = 1 if count <= _MOST_LENGTHS_IN_ONE_PASS else math.isqrt(count)
        strips = math.ceil(count / width)
        blocks = max(math.ceil(strips / _THREADS_FOR_LENGTHS), _FEWEST_BLOCKS)
        grid = blocks, _THREADS_FOR_LENGTHS, self._stream
        header = cuda.device_array(BOUNDS + count + 1, np.int64)
        self._totals = lengths  # An attribute, so that it lasts until the kernels have run.
        if width > 1:
            self._totals = cuda.device_array(strips, np.int64)
            prefix_sum.add_strips[grid](lengths, width, self.tokens, self._totals)
        prefix_sum.fill_header[grid](lengths, width, self.tokens, self._totals, header)
        return header


def _detached(array: Argument) -> Argument:
    """PyTorch will not show the memory of a tensor that requires grad. No gradient flows here."""
    return array.detach() if getattr(array, "requires_grad", False) else array


def _view(name: str, array: Argument) -> DeviceArray:
    """A device array of any library as numba's, with no copy and no wait."""
    view = array
    if not hasattr(array, "__cuda_ndarray__"):
        _check_gpu(name, array)
        view = cuda.as_cuda_array(_detached(array), sync=False)
    if view.dtype.kind not in "fiub":
        dtype = getattr(array, "dtype", view.dtype)  # Its own library has a name for bfloat16.
        raise InferenceError(
            f"{name} must be an array of real numbers of a type that numpy has, not of "
            f"{dtype}: convert it to float32"
        )
    return view


def _check_gpu(name: str, array: Argument) -> None:
    """Refuse an array that is known to be on another GPU than the current one."""
    if not hasattr(array, "__dlpack_device__"):
        return
    _, own = array.__dlpack_device__()
    current = int(cuda.current_context().device.id)
    if own != current:
        raise InferenceError(
            f"{name} is on GPU {own}, but GPU {current} is current: keep all arrays on "
            "one GPU, and make it current, as torch.cuda.set_device does"
        )


def _stream_of_torch(array: Argument) -> Stream:
    """PyTorch's interface names no stream, but its work is on the current one."""
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(array, torch.Tensor):
        return 0
    handle = torch.cuda.current_stream(array.device).cuda_stream
    return cuda.external_stream(handle) if handle else 0


@cache
def _absent(dimensions: int, real: Precision) -> DeviceArray:
    """An empty array, since a kernel cannot take None. It has no memory, so it serves any GPU."""
    return cuda.device_array((0,) * dimensions, real)
