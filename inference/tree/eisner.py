"""Projective trees: Eisner's (1996) algorithm, with McDonald and Pereira's (2006) sibling scores.

One dynamic program serves both orders, and both the maximum and the sum. Its items are

    complete[h, e]  = ⊕ over arcs h→d, d up to e:  attached[h→d] + complete[d, e]
    facing[i, j]    = ⊕ over i ≤ k < j:            complete[i, k] + complete[j, k + 1]
    attached[h→d]   = score(h→d) + facing[h, d]                              (first order)
    attached[h→d]   = score(h→d) + (complete[d, next to h] ⊕                 (second order)
                      ⊕ over arcs h→s, s before d: attached[h→s] + facing[s, d] + score(h, s, d))
    total           = ⊕ over arcs 0→r:  score(0→r) + complete[r, 1] + complete[r, n]

Only listed arcs are visited, and a facing item is built only when one needs it, so n words with k
heads each take O(k n²) time at first order. This module takes the sum, whose marginals come from
the outside pass, the gradient of the inside pass. `best_projective` takes the maximum.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from distrolearn.base.compiling import kernel, phase
from distrolearn.base.types import FloatArray, IntArray
from distrolearn.inference.tree.arcs import CandidateArcs, SiblingScores
from distrolearn.inference.tree.best_projective import best_projective_trees
from distrolearn.inference.tree.fans import RIGHT

_NEGLIGIBLE = -40.0  # The exponential of less is lost when added to 1.


class _Slots(NamedTuple):
    """The batch's arcs, sorted as `Fans` describes. d_x is d total / d x."""

    fan_starts: IntArray
    dependents: IntArray  # (arcs,)
    pair_bases: IntArray  # (arcs,)
    scores: FloatArray  # (arcs,)
    pair_scores: FloatArray  # Empty at first order.
    d_scores: FloatArray  # Also d total / d attached.
    d_pair_scores: FloatArray


class _Chart(NamedTuple):
    """The items of one sentence. The matrices are (nodes, nodes)."""

    complete: FloatArray
    facing: FloatArray  # Symmetric, and NaN where it is not built yet.
    attached: FloatArray  # (arcs,), by slot.
    reach: IntArray  # [h, e]: the slot after h's last arc up to e.
    d_complete: FloatArray  # These two are cleared as they are read, for the next sentence.
    d_facing: FloatArray
    terms: FloatArray  # (nodes,): the terms of one item's ⊕.


def eisner(
    arcs: CandidateArcs, scores: ArrayLike, *, siblings: SiblingScores | None = None
) -> tuple[IntArray, FloatArray]:
    """The best projective trees: each word's arc (words,) and each tree's score (sentences,).

    `scores` (arcs,) may hold -inf. A pair in `siblings` adds its score when its arcs are adjacent
    siblings in the tree. A sentence with no tree scores -inf and its words get -1.
    """
    pair_scores = np.empty(0)
    if siblings is not None:
        pair_scores, _ = arcs.pair_table(siblings)
    return best_projective_trees(arcs, scores, pair_scores)


def eisner_marginals(
    arcs: CandidateArcs, scores: ArrayLike, *, siblings: SiblingScores | None = None
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Marginals of arcs (arcs,) and of listed pairs (pairs,), and log-partitions (sentences,).

    Takes what `eisner` takes. A sentence with no tree has log-partition -inf and marginals 0.
    """
    pair_scores = np.empty(0)
    places = np.empty(0, np.int64)
    if siblings is not None:
        pair_scores, places = arcs.pair_table(siblings)
    slots, log_partition = _run(arcs, scores, pair_scores)
    return slots.d_scores[arcs.by_fan.slots], slots.d_pair_scores[places], log_partition


def _run(
    arcs: CandidateArcs, scores: ArrayLike, pair_scores: FloatArray
) -> tuple[_Slots, FloatArray]:
    """The slots with their gradients, and each sentence's total."""
    slots = _Slots(
        arcs.by_fan.starts,
        arcs.by_fan.targets,
        arcs.by_fan.pair_bases,
        arcs.checked(scores)[arcs.by_fan.order],
        pair_scores,
        d_scores=np.zeros(len(arcs)),
        d_pair_scores=np.zeros(len(pair_scores)),
    )
    nodes = int(arcs.lengths.max(initial=0)) + 1
    chart = _Chart(
        complete=np.zeros((nodes, nodes)),
        facing=np.empty((nodes, nodes)),
        attached=np.empty(len(arcs)),
        reach=np.empty((nodes, nodes), np.int64),
        d_complete=np.zeros((nodes, nodes)),
        d_facing=np.zeros((nodes, nodes)),
        terms=np.empty(nodes),
    )
    totals = np.zeros(len(arcs.lengths))
    _inside_outside(arcs.lengths, slots, chart, totals)
    return slots, totals


@kernel
def _inside_outside(lengths: IntArray, slots: _Slots, chart: _Chart, totals: FloatArray) -> None:
    """Fill `totals` and the gradients in `slots`."""
    first_fan = 0
    for sentence, length in enumerate(lengths):
        if length:  # Inside: every item after the narrower ones that it is built from.
            for right in range(1, length + 1):
                for left in range(right - 1, 0, -1):
                    chart.facing[left, right] = chart.facing[right, left] = np.nan
                    for head, end in ((right, left), (left, right)):
                        _inside(first_fan, head, end, slots, chart)
            totals[sentence] = _join_at_root(first_fan, length, slots, chart)
        if totals[sentence] > -np.inf:  # Outside: the same in reverse.
            for right in range(length, 0, -1):
                for left in range(1, right):
                    for head, end in ((right, left), (left, right)):
                        _outside(first_fan, head, end, slots, chart)
                    _outside_facing(left, right, chart)
        first_fan += 2 * (length + 1)  # The root and each word have two fans.


@phase
def _inside(first_fan: int, head: int, end: int, slots: _Slots, chart: _Chart) -> None:
    """Build attached[head→end], if that arc is listed, and complete[head, end]."""
    step = 1 if end > head else -1
    fan = first_fan + 2 * head + (end > head)
    first = slots.fan_starts[fan]
    slot = first if end - step == head else chart.reach[head, end - step]
    if slot < slots.fan_starts[fan + 1] and slots.dependents[slot] == end:
        if len(slots.pair_scores):
            for inner in range(first, slot):
                _build_facing(end, slots.dependents[inner], chart)
            peak = _sibling_terms(first, slot, head + step, slots, chart)
            below = _log_sum(chart.terms, slot - first + 1, peak)
        else:
            _build_facing(head, end, chart)
            below = chart.facing[head, end]
        chart.attached[slot] = slots.scores[slot] + below
        slot += 1
    chart.reach[head, end] = slot
    peak = _complete_terms(first, slot, end, slots, chart)
    chart.complete[head, end] = _log_sum(chart.terms, slot - first, peak)


@phase
def _build_facing(one: int, other: int, chart: _Chart) -> None:
    if math.isnan(chart.facing[one, other]):
        left = min(one, other)
        right = max(one, other)
        peak = _facing_terms(left, right, chart)
        value = _log_sum(chart.terms, right - left, peak)
        chart.facing[left, right] = chart.facing[right, left] = value


@phase
def _join_at_root(first_fan: int, length: int, slots: _Slots, chart: _Chart) -> float:
    """The total. If there is a tree, this also starts the outside pass."""
    first = slots.fan_starts[first_fan + RIGHT]
    stop = slots.fan_starts[first_fan + RIGHT + 1]
    peak = -np.inf
    for slot in range(first, stop):
        word = slots.dependents[slot]
        term = slots.scores[slot] + chart.complete[word, 1] + chart.complete[word, length]
        chart.terms[slot - first] = term
        peak = max(peak, term)
    total = _log_sum(chart.terms, stop - first, peak)
    if peak > -np.inf:
        _share(chart.terms, stop - first, peak, 1.0)
        for slot in range(first, stop):
            word = slots.dependents[slot]
            slots.d_scores[slot] = chart.terms[slot - first]
            chart.d_complete[word, 1] += slots.d_scores[slot]
            chart.d_complete[word, length] += slots.d_scores[slot]
    return total


@phase
def _outside(first_fan: int, head: int, end: int, slots: _Slots, chart: _Chart) -> None:
    """Hand the gradients of complete[head, end], then of attached[head→end], to their terms."""
    terms = chart.terms
    first = slots.fan_starts[first_fan + 2 * head + (end > head)]
    stop = chart.reach[head, end]
    mass = chart.d_complete[head, end]
    chart.d_complete[head, end] = 0.0
    if mass > 0:
        peak = _complete_terms(first, stop, end, slots, chart)
        _share(terms, stop - first, peak, mass)
        for slot in range(first, stop):
            slots.d_scores[slot] += terms[slot - first]
            chart.d_complete[slots.dependents[slot], end] += terms[slot - first]

    slot = stop - 1
    if slot < first or slots.d_scores[slot] == 0 or slots.dependents[slot] != end:
        return
    if not len(slots.pair_scores):
        chart.d_facing[head, end] += slots.d_scores[slot]
        return
    beside_head = head + 1 if end > head else head - 1
    peak = _sibling_terms(first, slot, beside_head, slots, chart)
    _share(terms, stop - first, peak, slots.d_scores[slot])
    chart.d_complete[end, beside_head] += terms[slot - first]
    for inner in range(first, slot):
        slots.d_scores[inner] += terms[inner - first]
        chart.d_facing[end, slots.dependents[inner]] += terms[inner - first]
        slots.d_pair_scores[slots.pair_bases[slot] + inner] = terms[inner - first]


@phase
def _outside_facing(left: int, right: int, chart: _Chart) -> None:
    """Hand the gradient of facing[left, right] to its terms."""
    mass = chart.d_facing[left, right] + chart.d_facing[right, left]
    if mass > 0:
        chart.d_facing[left, right] = chart.d_facing[right, left] = 0.0
        _share(chart.terms, right - left, _facing_terms(left, right, chart), mass)
        for cut in range(left, right):
            chart.d_complete[left, cut] += chart.terms[cut - left]
            chart.d_complete[right, cut + 1] += chart.terms[cut - left]


@phase
def _complete_terms(first: int, stop: int, end: int, slots: _Slots, chart: _Chart) -> float:
    """Write the terms of a complete item, one for each of its head's slots. Returns the largest."""
    peak = -np.inf
    for slot in range(first, stop):
        term = chart.attached[slot] + chart.complete[slots.dependents[slot], end]
        chart.terms[slot - first] = term
        peak = max(peak, term)
    return peak


@phase
def _facing_terms(left: int, right: int, chart: _Chart) -> float:
    """Write the terms of a facing item, one for each cut. Returns the largest."""
    peak = -np.inf
    for cut in range(left, right):
        term = chart.complete[left, cut] + chart.complete[right, cut + 1]
        chart.terms[cut - left] = term
        peak = max(peak, term)
    return peak


@phase
def _sibling_terms(first: int, slot: int, beside_head: int, slots: _Slots, chart: _Chart) -> float:
    """Write an attached item's terms: one an inner sibling, one for none. Returns the largest."""
    word = slots.dependents[slot]
    base = slots.pair_bases[slot]
    peak: float = chart.complete[word, beside_head]
    chart.terms[slot - first] = peak
    for inner in range(first, slot):
        between = chart.facing[word, slots.dependents[inner]]
        term = chart.attached[inner] + between + slots.pair_scores[base + inner]
        chart.terms[inner - first] = term
        peak = max(peak, term)
    return peak


@kernel
def _log_sum(terms: FloatArray, count: int, peak: float) -> float:
    """The log-sum-exp of the first `count` terms, of which `peak` is the largest."""
    total = 0.0
    for index in range(count):
        if terms[index] - peak > _NEGLIGIBLE:
            total += math.exp(terms[index] - peak)
    return peak + math.log(total) if total > 1.0 else peak


@kernel
def _share(terms: FloatArray, count: int, peak: float, mass: float) -> None:
    """Replace each term by its share of `mass`, by softmax."""
    total = 0.0
    for index in range(count):
        gap = terms[index] - peak
        terms[index] = math.exp(gap) if gap > _NEGLIGIBLE else 0.0
        total += terms[index]
    for index in range(count):
        terms[index] *= mass / total
