"""The kernels behind `SparseFeatures`. Weights are (features, width), cores (positions, width).

A sparse matrix is passed as the `starts`, `rows` and `values` of `Bundles`.

Their time goes in waiting for memory, so they ask for rows ahead of need, and avoid branches that
cannot be predicted: a row of -1 reads row 0 and multiplies it by 0.
"""

import numpy as np

from distrolearn.base.compiling import inlined, kernel
from distrolearn.base.simd import AHEAD, LANES, load, prefetch, splat, store
from distrolearn.base.types import BoolArray, FloatArray, IntArray

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio: its multiples spread evenly.
# A shift and an odd multiplier that scramble a counter. Any change alters what a seed drops.
_MIXING_SHIFT = np.uint64(31)
_MIXER = np.uint64(0xD6E8FEB86659FD93)
_HALF = np.uint64(32)  # Of the bits of a uint64.
_ENTRIES_IN_A_CACHE_LINE = 16  # Of `rows`, which is int32.
_POSITIONS_AHEAD = 3  # Each has some twenty rows to fetch, so a few hide the wait.


@kernel
def expand(
    starts: IntArray,
    rows: IntArray,
    values: FloatArray,
    members: IntArray,
    singles: IntArray,
    dropout: float,
    seed: int,
) -> tuple[IntArray, IntArray, FloatArray]:
    """List each position's features that survive dropout, as the three arrays of a CSR matrix.

    The values are empty if all are 1.
    """
    bundles = members.ravel()
    room = singles.size + 1
    for bundle in bundles:
        room += starts[bundle + 1] - starts[bundle]
    kept_starts = np.zeros(len(members) + 1, np.int64)
    kept_rows = np.empty(room, np.int32)
    kept_values = np.ones(room if len(values) else 0, np.float32)

    threshold = np.uint64(dropout * 2.0**32) << _HALF  # That share of all uint64 lies below it.
    draw = np.uint64(seed) * _GOLDEN
    # Every entry is written, and one that is dropped is overwritten by the next. Rows of -1 stay,
    # since a count that waited for each row would make every load wait for the one before.
    count = np.uint64(0)
    slots = members.shape[1]
    for position in range(len(members)):
        for member in range(position * slots, (position + 1) * slots):
            later = starts[bundles[min(member + AHEAD, len(bundles) - 1)]]
            prefetch(rows, later)
            prefetch(rows, later + _ENTRIES_IN_A_CACHE_LINE)
            bundle = bundles[member]
            # An unsigned index spares numba's test for a negative one.
            for entry in range(np.uint64(starts[bundle]), np.uint64(starts[bundle + 1])):
                kept_rows[count] = rows[entry]
                if len(values):
                    kept_values[count] = values[entry]
                draw += _GOLDEN
                count += _survives(draw, threshold)
        for single in range(singles.shape[1]):
            kept_rows[count] = singles[position, single]
            if len(values):
                kept_values[count] = 1
            draw += _GOLDEN
            count += _survives(draw, threshold)
        kept_starts[position + 1] = count
    return kept_starts, kept_rows[:count], kept_values[:count]


@inlined
def _survives(draw: np.uint64, threshold: np.uint64) -> np.uint64:
    """1 if the random number that `draw` scrambles to reaches the threshold, and otherwise 0."""
    scrambled = (draw ^ draw >> _MIXING_SHIFT) * _MIXER
    return np.uint64(scrambled >= threshold)


@kernel
def scatter(
    starts: IntArray, rows: IntArray, values: FloatArray, gradient: FloatArray
) -> tuple[FloatArray, IntArray]:
    """Sum the core's gradient for each feature: values (touched, width) and rows (touched,)."""
    width = gradient.shape[1]
    real = gradient.dtype.type
    active, entries = _active_positions(starts, gradient)
    touched = np.empty(entries, np.int32)
    sums = np.empty((entries, width), gradient.dtype)
    # A hash table, at most half full, from a row to its place in `touched` and `sums`.
    size = 2
    while size < 2 * entries:
        size *= 2
    places = np.full(size, -1, np.int32)

    count = 0
    for position in range(len(gradient)):
        if not active[position]:
            continue
        for entry in range(starts[position], starts[position + 1]):
            row = rows[entry]
            if row < 0:
                continue

            # Find the row's place, or give it the next.
            slot = np.int64((np.uint64(row) * _GOLDEN) >> _HALF) & (size - 1)
            while places[slot] >= 0 and touched[places[slot]] != row:
                slot = (slot + 1) & (size - 1)
            is_new = places[slot] < 0
            if is_new:
                places[slot] = count
                touched[count] = row
                count += 1

            # Add the position's gradient there.
            value = splat(real(values[entry] if len(values) else 1))
            for block in range(0, width, LANES):
                target = places[slot] * width + block
                total = load(gradient, position * width + block, width - block, 0) * value
                if not is_new:
                    total = total + load(sums, target, width - block, 0)
                store(sums, target, width - block, total)
    return sums[:count], touched[:count]


@inlined
def _active_positions(starts: IntArray, gradient: FloatArray) -> tuple[BoolArray, int]:
    """Which positions have any gradient, and their count of entries. A hinge leaves most none."""
    active = np.zeros(len(gradient), np.bool_)
    entries = 0
    for position in range(len(gradient)):
        nonzero = False
        for column in range(gradient.shape[1]):
            nonzero |= gradient[position, column] != 0
        active[position] = nonzero
        entries += starts[position + 1] - starts[position] if nonzero else 0
    return active, entries


def sum_bundles(
    starts: IntArray, rows: IntArray, values: FloatArray, weights: FloatArray
) -> FloatArray:
    """Sum the weights of each row of a CSR matrix: (bundles, width)."""
    shape = (len(starts) - 1, weights.shape[1])
    if len(weights) == 0:  # Not even row 0 is there to read.
        return np.zeros(shape, weights.dtype)
    sums = np.empty(shape, weights.dtype)  # A kernel takes a microsecond to return an array.
    _sum_bundles(starts, rows, values, weights, sums)
    return sums


@kernel
def _sum_bundles(
    starts: IntArray, rows: IntArray, values: FloatArray, weights: FloatArray, sums: FloatArray
) -> None:
    width = weights.shape[1]
    real = weights.dtype.type
    last_entry = np.uint64(len(rows) - 1)
    for bundle in range(len(sums)):
        for block in range(0, width, LANES):
            total = splat(real(0))
            for entry in range(np.uint64(starts[bundle]), np.uint64(starts[bundle + 1])):
                later = rows[min(entry + np.uint64(AHEAD), last_entry)]
                prefetch(weights, max(later, 0) * width + block)
                value = real(rows[entry] >= 0) * real(values[entry] if len(values) else 1)
                vector = load(weights, max(rows[entry], 0) * width + block, width - block, 0)
                total = total + vector * splat(value)
            store(sums, bundle * width + block, width - block, total)


@kernel
def gather_sums(
    common: FloatArray,
    own: FloatArray,
    members: IntArray,
    singles: IntArray,
    weights: FloatArray,
    core: FloatArray,
) -> None:
    """Fill `core` from the summed weights of the common bundles and of the batch's own."""
    width = weights.shape[1]
    real = weights.dtype.type
    single_count = singles.shape[1] if len(weights) else 0  # With no row 0, there is none to read.
    for position in range(len(members)):
        later = min(position + _POSITIONS_AHEAD, len(members) - 1)
        for block in range(0, width, LANES):
            left = width - block
            total = splat(real(0))
            for slot in range(members.shape[1]):
                prefetch(common, min(members[later, slot], len(common)) * width + block)
                bundle = members[position, slot]
                if bundle < len(common):
                    total = total + load(common, bundle * width + block, left, 0)
                else:
                    total = total + load(own, (bundle - len(common)) * width + block, left, 0)
            for single in range(single_count):
                prefetch(weights, max(singles[later, single], 0) * width + block)
                # Half of all word pairs are unseen, so a branch would be mispredicted.
                row = singles[position, single]
                vector = load(weights, max(row, 0) * width + block, left, 0)
                total = total + vector * splat(real(row >= 0))
            store(core, position * width + block, left, total)
