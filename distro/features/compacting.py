"""Making a trained model small: dropping weak features, and rounding the others' weights."""

import math
from collections.abc import Sequence

import numpy as np

from distrolearn.base.arrays import aligned_zeros, blocks_of
from distrolearn.base.types import FloatArray, IntArray
from distrolearn.core.bound_part import Weights
from distrolearn.core.encoder import Encoder
from distrolearn.storage.quantisation import Quantised


def compact_matrix(
    encoder: Encoder,
    matrix: str,
    weights: Weights,
    keys: Sequence[str],
    threshold: float,
    most: int | None,
) -> Encoder:
    """The encoder without the weak features of one matrix, whose rows leave `weights` too.

    A feature stays if its weights' norm is over `threshold` and among the `most` largest. If the
    encoder cannot drop features, nothing changes.

    Args:
        keys: Those of the weights that have a row for each feature of the matrix.
    """
    group = encoder.rows_per_feature
    width = encoder.widths[matrix] // group
    squares = np.zeros(width)
    for key in keys:
        rows = weights[key].reshape(width, group * math.prod(weights[key].shape[1:]))
        squares += np.einsum("fd,fd->f", rows, rows)
    kept = squares > threshold**2
    if most is not None and most < width:
        strongest_dropped = width - most - 1
        kept &= squares > np.partition(squares, strongest_dropped)[strongest_dropped]
    kept = kept.repeat(group)

    smaller = encoder.keeping(matrix, kept)
    if smaller is None:
        return encoder
    for key in keys:
        weights[key] = _rounded_rows(weights[key], np.flatnonzero(kept))
    return smaller


def _rounded_rows(array: FloatArray, rows: IntArray) -> FloatArray:
    """`array[rows]`, as a byte for each weight can hold it."""
    rounded = aligned_zeros((len(rows), *array.shape[1:]), array.dtype)
    for block in blocks_of(rounded):
        rounded[block] = Quantised.of(array.take(rows[block], 0)).values()
    return rounded
