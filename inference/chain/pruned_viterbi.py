"""Viterbi with exact pruning under one shared table T, a sentence at a time.

Take a good state k at some token. State i can lie on the best path only if

    score[i] - score[k] > floor[k, i] = min_j(T[k, j] - T[i, j]) - slack for rounding

All floors would cost L³, so each starts as the bound `min T[k] - max T[i]` and is made exact when
it first lets a state through. Threads may share the floors: old and new give the same paths.

Hard constraints would send most floors to -inf. So a label with few allowed predecessors (I-PER,
E-PER) leaves T and is reached by a list of links instead, and k is the best state that still has
a successor in T.
"""

from typing import Any

import numpy as np

from distrolearn.base.compiling import inlined, kernel
from distrolearn.base.simd import (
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
from distrolearn.base.types import Array

_START, _END, _EXITS = -3, -2, -1  # Rows of the table below T. _EXITS is -inf for a dead end.


def prepare(
    transitions: Array, start: Array | float, end: Array | float, dtype: np.dtype[Any]
) -> tuple[Array, Array, Array, Array, Array]:
    """The arguments of `decode_pruned` that depend on the transitions alone, in O(L²).

    These are the table (L + 3, width); the floors (L, width); which of them are exact, as one word
    of bits a block; the links (n, 2), as source and target; and the links' scores (n,).
    """
    size = len(transitions)
    table, floors = padded_rows(size + 3, size, dtype), padded_rows(size, size, dtype)
    table[:, size:] = -np.inf
    core = table[:size, :size]
    core[:], table[_START, :size], table[_END, :size] = transitions, start, end
    lowest, highest = core.min(axis=1), core.max(axis=1)
    links, steps = np.empty((0, 2), np.uint32), np.empty(0, dtype)
    if not highest.max() < np.inf:
        table[_START] = np.inf  # Pruning could hide the bad value, and every path starts here.
    elif lowest.min() == -np.inf:
        allowed = core > -np.inf
        narrow = allowed.sum(axis=0) <= max(2, size // 32)
        targets, sources = np.nonzero((allowed & narrow).T)
        links, steps = np.stack([sources, targets], 1).astype(np.uint32), core[sources, targets]
        lowest = np.where(narrow, np.inf, core).min(axis=1)
        np.copyto(core, -np.inf, where=narrow)
        highest = core.max(axis=1)
    table[_EXITS, :size] = np.where(highest > -np.inf, 0, -np.inf)
    _bound_floors(lowest, highest, floors)
    return table, floors, np.zeros((size, floors.shape[1] // LANES), np.int32), links, steps


@kernel
def _bound_floors(lowest: Array, highest: Array, floors: Array) -> None:
    precision = np.finfo(floors.dtype)
    slack = floors.dtype.type(8 * precision.eps)
    for best in range(len(floors)):
        low = lowest[best] - slack * abs(lowest[best]) - precision.tiny
        for state in range(len(floors)):
            floor = low - highest[state] - slack * abs(highest[state])
            floors[best, state] = floor if highest[state] > -np.inf else np.inf
        for state in range(len(floors), floors.shape[1]):
            floors[best, state] = np.inf
        floors[best, best] = np.inf  # The best state is kept without a test.


@kernel
def _tighten(table: Array, floors: Array, best: int, block: int, bits: int) -> None:
    """Make exact the floors of the states of one block whose bits are set."""
    real, width = table.dtype.type, table.shape[1]
    never, slack = real(-np.inf), real(8 * np.finfo(real).eps)
    while bits:
        state, bits = block + first_lane(bits), bits & (bits - 1)
        shrunk = grown = splat(never)
        for column in range(0, width, LANES):  # `maximum` drops the NaN of -inf minus -inf.
            ours = load(table, best * width + column, LANES, never)
            theirs = load(table, state * width + column, LANES, never)
            shrunk = maximum(theirs - ours * splat(real(1) - slack), shrunk)
            grown = maximum(theirs - ours * splat(real(1) + slack), grown)
        gap = largest(maximum(shrunk, grown))
        floors[best, state] = -gap - slack * abs(gap) - np.finfo(real).tiny


@inlined
def _locate_top(top: Any, top_block: Any, scratch: Array) -> int:
    """The label of the greatest lane of `top`, given the block that each lane came from."""
    store(scratch, 0, LANES, top_block)
    lane: int = first_lane(~above(splat(largest(top)), top))
    return int(scratch[np.uint64(lane)]) + lane


@inlined
def _sole_successor(
    emissions: Array, token: int, state: int, table: Array, floors: Array, scratch: Array
) -> tuple[int, Any]:
    """The only survivor after the only survivor `state`, and its score; -1 if that is not certain.

    This is what most tokens come to under a trained model. The guess reads the emissions alone, so
    the processor need not wait for one token to begin the next.
    """
    real, size, width = table.dtype.type, emissions.shape[1], table.shape[1]
    never, zero = real(-np.inf), splat(real(0))
    top, top_block, block = splat(never), zero, 0
    while block < size:
        values = load(emissions, token * size + block, size - block, never)
        top_block = where_above(values, top, splat(real(block)), top_block)
        top, block = maximum(values, top), block + LANES
    guess = _locate_top(top, top_block, scratch)
    peak = table[state, np.uint64(guess)] + emissions[np.uint64(token), np.uint64(guess)]
    dropped, leading, block = ALL_LANES, 0, 0
    while block < size:
        values = load(emissions, token * size + block, size - block, never)
        lags = load(table, state * width + block, LANES, never) + values - splat(peak)
        dropped &= above(load(floors, guess * width + block, LANES, never), lags)  # Fails on NaN.
        leading, block = leading | above(lags, zero), block + LANES
    return guess if dropped == ALL_LANES and not leading else -1, peak


@inlined
def _best_ending(lags: Array, row: int, table: Array) -> tuple[int, Any]:
    """The lowest of the best last labels, and its lag with the end score added."""
    never, width = table.dtype.type(-np.inf), table.shape[1]
    label, best = 0, never
    for block in range(0, width, LANES):
        values = load(table, (len(table) + _END) * width + block, LANES, never)
        values = maximum(values + load(lags, row * width + block, LANES, never), splat(never))
        value = largest(values)
        lane = first_lane(~above(splat(value), values))
        label, best = block + lane if value > best else label, max(best, value)
    return label, best


@inlined
def _trace_back(
    labels: Array,
    first: int,
    length: int,
    table: Array,
    links: Array,
    steps: Array,
    states: Array,
    behind: Array,
    cuts: Array,
    lags: Array,
) -> None:
    """Fill a sentence's labels from its last one, choosing among each token's survivors."""
    never, label = table.dtype.type(-np.inf), np.uint32(labels[first + length - 1])
    for position in range(length - 1, 0, -1):
        low, high = cuts[np.uint64(position - 1)], cuts[np.uint64(position)]
        following, label, best = label, states[np.uint64(low)], never
        if high > low + 1 or len(links):
            for n in range(np.uint64(low), np.uint64(high)):
                value = behind[n] + table[states[n], following]
                if value == best:
                    label = min(label, states[n])
                label, best = states[n] if value > best else label, max(best, value)
            for link in range(len(links) if best == never else 0):
                if links[link, 1] == following:
                    value = lags[position - 1, links[link, 0]] + steps[link]
                    label, best = links[link, 0] if value > best else label, max(best, value)
        labels[np.uint64(first + position - 1)] = label


@kernel
def decode_pruned(
    emissions: Array,
    lengths: Array,
    table: Array,
    floors: Array,
    exact: Array,
    links: Array,
    steps: Array,
    labels: Array,
    scores: Array,
) -> None:
    """Fill `labels` (tokens,) and `scores` (sentences,)."""
    real, size, width = table.dtype.type, emissions.shape[1], table.shape[1]
    never, zero, slack = real(-np.inf), splat(real(0)), real(8 * np.finfo(real).eps)
    longest, linked, unsigned = 0, int(len(links) > 0), np.uint64  # Unsigned indices are faster.
    for length in lengths:
        longest = max(longest, length)
    # The survivors of all tokens, end to end, each with its lag behind its token's best score.
    # Only the pages that they fill are ever touched. Links need the lags of all states.
    states, behind = np.empty(longest * size + 1, np.uint32), np.empty(longest * size + 1, real)
    cuts, lags = np.empty(longest + 1, np.int64), np.empty((longest * linked + 1, width), real)
    row, scratch = np.empty(width, real), np.empty(LANES, real)
    states[0], behind[0], cuts[0], end = len(table) + _START, 0, 1, 0
    for sentence, length in enumerate(lengths):
        first, end = end, end + length
        if not length:
            scores[sentence] = 0
            continue
        score, valid, low, high, position = 0.0, ALL_LANES, 0, 1, 0
        while position < length:
            if high == low + 1 and not linked:
                source = states[unsigned(low)]
                while position < length - 1:
                    best, peak = _sole_successor(
                        emissions, first + position, source, table, floors, scratch
                    )
                    if best < 0:
                        break
                    low, high, position, source = high, high + 1, position + 1, np.uint32(best)
                    states[unsigned(low)], behind[unsigned(low)] = source, 0
                    cuts[unsigned(position)] = high
                    score += peak

            at, here, seeded = (first + position) * size, position * linked, linked and position > 0
            if seeded:
                for block in range(0, width, LANES):
                    store(row, block, LANES, splat(never))
                for link in range(len(links)):
                    value, target = lags[here - 1, links[link, 0]] + steps[link], links[link, 1]
                    row[target] = value if value > row[target] else row[target]
            top, top_open, top_block = splat(never), splat(never), zero
            for left in range(0, width, 2 * LANES):  # Two vectors at once, to hide latency.
                right = min(left + LANES, width - LANES)
                one = load(row, left, LANES, never) if seeded else splat(never)
                two = load(row, right, LANES, never) if seeded else splat(never)
                for n in range(unsigned(low), unsigned(high)):
                    cell, lag = states[n] * width, splat(behind[n])
                    one = maximum(load(table, cell + left, LANES, never) + lag, one)
                    two = maximum(load(table, cell + right, LANES, never) + lag, two)
                for block, values in ((left, one), (right, two)):
                    values = values + load(emissions, at + block, size - block, never)
                    valid &= above(splat(-never), values)
                    store(row, block, LANES, values)
                    top = maximum(values, top)
                    if linked:
                        cell = (len(table) + _EXITS) * width + block
                        values = values + load(table, cell, LANES, never)
                    top_block = where_above(values, top_open, splat(real(block)), top_block)
                    top_open = maximum(values, top_open)
            peak, best = largest(top), _locate_top(top_open, top_block, scratch)
            score += peak
            low, high, position, value = high, high + 1, position + 1, largest(top_open) - peak
            states[unsigned(low)], behind[unsigned(low)] = best, value
            margin = splat(value * (real(1) + slack))
            for block in range(0, width, LANES):
                values = load(row, block, LANES, never) - splat(peak)
                store(lags, here * width + block, LANES, values)
                if position == length:
                    continue
                cell, word = best * width + block, (unsigned(best), unsigned(block // LANES))
                bits = above(values - margin, load(floors, cell, LANES, never))
                loose = bits & ~exact[word]
                if loose:
                    _tighten(table, floors, best, block, loose)
                    exact[word] |= loose
                    bits = above(values - margin, load(floors, cell, LANES, never))
                while bits:
                    state, bits = unsigned(block + first_lane(bits)), bits & (bits - 1)
                    states[unsigned(high)], behind[unsigned(high)] = state, row[state] - peak
                    high += 1
            cuts[unsigned(position)] = high

        label, lag = _best_ending(lags, (length - 1) * linked, table)
        scores[sentence] = score + lag if valid == ALL_LANES else np.nan
        if scores[sentence] > -np.inf:
            labels[end - 1] = label
            _trace_back(labels, first, length, table, links, steps, states, behind, cuts, lags)
        else:
            labels[first:end] = 0
