"""Comparing 64-bit keys, a cache line of them at a time."""

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing import Signature

from distrolearn.base.simd.vector import Builder, Context, Definition, Values, operation

KEYS_IN_A_LINE = 8

_KEY = ir.IntType(64)
_LINE = ir.VectorType(_KEY, KEYS_IN_A_LINE)


@operation
def near_or_zero(
    _: object, array: types.Array, index: types.Integer, key: types.Integer, reach: types.Integer
) -> Definition:
    """The mask of the 8 keys from `index` on that are 0, or for which `own ^ key <= reach`."""

    def generate(context: Context, builder: Builder, _: Signature, values: Values) -> ir.Value:
        keys = context.make_array(array)(context, builder, values[0])
        first = values[1]
        if context.enable_boundscheck:
            last = builder.add(first, _KEY(KEYS_IN_A_LINE - 1))
            cgutils.do_boundscheck(context, builder, last, keys.nitems)
        address = builder.bitcast(builder.gep(keys.data, [first]), _LINE.as_pointer())
        line = builder.load(address, align=_KEY.width // 8)
        difference = builder.xor(line, _in_every_lane(builder, values[2]))
        is_near = builder.icmp_unsigned("<=", difference, _in_every_lane(builder, values[3]))
        is_zero = builder.icmp_unsigned("==", line, _LINE(None))
        mask = builder.bitcast(builder.or_(is_near, is_zero), ir.IntType(KEYS_IN_A_LINE))
        return builder.zext(mask, _KEY)

    return types.int64(array, types.uint64, types.uint64, types.uint64), generate


def _in_every_lane(builder: Builder, value: ir.Value) -> ir.Value:
    in_first_lane = builder.insert_element(_LINE(ir.Undefined), value, ir.IntType(32)(0))
    first_lanes = ir.VectorType(ir.IntType(32), KEYS_IN_A_LINE)(None)
    return builder.shuffle_vector(in_first_lane, _LINE(ir.Undefined), first_lanes)
