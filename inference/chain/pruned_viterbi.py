"""Viterbi with exact pruning under one shared table T, a sentence at a time.

It wins under a trained model, where most tokens keep one state and time is linear in L: on peaked
scores at 49 labels it is two to three times as fast as `batched_viterbi`, and eight times as fast
as the textbook search. It also takes the batches that are too small, or have too many labels, to
be searched side by side.

A state's *lag* is its score less the best at its token. Take a good state k, the *leader*. State i
can lie on the best path only if

    lag[i] - lag[k] > floor[k, i] = min_j(T[k, j] - T[i, j]) - slack for rounding

All floors would cost L³, so each starts as the bound `min T[k] - max T[i]` and is made exact when
it first lets a state through. Threads may share the floors: old and new give the same paths.

Hard constraints would send most floors to -inf. So a label with few allowed predecessors (I-PER,
E-PER) leaves T and is reached by a list of *links* instead, and the leader is the best state that
still has a successor in T.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from distrolearn.base.compiling import in_place, inlined, phase, step, unsigned
from distrolearn.base.simd import (
    ALL_LANES,
    LANES,
    Real,
    Vector,
    above,
    below_infinity,
    epsilon,
    first_lane,
    full_like,
    largest,
    load_row,
    load_whole,
    maximum,
    padded_rows,
    splat,
    store_whole,
    tiny,
    where_above,
)
from distrolearn.base.types import Array, FloatArray, IntArray, LabelIds

_SLACK_ULPS = 8  # Covers the rounding of the few sums that lie between a floor and its use.
# Links are followed one by one, so they pay only for a label with few predecessors: the two that
# BIOES allows, or fewer than it takes steps to read a row of T, at two vectors a step.
_LINKS_ALWAYS_WORTHWHILE = 2
_LABELS_PER_LINK = 2 * LANES


class PruningTables(NamedTuple):
    """What the search needs of the transitions. `width` is L padded to whole vectors."""

    transitions: FloatArray  # (L + 1, width): T without the links, then the start scores.
    end: FloatArray  # (width,)
    dead_ends: FloatArray  # (width,): -inf for a state with no successor in T, and else 0.
    floors: FloatArray  # (L, width), indexed [leader, state].
    exact: IntArray  # (L, width / 16): masks of the floors that have been made exact.
    links: IntArray  # (links, 2): source and target.
    link_scores: FloatArray  # (links,)


class Trellis(NamedTuple):
    """The room for one sentence's search.

    The survivors of all tokens lie end to end, after a state L that stands for the start. Only the
    pages that they fill are ever touched.
    """

    states: IntArray  # (survivors,)
    lags: FloatArray  # (survivors,)
    cuts: IntArray  # (positions + 1,): where each position's survivors begin.
    all_lags: FloatArray  # (positions, width) if there are links, and else the latest (1, width).
    row: FloatArray  # (width,): the scores at the current token.
    scratch: FloatArray  # (16,)


def prepare(
    transitions: FloatArray, start: FloatArray | float, end: FloatArray | float, dtype: DTypeLike
) -> PruningTables:
    """Lay out `transitions` (L, L), `start` and `end` (L,) for `decode_pruned`, in O(L²)."""
    size = len(transitions)
    rows = padded_rows(size + 3, size, dtype)  # One allocation for T and the three rows below.
    rows[:, size:] = -np.inf
    start_row = rows[size]
    end_row = rows[size + 1]
    dead_ends = rows[size + 2]
    start_row[:size] = start
    end_row[:size] = end
    table = rows[:size, :size]
    table[:] = transitions

    lowest = table.min(axis=1)
    highest = table.max(axis=1)
    links = np.empty((0, 2), np.uint32)
    link_scores = np.empty(0, dtype)
    if not highest.max() < np.inf:
        start_row[:] = np.inf  # Pruning could hide the bad value, and every path starts here.
    elif lowest.min() == -np.inf:  # Move the labels with few predecessors from T to the links.
        allowed = table > -np.inf
        most_links = max(_LINKS_ALWAYS_WORTHWHILE, size // _LABELS_PER_LINK)
        linked = allowed.sum(axis=0) <= most_links
        targets, sources = np.nonzero((allowed & linked).T)
        links = np.stack([sources, targets], axis=1).astype(np.uint32)
        link_scores = table[sources, targets]
        lowest = np.where(linked, np.inf, table).min(axis=1)
        np.copyto(table, -np.inf, where=linked)
        highest = table.max(axis=1)
    dead_ends[:size] = np.where(highest > -np.inf, 0, -np.inf)

    floors = padded_rows(size, size, dtype)
    _bound_floors(lowest, highest, floors)
    exact = np.zeros((size, floors.shape[1] // LANES), np.int32)
    return PruningTables(rows[: size + 1], end_row, dead_ends, floors, exact, links, link_scores)


def empty_trellis(longest: int, tables: PruningTables) -> Trellis:
    """Room to search sentences of up to so many tokens."""
    size, width = tables.floors.shape
    dtype = tables.floors.dtype
    return Trellis(
        states=np.empty(longest * size + 1, np.uint32),
        lags=np.empty(longest * size + 1, dtype),
        cuts=np.empty(longest + 1, np.int64),
        all_lags=np.empty((longest if len(tables.links) else 1, width), dtype),
        row=np.empty(width, dtype),
        scratch=np.empty(LANES, dtype),
    )


def _bound_floors(lowest: FloatArray, highest: FloatArray, floors: FloatArray) -> None:
    """Fill `floors` from the lowest and highest transition (L,) out of each state."""
    size = len(floors)
    limits = np.finfo(floors.dtype)
    slack = _SLACK_ULPS * limits.eps
    with np.errstate(invalid="ignore", over="ignore"):
        assured = lowest - slack * np.abs(lowest) - limits.tiny
        reachable = highest + slack * np.abs(highest)
        np.subtract(assured[:, None], reachable, out=floors[:, :size])
    floors[:, np.flatnonzero(~(highest > -np.inf))] = np.inf
    floors[:, size:] = np.inf
    np.fill_diagonal(floors, np.inf)  # The leader is kept without a test.


@in_place
def decode_pruned(
    emissions: FloatArray,
    lengths: IntArray,
    pruning: tuple[Array, ...],
    room: tuple[Array, ...],
    labels: LabelIds,
    scores: FloatArray,
) -> None:
    """Fill `labels` (tokens,) and `scores` (sentences,).

    Args:
        emissions: (tokens, L), or padded with -inf to whole vectors.
        pruning, room: The `PruningTables` and a `Trellis`. Plain tuples take less time to pass.
    """
    tables = PruningTables(*pruning)
    trellis = Trellis(*room)
    trellis.states[0] = len(tables.floors)
    trellis.lags[0] = 0
    trellis.cuts[0] = 1
    first = 0
    for sentence, length in enumerate(lengths):
        if length == 0:
            scores[sentence] = 0
            continue
        score = _forward(emissions, first, length, tables, trellis)
        last_label, lag = _best_ending(length, tables, trellis)
        scores[sentence] = score + lag
        if scores[sentence] > -np.inf:
            _trace_back(labels, first, length, last_label, tables, trellis)
        else:
            for token in range(first, first + length):
                labels[token] = 0
        first += length


@phase
def _forward(
    emissions: FloatArray, first: int, length: int, tables: PruningTables, trellis: Trellis
) -> Real:
    """Record each token's survivors. Returns the best score without `end`; NaN for bad scores."""
    has_links = len(tables.links) > 0
    score: Real = 0.0
    valid = ALL_LANES
    low, high = 0, 1  # The previous token's survivors.
    position = 0
    while position < length:
        # The short cut: run on for as long as one survivor leads to only one.
        if high == low + 1 and not has_links:
            state = trellis.states[unsigned(low)]
            while position < length - 1:
                successor, peak = _sole_successor(
                    emissions, first + position, state, tables, trellis.scratch
                )
                if successor < 0:
                    break
                state = np.uint32(successor)
                score += peak
                position += 1
                low, high = high, high + 1
                trellis.states[unsigned(low)] = state
                trellis.lags[unsigned(low)] = 0
                trellis.cuts[unsigned(position)] = high

        # The full step.
        from_links = has_links and position > 0
        if from_links:
            _follow_links(position, tables, trellis)
        peak, leader, leader_lag, token_valid = _advance(
            emissions, first + position, low, high, from_links, tables, trellis
        )
        score += peak
        valid &= token_valid
        low = high
        high = _prune(position, length, peak, leader, leader_lag, low, tables, trellis)
        position += 1
        trellis.cuts[unsigned(position)] = high
    return score if valid == ALL_LANES else np.nan


@phase
def _sole_successor(
    emissions: FloatArray, token: int, state: int, tables: PruningTables, scratch: FloatArray
) -> tuple[int, Real]:
    """The only survivor after the only survivor `state`, and its score; -1 if that is not certain.

    This is what most tokens come to under a trained model. The guess reads the emissions alone, so
    the processor need not wait for one token to begin the next. The loops are `while` loops, which
    LLVM does not unroll: they seldom run more than a few times.
    """
    size = emissions.shape[1]
    zero = full_like(emissions, 0)
    top = full_like(emissions, -np.inf)
    top_block = zero
    block = 0
    while block < size:
        emitted = load_row(emissions, (token, block), -np.inf)
        top_block = where_above(emitted, top, full_like(emissions, block), top_block)
        top = maximum(emitted, top)
        block += LANES
    guess = _best_label(top, top_block, scratch)
    peak = tables.transitions[state, unsigned(guess)] + emissions[unsigned(token), unsigned(guess)]

    dropped = ALL_LANES
    ahead_of_guess = 0
    block = 0
    while block < size:
        emitted = load_row(emissions, (token, block), -np.inf)
        lags = load_whole(tables.transitions, (state, block)) + emitted - splat(peak)
        dropped &= above(load_whole(tables.floors, (guess, block)), lags)  # Fails on NaN.
        ahead_of_guess |= above(lags, zero)
        block += LANES
    certain = dropped == ALL_LANES and not ahead_of_guess
    return guess if certain else -1, peak


@inlined
def _best_label(top: Vector, top_block: Vector, scratch: FloatArray) -> int:
    """The label of the greatest lane of `top`, given the block that each lane came from."""
    store_whole(scratch, 0, top_block)
    lane: int = first_lane(~above(splat(largest(top)), top))
    return int(scratch[unsigned(lane)]) + lane


@phase
def _follow_links(position: int, tables: PruningTables, trellis: Trellis) -> None:
    """Set `row` to the best that arrives at each label by a link."""
    row = trellis.row
    for block in range(0, len(row), LANES):
        store_whole(row, block, full_like(row, -np.inf))
    for link in range(len(tables.links)):
        source, target = tables.links[link, 0], tables.links[link, 1]
        arriving = trellis.all_lags[position - 1, source] + tables.link_scores[link]
        row[target] = arriving if arriving > row[target] else row[target]


@phase
def _advance(
    emissions: FloatArray,
    token: int,
    low: int,
    high: int,
    from_links: bool,
    tables: PruningTables,
    trellis: Trellis,
) -> tuple[Real, int, Real, int]:
    """Viterbi's step from the survivors `low` to `high`: row[j] = max_i(lag[i] + T[i, j]) + e[j].

    Returns the best score, the leader, its lag, and the mask of the lanes that held no bad score.
    """
    row = trellis.row
    width = len(row)
    impossible = full_like(row, -np.inf)
    top = impossible
    leading = impossible  # Like `top`, without the dead ends.
    leading_block = full_like(row, 0)
    valid = ALL_LANES
    for left in range(0, width, 2 * LANES):  # Two vectors at once, to hide latency.
        right = min(left + LANES, width - LANES)
        into_left = load_whole(row, left) if from_links else impossible
        into_right = load_whole(row, right) if from_links else impossible
        for survivor in range(unsigned(low), unsigned(high)):
            state = trellis.states[survivor]
            lag = splat(trellis.lags[survivor])
            into_left = maximum(load_whole(tables.transitions, (state, left)) + lag, into_left)
            into_right = maximum(load_whole(tables.transitions, (state, right)) + lag, into_right)
        for block, arriving in ((left, into_left), (right, into_right)):
            scores = arriving + load_row(emissions, (token, block), -np.inf)
            valid &= below_infinity(scores)
            store_whole(row, block, scores)
            top = maximum(scores, top)
            if len(tables.links):
                scores = scores + load_whole(tables.dead_ends, block)
            leading_block = where_above(scores, leading, full_like(row, block), leading_block)
            leading = maximum(scores, leading)
    peak = largest(top)
    leader = _best_label(leading, leading_block, trellis.scratch)
    return peak, leader, largest(leading) - peak, valid


@phase
def _prune(
    position: int,
    length: int,
    peak: Real,
    leader: int,
    leader_lag: Real,
    slot: int,
    tables: PruningTables,
    trellis: Trellis,
) -> int:
    """Record the lags in `row`, and its survivors from `slot` on. Returns the next free slot."""
    row = trellis.row
    real = row.dtype.type
    trellis.states[unsigned(slot)] = leader
    trellis.lags[unsigned(slot)] = leader_lag
    slot += 1
    margin = splat(leader_lag * (real(1) + real(_SLACK_ULPS * epsilon(row))))
    lags_row = position if len(tables.links) else 0
    for block in range(0, len(row), LANES):
        lags = load_whole(row, block) - splat(peak)
        store_whole(trellis.all_lags, (lags_row, block), lags)
        if position == length - 1:  # The end scores choose among all the states.
            continue
        kept = above(lags - margin, load_whole(tables.floors, (leader, block)))
        place = unsigned(leader), unsigned(block // LANES)
        inexact = kept & ~tables.exact[place]
        if inexact:
            _tighten(tables.transitions, tables.floors, leader, block, inexact)
            tables.exact[place] |= inexact
            kept = above(lags - margin, load_whole(tables.floors, (leader, block)))
        while kept:
            state = unsigned(block + first_lane(kept))
            kept &= kept - 1
            trellis.states[unsigned(slot)] = state
            trellis.lags[unsigned(slot)] = row[state] - peak
            slot += 1
    return slot


@step
def _tighten(
    transitions: FloatArray, floors: FloatArray, leader: int, block: int, mask: int
) -> None:
    """Make exact the floors under `leader` of the states of one block that are in `mask`."""
    real = floors.dtype.type
    slack = real(_SLACK_ULPS * epsilon(floors))
    while mask:
        state = block + first_lane(mask)
        mask &= mask - 1
        # The most that the state can gain on the leader, whichever way the leader's scores round.
        if_shrunk = if_grown = full_like(floors, -np.inf)
        for column in range(0, floors.shape[1], LANES):
            leaders = load_whole(transitions, (leader, column))
            own = load_whole(transitions, (state, column))
            # `maximum` drops the NaN of -inf minus -inf.
            if_shrunk = maximum(own - leaders * splat(real(1) - slack), if_shrunk)
            if_grown = maximum(own - leaders * splat(real(1) + slack), if_grown)
        gain = largest(maximum(if_shrunk, if_grown))
        floors[leader, state] = -gain - slack * abs(gain) - tiny(floors)


@phase
def _best_ending(length: int, tables: PruningTables, trellis: Trellis) -> tuple[int, Real]:
    """The lowest of the best last labels, and its lag with the end score added."""
    lags_row = length - 1 if len(tables.links) else 0
    label = 0
    best = tables.end.dtype.type(-np.inf)
    for block in range(0, len(tables.end), LANES):
        lags = load_whole(tables.end, block) + load_whole(trellis.all_lags, (lags_row, block))
        lags = maximum(lags, full_like(tables.end, -np.inf))  # NaN becomes -inf.
        lag = largest(lags)
        lane = first_lane(~above(splat(lag), lags))
        label = block + lane if lag > best else label
        best = max(best, lag)
    return label, best


@phase
def _trace_back(
    labels: LabelIds,
    first: int,
    length: int,
    last_label: int,
    tables: PruningTables,
    trellis: Trellis,
) -> None:
    """Fill a sentence's labels from its last one, choosing among each token's survivors.

    The choices are conditional expressions, not branches, which the processor would mispredict.
    """
    impossible = trellis.lags.dtype.type(-np.inf)
    label = np.uint32(last_label)
    labels[first + length - 1] = label
    for position in range(length - 2, -1, -1):
        following = label
        low, high = trellis.cuts[unsigned(position)], trellis.cuts[unsigned(position + 1)]
        label = trellis.states[unsigned(low)]
        if high > low + 1 or len(tables.links):
            best = impossible
            for survivor in range(unsigned(low), unsigned(high)):
                state = trellis.states[survivor]
                score = trellis.lags[survivor] + tables.transitions[state, following]
                if score == best:
                    label = min(label, state)
                label = state if score > best else label
                best = max(best, score)
            if best == impossible:  # The following label is reached by links alone.
                for link in range(len(tables.links)):
                    source, target = tables.links[link, 0], tables.links[link, 1]
                    if target == following:
                        score = trellis.all_lags[position, source] + tables.link_scores[link]
                        label = source if score > best else label
                        best = max(best, score)
        labels[unsigned(first + position)] = label
