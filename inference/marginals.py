"""Forward-backward on first-order chains. Shapes are not checked here.

The method is that of `windows`, tuned for one shared table of transitions: both passes skip the
states whose mass would vanish in rounding.
"""

import numpy as np

from distrolearn.inference.compiling import Array, kernel
from distrolearn.inference.lanes import (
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
from distrolearn.inference.windows import redo_in_log_space, window_marginals


def chain_marginals(
    emissions: Array, transitions: Array, lengths: Array, weights: Array
) -> tuple[Array, Array, Array]:
    """Log-partition (sentences,), and unary (tokens, L) and pairwise marginals.

    `emissions` is C-contiguous (tokens, L) and sets the precision. The pairwise marginals have
    the shape of `transitions`: (L, L), summed over tokens, or (tokens, L, L). `weights`
    (sentences,) multiply the marginals. A sentence with no possible path has log-partition -inf,
    one that holds NaN or +inf has NaN, and the marginals of either are 0.
    """
    transitions = np.ascontiguousarray(transitions, emissions.dtype)
    weights = np.ascontiguousarray(weights, np.float64)
    if transitions.ndim == 3:
        return window_marginals(emissions, transitions, lengths, weights, order=1)
    log_partition, unary = np.empty(len(lengths)), np.empty_like(emissions)
    size, shift = len(transitions), transitions.max()
    shift = shift if np.isfinite(shift) else 0
    tables = padded_rows(3 * size, size, emissions.dtype).reshape(3, size, -1)
    outgoing, incoming, flows = tables
    tables[:] = 0
    np.exp(transitions - shift, out=outgoing[:, :size])
    incoming[:, :size] = outgoing[:, :size].T
    extremes = np.zeros((2, tables.shape[2]), emissions.dtype)
    extremes[:, :size] = outgoing[:, :size].min(axis=1), outgoing.max(axis=1)
    scratch = padded_rows(2 * int(lengths.max(initial=0)) + 1, size, emissions.dtype)
    arguments = outgoing, incoming, extremes, float(shift), scratch, log_partition, unary, flows
    _scaled(emissions, lengths, weights, *arguments)
    if (failed := np.isnan(log_partition)).any():  # Their flows are mixed in with the rest.
        flows[:] = 0
        _scaled(emissions, lengths, np.where(failed, 0, weights), *arguments)
    pairwise = np.ascontiguousarray(flows[:, :size].T)
    if failed.any():
        results = log_partition, unary, pairwise[None]
        redo_in_log_space(emissions, transitions[None], lengths, weights, 1, *results)
    return log_partition, unary, pairwise


@kernel
def _scaled(
    emissions: Array,
    lengths: Array,
    weights: Array,
    outgoing: Array,
    incoming: Array,
    extremes: Array,
    shift: float,
    scratch: Array,
    log_partition: Array,
    unary: Array,
    flows: Array,
) -> None:
    real, size, width = emissions.dtype.type, emissions.shape[1], outgoing.shape[1]
    never, nothing, zero = real(-np.inf), real(0), splat(real(0))
    negligible, floor = real(np.finfo(real).eps / 4), real(np.finfo(real).tiny ** 0.75)
    states, shares = np.empty(size, np.int64), np.empty(size, real)
    first = 0
    for sentence, length in enumerate(lengths):
        # Rows 2t and 2t + 1 of the scratch hold token t's forward and arriving probabilities.
        logarithm, product, scale, count = shift * max(length - 1, 0), 1.0, real(1), 0
        for position in range(length):
            at, here = (first + position) * size, 2 * position * width
            top = splat(never)
            for block in range(0, size, LANES):
                top = maximum(load(emissions, at + block, size - block, never), top)
            peak, sums, assured = largest(top), zero, zero
            for block in range(0, size, LANES):
                arriving = zero if position else splat(real(1))
                for n in range(count):
                    step = load(outgoing, states[n] * width + block, LANES, nothing)
                    arriving = arriving + step * splat(shares[n])
                arriving = arriving * splat(scale)
                values = load(emissions, at + block, size - block, never)
                forward = maximum(splat(floor), arriving * exp(values - splat(peak)))
                store(scratch, here + block, LANES, forward)
                store(scratch, here + width + block, LANES, arriving / splat(scale))
                sums = sums + forward
                assured = maximum(forward * load(extremes, block, LANES, nothing), assured)
            mass = total(sums)
            scale = real(1) / mass
            logarithm += peak
            product *= mass
            if not 1e-50 < product < 1e50:
                logarithm, product = logarithm + np.log(product), 1.0
            # Skip a state whose every term would vanish in rounding beside another state's.
            count, least = 0, splat(largest(assured) * negligible)
            for block in range(0, size, LANES):
                forward = load(scratch, here + block, LANES, nothing)
                bits = above(forward * load(extremes, width + block, LANES, nothing), least)
                while bits:
                    state = block + first_lane(bits)
                    bits &= bits - 1
                    states[count], shares[count] = state, scratch[2 * position, state]
                    count += 1

        weight, doubts = splat(real(weights[sentence])), zero
        for position in range(length - 1, -1, -1):
            at, here, last = (first + position) * size, 2 * position * width, position == length - 1
            sums = zero
            for block in range(0, size, LANES):
                forward = load(scratch, here + block, LANES, nothing)
                marginal, weighted = forward if last else zero, forward * weight
                for n in range(0 if last else count):
                    cell = states[n] * width + block
                    step = load(incoming, cell, LANES, nothing) * splat(shares[n])
                    marginal = marginal + step * forward
                    store(flows, cell, LANES, load(flows, cell, LANES, nothing) + step * weighted)
                sums = sums + marginal
                kept = where_above(forward, splat(floor), marginal, zero)
                doubts = maximum((marginal - kept) * splat(scale if last else real(1)), doubts)
                store(scratch, here + block, LANES, kept)
            count, inverse = 0, splat(real(1) / total(sums))
            for block in range(0, size, LANES):
                marginal = load(scratch, here + block, LANES, nothing) * inverse
                store(unary, at + block, size - block, marginal * weight)
                share = marginal / load(scratch, here + width + block, LANES, nothing)
                store(scratch, here + block, LANES, share)
                bits = above(marginal, splat(negligible))
                while bits:
                    state = block + first_lane(bits)
                    bits &= bits - 1
                    states[count], shares[count] = state, scratch[2 * position, state]
                    count += 1
            if not logarithm + product < np.inf:
                break
        sure = largest(doubts) <= negligible
        log_partition[sentence] = logarithm + np.log(product) if sure else np.nan
        first += length
