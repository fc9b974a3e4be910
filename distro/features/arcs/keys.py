"""Feature templates as tables of numbers, and the kernels that hash them at sites.

A template is a list of `terms`, such as "h.tag d.-1.word way". It gives no feature where one is 0.
Kernels take a block of sites and one template at a time, so that their loops over sites vectorise.

Saved models hold templates and keys, so nothing here may change what a template hashes to.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from distrolearn.base.compiling import inlined, kernel, phase, unsigned
from distrolearn.base.types import Array, BoolArray, IntArray, Keys
from distrolearn.features.arcs.nodes import NodeTables
from distrolearn.features.arcs.terms import (
    MEASURES,
    may_be_zero,
    parse_attribute_term,
    read_attributes,
    read_measures,
)
from distrolearn.features.hashing import mix

NO_KEY = np.uint64(2**64 - 1)
"""Where a template gives no feature. As an int32 it is -1."""

_MOST_TERMS = 6
_NO_TERM = -1
# The values of so many sites stay in the nearest caches. A power of two would crowd a few sets.
_BLOCK = 272
_SEED_SHIFT = np.uint64(32)  # Keeps a template's number clear of the values, which have 32 bits.
_MIXER = np.uint32(0x7FEB352D)  # An odd multiplier that mixes 32 bits well.
_HALF = np.uint32(16)


class Plan(NamedTuple):
    """Templates as kernels read them. Terms are numbered: first MEASURES, then attributes.

    Attributes:
        is_used: (MEASURES,), whether any template has each.
        attribute_terms: (terms, 3), as `parse_attribute_term` gives them.
        templates: (templates, _MOST_TERMS): the numbers of each one's terms, then _NO_TERM.
        active: The numbers of the templates to hash, which dropout thins.
        additive: Whether a folded feature's row comes of `_add_terms`, instead of its key.
    """

    is_used: BoolArray
    attribute_terms: IntArray
    templates: IntArray
    active: IntArray
    additive: bool


class _Block(NamedTuple):
    """Room for the work on one block of sites. All but `values` are (_BLOCK,).

    Attributes:
        values: (terms, _BLOCK) uint32.
        keys, rows: Those of one template.
    """

    values: IntArray
    keys: Keys
    rows: IntArray


def make_plan(texts: Sequence[str], *, additive: bool) -> Plan:
    """Parse templates. A term that several share is listed once."""
    numbers = {name: number for number, name in enumerate(MEASURES)}
    attribute_terms = []
    templates = np.full((len(texts), _MOST_TERMS), _NO_TERM, np.int64)
    for template, text in enumerate(texts):
        try:
            for column, term in enumerate(text.split()):
                if term not in numbers:
                    attribute_terms.append(parse_attribute_term(term))
                    numbers[term] = len(numbers)
                templates[template, column] = numbers[term]
        except (ValueError, LookupError):
            raise ValueError(f"the feature template {text!r} is malformed") from None
    is_used = np.isin(np.arange(len(MEASURES)), templates)
    attributes = np.array(attribute_terms, np.int64).reshape(-1, 3)
    return Plan(is_used, attributes, templates, np.arange(len(texts)), additive)


def hash_sites(tables: NodeTables, sites: IntArray, plan: Plan) -> Keys:
    """(sites, active templates): each feature's key, or NO_KEY."""
    keys = np.empty((len(sites), len(plan.active)), np.uint64)
    _hash_sites(tables, sites, plan, _new_block(plan), keys)
    return keys


def fold_sites(tables: NodeTables, sites: IntArray, plan: Plan, width: int) -> IntArray:
    """(sites, active templates) int32: each feature's row among `width`, a power of two, or -1."""
    rows = np.empty((len(sites), len(plan.active)), np.int32)
    _fold_sites(tables, sites, plan, width, _new_block(plan), rows)
    return rows


def sum_folded(tables: NodeTables, sites: IntArray, plan: Plan, weights: Array) -> Array:
    """(sites,): the sum of `weights` (width,) at the rows of `fold_sites`, never listed.

    The weights are floats, or bytes, whose sums are int32.
    """
    totals = np.zeros(len(sites), np.int32 if weights.dtype == np.int8 else weights.dtype)
    _sum_folded(tables, sites, plan, weights, _new_block(plan), totals)
    return totals


def _new_block(plan: Plan) -> _Block:
    return _Block(
        values=np.empty((len(MEASURES) + len(plan.attribute_terms), _BLOCK), np.uint32),
        keys=np.empty(_BLOCK, np.uint64),
        rows=np.empty(_BLOCK, np.int32),
    )


@kernel
def _hash_sites(tables: NodeTables, sites: IntArray, plan: Plan, block: _Block, keys: Keys) -> None:
    for first in range(0, len(sites), _BLOCK):
        count = _read_terms(tables, sites[first : first + _BLOCK], plan, block.values)
        for column, template in enumerate(plan.active):
            _chain_terms(plan, template, count, block)
            _mark_absent(plan, template, count, block.values, block.keys)
            for site in range(count):
                keys[unsigned(first + site), column] = block.keys[site]


@kernel
def _fold_sites(
    tables: NodeTables, sites: IntArray, plan: Plan, width: int, block: _Block, rows: IntArray
) -> None:
    for first in range(0, len(sites), _BLOCK):
        count = _read_terms(tables, sites[first : first + _BLOCK], plan, block.values)
        for column, template in enumerate(plan.active):
            _fold(plan, template, width, count, block)
            for site in range(count):
                rows[unsigned(first + site), column] = block.rows[site]


@kernel
def _sum_folded(
    tables: NodeTables,
    sites: IntArray,
    plan: Plan,
    weights: Array,
    block: _Block,
    totals: Array,
) -> None:
    number = totals.dtype.type
    for first in range(0, len(sites), _BLOCK):
        count = _read_terms(tables, sites[first : first + _BLOCK], plan, block.values)
        for template in plan.active:
            if _fold(plan, template, len(weights), count, block):
                for site in range(count):
                    # With no branch, the cache misses overlap. No feature is row 0 times 0.
                    row = block.rows[site]
                    weight = weights[np.uint32(max(row, 0))]
                    totals[unsigned(first + site)] += weight * number(row >= 0)
            else:
                for site in range(count):
                    totals[unsigned(first + site)] += weights[np.uint32(block.rows[site])]


@kernel
def _read_terms(tables: NodeTables, sites: IntArray, plan: Plan, values: IntArray) -> int:
    """Fill a block's `values` for these sites, and return their count."""
    read_measures(tables, plan.is_used, sites, values)
    read_attributes(tables, plan.attribute_terms, sites, values)
    return len(sites)


@phase
def _fold(plan: Plan, template: int, width: int, count: int, block: _Block) -> bool:
    """Fill the block's `rows` for one template. Returns whether some may be -1, for no feature."""
    if plan.additive:
        _add_terms(plan, template, width, count, block)
    else:
        _chain_terms(plan, template, count, block)
        for site in range(count):
            block.rows[site] = block.keys[site] & np.uint64(width - 1)
    return _mark_absent(plan, template, count, block.values, block.rows)


@phase
def _chain_terms(plan: Plan, template: int, count: int, block: _Block) -> None:
    """Fill the block's `keys`, by mixing in one term after another."""
    for site in range(count):
        block.keys[site] = np.uint64(template + 1) << _SEED_SHIFT
    for column in range(_MOST_TERMS):
        term = plan.templates[template, column]
        if term != _NO_TERM:
            for site in range(count):
                block.keys[site] = mix(block.keys[site], block.values[unsigned(term), site])


@phase
def _add_terms(plan: Plan, template: int, width: int, count: int, block: _Block) -> None:
    """Fill the block's `rows` from a sum modulo 2³², of each term times a random odd number.

    That is too short for a key, but enough to pick a row, and takes a fifth of the time.
    """
    sums = block.rows
    for site in range(count):
        sums[site] = 0
    for column in range(0, _MOST_TERMS, 2):  # Two at a time halves the loads and stores of sums.
        one = plan.templates[template, column]
        other = plan.templates[template, column + 1]
        if one == _NO_TERM:
            break
        one_factor = _factor(template, column)
        other_factor = np.uint32(0) if other == _NO_TERM else _factor(template, column + 1)
        other = one if other == _NO_TERM else other
        for site in range(count):
            sums[site] += np.int32(
                block.values[unsigned(one), site] * one_factor
                + block.values[unsigned(other), site] * other_factor
            )
    for site in range(count):
        block.rows[site] = _scrambled(np.uint32(sums[site])) & np.uint32(width - 1)


@phase
def _mark_absent(plan: Plan, template: int, count: int, values: IntArray, found: IntArray) -> bool:
    """Set all bits of `found` (sites,), keys or rows, where a term of the template is 0.

    Returns whether it has a term that can be.
    """
    is_optional = False
    for column in range(_MOST_TERMS):
        term = plan.templates[template, column]
        if may_be_zero(term):
            is_optional = True
            for site in range(count):
                found[site] |= found.dtype.type(-np.int32(values[unsigned(term), site] == 0))
    return is_optional


@inlined
def _factor(template: int, column: int) -> np.uint32:
    """The random odd number of one term of a template."""
    return np.uint32(mix(template + 1, np.uint64(column) << _SEED_SHIFT) | np.uint64(1))


@inlined
def _scrambled(number: np.uint32) -> np.uint32:
    """A uint32 of which each bit depends on all of this one's."""
    mixed = np.uint32(np.uint32(number ^ (number >> _HALF)) * _MIXER)
    return np.uint32(mixed ^ (mixed >> _HALF))
