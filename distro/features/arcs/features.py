"""Features of arcs and sibling pairs, hashed a batch at a time and never all held at once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from distrolearn.base.types import FloatArray, IntArray, Keys
from distrolearn.core.bound_part import Dropout
from distrolearn.core.features import (
    NO_BUNDLES,
    Bundles,
    Features,
    Gradient,
    Scatter,
    SparseFeatures,
    SparseScatter,
    check_width,
)
from distrolearn.features.arcs.keys import (
    NO_KEY,
    Plan,
    fold_sites,
    hash_sites,
    make_plan,
    sum_folded,
)
from distrolearn.features.arcs.nodes import Nodes
from distrolearn.features.arcs.sites import DEPENDENT, SIBLING
from distrolearn.features.hashing import GrowingTable, KeyTable

_MOST_FOLDED_ROWS = 1 << 30
_SITES_AT_ONCE = 1 << 15  # Bounds the memory that keys take while they are counted.


@dataclass(frozen=True, eq=False)
class Templates:
    """The templates of one feature matrix, and the way in which their keys become rows.

    Attributes:
        texts: Such as "h.tag d.-1.word way". The module `terms` says what they may hold.
        rows: A table of the keys that have a row, or a power of two into which all keys are
            folded. Folding suits single weights, where a key would take more room than a weight.
        additive: Fold by a sum of the terms instead, which is faster than making keys.
    """

    texts: Sequence[str]
    rows: KeyTable | int
    additive: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.rows, KeyTable):
            is_power_of_two = self.rows > 0 and self.rows & (self.rows - 1) == 0
            if not is_power_of_two or self.rows > _MOST_FOLDED_ROWS:
                raise ValueError(f"features cannot be folded into {self.rows} rows")
        _ = self.plan  # A malformed template is refused at once.

    def __len__(self) -> int:
        return len(self.rows) if isinstance(self.rows, KeyTable) else self.rows

    def keys(self, nodes: Nodes, sites: IntArray) -> Keys:
        """(sites, templates), with NO_KEY where there is no feature."""
        return hash_sites(nodes.tables, sites, self.plan)

    def find(self, nodes: Nodes, sites: IntArray) -> IntArray:
        """(sites, templates) int32 rows, or -1."""
        shape = (len(sites), len(self.texts))
        if isinstance(self.rows, KeyTable):
            return self.rows.find(self.keys(nodes, sites).ravel()).reshape(shape)
        return fold_sites(nodes.tables, sites, self.plan, self.rows, Dropout(0.0, 0))

    def learn(self, nodes: Nodes, sites: IntArray, least_count: int, *, extend: bool) -> Self:
        """These templates with a row for each key that so many sites have.

        Folded templates have nothing to learn.
        """
        if not isinstance(self.rows, KeyTable):
            return self
        known = self.rows if extend else KeyTable()
        table = GrowingTable(known)
        numbers: list[IntArray] = [np.empty(0, np.int32)]
        for start in range(0, len(sites), _SITES_AT_ONCE):
            keys = self.keys(nodes, sites[start : start + _SITES_AT_ONCE])
            numbers.append(table.add(keys[keys != NO_KEY]))
        kept = np.bincount(np.concatenate(numbers), minlength=len(table)) >= least_count
        kept[: len(known)] = True
        return replace(self, rows=table.table(kept))

    @cached_property
    def plan(self) -> Plan:
        """The templates as kernels read them."""
        return make_plan(self.texts, additive=bool(self.additive))


@dataclass(slots=True)
class ArcFeatures(Features):
    """The features that some templates give at `sites` (sites, SITE_COLUMNS)."""

    templates: Templates
    nodes: Nodes
    sites: IntArray

    def take(self, positions: IntArray | slice) -> "ArcFeatures":
        if isinstance(positions, slice):
            return replace(self, sites=self.sites[positions])
        return replace(self, sites=self.sites.take(positions, 0))

    def at(self, positions: IntArray, anchors: IntArray) -> "ArcFeatures":
        """A pair of arcs is read at the outer one, with the inner one's dependent as sibling."""
        sites = self.sites.take(anchors, 0)
        if positions.shape[1] == 2:
            inner_arcs = positions[:, 0]
            sites[:, SIBLING] = self.sites[inner_arcs, DEPENDENT]
        return replace(self, sites=sites)

    def gather(
        self, weights: FloatArray, dropout: float = 0, seed: int = 0
    ) -> tuple[FloatArray, Scatter]:
        check_width(len(self.templates), weights)
        if weights.shape[1] == 1 and not isinstance(self.templates.rows, KeyTable):
            return self._gather_single_weights(weights, Dropout(float(dropout), seed))
        return _as_sparse(self.templates.find(self.nodes, self.sites)).gather(
            weights, dropout, seed
        )

    def _gather_single_weights(
        self, weights: FloatArray, dropout: Dropout
    ) -> tuple[FloatArray, Scatter]:
        """Few sites get any gradient, so hashing those again is cheaper than listing all rows."""
        plan = self.templates.plan
        tables = self.nodes.tables
        width = len(self.templates)
        scale = 1 / (1 - dropout.share)
        core = sum_folded(tables, self.sites, plan, weights.ravel()[:width], dropout)[:, None]
        core *= scale

        def scatter(gradient: FloatArray) -> Gradient:
            if gradient.shape != core.shape:  # A user's part may have made it.
                raise ValueError(f"the core's gradient is {gradient.shape}, not {core.shape}")
            active = np.flatnonzero(gradient)
            rows = fold_sites(tables, self.sites.take(active, 0), plan, width, dropout)
            starts = np.arange(len(rows) + 1) * rows.shape[1]
            slopes = gradient.take(active, 0)
            return SparseScatter(Bundles(starts, rows.ravel()), scale, slopes.shape)(slopes)

        return core, scatter


def _as_sparse(rows: IntArray) -> SparseFeatures:
    """The features of value 1 in `rows` (sites, templates)."""
    return SparseFeatures(NO_BUNDLES, np.empty((len(rows), 0), np.int32), rows)
