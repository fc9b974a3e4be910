"""Features of arcs and sibling pairs, hashed a batch at a time and never all held at once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from distrolearn.base.compiling import kernel
from distrolearn.base.types import FloatArray, IntArray, Keys
from distrolearn.core.features import NO_BUNDLES, Features, Scatter, SparseFeatures, check_width
from distrolearn.features.arcs.keys import NO_KEY, Plan, hash_sites, make_plan
from distrolearn.features.arcs.nodes import Nodes
from distrolearn.features.arcs.sites import DEPENDENT, SIBLING
from distrolearn.features.hashing import GrowingTable, KeyTable

_MOST_FOLDED_ROWS = 1 << 30
_SITES_AT_ONCE = 1 << 15  # Bounds the memory that keys take while they are counted.


@dataclass(frozen=True, eq=False)
class Templates:
    """The templates of one feature matrix, and the way in which their keys become rows.

    Attributes:
        texts: Such as "h.tag d.-1.word way". The module `keys` says what they may hold.
        rows: A table of the keys that have a row, or a power of two into which all keys are
            folded. Folding suits single weights, where a key would take more room than a weight.
    """

    texts: Sequence[str]
    rows: KeyTable | int

    def __post_init__(self) -> None:
        if not isinstance(self.rows, KeyTable):
            is_power_of_two = self.rows > 0 and self.rows & (self.rows - 1) == 0
            if not is_power_of_two or self.rows > _MOST_FOLDED_ROWS:
                raise ValueError(f"features cannot be folded into {self.rows} rows")
        _ = self._plan  # A malformed template is refused at once.

    def __len__(self) -> int:
        return len(self.rows) if isinstance(self.rows, KeyTable) else self.rows

    def keys(self, nodes: Nodes, sites: IntArray) -> Keys:
        """(sites, templates), with NO_KEY where there is no feature."""
        keys = np.empty((len(sites), len(self.texts)), np.uint64)
        all_bits = NO_KEY
        hash_sites(nodes.tables, sites, self._plan, all_bits, keys)
        return keys

    def find(self, nodes: Nodes, sites: IntArray) -> IntArray:
        """(sites, templates) int32 rows, or -1."""
        shape = (len(sites), len(self.texts))
        if isinstance(self.rows, KeyTable):
            return self.rows.find(self.keys(nodes, sites).ravel()).reshape(shape)
        rows = np.empty(shape, np.int32)
        hash_sites(nodes.tables, sites, self._plan, np.uint64(self.rows - 1), rows)
        return rows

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
    def _plan(self) -> Plan:
        return make_plan(self.texts)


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
        rows = self.templates.find(self.nodes, self.sites)
        no_members = np.empty((len(rows), 0), np.int32)
        return SparseFeatures(NO_BUNDLES, no_members, rows).gather(weights, dropout, seed)

    def project(self, weights: FloatArray, memo: dict[str, Any]) -> FloatArray:
        if weights.shape[1] > 1 or not len(weights):
            core, _ = self.gather(weights)
            return core
        check_width(len(self.templates), weights)
        return _sum_single_weights(self.templates.find(self.nodes, self.sites), weights.ravel())


@kernel
def _sum_single_weights(rows: IntArray, weights: FloatArray) -> FloatArray:
    """(sites, 1). With one weight a feature, this takes half the time of adding vectors."""
    real = weights.dtype.type
    core = np.empty((len(rows), 1), weights.dtype)
    for site in range(len(rows)):
        total = real(0)
        for template in range(rows.shape[1]):
            # With no branch, the cache misses overlap. A missing feature reads row 0, times 0.
            row = rows[site, template]
            total += weights[np.uint32(max(row, 0))] * real(row >= 0)
        core[site, 0] = total
    return core
