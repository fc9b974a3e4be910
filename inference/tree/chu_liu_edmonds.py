"""The best non-projective trees under arc scores, in Tarjan's (1977) O(n²) form.

Each node takes its best entering arc. Where those close a cycle, the cycle is contracted into a
new node, and the search goes on. Opening the cycles again gives the tree. A node takes a root arc
only when it has no other, which gives the fewest root arcs possible and the best tree among those
(Gabow and Tarjan 1984).
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from distrolearn.base.compiling import inlined, kernel, phase
from distrolearn.base.types import FloatArray, IntArray
from distrolearn.inference.tree.arcs import CandidateArcs

_NONE = -1


class _Nodes(NamedTuple):
    """One sentence: the root, its words, and after them a node for each contracted cycle."""

    weights: FloatArray  # [row, word]: the best score of an arc from that word into the node.
    arcs: IntArray  # [row, word]: that arc.
    rows: IntArray  # (nodes,). A cycle takes over the row of one of its members.
    owners: IntArray  # (words + 1,): the outermost node that holds each word.
    entering: IntArray  # (nodes,): the arc that each has taken, or -1.
    sources: IntArray  # (nodes,): the word that this arc leaves.
    walks: IntArray  # (nodes,): the walk on which it was taken.
    cycles: IntArray  # (nodes,): the cycle that absorbed each, or -1.


def chu_liu_edmonds(arcs: CandidateArcs, scores: ArrayLike) -> tuple[IntArray, FloatArray]:
    """The best trees: each word's arc (words,) and each tree's score (sentences,).

    `scores` (arcs,) may hold -inf. A sentence with no tree scores -inf and its words get -1.
    """
    scores = arcs.checked(scores)
    chosen = np.full(arcs.word_starts[-1], _NONE)
    best = np.zeros(len(arcs.lengths))
    _find_trees(arcs.word_starts, arcs.offsets, arcs.heads, arcs.dependents, scores, chosen, best)
    return chosen, best


@kernel
def _find_trees(
    word_starts: IntArray,
    offsets: IntArray,
    heads: IntArray,
    dependents: IntArray,
    scores: FloatArray,
    chosen: IntArray,
    best: FloatArray,
) -> None:
    for sentence in range(len(best)):
        start = word_starts[sentence]
        size = word_starts[sentence + 1] - start + 1
        nodes = _new_nodes(size)
        for arc in range(offsets[sentence], offsets[sentence + 1]):
            nodes.weights[dependents[arc], heads[arc]] = scores[arc]
            nodes.arcs[dependents[arc], heads[arc]] = arc
        count = _contract_all(nodes)
        if count == _NONE:
            best[sentence] = -np.inf
            continue

        # Open the cycles, outermost first. An arc into one displaces the arcs on its way in.
        for node in range(count - 1, 0, -1):
            arc = nodes.entering[node]
            if arc != _NONE:
                member = dependents[arc]
                chosen[start + member - 1] = arc
                best[sentence] += scores[arc]
                while member != node:
                    nodes.entering[member] = _NONE
                    member = nodes.cycles[member]


@inlined
def _new_nodes(size: int) -> _Nodes:
    """The root and `size - 1` words, with no arcs yet."""
    most = 2 * size  # A contraction leaves at least one node fewer in play.
    nodes = _Nodes(
        weights=np.empty((size, size), np.float64),
        arcs=np.empty((size, size), np.int64),
        rows=np.empty(most, np.int64),
        owners=np.empty(size, np.int64),
        entering=np.empty(most, np.int64),
        sources=np.empty(most, np.int64),
        walks=np.empty(most, np.int64),
        cycles=np.empty(most, np.int64),
    )
    for node in range(most):
        nodes.entering[node] = nodes.walks[node] = nodes.cycles[node] = _NONE
    for node in range(size):
        nodes.rows[node] = nodes.owners[node] = node
        for word in range(size):
            nodes.weights[node, word] = -np.inf
    return nodes


@phase
def _contract_all(nodes: _Nodes) -> int:
    """Walk up the best arcs from each word. Returns the number of nodes, or -1 for no tree."""
    size = len(nodes.weights)
    count = size
    rooted = False
    for walk in range(1, size):
        node = nodes.owners[walk]
        while nodes.entering[node] == _NONE:
            row = nodes.rows[node]
            source = 0
            best = -np.inf
            for word in range(1, size):
                if nodes.weights[row, word] > best:
                    source = word
                    best = nodes.weights[row, word]
            if source == 0:
                if rooted or nodes.weights[row, 0] == -np.inf:
                    return _NONE
                rooted = True
                nodes.entering[node] = nodes.arcs[row, 0]
                break

            nodes.entering[node] = nodes.arcs[row, source]
            nodes.sources[node] = source
            nodes.walks[node] = walk
            for word in range(size):  # Another arc is now worth what it gains on this one.
                nodes.weights[row, word] -= best
            node = nodes.owners[source]
            if nodes.walks[node] == walk:
                _contract(node, count, row, nodes)
                node = count
                count += 1
    return count


@phase
def _contract(member: int, cycle: int, row: int, nodes: _Nodes) -> None:
    """Merge the cycle through `member` into the new node `cycle`, which takes over `row`."""
    size = len(nodes.weights)
    nodes.rows[cycle] = row
    while nodes.cycles[member] == _NONE:
        nodes.cycles[member] = cycle
        own_row = nodes.rows[member]
        for word in range(size):
            if nodes.weights[own_row, word] > nodes.weights[row, word]:
                nodes.weights[row, word] = nodes.weights[own_row, word]
                nodes.arcs[row, word] = nodes.arcs[own_row, word]
        member = nodes.owners[nodes.sources[member]]
    for word in range(1, size):
        if nodes.cycles[nodes.owners[word]] == cycle:
            nodes.owners[word] = cycle
            nodes.weights[row, word] = -np.inf  # An arc within the cycle does not enter it.
