"""Arithmetic on 16 seeds at once, one in each lane of a SIMD vector, for use in compiled code.

The studies' networks are so small that a framework spends its time on calls, and that a layer cannot fill a
vector register. Seeds can. Every array is float32 [rows, columns, LANES]; no lane ever reads another, so
a seed's result does not depend on its neighbours.
"""

from typing import Any

import numpy as np
from numba import types

from tidqn.models.compiling import cached_njit
from tidqn.models.simd import fma, get, if_positive, put, sqrt, zero

_MATRIX = types.float32[:, :, :]
_STRETCH = 32


@cached_njit()
def sigmoid(x: Any) -> Any:
    """Within 2e-6: exp(-x) as the 32nd power of a Taylor series."""
    y = if_positive(x - 18, 18, if_positive(x + 18, x, -18)) * (-1 / 32)
    power = fma(fma(fma(fma(fma(y, 1 / 120, 1 / 24), y, 1 / 6), y, 1 / 2), y, 1), y, 1)
    for _ in range(5):
        power = power * power
    return 1 / (power + 1)


@cached_njit()
def tanh(x: Any) -> Any:
    return fma(sigmoid(x + x), 2, -1)


@cached_njit()
def transposed(matrix: np.ndarray) -> np.ndarray:
    (rows, columns, lanes), (down, across, step) = matrix.shape, matrix.strides
    return np.lib.stride_tricks.as_strided(matrix, (columns, rows, lanes), (across, down, step))


@cached_njit(types.void(_MATRIX, _MATRIX, _MATRIX))
def matmul(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    """out = a @ b for every seed, over the rows and columns of `out` and the columns of `a`.

    It works in blocks of 2 by 2, which stay in registers even where a vector takes two of 16, as with AVX2. A
    block at an edge repeats its last row or column. A long sum goes in stretches that stay in the cache.
    """
    rows, columns, _ = out.shape
    for begin in range(0, a.shape[1], _STRETCH):
        end = min(begin + _STRETCH, a.shape[1])
        for i in range(0, rows, 2):
            i1 = min(i + 1, rows - 1)
            for j in range(0, columns, 2):
                j1 = min(j + 1, columns - 1)
                s0 = s1 = t0 = t1 = zero()
                if begin:
                    s0, s1, t0, t1 = get(out, i, j), get(out, i1, j), get(out, i, j1), get(out, i1, j1)
                for k in range(begin, end):
                    a0, a1, s, t = get(a, i, k), get(a, i1, k), get(b, k, j), get(b, k, j1)
                    s0, s1, t0, t1 = fma(a0, s, s0), fma(a1, s, s1), fma(a0, t, t0), fma(a1, t, t1)
                put(out, i, j, s0)
                put(out, i1, j, s1)
                put(out, i, j1, t0)
                put(out, i1, j1, t1)


@cached_njit(types.void(_MATRIX, _MATRIX))
def gate(values: np.ndarray, by: np.ndarray) -> None:
    """Zero `values` where `by` is not positive: a ReLU when they are the same, else its gradient."""
    for i in range(values.shape[0]):
        for j in range(values.shape[1]):
            put(values, i, j, if_positive(get(by, i, j), get(values, i, j), 0))


@cached_njit()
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


@cached_njit()
def uniform(streams: np.ndarray, lane: int) -> float:
    """The next number in [0, 1) of a seed's own SplitMix64 stream."""
    streams[lane] += np.uint64(0x9E3779B97F4A7C15)
    bits = streams[lane]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53
