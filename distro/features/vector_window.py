"""Static word vectors as features: a token reads its own word's and its two neighbours'.

A word's vector meets the weights once in a batch, however often the word occurs, and in a trained
model a common word's only once for all. A token's core is the sum of three such products.
"""

from abc import ABC, abstractmethod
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
from distrolearn.core.gathering import gather_sums
from distrolearn.features.hashing import intern
from distrolearn.features.packing import Packed
from distrolearn.features.tokens.lexicon import BEFORE, BOUNDARY_WORDS, Lexicon

WINDOW = 3
"""The word before, the token's own and the word after, in the order of their rows of weights."""

_COMMON_WORDS = 20_000  # With more, a model would start later and be hardly any faster.
_WORDS_AT_ONCE = 256  # Their vectors stay in the cache until they are multiplied.
_NO_LEXICON = Lexicon()


class StaticVectors(ABC):
    """A vector for each word, whatever its sentence."""

    @property
    @abstractmethod
    def dimension(self) -> int:
        """The size of a word's vector."""

    @abstractmethod
    def of_words(self, text: bytes, words: IntArray) -> FloatArray:
        """(words, dimension) float32, given the START and STOP (words, 3) of each in the text."""

    def of_tokens(self, text: Packed) -> FloatArray:
        """(tokens, dimension) float32: each token's own vector."""
        types, words = intern(text.columns[0], text.size, _NO_LEXICON.table.slots, common=0)
        return self.of_words(text.columns[0], words)[types]

    @property
    def width(self) -> int:
        """The number of features that a token gets."""
        return WINDOW * self.dimension

    def features(self, text: Packed, lexicon: Lexicon = _NO_LEXICON) -> Features:
        """Each token's window of vectors. The lexicon tells which words are common."""
        common = lexicon.words[:_COMMON_WORDS]
        types, others = intern(text.columns[0], text.size, lexicon.table.slots, len(common))
        products = np.empty((text.size, WINDOW), np.int32)
        fill_products(types, np.ascontiguousarray(text.lengths, np.int64), products)
        return _Window(_Words(self, lexicon, common, text.columns[0], others.copy()), products)


def by_word(weights: FloatArray) -> FloatArray:
    """Weights (WINDOW * dimension, width) as (dimension, WINDOW * width).

    A word's vector times that is what the word adds at each place of a window.
    """
    by_place = weights.reshape(WINDOW, -1, weights.shape[1])
    return np.concatenate(by_place, axis=1)


@in_place
def fill_products(types: IntArray, lengths: IntArray, products: IntArray) -> None:
    """Fill (tokens, WINDOW) with `type * WINDOW + place`. BEFORE stands beyond either end."""
    start = 0
    for length in lengths:
        for token in range(start, start + length):
            for place in range(WINDOW):
                other = token + place - WINDOW // 2
                word = types[other] if start <= other < start + length else BEFORE
                products[token, place] = word * WINDOW + place
        start += length


@dataclass(slots=True)
class _Words:
    """The distinct words of a batch, numbered with the lexicon's common ones first.

    Their vectors are made as they are needed, since those of a large corpus would fill the memory.
    """

    source: StaticVectors
    lexicon: Lexicon
    common: IntArray  # (words, 3), in the lexicon's text.
    text: bytes
    others: IntArray  # (words, 3), in `text`.
    # By the weights' width: the common words' sums, and those of the others that go with them.
    # The pieces that `take` makes of one batch share these.
    kept: dict[int, tuple[FloatArray, FloatArray]] = field(default_factory=dict)

    def vectors(self, numbers: IntArray) -> FloatArray:
        """(count, dimension), for numbers in rising order."""
        bounds = numbers.searchsorted([BOUNDARY_WORDS, len(self.common)])
        boundaries, common, others = np.split(numbers, bounds)
        return np.concatenate(
            [
                np.zeros((len(boundaries), self.source.dimension), np.float32),
                self.source.of_words(self.lexicon.text, self.common[common]),
                self.source.of_words(self.text, self.others[others - len(self.common)]),
            ]
        )

    def sums(self, weights: FloatArray, memo: dict[str, Any]) -> tuple[FloatArray, FloatArray]:
        """The products (words * WINDOW, width) of the common words, and of the others."""
        if memo.get("lexicon") is not self.lexicon:
            memo["by_word"] = by_word(weights)
            sums = self._products(self.lexicon.text, self.common, memo["by_word"])
            sums[: BOUNDARY_WORDS * WINDOW] = 0
            memo["sums"] = sums
            memo["lexicon"] = self.lexicon
        width = weights.shape[1]
        kept = self.kept.get(width)
        if kept is None or kept[0] is not memo["sums"]:  # Or they are of other weights.
            kept = memo["sums"], self._products(self.text, self.others, memo["by_word"])
            self.kept[width] = kept
        return kept

    def _products(self, text: bytes, words: IntArray, projection: FloatArray) -> FloatArray:
        products = np.empty((len(words), projection.shape[1]), projection.dtype)
        for start in range(0, len(words), _WORDS_AT_ONCE):
            block = slice(start, start + _WORDS_AT_ONCE)
            np.matmul(self.source.of_words(text, words[block]), projection, out=products[block])
        return products.reshape(-1, projection.shape[1] // WINDOW)


@dataclass(slots=True)
class _Window(Features):
    words: _Words
    products: IntArray  # (positions, WINDOW), from `fill_products`.

    def take(self, positions: IntArray | slice) -> "_Window":
        return _Window(self.words, np.ascontiguousarray(self.products[positions]))

    def gather(
        self, weights: FloatArray, dropout: float = 0, seed: int = 0
    ) -> tuple[FloatArray, Scatter]:
        """Dropout takes the same entries from a word wherever it stands in these positions."""
        types, places = np.divmod(self.products, WINDOW)
        present, numbers = np.unique(types, return_inverse=True)
        vectors = DenseFeatures(self.words.vectors(present))
        sums, to_weights = vectors.gather(by_word(weights), dropout, seed)

        # To the tokens, the words' products are the weights of three sparse features.
        width = weights.shape[1]
        rows = (numbers.reshape(types.shape) * WINDOW + places).astype(np.int32)
        tokens = SparseFeatures(NO_BUNDLES, self._no_columns(), rows)
        core, to_sums = tokens.gather(sums.reshape(-1, width))

        def scatter(d_core: FloatArray) -> Gradient:
            d_sums = np.zeros_like(sums)
            to_sums(d_core).add_to(d_sums.reshape(-1, width))
            by_place = np.split(to_weights(d_sums).values, WINDOW, axis=1)
            return Gradient(np.concatenate(by_place))

        return core, scatter

    def project(self, weights: FloatArray, memo: dict[str, Any]) -> FloatArray:
        common, others = self.words.sums(weights, memo)
        core = np.empty((len(self.products), weights.shape[1]), weights.dtype)
        gather_sums(common, others, self.products, self._no_columns(), weights, core)
        return core

    def _no_columns(self) -> IntArray:
        return np.empty((len(self.products), 0), np.int32)
