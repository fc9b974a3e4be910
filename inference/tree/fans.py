"""Arcs sorted into *fans*: those on one side of one head, nearest dependent first.

An arc's place in that order is its *slot*. Node h of sentence s has the fans
2 (word_starts[s] + s + h) + side.
"""

from typing import NamedTuple

import numpy as np

from distrolearn.base.compiling import kernel
from distrolearn.base.types import IntArray

LEFT, RIGHT = range(2)
"""The sides of a head."""


class Fans(NamedTuple):
    """The arcs of a batch, for the searches that build outwards from each head.

    Attributes:
        starts: (fans + 1,), cuts the slots into fans.
        slots: (arcs,), each arc's slot.
        order, targets: (arcs,), each slot's arc and its dependent within the sentence.
        pair_bases: (arcs,). A table of all `pair_count` sibling pairs keeps the pair of slots
            (inner, outer) at `pair_bases[outer] + inner`.
        repeated: An arc that is listed twice, or -1.
    """

    starts: IntArray
    slots: IntArray
    order: IntArray
    targets: IntArray
    pair_bases: IntArray
    pair_count: int
    repeated: int


def sort_into_fans(
    heads: IntArray, dependents: IntArray, words: IntArray, fans: IntArray, nodes: int
) -> Fans:
    """From the arrays (arcs,) of `CandidateArcs`, and its number of roots and words."""
    starts = np.zeros(2 * nodes + 1, np.int64)
    order = np.empty(len(heads), np.int64)
    slots = np.empty(len(heads), np.int64)
    _sort(words, fans, starts, order, slots)
    targets = dependents.take(order)
    pair_bases = np.empty(len(heads), np.int64)
    pair_count, repeated = _number_pairs(heads, order, targets, starts, pair_bases)
    return Fans(starts, slots, order, targets, pair_bases, pair_count, repeated)


@kernel
def _sort(
    words: IntArray, fans: IntArray, fan_starts: IntArray, order: IntArray, slots: IntArray
) -> None:
    """Fill `fan_starts`, `order` and `slots` by counting sorts: by dependent, then by fan."""
    cursors = np.zeros(len(fan_starts), np.int64)  # For words first, of which there are fewer.
    for arc in range(len(words)):
        cursors[words[arc] + 1] += 1
        fan_starts[fans[arc] + 1] += 1
    for index in range(1, len(fan_starts)):
        cursors[index] += cursors[index - 1]
        fan_starts[index] += fan_starts[index - 1]

    by_word = np.empty(len(words), np.int64)
    for arc in range(len(words)):
        by_word[cursors[words[arc]]] = arc
        cursors[words[arc]] += 1

    for fan in range(len(fan_starts) - 1):  # A left fan fills from its far end.
        cursors[fan] = fan_starts[fan] if fan % 2 == RIGHT else fan_starts[fan + 1] - 1
    for index in range(len(by_word)):
        arc = by_word[index]
        fan = fans[arc]
        slot = cursors[fan]
        order[slot] = arc
        slots[arc] = slot
        cursors[fan] = slot + 1 if fan % 2 == RIGHT else slot - 1


@kernel
def _number_pairs(
    heads: IntArray, order: IntArray, targets: IntArray, fan_starts: IntArray, pair_bases: IntArray
) -> tuple[int, int]:
    """Fill `pair_bases` (arcs,). Returns the number of pairs, and a repeated arc or -1."""
    count = 0
    for fan in range(len(fan_starts) - 1):
        first = fan_starts[fan]
        for slot in range(first, fan_starts[fan + 1]):
            if slot > first and targets[slot] == targets[slot - 1]:
                return count, order[slot]
            pair_bases[slot] = count - first
            if heads[order[slot]] > 0:  # The root has one dependent, and so no pairs.
                count += slot - first
    return count, -1


@kernel
def list_pairs(heads: IntArray, order: IntArray, fan_starts: IntArray, pairs: IntArray) -> None:
    """Fill `pairs` (pair_count, 2) with each inner and outer arc."""
    pair = 0
    for fan in range(len(fan_starts) - 1):
        for outer in range(fan_starts[fan] + 1, fan_starts[fan + 1]):
            if heads[order[outer]] == 0:
                break
            for inner in range(fan_starts[fan], outer):
                pairs[pair, 0], pairs[pair, 1] = order[inner], order[outer]
                pair += 1


@kernel
def place_pairs(
    pairs: IntArray,
    heads: IntArray,
    fans: IntArray,
    slots: IntArray,
    pair_bases: IntArray,
    count: int,
    places: IntArray,
) -> int:
    """Fill each pair's place in the table of all. Returns the first that is no pair, or -1."""
    for pair in range(len(pairs)):
        inner, outer = pairs[pair, 0], pairs[pair, 1]
        if not (0 <= inner < len(heads) and 0 <= outer < len(heads)):
            return pair
        if fans[inner] != fans[outer] or slots[inner] >= slots[outer]:
            return pair
        places[pair] = pair_bases[slots[outer]] + slots[inner] if heads[outer] > 0 else count
    return -1
