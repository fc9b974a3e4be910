"""Mending a labelling that takes scores of -inf, by the breakout method (Morris 1993).

A factor that scores -inf is broken. Each step changes one variable of a broken factor so that the
weights of all broken ones fall. Where none can, that factor's weight grows until one can.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from distrolearn.base.compiling import phase, step
from distrolearn.base.types import FloatArray, IntArray, LabelIds
from distrolearn.inference.graph.canonical import CanonicalGraph, Component, cell_of
from distrolearn.inference.graph.worklist import (
    Worklist,
    clear,
    draw,
    length,
    new_worklist,
    pop,
    push,
)

_NONE = -1


class Breakout(NamedTuple):
    """Room for the search."""

    cells: IntArray  # (factors,): the index in `values` that the labelling selects.
    weights: IntArray  # (factors,)
    suspects: Worklist  # All the broken factors, and some that have been mended since.
    conflicts: IntArray  # For each label of one variable, the weights of the factors it breaks.
    scores: FloatArray  # And the sum of the other scores that it takes.
    random: NDArray[np.uint64]


def new_breakout(graph: CanonicalGraph) -> Breakout:
    factors = len(graph.bases)
    most_labels = graph.sizes.max(initial=1)
    return Breakout(
        cells=np.empty(factors, np.int64),
        weights=np.empty(factors, np.int64),
        suspects=new_worklist(factors),
        conflicts=np.empty(most_labels, np.int64),
        scores=np.empty(most_labels),
        random=np.zeros(1, np.uint64),
    )


@step
def mend(
    graph: CanonicalGraph,
    component: Component,
    beliefs: FloatArray,
    budget: int,
    labels: LabelIds,
    search: Breakout,
) -> None:
    """Change `labels` until no factor is broken, or `budget` slots have been read.

    No variable takes a label whose belief is -inf.
    """
    search.random[0] = 0
    for factor in range(component.first_factor, component.stop_factor):
        search.cells[factor] = cell_of(graph, factor, labels)
        search.weights[factor] = 1
        if graph.values[search.cells[factor]] == -np.inf:
            push(search.suspects, factor)

    while length(search.suspects) and budget > 0:
        factor = pop(search.suspects)
        if graph.values[search.cells[factor]] > -np.inf:
            continue
        push(search.suspects, factor)
        variable, label, slots_read = _best_change(graph, factor, beliefs, labels, search)
        budget -= slots_read
        if variable == _NONE:
            search.weights[factor] += 1
            if _is_one_change_away(graph, factor, beliefs, labels, search):
                continue
            # No weight would help. Wander, as WalkSAT does.
            arity = graph.starts[factor + 1] - graph.starts[factor]
            variable = graph.scopes[graph.starts[factor] + draw(search.random, arity)]
            label = draw(search.random, graph.sizes[variable])
        if beliefs[graph.label_starts[variable] + label] > -np.inf:
            _change(graph, variable, label, labels, search)
    clear(search.suspects)


@phase
def _best_change(
    graph: CanonicalGraph, factor: int, beliefs: FloatArray, labels: LabelIds, search: Breakout
) -> tuple[int, int, int]:
    """The variable and label that lower the conflicts most, or -1, and the slots that were read."""
    best_variable = _NONE
    best_label = _NONE
    best_relief = 0
    best_gain = np.inf  # So that a relief of 0 never wins.
    slots_read = 0
    # A hub comes early in the order, and is slow to read. A later variable often does as well.
    for slot in range(graph.starts[factor + 1] - 1, graph.starts[factor] - 1, -1):
        variable = graph.scopes[slot]
        current = labels[variable]
        slots_read += _tally(graph, variable, current, search)
        for label in range(graph.sizes[variable]):
            if beliefs[graph.label_starts[variable] + label] == -np.inf:
                continue
            relief = search.conflicts[current] - search.conflicts[label]
            gain = search.scores[label] - search.scores[current]
            if relief > best_relief or (relief == best_relief and gain > best_gain):
                best_variable = variable
                best_label = label
                best_relief = relief
                best_gain = gain
        if best_variable == variable and search.conflicts[best_label] == 0:
            break
    return best_variable, best_label, slots_read


@phase
def _tally(graph: CanonicalGraph, variable: int, current: int, search: Breakout) -> int:
    """Fill the search's `conflicts` and `scores`. Returns the number of the variable's slots."""
    size = graph.sizes[variable]
    for label in range(size):
        search.conflicts[label] = 0
        search.scores[label] = graph.values[graph.label_starts[variable] + label]
    slots = graph.slots.members[graph.slots.cuts[variable] : graph.slots.cuts[variable + 1]]
    for slot in slots:
        factor = graph.factors[slot]
        for label in range(size):
            score = graph.values[search.cells[factor] + (label - current) * graph.strides[slot]]
            if score == -np.inf:
                search.conflicts[label] += search.weights[factor]
            else:
                search.scores[label] += score
    return len(slots)


@phase
def _is_one_change_away(
    graph: CanonicalGraph, factor: int, beliefs: FloatArray, labels: LabelIds, search: Breakout
) -> bool:
    """Whether another label for one of its variables would mend the factor."""
    for slot in range(graph.starts[factor], graph.starts[factor + 1]):
        variable = graph.scopes[slot]
        for label in range(graph.sizes[variable]):
            cell = search.cells[factor] + (label - labels[variable]) * graph.strides[slot]
            if graph.values[cell] + beliefs[graph.label_starts[variable] + label] > -np.inf:
                return True
    return False


@phase
def _change(
    graph: CanonicalGraph, variable: int, label: int, labels: LabelIds, search: Breakout
) -> None:
    for slot in graph.slots.members[graph.slots.cuts[variable] : graph.slots.cuts[variable + 1]]:
        factor = graph.factors[slot]
        search.cells[factor] += (label - labels[variable]) * graph.strides[slot]
        if graph.values[search.cells[factor]] == -np.inf:
            push(search.suspects, factor)
    labels[variable] = label
