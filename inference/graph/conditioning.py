"""The graph that is left when each variable keeps only some of its labels.

A variable with one label left drops out of its factors, which often cuts a graph into pieces.
"""

from typing import NamedTuple

import numpy as np

from distrolearn.base.arrays import offsets_of
from distrolearn.base.compiling import in_place
from distrolearn.base.types import FloatArray, IntArray, LabelIds
from distrolearn.inference.graph.flat import FlatGraph, count_cells, factor_owners, sum_by_instance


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
    counts = np.diff(candidates.cuts)
    cells = count_cells(graph._replace(sizes=counts))
    (shrunk,) = (cells < count_cells(graph)).nonzero()
    new_bases = len(graph.values) + offsets_of(cells[shrunk])
    values = np.empty(new_bases[-1])
    values[: len(graph.values)] = graph.values
    _copy_candidate_cells(graph, candidates, shrunk, new_bases, values)
    bases = graph.bases.copy()
    bases[shrunk] = new_bases[:-1]

    is_constant = cells == 1
    owners = factor_owners(graph)[is_constant]
    constants = sum_by_instance(graph, owners, values[bases[is_constant]])

    is_free = counts > 1
    free_before = offsets_of(is_free.view(np.uint8))
    free_slots = is_free[graph.scopes]
    starts = offsets_of(free_slots.view(np.uint8))[graph.starts]
    conditioned = FlatGraph(
        sizes=counts[is_free],
        offsets=free_before[graph.offsets],
        starts=starts[np.append(~is_constant, True)],
        scopes=free_before[graph.scopes[free_slots]],
        bases=bases[~is_constant],
        values=values,
    )
    return Conditioned(conditioned, constants, np.flatnonzero(is_free), candidates)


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
                place = candidates.cuts[variable]
                if rest:  # Most tables shrink to one cell, and need no division.
                    count = candidates.cuts[variable + 1] - place
                    place += rest % count
                    rest //= count
                old_cell += candidates.labels[place] * stride
                stride *= graph.sizes[variable]
            values[bases[index] + new_cell] = graph.values[graph.bases[factor] + old_cell]
