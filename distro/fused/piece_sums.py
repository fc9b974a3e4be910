"""Adds what a word's vector scores to its summed weights, so that a known word costs no more."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numba.core import types
from numba.extending import overload

from distrolearn.base.compiling import in_place, step
from distrolearn.base.simd import padded_rows, padded_width
from distrolearn.base.types import FloatArray, IntArray
from distrolearn.features.tokens.templates import REACH
from distrolearn.features.tokens.windows import SLOTS
from distrolearn.features.vector_window import WINDOW, by_word
from distrolearn.features.word_pieces.pooling import PieceTables, fill_vectors
from distrolearn.features.word_pieces.splitting import PieceScratch, new_piece_scratch
from distrolearn.features.word_pieces.vectors import PieceVectors
from distrolearn.fused.product import TOKENS_AT_ONCE, multiply

_WORDS_AT_ONCE = 2 * TOKENS_AT_ONCE  # Their vectors stay in the first-level cache.
_FIRST_SLOT = REACH - WINDOW // 2

_fill_vectors = step(fill_vectors)


class PieceSums(NamedTuple):
    """What the kernel reads and works in. One thread uses it at a time.

    `width` is `WINDOW` times the dimension of the labels, padded to whole vectors.
    """

    tables: PieceTables
    projection: FloatArray  # (a word vector's dimension, width)
    no_offsets: FloatArray  # (width,) zeros
    scratch: PieceScratch
    vectors: FloatArray  # (_WORDS_AT_ONCE, a word vector's dimension)
    products: FloatArray  # (_WORDS_AT_ONCE, width)


def new_piece_sums(source: PieceVectors, weights: FloatArray) -> PieceSums:
    """For the weights (features, dimension) of the emission that reads the vectors."""
    columns = WINDOW * weights.shape[1]
    projection = padded_rows(source.dimension, columns, weights.dtype)
    projection[:, :columns] = by_word(weights)
    projection[:, columns:] = 0
    return PieceSums(
        tables=source.tables,
        projection=projection,
        no_offsets=np.zeros(padded_width(columns), weights.dtype),
        scratch=new_piece_scratch(),
        vectors=np.zeros((_WORDS_AT_ONCE, source.dimension), weights.dtype),
        products=padded_rows(_WORDS_AT_ONCE, columns, weights.dtype),
    )


@in_place
def add_piece_sums(text: bytes, words: IntArray, room: PieceSums, sums: FloatArray) -> None:
    """Add to the sums (words * SLOTS, dimension) of the words (words, 3) of a text."""
    dimension = sums.shape[1]
    for first in range(0, len(words), _WORDS_AT_ONCE):
        own = words[first : first + _WORDS_AT_ONCE]
        _fill_vectors(text, own, room.tables, room.scratch, room.vectors)
        multiply(room.vectors, len(own), room.projection, room.no_offsets, room.products)
        for word in range(len(own)):
            for place in range(WINDOW):
                total = sums[(first + word) * SLOTS + _FIRST_SLOT + place]
                product = room.products[word, place * dimension :]
                for column in range(dimension):
                    total[column] += product[column]


def add_any_piece_sums(
    text: bytes, words: IntArray, room: PieceSums | None, sums: FloatArray
) -> None:
    """`add_piece_sums` if there is a `room`. A kernel with none has none of that to compile."""
    if room is not None:
        add_piece_sums(text, words, room, sums)


def _choose_by_type(
    text: types.Type, words: types.Type, room: types.Type, sums: types.Type
) -> Callable[..., None]:
    if room == types.none:
        return lambda text, words, room, sums: None
    return lambda text, words, room, sums: add_piece_sums(text, words, room, sums)


overload(add_any_piece_sums, jit_options={"_nrt": False}, strict=False)(_choose_by_type)
