"""The limits of an array's precision, as constants. `np.finfo` is slow to compile in a kernel."""

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.typing import Signature

from distrolearn.base.simd.vector import Builder, Context, Definition, Values, operation


@operation
def epsilon(_: object, array: types.Array) -> Definition:
    """The gap between 1 and the next float."""
    return _constant(array, float(np.finfo(array.dtype.name).eps))


@operation
def tiny(_: object, array: types.Array) -> Definition:
    """The least positive float that is not subnormal."""
    return _constant(array, float(np.finfo(array.dtype.name).tiny))


def _constant(array: types.Array, value: float) -> Definition:
    def generate(context: Context, builder: Builder, _: Signature, values: Values) -> ir.Value:
        return context.get_constant(array.dtype, value)

    return array.dtype(array), generate
