"""Input features φ(x), and the two things done with them: gather and scatter.

Gather makes a part's core, `Σ_f φ_f · W[f]`, at each site. Scatter carries the core's gradient
back to the rows of `W`. Parts therefore never see sparse data.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from distrolearn.base.arrays import aligned
from distrolearn.base.types import FloatArray, IntArray
from distrolearn.core import gathering
from distrolearn.core.scattering import Addends, list_addends

_HIGHEST_NUMBER = np.iinfo(np.int32).max


class Gradient(NamedTuple):
    """The gradient of one parameter: `values` for its distinct `rows`, or for all if None."""

    values: FloatArray
    rows: IntArray | None = None

    def add_to(self, array: FloatArray) -> None:
        """Add it to an array that is shaped like the parameter."""
        if self.rows is None:
            array += self.values.reshape(array.shape)
        else:
            array[self.rows] += self.values.reshape(len(self.rows), *array.shape[1:])


Scatter = Callable[[FloatArray], Gradient]
"""From the gradient of a core (positions, width) to that of the weights."""


class Features(ABC):
    """A matrix of (positions, features), which an `Encoder` puts in a `Batch` for parts to read.

    Most encoders use `DenseFeatures` or `SparseFeatures`. Subclass this for a matrix that is
    cheaper to compute a minibatch at a time than to hold.
    """

    @abstractmethod
    def take(self, positions: IntArray | slice) -> "Features":
        """The rows at these positions."""

    @abstractmethod
    def gather(
        self, weights: FloatArray, dropout: float = 0, seed: int = 0
    ) -> tuple[FloatArray, Scatter]:
        """The product (positions, width) with weights (features, width), and its backward pass.

        Args:
            dropout: The share of entries to leave out. The rest grow to make up for them.
            seed: Decides which those are.
        """

    def at(self, positions: IntArray, anchors: IntArray) -> "Features":
        """The rows for a part's sites (sites, scope). By default, those of their anchors."""
        return self.take(anchors)

    def project(self, weights: FloatArray, memo: dict[str, Any]) -> FloatArray:
        """The product of `gather`, for prediction. Work may be kept in `memo` for the next call.

        The weights never change while their `memo` lasts.
        """
        core, _ = self.gather(weights)
        return core


@dataclass(slots=True)
class DenseFeatures(Features):
    """Features held as a plain array.

    The default learning rates suit rows whose length is about 1.

    Args:
        values: (positions, features).
    """

    values: FloatArray

    def take(self, positions: IntArray | slice) -> "DenseFeatures":
        return DenseFeatures(self.values[positions])

    def gather(
        self, weights: FloatArray, dropout: float = 0, seed: int = 0
    ) -> tuple[FloatArray, Scatter]:
        values = self.values.astype(weights.dtype, copy=bool(dropout))
        if dropout:
            values *= np.random.default_rng(seed).random(values.shape, np.float32) >= dropout
            values /= 1 - dropout

        def scatter(gradient: FloatArray) -> Gradient:
            return Gradient(values.T @ gradient)

        return values @ weights, scatter


class Bundles(NamedTuple):
    """Groups of features that occur together, such as all those of one word.

    Bundle `b` is `rows[starts[b] : starts[b + 1]]`, where -1 is a feature with no weights.
    `starts` is int64 and `rows` int32. `values` is float32 like `rows`, or empty for all ones.
    """

    starts: IntArray
    rows: IntArray
    values: FloatArray = np.empty(0, np.float32)


NO_BUNDLES = Bundles(np.zeros(1, np.int64), np.empty(0, np.int32))


@dataclass(slots=True)
class SparseScatter:
    """The `Scatter` of the features that dropout `kept`, for a core of this `shape`."""

    kept: Bundles
    scale: float
    shape: tuple[int, ...]

    def __call__(self, gradient: FloatArray) -> Gradient:
        return Gradient(*self.addends(gradient).summed())

    def addends(self, gradient: FloatArray) -> Addends:
        """The gradient of the weights, before it is summed by row."""
        self.check(gradient)
        return Addends(*list_addends(*self.kept, np.ascontiguousarray(gradient), self.scale))

    def check(self, gradient: FloatArray) -> None:
        """Kernels trust its shape, and a user's part may have made it."""
        if gradient.shape != self.shape:
            raise ValueError(f"the core's gradient is {gradient.shape}, not {self.shape}")


class _BatchSums(NamedTuple):
    """The summed weights of a batch's own bundles, and the common sums that they go with."""

    common: FloatArray
    own: FloatArray


@dataclass(slots=True)
class SparseFeatures(Features):
    """Features of which each position has only a few. Make them with `from_rows`.

    The constructor is for the built-in encoders: it takes a layout that may change, unchecked.
    """

    # Positions share bundles of features instead of repeating them.
    bundles: Bundles
    # (positions, slots) int32: the bundles of each position. Those of `common` are numbered first.
    members: IntArray
    # (positions, count) int32: further features of value 1, or -1.
    singles: IntArray
    # Bundles of ones that every batch shares, whose sums a trained model keeps.
    common: Bundles = NO_BUNDLES
    # By the weights' width. The pieces that `take` makes of one batch share these.
    _sums: dict[int, _BatchSums] | None = field(default=None, init=False, repr=False)
    # No feature has a higher number. Kernels read that row of the weights unchecked.
    _highest: int = field(default=-1, init=False, repr=False)

    @classmethod
    def from_rows(
        cls, starts: ArrayLike, rows: ArrayLike, values: ArrayLike | None = None
    ) -> "SparseFeatures":
        """From the three arrays of a CSR matrix: scipy's `indptr`, `indices` and `data`.

        Args:
            starts: (positions + 1,): position `p` has the entries `starts[p] : starts[p + 1]`.
            rows: (entries,): each feature's number, which is its row of the weights. -1 stands
                for a feature that training did not see.
            values: (entries,), or None if all are 1.
        """
        bundles = Bundles(  # Of copies, which stay as they were checked.
            np.array(starts, np.int64, order="C"),
            _as_feature_numbers(rows),
            NO_BUNDLES.values if values is None else np.ascontiguousarray(values, np.float32),
        )
        _check_rows(bundles, has_values=values is not None)
        return one_bundle_each(bundles, int(bundles.rows.max(initial=-1)) + 1)

    def take(self, positions: IntArray | slice) -> "SparseFeatures":
        if isinstance(positions, slice):
            members = self.members[positions]
            singles = self.singles[positions]
        else:  # Several times as fast as indexing.
            members = self.members.take(positions, 0)
            singles = self.singles.take(positions, 0)
        if self._sums is None:
            self._sums = {}
        taken = SparseFeatures(self.bundles, members, singles, self.common)
        taken._sums = self._sums
        taken._highest = self._highest
        return taken

    def gather(
        self, weights: FloatArray, dropout: float = 0, seed: int = 0
    ) -> tuple[FloatArray, Scatter]:
        check_width(self._highest + 1, weights)
        bundles = all_bundles(self)
        kept = gathering.expand(*bundles, self.members, self.singles, float(dropout), seed)
        scale = 1 / (1 - dropout)
        core = gathering.sum_bundles(*kept, weights, scale)
        return core, SparseScatter(Bundles(*kept), scale, core.shape)

    def project(self, weights: FloatArray, memo: dict[str, Any]) -> FloatArray:
        if self.common is NO_BUNDLES and self.members.shape[1]:
            core, _ = self.gather(weights)
            return core
        check_width(self._highest + 1, weights)
        if memo.get("common") is not self.common:
            memo["sums"] = aligned(gathering.sum_bundles(*self.common, weights))
            memo["common"] = self.common
        common_sums = memo["sums"]
        if self.bundles is NO_BUNDLES:
            own_sums = common_sums  # They are never read, but the kernel needs an array.
        else:
            own_sums = self._own_sums(weights, common_sums)
        core = np.empty((len(self.members), weights.shape[1]), weights.dtype)
        gathering.gather_sums(common_sums, own_sums, self.members, self.singles, weights, core)
        return core

    def _own_sums(self, weights: FloatArray, common_sums: FloatArray) -> FloatArray:
        """The summed weights of `bundles`, computed once for all the pieces of a batch."""
        if self._sums is None:
            return gathering.sum_bundles(*self.bundles, weights)
        width = weights.shape[1]
        kept = self._sums.get(width)
        if kept is None or kept.common is not common_sums:  # Or they are of other weights.
            kept = _BatchSums(common_sums, gathering.sum_bundles(*self.bundles, weights))
            self._sums[width] = kept
        return kept.own


def of_width(features: SparseFeatures, width: int) -> SparseFeatures:
    """The same features, now known to be numbered below `width`."""
    features._highest = width - 1  # noqa: SLF001
    return features


def check_width(width: int, weights: FloatArray) -> None:
    """Raise ValueError unless there is a row of weights for each of so many features."""
    if width > len(weights):
        raise ValueError(
            f"a feature is numbered {width - 1}, but the encoder's width is {len(weights)}: "
            "a model takes only the features that its own encoder makes"
        )


def one_bundle_each(bundles: Bundles, width: int) -> SparseFeatures:
    """The features in which each bundle is a position: `from_rows` without its checks."""
    count = len(bundles.starts) - 1
    members = np.arange(count, dtype=np.int32).reshape(count, 1)
    return of_width(SparseFeatures(bundles, members, np.empty((count, 0), np.int32)), width)


def all_bundles(features: SparseFeatures) -> Bundles:
    """The common bundles and then the batch's own, as `members` numbers them."""
    common = features.common
    own = features.bundles
    if common is NO_BUNDLES:
        return own
    return _end_to_end(common, own)


def with_another_bundle_each(features: SparseFeatures, more: Bundles, width: int) -> SparseFeatures:
    """The features, with the bundle of `more` that has each position's number added to it."""
    known = len(features.common.starts) - 1 + len(features.bundles.starts) - 1
    added = np.arange(known, known + len(features.members), dtype=np.int32)
    members = np.column_stack([features.members, added])
    bundles = _end_to_end(features.bundles, more)
    return of_width(SparseFeatures(bundles, members, features.singles, features.common), width)


def _end_to_end(first: Bundles, second: Bundles) -> Bundles:
    starts = np.concatenate([first.starts, second.starts[1:] + len(first.rows)])
    rows = np.concatenate([first.rows, second.rows])
    if not len(first.values) and not len(second.values):
        return Bundles(starts, rows)
    values = np.ones(len(rows), np.float32)
    values[: len(first.values)] = first.values
    values[len(rows) - len(second.values) :] = second.values
    return Bundles(starts, rows, values)


def _as_feature_numbers(rows: ArrayLike) -> IntArray:
    """Checked before they are narrowed to int32, which would wrap a large one around."""
    given = np.asarray(rows)
    if given.ndim != 1 or given.min(initial=0) < -1 or given.max(initial=0) > _HIGHEST_NUMBER:
        raise ValueError(
            "rows must be a flat array of feature numbers, each from 0 up or -1, and within int32"
        )
    return given.astype(np.int32)


def _check_rows(bundles: Bundles, has_values: bool) -> None:
    starts, rows, values = bundles
    if has_values and values.shape != rows.shape:
        raise ValueError(f"values has the shape {values.shape}, but rows has {rows.shape}")
    spans_rows = starts.ndim == 1 and len(starts) and starts[0] == 0 and starts[-1] == len(rows)
    if not spans_rows or (starts[1:] < starts[:-1]).any():
        raise ValueError(f"starts must rise from 0 to {len(rows)}, the length of rows")
