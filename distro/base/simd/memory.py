"""Moving vectors between C-contiguous arrays and registers.

An `index` is a tuple with a number for each axis, or one number that counts through the flat
array. It is never negative. Loads and stores come in three kinds:

    load, store                the caller says how many elements there are
    load_row, store_row        they stop at the end of the array's last axis
    load_whole, store_whole    all 16 lanes, as in the arrays of `padded_rows`
"""

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing import Signature
from numpy.typing import DTypeLike

from distrolearn.base.arrays import bytes_to_boundary
from distrolearn.base.simd.vector import (
    INT32,
    LANES,
    Builder,
    Context,
    Definition,
    Values,
    VectorType,
    broadcast,
    lane_numbers,
    operation,
)
from distrolearn.base.types import FloatArray

AHEAD = 64
"""How many look-ups ahead a loop should prefetch, to cover the latency of main memory."""


def padded_width(columns: int) -> int:
    """`columns` rounded up to whole vectors."""
    return -(-columns // LANES) * LANES


def padded_rows(rows: int, columns: int, dtype: DTypeLike) -> FloatArray:
    """An uninitialised array whose rows hold whole vectors, none straddling a cache line."""
    width = padded_width(columns)
    memory = np.empty(rows * width + LANES, dtype)
    skip = bytes_to_boundary(memory) // memory.itemsize
    return memory[skip : skip + rows * width].reshape(rows, width)


class _Access:
    """Generates code for an operation whose first two arguments are an array and an index."""

    def __init__(
        self, context: Context, builder: Builder, signature: Signature, values: Values
    ) -> None:
        array_type, index_type = signature.args[:2]
        self._context = context
        self._builder = builder
        self._array = context.make_array(array_type)(context, builder, values[0])
        self._shape = cgutils.unpack_tuple(builder, self._array.shape)
        self._vector_type = context.get_value_type(VectorType(array_type.dtype))
        self._alignment = array_type.dtype.bitwidth // 8
        self._suffix = f"v{LANES}f{array_type.dtype.bitwidth}.p0"  # Of LLVM's masked operations.
        self._index = [values[1]]
        if isinstance(index_type, types.BaseTuple):
            self._index = cgutils.unpack_tuple(builder, values[1])
        self._flat = self._index[0]
        for extent, number in zip(self._shape[1:], self._index[1:], strict=False):
            self._flat = builder.add(builder.mul(self._flat, extent), number)

    def rest_of_row(self) -> ir.Value:
        """The number of elements from the index to the end of the last axis."""
        return self._builder.sub(self._shape[-1], self._index[-1])

    def load_whole(self, offset: int = 0) -> ir.Value:
        return self._builder.load(self._address(offset), align=self._alignment)

    def store_whole(self, vector: ir.Value, offset: int = 0) -> None:
        self._builder.store(vector, self._address(offset), align=self._alignment)

    def load(self, count: ir.Value, fill: ir.Value) -> ir.Value:
        builder = self._builder
        result = cgutils.alloca_once(builder, self._vector_type)
        with builder.if_else(self._fills_vector(count)) as (whole, partial):
            with whole:
                builder.store(self.load_whole(), result)
            with partial:
                operands = [*self._masked(count), broadcast(builder, fill)]
                name = f"llvm.masked.load.{self._suffix}"
                builder.store(_call(builder, name, self._vector_type, operands), result)
        return builder.load(result)

    def store(self, count: ir.Value, vector: ir.Value) -> None:
        builder = self._builder
        with builder.if_else(self._fills_vector(count)) as (whole, partial):
            with whole:
                self.store_whole(vector)
            with partial:
                name = f"llvm.masked.store.{self._suffix}"
                _call(builder, name, ir.VoidType(), [vector, *self._masked(count)])

    def _fills_vector(self, count: ir.Value) -> ir.Value:
        """Whether no mask is needed. That is worth a branch: masks are slow on some processors."""
        return self._builder.icmp_signed(">=", count, count.type(LANES))

    def _masked(self, count: ir.Value) -> list[ir.Value]:
        """The address, the alignment and the mask for the first `count` lanes."""
        counts = broadcast(self._builder, self._builder.trunc(count, INT32))
        mask = self._builder.icmp_signed("<", lane_numbers(range(LANES)), counts)
        return [self._address(0, count), INT32(self._alignment), mask]

    def _address(self, offset: int, count: ir.Value | None = None) -> ir.Value:
        """A pointer to `count` elements, by default 16, that begin `offset` after the index."""
        builder = self._builder
        intp = self._flat.type
        first = builder.add(self._flat, intp(offset))
        if self._context.enable_boundscheck:
            stop = builder.add(first, intp(LANES) if count is None else count)
            for element in (first, builder.sub(stop, intp(1))):
                cgutils.do_boundscheck(self._context, builder, element, self._array.nitems)
        element = builder.gep(self._array.data, [first])
        return builder.bitcast(element, self._vector_type.as_pointer())


def _call(builder: Builder, name: str, result: ir.Type, operands: Values) -> ir.Value:
    """Generate a call of one of LLVM's own functions."""
    signature = ir.FunctionType(result, [operand.type for operand in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), operands)


def _signature(
    result: types.Type, array: types.Array, index: types.Type, *rest: types.Type
) -> Signature:
    """The signature of an access, which casts the numbers of the index to `intp`."""
    if array.layout != "C":
        raise TypeError(f"vectors need a C-contiguous array, not {array}")
    if isinstance(index, types.BaseTuple):
        return result(array, types.UniTuple(types.intp, array.ndim), *rest)
    return result(array, types.intp, *rest)


@operation
def load(
    _: object, array: types.Array, index: types.Type, count: types.Integer, fill: types.Number
) -> Definition:
    """Up to `count` elements from `index` on, and `fill` in the lanes after them."""

    def generate(context: Context, builder: Builder, call: Signature, values: Values) -> ir.Value:
        return _Access(context, builder, call, values).load(count=values[2], fill=values[3])

    return _signature(VectorType(array.dtype), array, index, types.intp, array.dtype), generate


@operation
def load_row(_: object, array: types.Array, index: types.Type, fill: types.Number) -> Definition:
    """The elements from `index` to the end of its row, and `fill` in the lanes after them."""

    def generate(context: Context, builder: Builder, call: Signature, values: Values) -> ir.Value:
        access = _Access(context, builder, call, values)
        return access.load(access.rest_of_row(), fill=values[2])

    return _signature(VectorType(array.dtype), array, index, array.dtype), generate


@operation
def load_whole(_: object, array: types.Array, index: types.Type) -> Definition:
    """The 16 elements from `index` on."""

    def generate(context: Context, builder: Builder, call: Signature, values: Values) -> ir.Value:
        return _Access(context, builder, call, values).load_whole()

    return _signature(VectorType(array.dtype), array, index), generate


@operation
def store(
    _: object, array: types.Array, index: types.Type, count: types.Integer, vector: VectorType
) -> Definition:
    """Write up to `count` lanes from `index` on."""

    def generate(context: Context, builder: Builder, call: Signature, values: Values) -> ir.Value:
        _Access(context, builder, call, values).store(count=values[2], vector=values[3])
        return context.get_dummy_value()

    return _signature(types.none, array, index, types.intp, VectorType(array.dtype)), generate


@operation
def store_row(_: object, array: types.Array, index: types.Type, vector: VectorType) -> Definition:
    """Write the lanes that fit between `index` and the end of its row."""

    def generate(context: Context, builder: Builder, call: Signature, values: Values) -> ir.Value:
        access = _Access(context, builder, call, values)
        access.store(access.rest_of_row(), vector=values[2])
        return context.get_dummy_value()

    return _signature(types.none, array, index, VectorType(array.dtype)), generate


@operation
def store_whole(_: object, array: types.Array, index: types.Type, vector: VectorType) -> Definition:
    """Write all 16 lanes from `index` on."""

    def generate(context: Context, builder: Builder, call: Signature, values: Values) -> ir.Value:
        _Access(context, builder, call, values).store_whole(vector=values[2])
        return context.get_dummy_value()

    return _signature(types.none, array, index, VectorType(array.dtype)), generate


@operation
def transpose(_: object, array: types.Array, index: types.Type) -> Definition:
    """Transpose in place the tile of 16 x 16 consecutive elements that begins at `index`."""

    def generate(context: Context, builder: Builder, call: Signature, values: Values) -> ir.Value:
        access = _Access(context, builder, call, values)
        rows = [access.load_whole(row * LANES) for row in range(LANES)]
        # An element's position has 4 bits for its row and 4 for its column. Each perfect shuffle
        # rotates the 8 bits by one, so four of them swap row and column.
        for _ in range(4):
            rows = _perfect_shuffle(builder, rows)
        for row, vector in enumerate(rows):
            access.store_whole(vector, row * LANES)
        return context.get_dummy_value()

    return _signature(types.none, array, index), generate


def _perfect_shuffle(builder: Builder, rows: Values) -> list[ir.Value]:
    """Interleave the elements of the first 8 rows with those of the last 8."""
    half = LANES // 2
    low_halves = []  # A shuffle numbers the lanes of its second operand from 16.
    for lane in range(half):
        low_halves += [lane, LANES + lane]
    high_halves = [lane + half for lane in low_halves]
    shuffled = []
    for upper, lower in zip(rows[:half], rows[half:], strict=True):
        shuffled.append(builder.shuffle_vector(upper, lower, lane_numbers(low_halves)))
        shuffled.append(builder.shuffle_vector(upper, lower, lane_numbers(high_halves)))
    return shuffled


@operation
def prefetch(_: object, array: types.Array, index: types.Integer) -> Definition:
    """Ask for the cache line of flat `index` in an array of any dtype. It may be out of bounds."""

    def generate(context: Context, builder: Builder, call: Signature, values: Values) -> ir.Value:
        data = context.make_array(array)(context, builder, values[0]).data
        address = builder.bitcast(builder.gep(data, [values[1]]), cgutils.voidptr_t)
        for_reading = INT32(0)
        in_every_cache = INT32(3)
        as_data = INT32(1)
        operands = [address, for_reading, in_every_cache, as_data]
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), operands)
        return context.get_dummy_value()

    return types.none(array, types.intp), generate
