"""Weights in a byte each: block floating point, with one exponent for a row or for all."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from distrolearn.base.arrays import aligned_zeros, blocks_of
from distrolearn.base.types import FloatArray, IntArray

_DIGIT_BITS = 7  # Those of an int8, less its sign.
_LARGEST_DIGIT = 2**_DIGIT_BITS - 1
_LARGEST_EXPONENT = 120  # With the digits' bits, this stays within the range of float32.
_ROWS_TO_TRY = 64  # They tell most arrays that bytes cannot hold.


class Quantised(NamedTuple):
    """Row i stands for `digits[i] · 2^exponents[i]`. Both are int8.

    If there is only one exponent, all rows share it.
    """

    digits: IntArray
    exponents: IntArray

    @classmethod
    def of(cls, array: FloatArray) -> "Quantised":
        """The nearest to an array (rows, …)."""
        rows = array.reshape(len(array), math.prod(array.shape[1:]))
        digits = np.empty(rows.shape, np.int8)
        exponents = np.empty(len(rows), np.int8)
        for block in blocks_of(rows):  # A copy of the whole would raise the peak of memory.
            _, bits = np.frexp(np.abs(rows[block]).max(1, initial=0))
            exponents[block] = (bits - _DIGIT_BITS).clip(-_LARGEST_EXPONENT, _LARGEST_EXPONENT)
            digits[block] = _digits(rows[block], exponents[block, None])
        return cls(digits.reshape(array.shape), exponents)

    @classmethod
    def of_whole(cls, array: FloatArray) -> "Quantised":
        """The nearest with one exponent, which suits rows of a single weight."""
        extremes = np.array([[array.min(initial=0), array.max(initial=0)]])
        _, exponent = cls.of(extremes)
        digits = np.empty(array.shape, np.int8)
        for block in blocks_of(array):
            digits[block] = _digits(array[block], exponent)
        return cls(digits, exponent)

    def take(self, rows: slice) -> "Quantised":
        """Some of the rows."""
        is_shared = len(self.exponents) == 1
        return Quantised(self.digits[rows], self.exponents if is_shared else self.exponents[rows])

    def values(self) -> FloatArray:
        """The float32 numbers that it stands for."""
        steps = np.ldexp(np.float32(1), self.exponents)
        values = aligned_zeros(self.digits.shape, np.float32)
        np.multiply(self.digits.T, steps, out=values.T)  # Transposed, the rows broadcast.
        return values


def exactly(quantise: Callable[[FloatArray], Quantised], array: FloatArray) -> Quantised | None:
    """What `Quantised.of` or `of_whole` makes of a float32 array, if that loses nothing."""
    if array.dtype != np.float32:
        return None
    with np.errstate(over="ignore", invalid="ignore"):
        for rows in (array[:_ROWS_TO_TRY], array):
            quantised = quantise(rows)
            for block in blocks_of(rows):
                if not np.array_equal(quantised.take(block).values(), rows[block]):
                    return None
    return quantised


def _digits(array: FloatArray, exponents: IntArray) -> FloatArray:
    scaled = array * np.ldexp(np.float32(1), -exponents)
    np.rint(scaled, out=scaled)
    return np.clip(scaled, -_LARGEST_DIGIT, _LARGEST_DIGIT, out=scaled)
