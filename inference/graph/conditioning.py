"""The graph that is left when each variable keeps only some of its labels.

A variable with one label left drops out of its factors, which often cuts a graph into pieces.
"""

from typing import NamedTuple

import numpy as np

from distrolearn.base.arrays import offsets_of, places_in_groups, ranges
from distrolearn.base.compiling import in_place, unsigned
from distrolearn.base.simd import keep_scalar
from distrolearn.base.types import BoolArray, FloatArray, IntArray, LabelIds
from distrolearn.inference.graph.flat import (
    FlatGraph,
    count_cells,
    factor_owners,
    sum_by_instance,
    variable_owners,
)

_MOST_CELLS = 1 << 22  # For one instance. Each factor that shared a table gets its own smaller one.


class Candidates(NamedTuple):
    """Variable v keeps the labels `labels[cuts[v] : cuts[v + 1]]`: one or more, in rising order."""

    labels: LabelIds
    cuts: IntArray  # (variables + 1,)


class Conditioned(NamedTuple):
    """A graph with the same instances, over the variables that have several candidates."""

    graph: FlatGraph
    constants: FloatArray  # (instances,): the score of the factors that have no variable left.
    variables: IntArray  # (its variables,): their numbers in the full graph.
    candidates: Candidates

    def full_labels(self, labels: LabelIds) -> LabelIds:
        """Its own labels as those of all the full graph's variables."""
        places = self.candidates.cuts[:-1].copy()
        places[self.variables] += labels
        return self.candidates.labels[places]


def condition(graph: FlatGraph, candidates: Candidates) -> Conditioned:
    """A table that loses no cell is not copied, so a shared one stays shared."""
    constants = np.zeros(len(graph.offsets) - 1)
    if candidates.cuts[-1] == graph.sizes.sum() and (graph.sizes > 1).all():  # Nothing to drop.
        return Conditioned(graph, constants, np.arange(len(graph.sizes)), candidates)
    is_open = np.empty(len(graph.bases), np.bool_)
    _add_settled_factors(graph, candidates, variable_owners(graph), constants, is_open)
    graph = _with_factors(graph, np.flatnonzero(is_open))
    candidates = _affordable(graph, candidates)
    graph = _with_smaller_tables(graph, candidates)

    is_free = graph.sizes > 1
    free_before = offsets_of(is_free.view(np.uint8))
    free_slots = is_free[graph.scopes]
    conditioned = graph._replace(
        sizes=graph.sizes[is_free],
        offsets=free_before[graph.offsets],
        starts=offsets_of(free_slots.view(np.uint8))[graph.starts],
        scopes=free_before[graph.scopes[free_slots]],
    )
    return Conditioned(conditioned, constants, np.flatnonzero(is_free), candidates)


def _with_factors(graph: FlatGraph, factors: IntArray) -> FlatGraph:
    firsts = graph.starts[factors]
    arities = graph.starts[factors + 1] - firsts
    scopes = graph.scopes[ranges(firsts, arities)]
    return graph._replace(starts=offsets_of(arities), scopes=scopes, bases=graph.bases[factors])


def _affordable(graph: FlatGraph, candidates: Candidates) -> Candidates:
    """Where smaller tables would take too much room, each variable keeps one label or all."""
    counts = np.diff(candidates.cuts)
    cells = count_cells(graph._replace(sizes=counts))
    if cells.sum() <= _MOST_CELLS:
        return candidates
    is_costly = sum_by_instance(graph, factor_owners(graph), cells) > _MOST_CELLS
    keeps_all = is_costly[variable_owners(graph)] & (counts > 1)
    new_counts = np.where(keeps_all, graph.sizes, counts)
    labels = places_in_groups(new_counts).astype(np.int32)
    old_places = ranges(candidates.cuts[:-1][~keeps_all], counts[~keeps_all])
    labels[~keeps_all.repeat(new_counts)] = candidates.labels[old_places]
    return Candidates(labels, offsets_of(new_counts))


def _with_smaller_tables(graph: FlatGraph, candidates: Candidates) -> FlatGraph:
    """The graph in which each variable's labels are its candidates."""
    smaller = graph._replace(sizes=np.diff(candidates.cuts))
    cells = count_cells(smaller)
    is_shrunk = cells < count_cells(graph)
    kept_values = 0 if is_shrunk.all() else len(graph.values)
    new_bases = kept_values + offsets_of(cells[is_shrunk])
    values = np.empty(new_bases[-1])
    values[:kept_values] = graph.values[:kept_values]
    _copy_candidate_cells(graph, candidates, np.flatnonzero(is_shrunk), new_bases, values)
    bases = graph.bases.copy()
    bases[is_shrunk] = new_bases[:-1]
    return smaller._replace(bases=bases, values=values)


@in_place
def _add_settled_factors(
    graph: FlatGraph,
    candidates: Candidates,
    owners: IntArray,
    constants: FloatArray,
    is_open: BoolArray,
) -> None:
    """Add up the factors whose variables have one candidate each, and mark the others as open."""
    for factor in range(len(graph.bases)):
        is_settled = True
        cell = 0
        for slot in range(graph.starts[factor], graph.starts[factor + 1]):
            keep_scalar()
            variable = unsigned(graph.scopes[slot])
            place = candidates.cuts[variable]
            is_settled &= candidates.cuts[variable + unsigned(1)] == place + 1
            cell = cell * graph.sizes[variable] + candidates.labels[unsigned(place)]
        is_open[factor] = not is_settled
        if is_settled:
            instance = owners[graph.scopes[graph.starts[factor]]]
            constants[instance] += graph.values[graph.bases[factor] + cell]


@in_place
def _copy_candidate_cells(
    graph: FlatGraph, candidates: Candidates, factors: IntArray, bases: IntArray, values: FloatArray
) -> None:
    """Fill `values[bases[i] : bases[i + 1]]` with the smaller table of `factors[i]`."""
    for index, factor in enumerate(factors):
        for new_cell in range(bases[index + 1] - bases[index]):
            rest = new_cell
            old_cell = 0
            stride = 1
            for slot in range(graph.starts[factor + 1] - 1, graph.starts[factor] - 1, -1):
                variable = graph.scopes[slot]
                first = candidates.cuts[variable]
                count = candidates.cuts[variable + 1] - first
                old_cell += candidates.labels[first + rest % count] * stride
                rest //= count
                stride *= graph.sizes[variable]
            values[bases[index] + new_cell] = graph.values[graph.bases[factor] + old_cell]
