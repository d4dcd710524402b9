"""Compiled layers that work on the differences between a batch of pictures and one reference picture.

A layer's input is a `Differences`. Its sample 0 is the reference, and each later sample lists only the
numbers in which it departs from that. A linear layer adds their result to the reference's, so the work grows
with what moves on the screen. The gradients follow the same sum.
"""

from typing import NamedTuple

import numpy as np

from tidqn.models.compiling import cached_njit
from tidqn.models.simd import LANES, fma, get, if_positive, put, total, zero

compiled = cached_njit(nogil=True, error_model="numpy", fastmath={"contract", "reassoc", "nsz"})
unsigned = np.uint64
"""numba checks a signed index for being negative."""
_NEGLIGIBLE = np.float32(1e-30)


class Differences(NamedTuple):
    """Images [samples, height, width, channels], as a list of entries for each cell."""

    starts: np.ndarray
    """Where the entries of each (sample, y, x) start, and then where they all end."""
    columns: np.ndarray
    """Each entry's `x * channels + channel`."""
    values: np.ndarray
    gradients: np.ndarray
    height: int
    width: int
    channels: int


def room_for(samples: int, height: int, width: int, channels: int) -> Differences:
    """Zeros take no memory until they are written."""
    cells = samples * height * width
    columns, values, gradients = (np.zeros(cells * channels + 1, kind) for kind in ("u4", "f4", "f4"))
    return Differences(np.zeros(cells + 1, np.uint64), columns, values, gradients, height, width, channels)


@compiled
def compare(frames: np.ndarray, reference: np.ndarray, out: Differences) -> None:
    """From words of 4 bytes [B, stack, H, W / 4 * C] to blocks of 4 x 4 pixels in [0, 1]."""
    stack, words = frames.shape[1], frames.shape[3] // out.width
    blank, count, cell = np.zeros_like(reference), unsigned(0), 0
    changes = np.empty(frames.shape[3], np.uint32)
    for sample in range(len(frames) + 1):
        own, other = (frames[sample - 1], reference) if sample else (reference, blank)
        for y in range(out.height):
            changes[:] = 0
            for frame in range(stack):
                for line in range(4 * y, 4 * y + 4):
                    for word in range(len(changes)):
                        changes[word] |= own[frame, line, word] ^ other[frame, line, word]
            for x in range(out.width):
                for word in range(x * words, (x + 1) * words):
                    for line in range(4 * stack if changes[word] else 0):
                        at = unsigned(line // 4), unsigned(4 * y + line % 4), unsigned(word)
                        a, b = np.int64(own[at]), np.int64(other[at])
                        if a != b:
                            column = x * out.channels + 4 * (line * words + word - x * words)
                            for byte in range(4):
                                step = (a >> 8 * byte & 255) - (b >> 8 * byte & 255)
                                out.columns[count] = column + byte
                                out.values[count] = np.float32(step) * np.float32(1 / 255)
                                count += unsigned(step != 0)
                cell += 1
                out.starts[cell] = count


@compiled
def convolve(
    source: Differences,
    samples: int,
    side: int,
    stride: int,
    kernel: np.ndarray,
    reference: np.ndarray,
    out: Differences,
) -> None:
    """A convolution of 32 or 64 filters and its ReLU.

    `kernel` is [side * side * channels, filters / LANES, LANES]. `reference` has a row like that for each
    cell of `out`. It comes filled with the bias, and leaves with the reference's values before the ReLU.
    """
    starts, columns, values = source.starts, source.columns, source.values
    vectors = kernel.shape[1]
    sums = np.empty((1, vectors, LANES), np.float32)
    flat, count, cell = sums.reshape(-1), unsigned(0), 0
    for sample in range(samples):
        for y in range(out.height):
            for x in range(out.width):
                place, entries = y * out.width + x, 0
                s0, s1 = get(reference, place, 0), get(reference, place, 1)
                s2, s3 = get(reference, place, vectors - 2), get(reference, place, vectors - 1)
                for line in range(side):
                    first = (sample * source.height + y * stride + line) * source.width + x * stride
                    shift = (line * side - x * stride) * source.channels
                    for entry in range(starts[unsigned(first)], starts[unsigned(first + side)]):
                        row, value = columns[entry] + shift, values[entry]
                        s0, s1 = fma(get(kernel, row, 0), value, s0), fma(get(kernel, row, 1), value, s1)
                        if vectors == 4:
                            s2, s3 = fma(get(kernel, row, 2), value, s2), fma(get(kernel, row, 3), value, s3)
                        entries += 1
                if entries or not sample:
                    for vector, s in enumerate((s0, s1, s2, s3)):
                        if vector < vectors:
                            before = get(reference, place, vector) if sample else zero()
                            put(sums, 0, vector, if_positive(s, s, 0) - if_positive(before, before, 0))
                            if not sample:
                                put(reference, place, vector, s)
                    for channel in range(len(flat)):
                        out.columns[count], out.values[count] = x * len(flat) + channel, flat[channel]
                        count += unsigned(flat[channel] != 0)
                cell += 1
                out.starts[cell] = count


@compiled
def convolve_back(
    source: Differences,
    samples: int,
    side: int,
    stride: int,
    kernel: np.ndarray,
    reference: np.ndarray,
    out: Differences,
    gradient: np.ndarray,
    onward: bool,
) -> np.ndarray:
    """From `out.gradients` to the kernel's `gradient` and, if `onward`, to `source.gradients`.

    Returns the bias's gradient.
    """
    starts, columns, values, gradients = source.starts, source.columns, source.values, source.gradients
    places, vectors, _ = reference.shape
    before = reference.reshape(places, -1)
    shared = np.zeros_like(before)
    sums = np.empty((1, vectors, LANES), np.float32)
    flat = sums.reshape(-1)
    gradient[:] = 0
    if onward:
        gradients[: starts[samples * source.height * source.width]] = 0
    # The reference comes last: every sample adds to its gradient.
    for sample in range(samples - 1, -1, -1):
        for place in range(places):
            low, high = out.starts[sample * places + place], out.starts[sample * places + place + 1]
            if sample and low == high:
                continue
            y, x = divmod(place, out.width)
            flat[:] = 0
            for entry in range(low, high):
                channel, slope = unsigned(out.columns[entry] - x * len(flat)), out.gradients[entry]
                subtracted = max(before[place, channel], np.float32(0)) if sample else np.float32(0)
                flat[channel] = slope * np.float32(out.values[entry] + subtracted > 0)
                shared[place, channel] += flat[channel] - slope * np.float32(subtracted > 0)
            if not sample:
                flat[:] = shared[place]
            g0, g1, g2, g3 = (
                get(sums, 0, 0),
                get(sums, 0, 1),
                get(sums, 0, vectors - 2),
                get(sums, 0, vectors - 1),
            )
            for line in range(side):
                first = (sample * source.height + y * stride + line) * source.width + x * stride
                shift = (line * side - x * stride) * source.channels
                for entry in range(starts[unsigned(first)], starts[unsigned(first + side)]):
                    row, value = columns[entry] + shift, values[entry]
                    put(gradient, row, 0, fma(g0, value, get(gradient, row, 0)))
                    put(gradient, row, 1, fma(g1, value, get(gradient, row, 1)))
                    if vectors == 4:
                        put(gradient, row, 2, fma(g2, value, get(gradient, row, 2)))
                        put(gradient, row, 3, fma(g3, value, get(gradient, row, 3)))
                    if onward:
                        dot = fma(get(kernel, row, 0), g0, get(kernel, row, 1) * g1)
                        if vectors == 4:
                            dot = dot + fma(get(kernel, row, 2), g2, get(kernel, row, 3) * g3)
                        gradients[entry] += total(dot)
    return shared.sum(axis=0)


@compiled
def flatten(source: Differences, samples: int) -> np.ndarray:
    """The differences as a matrix [features, samples]."""
    matrix = np.zeros((source.height * source.width * source.channels, samples), np.float32)
    for line in range(samples * source.height):
        sample, y = divmod(line, source.height)
        for entry in range(source.starts[line * source.width], source.starts[(line + 1) * source.width]):
            matrix[y * source.width * source.channels + source.columns[entry], sample] = source.values[entry]
    return matrix


@compiled
def flatten_back(source: Differences, gradient: np.ndarray) -> None:
    for line in range(gradient.shape[1] * source.height):
        sample, y = divmod(line, source.height)
        for entry in range(source.starts[line * source.width], source.starts[(line + 1) * source.width]):
            source.gradients[entry] = gradient[
                y * source.width * source.channels + source.columns[entry], sample
            ]


@compiled
def multiply(matrix: np.ndarray, kernel: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """A dense layer on a matrix from `flatten`. Returns [B, units], without the reference."""
    sums = np.zeros((matrix.shape[1], len(bias)), np.float32)
    for row in range(len(matrix)):
        for sample in range(len(sums)):
            value = matrix[row, sample]
            if value:
                for unit in range(len(bias)):
                    sums[sample, unit] += value * kernel[row, unit]
    return sums[1:] + (sums[0] + bias)


@compiled
def multiply_back(matrix: np.ndarray, kernel: np.ndarray, slopes: np.ndarray, out: np.ndarray) -> None:
    """The gradient of the matrix's entries, from `slopes` [samples, units]."""
    for row in range(len(matrix)):
        for sample in range(len(slopes)):
            if matrix[row, sample]:
                dot = np.float32(0)
                for unit in range(slopes.shape[1]):
                    dot += kernel[row, unit] * slopes[sample, unit]
                out[row, sample] = dot


@compiled
def adam(
    weight: np.ndarray, mean: np.ndarray, square: np.ndarray, gradient: np.ndarray, rates: np.ndarray
) -> None:
    """Keras's step on flat arrays. `rates` are the corrected step size, 1 - each beta, and epsilon."""
    rate, first, second, epsilon = rates[0], rates[1], rates[2], rates[3]
    for k in range(len(weight)):
        m = mean[k] + first * (gradient[k] - mean[k])
        v = square[k] + second * (gradient[k] * gradient[k] - square[k])
        # A dead unit's moments would decay into subnormal numbers, which are slow.
        m, v = m if abs(m) > _NEGLIGIBLE else np.float32(0), np.float32(0) if v < _NEGLIGIBLE else v
        mean[k], square[k] = m, v
        weight[k] -= rate * m / (np.sqrt(v) + epsilon)


@compiled
def multiply_learn(
    matrix: np.ndarray,
    slopes: np.ndarray,
    kernel: np.ndarray,
    mean: np.ndarray,
    square: np.ndarray,
    rates: np.ndarray,
) -> None:
    """Adam on a dense kernel, a row at a time, so that its gradient never leaves the cache."""
    gradient = np.empty(slopes.shape[1], np.float32)
    for row in range(len(matrix)):
        gradient[:] = 0
        for sample in range(len(slopes)):
            value = matrix[row, sample]
            if value:
                for unit in range(len(gradient)):
                    gradient[unit] += value * slopes[sample, unit]
        adam(kernel[row], mean[row], square[row], gradient, rates)
