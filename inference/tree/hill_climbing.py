"""Good non-projective trees under sibling scores, where finding the best is NP-hard.

McDonald and Pereira (2006): make the best change of one word's head until none gains.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from distrolearn.base.compiling import kernel, phase
from distrolearn.base.types import FloatArray, IntArray
from distrolearn.inference.tree.arcs import CandidateArcs, SiblingScores
from distrolearn.inference.tree.best_projective import best_projective_trees
from distrolearn.inference.tree.chu_liu_edmonds import chu_liu_edmonds

_LEAST_GAIN = 1e-9  # Less may be rounding, and could be gained in circles.
_MOVES_PER_WORD = 4  # Bounds the time, whatever the scores.
_NONE = -1


class _Climb(NamedTuple):
    """The batch's arcs, as in `CandidateArcs` and `Fans`, and the state of the climb."""

    order: IntArray
    heads: IntArray
    words: IntArray
    fans: IntArray
    pair_bases: IntArray
    scores: FloatArray
    pair_scores: FloatArray
    least_gain: float
    chosen: IntArray  # (words,): each word's arc.
    worth: FloatArray  # (arcs,): what an arc adds to the tree's other arcs.
    inners: IntArray  # (arcs,): for each slot, the nearest of the tree's inside it, or -1.


def hill_climb(
    arcs: CandidateArcs, scores: ArrayLike, *, siblings: SiblingScores, least_gain: float = 0.0
) -> tuple[IntArray, FloatArray]:
    """Good trees under sibling scores. Takes and returns what `eisner` does.

    It starts from the best projective tree, or where there is none from the best first-order one.
    A change of head must gain more than `least_gain`.
    """
    scores = arcs.checked(scores)
    pair_scores, _ = arcs.pair_table(siblings)
    chosen, _ = best_projective_trees(arcs, scores, pair_scores)
    if (chosen == _NONE).any():
        first_order, _ = chu_liu_edmonds(arcs, scores)
        chosen = np.where(chosen == _NONE, first_order, chosen)
    tree_scores = _improve(arcs, scores, pair_scores, chosen, least_gain)
    return chosen, tree_scores


def _improve(
    arcs: CandidateArcs,
    scores: FloatArray,
    pair_scores: FloatArray,
    chosen: IntArray,
    least_gain: float = 0.0,
) -> FloatArray:
    """Improve the trees `chosen` (words,) in place, and return their scores (sentences,).

    `pair_scores` comes from `pair_table`. The root word stays. A sentence that has no tree, or
    cannot shed its forbidden pairs, scores -inf and its words get -1.
    """
    climb = _Climb(
        arcs.by_fan.order,
        arcs.heads,
        arcs.words,
        arcs.fans,
        arcs.by_fan.pair_bases,
        scores,
        pair_scores,
        max(float(least_gain), _LEAST_GAIN),
        chosen,
        worth=np.empty(len(arcs)),
        inners=np.empty(len(arcs), np.int64),
    )
    tree_scores = np.where(arcs.lengths > 0, -np.inf, 0.0)
    _climb(arcs.word_starts, arcs.offsets, climb, tree_scores)
    return tree_scores


@kernel
def _climb(word_starts: IntArray, offsets: IntArray, climb: _Climb, scores: FloatArray) -> None:
    """Improve the chosen trees in place, and write their `scores` (sentences,)."""
    for sentence in range(len(scores)):
        start = word_starts[sentence]
        length = word_starts[sentence + 1] - start
        if length == 0 or climb.chosen[start] == _NONE:
            continue
        first = offsets[sentence]
        stop = offsets[sentence + 1]
        for moves_left in range(_MOVES_PER_WORD * length, -1, -1):
            scores[sentence] = _add_inner_siblings(first, stop, climb)
            _add_outer_siblings(first, stop, climb)
            move = _best_move(first, stop, start, climb)
            if move == _NONE or moves_left == 0:
                break
            climb.chosen[climb.words[move]] = move
        if scores[sentence] == -np.inf:
            for word in range(start, start + length):
                climb.chosen[word] = _NONE


@phase
def _add_inner_siblings(first: int, stop: int, climb: _Climb) -> float:
    """Set each arc's worth to its score with its inner sibling. Returns the tree's score."""
    score = 0.0
    fan = _NONE
    inner = _NONE
    for slot in range(first, stop):
        arc = climb.order[slot]
        if climb.fans[arc] != fan or climb.heads[arc] == 0:
            fan = climb.fans[arc]
            inner = _NONE
        climb.inners[slot] = inner
        pair = climb.pair_scores[climb.pair_bases[slot] + inner] if inner >= 0 else 0.0
        climb.worth[arc] = climb.scores[arc] + pair
        if climb.chosen[climb.words[arc]] == arc:
            score += climb.worth[arc]
            inner = slot
    return score


@phase
def _add_outer_siblings(first: int, stop: int, climb: _Climb) -> None:
    """Add to each arc's worth the pair with its outer sibling, less the pair that it splits."""
    fan = _NONE
    outer = _NONE
    for slot in range(stop - 1, first - 1, -1):
        arc = climb.order[slot]
        if climb.fans[arc] != fan or climb.heads[arc] == 0:
            fan = climb.fans[arc]
            outer = _NONE
        if outer >= 0:
            base = climb.pair_bases[outer]
            climb.worth[arc] += climb.pair_scores[base + slot]
            if climb.inners[slot] >= 0:
                climb.worth[arc] -= climb.pair_scores[base + climb.inners[slot]]
        if climb.chosen[climb.words[arc]] == arc:
            outer = slot


@phase
def _best_move(first: int, stop: int, start: int, climb: _Climb) -> int:
    """The arc that gains most and makes no cycle, or -1. The sentence begins at word `start`."""
    move = _NONE
    best = climb.least_gain
    for arc in range(first, stop):
        gain = climb.worth[arc] - climb.worth[climb.chosen[climb.words[arc]]]
        if gain > best and climb.heads[arc] > 0:
            dependent = climb.words[arc] - start + 1
            ancestor = climb.heads[arc]
            while ancestor != 0 and ancestor != dependent:
                ancestor = climb.heads[climb.chosen[start + ancestor - 1]]
            if ancestor == 0:
                move = arc
                best = gain
    return move
