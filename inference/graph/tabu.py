"""Improving a labelling by tabu search (Glover 1989).

Each step makes the best change of one label, even if it loses. The label that was left is then
tabu for a while, unless going back would give the best labelling so far.
"""

import numpy as np

from distrolearn.base.compiling import phase, step
from distrolearn.base.types import LabelIds
from distrolearn.inference.graph.canonical import (
    CanonicalGraph,
    Component,
    copy_labels,
    count_slots,
)
from distrolearn.inference.graph.local_search import LocalSearch, move, noise, start_from
from distrolearn.inference.graph.worklist import clear, draw

_NONE = -1
_MOST_VARIABLES_PER_NEIGHBOUR = 6
_SHORTEST_TENURE = 2  # The steps for which a label is tabu.
_VARIABLES_PER_STEP_OF_TENURE = 4  # In the longest. Half or twice this does about as well.


@phase
def is_dense(graph: CanonicalGraph, component: Component) -> bool:
    """Whether reading every variable, as each step does, costs little more than a move."""
    variables = component.stop - component.first
    mean_degree = count_slots(graph, component) / variables
    return variables <= _MOST_VARIABLES_PER_NEIGHBOUR * mean_degree


@step
def search_with_tabu(
    graph: CanonicalGraph,
    component: Component,
    floor: float,
    budget: int,
    labels: LabelIds,
    search: LocalSearch,
) -> None:
    """Replace `labels` by the best that are found. The arguments are those of `improve`."""
    start_from(graph, component, floor, labels, search)
    for cell in range(graph.label_starts[component.first], graph.label_starts[component.stop]):
        search.tabu_until[cell] = 0
    tenures = 1 + (component.stop - component.first) // _VARIABLES_PER_STEP_OF_TENURE
    lag = 0.0  # Behind the best labelling so far.
    time = 0
    while search.work[0] < budget:
        time += 1
        to_beat = lag + noise(floor)
        variable, label = _best_allowed_change(graph, component, time, to_beat, search)
        if variable == _NONE:
            break
        left = graph.label_starts[variable] + search.labels[variable]
        search.tabu_until[left] = time + _SHORTEST_TENURE + draw(search.random, tenures)
        lag -= move(graph, variable, label, floor, search)
        if lag < 0:
            lag = 0.0
            copy_labels(component, search.labels, labels)
    clear(search.unsettled)


@phase
def _best_allowed_change(
    graph: CanonicalGraph, component: Component, time: int, to_beat: float, search: LocalSearch
) -> tuple[int, int]:
    """The variable and its new label, or -1. A gain above `to_beat` overrides a tabu."""
    best_variable = _NONE
    best_label = _NONE
    best_gain = -np.inf
    for variable in range(component.first, component.stop):
        row = graph.label_starts[variable]
        current = search.labels[variable]
        for label in range(graph.sizes[variable]):
            gain = search.scores[row + label] - search.scores[row + current]
            if gain <= best_gain or label == current:
                continue
            if search.tabu_until[row + label] < time or gain > to_beat:
                best_variable = variable
                best_label = label
                best_gain = gain
    return best_variable, best_label
