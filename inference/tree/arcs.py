"""The candidate arcs that every tree search runs over, and checks of head vectors.

Within a sentence 0 is the root and words count from 1. A tree has exactly one word under the root.
"""

import numpy as np
from numpy.typing import ArrayLike

from distrolearn.base.compiling import kernel
from distrolearn.base.types import Array

# Pairs of arcs (pairs, 2), the inner dependent's then the outer's, and their scores (pairs,).
Siblings = tuple[ArrayLike, ArrayLike]


class CandidateArcs:
    """The possible arcs of a batch of sentences, checked and sorted once for many searches.

    `lengths` (sentences,) counts words, and `offsets` (sentences + 1,) cuts `heads` and
    `dependents` (arcs,) into sentences. A sentence's arcs come in any order, each at most once.

    Kernels see arcs in *slots*: sorted into *fans*, the arcs on one side of one head, nearest
    dependent first. Node h of sentence s has the fans 2 (word_starts[s] + s + h) + side, with side
    0 for left and 1 for right. Fan f fills slots fan_starts[f] to fan_starts[f + 1]. A table of
    all sibling pairs keeps the pair of slots (inner, outer) at pair_bases[outer] + inner.
    """

    def __init__(
        self, lengths: ArrayLike, offsets: ArrayLike, heads: ArrayLike, dependents: ArrayLike
    ) -> None:
        self.lengths = _integers(lengths, "lengths")
        self.offsets = _integers(offsets, "offsets")
        self.heads = _integers(heads, "heads")
        self.dependents = _integers(dependents, "dependents", len(self.heads))
        self.word_starts = _word_starts(self.lengths)
        cuts = self.offsets
        spans_arcs = len(cuts) == len(self.lengths) + 1 and cuts[0] == 0 and cuts[-1] == len(self)
        if not spans_arcs or (cuts[1:] < cuts[:-1]).any():
            raise ValueError(
                f"offsets must be {len(self.lengths) + 1} numbers that rise from 0 to {len(self)}"
            )
        self.words, self.fans = np.empty((2, len(self)), np.int64)  # Of each arc, in the batch.
        self._refuse(
            _locate(self.word_starts, cuts, self.heads, self.dependents, self.words, self.fans),
            "does not lead from the root or a word of its sentence to another word",
        )
        self.order, self.slots, self.targets, self.pair_bases = np.empty((4, len(self)), np.int64)
        self.fan_starts = np.zeros(2 * (self.word_starts[-1] + len(self.lengths)) + 1, np.int64)
        _sort(self.words, self.fans, self.fan_starts, self.order, self.slots)
        np.take(self.dependents, self.order, out=self.targets, mode="clip")
        self.pair_count, repeated = _number_pairs(
            self.heads, self.order, self.targets, self.fan_starts, self.pair_bases
        )
        self._refuse(repeated, "is listed twice")

    def __len__(self) -> int:
        return len(self.heads)

    def find(self, heads: ArrayLike) -> Array:
        """The arc (words,) that gives each word its head in `heads` (words,), or -1 if unlisted."""
        wanted = _integers(heads, "heads", self.word_starts[-1])
        return self.by_word(np.flatnonzero(wanted[self.words] == self.heads))

    def by_word(self, indices: Array) -> Array:
        """Arc indices, at most one for each word, laid out as (words,) with -1 for none."""
        chosen = np.full(self.word_starts[-1], -1)
        chosen[self.words[indices]] = indices
        return chosen

    def sibling_pairs(self) -> Array:
        """Every (inner, outer) pair of arcs on the same side of the same word: (pairs, 2)."""
        return _list_pairs(self.heads, self.order, self.fan_starts, self.pair_count)

    def active_pairs(self, pairs: ArrayLike, chosen: ArrayLike) -> Array:
        """Which of `pairs` (pairs, 2) are adjacent siblings among the arcs `chosen` (words,).

        A word whose arc is -1 is left out.
        """
        chosen = _integers(chosen, "chosen", self.word_starts[-1])
        if ((chosen < -1) | (chosen >= len(self))).any():
            raise ValueError(f"chosen must hold -1 or arc indices below {len(self)}")
        slots = np.sort(self.slots[chosen[chosen >= 0]])
        inner, outer = slots[:-1], slots[1:]
        adjacent = self.fans[self.order[inner]] == self.fans[self.order[outer]]
        adjacent &= self.heads[self.order[outer]] > 0
        table = np.zeros(self.pair_count + 1, np.bool_)
        table[(self.pair_bases[outer] + inner)[adjacent]] = True
        return table[self._place(pairs)]

    def checked(self, scores: ArrayLike) -> Array:
        """`scores` (arcs,) as float64."""
        return _scores(scores, "scores", len(self))

    def pair_table(self, siblings: Siblings) -> tuple[Array, Array]:
        """The scores of all sibling pairs (pair_count + 1,), and each listed pair's place in them.

        Unlisted pairs score 0 and repeats add up. The last place takes pairs under the root,
        which no tree holds.
        """
        places = self._place(siblings[0])
        scores = _scores(siblings[1], "sibling scores", len(places))
        table = np.bincount(places, scores, self.pair_count + 1)
        return table.astype(np.float64, copy=False), places  # An empty count is of integers.

    def _place(self, pairs: ArrayLike) -> Array:
        pairs = np.asarray(pairs)
        if pairs.size and pairs.shape[1:] != (2,):
            raise ValueError(f"pairs must have shape (pairs, 2), not {pairs.shape}")
        pairs = _integers(pairs.ravel(), "pairs").reshape(-1, 2)
        places, bad = _place_pairs(
            pairs, self.heads, self.fans, self.slots, self.pair_bases, self.pair_count
        )
        if bad >= 0:
            raise ValueError(
                f"pair {bad}, {pairs[bad].tolist()}, is not an inner and then an outer arc "
                "on the same side of the same head"
            )
        return places

    def _refuse(self, arc: int, cause: str) -> None:
        if arc >= 0:
            sentence = np.searchsorted(self.offsets, arc, side="right") - 1
            ends = f"{self.heads[arc]} -> {self.dependents[arc]}"
            raise ValueError(f"arc {arc} ({ends}, sentence {sentence}) {cause}")


def is_tree(heads: ArrayLike, lengths: ArrayLike | None = None) -> Array:
    """Whether `heads` (words,) form a tree with one root, for each sentence: (sentences,).

    No `lengths` means one sentence. An empty sentence is a tree.
    """
    return _check(heads, lengths)[0]


def is_projective(heads: ArrayLike, lengths: ArrayLike | None = None) -> Array:
    """As `is_tree`, and no two arcs cross, the root's included."""
    return _check(heads, lengths)[1]


def _check(heads: ArrayLike, lengths: ArrayLike | None) -> tuple[Array, Array]:
    heads = _integers(heads, "heads")
    starts = _word_starts(_integers([len(heads)] if lengths is None else lengths, "lengths"))
    if starts[-1] != len(heads):
        raise ValueError(f"lengths add up to {starts[-1]}, but there are {len(heads)} heads")
    trees, projective = np.zeros((2, len(starts) - 1), np.bool_)
    _peel(heads, starts, trees, projective)
    return trees, projective


def _integers(values: ArrayLike, name: str, size: int | None = None) -> Array:
    array = np.asarray(values)
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        raise ValueError(f"{name} must be a vector of integers, not {array.dtype} {array.shape}")
    if size is not None and len(array) != size:
        raise ValueError(f"{name} must have shape ({size},), not {array.shape}")
    return np.ascontiguousarray(array, np.int64)


def _scores(values: ArrayLike, name: str, size: int) -> Array:
    array = np.ascontiguousarray(values, np.float64)
    if array.shape != (size,):
        raise ValueError(f"{name} must have shape ({size},), not {array.shape}")
    if not array.max(initial=0.0) < np.inf:
        place = np.argmin(array < np.inf)
        raise ValueError(f"{name} must be finite or -inf, but number {place} is {array[place]}")
    return array


def _word_starts(lengths: Array) -> Array:
    if (lengths < 0).any():
        raise ValueError(f"sentence {np.argmax(lengths < 0)} has a negative length")
    return np.concatenate(([0], np.cumsum(lengths)))


@kernel
def _locate(
    word_starts: Array, offsets: Array, heads: Array, dependents: Array, words: Array, fans: Array
) -> int:
    """Fill `words` and `fans` (arcs,). Return the first arc that is out of place, or -1."""
    for sentence in range(len(offsets) - 1):
        start = word_starts[sentence]
        length = word_starts[sentence + 1] - start
        for arc in range(offsets[sentence], offsets[sentence + 1]):
            head, dependent = heads[arc], dependents[arc]
            if not (0 <= head <= length and 1 <= dependent <= length) or head == dependent:
                return arc
            words[arc] = start + dependent - 1
            fans[arc] = 2 * (start + sentence + head) + (dependent > head)
    return -1


@kernel
def _sort(words: Array, fans: Array, fan_starts: Array, order: Array, slots: Array) -> None:
    """Fill the last three by two counting sorts: by dependent, then by fan."""
    cursors = np.zeros(len(fan_starts), np.int64)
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
        cursors[fan] = fan_starts[fan] if fan & 1 else fan_starts[fan + 1] - 1
    for index in range(len(words)):
        arc = by_word[index]
        fan = fans[arc]
        order[cursors[fan]], slots[arc] = arc, cursors[fan]
        cursors[fan] += 2 * (fan & 1) - 1


@kernel
def _number_pairs(
    heads: Array, order: Array, targets: Array, fan_starts: Array, pair_bases: Array
) -> tuple[int, int]:
    """Fill `pair_bases` (arcs,). Return the number of pairs, and a repeated arc or -1."""
    count = 0
    for fan in range(len(fan_starts) - 1):
        first = fan_starts[fan]
        for slot in range(first, fan_starts[fan + 1]):
            if slot > first and targets[slot] == targets[slot - 1]:
                return count, order[slot]
            pair_bases[slot] = count - first
            if heads[order[slot]] > 0:
                count += slot - first
    return count, -1


@kernel
def _list_pairs(heads: Array, order: Array, fan_starts: Array, count: int) -> Array:
    pairs = np.empty((count, 2), np.int64)
    pair = 0
    for fan in range(len(fan_starts) - 1):
        for outer in range(fan_starts[fan] + 1, fan_starts[fan + 1]):
            if heads[order[outer]] == 0:
                break
            for inner in range(fan_starts[fan], outer):
                pairs[pair, 0], pairs[pair, 1] = order[inner], order[outer]
                pair += 1
    return pairs


@kernel
def _place_pairs(
    pairs: Array, heads: Array, fans: Array, slots: Array, pair_bases: Array, count: int
) -> tuple[Array, int]:
    """Each pair's place in the table of all pairs, and the first that is no sibling pair or -1."""
    places = np.empty(len(pairs), np.int64)
    for pair in range(len(pairs)):
        inner, outer = pairs[pair, 0], pairs[pair, 1]
        if not (0 <= inner < len(heads) and 0 <= outer < len(heads)):
            return places, pair
        if fans[inner] != fans[outer] or slots[inner] >= slots[outer]:
            return places, pair
        places[pair] = pair_bases[slots[outer]] + slots[inner] if heads[outer] > 0 else count
    return places, -1


@kernel
def _peel(heads: Array, starts: Array, trees: Array, projective: Array) -> None:
    """Remove leaves: a tree vanishes, and a projective one has no gap in any subtree."""
    children, sizes = np.zeros(len(heads), np.int64), np.ones(len(heads), np.int64)
    lefts, rights = np.arange(len(heads)), np.arange(len(heads))
    for sentence in range(len(starts) - 1):
        start, stop = starts[sentence], starts[sentence + 1]
        roots = strays = removed = gaps = 0
        for word in range(start, stop):
            if heads[word] == 0:
                roots += 1
            elif 0 < heads[word] <= stop - start:
                children[start + heads[word] - 1] += 1
            else:
                strays += 1
        if strays or roots > 1:
            continue
        for leaf in range(start, stop):
            word = leaf
            while children[word] == 0:
                children[word] = -1
                removed += 1
                gaps += rights[word] - lefts[word] + 1 - sizes[word]
                if heads[word] > 0:
                    head = start + heads[word] - 1
                    children[head] -= 1
                    sizes[head] += sizes[word]
                    lefts[head] = min(lefts[head], lefts[word])
                    rights[head] = max(rights[head], rights[word])
                    word = head
        trees[sentence] = removed == stop - start
        projective[sentence] = trees[sentence] and gaps == 0
