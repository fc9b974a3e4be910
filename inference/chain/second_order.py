"""Chains of order 2. Shapes are not checked here.

`emissions` is C-contiguous (tokens, L) and sets the precision. `pairs` is (L, L) or
(tokens, L, L), and scores (y[t - 1], y[t]) from a sentence's second token on. `triples` is
(L, L, L) or (tokens, L, L, L), and scores (y[t - 2], y[t - 1], y[t]) from its third. With
`candidates` (tokens, n), ascending in each row, only those labels are searched. Ties, impossible
sentences and NaN are treated as in first-order chains.
"""

from typing import NamedTuple

import numpy as np

from distrolearn.base.compiling import kernel
from distrolearn.base.types import FloatArray, IntArray, LabelIds
from distrolearn.inference.chain.forward_backward import chain_marginals
from distrolearn.inference.chain.higher_order_forward_backward import window_marginals
from distrolearn.inference.chain.second_order_viterbi import decode_pairs
from distrolearn.inference.chain.viterbi import Decoder, decode_varying


class _Tables(NamedTuple):
    """The scores of a batch, or their marginals, in one precision."""

    unary: FloatArray  # (tokens, L)
    pairs: FloatArray  # (tokens or 1, L, L)
    triples: FloatArray  # (tokens or 1, L, L, L)


def best_candidates(
    emissions: FloatArray, pairs: FloatArray, lengths: IntArray, count: int
) -> IntArray:
    """Each token's `count` likeliest labels (tokens, count) under the first-order scores alone.

    Those of the best first-order path are always among them, so constraints on pairs can be met.
    """
    count = min(count, emissions.shape[1])
    _, unary, _ = chain_marginals(emissions, pairs, lengths, np.ones(len(lengths)), pairs=False)
    # Labels whose marginals are too small to tell apart rank below the rest, by their emissions.
    with np.errstate(invalid="ignore"):
        lags = emissions - emissions.max(axis=1, keepdims=True)
    merits = np.where(unary > 0, unary, lags)
    if pairs.ndim == 2:
        path, _ = Decoder(pairs).decode(emissions, lengths)
    else:
        path, _ = decode_varying(emissions, pairs, lengths)
    merits[np.arange(len(path)), path] = np.inf
    likeliest = np.argpartition(-merits, count - 1, axis=1)[:, :count]
    return np.sort(likeliest, axis=1)


def best(
    emissions: FloatArray,
    pairs: FloatArray,
    triples: FloatArray,
    lengths: IntArray,
    candidates: IntArray | None = None,
) -> tuple[LabelIds, FloatArray]:
    """The best path's labels (tokens,) and scores (sentences,)."""
    tables = _as_tables(emissions, pairs, triples)
    if candidates is None:
        return decode_pairs(*tables, lengths)
    choices, scores = decode_pairs(*_restrict(tables, candidates), lengths)
    return candidates[np.arange(len(choices)), choices].astype(np.int32), scores


def marginals(
    emissions: FloatArray,
    pairs: FloatArray,
    triples: FloatArray,
    lengths: IntArray,
    weights: FloatArray,
    candidates: IntArray | None = None,
) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray]:
    """Log-partition (sentences,), and marginals shaped like `emissions`, `pairs` and `triples`.

    `weights` (sentences,) multiply the marginals, and those of a shared table are summed.
    """
    tables = _as_tables(emissions, pairs, triples)
    weights = np.ascontiguousarray(weights, np.float64)
    if candidates is None:
        log_partition, found = _marginals(tables, lengths, weights)
    else:
        log_partition, restricted = _marginals(_restrict(tables, candidates), lengths, weights)
        found = _Tables(*(np.zeros(table.shape, table.dtype) for table in tables))
        _scatter(restricted, candidates, found)
    pairwise = found.pairs.reshape(pairs.shape)
    return log_partition, found.unary, pairwise, found.triples.reshape(triples.shape)


def _marginals(
    tables: _Tables, lengths: IntArray, weights: FloatArray
) -> tuple[FloatArray, _Tables]:
    """Forward-backward over states that are pairs of labels."""
    tokens, size = tables.unary.shape
    firsts = (lengths.cumsum() - lengths)[lengths > 0]
    with np.errstate(invalid="ignore"):  # The log-partition reports bad scores.
        local = tables.pairs + tables.unary[:, None]
    local[firsts] = -np.inf
    local[firsts, 0] = tables.unary[firsts]  # As if a first token followed label 0.
    steps = tables.triples.reshape(len(tables.triples), size * size, size)
    log_partition, states, flows = window_marginals(
        local.reshape(tokens, size * size), steps, lengths, weights, order=2
    )
    pairwise = states.reshape(local.shape)
    unary = np.einsum("tab->tb", pairwise)
    pairwise[firsts] = 0
    if len(tables.pairs) == 1:
        pairwise = pairwise.sum(axis=0, keepdims=True)
    return log_partition, _Tables(unary, pairwise, flows.reshape(tables.triples.shape))


def _as_tables(emissions: FloatArray, pairs: FloatArray, triples: FloatArray) -> _Tables:
    size = emissions.shape[1]
    return _Tables(
        emissions,
        np.ascontiguousarray(pairs, emissions.dtype).reshape(-1, size, size),
        np.ascontiguousarray(triples, emissions.dtype).reshape(-1, size, size, size),
    )


def _restrict(tables: _Tables, candidates: IntArray) -> _Tables:
    """Tables for each token, whose labels are that token's candidates."""
    tokens, count = candidates.shape
    dtype = tables.unary.dtype
    restricted = _Tables(
        np.empty((tokens, count), dtype),
        np.empty((tokens, count, count), dtype),
        np.empty((tokens, count, count, count), dtype),
    )
    _gather(tables, candidates, restricted)
    return restricted


@kernel
def _gather(whole: _Tables, candidates: IntArray, restricted: _Tables) -> None:
    """Fill `restricted`. Candidates i, j and k of three successive tokens are labels a, b and c."""
    unary, pairs, triples = whole
    own_unary, own_pairs, own_triples = restricted
    tokens, count = candidates.shape
    for token in range(tokens):
        pair_table = token if len(pairs) > 1 else 0
        triple_table = token if len(triples) > 1 else 0
        for k in range(count):
            own_unary[token, k] = unary[token, candidates[token, k]]
        for j in range(count):
            b = candidates[max(token - 1, 0), j]
            for k in range(count):
                own_pairs[token, j, k] = pairs[pair_table, b, candidates[token, k]]
            for i in range(count):
                a = candidates[max(token - 2, 0), i]
                for k in range(count):
                    own_triples[token, i, j, k] = triples[triple_table, a, b, candidates[token, k]]


@kernel
def _scatter(restricted: _Tables, candidates: IntArray, whole: _Tables) -> None:
    """The adjoint of `_gather`: add marginals over candidates to those over all labels."""
    unary, pairs, triples = whole
    own_unary, own_pairs, own_triples = restricted
    tokens, count = candidates.shape
    for token in range(tokens):
        pair_table = token if len(pairs) > 1 else 0
        triple_table = token if len(triples) > 1 else 0
        for k in range(count):
            c = candidates[token, k]
            unary[token, c] += own_unary[token, k]
            for j in range(count):
                if own_pairs[token, j, k] == 0:  # Then so are its triples.
                    continue
                b = candidates[max(token - 1, 0), j]
                pairs[pair_table, b, c] += own_pairs[token, j, k]
                for i in range(count):
                    a = candidates[max(token - 2, 0), i]
                    triples[triple_table, a, b, c] += own_triples[token, i, j, k]
