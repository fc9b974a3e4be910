"""Feature templates as tables of numbers, and the kernel that hashes them at sites.

A template is a list of terms, such as "h.tag d.-1.word way". A term is an attribute of the head
(h), the dependent (d) or the inner sibling (s), or of a node that one links to; or a measure.

Saved models hold templates and keys, so nothing here may change what a template hashes to.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from distrolearn.base.compiling import kernel, phase, unsigned
from distrolearn.base.types import IntArray, Keys
from distrolearn.features.arcs.nodes import AGREEING, ATTRIBUTES, CLASSES, LINKS, PARENT, NodeTables
from distrolearn.features.arcs.sites import BELIEF, DEPENDENT, HEAD, SIBLING
from distrolearn.features.hashing import Key, mix

NO_KEY = np.uint64(2**64 - 1)
"""Where a template gives no feature, since a term is 0. As an int32 it is -1."""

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
_MOST_COUNTED = 2  # Of the words between.
_BYTE = 255  # Running counts wrap around, and so must their differences.
_BAND_ENDS = (1, 2, 3, 4, 5, 7, 10, 15, 25)
_FAR = _BAND_ENDS[-1] + 1
_DISTANCE_BANDS = np.searchsorted(_BAND_ENDS, np.arange(_FAR + 1))

_ROLES = {"h": HEAD, "d": DEPENDENT, "s": SIBLING}
_ROLE, _LINK, _ATTRIBUTE = range(3)  # The columns of `Plan.attribute_terms`.
_MOST_TERMS = 6
_NO_TERM = -1
_BLOCK = 64  # Sites that are hashed side by side, so that mixing vectorises.
_SEED_SHIFT = np.uint64(32)  # Keeps a template's number clear of the values, which have 32 bits.


class Plan(NamedTuple):
    """Templates as the kernel reads them. Terms are numbered: first MEASURES, then attributes.

    Attributes:
        attribute_terms: (terms, 3): the _ROLE, _LINK and _ATTRIBUTE of each.
        templates: (templates, _MOST_TERMS): the numbers of each one's terms, then _NO_TERM.
    """

    attribute_terms: IntArray
    templates: IntArray


def make_plan(texts: Sequence[str]) -> Plan:
    """Parse templates. A term that several share is listed once."""
    numbers = {name: number for number, name in enumerate(MEASURES)}
    attribute_terms = []
    templates = np.full((len(texts), _MOST_TERMS), _NO_TERM, np.int64)
    for template, text in enumerate(texts):
        try:
            for column, term in enumerate(text.split()):
                if term not in numbers:
                    attribute_terms.append(_parse_attribute_term(term))
                    numbers[term] = len(numbers)
                templates[template, column] = numbers[term]
        except (ValueError, LookupError):
            raise ValueError(f"the feature template {text!r} is malformed") from None
    return Plan(np.array(attribute_terms, np.int64).reshape(-1, 3), templates)


def _parse_attribute_term(term: str) -> tuple[int, int, int]:
    role, *path, attribute = term.split(".")
    link = ".".join(path) or "self"
    return _ROLES[role], LINKS.index(link), ATTRIBUTES.index(attribute)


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


@phase
def _measure(tables: NodeTables, sites: IntArray, site: int, values: Keys, lane: int) -> None:
    """Write a site's MEASURES down its lane of `values`. Adding 1 keeps a measure from being 0."""
    start = sites[site, SIBLING]
    end = sites[site, DEPENDENT]
    left = min(start, end)
    right = max(start, end)
    counts = tables.class_counts
    for word_class in range(CLASSES):
        between = (counts[right - 1, word_class] - counts[left, word_class]) & _BYTE
        values[_BETWEEN + word_class, lane] = min(between, _MOST_COUNTED)
    direction = 1 + (end > start)
    values[_DIRECTION, lane] = direction
    values[_SPAN, lane] = direction + 2 * _DISTANCE_BANDS[min(right - left, _FAR)]
    values[_RIVALS, lane] = values[_BETWEEN + tables.classes[start], lane] + np.uint64(1)
    values[_PEERS, lane] = values[_BETWEEN + tables.classes[end], lane] + np.uint64(1)
    values[_AGREEMENT, lane] = _agreement(tables, start, end)
    values[_GUESS, lane] = _kinship(tables.links, start, end) + 1
    values[_BELIEF, lane] = sites[site, BELIEF]


@phase
def _read_attributes(
    tables: NodeTables, terms: IntArray, sites: IntArray, site: int, values: Keys, lane: int
) -> None:
    """Write a site's attribute terms down its lane of `values`, below the measures."""
    for term in range(len(terms)):
        node = sites[site, unsigned(terms[term, _ROLE])]
        linked = tables.links[unsigned(node), unsigned(terms[term, _LINK])]
        value = tables.attributes[unsigned(linked), unsigned(terms[term, _ATTRIBUTE])]
        values[len(MEASURES) + term, lane] = value


@phase
def _join(
    templates: IntArray, template: int, values: Keys, lanes: int, joined: Keys, absent: Keys
) -> None:
    """In each lane, mix one template's terms into `joined`. `absent` is NO_KEY if any is 0."""
    for lane in range(lanes):
        joined[lane] = np.uint64(template + 1) << _SEED_SHIFT
        absent[lane] = 0
    for column in range(_MOST_TERMS):
        term = templates[template, column]
        if term == _NO_TERM:
            break
        for lane in range(lanes):
            value = values[unsigned(term), lane]
            joined[lane] = mix(joined[lane], value)
            absent[lane] |= NO_KEY if value == 0 else np.uint64(0)


@kernel
def hash_sites(tables: NodeTables, sites: IntArray, plan: Plan, mask: Key, keys: IntArray) -> None:
    """Fill `keys` (sites, templates) with the bits of each key that `mask` has, or with NO_KEY."""
    values = np.zeros((len(MEASURES) + len(plan.attribute_terms), _BLOCK), np.uint64)
    joined = np.empty(_BLOCK, np.uint64)
    absent = np.empty(_BLOCK, np.uint64)
    for first in range(0, len(sites), _BLOCK):
        lanes = min(_BLOCK, len(sites) - first)
        for lane in range(lanes):
            _measure(tables, sites, first + lane, values, lane)
            _read_attributes(tables, plan.attribute_terms, sites, first + lane, values, lane)
        for template in range(len(plan.templates)):
            _join(plan.templates, template, values, lanes, joined, absent)
            for lane in range(lanes):
                keys[unsigned(first + lane), template] = (joined[lane] & mask) | absent[lane]
