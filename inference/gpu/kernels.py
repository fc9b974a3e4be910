"""Chains on a GPU: a block of threads for each sentence, and a thread for each label.

The label count is a constant of each kernel, so its inner loops unroll. The last token's scores lie
in shared memory, and a thread keeps its label's transitions in registers if they fit. Threads touch
adjacent labels, so reads and writes coalesce. Warp intrinsics would tie the label count to 32, and
the simulator lacks them.

`header` (sentences + 2,) int64 is the status word, then the first token of each sentence, then the
token count. They share an array because every allocation and transfer adds to a call's latency.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numba import cuda

# The status word is the least of all complaints: (sentence + 1) << 32 | place << 3 | kind.
FINE, LAST_PLACE = 2**63 - 1, 2**29 - 1
EMISSIONS, TRANSITIONS, START, END, LENGTH, TOTAL, IMPOSSIBLE, OVERFLOW = range(8)

_MOST_THREADS = 256
_MOST_HELD = {np.float32: 64, np.float64: 20}  # More transitions would spill from the registers.
_SHARED_BYTES = 48 << 10

_kernel: Callable[[Callable[..., None]], Any] = cuda.jit
_device: Callable[[Callable[..., Any]], Any] = cuda.jit(device=True)


def threads_for(size: int) -> int:
    """The threads in a block. With more labels than that, each takes several."""
    return min(size, _MOST_THREADS)


def fits_shared_memory(size: int, real: Any) -> bool:
    """Whether two rows of scores do. If not, a kernel needs `spare` (sentences, 2, L)."""
    return bool(2 * size * np.dtype(real).itemsize <= _SHARED_BYTES)


@_device
def _complain(header: Any, sentence: int, place: int, kind: int) -> None:
    word = (np.int64(sentence) + 1) << 32 | np.int64(min(place, LAST_PLACE)) << 3 | kind
    cuda.atomic.min(header, 0, word)


@_device
def _counted(length: int, tokens: int) -> Any:
    """A length, or if it is bad a number that spoils the total."""
    return np.int64(length) if 0 <= np.int64(length) <= tokens else np.int64(tokens) + 1


@_kernel
def add_strips(lengths: Any, width: int, tokens: int, totals: Any) -> None:
    """The total of each strip of `width` lengths."""
    strip, total = cuda.grid(1), 0
    if strip < len(totals):
        for sentence in range(strip * width, min((strip + 1) * width, len(lengths))):
            total += _counted(lengths[sentence], tokens)
        totals[strip] = total


@_kernel
def fill_header(lengths: Any, width: int, tokens: int, totals: Any, header: Any) -> None:
    """A prefix sum in which a thread takes a strip. The last one sets the status word."""
    strip, total = cuda.grid(1), 0
    if strip >= len(totals):
        return
    for earlier in range(strip):
        total += _counted(totals[earlier], tokens)
    for sentence in range(strip * width, min((strip + 1) * width, len(lengths))):
        header[1 + sentence] = total
        total += _counted(lengths[sentence], tokens)
    if strip == len(totals) - 1:
        header[0], header[1 + len(lengths)] = FINE, total
        if total != tokens:
            _complain(header, -1, LAST_PLACE, TOTAL)
            for sentence in range(len(lengths)):
                if _counted(lengths[sentence], tokens) > tokens:
                    _complain(header, -1, sentence, LENGTH)
                    break


@cache
def chain_kernels(size: int, real: Any, varying: bool) -> tuple[Any, Any]:
    """Viterbi and forward-backward for `size` labels, computing in the numpy type `real`.

    `varying` is for transitions (tokens, L, L). Tables may have any strides and any real type. An
    empty `start` or `end` is absent.
    """
    threads, shared = threads_for(size), fits_shared_memory(size, real)
    held = not varying and size <= _MOST_HELD[real]
    padded = size + -size % 4  # So that both rows can be read four scores at a time.
    own_size, zero, never, endless = size if held else 1, real(0), real(-np.inf), real(np.inf)

    @_device
    def begin(tokens: int, transitions: Any, start: Any, end: Any, header: Any, scores: Any) -> Any:
        """This block's first token and the one after its last. Block 0 checks what all share."""
        sentence = cuda.blockIdx.x
        if sentence == 0:
            for label in range(cuda.threadIdx.x, size, threads):
                if not varying:
                    for other in range(size):
                        if not real(transitions[other, label]) < endless:
                            _complain(header, -1, 0, TRANSITIONS)
                if len(start) and not real(start[label]) < endless:
                    _complain(header, -1, 0, START)
                if len(end) and not real(end[label]) < endless:
                    _complain(header, -1, 0, END)
        if sentence >= len(scores):
            return 0, 0
        first, stop = header[1 + sentence], header[2 + sentence]
        if 0 <= first < stop <= tokens:  # Lengths on the device may be bad.
            return first, stop
        scores[sentence] = 0
        return 0, 0

    @_device
    def finish(total: float, header: Any, scores: Any) -> None:
        scores[cuda.blockIdx.x] = total
        if not -math.inf < total < math.inf:
            kind = IMPOSSIBLE if total < 0 else OVERFLOW
            _complain(header, cuda.blockIdx.x, LAST_PLACE, kind)

    @_device
    def hold(own: Any, transitions: Any, forward: bool) -> None:
        """Fill `own` with the transitions into this thread's label, or out of it."""
        if held:
            label = cuda.threadIdx.x
            for other in range(size):
                own[other] = transitions[other, label] if forward else transitions[label, other]

    @_device
    def link(own: Any, transitions: Any, token: int, label: int, other: int, forward: bool) -> Any:
        """The transition into `token` from `other` to `label`, or from `label` to `other`."""
        if held:
            return own[other]
        previous, following = (other, label) if forward else (label, other)
        if varying:
            return real(transitions[token, previous, following])
        return real(transitions[previous, following])

    @_device
    def with_ends(score: Any, start: Any, end: Any, span: Any, token: int, label: int) -> Any:
        if token == span[0] and len(start):
            score += real(start[label])
        if token == span[1] - 1 and len(end):
            score += real(end[label])
        return score

    @_device
    def check(
        emission: Any, transitions: Any, header: Any, first: int, token: int, label: int
    ) -> None:
        if not emission < endless:
            _complain(header, cuda.blockIdx.x, token - first, EMISSIONS)
        if varying:
            for other in range(size if token > first else 0):
                if not real(transitions[token, other, label]) < endless:
                    _complain(header, cuda.blockIdx.x, token - first, TRANSITIONS)

    @_device
    def largest(row: Any) -> Any:
        top = never
        for label in range(size):
            top = max(top, row[label])
        return top

    @_device
    def finite(shift: Any) -> Any:
        """What to subtract from a row whose largest score is `shift`."""
        return shift if shift > never else zero

    @_device
    def gather(row: Any, own: Any, transitions: Any, token: int, label: int, forward: bool) -> Any:
        """log Σ exp(row[other] + transition), the step of both passes."""
        top, mass = never, zero
        for other in range(size):
            top = max(top, row[other] + link(own, transitions, token, label, other, forward))
        if top == never:
            return never
        for other in range(size):
            path = row[other] + link(own, transitions, token, label, other, forward)
            mass += math.exp(path - top)
        return top + math.log(mass)

    @_kernel
    def viterbi(
        emissions: Any, transitions: Any, start: Any, end: Any, header: Any, spare: Any,
        scores: Any, labels: Any, pointers: Any,
    ) -> None:  # fmt: skip
        first, stop = span = begin(len(emissions), transitions, start, end, header, scores)
        if first == stop:
            return
        rows = cuda.shared.array((2, padded), real) if shared else spare[cuda.blockIdx.x]
        own, total = cuda.local.array(own_size, real), np.float64(0)
        hold(own, transitions, True)
        for token in range(first, stop):
            # Rows take turns, so one barrier a token is enough.
            before, after, shift = rows[~token & 1], rows[token & 1], zero
            for label in range(cuda.threadIdx.x, size, threads):
                # The emission is read first and used last, so the search hides its latency.
                emission, best = real(emissions[token, label]), zero
                if token > first:
                    shift, best, pointer = largest(before), never, np.int32(0)
                    for other in range(size):
                        path = before[other] + link(own, transitions, token, label, other, True)
                        if path > best:  # Strictly, so that a tie goes to the lowest label.
                            best, pointer = path, np.int32(other)
                    pointers[token, label] = pointer
                score = best - finite(shift) + emission
                after[label] = with_ends(score, start, end, span, token, label)
                check(emission, transitions, header, first, token, label)
                if threads == size:  # The compiler cannot tell that there is one round.
                    break
            total += shift  # Scores stay near 0, so float32 holds over any length.
            cuda.syncthreads()
        if cuda.threadIdx.x == 0:
            last, chosen = rows[(stop - 1) & 1], 0
            for other in range(size):
                if last[other] > last[chosen]:
                    chosen = other
            finish(total + last[chosen], header, scores)
            for token in range(stop - 1, first, -1):
                labels[token], chosen = chosen, int(pointers[token, chosen])
            labels[first] = chosen

    @_kernel
    def forward_backward(
        emissions: Any, transitions: Any, start: Any, end: Any, header: Any, spare: Any,
        scores: Any, marginals: Any,
    ) -> None:  # fmt: skip
        """In log space. `marginals` holds log α, then log α + log β, then its rows' softmax."""
        first, stop = span = begin(len(emissions), transitions, start, end, header, scores)
        if first == stop:
            return
        rows = cuda.shared.array((2, padded), real) if shared else spare[cuda.blockIdx.x]
        own, total = cuda.local.array(own_size, real), np.float64(0)
        hold(own, transitions, True)
        for token in range(first, stop):
            before, after = rows[~token & 1], rows[token & 1]
            shift = largest(before) if token > first else zero
            for label in range(cuda.threadIdx.x, size, threads):
                emission, past = real(emissions[token, label]), zero
                if token > first:
                    past = gather(before, own, transitions, token, label, True) - finite(shift)
                score = with_ends(past + emission, start, end, span, token, label)
                after[label] = marginals[token, label] = score
                check(emission, transitions, header, first, token, label)
            total += shift
            cuda.syncthreads()

        hold(own, transitions, False)
        for token in range(stop - 1, first - 1, -1):
            ahead, here = rows[~token & 1], rows[token & 1]
            shift = finite(largest(ahead)) if token < stop - 1 else zero
            for label in range(cuda.threadIdx.x, size, threads):
                emission, future = real(emissions[token, label]), zero
                if token < stop - 1:
                    future = gather(ahead, own, transitions, token + 1, label, False) - shift
                marginals[token, label] += future
                here[label] = with_ends(future + emission, start, end, span, token, label)
            cuda.syncthreads()

        for token in range(first + cuda.threadIdx.x, stop, threads):
            row = marginals[token]
            top, mass = largest(row), zero
            for other in range(size):
                row[other] = math.exp(row[other] - finite(top))
                mass += row[other]
            mass = mass if top > never else real(1)
            for other in range(size):
                row[other] /= mass
            if token == stop - 1:  # Here log β is 0, so the row sums to the partition.
                finish(total + top + math.log(mass), header, scores)

    return viterbi, forward_backward
