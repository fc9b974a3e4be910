"""Features of arcs and sibling pairs, hashed a batch at a time and never all held at once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from distrolearn.base.types import FloatArray, IntArray, Keys
from distrolearn.core.features import (
    Bundles,
    Features,
    Gradient,
    Scatter,
    SparseScatter,
    check_width,
)
from distrolearn.core.gathering import sum_bundles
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
from distrolearn.storage.quantisation import Quantised, exactly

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

    def find(self, nodes: Nodes, sites: IntArray, plan: Plan | None = None) -> IntArray:
        """(sites, templates) int32 rows, or -1. A `plan` may leave some templates out."""
        plan = plan or self.plan
        if isinstance(self.rows, KeyTable):
            keys = hash_sites(nodes.tables, sites, plan)
            return self.rows.find(keys.ravel()).reshape(keys.shape)
        return fold_sites(nodes.tables, sites, plan, self.rows)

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
        plan = _thinned(self.templates.plan, dropout, seed)
        scale = 1 / (1 - dropout)
        if self._are_single(weights):
            return self._gather_single_weights(weights, plan, scale)
        kept = _as_bundles(self.templates.find(self.nodes, self.sites, plan))
        core = sum_bundles(*kept, weights, scale)
        return core, SparseScatter(kept, scale, core.shape)

    def project(self, weights: FloatArray, memo: dict[str, Any]) -> FloatArray:
        """Time goes in waiting for weights, so they are read as bytes if those hold them."""
        if "bytes" not in memo:
            is_single = self._are_single(weights)
            memo["bytes"] = exactly(Quantised.of_whole, weights) if is_single else None
        if memo["bytes"] is None:
            core, _ = self.gather(weights)
            return core
        digits, exponent = memo["bytes"]
        check_width(len(self.templates), digits)
        in_use = digits.ravel()[: len(self.templates)]
        totals = sum_folded(self.nodes.tables, self.sites, self.templates.plan, in_use)
        step = np.ldexp(np.float32(1), exponent)
        sums: FloatArray = totals.astype(np.float32)[:, None] * step
        return sums

    def _are_single(self, weights: FloatArray) -> bool:
        """Whether each feature is folded to one weight."""
        return weights.shape[1] == 1 and not isinstance(self.templates.rows, KeyTable)

    def _gather_single_weights(
        self, weights: FloatArray, plan: Plan, scale: float
    ) -> tuple[FloatArray, Scatter]:
        """Few sites get any gradient, so hashing those again is cheaper than listing all rows."""
        width = len(self.templates)
        core = sum_folded(self.nodes.tables, self.sites, plan, weights.ravel()[:width])[:, None]
        core *= scale

        def scatter(gradient: FloatArray) -> Gradient:
            if gradient.shape != core.shape:  # A user's part may have made it.
                raise ValueError(f"the core's gradient is {gradient.shape}, not {core.shape}")
            active = np.flatnonzero(gradient)
            rows = self.templates.find(self.nodes, self.sites.take(active, 0), plan)
            slopes = gradient.take(active, 0)
            return SparseScatter(_as_bundles(rows), scale, slopes.shape)(slopes)

        return core, scatter


def _thinned(plan: Plan, dropout: float, seed: int) -> Plan:
    """Dropout leaves out a template at all sites of a step, which spares hashing it."""
    if not dropout:
        return plan
    draws = np.random.default_rng(seed).random(len(plan.active))
    return plan._replace(active=plan.active[draws >= dropout])


def _as_bundles(rows: IntArray) -> Bundles:
    """A bundle for each site, of the features in `rows` (sites, templates)."""
    return Bundles(np.arange(len(rows) + 1) * rows.shape[1], rows.ravel())
