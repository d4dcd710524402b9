"""A vector of 16 floats that code compiled by numba can keep in registers.

Arrays are float32 [rows, columns, LANES]. `get` and `put` move one vector, and check no bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from tidqn.models.compiling import cached_njit

LANES = 16
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _Lanes(types.Type):
    pass


_lanes = _Lanes("lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def zeros(*shape: int) -> np.ndarray:
    """An array [*shape, LANES] in which no element straddles two cache lines."""
    size = int(np.prod(shape)) * LANES
    memory = np.zeros(size + LANES, np.float32)
    skip = -memory.ctypes.data % (4 * LANES) // 4
    return memory[skip : skip + size].reshape(*shape, LANES)


def _address(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    array = context.make_array(kinds[0])(context, builder, values[0])
    index = [context.cast(builder, values[axis], kinds[axis], types.intp) for axis in (1, 2)]
    pointer = cgutils.get_item_pointer(context, builder, kinds[0], array, [*index, index[0].type(0)])
    return builder.bitcast(pointer, _VECTOR.as_pointer())


def _spread(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if kind == _lanes:
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_VECTOR(None), number, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, LANES)(None))


@intrinsic
def get(_: Any, array: Any = None, row: Any = None, column: Any = None) -> Any:
    """`array[row, column]`, all lanes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature.args, values), align=4)

    return _lanes(array, row, column), emit


@intrinsic
def put(_: Any, array: Any, row: Any, column: Any, value: Any = None) -> Any:
    """Set `array[row, column]`, all lanes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        vector = _spread(context, builder, signature.args[3], values[3])
        builder.store(vector, _address(context, builder, signature.args, values), align=4)

    return types.void(array, row, column, value), emit


def _elementwise(build: Callable[..., Any]) -> Any:
    """A function of three operands, each lanes or a number, that `build` turns into instructions."""

    def declare(_: Any, a: Any, b: Any = 0, c: Any = 0) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            operands = [_spread(context, builder, *pair) for pair in zip(signature.args, values, strict=True)]
            return build(builder, *operands)

        return _lanes(a, b, c), emit

    return intrinsic(declare)


def _call(builder: Any, name: str, *operands: Any) -> Any:
    kind = ir.FunctionType(_VECTOR, [_VECTOR] * len(operands))
    return builder.call(
        cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32"), operands
    )


def _define(symbol: Callable[..., Any], instruction: str) -> None:
    compute = _elementwise(lambda builder, a, b, _: getattr(builder, instruction)(a, b))

    @overload(symbol)
    def _(a, b):  # type: ignore[no-untyped-def]
        return (lambda a, b: compute(a, b, 0)) if _lanes in (a, b) else None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
fma = _elementwise(lambda builder, a, b, c: _call(builder, "fmuladd", a, b, c))
"""`fma(a, b, c)` is a * b + c."""
if_positive = _elementwise(
    lambda builder, a, b, c: builder.select(builder.fcmp_ordered(">", a, _VECTOR(None)), b, c)
)
"""`if_positive(a, b, c)` is b where a > 0, else c."""
_root = _elementwise(lambda builder, a, _b, _c: _call(builder, "sqrt", a))
_same = _elementwise(lambda _, a, _b, _c: a)


@cached_njit()
def sqrt(x: Any) -> Any:
    return _root(x, 0, 0)


@cached_njit()
def zero() -> Any:
    return _same(0, 0, 0)


@intrinsic
def total(_: Any, value: Any = None) -> Any:
    """The sum of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(ir.FloatType(), [ir.FloatType(), _VECTOR])
        add = cgutils.get_or_insert_function(builder.module, kind, f"llvm.vector.reduce.fadd.v{LANES}f32")
        return builder.call(add, [ir.FloatType()(-0.0), values[0]], fastmath=("reassoc",))

    return types.float32(value), emit
