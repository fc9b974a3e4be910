"""Viterbi under one shared table on 16 sentences at once, one in each lane of a vector.

It wins with few labels when pruning leaves many states: flat scores, early training, constraints.
At 17 labels it is then about three times as fast as `pruned_viterbi`. A single sentence keeps the
processor waiting on each token's maximum and on mispredicted branches, and side by side there is
neither. The arithmetic is that of the pruned search, step for step, so a sentence gets the same
path whichever search its batch is given to.
"""

from typing import NamedTuple

import numpy as np

from distrolearn.base.compiling import kernel, phase, unsigned
from distrolearn.base.simd import (
    ALL_LANES,
    LANES,
    Vector,
    above,
    below_infinity,
    full_like,
    load,
    load_whole,
    maximum,
    padded_rows,
    prefetch,
    splat,
    store_whole,
    transpose,
    where_above,
)
from distrolearn.base.types import FloatArray, IntArray, LabelIds

_LABELS_AT_ONCE = 4  # Independent maxima, enough to hide the latency of each.


class _Tables(NamedTuple):
    """The transitions. `width` is L padded to whole vectors."""

    arriving: FloatArray  # (L + 1, width), indexed [next, previous]. Label L is the end.
    start: FloatArray  # (L,)
    lowest: FloatArray  # (L,): the lowest transition out of each state.
    highest: FloatArray  # (L,)


class _Group(NamedTuple):
    """The sentences under way, longest first. Each array is (16,), with an element a lane."""

    sentences: IntArray
    firsts: IntArray  # Their first tokens.
    lengths: IntArray
    upcoming: IntArray  # The first tokens of the next group.
    best: FloatArray  # The best scores so far, in float64.
    rows: IntArray  # The rows for `_transpose_rows` to read.
    peaks: FloatArray  # This and the next are where vectors are read lane by lane.
    choices: FloatArray


def decode_batched(
    emissions: FloatArray,
    transitions: FloatArray,
    start: FloatArray | float,
    end: FloatArray | float,
    lengths: IntArray,
    order: IntArray,
) -> tuple[LabelIds, FloatArray]:
    """Labels (tokens,) and scores (sentences,). `order` is that of `longest_first`.

    `transitions` (L, L) must hold no NaN or +inf, since a state may be dropped unread.
    """
    tokens, size = emissions.shape

    # One allocation holds the transposed table, then the end scores, then the start scores.
    rows = padded_rows(size + 2, size, emissions.dtype)
    table = rows[:size, :size]
    table[:] = transitions.T
    rows[size, :size] = end
    rows[size + 1, :size] = start
    tables = _Tables(
        arriving=rows[: size + 1],
        start=rows[size + 1, :size],
        lowest=table.min(axis=0),
        highest=table.max(axis=0),
    )

    width = rows.shape[1]
    positions = int(lengths[order[0]]) + 1
    trellis = padded_rows(positions, width * LANES, emissions.dtype)
    labels = np.empty(tokens, np.int32)
    scores = np.zeros(len(lengths))
    firsts = lengths.cumsum() - lengths
    decode_groups(emissions, firsts, lengths, order, tables, trellis, labels, scores)
    return labels, scores


@kernel
def decode_groups(
    emissions: FloatArray,
    firsts: IntArray,
    lengths: IntArray,
    order: IntArray,
    tables: _Tables,
    trellis: FloatArray,
    labels: LabelIds,
    scores: FloatArray,
) -> None:
    """Fill `labels` and `scores` for the sentences in `order`, 16 at a time.

    `trellis` (longest + 1, width * 16) is room for each state's lag behind its token's best score,
    by position, state and lane. Its last position is scratch.
    """
    group = _Group(
        sentences=np.empty(LANES, np.int64),
        firsts=np.empty(LANES, np.int64),
        lengths=np.empty(LANES, np.int64),
        upcoming=np.empty(LANES, np.int64),
        best=np.empty(LANES, np.float64),
        rows=np.empty(LANES, np.int64),
        peaks=np.empty(LANES, emissions.dtype.type),
        choices=np.empty(LANES, emissions.dtype.type),
    )
    states = np.empty(emissions.shape[1], np.uint32)
    last = len(order) - 1
    for rank in range(0, len(order), LANES):
        for lane in range(LANES):
            sentence = order[min(rank + lane, last)]  # Spare lanes repeat a sentence.
            group.sentences[lane] = sentence
            group.firsts[lane] = firsts[sentence]
            group.lengths[lane] = lengths[sentence]
            group.upcoming[lane] = firsts[order[min(rank + LANES + lane, last)]]
            group.best[lane] = 0
        _forward(emissions, group, tables, trellis, states)
        _trace_back(group, tables, trellis, labels, scores)


@phase
def _forward(
    emissions: FloatArray, group: _Group, tables: _Tables, trellis: FloatArray, states: IntArray
) -> None:
    """Fill `trellis` and the group's best scores, which are NaN for bad scores."""
    size = emissions.shape[1]
    valid = ALL_LANES
    survivors = 0
    for position in range(group.lengths[0]):
        for lane in range(LANES):  # A sentence that has ended repeats its last token.
            group.rows[lane] = group.firsts[lane] + min(position, group.lengths[lane] - 1)
            # Sorting scatters the sentences, so the processor cannot guess what comes next.
            prefetch(emissions, (group.upcoming[lane] + position) * size)
        _transpose_rows(emissions, group.rows, size, trellis, position)
        peak, token_valid = _advance(position, states, survivors, tables, trellis)
        valid &= token_valid
        store_whole(group.peaks, 0, peak)
        for lane in range(LANES):
            group.best[lane] += group.peaks[lane] if position < group.lengths[lane] else 0
        survivors = _prune(position, peak, tables, trellis, states)
    for lane in range(LANES):
        if not valid & (1 << lane):
            group.best[lane] = np.nan


@phase
def _advance(
    position: int, states: IntArray, survivors: int, tables: _Tables, trellis: FloatArray
) -> tuple[Vector, int]:
    """Viterbi's step: add to the emissions at `position` the best that arrives from a survivor.

    Returns the best scores, and the mask of the lanes that held no bad score.
    """
    size = len(tables.start)
    peak = full_like(trellis, -np.inf)
    valid = ALL_LANES
    for a in range(0, size, _LABELS_AT_ONCE):
        b = min(a + 1, size - 1)
        c = min(a + 2, size - 1)
        d = min(a + 3, size - 1)
        into_a = into_b = into_c = into_d = full_like(trellis, -np.inf)
        if position == 0:
            into_a = splat(tables.start[a])
            into_b = splat(tables.start[b])
            into_c = splat(tables.start[c])
            into_d = splat(tables.start[d])
        for survivor in range(survivors):
            state = states[survivor]
            lag = load_whole(trellis, (position - 1, state * LANES))
            into_a = maximum(lag + splat(tables.arriving[a, state]), into_a)
            into_b = maximum(lag + splat(tables.arriving[b, state]), into_b)
            into_c = maximum(lag + splat(tables.arriving[c, state]), into_c)
            into_d = maximum(lag + splat(tables.arriving[d, state]), into_d)
        label = a
        for arriving in (into_a, into_b, into_c, into_d):  # Labels past the last one emit -inf.
            scores = arriving + load_whole(trellis, (position, label * LANES))
            store_whole(trellis, (position, label * LANES), scores)
            valid &= below_infinity(scores)
            peak = maximum(scores, peak)
            label += 1
    return peak, valid


@phase
def _prune(
    position: int, peak: Vector, tables: _Tables, trellis: FloatArray, states: IntArray
) -> int:
    """Turn the scores at `position` into lags. List and count the states that some lane can use."""
    size = len(tables.start)
    assured = full_like(trellis, -np.inf)  # What reaches every next label, at the least.
    for state in range(size):
        lag = load_whole(trellis, (position, state * LANES)) - peak
        store_whole(trellis, (position, state * LANES), lag)
        assured = maximum(lag + splat(tables.lowest[state]), assured)
    survivors = 0
    for state in range(size):
        ceiling = load_whole(trellis, (position, state * LANES)) + splat(tables.highest[state])
        states[survivors] = state
        survivors += above(assured, ceiling) != ALL_LANES  # A branch would be mispredicted.
    return survivors


@phase
def _trace_back(
    group: _Group, tables: _Tables, trellis: FloatArray, labels: LabelIds, scores: FloatArray
) -> None:
    """Fill the group's labels and scores. `group.rows` holds each lane's following label."""
    size = len(tables.start)
    scratch = len(trellis) - 1
    for lane in range(LANES):
        group.rows[lane] = size
    for position in range(group.lengths[0] - 1, -1, -1):
        _transpose_rows(tables.arriving, group.rows, size, trellis, scratch)
        peak = full_like(trellis, -np.inf)
        choice = full_like(trellis, 0)
        for state in range(size):
            lag = load_whole(trellis, (position, state * LANES))
            onward = lag + load_whole(trellis, (scratch, state * LANES))
            choice = where_above(onward, peak, full_like(trellis, state), choice)
            peak = maximum(onward, peak)
        store_whole(group.choices, 0, choice)
        store_whole(group.peaks, 0, peak)
        for lane in range(LANES):
            if position >= group.lengths[lane]:
                break
            sentence = group.sentences[lane]
            if position == group.lengths[lane] - 1:
                scores[sentence] = group.best[lane] + group.peaks[lane]
            label = np.int64(group.choices[lane]) if scores[sentence] > -np.inf else np.int64(0)
            labels[group.firsts[lane] + position] = label
            group.rows[lane] = label


@phase
def _transpose_rows(
    table: FloatArray, rows: IntArray, size: int, trellis: FloatArray, position: int
) -> None:
    """Put `table[rows, :size].T` at `position`, and then -inf up to a multiple of 4 states."""
    for block in range(0, size, LANES):
        if size - block > _LABELS_AT_ONCE:
            for lane in range(LANES):
                row = load(table, (rows[lane], block), size - block, -np.inf)
                store_whole(trellis, (position, (block + lane) * LANES), row)
            transpose(trellis, (position, block * LANES))
        else:  # Too few columns to pay for a whole tile.
            for column in range(block, block + _LABELS_AT_ONCE):
                store_whole(trellis, (position, column * LANES), full_like(trellis, -np.inf))
            for column in range(block, size):
                for lane in range(LANES):
                    cell = unsigned(position), unsigned(column * LANES + lane)
                    trellis[cell] = table[unsigned(rows[lane]), unsigned(column)]
