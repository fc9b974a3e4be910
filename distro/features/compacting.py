"""Making a trained model small: dropping weak features, and rounding the others' weights."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from distrolearn.base.arrays import aligned_zeros, blocks_of
from distrolearn.base.types import BoolArray, FloatArray, IntArray
from distrolearn.core.bound_part import Weights
from distrolearn.core.encoder import Encoder
from distrolearn.storage.quantisation import Quantised

_BYTES_OF_A_KEY = 8
_EQUALLY_COMMON = 100  # Among the first so many features, their order says little.


class Limits(NamedTuple):
    """What a feature must pass to stay, as `Model.compact` describes."""

    threshold: float
    most: int | None
    most_bytes: int | None


def compact_matrix(
    encoder: Encoder, matrix: str, weights: Weights, keys: Sequence[str], limits: Limits
) -> Encoder:
    """The encoder without the weak features of one matrix, whose rows leave `weights` too.

    If the encoder cannot drop features, nothing changes.

    Args:
        keys: Those of the weights that have a row for each feature of the matrix.
    """
    group = encoder.rows_per_feature
    width = encoder.widths[matrix] // group
    squares = np.zeros(width)
    bytes_each = _BYTES_OF_A_KEY
    for key in keys:
        rows = weights[key].reshape(width, group * math.prod(weights[key].shape[1:]))
        squares += np.einsum("fd,fd->f", rows, rows)
        bytes_each += rows.shape[1] + group  # A digit for each weight, and an exponent for a row.
    kept = squares > limits.threshold**2
    if limits.most is not None:
        kept &= _largest(squares, limits.most)
    if limits.most_bytes is not None:
        kept &= _largest(squares * _commonness(width), limits.most_bytes // bytes_each)
    kept = kept.repeat(group)

    smaller = encoder.keeping(matrix, kept)
    if smaller is None:
        return encoder
    for key in keys:
        weights[key] = _rounded_rows(weights[key], np.flatnonzero(kept))
    return smaller


def _largest(values: FloatArray, count: int) -> BoolArray:
    """Marks the `count` largest, less any that tie with one that is left out."""
    if count >= len(values):
        return np.ones(len(values), np.bool_)
    strongest_dropped = len(values) - count - 1
    return np.asarray(values > np.partition(values, strongest_dropped)[strongest_dropped])


def _commonness(features: int) -> FloatArray:
    """(features,): how much each one's squared weights count, for how often it is likely to occur.

    AdaGrad gives a rare feature weights as large as a common one's, so they alone would mislead. A
    model keeps no counts, but features are numbered as training first meets them, which is sooner
    for the common ones. On dev sets this ranks them as well as their true counts do.
    """
    return 1 / np.sqrt(np.arange(features) + _EQUALLY_COMMON)


def _rounded_rows(array: FloatArray, rows: IntArray) -> FloatArray:
    """`array[rows]`, as a byte for each weight can hold it."""
    rounded = aligned_zeros((len(rows), *array.shape[1:]), array.dtype)
    for block in blocks_of(rounded):
        rounded[block] = Quantised.of(array.take(rows[block], 0)).values()
    return rounded
