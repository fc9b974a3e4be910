"""Static word vectors as features: a token reads its own word's and its two neighbours'.

A word's vector meets the weights once in a batch, however often the word occurs. A token's core is
then the sum of three such products.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from distrolearn.base.compiling import in_place
from distrolearn.base.types import FloatArray, IntArray
from distrolearn.core.features import (
    NO_BUNDLES,
    DenseFeatures,
    Features,
    Gradient,
    Scatter,
    SparseFeatures,
)
from distrolearn.features.hashing import empty_slots, intern
from distrolearn.features.packing import Packed

WINDOW = 3
"""The word before, the token's own and the word after, in the order of their rows of weights."""

_NO_WORD = -1
_WORDS_AT_ONCE = 256  # Their vectors stay in the cache until they are multiplied.
_NO_WORDS = empty_slots(0)

LookUp = Callable[[IntArray], FloatArray]
"""From the numbers (count,) of some of a text's distinct words to their float32 vectors."""


class StaticVectors(ABC):
    """A vector for each word, whatever its sentence."""

    @property
    @abstractmethod
    def dimension(self) -> int:
        """The size of a word's vector."""

    @abstractmethod
    def look_up(self, text: bytes, words: IntArray) -> LookUp:
        """For the words (words, 3) whose START and STOP in a packed text these are."""

    @property
    def width(self) -> int:
        """The number of features that a token gets."""
        return WINDOW * self.dimension

    def features(self, text: Packed) -> Features:
        """Each token's window of vectors."""
        types, words = intern(text.columns[0], text.size, _NO_WORDS, common=0)
        products = np.empty((text.size, WINDOW), np.int32)
        fill_products(types, np.ascontiguousarray(text.lengths, np.int64), products)
        return _Window(self.look_up(text.columns[0], words.copy()), len(words), products)

    def of_tokens(self, text: Packed) -> FloatArray:
        """(tokens, dimension) float32: each token's own vector."""
        types, words = intern(text.columns[0], text.size, _NO_WORDS, common=0)
        return self.look_up(text.columns[0], words)(types)


def by_word(weights: FloatArray) -> FloatArray:
    """Weights (WINDOW * dimension, width) as (dimension, WINDOW * width).

    A word's vector times that is what the word adds at each place of a window.
    """
    by_place = weights.reshape(WINDOW, -1, weights.shape[1])
    return np.concatenate(by_place, axis=1)


@in_place
def fill_products(types: IntArray, lengths: IntArray, products: IntArray) -> None:
    """Fill (tokens, WINDOW) with `type * WINDOW + place`, or -1 past the ends of a sentence."""
    start = 0
    for length in lengths:
        for token in range(start, start + length):
            for place in range(WINDOW):
                other = token + place - WINDOW // 2
                is_inside = start <= other < start + length
                products[token, place] = types[other] * WINDOW + place if is_inside else _NO_WORD
        start += length


@dataclass(slots=True)
class _Window(Features):
    """The windows of some tokens of a text that has so many distinct `words`."""

    look_up: LookUp
    words: int
    products: IntArray  # (positions, WINDOW), from `fill_products`.
    # By the weights' width: their `by_word` form, and all the words' products with it. The pieces
    # that `take` makes of one batch share these.
    kept: dict[int, tuple[FloatArray, FloatArray]] = field(default_factory=dict)

    def take(self, positions: IntArray | slice) -> "_Window":
        return _Window(self.look_up, self.words, self.products[positions], self.kept)

    def gather(
        self, weights: FloatArray, dropout: float = 0, seed: int = 0
    ) -> tuple[FloatArray, Scatter]:
        # Number the words that these positions read.
        is_word = self.products != _NO_WORD
        types, places = np.divmod(self.products[is_word], WINDOW)
        present, numbers = np.unique(types, return_inverse=True)
        products = np.full_like(self.products, _NO_WORD)
        products[is_word] = numbers * WINDOW + places

        width = weights.shape[1]
        vectors = DenseFeatures(self.look_up(present))
        sums, to_weights = vectors.gather(by_word(weights), dropout, seed)
        core, to_sums = _as_sparse(products).gather(sums.reshape(-1, width))

        def scatter(d_core: FloatArray) -> Gradient:
            d_sums = np.zeros_like(sums)
            to_sums(d_core).add_to(d_sums.reshape(-1, width))
            by_place = np.split(to_weights(d_sums).values, WINDOW, axis=1)
            return Gradient(np.concatenate(by_place))

        return core, scatter

    def project(self, weights: FloatArray, memo: dict[str, Any]) -> FloatArray:
        if "by_word" not in memo:
            memo["by_word"] = by_word(weights)
        projection = memo["by_word"]
        width = weights.shape[1]
        kept = self.kept.get(width)
        if kept is None or kept[0] is not projection:  # Or they are of other weights.
            kept = self.kept[width] = projection, self._sums(projection).reshape(-1, width)
        return _as_sparse(self.products).project(kept[1], {})

    def _sums(self, projection: FloatArray) -> FloatArray:
        """(words, WINDOW * width)"""
        sums = np.empty((self.words, projection.shape[1]), projection.dtype)
        for start in range(0, self.words, _WORDS_AT_ONCE):
            stop = min(start + _WORDS_AT_ONCE, self.words)
            np.matmul(self.look_up(np.arange(start, stop)), projection, out=sums[start:stop])
        return sums


def _as_sparse(products: IntArray) -> SparseFeatures:
    """The features whose weights are the words' products."""
    no_members = np.empty((len(products), 0), np.int32)
    return SparseFeatures(NO_BUNDLES, no_members, np.ascontiguousarray(products))
