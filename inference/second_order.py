"""Chains of order 2. Shapes are not checked here.

`emissions` is C-contiguous (tokens, L) and sets the precision. `pairs` is (L, L) or
(tokens, L, L), and scores (y[t - 1], y[t]) from a sentence's second token on. `triples` is
(L, L, L) or (tokens, L, L, L), and scores (y[t - 2], y[t - 1], y[t]) from its third. With
`candidates` (tokens, n), ascending in each row, only those labels are searched. Ties, impossible
sentences and NaN are treated as in first-order chains.
"""

import numpy as np

from distrolearn.inference.chain import Decoder, decode_varying
from distrolearn.inference.compiling import Array, kernel
from distrolearn.inference.lanes import (
    ALL_LANES,
    LANES,
    above,
    first_lane,
    largest,
    load,
    maximum,
    splat,
    store,
)
from distrolearn.inference.marginals import chain_marginals
from distrolearn.inference.windows import window_marginals


def best_candidates(emissions: Array, pairs: Array, lengths: Array, count: int) -> Array:
    """Each token's `count` likeliest labels (tokens, count) under the first-order scores alone.

    Those of the best first-order path are always among them, so constraints on pairs can be met.
    """
    count = min(count, emissions.shape[1])
    merits = chain_marginals(emissions, pairs, lengths, np.ones(len(lengths)))[1]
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
    bounds = np.full((2, *pairs.shape[1:]), np.inf, emissions.dtype)
    bounds[:] = (triples[0].min(2), triples[0].max(2)) if len(triples) == 1 else _UNBOUNDED
    return _decode(emissions, pairs, triples, bounds[0], bounds[1], lengths)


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


_UNBOUNDED = np.reshape([-np.inf, np.inf], (2, 1, 1))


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


@kernel
def _decode(
    emissions: Array, pairs: Array, triples: Array, lowest: Array, highest: Array, lengths: Array
) -> tuple[Array, Array]:
    """Viterbi over states (a, b), given `lowest[a, b] <= triples[:, a, b] <= highest[a, b]`.

    A state is dropped if, whatever follows, it loses to another with the same b after one more
    label, or to the best state after two more, when their futures merge.
    """
    real, size = emissions.dtype.type, emissions.shape[1]
    never, zero, area = real(-np.inf), splat(real(0)), size * size
    pair_stride = area if len(pairs) > 1 else 0
    triple_stride = area * size if len(triples) > 1 else 0
    width, longest = -(-size // LANES) * LANES, 0
    for length in lengths:
        longest = max(longest, length)
    # The survivors of all tokens, end to end. Only the pages that they fill are ever touched.
    states, behind = np.empty((longest * area, 2), np.int32), np.empty(longest * area, real)
    cuts, live = np.empty(longest + 1, np.int64), np.empty(size, np.bool_)
    rows, floors, rival = (
        np.empty((size, width), real),
        np.empty(width, real),
        np.empty(width, real),
    )
    labels, scores = np.zeros(len(emissions), np.int32), np.empty(len(lengths))
    end = cuts[0] = 0
    for sentence, length in enumerate(lengths):
        first, end = end, end + length
        score, valid, low, high, older, newer = 0.0, ALL_LANES, 0, 0, 0, 0
        for position in range(length):
            token = first + position
            for a in range(size):
                live[a] = position == 0 and a == 0
            for n in range(low, high):
                a, b = states[n, 0], states[n, 1]
                at = token * triple_stride + (a * size + b) * size
                for block in range(0, size, LANES):
                    step = load(triples, at + block, size - block, never) if position > 1 else zero
                    valid &= above(splat(-never), step)
                    step = step + splat(behind[n])
                    if live[b]:
                        step = maximum(step, load(rows, b * width + block, LANES, never))
                    store(rows, b * width + block, LANES, step)
                live[b] = True
            peak = never
            for a in range(size):
                if not live[a]:
                    continue
                top = splat(never)
                for block in range(0, size, LANES):
                    values = load(emissions, token * size + block, size - block, never)
                    if position:
                        at = token * pair_stride + a * size + block
                        values = values + load(pairs, at, size - block, never)
                        values = values + load(rows, a * width + block, LANES, never)
                    valid &= above(splat(-never), values)
                    store(rows, a * width + block, LANES, values)
                    top = maximum(values, top)
                if largest(top) > peak:
                    peak, older = largest(top), a
            score += peak
            if not peak > never:
                break
            newer = 0
            while rows[older, newer] != peak:
                newer += 1

            pruning, low = 0 < position < length - 1, high
            for block in range(0, width, LANES):
                store(floors, block, LANES, splat(never))
            if pruning and lowest[older, newer] > never:
                ahead, further = (token + 1) * pair_stride, position + 2 < length
                for block in range(0, size, LANES):
                    at, count = newer * size + block, size - block
                    values = load(triples, older * area + at, count, never) + splat(peak)
                    values = values + load(pairs, ahead + at, count, never)
                    values = values + (load(lowest, at, count, never) if further else zero)
                    store(rival, block, LANES, values)
                for b in range(size):
                    top = splat(never)
                    for block in range(0, size, LANES):
                        at, count = b * size + block, size - block
                        values = load(pairs, ahead + at, count, never)
                        values = values + (load(highest, at, count, never) if further else zero)
                        top = maximum(values - load(rival, block, LANES, never), top)
                    floors[b] = -largest(top)
            for block in range(0, size, LANES):
                floor, count = load(floors, block, LANES, never), size - block
                for a in range(size if pruning else 0):
                    if live[a]:
                        values = load(rows, a * width + block, LANES, never)
                        floor = maximum(
                            values + load(lowest, a * size + block, count, never), floor
                        )
                for a in range(size):
                    if not live[a]:
                        continue
                    values = load(rows, a * width + block, LANES, never)
                    bits = above(values, splat(never))
                    bits &= ~above(floor, values + load(highest, a * size + block, count, never))
                    if a == older and block <= newer < block + LANES:
                        bits |= 1 << (newer - block)  # Whatever rounding says.
                    while bits:
                        b = block + first_lane(bits)
                        bits &= bits - 1
                        states[high, 0], states[high, 1], behind[high] = a, b, rows[a, b] - peak
                        high += 1
            cuts[position + 1] = high

        scores[sentence] = score if valid == ALL_LANES else np.nan
        for position in range(length - 1 if scores[sentence] > -np.inf else -1, -1, -1):
            token, peak, choice = first + position, never, area
            for n in range(cuts[position], cuts[position + 1]):
                a, b, value = states[n, 0], states[n, 1], behind[n]
                if position + 1 < length:
                    if b != older:
                        continue
                    if position:
                        value += triples[min(token + 1, len(triples) - 1), a, b, newer]
                if value > peak or (value == peak and b * size + a < choice):
                    peak, choice = value, b * size + a
            newer, older = divmod(choice, size)
            labels[token] = newer
    return labels, scores
