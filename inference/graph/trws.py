"""Sequential tree-reweighted max-product, TRW-S (Kolmogorov 2006).

Factors of any order are taken as in SRMP (Kolmogorov 2015), with messages only between a factor
and its variables. Messages move scores between those, and leave each labelling's total as it was.
After a sweep no factor has a score above 0, so the peaks of the variables' beliefs add up to a
bound on the best total.
"""

import numpy as np

from distrolearn.base.compiling import phase, step, unsigned
from distrolearn.base.simd import LANES, largest, load, maximum, splat, store
from distrolearn.base.types import FloatArray, LabelIds
from distrolearn.inference.graph.canonical import CanonicalGraph, Component, is_tree
from distrolearn.inference.graph.messages import Messages, greater, join_messages, peak_of

_MOST_CELLS_WITHOUT_SIMD = 64  # In the table of a pair. Most lanes would be idle.


@step
def sweep(graph: CanonicalGraph, component: Component, forward: bool, messages: Messages) -> float:
    """Update each variable in turn, and return the bound. A backward sweep solves a tree."""
    passes_all_on = is_tree(graph, component)
    bound = 0.0
    for index in range(component.stop - component.first):
        variable = component.first + index if forward else component.stop - 1 - index
        size = graph.sizes[variable]
        slots = graph.slots.members[graph.slots.cuts[variable] : graph.slots.cuts[variable + 1]]
        unary = graph.values[graph.label_starts[variable] :]
        belief = messages.beliefs[graph.label_starts[variable] : graph.label_starts[variable + 1]]

        # Hear from the factors that have variables behind this one.
        for label in range(size):
            belief[label] = unary[label]
        behind = 0
        ahead = 0
        for slot in slots:
            opening, closing = _ends(graph, slot, forward)
            if slot != opening:
                _send_to_variable(graph, slot, messages)
            behind += slot != opening
            ahead += slot != closing
            received = messages.to_variable[graph.message_starts[slot] :]
            for label in range(size):
                belief[label] += received[label]
        peak = peak_of(belief)
        if peak == -np.inf:
            return peak
        bound += peak

        # Share the belief among those that have variables ahead.
        share = 1.0 if passes_all_on else 1 / max(behind, ahead)
        for slot in slots:
            _, closing = _ends(graph, slot, forward)
            if slot == closing:
                continue
            received = messages.to_variable[graph.message_starts[slot] :]
            sent = messages.to_factor[graph.message_starts[slot] :]
            for label in range(size):
                net = share * (belief[label] - peak) - received[label]
                sent[label] = net if belief[label] > -np.inf else -np.inf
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
    factor = graph.factors[slot]
    first = graph.starts[factor]
    last = graph.starts[factor + 1] - 1
    return (first, last) if forward else (last, first)


@phase
def _send_to_variable(graph: CanonicalGraph, slot: int, messages: Messages) -> None:
    """For each label, the factor's best score with what its other variables sent."""
    factor = graph.factors[slot]
    first = graph.starts[factor]
    stop = graph.starts[factor + 1]
    table = graph.values[graph.bases[factor] :]
    message = messages.to_variable[graph.message_starts[slot] : graph.message_starts[slot + 1]]
    if stop - first > 2:
        cells = join_messages(graph, first, stop, slot, messages)
        _maximise(table, graph.strides[slot], messages.joint[:cells], message)
        return

    other = first + 1 if slot == first else first
    incoming = messages.to_factor[graph.message_starts[other] : graph.message_starts[other + 1]]
    if len(message) * len(incoming) > _MOST_CELLS_WITHOUT_SIMD:
        _maximise(table, graph.strides[slot], incoming, message)
        return
    stride = graph.strides[slot]
    other_stride = graph.strides[other]
    for label in range(len(message)):
        best = -np.inf
        for other_label in range(len(incoming)):
            score = table[unsigned(label * stride + other_label * other_stride)]
            best = greater(score + incoming[other_label], best)
        message[label] = best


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
