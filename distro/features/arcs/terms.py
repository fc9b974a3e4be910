"""The terms of feature templates, and the phases that read their values at a block of sites.

A term is an attribute of the head (h), the dependent (d) or the inner sibling (s), or of a node
that one links to, such as "d.-1.word"; or it is a measure, such as "way".

Saved models name terms, so one may be added but never changed.
"""

import numpy as np

from distrolearn.base.compiling import phase, unsigned
from distrolearn.base.types import BoolArray, IntArray
from distrolearn.features.arcs.nodes import AGREEING, ATTRIBUTES, CLASSES, LINKS, PARENT, NodeTables
from distrolearn.features.arcs.sites import BELIEF, DEPENDENT, HEAD, SIBLING

# Each measures the stretch to the dependent from the head, or in a pair from the inner sibling.
MEASURES = (
    "way",  # The direction: left or right.
    "span",  # The direction and the distance.
    "rivals",  # How many words between have the class of the start,
    "peers",  # and of the dependent.
    "agreement",  # For each agreeing feature: the same, different or missing.
    "guess",  # How the guessed tree relates the two.
    "belief",  # The arc's probability under the first pass.
    *(f"between{index}" for index in range(CLASSES)),  # How many words between have this class.
)
_DIRECTION, _SPAN, _RIVALS, _PEERS, _AGREEMENT, _GUESS, _BELIEF, _BETWEEN = range(8)
MOST_COUNTED = 2  # Of the words between.
_BAND_ENDS = (1, 2, 3, 4, 5, 7, 10, 15, 25)
_FAR = _BAND_ENDS[-1] + 1
_DISTANCE_BANDS = np.searchsorted(_BAND_ENDS, np.arange(_FAR + 1))

_ROLES = {"h": HEAD, "d": DEPENDENT, "s": SIBLING}
_ROLE, _LINK, _ATTRIBUTE = range(3)


def parse_attribute_term(term: str) -> tuple[int, int, int]:
    """Its _ROLE, _LINK and _ATTRIBUTE."""
    role, *path, attribute = term.split(".")
    link = ".".join(path) or "self"
    return _ROLES[role], LINKS.index(link), ATTRIBUTES.index(attribute)


@phase
def may_be_zero(term: int) -> bool:
    """Whether a term can be 0. Terms are numbered: first MEASURES, then the attribute terms."""
    return _BELIEF <= term < len(MEASURES)


@phase
def read_measures(
    tables: NodeTables, is_used: BoolArray, sites: IntArray, values: IntArray
) -> None:
    """Write those MEASURES that are used into the first rows of `values` (terms, sites) uint32.

    Adding 1 keeps a measure from being 0.
    """
    counts_classes = False
    for word_class in range(CLASSES):
        counts_classes |= is_used[_BETWEEN + word_class]
    for site in range(len(sites)):
        start = unsigned(sites[site, SIBLING])
        end = unsigned(sites[site, DEPENDENT])
        left = min(start, end)
        right = max(start, end)
        direction = 1 + (end > start)
        values[_DIRECTION, site] = direction
        values[_SPAN, site] = direction + 2 * _DISTANCE_BANDS[min(right - left, unsigned(_FAR))]
        values[_BELIEF, site] = sites[site, BELIEF]
        if counts_classes:
            for word_class in range(CLASSES):
                values[_BETWEEN + word_class, site] = count_between(tables, left, right, word_class)
        if is_used[_RIVALS]:
            values[_RIVALS, site] = count_between(tables, left, right, tables.classes[start]) + 1
        if is_used[_PEERS]:
            values[_PEERS, site] = count_between(tables, left, right, tables.classes[end]) + 1
        if is_used[_AGREEMENT]:
            values[_AGREEMENT, site] = _agreement(tables, start, end)
        if is_used[_GUESS]:
            values[_GUESS, site] = _kinship(tables.links, start, end) + 1


@phase
def read_attributes(tables: NodeTables, terms: IntArray, sites: IntArray, values: IntArray) -> None:
    """Write attribute `terms` (terms, 3) into the rows of `values` that follow the measures."""
    for term in range(len(terms)):
        role = unsigned(terms[term, _ROLE])
        link = unsigned(terms[term, _LINK])
        attribute = unsigned(terms[term, _ATTRIBUTE])
        for site in range(len(sites)):
            linked = tables.links[np.uint32(sites[site, role]), link]
            values[len(MEASURES) + term, site] = tables.attributes[np.uint32(linked), attribute]


@phase
def count_between(tables: NodeTables, left: int, right: int, word_class: int) -> int:
    """How many words of a class lie between two nodes, up to MOST_COUNTED."""
    before_right = tables.class_counts[unsigned(right) - unsigned(1), unsigned(word_class)]
    up_to_left = tables.class_counts[unsigned(left), unsigned(word_class)]
    between = np.uint8(before_right - up_to_left)  # It wraps around, as the running counts do.
    return min(between, np.uint8(MOST_COUNTED))  # type: ignore[return-value]


@phase
def _agreement(tables: NodeTables, start: int, end: int) -> int:
    """A 1, then a ternary digit for each feature: 0 if missing, 1 if different, 2 if the same."""
    digits = 1
    for feature in range(len(AGREEING)):
        one = tables.agreeing[start, feature]
        other = tables.agreeing[end, feature]
        both_have_it = (one != 0) * (other != 0)
        digits = 3 * digits + both_have_it * (1 + (one == other))
    return digits


@phase
def _kinship(links: IntArray, start: int, end: int) -> int:
    """A bit for each thing that `start` may be to `end` in the guessed tree."""
    start_parent = links[start, PARENT]
    end_parent = links[end, PARENT]
    is_parent: int = end_parent == start
    is_child: int = start_parent == end
    is_sibling: int = start_parent == end_parent
    is_grandparent: int = links[end_parent, PARENT] == start
    is_nephew: int = links[start_parent, PARENT] == end_parent
    return is_parent + 2 * is_child + 4 * is_sibling + 8 * is_grandparent + 16 * is_nephew
