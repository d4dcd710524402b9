"""The thesis's recurrent Q-network and its gradients, for 16 seeds at once.

A dense ReLU layer reads a one-hot observation, an LSTM follows, and a dense layer reads the ReLU of its last
output. With so few observations, the first layer and the LSTM's input weights fold into one small table.
"""

from typing import NamedTuple

import numpy as np

from tidqn.models.compiling import cached_njit
from tidqn.models.simd import LANES, fma, get, if_positive, put, zero, zeros
from tidqn.plugins.bisimulation.studies.lanes import gate, matmul, sigmoid, tanh, transposed

BLANK = -1
"""Pads a history on the left. The LSTM's state stays 0 until the first observation."""


class Weights(NamedTuple):
    """Views of one flat vector. A last row holds a bias; gates are input, forget, candidate, output."""

    first: np.ndarray
    inputs: np.ndarray
    recurrent: np.ndarray
    output: np.ndarray


class Pass(NamedTuple):
    """The working space of N histories of T steps, over O observations, at width H."""

    embedded: np.ndarray
    """The first layer's output for each observation and a 1, [O, H + 1]."""
    folded: np.ndarray
    """From an observation and the last output to the gates, [O + H, 4H] and a spare column."""
    joined: np.ndarray
    """Each step's observation and last output, [T + 1, N, O + H]."""
    present: np.ndarray
    gates: np.ndarray
    cells: np.ndarray
    features: np.ndarray
    """The ReLU of the last output and a 1, [N, H + 1]."""
    q: np.ndarray
    q_errors: np.ndarray
    output_errors: np.ndarray
    cell_errors: np.ndarray
    folded_errors: np.ndarray
    embedded_errors: np.ndarray


def layer_shapes(observations: int, width: int, actions: int) -> np.ndarray:
    gates = 4 * width
    return np.array([(observations + 1, width), (width + 1, gates), (width, gates), (width + 1, actions)])


def initial_parameters(shapes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Uniform within 1 / sqrt(inputs), as in PyTorch."""
    inputs = [shapes[0, 0] - 1, *[shapes[0, 1]] * 3]
    layers = [rng.uniform(-1, 1, shape.prod()) / np.sqrt(n) for shape, n in zip(shapes, inputs, strict=True)]
    return np.concatenate(layers).astype(np.float32)


def as_weights(flat: np.ndarray, shapes: np.ndarray) -> Weights:
    parts = np.split(flat, np.cumsum(shapes.prod(axis=1))[:-1])
    return Weights(*(part.reshape(*shape, LANES) for part, shape in zip(parts, shapes, strict=True)))


def build_pass(shapes: np.ndarray, steps: int, size: int) -> Pass:
    kinds, width, actions = shapes[0, 0] - 1, shapes[0, 1], shapes[3, 1]
    padded = 4 * width + 1  # Rows that lie a power of two apart would evict each other from the cache.
    work = Pass(
        embedded=zeros(kinds, width + 1),
        folded=zeros(kinds + width, padded),
        joined=zeros(steps + 1, size, kinds + width),
        present=zeros(steps, size),
        gates=zeros(steps, size, padded),
        cells=zeros(steps + 1, size, width),
        features=zeros(size, width + 1),
        q=zeros(size, actions),
        q_errors=zeros(size, actions),
        output_errors=zeros(size, width),
        cell_errors=zeros(size, width),
        folded_errors=zeros(kinds + width, 4 * width),
        embedded_errors=zeros(kinds, width),
    )
    work.embedded[:, -1] = work.features[:, -1] = 1
    return work


@cached_njit()
def fold(weights: Weights, work: Pass) -> None:
    """Prepare `work` for these weights."""
    kinds, width = len(work.embedded), len(weights.recurrent)
    for kind in range(kinds):
        for unit in range(width):
            total = get(weights.first, kind, unit) + get(weights.first, kinds, unit)
            put(work.embedded, kind, unit, if_positive(total, total, 0))
    matmul(work.embedded, weights.inputs, work.folded[:kinds, :-1])
    for unit in range(width):
        for column in range(4 * width):
            put(work.folded, kinds + unit, column, get(weights.recurrent, unit, column))


@cached_njit()
def forward(weights: Weights, work: Pass, histories: np.ndarray, skip: int) -> None:
    """Fill `features` and `q` from T steps of `histories` [seeds, N, steps] from `skip` on, after `fold`."""
    kinds, width, (steps, size, _) = len(work.embedded), len(weights.recurrent), work.present.shape
    for t in range(steps):
        joined, after = work.joined[t], work.joined[t + 1]
        gates, before, cells = work.gates[t], work.cells[t], work.cells[t + 1]
        for n in range(size):
            for kind in range(kinds):
                put(joined, n, kind, 0)
            for lane in range(len(histories)):
                seen = histories[lane, n, skip + t]
                work.present[t, n, lane] = joined[n, max(seen, 0), lane] = seen != BLANK
        matmul(joined, work.folded, gates[:, :-1])
        for n in range(size):
            for unit in range(width):
                # A shut input gate keeps the state of a padded step at 0, and its gradients too.
                enter = sigmoid(get(gates, n, unit)) * get(work.present, t, n)
                keep = sigmoid(get(gates, n, width + unit))
                candidate = tanh(get(gates, n, 2 * width + unit))
                show = sigmoid(get(gates, n, 3 * width + unit))
                for part, value in enumerate((enter, keep, candidate, show)):
                    put(gates, n, part * width + unit, value)
                cell = fma(keep, get(before, n, unit), enter * candidate)
                put(cells, n, unit, cell)
                put(after, n, kinds + unit, show * tanh(cell))
    last = work.joined[steps]
    for n in range(size):
        for unit in range(width):
            output = get(last, n, kinds + unit)
            put(work.features, n, unit, if_positive(output, output, 0))
    matmul(work.features, weights.output, work.q)


@cached_njit()
def backward(weights: Weights, work: Pass, gradients: Weights) -> None:
    """Fill `gradients` from `q_errors`. The gates are overwritten with their own gradients."""
    kinds, width, (steps, size, _) = len(work.embedded), len(weights.recurrent), work.present.shape
    matmul(transposed(work.features), work.q_errors, gradients.output)
    matmul(work.q_errors, transposed(weights.output), work.output_errors)
    gate(work.output_errors, work.features)
    work.cell_errors.fill(0)
    for t in range(steps - 1, -1, -1):
        gates, before, cells = work.gates[t], work.cells[t], work.cells[t + 1]
        for n in range(size):
            for unit in range(width):
                enter, keep = get(gates, n, unit), get(gates, n, width + unit)
                candidate, show = get(gates, n, 2 * width + unit), get(gates, n, 3 * width + unit)
                squashed, error = tanh(get(cells, n, unit)), get(work.output_errors, n, unit)
                cell = fma(error * show, 1 - squashed * squashed, get(work.cell_errors, n, unit))
                put(work.cell_errors, n, unit, cell * keep)
                put(gates, n, unit, cell * candidate * enter * (1 - enter))
                put(gates, n, width + unit, cell * get(before, n, unit) * keep * (1 - keep))
                put(gates, n, 2 * width + unit, cell * enter * (1 - candidate * candidate))
                put(gates, n, 3 * width + unit, error * squashed * show * (1 - show))
        if t:
            matmul(gates[:, :-1], transposed(weights.recurrent), work.output_errors)
    seen = work.joined[:steps].reshape((steps * size, kinds + width, LANES))
    matmul(transposed(seen), work.gates.reshape((steps * size, -1, LANES)), work.folded_errors)
    for unit in range(width):
        for column in range(4 * width):
            put(gradients.recurrent, unit, column, get(work.folded_errors, kinds + unit, column))
    matmul(transposed(work.embedded), work.folded_errors[:kinds], gradients.inputs)
    matmul(work.folded_errors[:kinds], transposed(weights.inputs), work.embedded_errors)
    gate(work.embedded_errors, work.embedded)
    for unit in range(width):
        bias = zero()
        for kind in range(kinds):
            put(gradients.first, kind, unit, get(work.embedded_errors, kind, unit))
            bias = bias + get(work.embedded_errors, kind, unit)
        put(gradients.first, kinds, unit, bias)
