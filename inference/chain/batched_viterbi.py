"""Viterbi on 16 sentences at once, one in each lane of a vector.

This is for few labels when pruning leaves many states: flat scores, early training, constraints.
A single sentence then keeps the processor waiting on each token's maximum and on mispredicted
branches, and side by side there is neither. The arithmetic is that of `pruning`, step for step, so
a sentence gets the same path whichever search its batch is given to.
"""

import numpy as np

from distrolearn.base.compiling import inlined, kernel
from distrolearn.base.simd import (
    ALL_LANES,
    LANES,
    above,
    load,
    maximum,
    prefetch,
    splat,
    store,
    transpose,
    where_above,
)
from distrolearn.base.types import Array


@kernel
def decode_abreast(
    emissions: Array,
    lengths: Array,
    order: Array,
    arriving: Array,
    bounds: Array,
    work: Array,
    labels: Array,
    scores: Array,
) -> None:
    """Fill `labels` and `scores` for the sentences in `order`, which are not empty, longest first.

    `arriving` (L + 2, width) holds the transitions as [next, previous], then the start scores, then
    the end scores. `bounds` (2, L) holds the lowest and highest transition out of each state.
    `work` is (longest + 1, width * 16).
    """
    real, size, width = arriving.dtype.type, emissions.shape[1], arriving.shape[1]
    never, tile = real(-np.inf), width * LANES
    spare = (len(work) - 1) * tile
    firsts, states = np.empty(len(lengths), np.int64), np.empty(size, np.uint32)
    first = 0
    for sentence in range(len(lengths)):
        firsts[sentence], first = first, first + lengths[sentence]
    members, sources = np.empty(LANES, np.int64), np.empty(LANES, np.int64)
    # Sorting scatters the sentences, so each group fetches the next one's emissions ahead.
    upcoming = np.empty(LANES, np.int64)
    lanes, totals = np.empty(2 * LANES, real), np.empty(LANES)
    for group in range(0, len(order), LANES):
        for lane in range(LANES):  # Spare lanes repeat a sentence, and short ones their last token.
            members[lane], totals[lane] = order[min(group + lane, len(order) - 1)], 0
            upcoming[lane] = firsts[order[min(group + LANES + lane, len(order) - 1)]] * size
        longest, valid, count = lengths[members[0]], ALL_LANES, 0
        for position in range(longest):
            here, before = position * tile, (position - 1) * tile
            for lane in range(LANES):
                token = firsts[members[lane]] + min(position, lengths[members[lane]] - 1)
                sources[lane] = token * size
                prefetch(emissions, upcoming[lane] + position * size)
            _turn(emissions, sources, size, work, here)
            peak = splat(never)
            for label in range(0, size, 4):  # Four labels at once, to hide latency.
                last = size - 1
                a, b, c, d = label, min(label + 1, last), min(label + 2, last), min(label + 3, last)
                one = two = three = four = splat(never)
                if not position:
                    one, two = splat(arriving[size, a]), splat(arriving[size, b])
                    three, four = splat(arriving[size, c]), splat(arriving[size, d])
                for n in range(count):
                    source = states[n]
                    lag = load(work, before + source * LANES, LANES, never)
                    one = maximum(lag + splat(arriving[a, source]), one)
                    two = maximum(lag + splat(arriving[b, source]), two)
                    three = maximum(lag + splat(arriving[c, source]), three)
                    four = maximum(lag + splat(arriving[d, source]), four)
                at = here + label * LANES
                for values in (one, two, three, four):  # Labels past the last one emit -inf.
                    values = values + load(work, at, LANES, never)
                    store(work, at, LANES, values)
                    valid &= above(splat(-never), values)
                    peak = maximum(values, peak)
                    at += LANES
            store(lanes, 0, LANES, peak)
            for lane in range(LANES):
                totals[lane] += lanes[lane] if position < lengths[members[lane]] else 0
            assured = splat(never)
            for state in range(size):
                lag = load(work, here + state * LANES, LANES, never) - peak
                store(work, here + state * LANES, LANES, lag)
                assured = maximum(lag + splat(bounds[0, state]), assured)
            count = 0
            for state in range(size):  # Drop a state that no lane can use.
                hope = load(work, here + state * LANES, LANES, never) + splat(bounds[1, state])
                states[count] = state
                count += above(assured, hope) != ALL_LANES

        for lane in range(LANES):
            sources[lane] = (size + 1) * width
            totals[lane] = totals[lane] if valid >> lane & 1 else np.nan
        for position in range(longest - 1, -1, -1):
            _turn(arriving, sources, size, work, spare)
            peak, choice = splat(never), splat(real(0))
            for state in range(size):
                values = load(work, position * tile + state * LANES, LANES, never)
                values = values + load(work, spare + state * LANES, LANES, never)
                choice = where_above(values, peak, splat(real(state)), choice)
                peak = maximum(values, peak)
            store(lanes, 0, LANES, choice)
            store(lanes, LANES, LANES, peak)
            for lane in range(LANES):
                sentence = members[lane]
                if position >= lengths[sentence]:
                    break
                if position == lengths[sentence] - 1:
                    scores[sentence] = totals[lane] + lanes[LANES + lane]
                label = int(lanes[lane]) if scores[sentence] > -np.inf else 0
                labels[firsts[sentence] + position], sources[lane] = label, label * width


@inlined
def _turn(table: Array, sources: Array, size: int, work: Array, at: int) -> None:
    """Copy 16 rows of `table`, from the flat indices `sources`, to `work[at:]` as (size, 16).

    Rows of -inf follow, at least up to a multiple of four.
    """
    never = table.dtype.type(-np.inf)
    for block in range(0, size, LANES):
        if size - block <= 4:  # Too few columns to pay for a whole tile.
            for column in range(block, block + 4):
                store(work, at + column * LANES, LANES, splat(never))
            for column in range(block, size):
                for lane in range(LANES):
                    cell = np.uint64(at + column * LANES + lane)
                    work.flat[cell] = table.flat[np.uint64(sources[lane] + column)]
            break
        for lane in range(LANES):
            row = load(table, sources[lane] + block, size - block, never)
            store(work, at + (block + lane) * LANES, LANES, row)
        transpose(work, at + block * LANES)
