"""The layers of a small Q-network, forwards and backwards. `slopes` are gradients of the loss."""

import numpy as np

from tidqn.models.compiling import cached_njit

# Sums may be reordered, but NaN must still show.
compiled = cached_njit(fastmath={"reassoc", "contract"}, error_model="numpy")
_ZERO, _ONE, _EPSILON = np.float32(0), np.float32(1), np.float32(1e-5)


@compiled
def add_product(inputs: np.ndarray, kernel: np.ndarray, total: np.ndarray) -> None:
    """`total += inputs @ kernel`, for inputs that are few or mostly zero."""
    for row in range(len(total)):
        for index in range(len(kernel)):
            value = inputs[row, index]
            if value != 0:
                for unit in range(total.shape[1]):
                    total[row, unit] += value * kernel[index, unit]


@compiled
def product_back(inputs: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """The gradient of that kernel."""
    gradient = np.zeros((inputs.shape[1], slopes.shape[1]), np.float32)
    for row in range(len(slopes)):
        for index in range(len(gradient)):
            value = inputs[row, index]
            if value != 0:
                for unit in range(slopes.shape[1]):
                    gradient[index, unit] += value * slopes[row, unit]
    return gradient


@compiled
def normalise(values: np.ndarray, gamma: np.ndarray, beta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Standardises each row in place. Returns the layer's output after its ReLU, and each row's scale."""
    output, scales, width = np.empty_like(values), np.empty(len(values), np.float32), np.float32(len(gamma))
    for row in range(len(values)):
        own, mean, square = values[row], _ZERO, _ZERO
        for unit in range(len(gamma)):
            mean += own[unit]
        for unit in range(len(gamma)):
            own[unit] -= mean / width
            square += own[unit] * own[unit]
        scales[row] = scale = _ONE / np.sqrt(square / width + _EPSILON)
        for unit in range(len(gamma)):
            own[unit] *= scale
            result = own[unit] * gamma[unit] + beta[unit]
            output[row, unit] = _ZERO if result < 0 else result
    return output, scales


@compiled
def normalise_back(
    slopes: np.ndarray, standard: np.ndarray, scales: np.ndarray, gamma: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Takes the slopes back in place, from before the ReLU. Returns the gradients of gamma and beta."""
    of_gamma, of_beta, width = np.zeros_like(gamma), np.zeros_like(gamma), np.float32(len(gamma))
    for row in range(len(slopes)):
        own, mean, along = slopes[row], _ZERO, _ZERO
        for unit in range(len(gamma)):
            of_gamma[unit] += own[unit] * standard[row, unit]
            of_beta[unit] += own[unit]
            own[unit] *= gamma[unit]
            mean += own[unit]
            along += own[unit] * standard[row, unit]
        mean, along, scale = mean / width, along / width, scales[row]
        for unit in range(len(gamma)):
            own[unit] = scale * (own[unit] - mean - standard[row, unit] * along)
    return of_gamma, of_beta


@compiled
def symbol_rows(codes: np.ndarray, rows: np.ndarray) -> int:
    """Which of `Grid`'s inputs are 1 for a cell: a symbol for each channel, and any high bits."""
    channels = count = len(codes)
    for channel in range(channels):
        rows[channel] = 16 * channel + codes[channel] % 16
        if codes[channel] >= 16:
            for bit in range(4):
                if codes[channel] >> (4 + bit) & 1:
                    rows[count] = (16 + bit) * channels + channel
                    count += 1
    return count


@compiled
def read_cells(
    codes: np.ndarray, kernel: np.ndarray, bias: np.ndarray, scales: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """`Grid`'s filters [B, cells, F] from codes [B, cells, channels]: unscaled, and scaled after the ReLU."""
    plain = np.empty((*codes.shape[:2], len(bias)), np.float32)
    output, rows = np.empty_like(plain), np.empty(5 * codes.shape[2], np.uint64)
    for sample in range(len(codes)):
        for cell in range(codes.shape[1]):
            count = symbol_rows(codes[sample, cell], rows)
            for unit in range(len(bias)):
                plain[sample, cell, unit] = bias[unit]
            for index in range(count):
                row = rows[index]
                for unit in range(len(bias)):
                    plain[sample, cell, unit] += kernel[row, unit]
            for unit in range(len(bias)):
                output[sample, cell, unit] = max(plain[sample, cell, unit] * scales[sample, unit], _ZERO)
    return plain, output


@compiled
def read_cells_back(
    slopes: np.ndarray, codes: np.ndarray, plain: np.ndarray, scales: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From slopes before the ReLU, the gradients of the kernel, the bias and the scales."""
    units, rows = slopes.shape[2], np.empty(5 * codes.shape[2], np.uint64)
    of_kernel, of_bias = np.zeros((20 * codes.shape[2], units), np.float32), np.zeros(units, np.float32)
    of_scales = np.zeros((len(slopes), units), np.float32)
    for sample in range(len(slopes)):
        for cell in range(codes.shape[1]):
            for unit in range(units):
                of_scales[sample, unit] += slopes[sample, cell, unit] * plain[sample, cell, unit]
                slopes[sample, cell, unit] *= scales[sample, unit]
                of_bias[unit] += slopes[sample, cell, unit]
            for index in range(symbol_rows(codes[sample, cell], rows)):
                row = rows[index]
                for unit in range(units):
                    of_kernel[row, unit] += slopes[sample, cell, unit]
    return of_kernel, of_bias, of_scales


@compiled
def soft_values(q_values: np.ndarray, mask: np.ndarray, temperature: float) -> np.ndarray:
    """The temperature times the log-sum-exp of each row's allowed values over it."""
    values = np.empty(len(q_values), np.float32)
    for row in range(len(q_values)):
        best, total = -np.inf, 0.0
        for action in range(mask.shape[1]):
            if mask[row, action]:
                best = max(best, q_values[row, action])
        for action in range(mask.shape[1]):
            if mask[row, action]:
                total += np.exp((q_values[row, action] - best) / temperature)
        values[row] = best + temperature * np.log(total)
    return values
