"""A good labelling of any factor graph, and a bound on the best.

Each connected component is solved alone. TRW-S lowers the bound, and its messages are rounded to
labellings. If the bound does not come down to the best of those, local search improves it.
"""

from typing import NamedTuple

import numpy as np

from distrolearn.base.compiling import in_place, phase
from distrolearn.base.types import LabelIds
from distrolearn.inference.graph.bounded import Bounded
from distrolearn.inference.graph.breakout import Breakout, mend, new_breakout
from distrolearn.inference.graph.canonical import (
    CanonicalGraph,
    Component,
    component_at,
    copy_labels,
    count_slots,
    is_tree,
    score_of,
)
from distrolearn.inference.graph.conversion import convert
from distrolearn.inference.graph.flat import FlatGraph
from distrolearn.inference.graph.local_search import LocalSearch, improve, new_local_search
from distrolearn.inference.graph.messages import Messages, new_messages
from distrolearn.inference.graph.tabu import is_dense, search_with_tabu
from distrolearn.inference.graph.trws import round_forward, sweep

_ROUNDING = 1e-13  # As a share of the scores' magnitude. A smaller gap is a proof.
_MOST_ITERATIONS = 100
_LEAST_FALL = 0.08  # Of the bound in an iteration, as a share of the gap that is left.

# Budgets count visits to each slot, of which an iteration of TRW-S makes two.
_MOST_FAILED_ROUNDINGS = 5
_VISITS_TO_MEND = 10
_VISITS_TO_MEND_AT_LAST = 2000
_MOST_SLOTS_TO_MEND_AT_LAST = 10**7  # About a tenth of a second.
_VISITS_TO_IMPROVE = 100  # If TRW-S closed none of the gap that it started with.


class _Room(NamedTuple):
    messages: Messages
    breakout: Breakout
    local_search: LocalSearch
    candidate: LabelIds  # (variables,)


def max_product(graph: FlatGraph) -> Bounded:
    """Exact on trees. An instance with no finite score has the labels 0."""
    conversion = convert(graph)
    canonical = conversion.graph
    room = _Room(
        messages=new_messages(canonical),
        breakout=new_breakout(canonical),
        local_search=new_local_search(canonical),
        candidate=np.zeros(len(graph.sizes), np.int32),
    )
    components = len(conversion.owners)
    found = Bounded(np.zeros_like(room.candidate), np.empty(components), np.empty(components))
    _solve_components(canonical, room, found)
    scores = conversion.totals(found.scores)
    labels = conversion.flat_labels(graph, found.labels, scores)
    return Bounded(labels, scores, conversion.totals(found.bounds))


@in_place
def _solve_components(graph: CanonicalGraph, room: _Room, found: Bounded) -> None:
    """Fill `found`, with a score and a bound for each component."""
    for index in range(len(found.scores)):
        component = component_at(graph, index)
        found.scores[index], found.bounds[index] = _solve(graph, component, room, found.labels)


@phase
def _solve(
    graph: CanonicalGraph, component: Component, room: _Room, labels: LabelIds
) -> tuple[float, float]:
    """Fill the component's labels. Returns their score, and the bound."""
    slots = count_slots(graph, component)
    magnitude = _magnitude(graph, component)
    rounding = _ROUNDING * magnitude
    score = -np.inf
    bound = np.inf
    first_gap = np.inf
    for iteration in range(_MOST_ITERATIONS):
        previous_bound = bound
        bound = _iterate(graph, component, iteration, room.messages)
        if bound == -np.inf:
            return bound, bound
        if magnitude == np.inf:  # The scores overflow.
            return np.nan, np.nan
        round_forward(graph, component, room.messages, room.candidate)
        is_last_chance = score == -np.inf and iteration == _MOST_FAILED_ROUNDINGS
        score = _offer(
            graph, component, _mending_budget(slots, is_last_chance), score, room, labels
        )
        gap = bound - score
        if gap <= rounding or is_tree(graph, component):
            return score, score
        if score == -np.inf:
            if is_last_chance:
                return score, bound + rounding
            continue
        if first_gap == np.inf:
            first_gap = gap
        if previous_bound - bound < _LEAST_FALL * gap:
            break

    # No labelling that takes a score as low as the floor could make up for it elsewhere.
    floor = -2 * (magnitude + abs(score))
    budget = int(_VISITS_TO_IMPROVE * slots * (bound - score) / first_gap)
    copy_labels(component, labels, room.candidate)
    if is_dense(graph, component):
        budget //= 2
        search_with_tabu(graph, component, floor, budget, room.candidate, room.local_search)
    beliefs = room.messages.beliefs
    improve(graph, component, beliefs, floor, budget, room.candidate, room.local_search)
    score = _offer(graph, component, _mending_budget(slots, False), score, room, labels)
    return score, score if bound - score <= rounding else bound + rounding


@phase
def _iterate(
    graph: CanonicalGraph, component: Component, iteration: int, messages: Messages
) -> float:
    """Sweep forward, except at first, and then backward. Returns the bound."""
    bound = np.inf
    for direction in range(0 if iteration else 1, 2):
        if bound > -np.inf:
            bound = sweep(graph, component, direction == 0, messages)
    return bound


@phase
def _offer(
    graph: CanonicalGraph,
    component: Component,
    budget: int,
    to_beat: float,
    room: _Room,
    labels: LabelIds,
) -> float:
    """Mend the candidate if need be, and keep it in `labels` if it wins. Returns their score."""
    score = score_of(graph, component, room.candidate)
    if score == -np.inf:
        mend(graph, component, room.messages.beliefs, budget, room.candidate, room.breakout)
        score = score_of(graph, component, room.candidate)
    if score <= to_beat:
        return to_beat
    copy_labels(component, room.candidate, labels)
    return score


@phase
def _mending_budget(slots: int, is_last_chance: bool) -> int:
    budget = _VISITS_TO_MEND * slots
    if is_last_chance:
        budget += min(_VISITS_TO_MEND_AT_LAST * slots, _MOST_SLOTS_TO_MEND_AT_LAST)
    return budget


@phase
def _magnitude(graph: CanonicalGraph, component: Component) -> float:
    """The sum of the sizes of all tables' highest scores."""
    magnitude = 0.0
    for variable in range(component.first, component.stop):
        magnitude += abs(graph.unary_peaks[variable])
    for factor in range(component.first_factor, component.stop_factor):
        magnitude += abs(graph.peaks[factor])
    return magnitude
