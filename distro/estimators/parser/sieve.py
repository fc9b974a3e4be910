"""The sieve, which drops hopeless arcs by their tags and distance before any feature is hashed.

An arc falls in a cell of a table: by the classes of its ends, its direction, its length, and how
many words between have the class of each end. Saved parsers hold that table, so cells never change.
"""

import math

import numpy as np

from distrolearn.base.compiling import in_place, kernel, phase, unsigned
from distrolearn.base.types import BoolArray, IntArray
from distrolearn.estimators.parser import defaults
from distrolearn.features.arcs.nodes import CLASSES, Nodes, NodeTables
from distrolearn.features.arcs.sites import (
    BELIEF,
    DEPENDENT,
    HEAD,
    SIBLING,
    SITE_COLUMNS,
    SentenceArcs,
)
from distrolearn.features.arcs.terms import MOST_COUNTED, count_between

_BAND_ENDS = (1, 2, 3, 5, 10, 20)
_FAR = _BAND_ENDS[-1] + 1
_BANDS = np.searchsorted(_BAND_ENDS, np.arange(_FAR + 1))
_NEIGHBOURS = 0  # The band of an arc with no word between its ends.
_BAND_COUNT = len(_BAND_ENDS) + 1
_COUNTS = MOST_COUNTED + 1
_DIRECTIONS = 2

SHAPE = (CLASSES, CLASSES, _DIRECTIONS, _BAND_COUNT, _COUNTS, _COUNTS)
"""Of a sieve, which is True where it lets arcs pass."""
OPEN = np.ones(SHAPE, np.bool_)
"""The sieve that stops no arc."""
_FINE_AXES = (3, 4, 5)  # Without these, a cell is a pair of classes and a direction.


def learn_sieve(arcs: SentenceArcs, heads: IntArray) -> BoolArray:
    """The cells in which enough arcs are in the trees of the gold `heads` (words,).

    A rare cell takes after its pair of classes.
    """
    is_gold = arcs.in_trees(heads)
    from_word = ~_is_from_root(arcs)
    cells = _cells(arcs.nodes.tables, arcs.sites)
    totals = np.bincount(cells[from_word], minlength=math.prod(SHAPE)).reshape(SHAPE)
    golds = np.bincount(cells[from_word & is_gold], minlength=math.prod(SHAPE)).reshape(SHAPE)

    prior = defaults.SIEVE_PRIOR_ARCS
    overall_share = (golds.sum() + 1) / (totals.sum() + 1)
    pair_golds = golds.sum(_FINE_AXES, keepdims=True)
    pair_totals = totals.sum(_FINE_AXES, keepdims=True)
    pair_shares = (pair_golds + prior * overall_share) / (pair_totals + prior)
    shares = (golds + prior * pair_shares) / (totals + prior)

    sieve: BoolArray = shares >= defaults.LEAST_GOLD_SHARE
    sieve[:, :, :, _NEIGHBOURS] = True  # With the root's arcs, these always make a projective tree.
    return sieve


def passing(sieve: BoolArray, arcs: SentenceArcs) -> BoolArray:
    """(arcs,): those that the sieve lets pass, as it does all of the root's."""
    passes: BoolArray = sieve.take(_cells(arcs.nodes.tables, arcs.sites)) | _is_from_root(arcs)
    return passes


def sift(
    sieve: BoolArray, nodes: Nodes, reach: IntArray, gold_heads: IntArray | None
) -> SentenceArcs:
    """Those of `arcs_within` that are `passing` or gold, without ever listing the others."""
    parents = np.full(len(nodes.tables.links), -1, np.int32)
    if gold_heads is not None:
        parents[nodes.words] = nodes.rows_of(gold_heads)
    most_heads = np.minimum(nodes.lengths, 2 * reach + 1)
    room = most_heads @ nodes.lengths + 1  # An arc that is stopped is written too.
    sites = np.empty((room, SITE_COLUMNS), np.int32)
    counts = np.zeros(len(nodes.lengths), np.int64)
    _sift(sieve.ravel(), nodes.tables, nodes.roots, nodes.lengths, reach, parents, sites, counts)
    return SentenceArcs(nodes, counts, sites[: counts.sum()])


@in_place
def _sift(
    sieve: BoolArray,
    tables: NodeTables,
    roots: IntArray,
    lengths: IntArray,
    reach: IntArray,
    parents: IntArray,
    sites: IntArray,
    counts: IntArray,
) -> None:
    """Fill `sites`, and the `counts` (sentences,) of them. `parents` (nodes,) are gold rows."""
    count = 0
    for sentence in range(len(roots)):
        root = roots[sentence]
        last_word = root + lengths[sentence]
        earlier = count
        for dependent in range(root + 1, last_word + 1):
            _write_arc(root, dependent, count, sites)
            count += 1
        for head in range(root + 1, last_word + 1):
            first = max(head - reach[sentence], root + 1)
            last = min(head + reach[sentence], last_word)
            for dependent in range(first, last + 1):
                # A branch would be mispredicted, so the next arc overwrites one that is stopped.
                _write_arc(head, dependent, count, sites)
                passes = sieve[unsigned(_cell(tables, head, dependent))] & (dependent != head)
                count += passes | (parents[unsigned(dependent)] == head)
        counts[sentence] = count - earlier


@phase
def _write_arc(head: int, dependent: int, site: int, sites: IntArray) -> None:
    sites[unsigned(site), HEAD] = head
    sites[unsigned(site), DEPENDENT] = dependent
    sites[unsigned(site), SIBLING] = head
    sites[unsigned(site), BELIEF] = 0


def _is_from_root(arcs: SentenceArcs) -> BoolArray:
    roots = arcs.nodes.roots.astype(np.int32).repeat(arcs.counts)
    is_from_root: BoolArray = arcs.sites[:, HEAD] == roots
    return is_from_root


@kernel
def _cells(tables: NodeTables, sites: IntArray) -> IntArray:
    """(sites,): each one's index in the flattened sieve."""
    cells = np.empty(len(sites), np.int64)
    for site in range(len(sites)):
        cells[site] = _cell(tables, sites[site, HEAD], sites[site, DEPENDENT])
    return cells


@phase
def _cell(tables: NodeTables, head: int, dependent: int) -> int:
    left = min(head, dependent)
    right = max(head, dependent)
    head_class = tables.classes[unsigned(head)]
    dependent_class = tables.classes[unsigned(dependent)]
    cell: int = head_class * CLASSES + dependent_class
    cell = cell * _DIRECTIONS + (dependent > head)
    cell = cell * _BAND_COUNT + _BANDS[unsigned(min(right - left, _FAR))]
    cell = cell * _COUNTS + count_between(tables, left, right, head_class)
    cell = cell * _COUNTS + count_between(tables, left, right, dependent_class)
    return int(cell)
