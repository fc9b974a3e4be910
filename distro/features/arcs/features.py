"""Features of arcs and sibling pairs, hashed a batch at a time and never all held at once.

A template is a list of terms, such as "h.tag d.-1.word way". A term is an attribute of the head
(h), the dependent (d) or the inner sibling (s), or of a node that one links to; or a measure.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from distrolearn.base.compiling import inlined, kernel
from distrolearn.base.types import Array
from distrolearn.core.features import NO_BUNDLES, Features, Scatter, SparseFeatures
from distrolearn.features.arcs.nodes import AGREEING, ATTRIBUTES, CLASSES, LINKS, PARENT, Nodes
from distrolearn.features.hashing import KeyTable, mix

# Each measures the way to the dependent from the head, or in a pair from the inner sibling. A
# template with a measure of 0 gives no feature.
MEASURES = (
    "way",  # Left or right.
    "span",  # The way and the distance.
    "rivals",  # How many words between have the class of the one end,
    "peers",  # and of the other.
    "agreement",  # For each agreeing feature: the same, different or missing.
    "guess",  # How the guessed tree relates the two.
    "belief",  # The arc's probability under the first pass.
    *(f"between{index}" for index in range(CLASSES)),  # How many words between have this class.
)
_BETWEEN = MEASURES.index("between0")
_ROLES = ("h", "d", "s")
_DISTANCES = np.searchsorted([1, 2, 3, 4, 5, 7, 10, 15, 25], np.arange(27))
_MOST_TERMS = 6
_BLOCK = 64


@dataclass(frozen=True, eq=False)
class Templates:
    """The templates of one feature matrix, and the way in which their keys become rows.

    Attributes:
        rows: A table of the keys that have a row, or a power of two into which all keys are
            folded. Folding suits single weights, where a key would take more room than a weight.
    """

    texts: Sequence[str]
    rows: KeyTable | int

    def __post_init__(self) -> None:
        rows = self.rows
        if not isinstance(rows, KeyTable) and not (0 < rows <= 1 << 30 and rows & (rows - 1) == 0):
            raise ValueError(f"features cannot be folded into {rows} rows")
        _ = self._plan

    def __len__(self) -> int:
        return len(self.rows) if isinstance(self.rows, KeyTable) else self.rows

    def keys(self, nodes: Nodes, sites: Array) -> Array:
        """(sites, templates) uint64, with all bits set where there is no feature."""
        keys = np.empty((len(sites), len(self.texts)), np.uint64)
        return self._fill(nodes, sites, keys, 2**64 - 1)

    def find(self, nodes: Nodes, sites: Array) -> Array:
        """(sites, templates) int32 rows, or -1."""
        shape = len(sites), len(self.texts)
        if isinstance(self.rows, KeyTable):
            return self.rows.find(self.keys(nodes, sites).ravel()).reshape(shape)
        return self._fill(nodes, sites, np.empty(shape, np.int32), self.rows - 1)

    def _fill(self, nodes: Nodes, sites: Array, keys: Array, mask: int) -> Array:
        tables = nodes.attributes, nodes.links, nodes.classes, nodes.counts, nodes.agreeing
        _hash(tables, sites, *self._plan, np.uint64(mask), keys)
        return keys

    @cached_property
    def _plan(self) -> tuple[Array, Array]:
        """Terms (terms, 3) of role, link and attribute; templates (templates, _MOST_TERMS).

        A template lists measures by their index, terms by theirs after those, and then -1.
        """
        places = {name: place for place, name in enumerate(MEASURES)}
        templates = np.full((len(self.texts), _MOST_TERMS), -1, np.int64)
        terms = []
        for row, text in zip(templates, self.texts, strict=True):
            try:
                for column, term in enumerate(text.split()):
                    if term not in places:
                        role, *link, attribute = term.split(".")
                        path = LINKS.index(".".join(link) or "self")
                        terms.append((_ROLES.index(role), path, ATTRIBUTES.index(attribute)))
                    row[column] = places.setdefault(term, len(places))
            except (ValueError, IndexError):
                raise ValueError(f"the feature template {text!r} is malformed") from None
        return np.array(terms, np.int64).reshape(-1, 3), templates


@dataclass(slots=True)
class ArcFeatures(Features):
    """The features of `sites` (sites, 4) int32: the rows of h, d and s in `nodes`, and a belief.

    A lone arc has its head in place of s.
    """

    templates: Templates
    nodes: Nodes
    sites: Array

    def take(self, positions: Array | slice) -> "ArcFeatures":
        if isinstance(positions, slice):
            return replace(self, sites=self.sites[positions])
        return replace(self, sites=self.sites.take(positions, 0))

    def at(self, positions: Array, anchors: Array) -> "ArcFeatures":
        sites = self.sites.take(anchors, 0)
        if positions.shape[1] == 2:
            sites[:, 2] = self.sites[positions[:, 0], 1]
        return replace(self, sites=sites)

    def gather(self, weights: Array, dropout: float = 0, seed: int = 0) -> tuple[Array, Scatter]:
        rows = self.templates.find(self.nodes, self.sites)
        members = np.empty((len(rows), 0), np.int32)
        return SparseFeatures(NO_BUNDLES, members, rows).gather(weights, dropout, seed)

    def project(self, weights: Array, memo: dict[str, Any]) -> Array:
        if weights.shape[1] > 1 or not len(weights):
            return self.gather(weights)[0]
        return _sum_singles(self.templates.find(self.nodes, self.sites), weights.ravel())


@kernel
def _sum_singles(rows: Array, weights: Array) -> Array:
    """(sites, 1). With one weight a feature, this takes half the time of adding vectors."""
    core, real = np.empty((len(rows), 1), weights.dtype), weights.dtype.type
    for site in range(len(rows)):
        total = real(0)
        for column in range(rows.shape[1]):
            row = rows[site, column]
            total += weights[np.uint32(max(row, 0))] * real(row >= 0)
        core[site, 0] = total
    return core


@inlined
def _measure(tables: Any, start: int, end: int, belief: int, values: Array, column: int) -> None:
    """Write the MEASURES from node `start` to node `end` down one column of `values`."""
    _, links, classes, counts, agreeing = tables
    low, high = min(start, end), max(start, end)
    for own in range(CLASSES):
        values[_BETWEEN + own, column] = min((counts[high - 1, own] - counts[low, own]) & 255, 2)
    agreement = 1
    for feature in range(len(AGREEING)):
        one, other = agreeing[start, feature], agreeing[end, feature]
        agreement = 3 * agreement + (one != 0) * (other != 0) * (1 + (one == other))
    parent, rival = links[start, PARENT], links[end, PARENT]
    guess = (rival == start) + 2 * (parent == end) + 4 * (parent == rival)
    guess += 8 * (links[rival, PARENT] == start) + 16 * (links[parent, PARENT] == rival)
    values[0, column] = 1 + (end > start)
    values[1, column] = 1 + (end > start) + 2 * _DISTANCES[min(high - low, len(_DISTANCES) - 1)]
    values[2, column] = values[_BETWEEN + classes[start], column] + np.uint64(1)
    values[3, column] = values[_BETWEEN + classes[end], column] + np.uint64(1)
    values[4, column], values[5, column], values[6, column] = agreement, guess + 1, belief


@kernel
def _hash(
    tables: Any, sites: Array, terms: Array, templates: Array, mask: Any, keys: Array
) -> None:
    """Fill `keys` (sites, templates), a block of sites at a time so that mixing vectorises."""
    attributes, links = tables[:2]
    values = np.zeros((len(MEASURES) + len(terms), _BLOCK), np.uint64)
    joined, absent = np.empty(_BLOCK, np.uint64), np.empty(_BLOCK, np.uint64)
    for first in range(0, len(sites), _BLOCK):
        count = min(_BLOCK, len(sites) - first)
        for index in range(count):
            site = first + index
            _measure(tables, sites[site, 2], sites[site, 1], sites[site, 3], values, index)
            for term in range(len(terms)):
                node = links[
                    np.uint32(sites[site, np.uint32(terms[term, 0])]), np.uint32(terms[term, 1])
                ]
                values[len(MEASURES) + term, index] = attributes[
                    np.uint32(node), np.uint32(terms[term, 2])
                ]
        for template in range(len(templates)):
            for index in range(count):
                joined[index], absent[index] = np.uint64(template + 1) << np.uint64(32), 0
            for member in range(_MOST_TERMS):
                term = templates[template, member]
                for index in range(count if term >= 0 else 0):
                    value = values[np.uint32(term), index]
                    joined[index] = mix(joined[index], value)
                    absent[index] |= np.uint64(0) - np.uint64(value == 0)
            for index in range(count):
                keys[np.uint64(first + index), template] = (joined[index] & mask) | absent[index]
