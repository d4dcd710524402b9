"""Arithmetic on 16 seeds at once, one in each lane of a SIMD vector, for use in compiled code.

The studies' networks are so small that a framework spends its time on calls, and that a layer cannot fill a
vector register. Seeds can. Every array is float32 [rows, columns, LANES]; `get` and `put` move one element
of all seeds, and no lane ever reads another, so a seed's result does not depend on its neighbours.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 16
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_MATRIX = types.float32[:, :, :]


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
    """`array[row, column]` of every seed."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature.args, values), align=4)

    return _lanes(array, row, column), emit


@intrinsic
def put(_: Any, array: Any, row: Any, column: Any, value: Any = None) -> Any:
    """Set `array[row, column]` of every seed."""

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


@njit(cache=True)
def sqrt(x: Any) -> Any:
    return _root(x, 0, 0)


@njit(cache=True)
def zero() -> Any:
    return _same(0, 0, 0)


@njit(cache=True)
def sigmoid(x: Any) -> Any:
    """Within 2e-6: exp(-x) as the 32nd power of a Taylor series."""
    y = if_positive(x - 18, 18, if_positive(x + 18, x, -18)) * (-1 / 32)
    power = fma(fma(fma(fma(fma(y, 1 / 120, 1 / 24), y, 1 / 6), y, 1 / 2), y, 1), y, 1)
    for _ in range(5):
        power = power * power
    return 1 / (power + 1)


@njit(cache=True)
def tanh(x: Any) -> Any:
    return fma(sigmoid(x + x), 2, -1)


@njit(cache=True)
def transposed(matrix: np.ndarray) -> np.ndarray:
    (rows, columns, lanes), (down, across, step) = matrix.shape, matrix.strides
    return np.lib.stride_tricks.as_strided(matrix, (columns, rows, lanes), (across, down, step))


@njit(types.void(_MATRIX, _MATRIX, _MATRIX), cache=True)
def matmul(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    """out = a @ b for every seed, over the rows and columns of `out` and the columns of `a`.

    It works in blocks of 4 by 2, which stay in registers. A block at an edge repeats its last row or column.
    """
    rows, columns, _ = out.shape
    for i in range(0, rows, 4):
        i1, i2, i3 = min(i + 1, rows - 1), min(i + 2, rows - 1), min(i + 3, rows - 1)
        for j in range(0, columns, 2):
            j1 = min(j + 1, columns - 1)
            s0 = s1 = s2 = s3 = t0 = t1 = t2 = t3 = zero()
            for k in range(a.shape[1]):
                a0, a1, a2, a3 = get(a, i, k), get(a, i1, k), get(a, i2, k), get(a, i3, k)
                s, t = get(b, k, j), get(b, k, j1)
                s0, s1, s2, s3 = fma(a0, s, s0), fma(a1, s, s1), fma(a2, s, s2), fma(a3, s, s3)
                t0, t1, t2, t3 = fma(a0, t, t0), fma(a1, t, t1), fma(a2, t, t2), fma(a3, t, t3)
            for row, s, t in ((i, s0, t0), (i1, s1, t1), (i2, s2, t2), (i3, s3, t3)):
                put(out, row, j, s)
                put(out, row, j1, t)


@njit(types.void(_MATRIX, _MATRIX), cache=True)
def gate(values: np.ndarray, by: np.ndarray) -> None:
    """Zero `values` where `by` is not positive: a ReLU when they are the same, else its gradient."""
    for i in range(values.shape[0]):
        for j in range(values.shape[1]):
            put(values, i, j, if_positive(get(by, i, j), get(values, i, j), 0))


@njit(cache=True)
def adam(state: np.ndarray, first: int, updates: int, rates: np.ndarray) -> None:
    """One step of Adam on the parameters from `first` on, at the learning rates `rates[0, 0]`.

    The rows of `state` are the parameters, their gradients, and the two moments.
    """
    rate, correction = get(rates, 0, 0) / (1 - 0.9**updates), 1 / (1 - 0.999**updates)
    for k in range(first, state.shape[1]):
        gradient = get(state, 1, k)
        # The tiny terms keep a dead unit's moments from decaying into slow subnormal numbers.
        mean = fma(get(state, 2, k), 0.9, fma(gradient, 0.1, 1e-25))
        square = fma(get(state, 3, k), 0.999, fma(gradient * 0.001, gradient, 1e-30))
        put(state, 2, k, mean)
        put(state, 3, k, square)
        put(state, 0, k, get(state, 0, k) - rate * mean / (sqrt(square * correction) + 1e-8))


@njit(cache=True)
def uniform(streams: np.ndarray, lane: int) -> float:
    """The next number in [0, 1) of a seed's own SplitMix64 stream."""
    streams[lane] += np.uint64(0x9E3779B97F4A7C15)
    bits = streams[lane]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53
