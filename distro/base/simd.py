"""SIMD vectors of 16 floats, for use inside kernels.

LLVM vectorises a loop of unknown length for long arrays, and runs most of a row of 17 labels
through the scalar remainder. These operations say outright what is meant. A processor with
narrower registers splits each vector, so the code is portable.

Kernels that use this file keep their cached machine code when it changes: delete their
`__pycache__` folders after editing it.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model
from numpy.typing import DTypeLike, NDArray

LANES = 16
AHEAD = 32  # How many look-ups ahead a loop should prefetch.
ALL_LANES = (1 << LANES) - 1
_INT32 = ir.IntType(32)


def padded_rows(rows: int, columns: int, dtype: DTypeLike) -> NDArray[Any]:
    """An uninitialised array whose rows hold whole vectors, none straddling a cache line."""
    width = -(-columns // LANES) * LANES
    memory = np.empty(rows * width + LANES, dtype)
    skip = -memory.ctypes.data % 64 // memory.itemsize
    return memory[skip : skip + rows * width].reshape(rows, width)


class _Vector(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"Vector({dtype})")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: _Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, LANES))


def _operation(typer: Callable[..., Any]) -> Callable[..., Any]:
    compiled: Callable[..., Any] = intrinsic(typer)
    return compiled


def _splat(builder: Any, value: Any) -> Any:
    empty = ir.Constant(ir.VectorType(value.type, LANES), ir.Undefined)
    first = builder.insert_element(empty, value, _INT32(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(_INT32, LANES), None))


def _maximum(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _call(builder: Any, name: str, result: Any, arguments: list[Any]) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _locate(context: Any, builder: Any, signature: Any, arguments: Any) -> tuple[Any, Any, Any]:
    """The address of element `index`, whether all lanes are wanted, and the wanted lanes."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    index, count = arguments[1:3]
    whole = builder.icmp_signed(">=", count, count.type(LANES))
    count = builder.select(whole, count.type(LANES), count)
    if context.enable_boundscheck:
        for element in (index, builder.sub(builder.add(index, count), count.type(1))):
            cgutils.do_boundscheck(context, builder, element, array.nitems)
    lanes = ir.Constant(ir.VectorType(_INT32, LANES), list(range(LANES)))
    mask = builder.icmp_signed("<", lanes, _splat(builder, builder.trunc(count, _INT32)))
    vector = context.get_value_type(_Vector(signature.args[0].dtype))
    return builder.bitcast(builder.gep(array.data, [index]), vector.as_pointer()), whole, mask


@_operation
def splat(_: Any, value: Any) -> Any:
    """A vector with `value` in every lane."""
    return _Vector(value)(value), lambda _, builder, __, arguments: _splat(builder, arguments[0])


@_operation
def load(_: Any, array: Any, index: Any, count: Any, fill: Any) -> Any:
    """Up to `count` elements of a C-contiguous array from flat `index`; then `fill`."""
    if array.layout != "C":
        return None
    size = array.dtype.bitwidth

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, whole, mask = _locate(context, builder, signature, arguments)
        vector = context.get_value_type(signature.return_type)
        result = cgutils.alloca_once(builder, vector)
        with builder.if_else(whole) as (then, otherwise):  # Masks are slow on some processors.
            with then:
                builder.store(builder.load(address, align=size // 8), result)
            with otherwise:
                operands = [address, _INT32(size // 8), mask, _splat(builder, arguments[3])]
                name = f"llvm.masked.load.v{LANES}f{size}.p0"
                builder.store(_call(builder, name, vector, operands), result)
        return builder.load(result)

    return _Vector(array.dtype)(array, types.intp, types.intp, array.dtype), generate


@_operation
def store(_: Any, array: Any, index: Any, count: Any, vector: Any) -> Any:
    """Write up to `count` lanes to a C-contiguous array from flat `index`."""
    if array.layout != "C" or vector != _Vector(array.dtype):
        return None
    size = array.dtype.bitwidth

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, whole, mask = _locate(context, builder, signature, arguments)
        with builder.if_else(whole) as (then, otherwise):
            with then:
                builder.store(arguments[3], address, align=size // 8)
            with otherwise:
                operands = [arguments[3], address, _INT32(size // 8), mask]
                _call(builder, f"llvm.masked.store.v{LANES}f{size}.p0", ir.VoidType(), operands)
        return context.get_dummy_value()

    return types.none(array, types.intp, types.intp, vector), generate


@_operation
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        result, width = arguments[0], LANES
        while width := width // 2:
            order = [(lane + width) % LANES for lane in range(LANES)]
            turned = ir.Constant(ir.VectorType(_INT32, LANES), order)
            result = builder.fadd(result, builder.shuffle_vector(result, result, turned))
        return builder.extract_element(result, _INT32(0))

    return vector.dtype(vector), generate


@_operation
def maximum(_: Any, left: Any, right: Any) -> Any:
    """The greater of each pair of lanes; `right` where either is NaN."""
    return left(left, left), lambda _, builder, __, arguments: _maximum(builder, *arguments)


@_operation
def largest(_: Any, vector: Any) -> Any:
    """The greatest lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        result, width = arguments[0], LANES
        while width := width // 2:
            order = ir.Constant(ir.VectorType(_INT32, LANES), [n ^ width for n in range(LANES)])
            result = _maximum(builder, result, builder.shuffle_vector(result, result, order))
        return builder.extract_element(result, _INT32(0))

    return vector.dtype(vector), generate


@_operation
def above(_: Any, left: Any, right: Any) -> Any:
    """An integer whose bit n says that `left > right` in lane n. NaN compares false."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered(">", *arguments), ir.IntType(LANES))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(left, left), generate


@_operation
def where_above(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where `left > right`, and `otherwise` in the rest."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *arguments[:2]), *arguments[2:])

    return left(left, left, left, left), generate


@_operation
def first_lane(_: Any, bits: Any) -> Any:
    """The lowest set bit of a result of `above`, which must have one."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.true_bit)

    return types.int64(types.int64), generate


@_operation
def exp(_: Any, vector: Any) -> Any:
    """e to the power of lanes that are at most 0, within a few ulps; 0 where that is subnormal."""
    size = vector.dtype.bitwidth
    mantissa, bias, degree = (23, 127, 7) if size == 32 else (52, 1023, 12)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (power,) = arguments
        integers = ir.VectorType(ir.IntType(size), LANES)

        def constant(value: float) -> Any:
            return ir.Constant(power.type, [value] * LANES)

        def fused(left: Any, right: Any, addend: Any) -> Any:
            product = builder.fmul(left, right, flags=("contract",))
            return builder.fadd(product, addend, flags=("contract",))

        # power = n ln 2 + rest. Adding `rounder` leaves n + bias in the lowest bits.
        rounder = constant(1.5 * 2**mantissa + bias)
        biased = fused(power, constant(1 / math.log(2)), rounder)
        whole = builder.fsub(biased, rounder, flags=("contract",))
        rest = fused(whole, constant(-355 / 512), power)  # ln 2 in two pieces, the first exact.
        rest = fused(whole, constant(2.1219444005469058e-4), rest)
        series = constant(1 / math.factorial(degree))
        for term in reversed(range(degree)):
            series = fused(series, rest, constant(1 / math.factorial(term)))
        bits = builder.shl(builder.bitcast(biased, integers), integers([mantissa] * LANES))
        result = builder.fmul(series, builder.bitcast(bits, power.type), flags=("contract",))
        vanishes = builder.fcmp_ordered("<", power, constant((2 - bias) * math.log(2)))
        return builder.select(vanishes, constant(0.0), result)

    return vector(vector), generate


@_operation
def transpose(_: Any, array: Any, index: Any) -> Any:
    """Transpose in place the 16 x 16 tile of a C-contiguous array that begins at flat `index`."""
    if array.layout != "C":
        return None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        tile, start = arguments
        places = [
            _locate(context, builder, signature, [tile, builder.add(start, at), at.type(LANES)])[0]
            for at in map(start.type, range(0, LANES * LANES, LANES))
        ]
        rows, half = [builder.load(place, align=4) for place in places], LANES // 2
        weave = [lane // 2 + lane % 2 * LANES for lane in range(LANES)]
        orders = [ir.VectorType(_INT32, LANES)([n + at for n in weave]) for at in (0, half)]
        for _ in range(4):  # Each round turns the 8 bits of an element's position by one.
            pairs = zip(rows[:half], rows[half:], strict=True)
            rows = [builder.shuffle_vector(*pair, order) for pair in pairs for order in orders]
        for row, place in zip(rows, places, strict=True):
            builder.store(row, place, align=4)
        return context.get_dummy_value()

    return types.none(array, types.intp), generate


@_operation
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Ask for the cache line of flat `index`, which may be out of bounds."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), [address, *map(_INT32, (0, 3, 1))])
        return context.get_dummy_value()

    return types.none(array, types.intp), generate


def _define(function: Callable[..., Any], instruction: str) -> None:
    @_operation
    def apply(_: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return getattr(builder, instruction)(*arguments, flags=("contract",))

        return left(left, right), generate

    def choose(left, right):  # type: ignore[no-untyped-def]  # numba compares the signatures.
        if isinstance(left, _Vector) and left == right:
            return lambda left, right: apply(left, right)
        return None

    overload(function)(choose)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
