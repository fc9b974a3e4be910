"""The vectors of a transformer's word pieces, as a model holds them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from distrolearn.base.simd import LANES
from distrolearn.base.strings import join_packed
from distrolearn.base.types import FloatArray, IntArray, PathLike
from distrolearn.features.hashing import KeyTable, Slots
from distrolearn.features.vector_window import StaticVectors
from distrolearn.features.word_pieces.pooling import VIEWS, PieceTables, fill_vectors
from distrolearn.features.word_pieces.splitting import (
    ALGORITHMS,
    Splitter,
    fill_string_keys,
    new_piece_scratch,
)

# Both were chosen on dev sets. With shorter views, weight decay would leave them too little say.
_MOST_DIMENSIONS = 256
_LENGTH_OF_A_VIEW = 2.5
_MOST_DIGITS = 1 << 25  # A larger vocabulary gets fewer dimensions, which bounds the file.

_LEAST_COST = -1e3  # A cost is a rank or minus a log-probability, so hardly ever below 0.
_HIGHEST_EXPONENT = 40  # The square of a sum of such vectors still fits a float32.


@dataclass(frozen=True, eq=False, repr=False)
class PieceVectors(StaticVectors):
    """A vector for any word, from those of its pieces.

    Attributes:
        name, revision: Of the pretrained model. They are a record: nothing is read from it again.
        algorithm: One of `ALGORITHMS`, by which words are split.
        characters, spellings: Packed: each character that the tokeniser changes, and into what.
        pieces: Packed. One that starts a word starts with a space.
        costs: (pieces,) float32, as `Splitter` has them.
        digits, exponents: (pieces, dimension) and (pieces,) int8: their vectors, as `Quantised`.
        length: That of each of the views that a word's vector joins.
    """

    name: str
    revision: str | None
    algorithm: str
    characters: bytes
    spellings: bytes
    pieces: bytes
    costs: FloatArray
    digits: IntArray
    exponents: IntArray
    length: float

    is_saved_once = True  # A parser's three models read the same.

    def __post_init__(self) -> None:
        # The kernels trust all of this, and it may come from a file.
        self._check_shapes()
        # A cost of minus infinity would lure Unigram's search into the middle of a character.
        if not (self.costs > _LEAST_COST).all():
            raise ValueError("the score of a word piece is NaN or absurdly high")
        if (self.exponents > _HIGHEST_EXPONENT).any():
            raise ValueError("the vector of a word piece is absurdly long")
        if self.algorithm not in ALGORITHMS:
            raise ValueError(f"there is no way to split words called {self.algorithm!r:.40}")
        if not 0 < self.length < np.inf:
            raise ValueError(f"the length of word vectors must be above 0, not {self.length!r}")

    def _check_shapes(self) -> None:
        strings = (self.characters, self.spellings, self.pieces)
        if not all(isinstance(packed, bytes) for packed in strings):
            raise ValueError("the word pieces and their spellings are not bytes")
        if self.characters.count(0) != self.spellings.count(0):
            raise ValueError("the tokeniser's characters do not match their spellings")
        count = self.pieces.count(0)
        has_a_row_each = self.digits.ndim == 2 and len(self.digits) == count
        has_a_number_each = self.costs.shape == self.exponents.shape == (count,)
        if not has_a_row_each or not has_a_number_each or not self.digits.size:
            raise ValueError("the word pieces do not match their vectors")
        is_quantised = self.digits.dtype == self.exponents.dtype == np.int8
        if not is_quantised or self.costs.dtype != np.float32:
            raise ValueError("the arrays of the word pieces have the wrong types")

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "tables"}

    def __repr__(self) -> str:
        return f"hf:{self.name}" + ("" if self.revision is None else f"@{self.revision}")

    @classmethod
    def read(cls, spec: PathLike) -> Self:
        """From a model on the Hugging Face Hub or in a folder, as `HubModel.find` takes it."""
        # Imported here, so that tagging does not load the readers.
        from distrolearn.features.hub import HubError, HubModel
        from distrolearn.features.word_pieces.normaliser import respellings
        from distrolearn.features.word_pieces.table import find_table, principal_components
        from distrolearn.features.word_pieces.vocabulary import read_vocabulary

        model = HubModel.find(spec)
        vocabulary = read_vocabulary(model)
        table = find_table(model)
        rows = vocabulary.rows
        if max(rows.values()) >= len(table.values):
            raise HubError(
                f"the tokeniser of the pretrained model {model} does not match its table of "
                f"{len(table.values):,} word pieces"
            )
        affordable = _MOST_DIGITS // len(rows)
        dimension = min(max(affordable - affordable % LANES, LANES), _MOST_DIMENSIONS)
        vectors = principal_components(table, np.fromiter(rows.values(), np.int64), dimension)
        spellings = respellings(vocabulary.normaliser)
        return cls(
            name=model.name,
            revision=model.revision,
            algorithm=vocabulary.algorithm,
            characters=join_packed(spellings.keys()),
            spellings=join_packed(spellings.values()),
            pieces=b"\0".join([*rows, b""]),
            costs=vocabulary.costs,
            digits=vectors.digits,
            exponents=vectors.exponents,
            length=_LENGTH_OF_A_VIEW,
        )

    @property
    def dimension(self) -> int:
        return VIEWS * int(self.digits.shape[1])

    def of_words(self, text: bytes, words: IntArray) -> FloatArray:
        vectors = np.empty((len(words), self.dimension), np.float32)
        fill_vectors(text, words, self.tables, new_piece_scratch(), vectors)
        return vectors

    @cached_property
    def tables(self) -> PieceTables:
        """The same, as the kernels take it."""
        spellings = np.frombuffer(self.spellings, np.uint8)
        ends = np.flatnonzero(spellings == 0)
        splitter = Splitter(
            algorithm=ALGORITHMS.index(self.algorithm),
            character_slots=_slots_of(self.characters),
            spellings=spellings,
            spelling_starts=np.append(0, ends + 1)[:-1],
            piece_slots=_slots_of(self.pieces),
            costs=np.ascontiguousarray(self.costs),
        )
        return PieceTables(
            splitter=splitter,
            digits=np.ascontiguousarray(self.digits),
            units=np.ldexp(np.float32(1), self.exponents),
            length=float(self.length),
        )


def _slots_of(strings: bytes) -> Slots:
    keys = np.empty(strings.count(0), np.uint64)
    fill_string_keys(strings, keys)
    return KeyTable(keys, exact=True).slots
