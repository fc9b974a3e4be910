"""Viterbi and forward-backward on a GPU: a block of threads a sentence, and a thread a label.

They alone search scores that are on a device, with no copy to the host.

The label count is a constant of each kernel, so its inner loops unroll. Threads touch adjacent
labels, so reads and writes coalesce. Warp intrinsics would tie the label count to 32, and the
simulator lacks them. Arrays have the same names throughout:

    rows    (2, L), in shared memory if it fits. Even and odd tokens take turns to write their
            scores there, so one barrier a token is enough.
    own     (L,), in registers: the transitions of this thread's label, if they fit.
    counts  (sentences, L, L), or one sentence's (L, L): the expected counts of the transitions.
    header  The sentences' bounds and the status word, as `status` describes.
    scores  (sentences,), the best paths' scores or the log-partitions.

Scores are shifted at each token to stay near 0, so float32 holds over any length.
"""

import math
from functools import cache
from typing import NamedTuple, TypeAlias

import numpy as np

from distrolearn.inference.gpu.runtime import (
    DeviceArray,
    Kernel,
    Precision,
    cuda,
    device_function,
    gpu_kernel,
)
from distrolearn.inference.gpu.status import (
    BOUNDS,
    EMISSIONS,
    END,
    IMPOSSIBLE,
    LAST_PLACE,
    NO_SENTENCE,
    OVERFLOW,
    START,
    STATUS,
    TRANSITIONS,
    complaint,
)

_MOST_THREADS = 256
# More transitions would spill from the registers.
_MOST_HELD: dict[Precision, int] = {np.float32: 64, np.float64: 20}
# So would more counts, which lie beside them and are float64.
_MOST_COUNTS_HELD: dict[Precision, int] = {np.float32: 40, np.float64: 12}
_SHARED_BYTES = 48 << 10  # What a block may use on any GPU.
_SCORES_PER_READ = 4  # Of shared memory. Both rows begin on a multiple of this.

_Score: TypeAlias = DeviceArray  # One of its elements.


class ChainKernels(NamedTuple):
    viterbi: Kernel
    forward_backward: Kernel
    expected_counts: Kernel


class _Sentence(NamedTuple):
    """A block's work. Tables may have any strides and any real type."""

    emissions: DeviceArray  # (tokens, L), of the whole batch.
    transitions: DeviceArray  # (L, L) or (tokens, L, L)
    start: DeviceArray  # (L,), or empty.
    end: DeviceArray
    header: DeviceArray
    first: int
    stop: int


def threads_for(size: int) -> int:
    """The threads in a block. With more labels than that, each takes several."""
    return min(size, _MOST_THREADS)


def fits_shared_memory(size: int, real: Precision) -> bool:
    """Whether `rows` does. If not, a kernel keeps them in `spare` (sentences, 2, L)."""
    return 2 * size * np.dtype(real).itemsize <= _SHARED_BYTES


@device_function
def _complain(header: DeviceArray, sentence: int, place: int, kind: int) -> None:
    cuda.atomic.min(header, STATUS, complaint(sentence, place, kind))


@device_function
def _bounds(tokens: int, header: DeviceArray, scores: DeviceArray) -> tuple[int, int]:
    """This block's first token and the one after its last. They are equal if it has no work."""
    sentence = cuda.blockIdx.x
    if sentence >= len(scores):
        return 0, 0
    first = header[BOUNDS + sentence]
    stop = header[BOUNDS + sentence + 1]
    if 0 <= first < stop <= tokens:  # Lengths on the device may be bad.
        return first, stop
    scores[sentence] = 0
    return 0, 0


@device_function
def _report(score: float, header: DeviceArray, scores: DeviceArray) -> None:
    scores[cuda.blockIdx.x] = score
    if not -math.inf < score < math.inf:
        _complain(header, cuda.blockIdx.x, LAST_PLACE, IMPOSSIBLE if score < 0 else OVERFLOW)


@cache
def chain_kernels(size: int, real: Precision, varying: bool) -> ChainKernels:
    """The kernels for `size` labels, computing in `real`. `varying` is for a table a token."""
    threads = threads_for(size)
    shared = fits_shared_memory(size, real)
    padded = math.ceil(size / _SCORES_PER_READ) * _SCORES_PER_READ
    held = not varying and size <= _MOST_HELD[real]
    own_size = size if held else 1
    counts_held = held and size <= _MOST_COUNTS_HELD[real]
    own_counts_size = size if counts_held else 1
    zero = real(0)
    impossible = real(-np.inf)
    infinity = real(np.inf)

    # Reading and checking the tables.

    @device_function
    def check_shared_tables(sentence: _Sentence) -> None:
        for label in range(cuda.threadIdx.x, size, threads):
            if not varying:
                for other in range(size):
                    if not real(sentence.transitions[other, label]) < infinity:
                        _complain(sentence.header, NO_SENTENCE, 0, TRANSITIONS)
            if len(sentence.start) and not real(sentence.start[label]) < infinity:
                _complain(sentence.header, NO_SENTENCE, 0, START)
            if len(sentence.end) and not real(sentence.end[label]) < infinity:
                _complain(sentence.header, NO_SENTENCE, 0, END)

    @device_function
    def check_token(sentence: _Sentence, token: int, label: int, emission: _Score) -> None:
        position = token - sentence.first
        if not emission < infinity:
            _complain(sentence.header, cuda.blockIdx.x, position, EMISSIONS)
        if varying:  # noqa: SIM102  # numba drops a branch on a constant only if it stands alone.
            if position > 0:
                for other in range(size):
                    if not real(sentence.transitions[token, other, label]) < infinity:
                        _complain(sentence.header, cuda.blockIdx.x, position, TRANSITIONS)

    @device_function
    def hold(own: DeviceArray, transitions: DeviceArray, forward: bool) -> None:
        """Fill `own` with the transitions into this thread's label, or out of it."""
        if held:
            label = cuda.threadIdx.x
            for other in range(size):
                own[other] = transitions[other, label] if forward else transitions[label, other]

    @device_function
    def transition(
        own: DeviceArray, table: DeviceArray, token: int, label: int, other: int, forward: bool
    ) -> _Score:
        """The transition into `token` from `other` to `label`, or from `label` to `other`."""
        if held:
            return own[other]
        previous, following = (other, label) if forward else (label, other)
        if varying:
            return real(table[token, previous, following])
        return real(table[previous, following])

    @device_function
    def with_ends(sentence: _Sentence, token: int, label: int, score: _Score) -> _Score:
        if token == sentence.first and len(sentence.start):
            score += real(sentence.start[label])
        if token == sentence.stop - 1 and len(sentence.end):
            score += real(sentence.end[label])
        return score

    @device_function
    def largest(row: DeviceArray) -> _Score:
        top = impossible
        for label in range(size):
            top = max(top, row[label])
        return top

    @device_function
    def finite(shift: _Score) -> _Score:
        """What to subtract from a row whose largest score is `shift`."""
        return shift if shift > impossible else zero

    # Viterbi.

    @device_function
    def best_prefixes(
        sentence: _Sentence, rows: DeviceArray, own: DeviceArray, pointers: DeviceArray
    ) -> np.float64:
        """Fill `pointers` (tokens, L) and the last token's row. Returns the sum of the shifts."""
        hold(own, sentence.transitions, True)
        shifts = np.float64(0)
        for token in range(sentence.first, sentence.stop):
            before = rows[(token - 1) & 1]
            shift = zero
            for label in range(cuda.threadIdx.x, size, threads):
                # The emission is read first and used last, so the search hides its latency.
                emission = real(sentence.emissions[token, label])
                best = zero
                if token > sentence.first:
                    shift = largest(before)
                    best = impossible
                    pointer = np.int32(0)
                    for other in range(size):
                        step = transition(own, sentence.transitions, token, label, other, True)
                        arriving = before[other] + step
                        if arriving > best:  # Strictly, so that a tie goes to the lowest label.
                            best = arriving
                            pointer = np.int32(other)
                    pointers[token, label] = pointer
                score = best - finite(shift) + emission
                rows[token & 1, label] = with_ends(sentence, token, label, score)
                check_token(sentence, token, label, emission)
                if threads == size:  # The compiler cannot tell that there is one round.
                    break
            shifts += shift
            cuda.syncthreads()
        return shifts

    @gpu_kernel
    def viterbi(
        emissions: DeviceArray,
        transitions: DeviceArray,
        start: DeviceArray,
        end: DeviceArray,
        header: DeviceArray,
        spare: DeviceArray,
        scores: DeviceArray,
        labels: DeviceArray,
        pointers: DeviceArray,
    ) -> None:
        first, stop = _bounds(len(emissions), header, scores)
        sentence = _Sentence(emissions, transitions, start, end, header, first, stop)
        if cuda.blockIdx.x == 0:
            check_shared_tables(sentence)
        if first == stop:
            return
        rows = cuda.shared.array((2, padded), real) if shared else spare[cuda.blockIdx.x]
        own = cuda.local.array(own_size, real)
        shifts = best_prefixes(sentence, rows, own, pointers)

        if cuda.threadIdx.x == 0:  # One thread follows the pointers back.
            last = rows[(stop - 1) & 1]
            label = 0
            for other in range(size):
                if last[other] > last[label]:
                    label = other
            _report(shifts + last[label], header, scores)
            for token in range(stop - 1, first, -1):
                labels[token] = label
                label = int(pointers[token, label])
            labels[first] = label

    # Forward-backward, in log space.

    @device_function
    def log_sum(
        row: DeviceArray,
        own: DeviceArray,
        table: DeviceArray,
        token: int,
        label: int,
        forward: bool,
    ) -> _Score:
        """log Σ exp(row[other] + transition), the step of both passes."""
        top = impossible
        for other in range(size):
            top = max(top, row[other] + transition(own, table, token, label, other, forward))
        if top == impossible:
            return impossible
        mass: _Score = zero
        for other in range(size):
            term = row[other] + transition(own, table, token, label, other, forward)
            mass += math.exp(term - top)
        return top + math.log(mass)

    @device_function
    def forward_pass(
        sentence: _Sentence, rows: DeviceArray, own: DeviceArray, marginals: DeviceArray
    ) -> np.float64:
        """Set `marginals` to log α. Returns the sum of the shifts."""
        hold(own, sentence.transitions, True)
        shifts = np.float64(0)
        for token in range(sentence.first, sentence.stop):
            before = rows[(token - 1) & 1]
            shift = largest(before) if token > sentence.first else zero
            for label in range(cuda.threadIdx.x, size, threads):
                emission = real(sentence.emissions[token, label])
                arriving = zero
                if token > sentence.first:
                    arriving = log_sum(before, own, sentence.transitions, token, label, True)
                    arriving -= finite(shift)
                log_alpha = with_ends(sentence, token, label, arriving + emission)
                rows[token & 1, label] = log_alpha
                marginals[token, label] = log_alpha
                check_token(sentence, token, label, emission)
            shifts += shift
            cuda.syncthreads()
        return shifts

    @device_function
    def backward_pass(
        sentence: _Sentence, rows: DeviceArray, own: DeviceArray, marginals: DeviceArray
    ) -> None:
        """Add log β to `marginals`."""
        hold(own, sentence.transitions, False)
        last = sentence.stop - 1
        for token in range(last, sentence.first - 1, -1):
            after = rows[(token + 1) & 1]
            shift = finite(largest(after)) if token < last else zero
            for label in range(cuda.threadIdx.x, size, threads):
                emission = real(sentence.emissions[token, label])
                log_beta = zero
                if token < last:
                    log_beta = log_sum(after, own, sentence.transitions, token + 1, label, False)
                    log_beta -= shift
                marginals[token, label] += log_beta
                rows[token & 1, label] = with_ends(sentence, token, label, log_beta + emission)
            cuda.syncthreads()

    @device_function
    def softmax(row: DeviceArray) -> tuple[_Score, _Score]:
        """Turn `row` into probabilities. Returns its largest score, and Σ exp(score - that)."""
        top = largest(row)
        mass = zero
        for label in range(size):
            row[label] = math.exp(row[label] - finite(top))
            mass += row[label]
        mass = mass if top > impossible else real(1)
        for label in range(size):
            row[label] /= mass
        return top, mass

    @device_function
    def fill_marginals(
        sentence: _Sentence,
        rows: DeviceArray,
        own: DeviceArray,
        scores: DeviceArray,
        marginals: DeviceArray,
    ) -> None:
        """Run both passes, and report the log-partition. No barrier follows the last writes."""
        shifts = forward_pass(sentence, rows, own, marginals)
        backward_pass(sentence, rows, own, marginals)

        # Now a thread takes a token.
        for token in range(sentence.first + cuda.threadIdx.x, sentence.stop, threads):
            top, mass = softmax(marginals[token])
            if token == sentence.stop - 1:  # Here log β is 0, so the row summed to the partition.
                _report(shifts + top + math.log(mass), sentence.header, scores)

    @gpu_kernel
    def forward_backward(
        emissions: DeviceArray,
        transitions: DeviceArray,
        start: DeviceArray,
        end: DeviceArray,
        header: DeviceArray,
        spare: DeviceArray,
        scores: DeviceArray,
        marginals: DeviceArray,
    ) -> None:
        first, stop = _bounds(len(emissions), header, scores)
        sentence = _Sentence(emissions, transitions, start, end, header, first, stop)
        if cuda.blockIdx.x == 0:
            check_shared_tables(sentence)
        if first == stop:
            return
        rows = cuda.shared.array((2, padded), real) if shared else spare[cuda.blockIdx.x]
        own = cuda.local.array(own_size, real)
        fill_marginals(sentence, rows, own, scores, marginals)

    # Expected counts of the transitions. A thread alone touches the counts into its labels, and
    # adds to them in the order of the tokens. So they need no atomics, and every run rounds alike.

    @device_function
    def clear(counts: DeviceArray) -> None:
        for label in range(cuda.threadIdx.x, size, threads):
            for other in range(size):
                counts[other, label] = 0

    @device_function
    def counting_pass(
        sentence: _Sentence,
        rows: DeviceArray,
        own: DeviceArray,
        marginals: DeviceArray,
        counts: DeviceArray,
    ) -> None:
        """Add to `counts` (L, L) the share of each marginal that came from each predecessor:

            P(i at t-1, j at t) = P(j at t) · α[t-1, i] · exp(T[i, j]) / arriving[t, j]

        The marginals have taken the place of α, so the forward pass is run again.
        """
        hold(own, sentence.transitions, True)
        own_counts = cuda.local.array(own_counts_size, np.float64)  # In registers, if they fit.
        for other in range(own_counts_size):
            own_counts[other] = 0
        for token in range(sentence.first, sentence.stop):
            before = rows[(token - 1) & 1]
            shift = finite(largest(before)) if token > sentence.first else zero
            for label in range(cuda.threadIdx.x, size, threads):
                emission = real(sentence.emissions[token, label])
                marginal = marginals[token, label]
                arriving = zero
                if token > sentence.first:
                    arriving = log_sum(before, own, sentence.transitions, token, label, True)
                    if marginal > zero:  # Otherwise `arriving` may be -inf.
                        for other in range(size):
                            step = transition(own, sentence.transitions, token, label, other, True)
                            flow = marginal * math.exp(before[other] + step - arriving)
                            if counts_held:
                                own_counts[other] += flow
                            else:
                                counts[other, label] += flow
                    arriving -= shift
                rows[token & 1, label] = with_ends(sentence, token, label, arriving + emission)
            cuda.syncthreads()
        if counts_held:
            for other in range(size):
                counts[other, cuda.threadIdx.x] = own_counts[other]

    @gpu_kernel
    def expected_counts(
        emissions: DeviceArray,
        transitions: DeviceArray,
        start: DeviceArray,
        end: DeviceArray,
        header: DeviceArray,
        spare: DeviceArray,
        scores: DeviceArray,
        marginals: DeviceArray,
        counts: DeviceArray,
    ) -> None:
        first, stop = _bounds(len(emissions), header, scores)
        sentence = _Sentence(emissions, transitions, start, end, header, first, stop)
        if cuda.blockIdx.x == 0:
            check_shared_tables(sentence)
        if cuda.blockIdx.x < len(counts):  # An empty sentence has counts too.
            clear(counts[cuda.blockIdx.x])
        if first == stop:
            return
        rows = cuda.shared.array((2, padded), real) if shared else spare[cuda.blockIdx.x]
        own = cuda.local.array(own_size, real)
        fill_marginals(sentence, rows, own, scores, marginals)
        cuda.syncthreads()  # The marginals were written by token, and are now read by label.
        counting_pass(sentence, rows, own, marginals, counts[cuda.blockIdx.x])

    return ChainKernels(viterbi, forward_backward, expected_counts)
