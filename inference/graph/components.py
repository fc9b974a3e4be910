"""Taking a batch of graphs apart: into some of its instances, or into connected components.

The pieces share the whole's `values`, so their marginals add up to those of the whole.
"""

from typing import NamedTuple

import numpy as np

from distrolearn.base.arrays import offsets_of
from distrolearn.base.compiling import in_place, phase
from distrolearn.base.types import BoolArray, FloatArray, IntArray
from distrolearn.inference.graph.flat import FlatGraph, variable_owners


class Pieces(NamedTuple):
    """A graph whose instances are pieces of the instances of a whole."""

    graph: FlatGraph
    variables: IntArray  # (its variables,): the number of each in the whole.
    owners: IntArray  # (its instances,): the whole's instance that each belongs to.

    def totals(self, scores: FloatArray, instances: int) -> FloatArray:
        """Scores (pieces,) summed for each of the whole's instances."""
        return np.bincount(self.owners, scores, instances).astype(float)


def select(graph: FlatGraph, chosen: BoolArray) -> Pieces:
    """The instances (instances,) that are chosen."""
    if chosen.all():
        return Pieces(graph, np.arange(len(graph.sizes)), np.arange(len(chosen)))
    lengths = np.diff(graph.offsets)
    variables = chosen.repeat(lengths)
    slots = variables[graph.scopes]
    factors = slots[graph.starts[:-1]]
    new_numbers = variables.cumsum() - 1
    selected = FlatGraph(
        sizes=graph.sizes[variables],
        offsets=offsets_of(lengths[chosen]),
        starts=offsets_of(np.diff(graph.starts)[factors]),
        scopes=new_numbers[graph.scopes[slots]],
        bases=graph.bases[factors],
        values=graph.values,
    )
    return Pieces(selected, np.flatnonzero(variables), np.flatnonzero(chosen))


def connected_components(graph: FlatGraph) -> Pieces:
    """Each as an instance of its own, with its variables in their old order."""
    count = len(graph.sizes)
    roots = np.arange(count)
    _find_roots(graph.starts, graph.scopes, roots)
    variables = np.argsort(roots, kind="stable")
    new_numbers = np.empty_like(variables)
    new_numbers[variables] = np.arange(count)
    firsts = np.flatnonzero(roots[variables] == variables)
    components = graph._replace(
        sizes=graph.sizes[variables],
        offsets=np.append(firsts, count),
        scopes=new_numbers[graph.scopes],
    )
    return Pieces(components, variables, variable_owners(graph)[variables[firsts]])


@in_place
def _find_roots(starts: IntArray, scopes: IntArray, parents: IntArray) -> None:
    """Union-find. Each variable starts as its own parent, and ends with its component's first."""
    for factor in range(len(starts) - 1):
        for slot in range(starts[factor] + 1, starts[factor + 1]):
            one = _root(scopes[slot - 1], parents)
            other = _root(scopes[slot], parents)
            parents[max(one, other)] = min(one, other)
    for variable in range(len(parents)):  # A parent comes earlier, so it already has its root.
        parents[variable] = parents[parents[variable]]


@phase
def _root(variable: int, parents: IntArray) -> int:
    while parents[variable] != variable:
        parents[variable] = parents[parents[variable]]
        variable = parents[variable]
    return variable
