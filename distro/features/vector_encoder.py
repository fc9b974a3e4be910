"""Static word vectors as the `Encoder` of a part."""

from copy import copy
from typing import Self

import numpy as np

from distrolearn.base.types import FloatArray, IntArray, LabelIds, Sentences
from distrolearn.core.batch import Batch
from distrolearn.core.encoder import Encoder
from distrolearn.features.hashing import empty_slots, intern
from distrolearn.features.packing import Packed, pack
from distrolearn.features.vector_rows import VectorRows, standardiser_of
from distrolearn.features.vector_window import StaticVectors
from distrolearn.features.vectors import Standardiser, VectorSource, read_word_vectors, tabulated


class WordVectorEncoder(Encoder):
    """Each word's own vector, standardised to a length of about 1, as `Biaffine` reads it.

    Args:
        source: A text file of word2vec or GloVe vectors, "hf:NAME", or a mapping from words to
            vectors, which is read at once. The model holds the vectors.
    """

    vectors_: StaticVectors | None = None
    standardiser_: Standardiser | None = None

    def __init__(self, source: VectorSource) -> None:
        self.source = tabulated(source)

    @property
    def widths(self) -> dict[str, int]:
        return {"vectors": 0 if self.vectors_ is None else self.vectors_.dimension}

    def learn(
        self, X: Sentences | Packed, gold: LabelIds, *, extend: bool = False
    ) -> tuple[Self, Batch]:
        if extend and self.vectors_ is not None:
            return self, self.encode(X)
        text = pack(X)
        if not text.size:
            raise ValueError("there is nothing to train on: X has no tokens")
        learned = copy(self)
        learned.vectors_ = read_word_vectors(self.source)
        learned.standardiser_ = standardiser_of(*_table_and_rows(learned.vectors_, text))
        return learned, learned.encode(text)

    def encode(self, X: Sentences | Packed) -> Batch:
        if self.vectors_ is None or self.standardiser_ is None:
            raise ValueError(f"this {type(self).__name__} has learned nothing: call learn first")
        text = pack(X)
        table, rows = _table_and_rows(self.vectors_, text)
        return Batch(text.lengths, {"vectors": VectorRows(table, rows, self.standardiser_)})


def _table_and_rows(vectors: StaticVectors, text: Packed) -> tuple[FloatArray, IntArray]:
    """The vectors of the text's distinct words, and each token's row among them."""
    if not text.size:
        return np.empty((0, vectors.dimension), np.float32), np.empty(0, np.int32)
    if not text.columns:
        raise ValueError(f"word vectors need words, but each token here is {text.kind}")
    rows, words = intern(text.columns[0], text.size, empty_slots(0), common=0)
    return vectors.of_words(text.columns[0], words), rows
