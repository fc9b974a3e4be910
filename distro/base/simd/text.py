"""Testing and copying bytes, many at a time."""

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing import Signature

from distrolearn.base.simd.vector import Builder, Context, Definition, Values, operation

BYTES_AT_ONCE = 64

_BYTE = ir.IntType(8)
_BYTES = ir.VectorType(_BYTE, BYTES_AT_ONCE)


@operation
def bytes_equal(
    _: object, data: types.Array, start: types.Integer, byte: types.Integer
) -> Definition:
    """A uint64 with a bit for each of the 64 bytes from `start` on: whether it is `byte`."""

    def generate(context: Context, builder: Builder, call: Signature, values: Values) -> ir.Value:
        count = values[1].type(BYTES_AT_ONCE)
        address = _address(context, builder, data, values[0], values[1], count)
        own = builder.load(builder.bitcast(address, _BYTES.as_pointer()), align=1)
        in_first_lane = builder.insert_element(_BYTES(ir.Undefined), values[2], ir.IntType(32)(0))
        first_lanes = ir.VectorType(ir.IntType(32), BYTES_AT_ONCE)(None)
        wanted = builder.shuffle_vector(in_first_lane, _BYTES(ir.Undefined), first_lanes)
        return builder.bitcast(builder.icmp_unsigned("==", own, wanted), ir.IntType(BYTES_AT_ONCE))

    return types.uint64(data, types.intp, types.uint8), generate


@operation
def count_bits(_: object, bits: types.Integer) -> Definition:
    """How many bits of a uint64 are set."""

    def generate(_: Context, builder: Builder, call: Signature, values: Values) -> ir.Value:
        return builder.ctpop(values[0])

    return types.int64(types.uint64), generate


@operation
def copy_bytes(
    _: object,
    source: types.Array,
    start: types.Integer,
    target: types.Array,
    place: types.Integer,
    count: types.Integer,
) -> Definition:
    """`target[place:][:count] = source[start:][:count]`. A constant `count` needs no loop."""

    def generate(context: Context, builder: Builder, call: Signature, values: Values) -> ir.Value:
        read_at = _address(context, builder, source, values[0], values[1], values[4])
        write_at = _address(context, builder, target, values[2], values[3], values[4])
        cgutils.raw_memcpy(builder, write_at, read_at, values[4], itemsize=1)
        return context.get_dummy_value()

    return types.none(source, types.intp, target, types.intp, types.intp), generate


def _address(
    context: Context,
    builder: Builder,
    kind: types.Array,
    array: ir.Value,
    start: ir.Value,
    count: ir.Value,
) -> ir.Value:
    """A pointer to `count` bytes of an array."""
    if kind.layout != "C" or kind.dtype != types.uint8:
        raise TypeError(f"this needs a C-contiguous array of bytes, not {kind}")
    fields = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        places = builder.add(fields.nitems, start.type(1))  # A range may end after the last byte.
        for place in (start, builder.add(start, count)):
            cgutils.do_boundscheck(context, builder, place, places)
    return builder.gep(fields.data, [start])
