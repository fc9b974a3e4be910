"""Viterbi on chains of order 2, with exact pruning. It is the only one for that order.

A state is a pair of labels (a, b), of which b is the token's own; c is the label after it. A
first token's states are (0, b). A state's *lag* is its score less the best at its token.

A state is dropped if, whatever follows, it loses to another state with the same b after one more
label, or to the best state after two more. By then their futures have merged.
"""

from typing import NamedTuple

import numpy as np

from distrolearn.base.compiling import kernel, phase
from distrolearn.base.simd import (
    ALL_LANES,
    LANES,
    Real,
    above,
    below_infinity,
    first_lane,
    full_like,
    largest,
    load,
    load_whole,
    maximum,
    padded_rows,
    splat,
    store_whole,
)
from distrolearn.base.types import BoolArray, FloatArray, IntArray, LabelIds


class _Tables(NamedTuple):
    emissions: FloatArray  # (tokens, L)
    pairs: FloatArray  # (tokens or 1, L, L)
    triples: FloatArray  # (tokens or 1, L, L, L)
    lowest: FloatArray  # (L, L): at most each triple that begins with the state (a, b).
    highest: FloatArray  # (L, L): at least each.


class _Trellis(NamedTuple):
    """The room for one sentence's search. `width` is L padded to whole vectors.

    The survivors of all tokens lie end to end. Only the pages that they fill are ever touched.
    """

    states: IntArray  # (survivors, 2): a and b.
    lags: FloatArray  # (survivors,)
    cuts: IntArray  # (positions + 1,): where each position's survivors begin.
    scores: FloatArray  # (L, width): the states of the current token, indexed [a, b].
    live: BoolArray  # (L,): which rows of `scores` are in use.
    live_rows: IntArray  # (L,): room to list those.
    floors: FloatArray  # (width,): for each b, what a state with its next triple must reach.
    assured: FloatArray  # (width,): for each c, what the best state is sure of.


def decode_pairs(
    emissions: FloatArray, pairs: FloatArray, triples: FloatArray, lengths: IntArray
) -> tuple[LabelIds, FloatArray]:
    """Labels (tokens,) and scores (sentences,).

    `pairs` is (tokens or 1, L, L) and `triples` is (tokens or 1, L, L, L). Only a shared table of
    triples allows pruning, and only if it holds no bad value for that to hide.
    """
    size = emissions.shape[1]
    tables = _Tables(emissions, pairs, triples, *_bounds(triples))

    longest = int(lengths.max(initial=0))
    rows = padded_rows(size + 2, size, emissions.dtype)  # For `scores`, `floors` and `assured`.
    trellis = _Trellis(
        states=np.empty((longest * size * size, 2), np.int32),
        lags=np.empty(longest * size * size, emissions.dtype),
        cuts=np.zeros(longest + 1, np.int64),
        scores=rows[:size],
        live=np.empty(size, np.bool_),
        live_rows=np.empty(size, np.uint32),
        floors=rows[size],
        assured=rows[size + 1],
    )
    labels = np.zeros(len(emissions), np.int32)
    scores = np.empty(len(lengths))
    _decode(tables, lengths, trellis, labels, scores)
    return labels, scores


def _bounds(triples: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The tables `lowest` and `highest`. They are infinite if there is to be no pruning."""
    if len(triples) == 1:
        highest = triples[0].max(axis=2)
        if highest.max() < np.inf:
            return triples[0].min(axis=2), highest
    highest = np.full(triples.shape[1:3], np.inf, triples.dtype)
    return -highest, highest


@kernel
def _decode(
    tables: _Tables, lengths: IntArray, trellis: _Trellis, labels: LabelIds, scores: FloatArray
) -> None:
    first = 0
    for sentence, length in enumerate(lengths):
        score: Real = 0.0
        valid = ALL_LANES
        for position in range(length):
            token = first + position
            valid &= _extend(token, position, tables, trellis)
            live_rows = trellis.live_rows[: _list_live_rows(trellis)]
            peak, best_a, token_valid = _emit(token, position, live_rows, tables, trellis)
            valid &= token_valid
            score += peak
            if not peak > -np.inf:
                break
            best_b = 0
            while trellis.scores[best_a, best_b] != peak:
                best_b += 1

            # A triple follows neither the first token nor the last.
            pruning = 0 < position < length - 1
            for block in range(0, len(trellis.floors), LANES):
                store_whole(trellis.floors, block, full_like(trellis.floors, -np.inf))
            if pruning and tables.lowest[best_a, best_b] > -np.inf:
                two_follow = position + 2 < length
                _set_floors(token, best_a, best_b, two_follow, tables, trellis)
            _keep_survivors(position, live_rows, pruning, best_a, best_b, tables, trellis)

        scores[sentence] = score if valid == ALL_LANES else np.nan
        if scores[sentence] > -np.inf:
            _trace_back(labels, first, length, tables, trellis)
        first += length


@phase
def _extend(token: int, position: int, tables: _Tables, trellis: _Trellis) -> int:
    """scores[b, c] = max over the survivors (a, b) of the token before, of lag + triple[a, b, c].

    Returns the mask of the lanes that held no bad score.
    """
    size = len(trellis.live)
    for a in range(size):
        trellis.live[a] = False
    if position == 0:
        trellis.live[0] = True
        return ALL_LANES

    table = token if len(tables.triples) > 1 else 0
    valid = ALL_LANES
    for survivor in range(trellis.cuts[position - 1], trellis.cuts[position]):
        a = trellis.states[survivor, 0]
        b = trellis.states[survivor, 1]
        row = ((table * size + a) * size + b) * size
        for block in range(0, size, LANES):
            triple = full_like(tables.triples, 0)
            if position > 1:
                triple = load(tables.triples, row + block, size - block, -np.inf)
            valid &= below_infinity(triple)
            arriving = triple + splat(trellis.lags[survivor])
            if trellis.live[b]:
                arriving = maximum(arriving, load_whole(trellis.scores, (b, block)))
            store_whole(trellis.scores, (b, block), arriving)
        trellis.live[b] = True
    return valid


@phase
def _list_live_rows(trellis: _Trellis) -> int:
    """Fill `live_rows` in ascending order, and return how many there are."""
    count = 0
    for a in range(len(trellis.live)):
        trellis.live_rows[count] = a
        count += trellis.live[a]  # A branch would be mispredicted.
    return count


@phase
def _emit(
    token: int, position: int, live_rows: IntArray, tables: _Tables, trellis: _Trellis
) -> tuple[Real, int, int]:
    """scores[a, b] += emission[b] + pair[a, b].

    Returns the best score, its a, and the mask of the lanes that held no bad score.
    """
    size = len(trellis.live)
    table = token if len(tables.pairs) > 1 else 0
    peak = trellis.scores.dtype.type(-np.inf)
    best_a = 0
    valid = ALL_LANES
    for a in live_rows:
        top = full_like(trellis.scores, -np.inf)
        for block in range(0, size, LANES):
            scores = load(tables.emissions, (token, block), size - block, -np.inf)
            if position:
                scores = scores + load(tables.pairs, (table, a, block), size - block, -np.inf)
                scores = scores + load_whole(trellis.scores, (a, block))
            valid &= below_infinity(scores)
            store_whole(trellis.scores, (a, block), scores)
            top = maximum(scores, top)
        if largest(top) > peak:
            peak = largest(top)
            best_a = a
    return peak, best_a, valid


@phase
def _set_floors(
    token: int, best_a: int, best_b: int, two_follow: bool, tables: _Tables, trellis: _Trellis
) -> None:
    """floor[b] = min over c, of what the best state is sure of less the most that (b, c) gains."""
    size = len(trellis.live)
    table = token + 1 if len(tables.pairs) > 1 else 0
    peak = trellis.scores[best_a, best_b]
    assured = trellis.assured
    for c in range(size):
        assured[c] = peak + tables.triples[0, best_a, best_b, c] + tables.pairs[table, best_b, c]
        if two_follow:
            assured[c] += tables.lowest[best_b, c]
    for b in range(size):
        top = full_like(assured, -np.inf)
        for block in range(0, size, LANES):
            gain = load(tables.pairs, (table, b, block), size - block, -np.inf)
            if two_follow:
                gain = gain + load(tables.highest, (b, block), size - block, -np.inf)
            top = maximum(gain - load(assured, block, size - block, -np.inf), top)
        trellis.floors[b] = -largest(top)


@phase
def _keep_survivors(
    position: int,
    live_rows: IntArray,
    pruning: bool,
    best_a: int,
    best_b: int,
    tables: _Tables,
    trellis: _Trellis,
) -> None:
    """Record the possible states that the best of triples would lift to their floor."""
    size = len(trellis.live)
    peak = trellis.scores[best_a, best_b]
    slot = trellis.cuts[position]
    for block in range(0, size, LANES):
        floor = load_whole(trellis.floors, block)
        if pruning:  # Raise it to what some state with the same b is sure of.
            for a in live_rows:
                lowest = load(tables.lowest, (a, block), size - block, -np.inf)
                floor = maximum(load_whole(trellis.scores, (a, block)) + lowest, floor)
        for a in live_rows:
            scores = load_whole(trellis.scores, (a, block))
            ceiling = scores + load(tables.highest, (a, block), size - block, -np.inf)
            kept = above(scores, full_like(trellis.scores, -np.inf)) & ~above(floor, ceiling)
            if a == best_a and block <= best_b < block + LANES:
                kept |= 1 << (best_b - block)  # Whatever rounding says.
            while kept:
                b = block + first_lane(kept)
                kept &= kept - 1
                trellis.states[slot, 0] = a
                trellis.states[slot, 1] = b
                trellis.lags[slot] = trellis.scores[a, b] - peak
                slot += 1
    trellis.cuts[position + 1] = slot


@phase
def _trace_back(
    labels: LabelIds, first: int, length: int, tables: _Tables, trellis: _Trellis
) -> None:
    """Fill a sentence's labels from its last one. Ties go to the lowest b, then the lowest a."""
    size = len(trellis.live)
    chosen_a = chosen_b = 0
    for position in range(length - 1, -1, -1):
        token = first + position
        table = token + 1 if len(tables.triples) > 1 else 0
        best = trellis.lags.dtype.type(-np.inf)
        best_rank = size * size
        for survivor in range(trellis.cuts[position], trellis.cuts[position + 1]):
            a = trellis.states[survivor, 0]
            b = trellis.states[survivor, 1]
            score = trellis.lags[survivor]
            if position < length - 1:
                if b != chosen_a:  # It does not lead to the state chosen at the next token.
                    continue
                if position:
                    score += tables.triples[table, a, b, chosen_b]
            rank = b * size + a
            if score > best or (score == best and rank < best_rank):
                best = score
                best_rank = rank
        chosen_b, chosen_a = divmod(best_rank, size)
        labels[token] = chosen_b
