"""The kernel from words to their vectors, by way of their pieces."""

from typing import NamedTuple

import numpy as np

from distrolearn.base.arrays import CACHE_LINE_BYTES
from distrolearn.base.compiling import in_place, step
from distrolearn.base.simd import prefetch
from distrolearn.base.types import FloatArray, IntArray
from distrolearn.features.hashing import START, STOP
from distrolearn.features.word_pieces.splitting import PieceScratch, Splitter, split_word

VIEWS = 3
"""A word's vector joins the directions of all its pieces, of its first, and of its last."""

_split_word = step(split_word)


class PieceTables(NamedTuple):
    """What the kernel reads of `PieceVectors`."""

    splitter: Splitter
    digits: IntArray  # (pieces, dimension) int8
    units: FloatArray  # (pieces,): what a digit of each stands for.
    length: float  # Of each view.


@in_place
def fill_vectors(
    text: bytes, words: IntArray, tables: PieceTables, scratch: PieceScratch, vectors: FloatArray
) -> None:
    """Fill a row of `vectors` (rows, VIEWS * dimension) for each word. With no piece it is 0.

    Args:
        words: (words, 3): the START and STOP of each in the text.
    """
    dimension = tables.digits.shape[1]
    for word in range(len(words)):
        count = _split_word(text, words[word, START], words[word, STOP], tables.splitter, scratch)
        pieces = scratch.pieces[:count]
        for piece in pieces:
            prefetch(tables.units, piece)
            for column in range(0, dimension, CACHE_LINE_BYTES):
                prefetch(tables.digits, piece * dimension + column)
        vector = vectors[word]
        _pool(pieces, tables, vector[:dimension])
        _pool(pieces[:1], tables, vector[dimension : 2 * dimension])
        _pool(pieces[-1:], tables, vector[2 * dimension :])


@step
def _pool(pieces: IntArray, tables: PieceTables, view: FloatArray) -> None:
    """The sum of the pieces' vectors, scaled to the length of a view."""
    for column in range(len(view)):
        view[column] = 0
    for piece in pieces:
        digits = tables.digits[piece]
        unit = tables.units[piece]
        for column in range(len(view)):
            view[column] += np.float32(digits[column]) * unit
    squares = np.float32(0)
    for column in range(len(view)):
        squares += view[column] * view[column]
    if squares > 0:
        scale = np.float32(tables.length / np.sqrt(squares))
        for column in range(len(view)):
            view[column] *= scale
