"""Forward-backward on first-order chains. Shapes are not checked here.

The method is that of `windows`, tuned for one shared table of transitions. Four sentences advance
together, so each transition read serves four products; both passes skip the states whose mass
would vanish in rounding; and the pairwise marginals of all tokens come from one matrix product.
"""

import numpy as np

from distrolearn.base.compiling import inlined, kernel
from distrolearn.base.simd import (
    LANES,
    above,
    exp,
    first_lane,
    largest,
    load,
    maximum,
    padded_rows,
    splat,
    store,
    total,
    where_above,
)
from distrolearn.base.types import Array
from distrolearn.inference.chain.higher_order_forward_backward import (
    redo_in_log_space,
    window_marginals,
)
from distrolearn.inference.chain.viterbi import longest_first

_ROWS, _PANEL = 4, 2 * LANES


def chain_marginals(
    emissions: Array, transitions: Array, lengths: Array, weights: Array, *, pairs: bool = True
) -> tuple[Array, Array, Array]:
    """Log-partition (sentences,), and unary (tokens, L) and pairwise marginals.

    `emissions` is C-contiguous (tokens, L) and sets the precision. The pairwise marginals have
    the shape of `transitions`: (L, L), summed over tokens, or (tokens, L, L). A caller that will
    not read them can save a third of the work with `pairs=False`. `weights` (sentences,) multiply
    the marginals. A sentence with no possible path has log-partition -inf, one that holds NaN or
    +inf has NaN, and the marginals of either are 0.
    """
    (tokens, size), dtype = emissions.shape, emissions.dtype
    transitions = np.ascontiguousarray(transitions, dtype)
    weights = np.ascontiguousarray(weights, np.float64)
    if transitions.ndim == 3:
        return window_marginals(emissions, transitions, lengths, weights, order=1)
    log_partition, unary = np.zeros(len(lengths)), np.empty(emissions.shape, dtype)
    pairwise, shift = np.zeros((size, size), dtype), float(transitions.max())
    if np.isfinite(shift):
        factors = np.exp(transitions - shift)
        forward, shares = padded_rows(tokens, size, dtype), padded_rows(tokens, size, dtype)
        tables = _panels(factors), _panels(factors.T), factors.min()
        order, work = longest_first(lengths), (forward, shares, padded_rows(2 * _ROWS, size, dtype))
        _scaled(emissions, lengths, order, weights, *tables, shift, *work, log_partition, unary)
        if pairs:
            pairwise = factors * (forward[:-1, :size].T @ shares[1:, :size])
    else:
        log_partition[lengths > 0] = np.nan
    if np.isnan(log_partition).any():
        results = log_partition, unary, pairwise[None]
        redo_in_log_space(emissions, transitions[None], lengths, weights, 1, *results)
    return log_partition, unary, pairwise


def _panels(matrix: Array) -> Array:
    """`matrix` (L, L) cut into strips (panels, L, 32), so that a product reads it in order."""
    size, (whole, rest) = len(matrix), divmod(len(matrix), _PANEL)
    panels = padded_rows(-(-size // _PANEL) * size, _PANEL, matrix.dtype).reshape(-1, size, _PANEL)
    panels[:whole] = matrix[:, : size - rest].reshape(size, whole, _PANEL).swapaxes(0, 1)
    panels[whole:, :, :rest], panels[whole:, :, rest:] = matrix[:, size - rest :], 0
    return panels


@inlined
def _multiply(rows: Array, panels: Array, masks: Array, states: Array) -> None:
    """`rows[4:] = rows[:4] @ matrix`, over the states set in `masks`, which are cleared."""
    size, width, nothing, count = panels.shape[1], rows.shape[1], rows.dtype.type(0), 0
    for block in range(len(masks)):
        bits, masks[block] = masks[block], 0
        while bits:
            states[count] = block * LANES + first_lane(bits)
            bits, count = bits & (bits - 1), count + 1
    for panel in range(len(panels)):
        a0 = a1 = b0 = b1 = c0 = c1 = d0 = d1 = splat(nothing)
        for n in range(count):
            state = states[n]
            at = (panel * size + state) * _PANEL
            left, right = load(panels, at, LANES, nothing), load(panels, at + LANES, LANES, nothing)
            a, b = splat(rows[0, state]), splat(rows[1, state])
            c, d = splat(rows[2, state]), splat(rows[3, state])
            a0, a1, b0, b1 = a0 + a * left, a1 + a * right, b0 + b * left, b1 + b * right
            c0, c1, d0, d1 = c0 + c * left, c1 + c * right, d0 + d * left, d1 + d * right
        at = _ROWS * width + panel * _PANEL
        for left, right in ((a0, a1), (b0, b1), (c0, c1), (d0, d1)):
            store(rows, at, LANES, left)
            if panel * _PANEL + LANES < width:
                store(rows, at + LANES, LANES, right)
            at += width


@kernel
def _scaled(
    emissions: Array,
    lengths: Array,
    order: Array,
    weights: Array,
    outgoing: Array,
    incoming: Array,
    least_factor: float,
    shift: float,
    forward: Array,
    shares: Array,
    rows: Array,
    log_partition: Array,
    unary: Array,
) -> None:
    """Fill `unary` and `log_partition`, which is NaN where log space is needed.

    Leaves in `forward` the forward probabilities, and in `shares` the weighted marginals divided
    by what arrived, which are 0 at a first token. Both are (tokens, width).
    """
    real, size, width = emissions.dtype.type, emissions.shape[1], rows.shape[1]
    never, nothing, zero, one = real(-np.inf), real(0), splat(real(0)), splat(real(1))
    negligible, floor = real(np.finfo(real).eps / 4), splat(real(np.finfo(real).tiny ** 0.75))
    faint = splat(negligible * real(least_factor))  # Every state receives at least `least_factor`.
    states, masks = np.empty(size, np.uint32), np.empty(width // LANES, np.int64)
    firsts, masses, first = np.empty(len(lengths), np.int64), np.empty(_ROWS), 0
    for sentence in range(len(lengths)):
        firsts[sentence], first = first, first + lengths[sentence]
    for block in range(0, rows.size, LANES):
        store(rows, block, LANES, zero)
    masks[:] = 0
    for group in range(0, len(order), _ROWS):
        members, longest = min(_ROWS, len(order) - group), lengths[order[group]]
        masses[:] = 1
        for position in range(longest):
            _multiply(rows, outgoing, masks, states)
            for row in range(members):
                sentence = order[group + row]
                if position >= lengths[sentence]:
                    break
                token, top, sums = firsts[sentence] + position, splat(never), zero
                for block in range(0, size, LANES):
                    top = maximum(load(emissions, token * size + block, size - block, never), top)
                peak = largest(top)
                for block in range(0, size, LANES):
                    arriving = load(rows, (_ROWS + row) * width + block, LANES, nothing)
                    arriving = arriving if position else one
                    values = load(emissions, token * size + block, size - block, never)
                    values = maximum(floor, arriving * exp(values - splat(peak)))
                    arriving = where_above(values, floor, arriving, zero)  # 0 marks a raised one.
                    store(shares, token * width + block, LANES, arriving)
                    store(rows, row * width + block, LANES, values)
                    sums = sums + values
                mass = total(sums)
                inverse = splat(real(1) / mass)
                for block in range(0, size, LANES):
                    values = load(rows, row * width + block, LANES, nothing) * inverse
                    store(rows, row * width + block, LANES, values)
                    store(forward, token * width + block, LANES, values)
                    if position < lengths[sentence] - 1:
                        labels = (1 << min(size - block, LANES)) - 1
                        masks[block // LANES] |= above(values, faint) & labels
                log_partition[sentence] += peak + (shift if position else 0.0)
                masses[row] *= mass
                if not 1e-50 < masses[row] < 1e50 or position == lengths[sentence] - 1:
                    log_partition[sentence] += np.log(masses[row])
                    masses[row] = 1

        for position in range(longest - 1, -1, -1):
            _multiply(rows, incoming, masks, states)
            for row in range(members):
                sentence = order[group + row]
                if position >= lengths[sentence]:
                    break
                at, sums = (firsts[sentence] + position) * width, zero
                for block in range(0, size, LANES):
                    values = load(forward, at + block, LANES, nothing)
                    if position < lengths[sentence] - 1:
                        values = values * load(rows, (_ROWS + row) * width + block, LANES, nothing)
                    store(rows, row * width + block, LANES, values)
                    sums = sums + values
                inverse = splat(real(1) / total(sums))  # Near 1; keeps rounding from building up.
                weight, doubts = splat(real(weights[sentence])), 0
                for block in range(0, size, LANES):
                    values = load(rows, row * width + block, LANES, nothing) * inverse
                    arriving = load(shares, at + block, LANES, nothing)
                    sure = where_above(arriving, zero, values, zero)
                    doubts |= above(values - sure, splat(negligible))
                    cell = (firsts[sentence] + position) * size + block
                    store(unary, cell, size - block, sure * weight)
                    sure = sure if position else zero
                    share = where_above(sure, splat(negligible), sure / arriving, zero)
                    masks[block // LANES] |= above(sure, splat(negligible))
                    store(rows, row * width + block, LANES, share)
                    store(shares, at + block, LANES, share * weight)
                if doubts:
                    log_partition[sentence] = np.nan

    for sentence in order:
        if not np.isfinite(log_partition[sentence]):
            log_partition[sentence] = np.nan
            first = firsts[sentence] * width
            for block in range(first, first + lengths[sentence] * width, LANES):
                store(forward, block, LANES, zero)
                store(shares, block, LANES, zero)
