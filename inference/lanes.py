"""SIMD vectors of 16 floats, for use inside kernels.

LLVM vectorises a loop of unknown length for long arrays, and runs most of a row of 17 labels
through the scalar remainder. These operations say outright what is meant. A processor with
narrower registers splits each vector, so the code is portable.

Kernels that use this file keep their cached machine code when it changes: delete their
`__pycache__` folders after editing it.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 16
_INT32 = ir.IntType(32)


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
