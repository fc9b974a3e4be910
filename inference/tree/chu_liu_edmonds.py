"""The best non-projective trees: exact at first order, by hill-climbing with sibling scores."""

import numpy as np
from numpy.typing import ArrayLike

from distrolearn.base.compiling import kernel
from distrolearn.base.types import Array
from distrolearn.inference.tree.arcs import CandidateArcs, Siblings
from distrolearn.inference.tree.eisner import eisner

_LEAST_GAIN = 1e-9  # Less may be rounding, and could be gained in circles.
_MOVES_PER_WORD = 4  # Bounds the time, whatever the scores.


def chu_liu_edmonds(arcs: CandidateArcs, scores: ArrayLike) -> tuple[Array, Array]:
    """The best trees: each word's arc (words,) and each tree's score (sentences,).

    `scores` (arcs,) may hold -inf. A sentence with no tree scores -inf and its words get -1.
    """
    chosen, totals = np.full(arcs.word_starts[-1], -1), np.zeros(len(arcs.lengths))
    layout = (arcs.word_starts, arcs.offsets, arcs.heads, arcs.dependents)
    _span_all(*layout, arcs.checked(scores), chosen, totals)
    return chosen, totals


def hill_climb(
    arcs: CandidateArcs, scores: ArrayLike, *, siblings: Siblings
) -> tuple[Array, Array]:
    """Good trees under sibling scores, where finding the best is NP-hard. Returns as `eisner`.

    McDonald and Pereira (2006): start from the best projective tree, and make the best change of
    one word's head until none gains. The root word stays. A sentence with no projective tree
    starts from its best first-order tree, and gets -inf if that cannot shed its forbidden pairs.
    """
    scores = arcs.checked(scores)
    chosen, totals = eisner(arcs, scores, siblings=siblings)
    if (chosen < 0).any():
        chosen = np.where(chosen < 0, chu_liu_edmonds(arcs, scores)[0], chosen)
    layout = (arcs.word_starts, arcs.offsets, arcs.order, arcs.heads, arcs.words, arcs.fans)
    _climb(*layout, arcs.pair_bases, scores, arcs.pair_table(siblings)[0], chosen, totals)
    return chosen, totals


@kernel
def _span_all(
    word_starts: Array,
    offsets: Array,
    heads: Array,
    dependents: Array,
    scores: Array,
    chosen: Array,
    totals: Array,
) -> None:
    for sentence in range(len(totals)):
        start = word_starts[sentence]
        size = word_starts[sentence + 1] - start + 1
        weights, names = np.full((size, size), -np.inf), np.empty((size, size), np.int64)
        for arc in range(offsets[sentence], offsets[sentence + 1]):
            weights[dependents[arc], heads[arc]] = scores[arc]
            names[dependents[arc], heads[arc]] = arc
        entering, cycles = np.full(2 * size, -1), np.full(2 * size, -1)
        nodes = _contract(weights, names, entering, cycles)
        if nodes < 0:
            totals[sentence] = -np.inf
        # Open the cycles, outermost first. An arc into one displaces the arcs on its way in.
        for node in range(nodes - 1, 0, -1):
            arc = entering[node]
            if arc >= 0:
                member = dependents[arc]
                chosen[start + member - 1] = arc
                totals[sentence] += scores[arc]
                while member != node:
                    entering[member] = -1
                    member = cycles[member]


@kernel
def _contract(weights: Array, names: Array, entering: Array, cycles: Array) -> int:
    """Tarjan's (1977) O(n²) contraction. Returns the number of nodes, or -1 if there is no tree.

    `weights` and `names` [dependent, head] hold the arcs' scores and indices. A contracted cycle
    is a new node. Fills each node's best `entering` arc and the node in `cycles` that absorbed it.
    A node takes a root arc only when it has no other, which gives the fewest root arcs possible
    and the best tree among those (Gabow and Tarjan 1984).
    """
    size = nodes = len(weights)
    owners, rows = np.arange(size), np.arange(2 * size)  # Each word's node; each node's row.
    sources, walks = np.zeros(2 * size, np.int64), np.zeros(2 * size, np.int64)
    rooted = False
    for walk in range(1, size):
        node = owners[walk]
        while entering[node] < 0:
            row, source, best = rows[node], 0, -np.inf
            for word in range(1, size):
                if weights[row, word] > best:
                    source, best = word, weights[row, word]
            if source == 0:
                if rooted or weights[row, 0] == -np.inf:
                    return -1
                rooted, entering[node] = True, names[row, 0]
                break
            entering[node], sources[node], walks[node] = names[row, source], source, walk
            for word in range(size):
                weights[row, word] -= best
            node = owners[source]
            if walks[node] != walk:
                continue
            while cycles[node] < 0:
                cycles[node] = nodes
                for word in range(size):
                    if weights[rows[node], word] > weights[row, word]:
                        weights[row, word] = weights[rows[node], word]
                        names[row, word] = names[rows[node], word]
                node = owners[sources[node]]
            node, nodes = nodes, nodes + 1
            rows[node] = row
            for word in range(1, size):
                if cycles[owners[word]] == node:
                    owners[word], weights[row, word] = node, -np.inf
    return nodes


@kernel
def _climb(
    word_starts: Array,
    offsets: Array,
    order: Array,
    heads: Array,
    words: Array,
    fans: Array,
    pair_bases: Array,
    scores: Array,
    table: Array,
    chosen: Array,
    totals: Array,
) -> None:
    """Improve `chosen` (words,) in place and write its `totals` (sentences,)."""
    worth = np.empty(len(scores))  # What an arc adds to the tree's other arcs.
    inners = np.empty(len(scores), np.int64)  # The nearest slot of the tree inside each slot.
    for sentence in range(len(totals)):
        start, stop = word_starts[sentence], word_starts[sentence + 1]
        first, last = offsets[sentence], offsets[sentence + 1] - 1
        if start == stop or chosen[start] < 0:
            continue
        for moves_left in range(_MOVES_PER_WORD * (stop - start), -1, -1):
            total, fan, inner = 0.0, -1, -1
            for slot in range(first, last + 1):
                arc = order[slot]
                if fans[arc] != fan or heads[arc] == 0:
                    fan, inner = fans[arc], -1
                inners[slot] = inner
                worth[arc] = scores[arc] + (table[pair_bases[slot] + inner] if inner >= 0 else 0.0)
                if chosen[words[arc]] == arc:
                    total += worth[arc]
                    inner = slot
            fan, outer = -1, -1
            for slot in range(last, first - 1, -1):
                arc = order[slot]
                if fans[arc] != fan or heads[arc] == 0:
                    fan, outer = fans[arc], -1
                if outer >= 0:
                    worth[arc] += table[pair_bases[outer] + slot]
                    if inners[slot] >= 0:
                        worth[arc] -= table[pair_bases[outer] + inners[slot]]
                if chosen[words[arc]] == arc:
                    outer = slot
            totals[sentence] = total

            move, best = -1, _LEAST_GAIN
            for arc in range(first, last + 1):
                gain = worth[arc] - worth[chosen[words[arc]]]
                if gain > best and heads[arc] > 0:
                    ancestor, word = heads[arc], words[arc] - start + 1
                    while ancestor != 0 and ancestor != word:
                        ancestor = heads[chosen[start + ancestor - 1]]
                    if ancestor == 0:
                        move, best = arc, gain
            if move < 0 or moves_left == 0:
                break
            chosen[words[move]] = move
        if totals[sentence] == -np.inf:
            for word in range(start, stop):
                chosen[word] = -1
