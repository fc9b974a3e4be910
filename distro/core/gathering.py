"""The kernels behind `SparseFeatures`. Weights are (features, width), cores (positions, width).

Their time goes in waiting for memory, so they ask for rows ahead of need, and avoid branches that
cannot be predicted.
"""

import numpy as np

from distrolearn.base.compiling import kernel
from distrolearn.base.simd import AHEAD, LANES, load, prefetch, splat, store
from distrolearn.base.types import Array

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_MIXER = np.uint64(0xD6E8FEB86659FD93)


@kernel
def expand(
    starts: Array,
    rows: Array,
    values: Array,
    members: Array,
    singles: Array,
    dropout: float,
    seed: int,
) -> tuple[Array, Array, Array]:
    """List each position's features that survive dropout, as the three arrays of a CSR matrix.

    The values are empty if all are 1.
    """
    room, bundles = singles.size + 1, members.ravel()
    for bundle in bundles:
        room += starts[bundle + 1] - starts[bundle]
    bounds, kept = np.zeros(len(members) + 1, np.int64), np.empty(room, np.int32)
    amounts = np.ones(room if len(values) else 0, np.float32)
    threshold = np.uint64(dropout * 2.0**32) << np.uint64(32)
    draw, count = np.uint64(seed) * _GOLDEN, np.uint64(0)
    for site in range(len(members)):
        for slot in range(site * members.shape[1], (site + 1) * members.shape[1]):
            later = starts[bundles[min(slot + AHEAD, len(bundles) - 1)]]
            prefetch(rows, later)
            prefetch(rows, later + 16)
            first, last = starts[bundles[slot]], starts[bundles[slot] + 1]
            for entry in range(np.uint64(first), np.uint64(last)):
                draw += _GOLDEN
                kept[count] = rows[entry]
                if len(values):
                    amounts[count] = values[entry]
                # An entry that is dropped is overwritten by the next. Rows of -1 stay, since a
                # count that waited for each row would make every load wait for the one before.
                count += np.uint64((draw ^ draw >> np.uint64(31)) * _MIXER >= threshold)
        for slot in range(singles.shape[1]):
            draw += _GOLDEN
            kept[count] = singles[site, slot]
            if len(values):
                amounts[count] = 1
            count += np.uint64((draw ^ draw >> np.uint64(31)) * _MIXER >= threshold)
        bounds[site + 1] = count
    return bounds, kept[:count], amounts[:count]


@kernel
def scatter(starts: Array, rows: Array, values: Array, gradient: Array) -> tuple[Array, Array]:
    """Sum the core's gradient for each feature: values (touched, width) and rows (touched,)."""
    positions, width = gradient.shape
    # A hinge leaves most positions with no gradient at all.
    active, entries = np.zeros(positions, np.bool_), 0
    for site in range(positions):
        nonzero = False
        for column in range(width):
            nonzero |= gradient[site, column] != 0
        active[site] = nonzero
        entries += nonzero * (starts[site + 1] - starts[site])
    size = 2
    while size < 2 * entries:
        size *= 2
    places = np.full(size, -1, np.int32)  # A hash table from a row to its place in the result.
    touched, sums = np.empty(entries, np.int32), np.empty((entries, width), gradient.dtype)
    real, count = gradient.dtype.type, 0
    for site in range(positions):
        for entry in range(starts[site], starts[site + 1] if active[site] else 0):
            if rows[entry] < 0:
                continue
            slot = np.int64((np.uint64(rows[entry]) * _GOLDEN) >> np.uint64(32)) & (size - 1)
            while places[slot] >= 0 and touched[places[slot]] != rows[entry]:
                slot = (slot + 1) & (size - 1)
            new = places[slot] < 0
            if new:
                places[slot], touched[count] = count, rows[entry]
                count += 1
            amount = splat(real(values[entry] if len(values) else 1))
            for lane in range(0, width, LANES):
                place = places[slot] * width + lane
                step = load(gradient, site * width + lane, width - lane, 0) * amount
                if not new:
                    step = step + load(sums, place, width - lane, 0)
                store(sums, place, width - lane, step)
    return sums[:count], touched[:count]


@kernel
def count_uses(starts: Array, rows: Array, members: Array, singles: Array, count: int) -> Array:
    """(2, features): how often each occurs in a position's bundles, and among its singles."""
    uses, totals = np.zeros(len(starts) - 1, np.int32), np.zeros((2, count + 1), np.int32)
    for bundle in members.ravel():
        uses[bundle] += 1
    for bundle in range(len(uses)):
        for entry in range(starts[bundle], starts[bundle + 1]):
            totals[0, rows[entry] + 1] += uses[bundle]
    for row in singles.ravel():
        totals[1, row + 1] += 1
    return totals[:, 1:]


@kernel
def sum_bundles(starts: Array, rows: Array, values: Array, weights: Array) -> Array:
    """Sum the weights of each row of a CSR matrix: (bundles, width)."""
    width, real, last = weights.shape[1], weights.dtype.type, np.uint64(len(rows) - 1)
    sums = np.zeros((len(starts) - 1, width), weights.dtype)
    for bundle in range(len(sums) if len(weights) else 0):
        for lane in range(0, width, LANES):
            total = splat(real(0))
            for entry in range(np.uint64(starts[bundle]), np.uint64(starts[bundle + 1])):
                prefetch(weights, max(rows[min(entry + np.uint64(AHEAD), last)], 0) * width + lane)
                amount = real(rows[entry] >= 0) * real(values[entry] if len(values) else 1)
                row = load(weights, max(rows[entry], 0) * width + lane, width - lane, 0)
                total = total + row * splat(amount)
            store(sums, bundle * width + lane, width - lane, total)
    return sums


@kernel
def gather_sums(
    sums: Array, fresh: Array, members: Array, singles: Array, weights: Array, core: Array
) -> None:
    """Fill `core` from the sums of the common bundles and of the batch's own."""
    width, real = weights.shape[1], weights.dtype.type
    for site in range(len(members)):
        later = min(site + 3, len(members) - 1)
        for lane in range(0, width, LANES):
            total = splat(real(0))
            for slot in range(members.shape[1]):
                bundle = members[site, slot]
                prefetch(sums, min(members[later, slot], len(sums)) * width + lane)
                if bundle < len(sums):
                    total = total + load(sums, bundle * width + lane, width - lane, 0)
                else:
                    total = total + load(
                        fresh, (bundle - len(sums)) * width + lane, width - lane, 0
                    )
            for slot in range(singles.shape[1] if len(weights) else 0):
                prefetch(weights, max(singles[later, slot], 0) * width + lane)
                # Half of all word pairs are unseen, so a branch would be mispredicted.
                row = load(weights, max(singles[site, slot], 0) * width + lane, width - lane, 0)
                total = total + row * splat(real(singles[site, slot] >= 0))
            store(core, site * width + lane, width - lane, total)
