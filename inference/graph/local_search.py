"""Improving a labelling by iterated local search.

A climb gives one variable at a time its best label, until none can gain: iterated conditional
modes (Besag 1986). A kick then forces other labels on a few neighbouring variables, and another
climb follows. If the two together lose, they are undone.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from distrolearn.base.compiling import phase, step, unsigned
from distrolearn.base.simd import keep_scalar
from distrolearn.base.types import FloatArray, IntArray, LabelIds
from distrolearn.inference.graph.canonical import (
    CanonicalGraph,
    Component,
    cell_of,
    copy_labels,
    count_slots,
)
from distrolearn.inference.graph.messages import greater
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
_LONGEST_KICK = 4
_MOST_CANDIDATES = 8  # Of which a kick starts at the most promising.
_WINDOW = 256  # Variables. Their tables stay in the processor's cache.
_ROUNDING = 1e-12  # As a share of the floor. Running sums drift by less.
_SWEEPS_OF_A_CLIMB = 20  # It ends long before, unless rounding leads it in circles.


class LocalSearch(NamedTuple):
    """Room for the search."""

    labels: LabelIds  # (variables,): the labelling in hand.
    cells: IntArray  # (factors,): the index in `values` that it selects.
    scores: FloatArray  # Like the unary rows: each label's scores, given the other variables'.
    unsettled: Worklist  # The variables that may gain by a move.
    moved: Worklist  # Those that have moved since the labelling was last kept.
    kicked: Worklist
    tabu_until: IntArray  # Like the unary rows: the last step of tabu search that bars each label.
    work: IntArray  # (1,): the slots that moves have updated.
    random: NDArray[np.uint64]


def new_local_search(graph: CanonicalGraph) -> LocalSearch:
    variables = len(graph.sizes)
    return LocalSearch(
        labels=np.empty(variables, np.int32),
        cells=np.empty(len(graph.bases), np.int64),
        scores=np.empty(graph.label_starts[-1]),
        unsettled=new_worklist(variables),
        moved=new_worklist(variables),
        kicked=new_worklist(variables),
        tabu_until=np.empty(graph.label_starts[-1], np.int64),
        work=np.zeros(1, np.int64),
        random=np.zeros(1, np.uint64),
    )


@step
def improve(
    graph: CanonicalGraph,
    component: Component,
    beliefs: FloatArray,
    floor: float,
    budget: int,
    labels: LabelIds,
    search: LocalSearch,
) -> None:
    """Replace `labels` by the best that are found in `budget` updates of a slot.

    Scores below `floor` count as that, since running sums cannot take back a term of -inf. It must
    be so low that any labelling with such a score is still worse than `labels`.
    """
    start_from(graph, component, floor, labels, search)
    for variable in range(component.first, component.stop):
        push(search.unsettled, variable)

    gain = 0.0
    while True:
        gain += _climb(graph, component, floor, search)
        if gain >= -noise(floor):
            while length(search.moved):
                variable = pop(search.moved)
                labels[variable] = search.labels[variable]
        else:
            _undo(graph, floor, labels, search)
        if search.work[0] >= budget:
            return
        progress = search.work[0] / budget
        gain = _kick(graph, component, beliefs, floor, progress, search)


@step
def start_from(
    graph: CanonicalGraph, component: Component, floor: float, labels: LabelIds, search: LocalSearch
) -> None:
    """Take the labels in hand, and fill the search's `cells` and `scores`."""
    search.work[0] = 0
    search.random[0] = 0  # So that an instance gets the same answer in any batch.
    copy_labels(component, labels, search.labels)
    for cell in range(graph.label_starts[component.first], graph.label_starts[component.stop]):
        search.scores[cell] = greater(graph.values[cell], floor)
    for factor in range(component.first_factor, component.stop_factor):
        search.cells[factor] = cell_of(graph, factor, search.labels)
        for slot in range(graph.starts[factor], graph.starts[factor + 1]):
            variable = graph.scopes[slot]
            cell = search.cells[factor] - search.labels[variable] * graph.strides[slot]
            for own in range(graph.label_starts[variable], graph.label_starts[variable + 1]):
                search.scores[own] += greater(graph.values[cell], floor)
                cell += graph.strides[slot]


@phase
def noise(floor: float) -> float:
    """The largest gain that may be due to rounding."""
    return -floor * _ROUNDING


@phase
def _climb(graph: CanonicalGraph, component: Component, floor: float, search: LocalSearch) -> float:
    """Returns the gain."""
    most_work = search.work[0] + _SWEEPS_OF_A_CLIMB * count_slots(graph, component)
    gain = 0.0
    while length(search.unsettled):
        variable = pop(search.unsettled)
        scores = search.scores[graph.label_starts[variable] : graph.label_starts[variable + 1]]
        best = _NONE
        to_beat = scores[search.labels[variable]] + noise(floor)
        for label in range(len(scores)):
            if scores[label] > to_beat:
                best = label
                to_beat = scores[label]
        if best != _NONE and search.work[0] < most_work:
            push(search.moved, variable)
            gain += move(graph, variable, best, floor, search)
    return gain


@phase
def _kick(
    graph: CanonicalGraph,
    component: Component,
    beliefs: FloatArray,
    floor: float,
    progress: float,
    search: LocalSearch,
) -> float:
    """Change the labels along a random walk. Returns the gain, which is below 0 as a rule."""
    variable, label = _promising_change(graph, component, beliefs, progress, search)
    gain = 0.0
    for _ in range(1 + draw(search.random, _LONGEST_KICK)):
        search.work[0] += 1
        is_possible = beliefs[graph.label_starts[variable] + label] > -np.inf
        if is_possible and not search.moved.is_listed[variable]:
            push(search.moved, variable)
            push(search.kicked, variable)
            gain += move(graph, variable, label, floor, search)
        variable = _any_neighbour(graph, variable, search)
        label = _any_other_label(graph, variable, search)
    while length(search.kicked):  # They come last in the climb, or they would only move back.
        push(search.unsettled, pop(search.kicked))
    return gain


@phase
def _promising_change(
    graph: CanonicalGraph,
    component: Component,
    beliefs: FloatArray,
    progress: float,
    search: LocalSearch,
) -> tuple[int, int]:
    """Of a few random changes, the variable and label that the beliefs favour most.

    They lie in a window that goes once round the component as `progress` rises from 0 to 1.
    """
    variables = component.stop - component.first
    window = int(progress * variables)
    best_variable = component.first
    best_label = 0
    best_lead = -np.inf
    for _ in range(1 + draw(search.random, _MOST_CANDIDATES)):
        place = window + draw(search.random, min(variables, _WINDOW))
        variable = component.first + (place if place < variables else place - variables)
        label = _any_other_label(graph, variable, search)
        row = graph.label_starts[variable]
        lead = beliefs[row + label] - beliefs[row + search.labels[variable]]
        if lead >= best_lead:
            best_variable = variable
            best_label = label
            best_lead = lead
    return best_variable, best_label


@phase
def _any_other_label(graph: CanonicalGraph, variable: int, search: LocalSearch) -> int:
    """Or the same one, if there is no other."""
    size = graph.sizes[variable]
    label: int = search.labels[variable] + 1 + draw(search.random, size - 1)
    return label if label < size else label - size


@phase
def _any_neighbour(graph: CanonicalGraph, variable: int, search: LocalSearch) -> int:
    """Or the same variable. By Metropolis's rule, hubs come no more often than the others.

    A move of one costs as much as many other moves, and seldom gains.
    """
    degree = _degree(graph, variable)
    slot = graph.slots.members[graph.slots.cuts[variable] + draw(search.random, degree)]
    first = graph.starts[graph.factors[slot]]
    stop = graph.starts[graph.factors[slot] + 1]
    other = first + draw(search.random, stop - first - 1)
    neighbour: int = graph.scopes[other if other < slot else other + 1]
    return neighbour if draw(search.random, _degree(graph, neighbour)) < degree else variable


@phase
def _degree(graph: CanonicalGraph, variable: int) -> int:
    slots: int = graph.slots.cuts[variable + 1] - graph.slots.cuts[variable]
    return slots


@phase
def _undo(graph: CanonicalGraph, floor: float, kept: LabelIds, search: LocalSearch) -> None:
    while length(search.moved):
        variable = pop(search.moved)
        if search.labels[variable] != kept[variable]:
            move(graph, variable, int(np.int64(kept[variable])), floor, search)
    clear(search.unsettled)


@step
def move(
    graph: CanonicalGraph, variable: int, label: int, floor: float, search: LocalSearch
) -> float:
    """Give the variable a label, update its neighbours' scores, and return the gain."""
    current = search.labels[variable]
    search.labels[variable] = label
    for slot in graph.slots.members[graph.slots.cuts[variable] : graph.slots.cuts[variable + 1]]:
        factor = graph.factors[slot]
        shift = (label - current) * graph.strides[slot]
        for other in range(graph.starts[factor], graph.starts[factor + 1]):
            if other == slot:
                continue
            neighbour = graph.scopes[other]
            cell = search.cells[factor] - search.labels[neighbour] * graph.strides[other]
            for own in range(graph.label_starts[neighbour], graph.label_starts[neighbour + 1]):
                keep_scalar()
                before = greater(graph.values[unsigned(cell)], floor)
                after = greater(graph.values[unsigned(cell + shift)], floor)
                search.scores[unsigned(own)] += after - before
                cell += graph.strides[other]
            if not search.kicked.is_listed[neighbour]:
                push(search.unsettled, neighbour)
            search.work[0] += 1
        search.cells[factor] += shift
    row = graph.label_starts[variable]
    gain: float = search.scores[row + label] - search.scores[row + current]
    return gain
