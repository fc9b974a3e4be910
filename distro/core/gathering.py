"""How `SparseFeatures` gathers. Weights are (features, width), and cores (positions, width).

A sparse matrix is passed as the `starts`, `rows` and `values` of `Bundles`.

Their time goes in waiting for memory, so they ask for rows ahead of need, and avoid branches that
cannot be predicted: a row of -1 reads row 0 and multiplies it by 0.
"""

import numpy as np

from distrolearn.base.compiling import in_place, inlined, kernel, phase, unsigned
from distrolearn.base.simd import LANES, load, prefetch, splat, store
from distrolearn.base.types import FloatArray, IntArray

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio: its multiples spread evenly.
# A shift and an odd multiplier that scramble a counter. Any change alters what a seed drops.
_MIXING_SHIFT = np.uint64(31)
_MIXER = np.uint64(0xD6E8FEB86659FD93)
_HALF = np.uint64(32)  # Of the bits of a uint64.
# Most of these are in the cache already, so it takes many to keep the memory busy.
_BUNDLES_AHEAD = 64
_NARROW_ROWS_AHEAD = 128
_WIDE_ROWS_AHEAD = 48
_POSITIONS_AHEAD = 6  # Each has some twenty rows to fetch, so a few hide the wait.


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
    firsts = np.empty(len(bundles), np.uint64)  # Unsigned, to spare the test for a negative index.
    stops = np.empty(len(bundles), np.uint64)
    for member, bundle in enumerate(bundles):
        firsts[member] = starts[bundle]
        stops[member] = starts[bundle + 1]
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
        for member in range(unsigned(position * slots), unsigned((position + 1) * slots)):
            later = min(member + unsigned(_BUNDLES_AHEAD), unsigned(len(bundles) - 1))
            prefetch(rows, firsts[later])
            prefetch(rows, stops[later])
            entry = firsts[member]
            while entry < stops[member]:  # LLVM would unroll a `for`, and bundles are short.
                kept_rows[count] = rows[entry]
                if len(values):
                    kept_values[count] = values[entry]
                draw += _GOLDEN
                count += _survives(draw, threshold)
                entry += unsigned(1)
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


def sum_bundles(
    starts: IntArray, rows: IntArray, values: FloatArray, weights: FloatArray, scale: float = 1.0
) -> FloatArray:
    """Sum the weights of each row of a CSR matrix, and multiply by `scale`: (bundles, width)."""
    shape = (len(starts) - 1, weights.shape[1])
    if len(weights) == 0:  # Not even row 0 is there to read.
        return np.zeros(shape, weights.dtype)
    sums = np.empty(shape, weights.dtype)  # A kernel takes a microsecond to return an array.
    fill_sums(starts, rows, values, weights, scale, sums)
    return sums


@in_place
def fill_sums(
    starts: IntArray,
    rows: IntArray,
    values: FloatArray,
    weights: FloatArray,
    scale: float,
    sums: FloatArray,
) -> None:
    """`sum_bundles`, for as many bundles as `sums` has rows. The weights must have a row."""
    width = weights.shape[1]
    real = weights.dtype.type
    last_entry = np.uint64(len(rows) - 1)
    ahead = np.uint64(_NARROW_ROWS_AHEAD if width <= LANES else _WIDE_ROWS_AHEAD)
    _prefetch_first(weights, rows, ahead)
    for bundle in range(len(sums)):
        for block in range(0, width, LANES):
            total = splat(real(0))
            for entry in range(np.uint64(starts[bundle]), np.uint64(starts[bundle + 1])):
                later = rows[min(entry + ahead, last_entry)]
                prefetch(weights, later * width + block)
                value = real(rows[entry] >= 0) * real(values[entry] if len(values) else 1)
                vector = load(weights, max(rows[entry], 0) * width + block, width - block, 0)
                total = total + vector * splat(value)
            store(sums, bundle * width + block, width - block, total * splat(real(scale)))


@phase
def _prefetch_first(weights: FloatArray, rows: IntArray, count: np.uint64) -> None:
    """Ask for the rows that no earlier step of a loop can. In one sentence they are the most."""
    entry = unsigned(0)
    while entry < min(count, unsigned(len(rows))):
        prefetch(weights, rows[entry] * weights.shape[1])
        entry += unsigned(1)


@in_place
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
    last = len(members) - 1
    for position in range(min(_POSITIONS_AHEAD, len(members))):
        _prefetch_first(weights, singles[position], unsigned(single_count))
    for position in range(len(members)):
        later = unsigned(min(position + _POSITIONS_AHEAD, last))
        for block in range(0, width, LANES):
            left = width - block
            total = splat(real(0))
            for slot in range(members.shape[1]):
                prefetch(common, members[later, slot] * width + block)
                bundle = members[position, slot]
                if bundle < len(common):
                    total = total + load(common, bundle * width + block, left, 0)
                else:
                    total = total + load(own, (bundle - len(common)) * width + block, left, 0)
            for single in range(single_count):
                prefetch(weights, singles[later, single] * width + block)
                # A third of all joins are unseen, so a branch would be mispredicted.
                row = singles[position, single]
                vector = load(weights, max(row, 0) * width + block, left, 0)
                total = total + vector * splat(real(row >= 0))
            store(core, position * width + block, left, total)
