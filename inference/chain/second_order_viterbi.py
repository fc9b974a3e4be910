"""Viterbi on chains of order 2, whose states are pairs of labels (a, b), with exact pruning.

A state is dropped if, whatever follows, it loses to another state with the same b after one more
label, or to the best state after two more. By then their futures have merged.
"""

import numpy as np

from distrolearn.base.compiling import kernel
from distrolearn.base.simd import (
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
from distrolearn.base.types import Array


@kernel
def _set_floors(floors: Array, rival: Array, pairs: Array, highest: Array, further: bool) -> None:
    """For each b, the least that a state (a, b) with its next triple must score to keep up.

    `rival[c]` is what the best state is sure of if the next label is c. `further` says that
    another label follows c.
    """
    size, never, zero = len(pairs), pairs.dtype.type(-np.inf), splat(pairs.dtype.type(0))
    for b in range(size):
        top = splat(never)
        for block in range(0, size, LANES):
            at, count = b * size + block, size - block
            values = load(pairs, at, count, never)
            values = values + (load(highest, at, count, never) if further else zero)
            top = maximum(values - load(rival, block, count, never), top)
        floors[b] = -largest(top)


@kernel
def decode_pairs(
    emissions: Array, pairs: Array, triples: Array, lowest: Array, highest: Array, lengths: Array
) -> tuple[Array, Array]:
    """Labels (tokens,) and scores (sentences,).

    `pairs` is (tokens or 1, L, L) and `triples` is (tokens or 1, L, L, L). `lowest` and `highest`
    (L, L) bound the triples that begin with each state.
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
                ahead, further = pairs[min(token + 1, len(pairs) - 1)], position + 2 < length
                for c in range(size):
                    rival[c] = peak + triples[0, older, newer, c] + ahead[newer, c]
                    rival[c] += lowest[newer, c] if further else 0
                _set_floors(floors, rival, ahead, highest, further)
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
