"""How `SparseFeatures` carries the gradient of a core back to the rows of its weights.

It takes two steps. Each piece of a minibatch lists its `Addends`, and then those of all pieces
are summed by row. Threads can share the first step by pieces, and the second by rows.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from distrolearn.base.compiling import in_place, inlined, kernel, unsigned
from distrolearn.base.simd import LANES, full_like, load, nonzero_lanes, prefetch, splat, store
from distrolearn.base.types import FloatArray, IntArray

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio: its multiples spread evenly.
_HALF = np.uint64(32)  # Of the bits of a uint64.
_ADDENDS_AHEAD = 32
_BAND_BITS = 4  # Sixteen rows fill whole cache lines, so no two threads write to the same one.


class Addends(NamedTuple):
    """A sparse gradient before it is summed: `rows[i]` gains `factors[i] · vectors[sources[i]]`.

    Attributes:
        rows, sources: (addends,) int32. A row may come many times.
        factors: (addends,) float32, or empty for all ones.
        vectors: (count, width).
    """

    rows: IntArray
    sources: IntArray
    factors: FloatArray
    vectors: FloatArray

    @classmethod
    def joined(cls, pieces: Sequence["Addends"]) -> "Addends":
        """Those of several pieces, end to end."""
        if len(pieces) == 1:
            return pieces[0]
        sources = []
        first = 0
        for piece in pieces:
            sources.append(piece.sources + first)
            first += len(piece.vectors)
        factors = [piece.factors for piece in pieces]
        if any(map(len, factors)):
            factors = [_all_factors(piece) for piece in pieces]
        return cls(
            np.concatenate([piece.rows for piece in pieces]),
            np.concatenate(sources),
            np.concatenate(factors),
            np.concatenate([piece.vectors for piece in pieces]),
        )

    def summed(self, stripe: int = 0, stripes: int = 1) -> tuple[FloatArray, IntArray]:
        """The sums (touched, width) and their rows (touched,), in one of so many stripes of rows.

        Each row's addends are summed in order, so its bits do not depend on the stripes.
        """
        return scatter(*self, stripe, stripes)


def _all_factors(addends: Addends) -> FloatArray:
    return addends.factors if len(addends.factors) else np.ones(len(addends.rows), np.float32)


@kernel
def list_addends(
    starts: IntArray, rows: IntArray, values: FloatArray, gradient: FloatArray, scale: float
) -> tuple[IntArray, IntArray, FloatArray, FloatArray]:
    """The `Addends` that a CSR matrix makes of `scale` times its core's gradient."""
    width = gradient.shape[1]

    # Find the positions that have any gradient. A hinge or a tolerance leaves most with none.
    active = np.empty(len(gradient), np.int64)
    count = 0
    room = 0
    for position in range(len(gradient)):
        nonzero = 0
        for block in range(0, width, LANES):
            nonzero |= nonzero_lanes(load(gradient, position * width + block, width - block, 0))
        active[count] = position
        count += nonzero != 0
        room += starts[position + 1] - starts[position] if nonzero else 0

    vectors = np.empty((count, width), gradient.dtype)
    listed_rows = np.empty(room, np.int32)
    sources = np.empty(room, np.int32)
    factors = np.empty(room if len(values) else 0, np.float32)
    listed = unsigned(0)
    for source in range(count):
        position = active[source]
        for block in range(0, width, LANES):
            slopes = load(gradient, position * width + block, width - block, 0)
            store(
                vectors, source * width + block, width - block, slopes * full_like(gradient, scale)
            )
        for entry in range(unsigned(starts[position]), unsigned(starts[position + 1])):
            listed_rows[listed] = rows[entry]
            sources[listed] = source
            if len(values):
                factors[listed] = values[entry]
            listed += unsigned(rows[entry] >= 0)  # Else the next entry overwrites this one.
    return listed_rows[:listed], sources[:listed], factors[:listed], vectors


@kernel
def scatter(
    rows: IntArray,
    sources: IntArray,
    factors: FloatArray,
    vectors: FloatArray,
    stripe: int,
    stripes: int,
) -> tuple[FloatArray, IntArray]:
    """`Addends.summed`. Whether a row is new cannot be predicted, so no branch asks that."""
    width = vectors.shape[1]
    real = vectors.dtype.type

    # Choose the addends of this stripe.
    chosen = np.empty(len(rows), np.uint32)
    count = 0
    for addend in range(len(rows)):
        chosen[unsigned(count)] = addend
        count += _stripe_of(rows[addend], stripes) == stripe

    # Give each row a place, from 1, by way of a hash table that is at most half full.
    size = 2
    while size < 2 * count:
        size *= 2
    mask = unsigned(size - 1)
    table = np.zeros(size, np.uint32)
    touched = np.empty(count + 2, np.int32)
    earlier = np.empty(count, np.uint32)  # The place of the sum so far, or 0 if there is none.
    places = np.empty(count, np.uint32)
    next_place = unsigned(1)
    for index in range(count):
        row = rows[chosen[index]]
        touched[0] = row  # So an empty slot ends the probing, as the row's own does.
        slot = (unsigned(row) * _GOLDEN) >> _HALF & mask
        while touched[table[slot]] != row:
            slot = (slot + unsigned(1)) & mask
        is_new = unsigned(table[slot] == 0)
        earlier[index] = table[slot]
        table[slot] += is_new * next_place
        places[index] = table[slot]
        touched[next_place] = row
        next_place += is_new

    # Add. Place 0 holds zeros.
    sums = np.empty((np.int64(next_place), width), vectors.dtype)
    for column in range(width):
        sums[0, column] = 0
    for index in range(count):
        source = unsigned(sources[chosen[index]])
        factor = real(factors[chosen[index]] if len(factors) else 1)
        if width == 1:  # Masked vectors would make each row wait for its neighbour.
            sums[places[index], 0] = sums[earlier[index], 0] + factor * vectors[source, 0]
            continue
        for block in range(0, width, LANES):
            total = load(sums, (earlier[index], block), width - block, 0)
            total = total + splat(factor) * load(vectors, (source, block), width - block, 0)
            store(sums, (places[index], block), width - block, total)
    return sums[1:], touched[1:next_place]


@in_place
def add_addends(
    rows: IntArray, sources: IntArray, factors: FloatArray, vectors: FloatArray, total: FloatArray
) -> None:
    """Add `Addends` to `total` (features, width), which spares finding the rows that they touch."""
    width = vectors.shape[1]
    real = vectors.dtype.type
    last = unsigned(len(rows) - 1)
    for addend in range(unsigned(len(rows))):
        row = unsigned(rows[addend])
        source = unsigned(sources[addend])
        later = rows[min(addend + unsigned(_ADDENDS_AHEAD), last)]
        factor = splat(real(factors[addend] if len(factors) else 1))
        for block in range(0, width, LANES):
            prefetch(total, later * width + block)
            added = factor * load(vectors, (source, block), width - block, 0)
            sums = load(total, (row, block), width - block, 0) + added
            store(total, (row, block), width - block, sums)


@inlined
def _stripe_of(row: int, stripes: int) -> int:
    """A hash of the row's band, scaled to the stripes, which is cheaper than a remainder."""
    fraction = (unsigned(row >> _BAND_BITS) * _GOLDEN) >> _HALF
    return np.int64((fraction * unsigned(stripes)) >> _HALF)  # type: ignore[return-value]
