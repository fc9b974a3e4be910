"""The candidate arcs that every tree search runs over, and checks of head vectors.

Within a sentence 0 is the root and words count from 1. A tree has exactly one word under the root.
"""

from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from distrolearn.base.arrays import first_true, offsets_of
from distrolearn.base.compiling import kernel
from distrolearn.base.errors import InstanceError
from distrolearn.base.types import BoolArray, FloatArray, IntArray
from distrolearn.inference.tree.fans import (
    LEFT,
    RIGHT,
    Fans,
    list_pairs,
    place_pairs,
    sort_into_fans,
)

SiblingScores: TypeAlias = tuple[ArrayLike, ArrayLike]
"""Pairs of arcs (pairs, 2), the inner dependent's then the outer's, and their scores (pairs,)."""

MOST_WORDS = 1_000_000
"""In a sentence. It also keeps a sum of lengths, by which kernels index, from overflowing."""


class CandidateArcs:
    """The possible arcs of a batch of sentences, checked once for many searches.

    `lengths` (sentences,) counts words, and `offsets` (sentences + 1,) cuts `heads` and
    `dependents` (arcs,) into sentences. A sentence's arcs come in any order, each at most once.

    Attributes:
        is_in_order: Whether each sentence's arcs came in order of head, and then of dependent.
        word_starts: (sentences + 1,), cuts the batch's words into sentences.
        words, fans: (arcs,), each arc's dependent within the batch, and the number of its fan.
    """

    def __init__(
        self, lengths: ArrayLike, offsets: ArrayLike, heads: ArrayLike, dependents: ArrayLike
    ) -> None:
        self.lengths = _integers(lengths, "lengths")
        self.offsets = _integers(offsets, "offsets")
        self.heads = _integers(heads, "heads")
        self.dependents = _integers(dependents, "dependents", len(self.heads))
        self.word_starts = _word_starts(self.lengths, MOST_WORDS)
        self._check_offsets()

        self.words = np.empty(len(self), np.int64)
        self.fans = np.empty(len(self), np.int64)
        stray, self.is_in_order = _locate(
            self.word_starts, self.offsets, self.heads, self.dependents, self.words, self.fans
        )
        self._refuse(stray, "does not lead from the root or a word of its sentence to another word")
        if not self.is_in_order:  # Those that are in order hold none twice.
            self._refuse(self.by_fan.repeated, "is listed twice")

    def __len__(self) -> int:
        return len(self.heads)

    @cached_property
    def by_fan(self) -> Fans:
        """The arcs sorted, which only projective searches and those over siblings need."""
        nodes = self.word_starts[-1] + len(self.lengths)
        return sort_into_fans(self.heads, self.dependents, self.words, self.fans, nodes)

    def find(self, heads: ArrayLike) -> IntArray:
        """The arc (words,) that gives each word its head in `heads` (words,), or -1 if unlisted."""
        heads = _integers(heads, "heads", self.word_starts[-1])
        return self.by_word(np.flatnonzero(heads[self.words] == self.heads))

    def by_word(self, indices: IntArray) -> IntArray:
        """Arc indices, at most one for each word, laid out as (words,) with -1 for none."""
        chosen = np.full(self.word_starts[-1], -1)
        chosen[self.words[indices]] = indices
        return chosen

    def sibling_pairs(self) -> IntArray:
        """Every (inner, outer) pair of arcs on the same side of the same word: (pairs, 2)."""
        pairs = np.empty((self.by_fan.pair_count, 2), np.int64)
        list_pairs(self.heads, self.by_fan.order, self.by_fan.starts, pairs)
        return pairs

    def checked(self, scores: ArrayLike) -> FloatArray:
        """`scores` (arcs,) as float64."""
        return _scores(scores, "scores", len(self))

    def pair_table(self, siblings: SiblingScores) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
        """The scores of all sibling pairs (pair_count + 1,), and each listed pair's place in them.

        Unlisted pairs score 0 and repeats add up. The last place takes pairs under the root,
        which no tree holds.
        """
        pairs, scores = siblings
        places = self._place(pairs)
        scores = _scores(scores, "sibling scores", len(places))
        table = np.bincount(places, scores, self.by_fan.pair_count + 1)
        return table.astype(np.float64, copy=False), places  # An empty count is of integers.

    def _place(self, pairs: ArrayLike) -> NDArray[np.int64]:
        pairs = np.asarray(pairs)
        if pairs.size and pairs.shape[1:] != (2,):
            raise ValueError(f"pairs must have shape (pairs, 2), not {pairs.shape}")
        pairs = _integers(pairs.ravel(), "pairs").reshape(-1, 2)
        places = np.empty(len(pairs), np.int64)
        by_fan = self.by_fan
        bad = place_pairs(
            pairs, self.heads, self.fans, by_fan.slots, by_fan.pair_bases, by_fan.pair_count, places
        )
        if bad >= 0:
            raise ValueError(
                f"pair {bad}, {pairs[bad].tolist()}, is not an inner and then an outer arc "
                "on the same side of the same head"
            )
        return places

    def _check_offsets(self) -> None:
        offsets = self.offsets
        count = len(self.lengths) + 1
        spans_arcs = len(offsets) == count and offsets[0] == 0 and offsets[-1] == len(self)
        if not spans_arcs or (offsets[1:] < offsets[:-1]).any():
            raise ValueError(f"offsets must be {count} numbers that rise from 0 to {len(self)}")

    def _refuse(self, arc: int, cause: str) -> None:
        """Raise an error about `arc`, unless it is -1."""
        if arc >= 0:
            sentence = np.searchsorted(self.offsets, arc, side="right") - 1
            ends = f"{self.heads[arc]} -> {self.dependents[arc]}"
            raise InstanceError(sentence, f"the arc {ends} of {{}} {cause}")


def is_tree(heads: ArrayLike, lengths: ArrayLike | None = None) -> BoolArray:
    """Whether `heads` (words,) form a tree with one root, for each sentence: (sentences,).

    No `lengths` means one sentence. An empty sentence is a tree.
    """
    trees, _ = _classify(heads, lengths)
    return trees


def is_projective(heads: ArrayLike, lengths: ArrayLike | None = None) -> BoolArray:
    """As `is_tree`, and no two arcs cross, the root's included."""
    _, projective = _classify(heads, lengths)
    return projective


def _classify(heads: ArrayLike, lengths: ArrayLike | None) -> tuple[BoolArray, BoolArray]:
    heads = _integers(heads, "heads")
    lengths = _integers([len(heads)] if lengths is None else lengths, "lengths")
    starts = _word_starts(lengths, max(len(heads), MOST_WORDS))
    if starts[-1] != len(heads):
        raise ValueError(f"lengths add up to {starts[-1]}, but there are {len(heads)} heads")
    trees = np.zeros(len(lengths), np.bool_)
    projective = np.zeros(len(lengths), np.bool_)
    _peel(heads, starts, trees, projective)
    return trees, projective


def _integers(values: ArrayLike, name: str, size: int | None = None) -> NDArray[np.int64]:
    array = np.asarray(values)
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        raise ValueError(f"{name} must be a vector of integers, not {array.dtype} {array.shape}")
    if size is not None and len(array) != size:
        raise ValueError(f"{name} must have shape ({size},), not {array.shape}")
    return np.ascontiguousarray(array, np.int64)


def _scores(values: ArrayLike, name: str, size: int) -> NDArray[np.float64]:
    array = np.ascontiguousarray(values, np.float64)
    if array.shape != (size,):
        raise ValueError(f"{name} must have shape ({size},), not {array.shape}")
    if not array.max(initial=0.0) < np.inf:
        place = np.argmin(array < np.inf)
        raise ValueError(f"{name} must be finite or -inf, but number {place} is {array[place]}")
    return array


def _word_starts(lengths: IntArray, longest: int) -> IntArray:
    if (lengths < 0).any():
        raise ValueError(f"sentence {np.argmax(lengths < 0)} has a negative length")
    sentence = first_true(lengths > longest)
    if sentence is not None:
        cause = f"has {lengths[sentence]:,} words, and the limit is {longest:,}"
        raise InstanceError(sentence, f"{{}} {cause}")
    return offsets_of(lengths)


@kernel
def _locate(
    word_starts: IntArray,
    offsets: IntArray,
    heads: IntArray,
    dependents: IntArray,
    words: IntArray,
    fans: IntArray,
) -> tuple[int, bool]:
    """Fill `words` and `fans` (arcs,). Returns the first stray arc or -1, and `is_in_order`."""
    is_in_order = True
    for sentence in range(len(offsets) - 1):
        start = word_starts[sentence]
        length = word_starts[sentence + 1] - start
        last_rank = 0
        for arc in range(offsets[sentence], offsets[sentence + 1]):
            head = heads[arc]
            dependent = dependents[arc]
            if not (0 <= head <= length and 1 <= dependent <= length) or head == dependent:
                return arc, False
            rank = head * length + dependent
            is_in_order &= rank > last_rank
            last_rank = rank
            words[arc] = start + dependent - 1
            fans[arc] = 2 * (start + sentence + head) + (RIGHT if dependent > head else LEFT)
    return -1, is_in_order


@kernel
def _peel(heads: IntArray, starts: IntArray, trees: BoolArray, projective: BoolArray) -> None:
    """Remove leaves: a tree vanishes, and a projective one has no gap in any subtree."""
    children = np.zeros(len(heads), np.int64)  # Those not yet removed; -1 once the word is.
    sizes = np.ones(len(heads), np.int64)  # These three describe each word's subtree.
    leftmost = np.arange(len(heads))
    rightmost = np.arange(len(heads))
    for sentence in range(len(starts) - 1):
        start = starts[sentence]
        stop = starts[sentence + 1]
        roots = 0
        strays = 0
        for word in range(start, stop):
            if heads[word] == 0:
                roots += 1
            elif 0 < heads[word] <= stop - start:
                children[start + heads[word] - 1] += 1
            else:
                strays += 1
        if strays or roots > 1:
            continue

        removed = 0
        gaps = 0
        for leaf in range(start, stop):
            word = leaf
            while children[word] == 0:
                children[word] = -1
                removed += 1
                gaps += rightmost[word] - leftmost[word] + 1 - sizes[word]
                if heads[word] > 0:
                    head = start + heads[word] - 1
                    children[head] -= 1
                    sizes[head] += sizes[word]
                    leftmost[head] = min(leftmost[head], leftmost[word])
                    rightmost[head] = max(rightmost[head], rightmost[word])
                    word = head
        trees[sentence] = removed == stop - start
        projective[sentence] = trees[sentence] and gaps == 0
