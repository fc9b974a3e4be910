"""Chains of order 2. Shapes are not checked here.

`emissions` is C-contiguous (tokens, L) and sets the precision. `pairs` is (L, L) or
(tokens, L, L), and scores (y[t - 1], y[t]) from a sentence's second token on. `triples` is
(L, L, L) or (tokens, L, L, L), and scores (y[t - 2], y[t - 1], y[t]) from its third. With
`candidates` (tokens, n), ascending in each row, only those labels are searched. Ties, impossible
sentences and NaN are treated as in first-order chains.
"""

import numpy as np

from distrolearn.base.compiling import kernel
from distrolearn.base.types import Array
from distrolearn.inference.chain.forward_backward import chain_marginals
from distrolearn.inference.chain.higher_order_forward_backward import window_marginals
from distrolearn.inference.chain.second_order_viterbi import decode_pairs
from distrolearn.inference.chain.viterbi import Decoder, decode_varying


def best_candidates(emissions: Array, pairs: Array, lengths: Array, count: int) -> Array:
    """Each token's `count` likeliest labels (tokens, count) under the first-order scores alone.

    Those of the best first-order path are always among them, so constraints on pairs can be met.
    """
    count = min(count, emissions.shape[1])
    merits = chain_marginals(emissions, pairs, lengths, np.ones(len(lengths)), pairs=False)[1]
    # Labels whose marginals are too small to tell apart rank below the rest, by their emissions.
    with np.errstate(invalid="ignore"):
        merits = np.where(merits > 0, merits, emissions - emissions.max(axis=1, keepdims=True))
    if pairs.ndim == 2:
        path = Decoder(pairs).decode(emissions, lengths)[0]
    else:
        path = decode_varying(emissions, pairs, lengths)[0]
    merits[np.arange(len(path)), path] = np.inf
    return np.sort(np.argpartition(-merits, count - 1, axis=1)[:, :count], axis=1)


def best(
    emissions: Array, pairs: Array, triples: Array, lengths: Array, candidates: Array | None = None
) -> tuple[Array, Array]:
    """The best path's labels (tokens,) and scores (sentences,)."""
    pairs, triples = _stack(emissions, pairs, triples)
    if candidates is not None:
        labels, scores = best(*_narrow(emissions, pairs, triples, candidates), lengths)
        return candidates[np.arange(len(labels)), labels].astype(np.int32), scores
    lowest, highest = (np.full(pairs.shape[1:], end, pairs.dtype) for end in (-np.inf, np.inf))
    if len(triples) == 1 and (most := triples[0].max(axis=2)).max() < np.inf:
        lowest, highest = triples[0].min(axis=2), most
    return decode_pairs(emissions, pairs, triples, lowest, highest, lengths)


def marginals(
    emissions: Array,
    pairs: Array,
    triples: Array,
    lengths: Array,
    weights: Array,
    candidates: Array | None = None,
) -> tuple[Array, Array, Array, Array]:
    """Log-partition (sentences,), and marginals shaped like `emissions`, `pairs` and `triples`.

    `weights` (sentences,) multiply the marginals, and those of a shared table are summed.
    """
    shapes, (tokens, size) = (pairs.shape, triples.shape), emissions.shape
    pairs, triples = _stack(emissions, pairs, triples)
    if candidates is None:
        firsts = (lengths.cumsum() - lengths)[lengths > 0]
        with np.errstate(invalid="ignore"):  # The log-partition reports bad scores.
            local = pairs + emissions[:, None]
        local[firsts], local[firsts, 0] = -np.inf, emissions[firsts]  # As if after label 0.
        log_partition, pairwise, threefold = window_marginals(
            local.reshape(tokens, size * size),
            triples.reshape(len(triples), size * size, size),
            lengths,
            np.ascontiguousarray(weights, np.float64),
            order=2,
        )
        pairwise = pairwise.reshape(local.shape)
        unary = np.einsum("tab->tb", pairwise)
        pairwise[firsts] = 0
        pairwise = pairwise.sum(axis=0) if len(pairs) == 1 else pairwise
    else:
        narrow = _narrow(emissions, pairs, triples, candidates)
        log_partition, *found = marginals(*narrow, lengths, weights)
        unary, pairwise, threefold = (
            np.zeros(table.shape, table.dtype) for table in (emissions, pairs, triples)
        )
        _spread(candidates, found[0], found[1], found[2], unary, pairwise, threefold)
    return log_partition, unary, pairwise.reshape(shapes[0]), threefold.reshape(shapes[1])


def _stack(emissions: Array, pairs: Array, triples: Array) -> tuple[Array, Array]:
    """The tables in the emissions' precision, with a leading axis of 1 if they are shared."""
    size, dtype = emissions.shape[1], emissions.dtype
    return (
        np.ascontiguousarray(pairs, dtype).reshape(-1, size, size),
        np.ascontiguousarray(triples, dtype).reshape(-1, size, size, size),
    )


@kernel
def _narrow(
    emissions: Array, pairs: Array, triples: Array, candidates: Array
) -> tuple[Array, Array, Array]:
    """Per-position tables whose labels are each token's candidates."""
    (tokens, count), dtype = candidates.shape, emissions.dtype
    ones, twos = np.empty((tokens, count), dtype), np.empty((tokens, count, count), dtype)
    threes = np.empty((tokens, count, count, count), dtype)
    for token in range(tokens):
        pair, triple = min(token, len(pairs) - 1), min(token, len(triples) - 1)
        for k in range(count):
            ones[token, k] = emissions[token, candidates[token, k]]
        for j in range(count):
            middle = candidates[max(token - 1, 0), j]
            for k in range(count):
                twos[token, j, k] = pairs[pair, middle, candidates[token, k]]
            for i in range(count):
                oldest = candidates[max(token - 2, 0), i]
                for k in range(count):
                    threes[token, i, j, k] = triples[triple, oldest, middle, candidates[token, k]]
    return ones, twos, threes


@kernel
def _spread(
    candidates: Array,
    ones: Array,
    twos: Array,
    threes: Array,
    unary: Array,
    pairs: Array,
    triples: Array,
) -> None:
    """The adjoint of `_narrow`: add marginals over candidates to those over all labels."""
    tokens, count = candidates.shape
    for token in range(tokens):
        pair, triple = min(token, len(pairs) - 1), min(token, len(triples) - 1)
        for k in range(count):
            newest = candidates[token, k]
            unary[token, newest] += ones[token, k]
            for j in range(count):
                middle = candidates[max(token - 1, 0), j]
                pairs[pair, middle, newest] += twos[token, j, k]
                for i in range(count if twos[token, j, k] else 0):
                    oldest = candidates[max(token - 2, 0), i]
                    triples[triple, oldest, middle, newest] += threes[token, i, j, k]
