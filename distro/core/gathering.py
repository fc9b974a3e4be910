"""The kernels behind `SparseFeatures`.

`sites` is the tuple (starts, rows, values, members, singles, dropout, seed). Weights are
(features, width), and cores (positions, width).
"""

from typing import Any

import numpy as np

from distrolearn.inference.compiling import Array, inlined, kernel
from distrolearn.inference.lanes import LANES, load, splat, store

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_MIXER = np.uint64(0xD6E8FEB86659FD93)


@inlined
def _count(sites: Any, site: int) -> int:
    starts, _, _, members, singles, _, _ = sites
    count: int = singles.shape[1]
    for slot in range(members.shape[1]):
        count += starts[members[site, slot] + 1] - starts[members[site, slot]]
    return count


@inlined
def _collect(sites: Any, site: int, kept: Array, amounts: Array) -> int:
    """List a site's features that survive dropout, and return their number.

    The draw depends on the seed and the site alone, so scatter repeats what gather saw.
    """
    starts, rows, values, members, singles, dropout, seed = sites
    draw = (np.uint64(seed) + np.uint64(site)) * _GOLDEN
    draw = (draw ^ (draw >> np.uint64(32))) * _MIXER
    # Stepping by a random odd number is as good as fresh draws here, and needs no multiplier.
    stride = ((draw ^ (draw >> np.uint64(29))) * _GOLDEN) | np.uint64(1)
    threshold = np.uint64(dropout * 2.0**32) << np.uint64(32)
    count = np.uint64(0)
    for slot in range(members.shape[1]):
        bundle = np.uint64(members[site, slot])
        for entry in range(np.uint64(starts[bundle]), np.uint64(starts[bundle + np.uint64(1)])):
            draw = draw * _MIXER + stride
            kept[count] = rows[entry]
            if len(values):
                amounts[count] = values[entry]
            # A random branch costs more than writing an entry that the next one replaces.
            count += np.uint64((draw >= threshold) & (rows[entry] >= 0))
    for slot in range(singles.shape[1]):
        draw = draw * _MIXER + stride
        kept[count], amounts[count] = singles[site, slot], 1
        count += np.uint64((draw >= threshold) & (singles[site, slot] >= 0))
    return np.int64(count)  # type: ignore[return-value]


@kernel
def gather(sites: Any, weights: Array) -> Array:
    """Sum the weights of each position's features."""
    positions, width = len(sites[3]), weights.shape[1]
    core = np.empty((positions, width), weights.dtype)
    longest = 0
    for site in range(positions):
        longest = max(longest, _count(sites, site))
    kept, amounts = np.empty(longest, np.int32), np.ones(longest, weights.dtype)
    real = weights.dtype.type
    zero, scale = splat(real(0)), splat(real(1 / (1 - sites[5])))
    for site in range(positions):
        count = _collect(sites, site, kept, amounts)
        for lane in range(0, width, LANES):
            total = zero
            for entry in range(count):
                row = load(weights, kept[entry] * width + lane, width - lane, 0)
                total = total + row * splat(amounts[entry])
            store(core, site * width + lane, width - lane, total * scale)
    return core


@kernel
def scatter(sites: Any, gradient: Array) -> tuple[Array, Array]:
    """Sum the core's gradient for each feature: values (touched, width) and rows (touched,)."""
    positions, width = gradient.shape
    # A hinge leaves most positions with no gradient at all.
    active, entries, longest = np.zeros(positions, np.bool_), 0, 0
    for site in range(positions):
        nonzero = False
        for column in range(width):
            nonzero |= gradient[site, column] != 0
        if nonzero:
            count = _count(sites, site)
            active[site], entries, longest = True, entries + count, max(longest, count)
    size = 2
    while size < 2 * entries:
        size *= 2
    places = np.full(size, -1, np.int32)  # A hash table from a row to its place in the result.
    rows, values = np.empty(entries, np.int32), np.empty((entries, width), gradient.dtype)
    kept, amounts = np.empty(longest, np.int32), np.ones(longest, gradient.dtype)
    real, touched = gradient.dtype.type, 0
    for site in range(positions):
        if not active[site]:
            continue
        for entry in range(_collect(sites, site, kept, amounts)):
            slot = np.int64((np.uint64(kept[entry]) * _GOLDEN) >> np.uint64(32)) & (size - 1)
            while places[slot] >= 0 and rows[places[slot]] != kept[entry]:
                slot = (slot + 1) & (size - 1)
            new = places[slot] < 0
            if new:
                places[slot], rows[touched] = touched, kept[entry]
                touched += 1
            amount = splat(real(amounts[entry] / (1 - sites[5])))
            for lane in range(0, width, LANES):
                place = places[slot] * width + lane
                step = load(gradient, site * width + lane, width - lane, 0) * amount
                if not new:
                    step = step + load(values, place, width - lane, 0)
                store(values, place, width - lane, step)
    return values[:touched], rows[:touched]


@kernel
def sum_bundles(starts: Array, rows: Array, values: Array, weights: Array) -> Array:
    """Sum the weights of each bundle: (bundles, width)."""
    width, real = weights.shape[1], weights.dtype.type
    sums = np.zeros((len(starts) - 1, width), weights.dtype)
    for bundle in range(len(sums) if len(weights) else 0):
        for lane in range(0, width, LANES):
            total = splat(real(0))
            for entry in range(starts[bundle], starts[bundle + 1]):
                amount = real(rows[entry] >= 0) * real(values[entry] if len(values) else 1)
                row = load(weights, max(rows[entry], 0) * width + lane, width - lane, 0)
                total = total + row * splat(amount)
            store(sums, bundle * width + lane, width - lane, total)
    return sums


@kernel
def gather_sums(sums: Array, fresh: Array, members: Array, singles: Array, weights: Array) -> Array:
    """Gather from the sums of the common bundles and of the batch's own."""
    width, real = weights.shape[1], weights.dtype.type
    core = np.empty((len(members), width), weights.dtype)
    for site in range(len(members)):
        for lane in range(0, width, LANES):
            total = splat(real(0))
            for slot in range(members.shape[1]):
                bundle = members[site, slot]
                if bundle < len(sums):
                    total = total + load(sums, bundle * width + lane, width - lane, 0)
                else:
                    total = total + load(
                        fresh, (bundle - len(sums)) * width + lane, width - lane, 0
                    )
            for slot in range(singles.shape[1] if len(weights) else 0):
                # Half of all word pairs are unseen, so a branch would be mispredicted.
                row = load(weights, max(singles[site, slot], 0) * width + lane, width - lane, 0)
                total = total + row * splat(real(singles[site, slot] >= 0))
            store(core, site * width + lane, width - lane, total)
    return core
