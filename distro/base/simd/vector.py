"""The vector type, and how an operation on it is written.

An operation is one of numba's intrinsics. It is called at compile time with a typing context and
the *types* of its arguments. It returns its signature and a function that generates its LLVM
code.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.base import BaseContext
from numba.core.datamodel import DataModelManager
from numba.core.typing import Signature
from numba.extending import intrinsic, models, register_model

LANES = 16
"""The floats in a vector. In float32 they fill a cache line, or one AVX-512 register."""
ALL_LANES = (1 << LANES) - 1
"""The mask with a bit set for every lane."""
INT32 = ir.IntType(32)

Vector: TypeAlias = Any
"""A vector inside a kernel. Python has no such value."""
Real: TypeAlias = float | np.floating[Any]
"""A number inside a kernel, in the precision of the kernel's arrays."""
Context: TypeAlias = BaseContext
Builder: TypeAlias = ir.IRBuilder
Values: TypeAlias = Sequence[ir.Value]
Definition: TypeAlias = tuple[Signature, Callable[[Context, Builder, Signature, Values], ir.Value]]


class VectorType(types.Type):  # type: ignore[misc]
    """numba's type for `LANES` floats of one `dtype`."""

    def __init__(self, dtype: types.Float) -> None:
        self.dtype = dtype
        super().__init__(name=f"Vector({dtype})")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: DataModelManager, vector: VectorType) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, LANES))


def operation(define: Callable[..., Definition]) -> Callable[..., Any]:
    """numba's `intrinsic`, with a type that mypy accepts."""
    compiled: Callable[..., Any] = intrinsic(define)
    return compiled


def lane_numbers(numbers: Iterable[int]) -> ir.Constant:
    """A constant vector of integers, such as a shuffle takes."""
    return ir.Constant(ir.VectorType(INT32, LANES), list(numbers))


def broadcast(builder: Builder, value: ir.Value) -> ir.Value:
    """Generate a vector with `value` in every lane."""
    empty = ir.Constant(ir.VectorType(value.type, LANES), ir.Undefined)
    in_first_lane = builder.insert_element(empty, value, INT32(0))
    return builder.shuffle_vector(in_first_lane, empty, lane_numbers([0] * LANES))


@operation
def splat(_: object, value: types.Float) -> Definition:
    """A vector with `value` in every lane."""

    def generate(context: Context, builder: Builder, _: Signature, values: Values) -> ir.Value:
        return broadcast(builder, values[0])

    return VectorType(value)(value), generate


@operation
def full_like(_: object, array: types.Array, value: types.Number) -> Definition:
    """A vector with `value` in every lane, in the precision of `array`."""

    def generate(context: Context, builder: Builder, _: Signature, values: Values) -> ir.Value:
        return broadcast(builder, values[1])

    return VectorType(array.dtype)(array, array.dtype), generate


@operation
def keep_scalar(_: object) -> Definition:
    """Stop LLVM from vectorising the loop that holds this call. It emits no instruction.

    A loop that runs only a few times would spend longer choosing among its versions than working,
    and each version takes time to compile.
    """

    def generate(context: Context, builder: Builder, _: Signature, values: Values) -> ir.Value:
        nothing = ir.FunctionType(ir.VoidType(), [])
        builder.asm(nothing, "", "", [], side_effect=True)
        return context.get_dummy_value()

    return types.none(), generate
