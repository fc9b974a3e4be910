"""Sequential tree-reweighted max-product, TRW-S (Kolmogorov 2006).

Factors of any order are taken as in SRMP (Kolmogorov 2015), with messages only between a factor
and its variables. Messages move scores between those, and leave each labelling's total as it was.
After a sweep no factor has a score above 0, so the peaks of the variables' beliefs add up to a
bound on the best total.
"""

import numpy as np

from distrolearn.base.compiling import phase, step, unsigned
from distrolearn.base.simd import LANES, keep_scalar, largest, load, maximum, splat, store
from distrolearn.base.types import FloatArray, LabelIds
from distrolearn.inference.graph.canonical import CanonicalGraph, Component, is_tree
from distrolearn.inference.graph.messages import Messages, greater, join_messages

_MOST_LABELS_WITHOUT_SIMD = 8  # Of each variable of a pair. Most lanes would be idle.


@step
def sweep(graph: CanonicalGraph, component: Component, forward: bool, messages: Messages) -> float:
    """Update each variable in turn, and return the bound. A backward sweep solves a tree."""
    passes_all_on = is_tree(graph, component)
    beliefs = messages.beliefs
    bound = 0.0
    for index in range(component.stop - component.first):
        variable = component.first + index if forward else component.stop - 1 - index
        size = unsigned(graph.sizes[variable])
        row = unsigned(graph.label_starts[variable])
        slots = graph.slots.members[graph.slots.cuts[variable] : graph.slots.cuts[variable + 1]]

        # Hear from the factors that have variables behind this one.
        for label in range(size):
            keep_scalar()
            beliefs[row + label] = graph.values[row + label]
        behind = 0
        ahead = 0
        for slot in slots:
            opening, closing = _ends(graph, slot, forward)
            if slot != opening:
                _send_to_variable(graph, slot, messages)
            behind += slot != opening
            ahead += slot != closing
            message = unsigned(graph.message_starts[unsigned(slot)])
            for label in range(size):
                keep_scalar()
                beliefs[row + label] += messages.to_variable[message + label]
        peak = -np.inf
        for label in range(size):
            keep_scalar()
            peak = greater(beliefs[row + label], peak)
        if peak == -np.inf:
            return peak
        bound += peak

        # Share the belief among those that have variables ahead.
        share = 1.0 if passes_all_on else 1 / max(behind, ahead)
        for slot in slots:
            _, closing = _ends(graph, slot, forward)
            if slot == closing:
                continue
            message = unsigned(graph.message_starts[unsigned(slot)])
            for label in range(size):
                keep_scalar()
                belief = beliefs[row + label]
                net = share * (belief - peak) - messages.to_variable[message + label]
                messages.to_factor[message + label] = net if belief > -np.inf else -np.inf
    return bound


@step
def round_forward(
    graph: CanonicalGraph, component: Component, messages: Messages, labels: LabelIds
) -> None:
    """After a backward sweep, label each variable given those before it and the messages."""
    for variable in range(component.first, component.stop):
        size = graph.sizes[variable]
        unary = graph.values[graph.label_starts[variable] :]
        belief = messages.beliefs[graph.label_starts[variable] :]
        scores = messages.row
        for label in range(size):
            scores[label] = unary[label] if belief[label] > -np.inf else -np.inf
        for slot in graph.slots.members[
            graph.slots.cuts[variable] : graph.slots.cuts[variable + 1]
        ]:
            _add_conditioned(graph, slot, labels, messages)

        best = 0
        for label in range(1, size):
            # If each label breaks a factor, one that is possible at all is the easiest to mend.
            if scores[label] > scores[best] or belief[best] == -np.inf:
                best = label
        labels[variable] = best


@phase
def _ends(graph: CanonicalGraph, slot: int, forward: bool) -> tuple[int, int]:
    """The slots of the same factor that a sweep reaches first and last."""
    factor = graph.factors[unsigned(slot)]
    first = graph.starts[unsigned(factor)]
    last = graph.starts[unsigned(factor + 1)] - 1
    return (first, last) if forward else (last, first)


@phase
def _send_to_variable(graph: CanonicalGraph, slot: int, messages: Messages) -> None:
    """For each label, the factor's best score with what its other variables sent."""
    first, last = _ends(graph, slot, True)
    base = graph.bases[unsigned(graph.factors[unsigned(slot)])]
    message, size = _message_at(graph, slot)
    stride = graph.strides[unsigned(slot)]
    if last - first > 1:
        cells = join_messages(graph, first, last + 1, slot, messages)
        target = messages.to_variable[message : message + size]
        _maximise(graph.values[base:], stride, messages.joint[:cells], target)
        return

    other = first + last - slot
    incoming, other_size = _message_at(graph, other)
    if other_size > _MOST_LABELS_WITHOUT_SIMD or size > _MOST_LABELS_WITHOUT_SIMD:
        source = messages.to_factor[incoming : incoming + other_size]
        target = messages.to_variable[message : message + size]
        _maximise(graph.values[base:], stride, source, target)
        return
    other_stride = graph.strides[unsigned(other)]
    for label in range(size):
        keep_scalar()
        best = -np.inf
        cell = base + label * stride
        for other_label in range(_MOST_LABELS_WITHOUT_SIMD):  # A constant, so that LLVM unrolls it.
            if other_label == other_size:
                break
            score = graph.values[unsigned(cell + other_label * other_stride)]
            best = greater(score + messages.to_factor[unsigned(incoming + other_label)], best)
        messages.to_variable[unsigned(message + label)] = best


@phase
def _message_at(graph: CanonicalGraph, slot: int) -> tuple[int, int]:
    """Where the slot's messages begin, and their length."""
    start = graph.message_starts[unsigned(slot)]
    return start, graph.message_starts[unsigned(slot + 1)] - start


@step
def _maximise(table: FloatArray, after: int, incoming: FloatArray, message: FloatArray) -> None:
    """Maximise a table (before, labels, after) plus `incoming` (before, after) to (labels,)."""
    size = len(message)
    if after == 1:
        for block in range(0, size, LANES):
            count = size - block
            best = splat(-np.inf)
            for row in range(len(incoming)):
                scores = load(table, row * size + block, count, 0.0)
                best = maximum(scores + splat(incoming[row]), best)
            store(message, block, count, best)
        return
    for label in range(size):
        best = splat(-np.inf)
        for start in range(0, len(incoming), after):
            for block in range(0, after, LANES):
                count = after - block
                scores = load(table, start * size + label * after + block, count, -np.inf)
                best = maximum(scores + load(incoming, start + block, count, 0.0), best)
        message[label] = largest(best)


@phase
def _add_conditioned(
    graph: CanonicalGraph, slot: int, labels: LabelIds, messages: Messages
) -> None:
    """Add to `row` the slot's message, given the labels of the factor's earlier variables."""
    factor = graph.factors[slot]
    first = graph.starts[factor]
    stop = graph.starts[factor + 1]
    message = messages.to_variable[graph.message_starts[slot] : graph.message_starts[slot + 1]]
    if slot != first:
        cell = graph.bases[factor]
        for earlier in range(first, slot):
            cell += labels[graph.scopes[earlier]] * graph.strides[earlier]
        if slot == stop - 1:
            message = graph.values[cell : cell + len(message)]
        else:  # Any sweep sends this slot a new message, so the old one's room is free.
            cells = join_messages(graph, slot, stop, slot, messages)
            _maximise(graph.values[cell:], cells, messages.joint[:cells], message)
    for label in range(len(message)):
        messages.row[label] += message[label]
