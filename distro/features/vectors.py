"""Dense features: vectors that come with the tokens, and word vectors from a file."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from os import PathLike

import numpy as np

from distrolearn.base.types import Array
from distrolearn.core.features import DenseFeatures, Features, Scatter
from distrolearn.features.packing import Packed, pack_strings


@dataclass(frozen=True, eq=False)
class Standardiser:
    """Centres and scales each dimension, so that one learning rate suits any encoder's vectors."""

    mean: Array
    scale: Array

    def __post_init__(self) -> None:
        if self.mean.ndim != 1 or self.mean.shape != self.scale.shape:
            raise ValueError("the mean and scale of the dense features do not match")

    @classmethod
    def of(cls, vectors: Array) -> "Standardiser":
        """The one that gives vectors (count, dimension) a mean squared length of 1."""
        sample = vectors[:: len(vectors) // 20_000 + 1].astype(np.float64)
        spread = sample.std(0)
        scale = 1 / (np.where(spread > 0, spread, 1) * np.sqrt(vectors.shape[1]))
        return cls(sample.mean(0).astype(np.float32), scale.astype(np.float32))

    def __call__(self, vectors: Array) -> Array:
        centred: Array = vectors - self.mean
        centred *= self.scale
        return centred


@dataclass(frozen=True, eq=False)
class WordVectors:
    """A vector for each word, which a token reads for itself and its two neighbours.

    Attributes:
        words: In UTF-8, each followed by a NUL byte.
        vectors: (words + 1, dimension) float16, standardised. The last is 0, for other words.
    """

    words: bytes
    vectors: Array

    def __post_init__(self) -> None:
        if self.vectors.ndim != 2 or len(self.vectors) != self.words.count(b"\0") + 1:
            raise ValueError("the word vectors do not match their words")

    @classmethod
    def of(cls, words: Sequence[str], vectors: Array) -> "WordVectors":
        """From raw vectors (words, dimension)."""
        table = np.zeros((len(words) + 1, vectors.shape[1]), np.float16)
        table[:-1] = Standardiser.of(vectors)(vectors)
        return cls(pack_strings(words), table)

    @classmethod
    def read(cls, path: str | PathLike[str]) -> "WordVectors":
        """From a text file in word2vec's or GloVe's format."""
        from distrolearn.datasets.formats.vectors import read_vectors

        return cls.of(*read_vectors(path))

    @property
    def width(self) -> int:
        """The number of features that a token gets."""
        return 3 * int(self.vectors.shape[1])

    def features(self, text: Packed) -> Features:
        """A word that the file lacks is tried in lower case."""
        ids, words = self._ids, text.columns[0].decode(errors="replace").split("\0")[:-1]
        rows = {word: ids.get(word, ids.get(word.lower(), -1)) for word in set(words)}
        window = np.full((text.size, 3), -1, np.int32)
        window[:, 1] = [rows[word] for word in words]
        window[1:, 0], window[:-1, 2] = window[:-1, 1], window[1:, 1]
        lengths = text.lengths[text.lengths > 0]
        window[lengths.cumsum() - lengths, 0] = window[lengths.cumsum() - 1, 2] = -1
        return _Window(self._table, window)

    @cached_property
    def _table(self) -> Array:
        return self.vectors.astype(np.float32)

    @cached_property
    def _ids(self) -> dict[str, int]:
        words = self.words.decode(errors="replace").split("\0")[:-1]
        return {word: row for row, word in reversed(list(enumerate(words)))}


@dataclass(slots=True)
class _Window(Features):
    """Rows (positions, 3) of a table, looked up a batch at a time to save memory."""

    table: Array
    rows: Array

    def take(self, positions: Array | slice) -> "_Window":
        return _Window(self.table, self.rows[positions])

    def gather(self, weights: Array, dropout: float = 0, seed: int = 0) -> tuple[Array, Scatter]:
        values = self.table[self.rows].reshape(len(self.rows), len(weights))
        return DenseFeatures(values).gather(weights, dropout, seed)
