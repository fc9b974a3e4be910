"""Kernels between padded batches and the sentences end to end that the searches take.

A call on short sentences costs tens of microseconds in all, and each array operation several. So
these loops are compiled, though numpy could say each in a few lines. Shapes are not checked.
"""

import numpy as np

from distrolearn.base.compiling import in_place, kernel, unsigned
from distrolearn.base.types import Array, FloatArray, IntArray


@kernel
def find_tokens(mask: Array, batch_first: bool) -> tuple[IntArray, IntArray, bool]:
    """The tokens' flat places in a 2-D `mask`, the sentences' lengths, and whether all is well.

    It is if the mask holds only 0 and 1, and every sentence has a token.
    """
    rows, columns = mask.shape
    sentences, positions = (rows, columns) if batch_first else (columns, rows)
    places = np.empty(mask.size, np.int64)
    lengths = np.empty(sentences, np.int64)
    is_well_formed = True
    tokens = 0
    for sentence in range(sentences):
        first = tokens
        for position in range(positions):
            row, column = (sentence, position) if batch_first else (position, sentence)
            flag = mask[row, column]
            places[tokens] = row * columns + column
            tokens += flag != 0  # A branch would be mispredicted.
            is_well_formed &= (flag == 0) | (flag == 1)
        lengths[sentence] = tokens - first
        is_well_formed &= tokens > first
    return places[:tokens], lengths, is_well_formed


@kernel
def find_tags(tags: IntArray, places: IntArray, size: int) -> tuple[IntArray, bool]:
    """The `tags` (cells,) at `places` as int64, and whether all are from 0 to `size - 1`."""
    path = np.empty(len(places), np.int64)
    are_in_range = True
    for token, place in enumerate(places):
        path[token] = tags[place]
        are_in_range &= 0 <= path[token] < size
    return path, are_in_range


@kernel
def pack(
    padded: FloatArray, places: IntArray, lengths: IntArray, start: FloatArray, end: FloatArray
) -> FloatArray:
    """The rows (tokens, L) of `padded` (cells, L) at `places`, with `start` and `end` added."""
    size = unsigned(len(start))
    emissions = np.empty((len(places), len(start)), padded.dtype)
    for token, place in enumerate(places):
        for label in range(size):
            emissions[unsigned(token), label] = padded[unsigned(place), label]
    first = 0
    for length in lengths:
        for label in range(size):
            emissions[first, label] += start[label]
            emissions[first + length - 1, label] += end[label]
        first += length
    return emissions


@in_place
def unpack(
    unary: FloatArray,
    places: IntArray,
    lengths: IntArray,
    padded: FloatArray,
    start: FloatArray,
    end: FloatArray,
) -> None:
    """`pack`'s backward pass, from the gradient `unary` (tokens, L) to the last three, now 0."""
    size = unsigned(len(start))
    for token in range(unsigned(len(places))):
        for label in range(size):
            padded[unsigned(places[token]), label] = unary[token, label]
    first = 0
    for length in lengths:
        for label in range(size):
            start[label] += unary[first, label]
            end[label] += unary[first + length - 1, label]
        first += length


@in_place
def add_paths(
    emissions: FloatArray,
    transitions: FloatArray,
    tags: IntArray,
    lengths: IntArray,
    weights: FloatArray,
    values: FloatArray,
    unary: FloatArray,
    pairs: FloatArray,
) -> None:
    """Add each path's score to `values`, and its weighted counts to `unary` and `pairs`.

    `emissions` and `unary` are (tokens, L), and `transitions` and `pairs` are (L, L).
    """
    first = 0
    for sentence in range(len(lengths)):
        for token in range(first, first + lengths[sentence]):
            tag = tags[token]
            values[sentence] += emissions[token, tag]
            unary[token, tag] += weights[sentence]
            if token > first:
                values[sentence] += transitions[tags[token - 1], tag]
                pairs[tags[token - 1], tag] += weights[sentence]
        first += lengths[sentence]
