"""Forward-backward on chains of any order, whose state is the window of the last `order` labels.

It alone takes order 2 or a table for each token, and it alone gives each token's pairwise marginals
and forward scores. At order 1 under a shared table, `forward_backward` is faster.

With L labels there are S = L^order states, numbered with the newest label turning fastest. Two
successive windows have an *overlap* of `order - 1` labels, which can be chosen in S / L ways.
`local` (tokens, S) scores each token's state. `steps` (tokens or 1, S, L) scores the previous state
with the new label, and is ignored at a sentence's first `order` tokens.

The forward pass multiplies probabilities and rescales them at each token. The backward pass
hands each state's marginal to its predecessors, in proportion to what they sent forward:

    p(state i at t-1, state j at t) = p(j at t) * forward[t-1, i] * exp(step[i, j]) / arriving[t, j]

A forward probability too small for the precision is raised to a floor, so it is overestimated
and never lost. If such a state still ends up with no mass, underflow did not matter. Otherwise
the sentence is done again in log space.
"""

from typing import NamedTuple

import numpy as np

from distrolearn.base.compiling import kernel, phase
from distrolearn.base.simd import (
    LANES,
    Real,
    Vector,
    above,
    epsilon,
    exp,
    full_like,
    largest,
    load,
    load_row,
    maximum,
    splat,
    store,
    store_row,
    tiny,
    total,
    where_above,
)
from distrolearn.base.types import FloatArray, IntArray
from distrolearn.inference.chain.log_space_forward_backward import redo_in_log_space

FLOOR_EXPONENT = 0.75
"""The floor is the least normal float to this power, so that it can still be scaled down."""
NEGLIGIBLE_ULPS = 0.25
"""A probability below this many ulps of 1 is lost when added to 1."""
GREATEST_PRODUCT = 1e50
"""Logarithms are slow, so masses are multiplied until they pass this or its inverse.

One more float32 mass cannot then leave the range of float64.
"""


class _Trellis(NamedTuple):
    """The room for one sentence's passes."""

    forward: FloatArray  # (positions, S): α, scaled to sum to 1.
    arriving: FloatArray  # (positions, S). 0 marks a state that was raised to the floor.
    marginal: FloatArray  # (S,), at the backward pass's current token.
    ratios: FloatArray  # (S,): that over what arrived.


def window_marginals(
    local: FloatArray, steps: FloatArray, lengths: IntArray, weights: FloatArray, order: int
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Log-partition (sentences,), and weighted marginals shaped like `local` and like `steps`."""
    flows = np.zeros_like(steps)
    log_partition, states = run_passes(local, steps, lengths, weights, order, flows)
    return log_partition, states, flows


def run_passes(
    local: FloatArray,
    steps: FloatArray,
    lengths: IntArray,
    weights: FloatArray,
    order: int,
    flows: FloatArray,
    log_forward: FloatArray | None = None,
) -> tuple[FloatArray, FloatArray]:
    """Log-partition (sentences,), and weighted marginals shaped like `local`.

    Args:
        flows: Zeros (tokens or 1, S, L), whichever `steps` is. They become the weighted marginals
            of each token's step, or the sum of those.
        log_forward: (tokens, S), to be filled with log α, up to a constant at each token.
    """
    if log_forward is None:
        log_forward = np.empty((0, local.shape[1]), local.dtype)
    factors = np.empty(steps.shape, steps.dtype)
    shifts = np.empty(len(steps))
    _exponentiate(steps, factors, shifts)
    log_partition = np.empty(len(lengths))
    states = np.empty_like(local)
    results = log_partition, states, flows, log_forward
    _scaled_passes(local, factors, shifts, lengths, weights, order, *results)
    failed = np.isnan(log_partition)
    if failed.any():  # Their flows are mixed in with the rest, so start again without them.
        flows[:] = 0
        others = np.where(failed, 0, weights)
        _scaled_passes(local, factors, shifts, lengths, others, order, *results)
        redo_in_log_space(local, steps, lengths, weights, order, *results)
    return log_partition, states


@kernel
def _exponentiate(steps: FloatArray, factors: FloatArray, shifts: FloatArray) -> None:
    """`factors = exp(steps - shifts)`. A shift is its table's best score, or NaN if unusable."""
    cells = steps.shape[1] * steps.shape[2]
    for table in range(len(steps)):
        first = table * cells
        top = full_like(steps, -np.inf)
        for block in range(0, cells, LANES):
            top = maximum(load(steps, first + block, cells - block, -np.inf), top)
        peak = largest(top)
        sums = full_like(steps, 0)
        for block in range(0, cells, LANES):
            factor = exp(load(steps, first + block, cells - block, -np.inf) - splat(peak))
            store(factors, first + block, cells - block, factor)
            sums = sums + factor
        shifts[table] = peak if total(sums) > 0 else np.nan


@kernel
def _scaled_passes(
    local: FloatArray,
    factors: FloatArray,
    shifts: FloatArray,
    lengths: IntArray,
    weights: FloatArray,
    order: int,
    log_partition: FloatArray,
    states: FloatArray,
    flows: FloatArray,
    log_forward: FloatArray,
) -> None:
    """Fill `states` and `log_partition`, which is NaN where log space is needed; add to `flows`.

    `log_forward` is filled too, unless it is empty.
    """
    real = local.dtype.type
    count = local.shape[1]
    varying = len(factors) > 1
    longest = 0
    for length in lengths:
        longest = max(longest, length)
    trellis = _Trellis(
        forward=np.empty((longest, count), real),
        arriving=np.empty((longest, count), real),
        marginal=np.empty(count, real),
        ratios=np.empty(count, real),
    )
    stop = 0
    for sentence, length in enumerate(lengths):
        first = stop
        stop = first + length

        # Forward.
        logarithm = 0.0
        for position in range(length):
            token = first + position
            table = token if varying else 0
            has_step = position >= order
            _send_forward(factors, table, has_step, position, trellis)
            peak, mass = _emit(local, token, position, trellis)
            logarithm += peak + np.log(np.float64(mass))
            logarithm += shifts[table] if has_step else 0.0
        if not np.isfinite(logarithm):
            log_partition[sentence] = np.nan
            continue
        if len(log_forward):
            _record_forward(log_forward, first, length, trellis)

        # Backward.
        weight = full_like(local, weights[sentence])
        floored_mass = full_like(local, 0)
        if length:
            for state in range(count):
                trellis.marginal[state] = trellis.forward[length - 1, state]
        for position in range(length - 1, -1, -1):
            token = first + position
            floored_mass = _record_marginal(states, token, weight, floored_mass, position, trellis)
            if position:
                _send_back(factors, flows, token, position >= order, weight, position, trellis)
        reliable = largest(floored_mass) <= NEGLIGIBLE_ULPS * epsilon(local)
        log_partition[sentence] = logarithm if reliable else np.nan


@phase
def _send_forward(
    factors: FloatArray, table: int, has_step: bool, position: int, trellis: _Trellis
) -> None:
    """arriving[t, (overlap, label)] = Σ forward[t-1, state] · factor[state, label].

    The sum is over the states that end in the overlap. At a first token it is 1.
    """
    _, count, size = factors.shape
    overlaps = count // size
    zero = full_like(factors, 0)
    one = full_like(factors, 1)
    for overlap in range(overlaps):
        for block in range(0, size, LANES):
            a = b = c = zero  # Three sums take turns, to hide the latency of adding.
            if position == 0:
                a = one
            else:
                for state in range(overlap, count, overlaps):
                    factor = load_row(factors, (table, state, block), 0) if has_step else one
                    a, b, c = b, c, a + factor * splat(trellis.forward[position - 1, state])
            store(trellis.arriving, (position, overlap * size + block), size - block, a + b + c)


@phase
def _emit(local: FloatArray, token: int, position: int, trellis: _Trellis) -> tuple[Real, Real]:
    """forward[t] = arriving[t] · exp(local[t] - peak) / mass. Returns the peak and the mass."""
    count = local.shape[1]
    zero = full_like(local, 0)
    floor = full_like(local, tiny(local) ** FLOOR_EXPONENT)
    top = full_like(local, -np.inf)
    for block in range(0, count, LANES):
        top = maximum(load_row(local, (token, block), -np.inf), top)
    peak = largest(top)
    sums = zero
    for block in range(0, count, LANES):
        rest = count - block
        emitted = exp(load_row(local, (token, block), -np.inf) - splat(peak))
        arriving = load(trellis.arriving, (position, block), rest, 0)
        forward = maximum(floor, emitted * arriving)
        store(
            trellis.arriving, (position, block), rest, where_above(forward, floor, arriving, zero)
        )
        store(trellis.forward, (position, block), rest, forward)
        sums = sums + forward
    mass = total(sums)

    # The mass can be as small as the floor. Sent on undivided, its products would underflow.
    inverse = splat(local.dtype.type(1) / mass)
    for block in range(0, count, LANES):
        forward = load(trellis.forward, (position, block), count - block, 0)
        store(trellis.forward, (position, block), count - block, forward * inverse)
    return peak, mass


@phase
def _record_forward(log_forward: FloatArray, first: int, length: int, trellis: _Trellis) -> None:
    """Copy a sentence's `forward` as logarithms, with -inf for the states at the floor."""
    for position in range(length):
        for state in range(log_forward.shape[1]):
            logarithm = -np.inf
            if trellis.arriving[position, state] > 0:
                logarithm = np.log(trellis.forward[position, state])
            log_forward[first + position, state] = logarithm


@phase
def _record_marginal(
    states: FloatArray,
    token: int,
    weight: Vector,
    floored_mass: Vector,
    position: int,
    trellis: _Trellis,
) -> Vector:
    """Move `marginal` to `states`, and set `ratios`.

    Returns `floored_mass`, raised to the mass of any state that had been raised to the floor.
    """
    count = states.shape[1]
    zero = full_like(states, 0)
    negligible = full_like(states, NEGLIGIBLE_ULPS * epsilon(states))
    sums = zero
    for block in range(0, count, LANES):
        sums = sums + load(trellis.marginal, block, count - block, 0)
    inverse = splat(states.dtype.type(1) / total(sums))  # Near 1; keeps rounding from building up.
    for block in range(0, count, LANES):
        rest = count - block
        marginal = load(trellis.marginal, block, rest, 0) * inverse
        arriving = load(trellis.arriving, (position, block), rest, 0)
        sure = where_above(arriving, zero, marginal, zero)
        floored_mass = maximum(marginal - sure, floored_mass)
        store_row(states, (token, block), sure * weight)
        ratio = sure / arriving
        store(trellis.ratios, block, rest, where_above(sure, negligible, ratio, zero))
        store(trellis.marginal, block, rest, zero)
    return floored_mass


@phase
def _send_back(
    factors: FloatArray,
    flows: FloatArray,
    token: int,
    has_step: bool,
    weight: Vector,
    position: int,
    trellis: _Trellis,
) -> None:
    """flow[state, label] = forward[t-1, state] · factor[state, label] · ratio[(overlap, label)].

    Its sum over the labels is the state's marginal at t-1.
    """
    _, count, size = factors.shape
    overlaps = count // size
    factor_table = token if len(factors) > 1 else 0
    flow_table = token if len(flows) > 1 else 0
    zero = full_like(factors, 0)
    for overlap in range(overlaps):
        successors = overlap * size
        with_mass = 0
        for block in range(0, size, LANES):
            with_mass |= above(load(trellis.ratios, successors + block, size - block, 0), zero)
        if not with_mass:
            continue
        for state in range(overlap, count, overlaps):
            sent = splat(trellis.forward[position - 1, state])
            sums = zero
            for block in range(0, size, LANES):
                rest = size - block
                flow = load(trellis.ratios, successors + block, rest, 0) * sent
                if has_step:
                    flow = flow * load(factors, (factor_table, state, block), rest, 0)
                    cell = (flow_table * count + state) * size + block
                    store(flows, cell, rest, load(flows, cell, rest, 0) + flow * weight)
                sums = sums + flow
            trellis.marginal[state] = total(sums)
