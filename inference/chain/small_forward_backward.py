"""`chain_marginals` under one shared table, for a batch of a few hundred tokens.

The passes are those of `grouped_forward_backward`, with the numpy calls around them compiled. That
wins when those calls cost more than the search, as in a step of the PyTorch layer: with 17 labels
it is nearly three times as fast on 250 tokens, and level on 1,100. From 200 labels it never wins.
"""

import numpy as np

from distrolearn.base.compiling import kernel, phase, unsigned
from distrolearn.base.simd import LANES, full_like, load_row, load_whole, splat, store_row
from distrolearn.base.types import FloatArray, IntArray
from distrolearn.inference.chain.grouped_forward_backward import GROUP, PANEL, scaled_passes

_ROWS_AT_ONCE = 4  # Independent sums, enough to hide the latency of each.


@kernel
def small_chain_marginals(
    emissions: FloatArray, transitions: FloatArray, lengths: IntArray, weights: FloatArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The results of `chain_marginals`, for sentences that are not empty.

    There is no second try in log space. If any log-partition is NaN, call `chain_marginals`.
    """
    tokens, size = emissions.shape
    dtype = emissions.dtype
    log_partition = np.zeros(len(lengths))
    unary = np.empty((tokens, size), dtype)
    pairwise = np.empty((size, size), dtype)
    shift = transitions.max()  # NaN if any is.
    if not -np.inf < shift < np.inf:
        log_partition[:] = np.nan
        return log_partition, unary, pairwise

    panels = (size + PANEL - 1) // PANEL
    factors = np.empty((size, size), dtype)
    outgoing = np.zeros((panels, size, PANEL), dtype)
    incoming = np.zeros((panels, size, PANEL), dtype)
    for previous in range(size):
        for label in range(size):
            factor = np.exp(transitions[previous, label] - shift)
            factors[previous, label] = factor
            outgoing[label // PANEL, previous, label % PANEL] = factor
            incoming[previous // PANEL, label, previous % PANEL] = factor

    width = (size + LANES - 1) // LANES * LANES
    forward = np.empty((tokens, width), dtype)
    ratios = np.empty((tokens, width), dtype)
    scaled_passes(
        emissions,
        lengths,
        np.argsort(-lengths),
        weights,
        outgoing,
        incoming,
        factors.min(),
        np.float64(shift),
        forward,
        ratios,
        np.empty((2 * GROUP, width), dtype),
        log_partition,
        unary,
    )
    _sum_pairs(forward, ratios, factors, pairwise)
    return log_partition, unary, pairwise


@phase
def _sum_pairs(
    forward: FloatArray, ratios: FloatArray, factors: FloatArray, pairwise: FloatArray
) -> None:
    """`pairwise = factors * (forward[:-1].T @ ratios[1:])`. A first token's ratios are 0."""
    size = len(factors)
    for a in range(0, size, _ROWS_AT_ONCE):
        b = min(a + 1, size - 1)
        c = min(a + 2, size - 1)
        d = min(a + 3, size - 1)
        for block in range(0, size, LANES):
            from_a = from_b = from_c = from_d = full_like(ratios, 0)
            for token in range(len(ratios) - 1):
                ratio = load_whole(ratios, (token + 1, block))
                from_a = from_a + splat(forward[unsigned(token), unsigned(a)]) * ratio
                from_b = from_b + splat(forward[unsigned(token), unsigned(b)]) * ratio
                from_c = from_c + splat(forward[unsigned(token), unsigned(c)]) * ratio
                from_d = from_d + splat(forward[unsigned(token), unsigned(d)]) * ratio
            for row, sums in ((a, from_a), (b, from_b), (c, from_c), (d, from_d)):
                store_row(pairwise, (row, block), sums * load_row(factors, (row, block), 0))
