"""Forward-backward on chains of any order, whose state is the window of the last `order` labels.

With L labels there are S = L^order states, numbered with the newest label turning fastest.
`local` (tokens, S) scores each token's state. `steps` (tokens or 1, S, L) scores the previous state
with the new label, and is ignored at a sentence's first `order` tokens.

The forward pass multiplies probabilities and rescales them at each token. The backward pass
hands each state's marginal to its predecessors, in proportion to what they sent forward:

    p(state i at t-1, state j at t) = p(j at t) * forward[t-1, i] * exp(step[i, j]) / arriving[t, j]

A forward probability too small for the precision is raised to a floor, so it is overestimated
and never lost. If such a state still ends up with no mass, underflow did not matter. Otherwise
the sentence is done again in log space.
"""

import numpy as np

from distrolearn.base.compiling import kernel
from distrolearn.base.simd import (
    LANES,
    above,
    exp,
    largest,
    load,
    maximum,
    splat,
    store,
    total,
    where_above,
)
from distrolearn.base.types import Array


def window_marginals(
    local: Array, steps: Array, lengths: Array, weights: Array, order: int
) -> tuple[Array, Array, Array]:
    """Log-partition (sentences,), and weighted marginals shaped like `local` and like `steps`."""
    factors, shifts = _exponentiate(steps)
    log_partition, states = np.empty(len(lengths)), np.empty_like(local)
    flows = np.zeros_like(steps)
    _scaled(local, factors, shifts, lengths, weights, order, log_partition, states, flows)
    if (failed := np.isnan(log_partition)).any():  # Their flows are mixed in with the rest.
        flows[:] = 0
        others = np.where(failed, 0, weights)
        _scaled(local, factors, shifts, lengths, others, order, log_partition, states, flows)
        redo_in_log_space(local, steps, lengths, weights, order, log_partition, states, flows)
    return log_partition, states, flows


@kernel
def _exponentiate(steps: Array) -> tuple[Array, Array]:
    """`exp(steps - shifts)`, and the shifts: each table's best score, or NaN if it is unusable."""
    factors, shifts = np.empty(steps.shape, steps.dtype), np.empty(len(steps))
    cells, never = steps.shape[1] * steps.shape[2], steps.dtype.type(-np.inf)
    for table in range(len(steps)):
        at, top, sums = table * cells, splat(never), splat(steps.dtype.type(0))
        for block in range(0, cells, LANES):
            top = maximum(load(steps, at + block, cells - block, never), top)
        peak = largest(top)
        for block in range(0, cells, LANES):
            values = exp(load(steps, at + block, cells - block, never) - splat(peak))
            store(factors, at + block, cells - block, values)
            sums = sums + values
        shifts[table] = peak if total(sums) > 0 else np.nan
    return factors, shifts


@kernel
def _scaled(
    local: Array,
    factors: Array,
    shifts: Array,
    lengths: Array,
    weights: Array,
    order: int,
    log_partition: Array,
    states: Array,
    flows: Array,
) -> None:
    """Fill `states` and `log_partition`, which is NaN where log space is needed; add to `flows`."""
    real, varying, (_, count, size) = local.dtype.type, int(len(factors) > 1), factors.shape
    kept = count // size  # The ways to choose the labels that two successive windows share.
    never, nothing, zero, one = real(-np.inf), real(0), splat(real(0)), splat(real(1))
    negligible, floor = real(np.finfo(real).eps / 4), real(np.finfo(real).tiny ** 0.75)
    longest = 0
    for length in lengths:
        longest = max(longest, length)
    forward, arriving = np.empty((longest, count), real), np.empty((longest, count), real)
    marginal, shares = np.empty(count, real), np.empty(count, real)
    end = 0
    for sentence, length in enumerate(lengths):
        first, end = end, end + length
        logarithm, scale = 0.0, real(1)
        for position in range(length):
            token, here, stepping = first + position, position * count, position >= order
            for shared in range(kept):
                for block in range(0, size, LANES):
                    a, b, c = zero if position else one, zero, zero  # In turn, to hide latency.
                    for state in range(shared, count if position else 0, kept):
                        cell = (token * varying * count + state) * size + block
                        step = load(factors, cell, size - block, nothing) if stepping else one
                        a, b, c = b, c, a + step * splat(forward[position - 1, state])
                    store(arriving, here + shared * size + block, size - block, a + b + c)
            top, sums = splat(never), zero
            for block in range(0, count, LANES):
                top = maximum(load(local, token * count + block, count - block, never), top)
            peak = largest(top)
            for block in range(0, count, LANES):
                values = exp(load(local, token * count + block, count - block, never) - splat(peak))
                values = values * load(arriving, here + block, count - block, nothing)
                values = maximum(splat(floor), values * splat(scale))
                store(forward, here + block, count - block, values)
                sums = sums + values
            scale = real(1) / total(sums)
            logarithm += peak - np.log(np.float64(scale))
            logarithm += shifts[token * varying] if stepping else 0.0

        weight, doubts = splat(real(weights[sentence])), zero
        for state in range(count if length else 0):
            marginal[state] = forward[length - 1, state] * scale
        for position in range(length - 1 if np.isfinite(logarithm) else -1, -1, -1):
            token, here, stepping = first + position, position * count, position >= order
            sums = zero
            for block in range(0, count, LANES):
                sums = sums + load(marginal, block, count - block, nothing)
            inverse = splat(real(1) / total(sums))  # Near 1; keeps rounding from building up.
            for block in range(0, count, LANES):
                values = load(marginal, block, count - block, nothing) * inverse
                sent = load(forward, here + block, count - block, nothing)
                sure = where_above(sent, splat(floor), values, zero)
                doubts = maximum(values - sure, doubts)
                store(states, token * count + block, count - block, sure * weight)
                share = sure / load(arriving, here + block, count - block, nothing)
                share = where_above(sure, splat(negligible), share, zero)
                store(shares, block, count - block, share)
                store(marginal, block, count - block, zero)
            for shared in range(kept if position else 0):
                bits = 0
                for block in range(0, size, LANES):
                    bits |= above(load(shares, shared * size + block, size - block, nothing), zero)
                for state in range(shared, count if bits else 0, kept):
                    sums, sent = zero, splat(forward[position - 1, state])
                    for block in range(0, size, LANES):
                        flow = load(shares, shared * size + block, size - block, nothing) * sent
                        if stepping:
                            cell = (token * varying * count + state) * size + block
                            flow = flow * load(factors, cell, size - block, nothing)
                            values = load(flows, cell, size - block, nothing) + flow * weight
                            store(flows, cell, size - block, values)
                        sums = sums + flow
                    marginal[state] = total(sums)
        reliable = np.isfinite(logarithm) and largest(doubts) <= negligible
        log_partition[sentence] = logarithm if reliable else np.nan


@np.errstate(all="ignore")  # The log-partition reports bad scores.
def redo_in_log_space(
    local: Array,
    steps: Array,
    lengths: Array,
    weights: Array,
    order: int,
    log_partition: Array,
    states: Array,
    flows: Array,
) -> None:
    """Fill `log_partition` and `states`, and add to `flows`, wherever `log_partition` is NaN.

    Few sentences need this, so it is plain numpy in float64, and never has to be compiled.
    """
    size, varying, ends = steps.shape[2], len(steps) > 1, lengths.cumsum()

    def arrivals(previous: Array, token: int, position: int) -> Array:
        """Scores (L, S): the label that leaves the window, and the new state."""
        step = steps[token * varying] if position >= order else np.zeros(size)
        return np.reshape(previous[:, None] + step, (size, -1))

    for sentence in np.flatnonzero(np.isnan(log_partition)):
        first, length = ends[sentence] - lengths[sentence], lengths[sentence]
        forward, masses = local[first : first + length].astype(np.float64), np.zeros(length)
        for position, row in enumerate(forward):
            if position:
                row += _softmax(arrivals(forward[position - 1], first + position, position))[1]
            marginal, masses[position] = _softmax(row)
            row -= masses[position] if np.isfinite(masses[position]) else 0
        log_partition[sentence] = masses.sum()
        states[first : first + length] = 0
        if not np.isfinite(log_partition[sentence]):
            continue
        for position in reversed(range(length)):
            token = first + position
            states[token] = weights[sentence] * marginal
            if position:
                flow = _softmax(arrivals(forward[position - 1], token, position))[0] * marginal
                marginal = flow.reshape(-1, size).sum(axis=1)
                if position >= order:
                    flows[token * varying] += weights[sentence] * flow.reshape(-1, size)


def _softmax(scores: Array) -> tuple[Array, Array]:
    """Probabilities along the first axis, 0 if all is -inf, and the log-sum-exp, NaN for +inf."""
    peak = np.maximum(scores.max(axis=0), np.finfo(scores.dtype).min)
    terms = np.exp(scores - peak)
    mass = terms.sum(axis=0)
    return terms / np.maximum(mass, 1), peak + np.log(mass)
