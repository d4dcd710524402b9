"""A ReLU network and its gradients, for 16 seeds at once, evaluated on every state of a small domain.

A batch of 128 covers most of such a domain anyway. With all states as the input, every seed does the same
arithmetic, and only the gradient at the output depends on what each one sampled.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tidqn.models.compiling import cached_njit
from tidqn.models.simd import LANES, fma, get, if_positive, put, sqrt, zero, zeros
from tidqn.plugins.bisimulation.studies.lanes import gate, matmul, transposed

_BLOCK = 16


class Network(NamedTuple):
    """A layer's weights are a matrix [inputs + 1, outputs], whose last row is the bias."""

    state: np.ndarray
    """Parameters, gradients and Adam's moments, [4, P, LANES]."""
    sizes: np.ndarray
    """The widths of the input and of each layer."""
    indptr: np.ndarray
    """With the next two, the features of each state and a 1, as sparse rows."""
    indices: np.ndarray
    values: np.ndarray
    hidden: np.ndarray
    """Activations and a 1, [depth, S, width + 1, LANES]."""
    errors: np.ndarray
    """The gradient at each hidden layer, [depth, S, width, LANES]."""
    q: np.ndarray
    q_errors: np.ndarray
    pulls: np.ndarray
    """Working space of the auxiliary loss."""
    norms: np.ndarray


def build_network(features: np.ndarray, sizes: Sequence[int], parameters: np.ndarray) -> Network:
    """`parameters` is [seeds, P], with at most LANES seeds."""
    states, depth, width = len(features), len(sizes) - 2, sizes[1]
    rows = sparse.csr_array(np.column_stack([features, np.ones(states)]).astype(np.float32))
    network = Network(
        zeros(4, parameters.shape[1]),
        np.array(sizes),
        rows.indptr,
        rows.indices,
        rows.data,
        zeros(depth, states, width + 1),
        zeros(depth, states, width),
        zeros(states, sizes[-1]),
        zeros(states, sizes[-1]),
        zeros(_BLOCK, states + width + 1),
        zeros(1, states),
    )
    network.state[0, :, : len(parameters)] = parameters.T
    network.hidden[:, :, -1] = 1
    return network


def initial_parameters(sizes: Sequence[int], rng: np.random.Generator) -> np.ndarray:
    """Uniform within 1 / sqrt(inputs), as in PyTorch, with which the thesis trained."""
    layers = [rng.uniform(-1, 1, (n + 1) * m) / np.sqrt(n) for n, m in pairwise(sizes)]
    return np.concatenate(layers).astype(np.float32)


def activations(parameters: np.ndarray, sizes: Sequence[int], features: np.ndarray) -> list[np.ndarray]:
    """Each layer's output [..., S, width] for parameters [..., P], ending with the Q-values."""
    outputs, begin = [features.astype(np.float32)], 0
    for n, m in pairwise(sizes):
        layer = parameters[..., begin : begin + (n + 1) * m].reshape(*parameters.shape[:-1], n + 1, m)
        output, begin = outputs[-1] @ layer[..., :-1, :] + layer[..., -1:, :], begin + (n + 1) * m
        outputs.append(output if begin == parameters.shape[-1] else np.maximum(output, 0))
    return outputs[1:]


@cached_njit()
def _layer(flat: np.ndarray, sizes: np.ndarray, layer: int) -> np.ndarray:
    begin = 0
    for before in range(layer):
        begin += (sizes[before] + 1) * sizes[before + 1]
    rows, columns = sizes[layer] + 1, sizes[layer + 1]
    return flat[begin : begin + rows * columns].reshape((rows, columns, LANES))


@cached_njit()
def forward(net: Network, frozen: bool) -> None:
    """Fill `hidden` and `q`. With `frozen`, the hidden layers have not changed since the last call."""
    depth, width = len(net.hidden), net.sizes[1]
    if not frozen:
        weights, first = _layer(net.state[0], net.sizes, 0), net.hidden[0]
        for s in range(len(first)):
            for entry in range(net.indptr[s], net.indptr[s + 1]):
                row, value = net.indices[entry], net.values[entry]
                opens, closes = entry == net.indptr[s], entry == net.indptr[s + 1] - 1
                for unit in range(width):
                    total = fma(get(weights, row, unit), value, zero() if opens else get(first, s, unit))
                    put(first, s, unit, if_positive(total, total, 0) if closes else total)
        for layer in range(1, depth):
            output = net.hidden[layer][:, :width]
            matmul(net.hidden[layer - 1], _layer(net.state[0], net.sizes, layer), output)
            gate(output, output)
    matmul(net.hidden[depth - 1], _layer(net.state[0], net.sizes, depth), net.q)


@cached_njit()
def backward(net: Network, frozen: bool, targets: np.ndarray, weight: np.ndarray) -> None:
    """Fill the gradients from `q_errors`, adding the auxiliary loss at `weight` unless `targets` is empty."""
    depth, above = len(net.hidden), net.q_errors
    for layer in range(depth, 0, -1):
        matmul(transposed(net.hidden[layer - 1]), above, _layer(net.state[1], net.sizes, layer))
        if frozen:
            return
        matmul(above, transposed(_layer(net.state[0], net.sizes, layer)), net.errors[layer - 1])
        if layer == depth and len(targets):
            _pull_towards(net, targets, weight)
        above = net.errors[layer - 1]
        gate(above, net.hidden[layer - 1])
    gradient = _layer(net.state[1], net.sizes, 0)
    for row in range(gradient.shape[0]):
        for unit in range(gradient.shape[1]):
            put(gradient, row, unit, 0)
    for s in range(len(above)):
        for entry in range(net.indptr[s], net.indptr[s + 1]):
            row, value = net.indices[entry], net.values[entry]
            for unit in range(gradient.shape[1]):
                put(gradient, row, unit, fma(get(above, s, unit), value, get(gradient, row, unit)))


@cached_njit()
def _pull_towards(net: Network, targets: np.ndarray, weight: np.ndarray) -> None:
    """Add the gradient of `auxiliary.distance_loss`: sum_j (1 - target_ij / d_ij) (z_i - z_j) / S."""
    z, errors, norms = net.hidden[len(net.hidden) - 1], net.errors[len(net.hidden) - 1], net.norms
    states, width, _ = errors.shape
    scale = get(weight, 0, 0) / states
    for i in range(states):
        total = zero()
        for unit in range(width):
            total = fma(get(z, i, unit), get(z, i, unit), total)
        put(norms, 0, i, total)
    for begin in range(0, states, _BLOCK):
        rows = min(_BLOCK, states - begin)
        pulls, sums = net.pulls[:rows, :states], net.pulls[:rows, states:]
        matmul(z[begin : begin + rows, :width], transposed(z), pulls)
        for i in range(rows):
            for j in range(states):
                both = get(norms, 0, begin + i) + get(norms, 0, j)
                square = fma(get(pulls, i, j), -2, both)
                apart = square - fma(both, 1e-6, 1e-12)
                put(pulls, i, j, 1 - if_positive(apart, targets[begin + i, j] / sqrt(square), 0))
        matmul(pulls, z, sums)  # The constant last column of z gathers each row's total.
        for i in range(rows):
            for unit in range(width):
                push = get(sums, i, width) * get(z, begin + i, unit) - get(sums, i, unit)
                put(errors, begin + i, unit, fma(scale, push, get(errors, begin + i, unit)))
