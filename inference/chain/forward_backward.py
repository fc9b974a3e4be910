"""Forward-backward on first-order chains under one shared table. Shapes are not checked here.

The method is that of `higher_order_forward_backward`, which also takes the first-order chains
that have a table for each token. This one wins when the table is shared: from 17 to 200 labels it
is two to four times as fast. The passes are those of `grouped_forward_backward`, or for many
sentences with few labels of `batched_forward_backward`. The pairwise marginals of all tokens are
then one matrix product.
"""

import numpy as np

from distrolearn.base.arrays import offsets_of
from distrolearn.base.simd import LANES
from distrolearn.base.types import FloatArray, IntArray
from distrolearn.inference.chain.batched_forward_backward import batched_passes
from distrolearn.inference.chain.grouped_forward_backward import grouped_passes
from distrolearn.inference.chain.higher_order_forward_backward import window_marginals
from distrolearn.inference.chain.log_space_forward_backward import redo_in_log_space

# Where the batched passes stop being the faster.
_MOST_BATCHED_LABELS = 64  # With more, it pays to skip the states that have no mass.
_MOST_SLOTS_PER_TOKEN = 2  # Beyond this, over half of the lanes idle.
# Their α and ratios are read twice more, which takes half as long from the second-level cache.
_BYTES_OF_A_RUN = 600_000
_FEWEST_TOKENS_OF_A_RUN = 2048  # Enough sentences to fill the lanes evenly.


def chain_marginals(
    emissions: FloatArray,
    transitions: FloatArray,
    lengths: IntArray,
    weights: FloatArray,
    *,
    pairs: bool = True,
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Log-partition (sentences,), and unary (tokens, L) and pairwise marginals.

    `emissions` is C-contiguous (tokens, L) and sets the precision. The pairwise marginals have
    the shape of `transitions`: (L, L), summed over tokens, or (tokens, L, L). A caller that will
    not read them can save a third of the work with `pairs=False`. `weights` (sentences,) multiply
    the marginals. A sentence with no possible path has log-partition -inf, one that holds NaN or
    +inf has NaN, and the marginals of either are 0.
    """
    size = emissions.shape[1]
    dtype = emissions.dtype
    transitions = np.ascontiguousarray(transitions, dtype)
    weights = np.ascontiguousarray(weights, np.float64)
    if transitions.ndim == 3:
        return window_marginals(emissions, transitions, lengths, weights, order=1)

    log_partition = np.zeros(len(lengths))
    unary = np.empty(emissions.shape, dtype)
    pairwise = np.zeros((size, size), dtype)
    shift = float(transitions.max())
    if np.isfinite(shift):
        factors = np.exp(transitions - shift)
        for sentences, rows in _runs(emissions, lengths):
            own = lengths[sentences]
            is_batched = _suits_batching(rows.stop - rows.start, size, own)
            passes = batched_passes if is_batched else grouped_passes
            results = log_partition[sentences], unary[rows]
            forward, ratios = passes(
                emissions[rows], own, weights[sentences], factors, shift, *results
            )
            if pairs:  # A first token's ratios are 0, so no pair spans two sentences.
                pairwise += factors * (forward.T @ ratios)
    else:
        log_partition[lengths > 0] = np.nan
    failed = np.isnan(log_partition)
    if not failed.any():
        return log_partition, unary, pairwise
    if dtype == np.float32:
        # Weights with no penalty make many sentences underflow. The range of float64 holds most of
        # those, at a small part of the cost of log space.
        their_rows = failed.repeat(lengths)
        wide = emissions[their_rows].astype(np.float64)
        log_partition[failed], unary[their_rows], their_pairs = chain_marginals(
            wide, transitions, lengths[failed], weights[failed], pairs=pairs
        )
        pairwise += their_pairs
    else:
        outputs = log_partition, unary, pairwise[None]
        redo_in_log_space(emissions, transitions[None], lengths, weights, 1, *outputs)
    return log_partition, unary, pairwise


def _runs(emissions: FloatArray, lengths: IntArray) -> list[tuple[slice, slice]]:
    """The sentences and the tokens of each stretch of the batch that is searched at once."""
    tokens, size = emissions.shape
    most = max(_BYTES_OF_A_RUN // (2 * size * emissions.itemsize), _FEWEST_TOKENS_OF_A_RUN)
    if size > _MOST_BATCHED_LABELS or tokens < 2 * most:
        return [(slice(0, len(lengths)), slice(0, tokens))]
    # Runs of equal size leave no short one at the end.
    count = tokens // most
    offsets = offsets_of(lengths)
    firsts = offsets.searchsorted(np.arange(count) * tokens // count).tolist()
    return [
        (slice(first, stop), slice(offsets[first], offsets[stop]))
        for first, stop in zip(firsts, [*firsts[1:], len(lengths)], strict=True)
    ]


def _suits_batching(tokens: int, size: int, lengths: IntArray) -> bool:
    """Whether the labels are few, and no sentence is so long that the other lanes would idle."""
    if size > _MOST_BATCHED_LABELS or len(lengths) < LANES or not tokens:
        return False
    return bool(lengths.max() * LANES <= _MOST_SLOTS_PER_TOKEN * tokens)
