"""Projective trees: Eisner's (1996) algorithm, with McDonald and Pereira's (2006) sibling scores.

One dynamic program serves both orders, and both the maximum and the sum. Its items are

    complete[h, e]  = ⊕ over arcs h→d, d up to e:  attached[h→d] + complete[d, e]
    facing[i, j]    = ⊕ over i ≤ k < j:            complete[i, k] + complete[j, k + 1]
    attached[h→d]   = score(h→d) + facing[h, d]                              (first order)
    attached[h→d]   = score(h→d) + (complete[d, next to h] ⊕                 (second order)
                      ⊕ over arcs h→s, s before d: attached[h→s] + facing[s, d] + score(h, s, d))
    total           = ⊕ over arcs 0→r:  score(0→r) + complete[r, 1] + complete[r, n]

Only listed arcs are visited, and a facing item is built only when one needs it, so n words with k
heads each take O(k n²) time at first order. The outside pass is the gradient of the inside pass:
marginals for the sum, and for the maximum the indicator of the best tree.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from distrolearn.base.compiling import inlined, kernel
from distrolearn.base.types import Array
from distrolearn.inference.tree.arcs import CandidateArcs, Siblings

_NEGLIGIBLE = -40.0  # The exponential of less is lost when added to 1.


def eisner(
    arcs: CandidateArcs, scores: ArrayLike, *, siblings: Siblings | None = None
) -> tuple[Array, Array]:
    """The best projective trees: each word's arc (words,) and each tree's score (sentences,).

    `scores` (arcs,) may hold -inf. A pair in `siblings` adds its score when its arcs are adjacent
    siblings in the tree. A sentence with no tree scores -inf and its words get -1.
    """
    table = None if siblings is None else arcs.pair_table(siblings)[0]
    used, _, totals = _run(arcs, scores, table, summing=False)
    return arcs.by_word(arcs.order[used > 0]), totals


def eisner_marginals(
    arcs: CandidateArcs, scores: ArrayLike, *, siblings: Siblings | None = None
) -> tuple[Array, Array, Array]:
    """Marginals of arcs (arcs,) and of listed pairs (pairs,), and log-partitions (sentences,).

    Takes what `eisner` takes. A sentence with no tree has log-partition -inf and marginals 0.
    """
    table, places = (None, np.empty(0, int)) if siblings is None else arcs.pair_table(siblings)
    marginals, pair_marginals, totals = _run(arcs, scores, table, summing=True)
    return marginals[arcs.slots], pair_marginals[places], totals


def _run(
    arcs: CandidateArcs, scores: ArrayLike, table: Array | None, *, summing: bool
) -> tuple[Array, Array, Array]:
    """The gradient by each slot's score and, if summing, by each pair's; and the totals."""
    scores = arcs.checked(scores)[arcs.order]
    table = np.empty(0) if table is None else table
    d_scores, d_table = np.zeros(len(arcs)), np.zeros(len(table) if summing else 0)
    totals = np.zeros(len(arcs.lengths))
    layout = (arcs.lengths, arcs.fan_starts, arcs.targets, arcs.pair_bases)
    _inside_outside(*layout, scores, table, summing, d_scores, d_table, totals)
    return d_scores, d_table, totals


@kernel
def _log_sum(terms: Array, count: int, peak: float) -> float:
    total = 0.0
    for index in range(count):
        if terms[index] - peak > _NEGLIGIBLE:
            total += math.exp(terms[index] - peak)
    return peak + math.log(total) if total > 1.0 else peak


@kernel
def _share(terms: Array, count: int, peak: float, mass: float, summing: bool) -> None:
    """Replace each term by its share of `mass`: by softmax, or all to the first best."""
    if summing:
        total = 0.0
        for index in range(count):
            gap = terms[index] - peak
            terms[index] = math.exp(gap) if gap > _NEGLIGIBLE else 0.0
            total += terms[index]
        for index in range(count):
            terms[index] *= mass / total
    else:
        for index in range(count):
            terms[index] = mass if terms[index] == peak else 0.0
            mass -= terms[index]


@inlined
def _put(terms: Array, index: int, term: float, peak: float) -> float:
    terms[index] = term
    return max(peak, term)


@kernel
def _inside_outside(
    lengths: Array,
    fan_starts: Array,
    targets: Array,
    pair_bases: Array,
    scores: Array,
    table: Array,
    summing: bool,
    d_scores: Array,
    d_table: Array,
    totals: Array,
) -> None:
    """Fill the last three. An empty `table` means first order; d_x is d total / d x."""
    second_order = len(table) > 0
    size = 1
    for length in lengths:
        size = max(size, length + 1)
    complete, d_complete = np.zeros((size, size)), np.zeros((size, size))
    facing, d_facing = np.empty((size, size)), np.zeros((size, size))
    reach = np.empty((size, size), np.int64)  # [h, e]: the slot after h's last arc up to e.
    attached = np.empty(len(scores))
    terms = np.empty(size)

    # Each of these writes the terms of one item's ⊕ to `terms`, and returns the largest.
    def complete_terms(first: int, stop: int, end: int) -> float:
        peak = -np.inf
        for slot in range(first, stop):
            peak = _put(terms, slot - first, attached[slot] + complete[targets[slot], end], peak)
        return peak

    def facing_terms(left: int, right: int) -> float:
        peak = -np.inf
        for cut in range(left, right):
            peak = _put(terms, cut - left, complete[left, cut] + complete[right, cut + 1], peak)
        return peak

    def sibling_terms(first: int, slot: int, beside_head: int) -> float:
        word, base = targets[slot], pair_bases[slot]
        peak = _put(terms, slot - first, complete[word, beside_head], -np.inf)
        for inner in range(first, slot):
            term = attached[inner] + facing[word, targets[inner]] + table[base + inner]
            peak = _put(terms, inner - first, term, peak)
        return peak

    def reduce(count: int, peak: float) -> float:
        return _log_sum(terms, count, peak) if summing else peak

    def need_facing(one: int, other: int) -> None:
        if math.isnan(facing[one, other]):
            left, right = min(one, other), max(one, other)
            value = reduce(right - left, facing_terms(left, right))
            facing[left, right] = facing[right, left] = value

    next_fans = 0
    for sentence, length in enumerate(lengths):
        fans, next_fans = next_fans, next_fans + 2 * (length + 1)
        if length == 0:
            continue

        for right in range(1, length + 1):
            for left in range(right - 1, 0, -1):
                facing[left, right] = facing[right, left] = np.nan  # Not built yet.
                for side in range(2):
                    head, end, step = (left, right, 1) if side else (right, left, -1)
                    fan = fans + 2 * head + side
                    first = fan_starts[fan]
                    slot = first if end - step == head else reach[head, end - step]
                    if slot < fan_starts[fan + 1] and targets[slot] == end:
                        if second_order:
                            for inner in range(first, slot):
                                need_facing(end, targets[inner])
                            peak = sibling_terms(first, slot, head + step)
                            attached[slot] = scores[slot] + reduce(slot - first + 1, peak)
                        else:
                            need_facing(head, end)
                            attached[slot] = scores[slot] + facing[head, end]
                        slot += 1
                    reach[head, end] = slot
                    complete[head, end] = reduce(slot - first, complete_terms(first, slot, end))

        first, stop, peak = fan_starts[fans + 1], fan_starts[fans + 2], -np.inf
        for slot in range(first, stop):
            term = scores[slot] + complete[targets[slot], 1] + complete[targets[slot], length]
            peak = _put(terms, slot - first, term, peak)
        totals[sentence] = reduce(stop - first, peak)
        if peak == -np.inf:
            continue
        _share(terms, stop - first, peak, 1.0, summing)
        for slot in range(first, stop):
            d_scores[slot] = terms[slot - first]
            d_complete[targets[slot], 1] += d_scores[slot]
            d_complete[targets[slot], length] += d_scores[slot]

        # The same spans backwards. Each d_ cell is cleared when read, for the next sentence.
        for right in range(length, 0, -1):
            for left in range(1, right):
                for side in range(2):
                    head, end, step = (left, right, 1) if side else (right, left, -1)
                    first, stop = fan_starts[fans + 2 * head + side], reach[head, end]
                    mass, d_complete[head, end] = d_complete[head, end], 0.0
                    if mass > 0:
                        _share(terms, stop - first, complete_terms(first, stop, end), mass, summing)
                        for slot in range(first, stop):
                            d_scores[slot] += terms[slot - first]
                            d_complete[targets[slot], end] += terms[slot - first]
                    slot = stop - 1
                    if slot < first or d_scores[slot] == 0 or targets[slot] != end:
                        continue
                    if not second_order:
                        d_facing[head, end] += d_scores[slot]
                        continue
                    peak = sibling_terms(first, slot, head + step)
                    _share(terms, stop - first, peak, d_scores[slot], summing)
                    d_complete[end, head + step] += terms[slot - first]
                    for inner in range(first, slot):
                        d_scores[inner] += terms[inner - first]
                        d_facing[end, targets[inner]] += terms[inner - first]
                        if summing:
                            d_table[pair_bases[slot] + inner] = terms[inner - first]
                mass = d_facing[left, right] + d_facing[right, left]
                if mass > 0:
                    d_facing[left, right] = d_facing[right, left] = 0.0
                    _share(terms, right - left, facing_terms(left, right), mass, summing)
                    for cut in range(left, right):
                        d_complete[left, cut] += terms[cut - left]
                        d_complete[right, cut + 1] += terms[cut - left]
