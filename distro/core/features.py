"""Input features φ(x), and the two things done with them: gather and scatter.

Gather makes a part's core, `Σ_f φ_f · W[f]`, at each site. Scatter carries the core's gradient
back to the rows of `W`. Parts therefore never see sparse data.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from distrolearn.base.arrays import aligned
from distrolearn.base.types import Array
from distrolearn.core import gathering


class Gradient(NamedTuple):
    """The gradient of one parameter: `values` for its distinct `rows`, or for all if None."""

    values: Array
    rows: Array | None = None


Scatter = Callable[[Array], Gradient]


class Features(ABC):
    """A matrix of (positions, features)."""

    @abstractmethod
    def take(self, positions: Array | slice) -> "Features":
        """The rows at these positions."""

    @abstractmethod
    def gather(self, weights: Array, dropout: float = 0, seed: int = 0) -> tuple[Array, Scatter]:
        """The product (positions, width) with weights (features, width), and its backward pass."""

    def at(self, positions: Array, anchors: Array) -> "Features":
        """The rows for a part's sites (sites, scope). By default, those of their anchors."""
        return self.take(anchors)

    def project(self, weights: Array, memo: dict[str, Any]) -> Array:
        """Gather for weights that never change. `memo` lasts as long as they do."""
        return self.gather(weights)[0]


@dataclass(slots=True)
class DenseFeatures(Features):
    """Features held as a plain array, `values` (positions, features)."""

    values: Array

    def take(self, positions: Array | slice) -> "DenseFeatures":
        return DenseFeatures(self.values[positions])

    def gather(self, weights: Array, dropout: float = 0, seed: int = 0) -> tuple[Array, Scatter]:
        values = self.values.astype(weights.dtype, copy=bool(dropout))
        if dropout:
            values *= np.random.default_rng(seed).random(values.shape, np.float32) >= dropout
            values /= 1 - dropout
        return values @ weights, lambda gradient: Gradient(values.T @ gradient)


class Bundles(NamedTuple):
    """Groups of features that occur together, such as all those of one word.

    Bundle `b` is `rows[starts[b] : starts[b + 1]]`, where -1 is a feature with no weights.
    `starts` is int64 and `rows` int32. `values` is float32 like `rows`, or empty for all ones.
    """

    starts: Array
    rows: Array
    values: Array = np.empty(0, np.float32)


NO_BUNDLES = Bundles(np.zeros(1, np.int64), np.empty(0, np.int32))


@dataclass(slots=True)
class SparseFeatures(Features):
    """Sparse features, in which positions share bundles instead of repeating them.

    Attributes:
        members: (positions, slots) int32, the bundles of each position. Those of `common` are
            numbered first, then those of `bundles`.
        singles: (positions, count) int32, further features of value 1, or -1.
        common: Bundles of ones that every batch shares, whose sums a trained model keeps.
    """

    bundles: Bundles
    members: Array
    singles: Array
    common: Bundles = NO_BUNDLES
    _sums: dict[int, tuple[Array, Array]] | None = None  # Shared by the parts of one batch.

    @classmethod
    def from_rows(cls, starts: Array, rows: Array, values: Array | None = None) -> "SparseFeatures":
        """From the three arrays of a CSR matrix: each position is its own bundle."""
        bundles = Bundles(
            np.ascontiguousarray(starts, np.int64),
            np.ascontiguousarray(rows, np.int32),
            NO_BUNDLES.values if values is None else np.ascontiguousarray(values, np.float32),
        )
        count = len(starts) - 1
        members = np.arange(count, dtype=np.int32).reshape(count, 1)
        return cls(bundles, members, np.empty((count, 0), np.int32))

    def take(self, positions: Array | slice) -> "SparseFeatures":
        if isinstance(positions, slice):
            members, singles = self.members[positions], self.singles[positions]
        else:  # Several times as fast as indexing.
            members, singles = self.members.take(positions, 0), self.singles.take(positions, 0)
        if self._sums is None:
            self._sums = {}
        return SparseFeatures(self.bundles, members, singles, self.common, self._sums)

    def gather(self, weights: Array, dropout: float = 0, seed: int = 0) -> tuple[Array, Scatter]:
        kept = gathering.expand(
            *self._all_bundles(), self.members, self.singles, float(dropout), seed
        )
        scale = 1 / (1 - dropout)
        core = gathering.sum_bundles(*kept, weights)
        core *= scale
        return core, lambda gradient: Gradient(*gathering.scatter(*kept, gradient * scale))

    def project(self, weights: Array, memo: dict[str, Any]) -> Array:
        if self.common is NO_BUNDLES:
            return self.gather(weights)[0]
        if memo.get("common") is not self.common:
            memo["sums"] = aligned(gathering.sum_bundles(*self.common, weights))
            memo["common"] = self.common
        sums = fresh = memo["sums"]
        if self.bundles is not NO_BUNDLES:
            owner, fresh = (self._sums or {}).get(weights.shape[1], (None, sums))
            if owner is not sums:
                fresh = gathering.sum_bundles(*self.bundles, weights)
                if self._sums is not None:
                    self._sums[weights.shape[1]] = sums, fresh
        core = np.empty((len(self.members), weights.shape[1]), weights.dtype)
        gathering.gather_sums(sums, fresh, self.members, self.singles, weights, core)
        return core

    def uses(self, width: int) -> Array:
        """(2, width): how often each feature occurs in bundles, and as a single."""
        return gathering.count_uses(*self._all_bundles()[:2], self.members, self.singles, width)

    def _all_bundles(self) -> Bundles:
        if self.common is NO_BUNDLES:
            return self.bundles
        starts = np.concatenate([self.common.starts, self.bundles.starts[1:]])
        starts[len(self.common.starts) :] += len(self.common.rows)
        return Bundles(starts, np.concatenate([self.common.rows, self.bundles.rows]))
