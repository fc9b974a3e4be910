"""Sparse features held both by position and by feature, for many passes over the same batch.

The backward pass is then a product with the transpose. It sums each feature's gradient in a
register, where scattering would load and store a row for every entry.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from distrolearn.base.arrays import offsets_of, ranges
from distrolearn.base.compiling import in_place, phase, unsigned
from distrolearn.base.simd import LANES, Vector, load, prefetch, splat, store
from distrolearn.base.types import FloatArray, IntArray
from distrolearn.core import gathering
from distrolearn.core.features import (
    NO_BUNDLES,
    Bundles,
    Features,
    Scatter,
    SparseFeatures,
    SparseScatter,
    all_bundles,
    check_width,
)
from distrolearn.core.scattering import Addends

_ENTRIES_AHEAD = 32  # Enough to hide the wait for the last-level cache.


class TransposedFeatures(Features):
    """The same matrix as some `SparseFeatures`. It takes several passes to pay for making it.

    Args:
        block: How many positions to transpose together. Each frequent feature reads through all
            their gradients, so those should fit in the cache.
    """

    def __init__(self, features: SparseFeatures, block: int) -> None:
        self._features = features
        bundles = all_bundles(features)
        starts, rows, values = gathering.expand(
            *bundles, features.members, features.singles, 0.0, 0
        )
        known = rows >= 0
        starts = offsets_of(known.view(np.int8))[starts]
        rows = rows[known]
        values = values[known] if len(values) else values
        self._by_position = Bundles(starts, rows, values)
        self._width = int(rows.max(initial=-1)) + 1

        firsts = range(0, max(len(starts) - 1, 1), block)
        blocks = [_transposed(self._by_position, first, first + block) for first in firsts]
        self._rows, counts, positions, values = map(np.concatenate, zip(*blocks, strict=True))
        self._by_feature = Bundles(offsets_of(counts), positions, values)

    def take(self, positions: IntArray | slice) -> Features:
        return self._features.take(positions)

    def project(self, weights: FloatArray, memo: dict[str, Any]) -> FloatArray:
        return self._features.project(weights, memo)

    def gather(
        self, weights: FloatArray, dropout: float = 0, seed: int = 0
    ) -> tuple[FloatArray, Scatter]:
        if dropout:
            return self._features.gather(weights, dropout, seed)
        check_width(self._width, weights)
        core = _product(self._by_position, weights)
        return core, _TransposedScatter(self._by_feature, 1.0, core.shape, self._rows)


@dataclass(slots=True)
class _TransposedScatter(SparseScatter):
    """`kept` lists the positions of each of the features `rows`, which recur in each block."""

    rows: IntArray

    def addends(self, gradient: FloatArray) -> Addends:
        self.check(gradient)
        sources = np.arange(len(self.rows), dtype=np.int32)
        return Addends(self.rows, sources, NO_BUNDLES.values, _product(self.kept, gradient))


class _Block(NamedTuple):
    """Some `rows` (features,), their `counts`, and their `positions` and `values` end to end."""

    rows: IntArray
    counts: IntArray
    positions: IntArray
    values: FloatArray


def _transposed(matrix: Bundles, first: int, stop: int) -> _Block:
    """The entries of these positions, by feature."""
    starts = matrix.starts[first : stop + 1]
    entries = slice(starts[0], starts[-1])
    rows = matrix.rows[entries]
    values = matrix.values[entries]
    positions = np.arange(first, first + len(starts) - 1, dtype=np.int32).repeat(np.diff(starts))
    distinct, counts = np.unique(rows, return_counts=True)
    # Loops of equal length in a row let the processor foresee where each ends.
    by_count = np.argsort(counts, kind="stable")
    order = _entries_by_row(rows)[ranges(offsets_of(counts)[by_count], counts[by_count])]
    return _Block(
        distinct[by_count],
        counts[by_count],
        positions[order],
        values[order] if len(values) else values,
    )


def _entries_by_row(rows: IntArray) -> IntArray:
    """A stable `argsort`. Plain numbers sort many times as fast, so each carries its index."""
    tagged = rows.astype(np.int64) << 32 | np.arange(len(rows))
    tagged.sort()
    return tagged & (2**32 - 1)


def _product(matrix: Bundles, dense: FloatArray) -> FloatArray:
    """A CSR matrix with no row of -1, times `dense` (columns, width)."""
    sums = np.empty((len(matrix.starts) - 1, dense.shape[1]), dense.dtype)
    multiply = _multiply_narrow if dense.shape[1] <= LANES else _multiply_wide
    multiply(*matrix, np.ascontiguousarray(dense), sums)
    return sums


@in_place
def _multiply_narrow(
    starts: IntArray, rows: IntArray, values: FloatArray, dense: FloatArray, sums: FloatArray
) -> None:
    """For rows that fit in one vector."""
    width = dense.shape[1]
    real = dense.dtype.type
    for bundle in range(len(sums)):
        total = splat(real(0))
        entry = unsigned(starts[bundle])
        stop = unsigned(starts[bundle + 1])
        while entry < stop:
            prefetch(dense, _later_row(rows, entry) * width + width // 2)
            total = total + _term(rows, values, dense, entry, 0)
            entry += unsigned(1)
        store(sums, (bundle, 0), width, total)


@in_place
def _multiply_wide(
    starts: IntArray, rows: IntArray, values: FloatArray, dense: FloatArray, sums: FloatArray
) -> None:
    """For longer rows, two vectors at a time. The last overlaps its neighbour, to spare a mask."""
    width = dense.shape[1]
    real = dense.dtype.type
    for bundle in range(len(sums)):
        stop = unsigned(starts[bundle + 1])
        for block in range(0, width, 2 * LANES):
            left_at = min(block, width - LANES)
            right_at = min(block + LANES, width - LANES)
            left = right = splat(real(0))
            entry = unsigned(starts[bundle])
            while entry < stop:
                later = _later_row(rows, entry) * width
                prefetch(dense, later + left_at)
                prefetch(dense, later + left_at + LANES // 2)
                prefetch(dense, later + right_at + LANES - 1)
                left = left + _term(rows, values, dense, entry, left_at)
                right = right + _term(rows, values, dense, entry, right_at)
                entry += unsigned(1)
            store(sums, (bundle, left_at), LANES, left)
            store(sums, (bundle, right_at), LANES, right)


@phase
def _later_row(rows: IntArray, entry: int) -> int:
    row: int = rows[min(entry + unsigned(_ENTRIES_AHEAD), unsigned(len(rows) - 1))]
    return row


@phase
def _term(rows: IntArray, values: FloatArray, dense: FloatArray, entry: int, block: int) -> Vector:
    vector = load(dense, (unsigned(rows[entry]), block), dense.shape[1] - block, 0)
    return vector * splat(dense.dtype.type(values[entry])) if len(values) else vector
