"""The best path through first-order chains. Shapes are not checked here.

Of several best paths, the one with the lowest last label wins, then the one with the lowest label
before that, and so on. A sentence with no possible path scores -inf, and one that holds NaN or
+inf scores NaN; the labels of either are all 0.
"""

from typing import Any

import numpy as np

from distrolearn.base.compiling import kernel
from distrolearn.base.simd import (
    ALL_LANES,
    LANES,
    above,
    largest,
    load,
    maximum,
    padded_rows,
    splat,
    store,
)
from distrolearn.base.types import Array
from distrolearn.inference.chain.batched_viterbi import decode_abreast
from distrolearn.inference.chain.pruned_viterbi import decode_pruned, prepare

_ABREAST_ROW_BYTES = 200  # With more labels, 16 lanes no longer make up for L² steps.


class Decoder:
    """Viterbi under one `transitions[previous, next]` table (L, L). Threads may share it.

    It is cheap to build, and gets faster with use, as it learns which states it can prune.
    """

    def __init__(
        self, transitions: Array, start: Array | None = None, end: Array | None = None
    ) -> None:
        self._scores = transitions, 0.0 if start is None else start, 0.0 if end is None else end
        self._pruning: dict[np.dtype[Any], tuple[Array, Array, Array, Array, Array]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Decoder, self._scores

    def decode(self, emissions: Array, lengths: Array) -> tuple[Array, Array]:
        """Labels (tokens,) and scores (sentences,) for C-contiguous `emissions` (tokens, L)."""
        labels, scores = np.empty(len(emissions), np.int32), np.zeros(len(lengths))
        if len(lengths) < LANES or not self._abreast(emissions, lengths, labels, scores):
            dtype = emissions.dtype
            if dtype not in self._pruning:
                self._pruning[dtype] = prepare(*self._scores, dtype)
            decode_pruned(emissions, lengths, *self._pruning[dtype], labels, scores)
        return labels, scores

    def _abreast(self, emissions: Array, lengths: Array, labels: Array, scores: Array) -> bool:
        """Search the sentences side by side, unless that would be slower."""
        (tokens, size), dtype = emissions.shape, emissions.dtype
        transitions, start, end = self._scores
        if size * dtype.itemsize > _ABREAST_ROW_BYTES:
            return False
        spread = float(transitions.max()) - float(transitions.min())
        if _rivals(emissions, spread / 2) <= max(2, size / 4):  # Pruning will leave little to do.
            return False
        order = longest_first(lengths)
        if lengths[order[::LANES]].sum() * LANES > 2 * tokens:  # Too many idle lanes.
            return False
        arriving = padded_rows(size + 2, size, dtype)
        arriving[:size, :size], arriving[size, :size] = transitions.T, start
        arriving[size + 1, :size] = end
        bounds = np.array([arriving[:size, :size].min(0), arriving[:size, :size].max(0)])
        if not bounds.max() < np.inf:
            return False
        work = padded_rows(int(lengths[order[0]]) + 1, arriving.shape[1] * LANES, dtype)
        decode_abreast(emissions, lengths, order, arriving, bounds, work, labels, scores)
        return True


@kernel
def _rivals(emissions: Array, reach: float) -> float:
    """How many labels come within `reach` of a token's best, on average over a few tokens."""
    tokens, count = range(0, len(emissions), len(emissions) // 16 + 1), 0
    for token in tokens:
        best = -np.inf
        for score in emissions[token]:
            best = max(best, score)
        for score in emissions[token]:
            count += score >= best - reach
    return count / max(len(tokens), 1)


def longest_first(lengths: Array) -> Array:
    """The indices of the sentences that are not empty, by falling length."""
    return np.argsort(-lengths)[: np.count_nonzero(lengths)]


def decode_varying(emissions: Array, transitions: Array, lengths: Array) -> tuple[Array, Array]:
    """Labels (tokens,) and scores (sentences,) under `transitions` (tokens, L, L).

    Row t scores (y[t - 1], y[t]), and is ignored at a sentence's first token.
    """
    transitions = np.ascontiguousarray(transitions, emissions.dtype)
    prefixes, scores = best_prefixes(emissions, transitions, lengths)
    return _trace_back(prefixes, transitions, lengths, scores), scores


@kernel
def best_prefixes(emissions: Array, transitions: Array, lengths: Array) -> tuple[Array, Array]:
    """Viterbi's forward pass, unpruned, under `transitions` (tokens or 1, L, L).

    Returns the score of the best prefix that ends in each label, less that token's best
    (tokens, L), and the best path's score (sentences,).
    """
    size, never = emissions.shape[1], emissions.dtype.type(-np.inf)
    stride = size * size if len(transitions) > 1 else 0
    prefixes, scores = np.empty(emissions.shape, emissions.dtype), np.empty(len(lengths))
    first = 0
    for sentence, length in enumerate(lengths):
        score, valid = 0.0, ALL_LANES
        for token in range(first, first + length):
            top = splat(never)
            for block in range(0, size, LANES):
                values = load(emissions, token * size + block, size - block, never)
                if token > first:
                    arriving = splat(never)
                    for state in range(size):
                        at = token * stride + state * size + block
                        step = load(transitions, at, size - block, never)
                        valid &= above(splat(-never), step)
                        arriving = maximum(step + splat(prefixes[token - 1, state]), arriving)
                    values = values + arriving
                valid &= above(splat(-never), values)
                store(prefixes, token * size + block, size - block, values)
                top = maximum(values, top)
            peak = largest(top)
            score += peak
            if peak > never:
                for block in range(0, size, LANES):
                    values = load(prefixes, token * size + block, size - block, never)
                    store(prefixes, token * size + block, size - block, values - splat(peak))
        scores[sentence] = score if valid == ALL_LANES else np.nan
        first += length
    return prefixes, scores


@kernel
def _trace_back(prefixes: Array, transitions: Array, lengths: Array, scores: Array) -> Array:
    labels = np.empty(len(prefixes), np.int32)
    first = 0
    for sentence, length in enumerate(lengths):
        last = first + length - 1
        for token in range(last, first - 1, -1):
            best, label = -np.inf, 0
            for state in range(prefixes.shape[1] if scores[sentence] > -np.inf else 0):
                value = prefixes[token, state]
                if token < last:
                    value += transitions[token + 1, state, labels[token + 1]]
                if value > best:
                    best, label = value, state
            labels[token] = label
        first += length
    return labels
