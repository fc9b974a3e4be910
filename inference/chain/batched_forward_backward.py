"""Forward-backward under one shared table on 16 sentences at once, one in each lane of a vector.

The method is that of `forward_backward`. This one wins on many sentences with few labels, as in
a minibatch: no lane is spent on padding the labels, and no token waits for a sum across lanes.

Each lane takes several sentences end to end, so that all finish together. A *step* is a token of
each lane, and a *slot* is one lane at one step, numbered `step * 16 + lane`.
"""

from typing import NamedTuple

import numpy as np

from distrolearn.base.compiling import kernel, phase, unsigned
from distrolearn.base.simd import (
    LANES,
    above,
    epsilon,
    exp,
    first_lane,
    full_like,
    load,
    load_whole,
    maximum,
    padded_rows,
    padded_width,
    prefetch,
    splat,
    store,
    store_whole,
    tiny,
    transpose,
    where_above,
)
from distrolearn.base.types import FloatArray, IntArray
from distrolearn.inference.chain.batching import longest_first
from distrolearn.inference.chain.higher_order_forward_backward import (
    FLOOR_EXPONENT,
    GREATEST_PRODUCT,
    NEGLIGIBLE_ULPS,
)

_STATES_AT_ONCE = 6  # Independent sums, enough to hide the latency of each.
_IDLE = -1
_FEW_COLUMNS = 3  # So few are quicker to copy one by one than to transpose as a whole tile.


class _Slots(NamedTuple):
    """What each slot holds. The arrays are (slots,), and end in a step that is all idle."""

    tokens: IntArray  # Or _IDLE.
    follows: FloatArray  # 1 if it carries on the sentence of the step before, and else 0.
    weights: FloatArray
    peaks: FloatArray  # The token's best emission.
    masses: FloatArray  # What its α summed to. NaN if the result cannot be relied on.


class _Work(NamedTuple):
    """What the passes keep. `width` is L padded to whole vectors."""

    forward: FloatArray  # (L, slots): α, scaled to sum to 1.
    ratios: FloatArray  # (L, slots): what arrived, and then the weighted marginal over that.
    sent: FloatArray  # (width, 16): what each lane sends to its next step.
    received: FloatArray  # (width + 6, 16): that times the transitions.
    tile: FloatArray  # (width, 16): a step's emissions or marginals, by label.


def batched_passes(
    emissions: FloatArray,
    lengths: IntArray,
    weights: FloatArray,
    factors: FloatArray,
    shift: float,
    log_partition: FloatArray,
    unary: FloatArray,
) -> tuple[FloatArray, FloatArray]:
    """Fill `unary` and `log_partition`, which is NaN if log space is needed.

    Args:
        factors: (L, L), exp(T - shift).

    Returns:
        For pairs of neighbours, the first's α and the second's ratio: each is (pairs, L).
    """
    size = len(factors)
    dtype = emissions.dtype
    first_slots, count = _deal(lengths, longest_first(lengths))
    states = padded_rows(2 * size, count, dtype)
    forward = states[:size]
    ratios = states[size:]
    width = padded_width(size)
    vectors = padded_rows(3 * width + _STATES_AT_ONCE, LANES, dtype)
    work = (forward, ratios, vectors[:width], vectors[2 * width :], vectors[width : 2 * width])
    tables = np.zeros((2, size, size + _STATES_AT_ONCE), dtype)
    tables[0, :, :size] = factors
    tables[1, :, :size] = factors.T
    _passes(emissions, lengths, first_slots, weights, tables, shift, work, log_partition, unary)
    return forward[:, : -2 * LANES].T, ratios[:, LANES:-LANES].T


@kernel
def _deal(lengths: IntArray, order: IntArray) -> tuple[IntArray, int]:
    """Give each sentence in turn to the emptiest lane. Returns its first slot, and their count."""
    first_slots = np.zeros(len(lengths), np.int64)
    steps = np.zeros(LANES, np.int64)
    most = 0
    for sentence in order:
        emptiest = 0
        for lane in range(LANES):
            emptiest = lane if steps[lane] < steps[emptiest] else emptiest
        first_slots[sentence] = steps[emptiest] * LANES + emptiest
        steps[emptiest] += lengths[sentence]
        most = max(most, steps[emptiest])
    return first_slots, (most + 1) * LANES


@kernel
def _passes(
    emissions: FloatArray,
    lengths: IntArray,
    first_slots: IntArray,
    weights: FloatArray,
    tables: FloatArray,
    shift: float,
    arrays: tuple[FloatArray, ...],
    log_partition: FloatArray,
    unary: FloatArray,
) -> None:
    """`tables` (2, L, L + 6) holds the factors and their transpose, padded with zeros."""
    work = _Work(*arrays)
    count = work.forward.shape[1]
    slots = _Slots(
        tokens=np.empty(count, np.int64),
        follows=np.empty(count, emissions.dtype),
        weights=np.empty(count, emissions.dtype),
        peaks=np.empty(count, emissions.dtype),
        masses=np.empty(count, emissions.dtype),
    )
    _seat(lengths, first_slots, weights, slots)
    for state in range(len(work.sent)):
        store_whole(work.sent, (state, 0), full_like(emissions, 0))
    outgoing = tables[0]
    incoming = tables[1]
    for step in range(0, count - LANES, LANES):
        _read_rows(emissions, slots.tokens, step, work.tile)
        _multiply(outgoing, work)
        _forward_step(step, slots, work)
    for step in range(count - 2 * LANES, -1, -LANES):
        _multiply(incoming, work)
        _backward_step(step, slots, work)
        _write_rows(work.tile, slots.tokens, step, unary)
    for sentence, length in enumerate(lengths):
        if length:
            log_partition[sentence] = _finish(first_slots[sentence], length, shift, slots, work)


@phase
def _seat(lengths: IntArray, first_slots: IntArray, weights: FloatArray, slots: _Slots) -> None:
    """Fill the slots' tokens, weights and `follows`."""
    for slot in range(len(slots.tokens)):
        slots.tokens[slot] = _IDLE
        slots.follows[slot] = 0
        slots.weights[slot] = 0
    token = 0
    for sentence in range(len(lengths)):
        for position in range(lengths[sentence]):
            slot = unsigned(first_slots[sentence] + position * LANES)
            slots.tokens[slot] = token
            slots.follows[slot] = position > 0
            slots.weights[slot] = weights[sentence]
            token += 1


@phase
def _columns_in_tiles(size: int) -> int:
    """All, or all but a few that would have the last tile to themselves."""
    rest = size % LANES
    return size - rest if rest <= _FEW_COLUMNS else size


@phase
def _read_rows(emissions: FloatArray, tokens: IntArray, step: int, tile: FloatArray) -> None:
    """`tile = emissions[tokens of this step].T`, with zeros for an idle lane."""
    size = emissions.shape[1]
    in_tiles = _columns_in_tiles(size)
    for state in range(unsigned(in_tiles), unsigned(size)):
        for lane in range(unsigned(LANES)):
            token = tokens[unsigned(step) + lane]
            tile[state, lane] = 0 if token == _IDLE else emissions[unsigned(token), state]
    for block in range(0, in_tiles, LANES):
        for lane in range(LANES):
            token = tokens[unsigned(step + lane)]
            row = full_like(emissions, 0)
            if token != _IDLE:
                row = load(emissions, (token, block), size - block, 0)
                prefetch(emissions, (token + 2) * size + block)
            store_whole(tile, (block + lane, 0), row)
        transpose(tile, (block, 0))


@phase
def _write_rows(tile: FloatArray, tokens: IntArray, step: int, unary: FloatArray) -> None:
    """`unary[tokens of this step] = tile.T`."""
    size = unary.shape[1]
    in_tiles = _columns_in_tiles(size)
    for state in range(unsigned(in_tiles), unsigned(size)):
        for lane in range(unsigned(LANES)):
            token = tokens[unsigned(step) + lane]
            if token != _IDLE:
                unary[unsigned(token), state] = tile[state, lane]
    for block in range(0, in_tiles, LANES):
        transpose(tile, (block, 0))
        for lane in range(LANES):
            token = tokens[unsigned(step + lane)]
            if token != _IDLE:
                store(unary, (token, block), size - block, load_whole(tile, (block + lane, 0)))
                prefetch(unary, (token - 2) * size + block)


@phase
def _multiply(table: FloatArray, work: _Work) -> None:
    """`received = table.T @ sent`."""
    size = len(table)
    for first in range(0, size, _STATES_AT_ONCE):
        a = b = c = d = e = f = full_like(table, 0)
        for state in range(unsigned(size)):
            sent = load_whole(work.sent, (state, 0))
            a = a + sent * splat(table[state, unsigned(first)])
            b = b + sent * splat(table[state, unsigned(first + 1)])
            c = c + sent * splat(table[state, unsigned(first + 2)])
            d = d + sent * splat(table[state, unsigned(first + 3)])
            e = e + sent * splat(table[state, unsigned(first + 4)])
            f = f + sent * splat(table[state, unsigned(first + 5)])
        for offset, received in enumerate((a, b, c, d, e, f)):
            store_whole(work.received, (first + offset, 0), received)


@phase
def _forward_step(step: int, slots: _Slots, work: _Work) -> None:
    """α[t] = received · exp(e[t] - peak) / mass, which is sent on."""
    size = len(work.forward)
    zero = full_like(work.tile, 0)
    one = full_like(work.tile, 1)
    floor = full_like(work.tile, tiny(work.tile) ** FLOOR_EXPONENT)
    follows = load_whole(slots.follows, step)

    peak = full_like(work.tile, -np.inf)
    for state in range(size):
        peak = maximum(load_whole(work.tile, (state, 0)), peak)

    mass = zero
    for state in range(size):
        arriving = where_above(follows, zero, load_whole(work.received, (state, 0)), one)
        alpha = maximum(floor, arriving * exp(load_whole(work.tile, (state, 0)) - peak))
        # An arrival of 0 marks a state that was raised to the floor.
        store_whole(work.ratios, (state, step), where_above(alpha, floor, arriving, zero))
        store_whole(work.sent, (state, 0), alpha)
        mass = mass + alpha

    inverse = one / mass
    for state in range(size):
        alpha = load_whole(work.sent, (state, 0)) * inverse
        store_whole(work.sent, (state, 0), alpha)
        store_whole(work.forward, (state, step), alpha)
    store_whole(slots.peaks, step, peak)
    store_whole(slots.masses, step, mass)


@phase
def _backward_step(step: int, slots: _Slots, work: _Work) -> None:
    """marginal[t] = α[t] · received. What is sent back is that over what had arrived at t."""
    size = len(work.forward)
    zero = full_like(work.tile, 0)
    one = full_like(work.tile, 1)
    negligible = full_like(work.tile, NEGLIGIBLE_ULPS * epsilon(work.tile))
    follows = load_whole(slots.follows, step)
    is_followed = load_whole(slots.follows, step + LANES)
    weights = load_whole(slots.weights, step)

    mass = zero
    for state in range(size):
        received = where_above(is_followed, zero, load_whole(work.received, (state, 0)), one)
        marginal = load_whole(work.forward, (state, step)) * received
        store_whole(work.tile, (state, 0), marginal)
        mass = mass + marginal
        prefetch(work.forward, state * work.forward.shape[1] + step - LANES)
    inverse = one / mass  # Near 1; keeps rounding from building up.

    doubtful = 0  # The lanes in which a state that was raised to the floor got some mass.
    for state in range(size):
        marginal = load_whole(work.tile, (state, 0)) * inverse
        arriving = load_whole(work.ratios, (state, step))
        sure = where_above(arriving, zero, marginal, zero)
        doubtful |= above(marginal - sure, negligible)
        store_whole(work.tile, (state, 0), sure * weights)
        handed_back = where_above(follows, zero, sure, zero)
        ratio = where_above(handed_back, negligible, handed_back / arriving, zero)
        store_whole(work.sent, (state, 0), ratio)
        store_whole(work.ratios, (state, step), ratio * weights)
        prefetch(work.ratios, state * work.ratios.shape[1] + step - LANES)
    while doubtful:
        slots.masses[step + first_lane(doubtful)] = np.nan
        doubtful &= doubtful - 1


@phase
def _finish(first_slot: int, length: int, shift: float, slots: _Slots, work: _Work) -> float:
    """A sentence's log-partition. If that is not finite: NaN, and the sentence leaves the pairs."""
    own_slots = range(unsigned(first_slot), unsigned(first_slot + length * LANES), unsigned(LANES))
    log_partition = shift * (length - 1)
    product = 1.0
    for slot in own_slots:
        log_partition += slots.peaks[slot]
        product *= slots.masses[slot]
        if not 1 / GREATEST_PRODUCT < product < GREATEST_PRODUCT:
            log_partition += np.log(product)
            product = 1.0
    log_partition += np.log(product)
    # `np.isfinite` subtracts a sum from itself, which reassociation would turn into 0.
    if -np.inf < log_partition < np.inf:
        return float(log_partition)
    for slot in own_slots:
        for state in range(len(work.forward)):
            work.forward[state, slot] = 0
            work.ratios[state, slot] = 0
    return np.nan
