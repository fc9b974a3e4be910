"""From a flat graph to a canonical one, and the results back again.

Each factor of the flat graph is a term. The terms over the same variables add up to one canonical
factor. Factors that are sums of the same tables share their own, so memory stays linear.
"""

from typing import NamedTuple

import numpy as np

from distrolearn.base.arrays import offsets_of, ranges
from distrolearn.base.compiling import in_place, kernel, phase, unsigned
from distrolearn.base.types import BoolArray, FloatArray, IntArray, LabelIds
from distrolearn.inference.graph.canonical import CanonicalGraph
from distrolearn.inference.graph.depth_first import order_depth_first
from distrolearn.inference.graph.flat import FlatGraph, sort_into_buckets

_NONE = -1
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)  # The multiplier of Fibonacci hashing.
_HALF_WORD = np.uint64(32)


class _Terms(NamedTuple):
    """The flat graph's factors, each over its distinct variables by their canonical numbers."""

    starts: IntArray  # (terms + 1,): cuts the next three.
    scopes: IntArray  # Rising within each term.
    sizes: IntArray
    strides: IntArray  # In the flat graph's table. A repeated variable walks down its diagonal.
    sources: IntArray  # (terms,): the base of each among the flat graph's values.
    targets: IntArray  # (terms,): the base of the table that it adds to, or -1 if another does.


class Conversion(NamedTuple):
    """A canonical graph, and how it stands to the flat one."""

    graph: CanonicalGraph
    places: IntArray  # (variables,): the canonical number of each of the flat graph's.
    owners: IntArray  # (components,): the instance of each.
    spoiled: BoolArray  # (instances,): which held NaN or +inf, in whose place `graph` has 0.
    terms: _Terms

    def totals(self, scores: FloatArray) -> FloatArray:
        """(instances,): the sums of scores (components,). They are NaN after NaN or +inf."""
        totals = np.bincount(self.owners, scores, len(self.spoiled))
        return np.where(self.spoiled | (totals == np.inf), np.nan, totals)

    def flat_labels(self, flat: FlatGraph, labels: LabelIds, scores: FloatArray) -> LabelIds:
        """Canonical labels in the flat graph's order, and 0 where an instance has no score."""
        in_order = labels[self.places]
        in_order[~np.isfinite(scores).repeat(np.diff(flat.offsets))] = 0
        return in_order

    def flat_marginals(self, flat: FlatGraph, marginals: FloatArray) -> FloatArray:
        """Marginals shaped like the canonical values, as those of the flat graph's."""
        by_term = np.zeros(len(flat.values))
        _transfer(self.terms, by_term, marginals, False)
        return by_term


def convert(flat: FlatGraph) -> Conversion:
    """Renumber the variables, and merge the factors."""
    order, variable_cuts = order_depth_first(flat)
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    terms = _terms_of(flat, places)
    graph = _merge(flat.values, flat.sizes[order], terms, variable_cuts)
    owners = flat.offsets.searchsorted(variable_cuts[:-1], "right") - 1
    spoiled = np.zeros(len(flat.offsets) - 1, np.bool_)
    spoiled[owners[_clear_bad_scores(graph)]] = True
    return Conversion(graph, places, owners, spoiled, terms)


def _terms_of(flat: FlatGraph, places: IntArray) -> _Terms:
    """With the targets left to be filled."""
    terms = _Terms(
        starts=np.zeros_like(flat.starts),
        scopes=np.zeros_like(flat.scopes),
        sizes=np.zeros_like(flat.scopes),
        strides=np.zeros_like(flat.scopes),
        sources=flat.bases,
        targets=np.full(len(flat.bases), _NONE),
    )
    _sort_scopes(flat, places, terms)
    return terms


def _merge(
    flat_values: FloatArray, sizes: IntArray, terms: _Terms, variable_cuts: IntArray
) -> CanonicalGraph:
    """Add up the terms, and fill their targets."""
    term_arities = np.diff(terms.starts)
    lowest_variables = terms.scopes[terms.starts[:-1]]
    label_starts = offsets_of(sizes)
    is_unary = term_arities == 1
    terms.targets[is_unary] = label_starts[lowest_variables[is_unary]]

    # The first of the terms over the same variables leads them. Line them up behind it.
    leaders = _first_equal_rows(terms.starts, terms.scopes)
    joint_terms = np.flatnonzero(~is_unary)
    joint_terms = joint_terms[np.lexsort((leaders[joint_terms], lowest_variables[joint_terms]))]
    leads = leaders[joint_terms] == joint_terms
    term_cuts = np.append(np.flatnonzero(leads), len(joint_terms))
    leading_terms = joint_terms[leads]

    arities = term_arities[leading_terms]
    starts = offsets_of(arities)
    scopes = terms.scopes[ranges(terms.starts[leading_terms], arities)]
    strides = np.empty_like(scopes)
    cells = np.empty_like(arities)
    _lay_out_tables(starts, sizes[scopes], strides, cells)

    # The first of the factors with the same sum owns the table.
    table_owners = _first_equal_sums(terms, joint_terms, term_cuts)
    owns_table = table_owners == np.arange(len(arities))
    table_starts = offsets_of(np.append(sizes, cells[owns_table]))
    tables = len(sizes) + owns_table.cumsum()[table_owners] - 1
    bases = table_starts[tables]
    terms.targets[joint_terms] = np.where(owns_table, bases, _NONE).repeat(np.diff(term_cuts))
    values = np.zeros(table_starts[-1])
    _transfer(terms, flat_values, values, True)
    peaks = np.maximum.reduceat(values, table_starts[:-1])

    return CanonicalGraph(
        sizes=sizes,
        label_starts=label_starts,
        unary_peaks=peaks[: len(sizes)],
        slots=sort_into_buckets(scopes, len(sizes)),
        starts=starts,
        bases=bases,
        peaks=peaks[tables],
        scopes=scopes,
        factors=np.arange(len(arities)).repeat(arities),
        strides=strides,
        message_starts=offsets_of(sizes[scopes]),
        variable_cuts=variable_cuts,
        factor_cuts=lowest_variables[leading_terms].searchsorted(variable_cuts),
        values=values,
    )


def _first_equal_sums(terms: _Terms, chosen: IntArray, cuts: IntArray) -> IntArray:
    """For each run of the chosen terms, the first run that reads the same cells in the same way."""
    arities = np.diff(terms.starts)[chosen]
    slots = ranges(terms.starts[chosen], arities)
    columns = [terms.sources[chosen].repeat(arities), terms.sizes[slots], terms.strides[slots]]
    starts = len(columns) * offsets_of(arities)[cuts]
    return _first_equal_rows(starts, np.column_stack(columns).ravel())


def _clear_bad_scores(graph: CanonicalGraph) -> IntArray:
    """Put 0 in place of NaN and +inf. Returns the components that held any."""
    bad_rows = ~(graph.unary_peaks < np.inf)
    bad_tables = ~(graph.peaks < np.inf)
    variables = np.append(np.flatnonzero(bad_rows), graph.scopes[graph.starts[:-1][bad_tables]])
    if len(variables):
        for scores in (graph.values, graph.unary_peaks, graph.peaks):
            scores[~(scores < np.inf)] = 0
    return graph.variable_cuts.searchsorted(variables, "right") - 1


@in_place
def _sort_scopes(flat: FlatGraph, places: IntArray, terms: _Terms) -> None:
    """Fill all but the terms' targets, by insertion sort."""
    stop = 0
    for term in range(len(flat.bases)):
        first = stop
        stride = 1
        for flat_slot in range(flat.starts[term + 1] - 1, flat.starts[term] - 1, -1):
            size = flat.sizes[flat.scopes[flat_slot]]
            variable = places[flat.scopes[flat_slot]]
            slot = first
            while slot < stop and terms.scopes[slot] < variable:
                slot += 1
            if slot == stop or terms.scopes[slot] != variable:
                for later in range(stop, slot, -1):
                    terms.scopes[later] = terms.scopes[later - 1]
                    terms.sizes[later] = terms.sizes[later - 1]
                    terms.strides[later] = terms.strides[later - 1]
                stop += 1
                terms.scopes[slot] = variable
                terms.sizes[slot] = size
                terms.strides[slot] = 0
            terms.strides[slot] += stride
            stride *= size
        terms.starts[term + 1] = stop


@in_place
def _lay_out_tables(starts: IntArray, sizes: IntArray, strides: IntArray, cells: IntArray) -> None:
    """Fill the strides (slots,) and the cells (factors,) of C-order tables, from sizes (slots,)."""
    for factor in range(len(cells)):
        stride = 1
        for slot in range(starts[factor + 1] - 1, starts[factor] - 1, -1):
            strides[slot] = stride
            stride *= sizes[slot]
        cells[factor] = stride


@in_place
def _transfer(terms: _Terms, flat: FloatArray, canonical: FloatArray, to_canonical: bool) -> None:
    """Add each term's cells to those of its canonical table, or the other way round."""
    for term in range(len(terms.targets)):
        target = terms.targets[term]
        if target == _NONE:
            continue
        first = terms.starts[term]
        last = terms.starts[term + 1] - 1
        rows = 1
        for slot in range(first, last):
            rows *= terms.sizes[slot]
        for row in range(rows):
            source = terms.sources[term]
            rest = row
            for slot in range(last - 1, first, -1):
                source += rest % terms.sizes[slot] * terms.strides[slot]
                rest //= terms.sizes[slot]
            source += rest * terms.strides[first]
            for _ in range(terms.sizes[last]):
                if to_canonical:
                    canonical[unsigned(target)] += flat[unsigned(source)]
                else:
                    flat[unsigned(source)] += canonical[unsigned(target)]
                source += terms.strides[last]
                target += 1


@kernel
def _first_equal_rows(starts: IntArray, items: IntArray) -> IntArray:
    """(rows,): for each row of a ragged array, the first that equals it."""
    rows = len(starts) - 1
    capacity = 1
    while capacity < 2 * rows:
        capacity *= 2
    seen = np.zeros(capacity, np.int64)  # An open hash table of rows, counted from 1.
    firsts = np.empty(rows, np.int64)
    for row in range(rows):
        own = items[starts[row] : starts[row + 1]]
        place = _hash(own) & (capacity - 1)
        while seen[place] and not _equal(own, items[starts[seen[place] - 1] : starts[seen[place]]]):
            place = (place + 1) & (capacity - 1)
        if not seen[place]:
            seen[place] = row + 1
        firsts[row] = seen[place] - 1
    return firsts


@phase
def _hash(row: IntArray) -> np.int64:
    state = np.uint64(0)
    for item in row:
        state = (state ^ np.uint64(item)) * _GOLDEN_RATIO
        state ^= state >> _HALF_WORD
    return np.int64(state >> _HALF_WORD)


@phase
def _equal(row: IntArray, other: IntArray) -> bool:
    if len(row) != len(other):
        return False
    index = 0
    while index < len(row) and row[index] == other[index]:
        index += 1
    return index == len(row)
