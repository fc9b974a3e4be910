"""An order for variable elimination: min-degree, weighted by the numbers of labels.

Each step eliminates the variable whose clique table has the fewest cells. It consumes the tables
that mention the variable, and leaves a message over the variable's neighbours. Tables are numbered
with the factors first, so the message of step s is table `factors + s`.

The queue holds lower bounds on those costs, and only the variable at its head is costed exactly.
"""

import heapq
from typing import NamedTuple

import numpy as np

from distrolearn.base.compiling import in_place, kernel, phase
from distrolearn.base.types import BoolArray, FloatArray, IntArray
from distrolearn.inference.graph.flat import FlatGraph
from distrolearn.inference.validation import UnsearchableError

MOST_CELLS = 10**8
"""In all the clique tables of one instance, which are kept at 8 bytes a cell."""

# A slot says that a table mentions a variable. The slots of one variable form a linked list.
_VARIABLE, _TABLE, _NEXT = range(3)
_SLOT_COLUMNS = 3
_NONE = -1
_ELIMINATED = -1.0  # In place of a variable's cost.
_HIGHEST_COST = 1e280  # A cost that overflowed could never be lowered again.


class Plan(NamedTuple):
    """An instance's steps have the same numbers as its variables, though in another order."""

    order: IntArray  # (steps,): the variable that each eliminates.
    cells: FloatArray  # (steps,): the size of each clique table, which may overflow an integer.
    starts: IntArray  # (tables + 1,): cuts `scopes` into tables.
    scopes: IntArray  # The variables of all tables, end to end.
    consumers: IntArray  # (tables,): the step that consumes each, or -1.


class _State(NamedTuple):
    """The graph as elimination has left it so far, but for the slots, whose array grows."""

    starts: IntArray  # As in `Plan`.
    consumers: IntArray
    heads: IntArray  # (variables,): the first slot of each one's list.
    costs: FloatArray  # (variables,): at most the cells of each one's clique table.
    neighbours: IntArray  # (variables,): room to list one variable's.
    listed: IntArray  # (variables,): 1 for those, while they are being listed.


def plan_elimination(graph: FlatGraph) -> Plan:
    """Choose the order, or refuse an instance whose tables would pass `MOST_CELLS`."""
    plan, fits = plan_within(graph, np.full(len(graph.offsets) - 1, float(MOST_CELLS)))
    if fits.all():
        return plan
    instance = fits.argmin()
    steps = np.arange(graph.offsets[instance], graph.offsets[instance + 1])
    last_step = steps[plan.cells[steps] > 0][-1]
    message = len(graph.bases) + last_step
    width = plan.starts[message + 1] - plan.starts[message] + 1
    raise UnsearchableError(
        instance,
        "{} is too wide to solve exactly: elimination needs tables of at least "
        f"{plan.cells[steps].sum():,.0f} cells, one of them over {width} variables, and stops at "
        f'{MOST_CELLS:,}: use method="auto"',
        "instance",
    )


def plan_within(graph: FlatGraph, budgets: FloatArray) -> tuple[Plan, BoolArray]:
    """A plan, and whether each instance's tables fit its budget (instances,) of cells.

    The plan is of no use unless all do: an instance's steps end with the one that does not fit.
    """
    steps = len(graph.sizes)
    factors = len(graph.bases)
    state = _State(
        starts=np.append(graph.starts, np.empty(steps, np.int64)),
        consumers=np.full(factors + steps, _NONE),
        heads=np.full(steps, _NONE),
        costs=np.zeros(steps),
        neighbours=np.empty(steps, np.int64),
        listed=np.zeros(steps, np.int64),
    )
    order = np.empty(steps, np.int64)
    cells = np.zeros(steps)
    fits = np.ones(len(budgets), np.bool_)
    slots = _choose_order(graph, budgets, state, order, cells, fits)
    scopes = slots[: state.starts[-1], _VARIABLE].copy()
    if fits.all():
        turns = np.empty(steps, np.int64)
        turns[order] = np.arange(steps)
        _sort_messages(state.starts[factors:], turns, scopes)
    return Plan(order, cells, state.starts, scopes, state.consumers), fits


@kernel
def _choose_order(
    graph: FlatGraph,
    budgets: FloatArray,
    state: _State,
    order: IntArray,
    cells: FloatArray,
    fits: BoolArray,
) -> IntArray:
    """Fill `order` and `cells`, and clear `fits` where a budget is passed. Returns the slots."""
    factors = len(graph.bases)
    # The factors' slots, and as many again for the messages until those need more.
    slots: IntArray = np.empty((2 * len(graph.scopes), _SLOT_COLUMNS), np.int64)
    for factor in range(factors):
        for slot in range(graph.starts[factor], graph.starts[factor + 1]):
            _fill_slot(slots, slot, graph.scopes[slot], factor, state.heads)

    for instance in range(len(graph.offsets) - 1):
        step = graph.offsets[instance]
        stop = graph.offsets[instance + 1]
        needed = 0.0
        queue = [(0.0, variable) for variable in range(step, stop)]
        while step < stop and fits[instance]:
            queued_cost, variable = heapq.heappop(queue)
            if queued_cost != state.costs[variable]:  # The entry is stale.
                continue
            degree, cost = _list_neighbours(variable, graph.sizes, slots, state)
            if cost > queued_cost:
                state.costs[variable] = cost
                heapq.heappush(queue, (cost, variable))
                continue

            if state.starts[factors + step] + degree > len(slots):
                slots = _doubled(slots)  # That is enough: each neighbour has a slot already.
            _replace_by_message(variable, degree, step, factors + step, slots, state)
            for neighbour in state.neighbours[:degree]:
                # It has lost only this variable, and has gained all the others.
                least_cost = max(state.costs[neighbour], cost) / graph.sizes[variable]
                state.costs[neighbour] = least_cost
                heapq.heappush(queue, (least_cost, neighbour))
            order[step] = variable
            cells[step] = cost
            needed += cost
            fits[instance] = needed <= budgets[instance]
            step += 1
        for untaken in range(step, stop):
            state.starts[factors + untaken + 1] = state.starts[factors + untaken]
    return slots


@in_place
def _sort_messages(starts: IntArray, turns: IntArray, scopes: IntArray) -> None:
    """Put each message's variables in the order of their `turns` (variables,), by insertion.

    A message's axes then lie as they do in the clique table that it is added to.
    """
    for message in range(len(starts) - 1):
        for slot in range(starts[message] + 1, starts[message + 1]):
            variable = scopes[slot]
            place = slot
            while place > starts[message] and turns[scopes[place - 1]] > turns[variable]:
                scopes[place] = scopes[place - 1]
                place -= 1
            scopes[place] = variable


@kernel
def _doubled(slots: IntArray) -> IntArray:
    larger = np.empty((2 * len(slots), _SLOT_COLUMNS), np.int64)
    for slot in range(len(slots)):
        for column in range(_SLOT_COLUMNS):
            larger[slot, column] = slots[slot, column]
    return larger


@phase
def _fill_slot(slots: IntArray, slot: int, variable: int, table: int, heads: IntArray) -> None:
    """Record that `table` mentions `variable`, at the head of the variable's list."""
    slots[slot, _VARIABLE] = variable
    slots[slot, _TABLE] = table
    slots[slot, _NEXT] = heads[variable]
    heads[variable] = slot


@phase
def _list_neighbours(
    variable: int, sizes: IntArray, slots: IntArray, state: _State
) -> tuple[int, float]:
    """List the others in the remaining tables of `variable`. Returns their number, and its cost."""
    degree = 0
    cost = float(sizes[variable])
    previous = _NONE
    slot = state.heads[variable]
    while slot != _NONE:
        table = slots[slot, _TABLE]
        if state.consumers[table] == _NONE:
            previous = slot
            for other_slot in range(state.starts[table], state.starts[table + 1]):
                other = slots[other_slot, _VARIABLE]
                if other != variable and not state.listed[other]:
                    state.listed[other] = 1
                    state.neighbours[degree] = other
                    degree += 1
                    cost = min(cost * sizes[other], _HIGHEST_COST)
        elif previous != _NONE:  # Unlink a consumed table, to keep the list short.
            slots[previous, _NEXT] = slots[slot, _NEXT]
        slot = slots[slot, _NEXT]
    for neighbour in state.neighbours[:degree]:
        state.listed[neighbour] = 0
    return degree, cost


@phase
def _replace_by_message(
    variable: int, degree: int, step: int, message: int, slots: IntArray, state: _State
) -> None:
    """Consume the tables of `variable`, and add table `message` over the listed neighbours."""
    state.costs[variable] = _ELIMINATED
    slot = state.heads[variable]
    while slot != _NONE:
        table = slots[slot, _TABLE]
        if state.consumers[table] == _NONE:
            state.consumers[table] = step
        slot = slots[slot, _NEXT]
    first = state.starts[message]
    for index in range(degree):
        _fill_slot(slots, first + index, state.neighbours[index], message, state.heads)
    state.starts[message + 1] = first + degree
