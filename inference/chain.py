"""The best path through first-order chains. Shapes are not checked here.

Of several best paths, the one with the lowest last label wins, then the one with the lowest label
before that, and so on. A sentence with no possible path scores -inf, and one that holds NaN or
+inf scores NaN; the labels of either are all 0.
"""

from typing import Any

import numpy as np

from distrolearn.inference.compiling import Array, kernel
from distrolearn.inference.lanes import (
    ALL_LANES,
    LANES,
    above,
    first_lane,
    largest,
    load,
    maximum,
    padded_rows,
    splat,
    store,
    where_above,
)


class Decoder:
    """Viterbi with exact pruning, under one `transitions[previous, next]` table of shape (L, L).

    With k the best state at a token, state i can lie on the best path only if
    `score[i] - score[k] > floor[k, i]`, where `floor[k, i] = min_j(T[k, j] - T[i, j])` less some
    slack for rounding. All floors would cost L³, so each starts as the bound
    `min T[k] - max T[i]` and is made exact when it first lets a state through. Threads may share
    a decoder: the old and the new value of a floor give the same paths.
    """

    def __init__(
        self, transitions: Array, start: Array | None = None, end: Array | None = None
    ) -> None:
        self._scores = transitions, start, end
        self._tables: dict[np.dtype[Any], tuple[Array, Array, Array]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Decoder, self._scores

    def decode(self, emissions: Array, lengths: Array) -> tuple[Array, Array]:
        """Labels (tokens,) and scores (sentences,) for C-contiguous `emissions` (tokens, L)."""
        tables = self._tables.get(emissions.dtype) or self._prepare(emissions.dtype)
        labels, scores = np.empty(len(emissions), np.int32), np.empty(len(lengths))
        _decode(emissions, lengths, *tables, labels, scores)
        return labels, scores

    def _prepare(self, dtype: np.dtype[Any]) -> tuple[Array, Array, Array]:
        transitions, start, end = self._scores
        size = len(transitions)
        table, floors = padded_rows(size + 2, size, dtype), padded_rows(size, size, dtype)
        table[:size, :size] = transitions
        table[size, :size] = 0 if start is None else start  # As if from one more state.
        table[size + 1, :size] = 0 if end is None else end
        table[:, size:] = -np.inf
        lowest, highest = table[:size, :size].min(axis=1), table[:size].max(axis=1)
        if not highest.max() < np.inf:
            table[size] = np.nan
        _bound_floors(lowest, highest, floors)
        self._tables[dtype] = tables = table, floors, np.zeros((size, size), np.bool_)
        return tables


@kernel
def _bound_floors(lowest: Array, highest: Array, floors: Array) -> None:
    precision = np.finfo(floors.dtype)
    slack = floors.dtype.type(8 * precision.eps)
    for best in range(len(floors)):
        low = lowest[best] - slack * abs(lowest[best]) - precision.tiny
        for state in range(len(floors)):
            floors[best, state] = low - highest[state] - slack * abs(highest[state])
        for state in range(len(floors), floors.shape[1]):
            floors[best, state] = np.inf
        floors[best, best] = np.inf  # The best state is kept without a test.


@kernel
def _decode(
    emissions: Array,
    lengths: Array,
    table: Array,
    floors: Array,
    exact: Array,
    labels: Array,
    scores: Array,
) -> None:
    real, size, width = table.dtype.type, emissions.shape[1], table.shape[1]
    never, zero = real(-np.inf), splat(real(0))
    slack, tiny = real(8 * np.finfo(real).eps), np.finfo(real).tiny
    longest = 0
    for length in lengths:
        longest = max(longest, length)
    # The survivors of all tokens, end to end. Only the pages that they fill are ever touched.
    states, behind = np.empty(longest * size + 1, np.int32), np.empty(longest * size + 1, real)
    cuts = np.empty(longest + 1, np.int64)
    row = np.empty(width + LANES, real)
    states[0], behind[0], cuts[0] = size, 0, 1
    first = 0
    for sentence, length in enumerate(lengths):
        score, valid, low, high = 0.0, ALL_LANES if table[size, 0] < np.inf else 0, 0, 1
        for position in range(length):
            at = (first + position) * size
            top, top_block = splat(never), zero
            for left in range(0, width, 2 * LANES):  # Two vectors at once, to hide latency.
                right = min(left + LANES, width - LANES)
                one = two = splat(never)
                for n in range(low, high):
                    source, lag = states[n] * width, splat(behind[n])
                    one = maximum(load(table, source + left, LANES, never) + lag, one)
                    two = maximum(load(table, source + right, LANES, never) + lag, two)
                one = one + load(emissions, at + left, size - left, never)
                two = two + load(emissions, at + right, size - right, never)
                valid &= above(splat(-never), one) & above(splat(-never), two)
                store(row, left, LANES, one)
                store(row, right, LANES, two)
                top_block = where_above(one, top, splat(real(left)), top_block)
                top = maximum(one, top)
                top_block = where_above(two, top, splat(real(right)), top_block)
                top = maximum(two, top)
            peak = largest(top)
            store(row, width, LANES, top_block)
            lane = first_lane(~above(splat(peak), top))
            best = int(row[width + lane]) + lane
            score += peak
            low, high = high, high + 1
            states[low], behind[low] = best, 0
            if position == length - 1:
                break
            for block in range(0, width, LANES):
                lags = load(row, block, LANES, never) - splat(peak)
                bits = above(lags, load(floors, best * width + block, LANES, never))
                while bits:
                    state = block + first_lane(bits)
                    bits &= bits - 1
                    if not exact[best, state]:
                        gaps = splat(never)
                        for column in range(0, width, LANES):
                            ours = load(table, best * width + column, LANES, never)
                            ours = ours - splat(slack) * maximum(ours, zero - ours)
                            theirs = load(table, state * width + column, LANES, never)
                            gaps = maximum(theirs - ours, gaps)  # Drops -inf minus -inf.
                        gap = largest(gaps)
                        floors[best, state] = -gap - slack * abs(gap) - tiny
                        exact[best, state] = True
                    states[high], behind[high] = state, row[state] - peak
                    high += 1
            cuts[position + 1] = high

        label = 0
        if length:
            final = never
            for state in range(size):
                value = row[state] + table[size + 1, state]
                if value > final:
                    final, label = value, state
            score += np.float64(final - peak) if peak > never else 0.0
            if valid != ALL_LANES:
                score = np.nan
        scores[sentence] = score
        for position in range(length - 1, -1, -1):
            if not score > -np.inf:
                labels[first + position] = 0
                continue
            labels[first + position] = label
            if position:
                following, final = label, never
                for n in range(cuts[position - 1], cuts[position]):
                    value = behind[n] + table[states[n], following]
                    if (value > final) | ((value == final) & (states[n] < label)):
                        final, label = value, states[n]
        first += length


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
