"""Weights in a byte each: block floating point, with one exponent for a whole row."""

import math

import numpy as np

from distrolearn.base.arrays import aligned_zeros
from distrolearn.base.types import Array


def narrow(array: Array) -> tuple[Array, Array]:
    """The nearest int8 digits, shaped like `array` (rows, …), and the rows' int8 exponents."""
    flat = array.reshape(len(array), math.prod(array.shape[1:]))
    exponents = (np.frexp(np.abs(flat).max(1, initial=0))[1] - 7).clip(-120, 120)
    digits = np.rint(flat * np.ldexp(np.float32(1), -exponents)[:, None]).clip(-127, 127)
    return digits.astype(np.int8).reshape(array.shape), exponents.astype(np.int8)


def widen(digits: Array, exponents: Array) -> Array:
    """The float32 values that `narrow`'s result stands for."""
    steps = np.ldexp(np.float32(1), exponents).reshape(len(digits), *[1] * (digits.ndim - 1))
    values = aligned_zeros(digits.shape, np.float32)
    np.multiply(digits, steps, out=values)
    return values
