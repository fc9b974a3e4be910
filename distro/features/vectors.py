"""Dense features: vectors that come with the tokens, and word vectors from a file or a mapping."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self, TypeAlias, TypeVar

import numpy as np

from distrolearn.base.strings import split_packed
from distrolearn.base.types import FloatArray, IntArray, PathLike
from distrolearn.base.validation import plain
from distrolearn.features.hashing import START, STOP
from distrolearn.features.packing import pack_strings
from distrolearn.features.sharing import shared
from distrolearn.features.vector_mappings import (
    KeyedVectors,
    VectorMapping,
    words_and_vectors,
)
from distrolearn.features.vector_window import StaticVectors

VectorSource: TypeAlias = PathLike | VectorMapping | StaticVectors
"""A text file, "hf:NAME", a mapping from words, or the vectors that a model already holds."""

Other = TypeVar("Other", bound=PathLike | StaticVectors | None)

_VALUES_AT_ONCE = 1 << 18  # Bounds the memory of work in float64.
_LEAST_RANGE = 1e-290  # The inverse of less could overflow.
_FARTHEST = 1e15  # A value beyond this would leave a float32 score no room.
_NO_WORD = -1  # The last row of the vectors, which is 0.
_PRETRAINED = "hf:"


@dataclass(frozen=True, eq=False)
class Standardiser:
    """Centres and scales each dimension, so that one learning rate suits any encoder's vectors.

    It works in float64, since float32 cannot tell apart two times in seconds within a minute.
    """

    mean: FloatArray
    scale: FloatArray

    def __post_init__(self) -> None:
        if self.mean.ndim != 1 or self.mean.shape != self.scale.shape:
            raise ValueError("the mean and scale of the dense features do not match")

    @classmethod
    def of(cls, vectors: FloatArray) -> Self:
        """The one that gives vectors (count, dimension) a mean squared length of 1."""
        count, dimension = vectors.shape
        lowest = vectors.min(axis=0).astype(np.float64)
        extent = vectors.max(axis=0) - lowest
        varies = extent > _LEAST_RANGE
        extent[~varies] = 1

        # As shares of their range, the values neither cancel nor underflow when squared.
        mean = np.zeros(dimension)
        mean_square = np.zeros(dimension)
        for rows in _blocks(vectors):
            shares = (vectors[rows] - lowest) / extent
            mean += shares.sum(axis=0) / count
            mean_square += np.square(shares).sum(axis=0) / count
        spread = np.where(varies, np.sqrt(mean_square - mean**2) * extent, 1)
        return cls(lowest + mean * extent, 1 / (spread * np.sqrt(dimension)))

    def __call__(self, vectors: FloatArray, constant: float | None = None) -> FloatArray:
        """(count, dimension) float32, and a further column if there is a `constant` to fill it."""
        count, dimension = vectors.shape
        standard = np.empty((count, dimension + (constant is not None)), np.float32)
        with np.errstate(over="ignore"):
            for rows in _blocks(vectors):
                standard[rows, :dimension] = bounded((vectors[rows] - self.mean) * self.scale)
        if constant is not None:
            standard[:, dimension] = constant
        return standard


def bounded(values: FloatArray) -> FloatArray:
    """Scaled values, with any that lie absurdly far from those of training brought in."""
    return np.clip(values, -_FARTHEST, _FARTHEST)


def _blocks(vectors: FloatArray) -> Iterator[slice]:
    count, dimension = vectors.shape
    step = _VALUES_AT_ONCE // max(dimension, 1) + 1
    return (slice(start, start + step) for start in range(0, count, step))


@dataclass(frozen=True, eq=False)
class WordVectors(StaticVectors):
    """A vector for each word of a file or a mapping.

    Attributes:
        words: In UTF-8, each followed by a NUL byte.
        vectors: (words + 1, dimension) float16, standardised. The last is 0, for other words.
    """

    words: bytes
    vectors: FloatArray

    is_saved_once = True  # A parser's three models read the same.

    def __post_init__(self) -> None:
        if self.vectors.ndim != 2 or len(self.vectors) != self.words.count(b"\0") + 1:
            raise ValueError("the word vectors do not match their words")

    def __eq__(self, other: object) -> bool:
        """By content, so that a model file holds one table however often a mapping was read."""
        if not isinstance(other, WordVectors):
            return NotImplemented
        return self.words == other.words and np.array_equal(self.vectors, other.vectors)

    def __hash__(self) -> int:
        return hash(self.words)

    def __repr__(self) -> str:
        return f"<vectors of {len(self.vectors) - 1:,} words in {self.dimension} dimensions>"

    @classmethod
    def of(cls, words: Sequence[str], vectors: FloatArray) -> Self:
        """From raw vectors (words, dimension)."""
        table = np.zeros((len(words) + 1, vectors.shape[1]), np.float16)
        table[:-1] = Standardiser.of(vectors)(vectors)
        return cls(pack_strings(words), table)

    @classmethod
    def read(cls, path: PathLike) -> Self:
        """From a text file in word2vec's or GloVe's format."""
        # Imported here, so that tagging does not load the readers.
        from distrolearn.datasets.formats.vectors import read_vectors

        return cls.of(*read_vectors(path))

    @property
    def dimension(self) -> int:
        return int(self.vectors.shape[1])

    def of_words(self, text: bytes, words: IntArray) -> FloatArray:
        """A word that has no vector is tried in lower case."""
        known = self._rows
        bounds = zip(words[:, START].tolist(), words[:, STOP].tolist(), strict=True)
        strings = [text[start:stop].decode(errors="surrogatepass") for start, stop in bounds]
        rows = [known.get(word, known.get(word.lower(), _NO_WORD)) for word in strings]
        return self._table.take(np.array(rows, np.int64), 0)

    @cached_property
    def _table(self) -> FloatArray:
        return self.vectors.astype(np.float32)

    @cached_property
    def _rows(self) -> dict[str, int]:
        """Each word's row. If the file repeats a word, its first vector counts."""
        rows: dict[str, int] = {}
        for row, word in enumerate(split_packed(self.words)):
            rows.setdefault(word, row)
        return rows


def check_word_vectors(setting: object) -> None:
    """Refuse a setting that is no kind of source. Nothing is read yet."""
    source = plain(setting)
    if source is None or source is False or isinstance(source, Mapping | KeyedVectors):
        return
    if not isinstance(source, str | bytes | os.PathLike | StaticVectors):
        raise ValueError(
            'word_vectors must be the path of a text file, "hf:NAME" or a mapping from words to '
            f"vectors, such as a dict or a gensim model's `wv`, not {source!r:.60}"
        )


def tabulated(source: VectorMapping | Other) -> WordVectors | Other:
    """A mapping as the table that a model holds. Any other source stays as it is."""
    if isinstance(source, Mapping | KeyedVectors):
        return WordVectors.of(*words_and_vectors(source))
    return source


def word_vectors_to_save(setting: VectorSource | None) -> PathLike | StaticVectors | None:
    """What a model file holds for an estimator's setting: a mapping's table, which it has anyway.

    A trained model must be saved even if the mapping has since been emptied to free its memory,
    or closed, as `numpy.load`'s is after a `with` block. The setting is then None.
    """
    try:
        return tabulated(plain(setting))
    except Exception:  # Each kind of mapping fails in its own way.
        return None


def read_word_vectors(source: VectorSource) -> StaticVectors:
    """The vectors of any source. Within a `sharing` block, a file is read once."""
    named_or_held = tabulated(source)
    if isinstance(named_or_held, StaticVectors):
        return named_or_held
    return shared(_read_named, named_or_held)


def _read_named(source: PathLike) -> StaticVectors:
    """From a text file, or from a pretrained model that is named as `hf:NAME`."""
    if isinstance(source, str) and source.startswith(_PRETRAINED):
        from distrolearn.features.word_pieces.vectors import PieceVectors

        return PieceVectors.read(source)
    if os.path.isdir(source):
        folder = os.fsdecode(source)
        raise ValueError(f"{folder} is a folder: if it holds a transformer, give hf:{folder}")
    return WordVectors.read(source)
