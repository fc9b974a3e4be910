"""The best projective trees, by the items of `eisner` with ⊕ as the maximum.

The work follows the listed arcs, which after pruning are few. Words are taken from left to right.
An arc to the left of the newest word raises a row of complete items, a vector at a time, and the
arcs to the right of earlier words make its column. A facing item is found whenever it is needed.
Nothing points back: the tree is read off by finding the best term of each of its items again.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from distrolearn.base.compiling import in_place, phase, step, unsigned
from distrolearn.base.simd import LANES, largest, load, maximum, splat, store
from distrolearn.base.types import BoolArray, FloatArray, IntArray
from distrolearn.inference.tree.arcs import CandidateArcs

_NONE = -1


class _Slots(NamedTuple):
    """The batch's arcs, sorted as `Fans` describes. All but `pair_scores` are (arcs,)."""

    fans: IntArray
    heads: IntArray
    dependents: IntArray
    pair_bases: IntArray
    scores: FloatArray
    pair_scores: FloatArray  # Empty at first order.
    attached: FloatArray  # -inf until it is built.
    is_chosen: BoolArray


class _Chart(NamedTuple):
    """Room for the work on one sentence, and where the batch's fans lie."""

    fan_starts: IntArray
    complete: FloatArray  # (nodes, nodes)
    rightward: IntArray  # The slots of the arcs that lead right from the words so far.
    waiting: IntArray  # (nodes, 2): the head and end of items to read off, which never overlap.


def best_projective_trees(
    arcs: CandidateArcs, scores: ArrayLike, pair_scores: FloatArray
) -> tuple[IntArray, FloatArray]:
    """`eisner`, for `pair_scores` that come from `pair_table`, or are empty at first order."""
    fans = arcs.by_fan
    slots = _Slots(
        arcs.fans.take(fans.order),
        arcs.heads.take(fans.order),
        fans.targets,
        fans.pair_bases,
        arcs.checked(scores).take(fans.order),
        pair_scores,
        attached=np.full(len(arcs), -np.inf),
        is_chosen=np.zeros(len(arcs), np.bool_),
    )
    nodes = int(arcs.lengths.max(initial=0)) + 1
    chart = _Chart(
        fans.starts,
        complete=np.empty((nodes, nodes)),
        rightward=np.empty(np.diff(arcs.offsets).max(initial=0), np.int64),
        waiting=np.empty((nodes, 2), np.int64),
    )
    totals = np.zeros(len(arcs.lengths))
    _find_trees(arcs.lengths, slots, chart, totals)
    return arcs.by_word(fans.order[slots.is_chosen]), totals


@in_place
def _find_trees(lengths: IntArray, slots: _Slots, chart: _Chart, totals: FloatArray) -> None:
    """Fill `totals` (sentences,) and `slots.is_chosen`."""
    first_fan = 0
    for sentence in range(len(lengths)):
        length = lengths[sentence]
        if length:
            _fill_chart(first_fan, length, slots, chart)
            root_slot, totals[sentence] = _best_root(first_fan, length, slots, chart)
            if math.isfinite(totals[sentence]):
                _read_tree(first_fan, length, root_slot, slots, chart)
        first_fan += 2 * (length + 1)  # The root and each word have two fans.


@phase
def _fan(first_fan: int, head: int, end: int, chart: _Chart) -> range:
    """The slots of the head's arcs on the side of `end`."""
    fan = first_fan + 2 * head + (end > head)
    return range(chart.fan_starts[unsigned(fan)], chart.fan_starts[unsigned(fan + 1)])


@phase
def _fill_chart(first_fan: int, length: int, slots: _Slots, chart: _Chart) -> None:
    complete = chart.complete
    listed = 0
    for word in range(1, length + 1):
        for end in range(length + 1):
            complete[unsigned(word), end] = -np.inf
        complete[word, word] = 0.0

        for slot in _fan(first_fan, word, word - 1, chart):
            _attach(slot, slots, chart)
            _raise_row(word, slots.dependents[slot], slots.attached[slot], complete)

        # Heads come from right to left, so that each dependent's item is finished first.
        for index in range(listed - 1, -1, -1):
            slot = chart.rightward[unsigned(index)]
            dependent = slots.dependents[unsigned(slot)]
            if dependent == word:
                _attach(slot, slots, chart)
            if dependent <= word:
                below = complete[unsigned(dependent), unsigned(word)]
                item = unsigned(slots.heads[unsigned(slot)]), unsigned(word)
                complete[item] = max(complete[item], slots.attached[unsigned(slot)] + below)

        for slot in _fan(first_fan, word, word + 1, chart):
            chart.rightward[listed] = slot
            listed += 1


@phase
def _attach(slot: int, slots: _Slots, chart: _Chart) -> None:
    _, below = _best_inner(slot, slots, chart)
    slots.attached[slot] = slots.scores[slot] + below


@phase
def _raise_row(head: int, dependent: int, attached: float, complete: FloatArray) -> None:
    """Give each complete item on the left of a head its term for the arc to this dependent."""
    for end in range(1, dependent + 1, LANES):
        count = dependent + 1 - end
        terms = splat(attached) + load(complete, (dependent, end), count, 0)
        so_far = load(complete, (head, end), count, 0)
        store(complete, (head, end), count, maximum(so_far, terms))


@step
def _best_inner(slot: int, slots: _Slots, chart: _Chart) -> tuple[int, float]:
    """The slot of an arc's best inner sibling, or -1 for none, and all that then lies under it."""
    head = slots.heads[unsigned(slot)]
    dependent = slots.dependents[unsigned(slot)]
    if not len(slots.pair_scores):
        return _NONE, _facing(head, dependent, chart.complete)
    best = _NONE
    peak = -np.inf
    for inner in range(chart.fan_starts[slots.fans[unsigned(slot)]], slot):
        between = _facing(slots.dependents[unsigned(inner)], dependent, chart.complete)
        pair = slots.pair_scores[unsigned(slots.pair_bases[unsigned(slot)] + inner)]
        term = slots.attached[unsigned(inner)] + between + pair
        best = inner if term > peak else best
        peak = max(peak, term)
    alone = chart.complete[dependent, _next_to(head, dependent)]
    return (_NONE if alone > peak else best), max(peak, alone)


@phase
def _next_to(head: int, end: int) -> int:
    return head + 1 if end > head else head - 1


@phase
def _facing(one: int, other: int, complete: FloatArray) -> float:
    left = min(one, other)
    right = max(one, other)
    peaks = splat(-np.inf)
    for cut in range(left, right, LANES):
        from_left = load(complete, (left, cut), right - cut, -np.inf)
        from_right = load(complete, (right, cut + 1), right - cut, -np.inf)
        peaks = maximum(peaks, from_left + from_right)
    peak: float = largest(peaks)
    return peak


@phase
def _best_root(first_fan: int, length: int, slots: _Slots, chart: _Chart) -> tuple[int, float]:
    """The slot of the root's arc, or -1 if there is no tree, and the tree's score."""
    best = _NONE
    peak = -np.inf
    for slot in _fan(first_fan, 0, 1, chart):
        word = slots.dependents[slot]
        term = slots.scores[slot] + chart.complete[word, 1] + chart.complete[word, length]
        if term > peak:
            best = slot
            peak = term
    return best, peak


@phase
def _read_tree(first_fan: int, length: int, root_slot: int, slots: _Slots, chart: _Chart) -> None:
    """Mark the best tree's arcs. Of terms that tie, the first counts."""
    slots.is_chosen[root_slot] = True
    count = _push(slots.dependents[root_slot], 1, 0, chart)
    count = _push(slots.dependents[root_slot], length, count, chart)
    while count:
        count -= 1
        head = chart.waiting[count, 0]
        end = chart.waiting[count, 1]
        slot = _best_outermost(first_fan, head, end, slots, chart)
        count = _push(slots.dependents[slot], end, count, chart)
        while slot != _NONE:  # From that arc inwards, sibling by sibling.
            slots.is_chosen[slot] = True
            dependent = slots.dependents[slot]
            slot, _ = _best_inner(slot, slots, chart)
            if slot == _NONE and len(slots.pair_scores):
                count = _push(dependent, _next_to(head, dependent), count, chart)
            else:
                faced = head if slot == _NONE else slots.dependents[slot]
                count = _push_facing(min(faced, dependent), max(faced, dependent), count, chart)


@phase
def _best_outermost(first_fan: int, head: int, end: int, slots: _Slots, chart: _Chart) -> int:
    """The slot of the best term of a complete item."""
    best = _NONE
    peak = -np.inf
    for slot in _fan(first_fan, head, end, chart):
        dependent = slots.dependents[slot]
        if abs(dependent - head) > abs(end - head):
            break
        term = slots.attached[slot] + chart.complete[dependent, end]
        if term > peak:
            best = slot
            peak = term
    return best


@phase
def _push_facing(left: int, right: int, count: int, chart: _Chart) -> int:
    """`_push` the two halves of a facing item, at its best cut."""
    best = left
    peak = -np.inf
    for cut in range(left, right):
        term = chart.complete[left, cut] + chart.complete[right, cut + 1]
        if term > peak:
            best = cut
            peak = term
    return _push(right, best + 1, _push(left, best, count, chart), chart)


@phase
def _push(head: int, end: int, count: int, chart: _Chart) -> int:
    """Add a complete item to the `count` that wait, unless it has no arcs. Returns their number."""
    chart.waiting[count, 0] = head
    chart.waiting[count, 1] = end
    return count + (head != end)
