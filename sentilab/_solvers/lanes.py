"""A vector type for Numba, with which one pass over a sparse matrix serves many models.

Each model has a *lane*: a column of an array whose rows fill one cache line. That makes 16 lanes
in single precision, and 8 in double. An array of one dimension has a single lane.

In compiled code, ``load`` gives a row as a vector, on which arithmetic works lane by lane and a
scalar is broadcast to every lane. A comparison gives an integer with a bit per lane.
LLVM turns all this into whatever instructions the processor has. Nothing mixes two lanes or
reorders a sum, so a model's result is the same in any lane, in any batch and on any processor.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

from sentilab._utils.types import Array

_CACHE_LINE = 64
SINGLE_LANES = 16
DOUBLE_LANES = 8
intrinsic: Any = extending.intrinsic  # its type hints count a first argument that callers omit


def zeros(rows: int, models: int, dtype: type) -> Array:
    """Allocate an array with one lane per model, and each row aligned to a cache line."""
    if models == 1:
        return np.zeros(rows, dtype)
    memory = np.zeros((rows + 1) * _CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE
    aligned: Array = memory[start : start + rows * _CACHE_LINE].view(dtype)
    return aligned.reshape(rows, _CACHE_LINE // np.dtype(dtype).itemsize)


def zeros_like(rows: int, other: Array) -> Array:
    """Allocate ``rows`` rows with the lanes and dtype of ``other``."""
    return zeros(rows, view_as_2d(other).shape[1], other.dtype.type)


def pack_lanes(table: Any, dtype: type) -> Array:
    """Convert a table with one column per model to lanes. Unused lanes repeat the last model."""
    rows, models = np.shape(table)
    array = zeros(rows, models, dtype)
    view_as_2d(array)[:, :models] = table
    view_as_2d(array)[:, models:] = view_as_2d(array)[:, models - 1 : models]
    return array


def view_as_2d(array: Array) -> Array:
    """A view that has two dimensions, even if there is a single lane."""
    return array if array.ndim == 2 else array[:, None]


class Vector(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype = dtype
        self.count = count
        super().__init__(f"Vector({dtype}, {count})")

    @classmethod
    def from_array_type(cls, array: Any) -> "Vector":
        count = 1 if array.ndim == 1 else 8 * _CACHE_LINE // array.dtype.bitwidth
        return cls(array.dtype, count)

    @property
    def llvm(self) -> Any:
        element = ir.FloatType() if self.dtype.bitwidth == 32 else ir.DoubleType()
        return ir.VectorType(element, self.count)


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


def _emit_row_address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array_type, index_type = signature.args[:2]
    data = context.make_array(array_type)(context, builder, arguments[0]).data
    index = context.cast(builder, arguments[1], index_type, types.intp)
    rows = builder.bitcast(data, Vector.from_array_type(array_type).llvm.as_pointer())
    return builder.gep(rows, [index], inbounds=True)


def _as_vector(context: Any, builder: Any, value: Any, value_type: Any, vector: Vector) -> Any:
    if isinstance(value_type, Vector):
        return value
    number = context.cast(builder, value, value_type, vector.dtype)
    first = builder.insert_element(vector.llvm(None), number, cgutils.int32_t(0))
    broadcast_indices = ir.VectorType(cgutils.int32_t, vector.count)(None)
    return builder.shuffle_vector(first, first, broadcast_indices)


@intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    """``array[row]`` as a vector."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_emit_row_address(context, builder, signature, arguments), align=4)

    return Vector.from_array_type(array)(array, row), generate


@intrinsic
def store(_: Any, array: Any, row: Any, value: Any) -> Any:
    """``array[row] = value``."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = _as_vector(context, builder, arguments[2], value, Vector.from_array_type(array))
        builder.store(vector, _emit_row_address(context, builder, signature, arguments), align=4)
        return context.get_dummy_value()

    return types.void(array, row, value), generate


@intrinsic
def prefetch(_: Any, array: Any, row: Any) -> Any:
    """Prefetch ``array[row]`` into the processor's cache."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _emit_row_address(context, builder, signature, arguments)
        hints = [cgutils.int32_t(hint) for hint in (0, 3, 1)]  # read, high locality, data cache
        function_type = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        builder.call(function, [builder.bitcast(address, cgutils.voidptr_t), *hints])
        return context.get_dummy_value()

    return types.void(array, row), generate


@intrinsic
def full_like(_: Any, array: Any, number: Any) -> Any:
    """A vector like the array's rows, with this number in every lane."""
    vector = Vector.from_array_type(array)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _as_vector(context, builder, arguments[1], number, vector)

    return vector(array, number), generate


@intrinsic
def where(_: Any, bits: Any, if_set: Any, if_clear: Any) -> Any:
    """Lane by lane, ``if_set`` where that lane's bit is set, and otherwise ``if_clear``."""
    vector = if_set if isinstance(if_set, Vector) else if_clear

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lane_bits = builder.trunc(
            context.cast(builder, arguments[0], bits, types.int64), ir.IntType(vector.count)
        )
        flags = builder.bitcast(lane_bits, ir.VectorType(ir.IntType(1), vector.count))
        first = _as_vector(context, builder, arguments[1], if_set, vector)
        second = _as_vector(context, builder, arguments[2], if_clear, vector)
        return builder.select(flags, first, second)

    return vector(bits, if_set, if_clear), generate


def _overload_binary_operator(
    function: Any, emit: Callable[[Any, Any, Any], Any], result: Any = None
) -> None:
    """Let ``function`` take two vectors, or a vector and a number."""

    @intrinsic
    def compiled(_: Any, left: Any, right: Any) -> Any:
        vector = left if isinstance(left, Vector) else right

        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            first = _as_vector(context, builder, arguments[0], left, vector)
            second = _as_vector(context, builder, arguments[1], right, vector)
            return emit(builder, first, second)

        return (result or vector)(left, right), generate

    @overload(function)
    def select_implementation(left, right):  # type: ignore[no-untyped-def]
        if isinstance(left, Vector) or isinstance(right, Vector):
            return lambda left, right: compiled(left, right)


def _build_comparison(predicate: str) -> Callable[[Any, Any, Any], Any]:
    def emit(builder: Any, first: Any, second: Any) -> Any:
        flags = builder.fcmp_ordered(predicate, first, second)
        return builder.zext(builder.bitcast(flags, ir.IntType(flags.type.count)), ir.IntType(64))

    return emit


def _build_selection(predicate: str) -> Callable[[Any, Any, Any], Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(predicate, a, b), a, b)


for _function, _emit in {
    operator.add: ir.IRBuilder.fadd,
    operator.iadd: ir.IRBuilder.fadd,
    operator.sub: ir.IRBuilder.fsub,
    operator.mul: ir.IRBuilder.fmul,
    operator.truediv: ir.IRBuilder.fdiv,
    np.maximum: _build_selection(">"),
    np.minimum: _build_selection("<"),
}.items():
    _overload_binary_operator(_function, _emit)
for _predicate, _function in {"<": operator.lt, ">": operator.gt, ">=": operator.ge}.items():
    _overload_binary_operator(_function, _build_comparison(_predicate), types.int64)
