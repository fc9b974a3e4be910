"""An order of the variables in which to pass messages.

It is depth first, towards the lowest variable. That keeps each connected component together and
puts each parent in a tree before its children. It also follows a chain or winds through a grid, so
that one sweep carries a message far.
"""

import numpy as np

from distrolearn.base.compiling import kernel
from distrolearn.base.types import IntArray
from distrolearn.inference.graph.flat import Buckets, FlatGraph, sort_into_buckets


def order_depth_first(graph: FlatGraph) -> tuple[IntArray, IntArray]:
    """The variables in order, and the cuts (components + 1,) between the components in it.

    Each instance's variables keep the places that they had among them.
    """
    variables = len(graph.sizes)
    slots = sort_into_buckets(graph.scopes, variables)
    factors = np.arange(len(graph.bases)).repeat(np.diff(graph.starts))
    order = np.empty(variables, np.int64)
    cuts = np.zeros(variables + 1, np.int64)
    components = _search(graph, Buckets(factors[slots.members], slots.cuts), order, cuts)
    return order, cuts[: components + 1]


@kernel
def _search(graph: FlatGraph, factors: Buckets, order: IntArray, cuts: IntArray) -> int:
    """Fill `order` and `cuts`, given each variable's factors. Returns the number of components."""
    is_placed = np.zeros(len(order), np.bool_)
    is_followed = np.zeros(len(graph.bases), np.bool_)
    stack = np.empty(len(graph.scopes) + 1, np.int64)
    placed = 0
    components = 0
    for root in range(len(order)):
        if is_placed[root]:
            continue
        stack[0] = root
        height = 1
        while height:
            height -= 1
            variable = stack[height]
            if is_placed[variable]:
                continue
            is_placed[variable] = True
            order[placed] = variable
            placed += 1

            bottom = height
            for factor in factors.members[factors.cuts[variable] : factors.cuts[variable + 1]]:
                if is_followed[factor]:
                    continue
                is_followed[factor] = True
                for neighbour in graph.scopes[graph.starts[factor] : graph.starts[factor + 1]]:
                    if is_placed[neighbour]:
                        continue
                    stack[height] = neighbour
                    if height > bottom and stack[height - 1] < neighbour:  # Keep the lowest on top.
                        stack[height] = stack[height - 1]
                        stack[height - 1] = neighbour
                    height += 1
        components += 1
        cuts[components] = placed
    return components
