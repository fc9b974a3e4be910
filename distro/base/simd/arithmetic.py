"""Arithmetic, comparisons and reductions on vectors.

A comparison gives a *mask*: an integer whose bit n speaks for lane n.
"""

import math
import operator
from collections.abc import Callable
from typing import NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing import Signature
from numba.extending import lower_builtin, type_callable

from distrolearn.base.simd.vector import (
    INT32,
    LANES,
    Builder,
    Context,
    Definition,
    Values,
    Vector,
    VectorType,
    lane_numbers,
    operation,
)

# A product and a sum may be fused, but nothing is reordered.
_CONTRACT = ("contract",)

# ln 2 in two pieces. The first has so few bits that its multiples are exact (Cody and Waite).
_LN_2_HIGH = 355 / 512
_LN_2_LOW = -2.1219444005469058e-4


class _Precision(NamedTuple):
    mantissa_bits: int
    exponent_bias: int
    taylor_degree: int  # The least that keeps exp within a few ulps over ±(ln 2) / 2.


_PRECISIONS = {
    types.float32: _Precision(mantissa_bits=23, exponent_bias=127, taylor_degree=7),
    types.float64: _Precision(mantissa_bits=52, exponent_bias=1023, taylor_degree=12),
}


def _constant(like: ir.Value, value: float) -> ir.Constant:
    return ir.Constant(like.type, [value] * LANES)


def _maximum(builder: Builder, left: ir.Value, right: ir.Value) -> ir.Value:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _above(builder: Builder, left: ir.Value, right: ir.Value) -> ir.Value:
    return _as_mask(builder, builder.fcmp_ordered(">", left, right))


def _as_mask(builder: Builder, flags: ir.Value) -> ir.Value:
    return builder.zext(builder.bitcast(flags, ir.IntType(LANES)), ir.IntType(64))


def _reduce(
    builder: Builder, vector: ir.Value, combine: Callable[[Builder, ir.Value, ir.Value], ir.Value]
) -> ir.Value:
    """Combine each lane with the one 8 away, then 4, 2 and 1, which leaves the result in all."""
    distance = LANES // 2
    while distance:
        partners = lane_numbers(lane ^ distance for lane in range(LANES))
        vector = combine(builder, vector, builder.shuffle_vector(vector, vector, partners))
        distance //= 2
    return builder.extract_element(vector, INT32(0))


@operation
def total(_: object, vector: VectorType) -> Definition:
    """The sum of the lanes."""

    def generate(context: Context, builder: Builder, _: Signature, values: Values) -> ir.Value:
        return _reduce(builder, values[0], ir.IRBuilder.fadd)

    return vector.dtype(vector), generate


@operation
def largest(_: object, vector: VectorType) -> Definition:
    """The greatest lane."""

    def generate(context: Context, builder: Builder, _: Signature, values: Values) -> ir.Value:
        return _reduce(builder, values[0], _maximum)

    return vector.dtype(vector), generate


@operation
def maximum(_: object, left: VectorType, right: VectorType) -> Definition:
    """The greater of each pair of lanes; `right` where either is NaN."""

    def generate(context: Context, builder: Builder, _: Signature, values: Values) -> ir.Value:
        return _maximum(builder, *values)

    return left(left, left), generate


@operation
def above(_: object, left: VectorType, right: VectorType) -> Definition:
    """The mask of the lanes where `left > right`. NaN compares false."""

    def generate(context: Context, builder: Builder, _: Signature, values: Values) -> ir.Value:
        return _above(builder, *values)

    return types.int64(left, left), generate


@operation
def below_infinity(_: object, vector: VectorType) -> Definition:
    """The mask of the lanes that are neither +inf nor NaN."""

    def generate(context: Context, builder: Builder, _: Signature, values: Values) -> ir.Value:
        return _above(builder, _constant(values[0], math.inf), values[0])

    return types.int64(vector), generate


@operation
def nonzero_lanes(_: object, vector: VectorType) -> Definition:
    """The mask of the lanes that are not 0, among them any NaN."""

    def generate(context: Context, builder: Builder, _: Signature, values: Values) -> ir.Value:
        return _as_mask(builder, builder.fcmp_unordered("!=", values[0], _constant(values[0], 0.0)))

    return types.int64(vector), generate


@operation
def where_above(
    _: object, left: VectorType, right: VectorType, then: VectorType, otherwise: VectorType
) -> Definition:
    """`then` in the lanes where `left > right`, and `otherwise` in the rest."""

    def generate(context: Context, builder: Builder, _: Signature, values: Values) -> ir.Value:
        left, right, then, otherwise = values
        return builder.select(builder.fcmp_ordered(">", left, right), then, otherwise)

    return left(left, left, left, left), generate


@operation
def first_lane(_: object, mask: types.Integer) -> Definition:
    """The lowest lane in a mask, which must have one. `mask &= mask - 1` then removes it."""

    def generate(context: Context, builder: Builder, _: Signature, values: Values) -> ir.Value:
        return builder.cttz(values[0], cgutils.true_bit)

    return types.int64(types.int64), generate


@operation
def exp(_: object, vector: VectorType) -> Definition:
    """e to the power of lanes that are at most 0, within a few ulps; 0 where that is subnormal.

    With x = n ln 2 + rest for a whole n, exp x = 2^n exp(rest), and the rest is small enough for
    a Taylor series.
    """
    mantissa_bits, bias, degree = _PRECISIONS[vector.dtype]
    integers = ir.VectorType(ir.IntType(vector.dtype.bitwidth), LANES)

    def generate(context: Context, builder: Builder, _: Signature, values: Values) -> ir.Value:
        (x,) = values

        def multiply_add(left: ir.Value, right: ir.Value, addend: ir.Value) -> ir.Value:
            product = builder.fmul(left, right, flags=_CONTRACT)
            return builder.fadd(product, addend, flags=_CONTRACT)

        # Adding a number this large rounds to a whole one, and leaves n + bias in the lowest bits.
        rounder = _constant(x, 1.5 * 2**mantissa_bits + bias)
        biased = multiply_add(x, _constant(x, 1 / math.log(2)), rounder)
        n = builder.fsub(biased, rounder, flags=_CONTRACT)
        rest = multiply_add(n, _constant(x, -_LN_2_HIGH), x)
        rest = multiply_add(n, _constant(x, -_LN_2_LOW), rest)

        series = _constant(x, 1 / math.factorial(degree))
        for term in reversed(range(degree)):
            series = multiply_add(series, rest, _constant(x, 1 / math.factorial(term)))

        exponent = builder.shl(builder.bitcast(biased, integers), integers([mantissa_bits] * LANES))
        power_of_two = builder.bitcast(exponent, x.type)
        result = builder.fmul(series, power_of_two, flags=_CONTRACT)
        least_exponent = 2 - bias  # One above the least normal float's: the series may be < 1.
        vanishes = builder.fcmp_ordered("<", x, _constant(x, least_exponent * math.log(2)))
        return builder.select(vanishes, _constant(x, 0.0), result)

    return vector(vector), generate


def _define_operator(function: Callable[[Vector, Vector], Vector], instruction: str) -> None:
    """Make a Python operator on two vectors of one type generate an LLVM instruction."""

    def result_type(left: types.Type, right: types.Type) -> VectorType | None:
        return left if isinstance(left, VectorType) and left == right else None

    def generate(context: Context, builder: Builder, _: Signature, values: Values) -> ir.Value:
        return getattr(builder, instruction)(*values, flags=_CONTRACT)

    type_callable(function)(lambda _: result_type)
    lower_builtin(function, VectorType, VectorType)(generate)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")
