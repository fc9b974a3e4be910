"""Marginals of any factor graph by loopy belief propagation, which is exact on trees.

The log-partition is Bethe's estimate. Where the messages settle it is stationary in them, so the
marginals are its gradient (Yedidia, Freeman and Weiss 2005).
"""

from typing import NamedTuple

import numpy as np

from distrolearn.base.compiling import in_place, phase, step
from distrolearn.base.simd import LANES, exp, largest, load, maximum, splat, store, total
from distrolearn.base.types import FloatArray
from distrolearn.inference.graph.canonical import CanonicalGraph, Component, component_at, is_tree
from distrolearn.inference.graph.conversion import convert
from distrolearn.inference.graph.flat import FlatGraph, Solution
from distrolearn.inference.graph.messages import (
    Messages,
    greater,
    join_messages,
    new_messages,
    peak_of,
)

_MOST_ITERATIONS = 100
_SETTLED = 1e-7  # The largest change of a message in an iteration that ends the search.
_DAMPING = 0.5  # The share of the old message in the new, once changes have stopped shrinking.
_LEAST_SAFE_MASS = 1e-280  # In a smaller sum, the terms that underflowed may matter.
# Loops count the same evidence again and again. Without a floor it could overflow to -inf.
_LOWEST_MESSAGE = -1e9
_MOST_CELLS_WITHOUT_SIMD = 8  # Most lanes would be idle.


class _Room(NamedTuple):
    messages: Messages
    potentials: FloatArray  # Like the graph's values: exp(score - the peak of its table).
    masses: FloatArray  # Room for the largest table.


class _Schedule(NamedTuple):
    forward: bool
    damping: float
    lowest_message: float


def sum_product(graph: FlatGraph, weights: FloatArray) -> Solution:
    """The log-partitions, and the marginals times `weights` (instances,).

    An instance with loops may have no possible labelling, and still a finite estimate.
    """
    conversion = convert(graph)
    canonical = conversion.graph
    messages = new_messages(canonical)
    room = _Room(messages, np.empty_like(canonical.values), np.empty_like(messages.joint))
    of_variables = np.empty(len(conversion.owners))
    _propagate(canonical, room, of_variables)

    def collect(weights: FloatArray) -> tuple[FloatArray, FloatArray]:
        log_partitions = of_variables.copy()
        marginals = np.zeros_like(canonical.values)
        _collect(canonical, room, weights[conversion.owners], log_partitions, marginals)
        return conversion.totals(log_partitions), marginals

    log_partitions, marginals = collect(weights)
    if not np.isfinite(log_partitions).all():  # The sound components of those must not count.
        _, marginals = collect(np.where(np.isfinite(log_partitions), weights, 0.0))
    labels = np.zeros(len(graph.sizes), np.int32)
    return Solution(log_partitions, labels, conversion.flat_marginals(graph, marginals))


@in_place
def _propagate(graph: CanonicalGraph, room: _Room, log_partitions: FloatArray) -> None:
    """Pass messages, and fill in the variables' terms of each component's log-partition."""
    _exponentiate_tables(graph, room.potentials)
    for index in range(len(log_partitions)):
        component = component_at(graph, index)
        has_loops = not is_tree(graph, component)
        lowest_message = _LOWEST_MESSAGE if has_loops else -np.inf
        damping = 0.0
        change = np.inf
        for iteration in range(_MOST_ITERATIONS if has_loops else 1):
            previous_change = change
            change = 0.0
            for forward in (False, True):
                schedule = _Schedule(forward, damping, lowest_message)
                log_partitions[index], in_sweep = _sweep(graph, component, schedule, room)
                change = greater(in_sweep, change)
                if log_partitions[index] == -np.inf:
                    break
            if change < _SETTLED or log_partitions[index] == -np.inf:
                break
            if iteration > 1 and change >= previous_change:
                damping = _DAMPING


@phase
def _exponentiate_tables(graph: CanonicalGraph, potentials: FloatArray) -> None:
    done = 0
    for factor in range(len(graph.bases)):
        base = graph.bases[factor]
        if base < done:  # An earlier factor owns this table.
            continue
        first = graph.starts[factor]
        done = base + graph.strides[first] * graph.sizes[graph.scopes[first]]
        shift = graph.peaks[factor] if graph.peaks[factor] > -np.inf else 0.0
        _exponentiate(graph.values[base:done], shift, potentials[base:done])


@step
def _exponentiate(scores: FloatArray, shift: float, masses: FloatArray) -> float:
    """Fill `masses` with exp(scores - shift), where none is above the shift. Returns their sum."""
    if len(scores) <= _MOST_CELLS_WITHOUT_SIMD:
        mass = 0.0
        for cell in range(len(scores)):
            masses[cell] = np.exp(scores[cell] - shift)
            mass += masses[cell]
        return mass
    sums = splat(0.0)
    for block in range(0, len(scores), LANES):
        count = len(scores) - block
        terms = exp(load(scores, block, count, -np.inf) - splat(shift))
        store(masses, block, count, terms)
        sums = sums + terms
    mass_of_all: float = total(sums)
    return mass_of_all


@phase
def _sweep(
    graph: CanonicalGraph, component: Component, schedule: _Schedule, room: _Room
) -> tuple[float, float]:
    """Update each variable in turn, leaving its log-probabilities as its belief.

    Returns the sum of the beliefs' log-normalisers, and the largest change of a message.
    """
    messages = room.messages
    log_partition = 0.0
    change = 0.0
    for index in range(component.stop - component.first):
        variable = component.first + index if schedule.forward else component.stop - 1 - index
        size = graph.sizes[variable]
        slots = graph.slots.members[graph.slots.cuts[variable] : graph.slots.cuts[variable + 1]]
        unary = graph.values[graph.label_starts[variable] :]
        belief = messages.beliefs[graph.label_starts[variable] : graph.label_starts[variable + 1]]

        for label in range(size):
            belief[label] = unary[label]
        for slot in slots:
            factor = graph.factors[slot]
            opening = graph.starts[factor] if schedule.forward else graph.starts[factor + 1] - 1
            received = messages.to_variable[graph.message_starts[slot] :]
            if slot != opening:  # Or else the factor has heard nothing since it last sent.
                _marginalise(graph, slot, room)
                change = greater(_blend(messages.row[:size], schedule, received), change)
            for label in range(size):
                belief[label] += received[label]

        peak = peak_of(belief)
        if peak == -np.inf:
            return peak, change
        log_mass = np.log(_exponentiate(belief, peak, messages.row))
        log_partition += peak + log_mass
        for label in range(size):
            belief[label] = (belief[label] - peak) - log_mass

        for slot in slots:
            received = messages.to_variable[graph.message_starts[slot] :]
            sent = messages.to_factor[graph.message_starts[slot] :]
            for label in range(size):
                is_possible = belief[label] > -np.inf
                sent[label] = belief[label] - received[label] if is_possible else -np.inf
    return log_partition, change


@phase
def _marginalise(graph: CanonicalGraph, slot: int, room: _Room) -> None:
    """Fill `row` with the factor's message to the slot's variable, up to a constant.

    The table is read as (before, labels, after), and the others' messages as (before, after).
    """
    messages = room.messages
    factor = graph.factors[slot]
    size = graph.sizes[graph.scopes[slot]]
    after = graph.strides[slot]
    cells = join_messages(graph, graph.starts[factor], graph.starts[factor + 1], slot, messages)
    incoming = messages.joint[:cells]
    peak = peak_of(incoming)
    _exponentiate(incoming, peak, room.masses)

    message = messages.row
    potentials = room.potentials[graph.bases[factor] :]
    for label in range(size):
        message[label] = 0
    for start in range(0, cells, after):
        masses = room.masses[start:]
        block = potentials[start * size :]
        if after == 1:  # The same sum, with the long loop innermost.
            for label in range(size):
                message[label] += block[label] * masses[0]
            continue
        for label in range(size):
            row = block[label * after :]
            mass = 0.0
            for cell in range(after):
                mass += row[cell] * masses[cell]
            message[label] += mass

    for label in range(size):
        if message[label] > _LEAST_SAFE_MASS:
            message[label] = np.log(message[label])
        else:
            table = graph.values[graph.bases[factor] + label * after :]
            message[label] = _log_sum_exp(table, size, after, incoming) - peak - graph.peaks[factor]


@step
def _log_sum_exp(table: FloatArray, size: int, after: int, incoming: FloatArray) -> float:
    """`_marginalise`'s sum in log space, for the label at which `table` begins."""
    log_mass = -np.inf
    for start in range(0, len(incoming), after):
        for cell in range(after):
            score = table[start * size + cell] + incoming[start + cell]
            if score > -np.inf:
                log_mass = greater(score, log_mass) + np.log1p(np.exp(-abs(score - log_mass)))
    return log_mass


@phase
def _blend(new: FloatArray, schedule: _Schedule, message: FloatArray) -> float:
    """Move the message towards the new one. Returns the largest change, relative to its size."""
    peak = peak_of(new)
    change = 0.0
    for label in range(len(new)):
        old = message[label]
        if old == -np.inf:
            continue
        if new[label] > -np.inf:
            target = greater(new[label] - peak, schedule.lowest_message)
            message[label] = target + schedule.damping * (old - target)
            change = greater(abs(target - old) / (1 - target), change)
        else:
            message[label] = -np.inf
            change = greater(1.0, change)
    return change


@in_place
def _collect(
    graph: CanonicalGraph,
    room: _Room,
    weights: FloatArray,
    log_partitions: FloatArray,
    marginals: FloatArray,
) -> None:
    """Add each component's weighted marginals, and the factors' terms of its log-partition."""
    for index in range(len(log_partitions)):
        if not np.isfinite(log_partitions[index]):
            continue
        component = component_at(graph, index)
        for cell in range(graph.label_starts[component.first], graph.label_starts[component.stop]):
            marginals[cell] = weights[index] * np.exp(room.messages.beliefs[cell])
        for factor in range(component.first_factor, component.stop_factor):
            log_partitions[index] += _collect_factor(graph, factor, weights[index], room, marginals)


@phase
def _collect_factor(
    graph: CanonicalGraph, factor: int, weight: float, room: _Room, marginals: FloatArray
) -> float:
    """Add its weighted belief to the marginals, and return the belief's log-normaliser."""
    stop = graph.starts[factor + 1]
    cells = join_messages(graph, graph.starts[factor], stop, stop, room.messages)
    belief = room.messages.joint[:cells]
    base = graph.bases[factor]
    peaks = splat(-np.inf)
    for block in range(0, cells, LANES):
        count = cells - block
        scores = load(belief, block, count, -np.inf) + load(graph.values, base + block, count, 0.0)
        store(belief, block, count, scores)
        peaks = maximum(scores, peaks)
    peak: float = largest(peaks)
    if peak == -np.inf:
        return peak
    mass = _exponentiate(belief, peak, room.masses)
    table = marginals[base:]
    for cell in range(cells):
        table[cell] += weight / mass * room.masses[cell]
    log_normaliser: float = peak + np.log(mass)
    return log_normaliser
