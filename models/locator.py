"""The locator's networks. Each gives `logits` of five labels: no diver, up left, down left, up right and
down right."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tidqn.backend import default_keras_settings, keras
from tidqn.models import locator_layout as layout
from tidqn.models.locator_layout import CELL, CELL_X, COLUMNS, ROWS

ops = keras.ops
layers = keras.layers

_SHARPNESS = 4.0
"""Of the softmax over a lane's cells, so that faint marks far away do not drag the diver's position."""


class PointwiseConv2D(keras.layers.Conv2D):
    """A 1x1 convolution as one matrix product, which XLA runs faster on a CPU."""

    def convolution_op(self, inputs: Any, kernel: Any) -> Any:
        output = ops.matmul(ops.reshape(inputs, (-1, inputs.shape[-1])), kernel[0, 0])
        return ops.reshape(output, (-1, *inputs.shape[1:-1], self.filters))


@default_keras_settings()
def build(classifier: str) -> Any:
    """The Keras model of `default`, `single-label` or `multi-label`, with fresh weights."""
    network = _marks_network if classifier == "default" else _thesis_network
    return network(_layers(classifier))


def variables(model: Any) -> list[Any]:
    """Kernel and bias of each layer, in the order of `KERNELS`."""
    numbered = (model.get_layer(f"layer_{index}") for index in range(len(model.trainable_weights) // 2))
    return [variable for layer in numbered for variable in layer.weights]


@functools.cache
def forward(classifier: str, output: str) -> Callable[[Sequence[Any], Any], Any]:
    """One output, as a function of the `variables`' values and the inputs. Logits become probabilities."""
    model, squash = build(classifier), ops.softmax if classifier == "single-label" else ops.sigmoid

    def function(arrays: Sequence[Any], inputs: Any) -> Any:
        with keras.StatelessScope(list(zip(variables(model), arrays, strict=True))):
            values = model(inputs, training=False)[output]
        return squash(values) if output == "logits" else values

    return function


def _layers(classifier: str) -> Any:
    """A function that applies the next layer of `KERNELS` to its input."""
    numbers = itertools.count()

    def apply(x: Any, activation: str | None = "relu", **options: Any) -> Any:
        index = next(numbers)
        *window, _, units = layout.KERNELS[classifier][index]
        options |= {"activation": activation, "name": f"layer_{index}"}
        if not window:
            return layers.Dense(units, **options)(x)
        return (PointwiseConv2D if window == [1, 1] else layers.Conv2D)(units, window, **options)(x)

    return apply


def _thesis_network(layer: Any) -> Any:
    """Rajagopal's figure 4.3: the Nature convolutions, average pooling, four layers of 256 with dropout."""
    water = keras.Input((layout.THESIS_SIDE, layout.THESIS_SIDE, 1), dtype="uint8")
    x = (ops.cast(water, "float32") - layout.WATER_GREY) / 32
    for stride in (4, 2, 1):
        x = layer(x, strides=stride)
    x = layers.Flatten()(layers.AveragePooling2D(2)(x))
    for _ in range(4):
        x = layers.Dropout(0.5)(layer(x))
    return keras.Model(water, {"logits": layer(x, None)})


def _marks_network(layer: Any) -> Any:
    """Marks the submarine and each lane's diver on a grid, and works the quadrants out from the marks.

    Its input is the water cut into cells of 8x8 pixels, so its first layers are 8x8 convolutions of stride 8.
    """
    cells = keras.Input((ROWS, COLUMNS, CELL * CELL), dtype="uint8")
    submarine_marks, submarine = _find_submarine(layer, cells)
    # This is always 0. Were the two searches independent, XLA would hand one to another thread, and that
    # costs a third more than doing them in turn.
    wait = ops.stop_gradient(ops.minimum(submarine[:, 1, None, None, None], 0))
    diver_marks, diver_columns = _find_divers(layer, ops.cast(cells, "float32") + wait)

    # On logits, `and` is a minimum and `or` a maximum. The submarine's own column counts as right.
    present = ops.max(diver_marks, axis=-1)
    divers = ops.sum(ops.softmax(diver_marks * _SHARPNESS) * diver_columns, axis=-1)
    left = 2 * (submarine[:, :1] - divers - 0.5)
    up = 2 * (submarine[:, 1:] - layout.LANE_CENTRES)
    quadrants = [
        ops.max(ops.minimum(present, ops.minimum(side, level)), axis=-1)
        for side in (left, -left)
        for level in (up, -up)
    ]
    outputs = {
        "logits": ops.stack([-ops.max(present, axis=-1), *quadrants], axis=-1),
        "submarine": submarine,
        "submarine_marks": submarine_marks,
        "diver_marks": diver_marks,
        "diver_columns": diver_columns,
    }
    return keras.Model(cells, outputs)


def _find_submarine(layer: Any, cells: Any) -> tuple[Any, Any]:
    """A logit for each cell, [N, ROWS * COLUMNS], and the centre, [N, 2], read from around the best one."""
    x = (ops.cast(cells, "float32") - layout.WATER_GREY) * 0.01
    # A hit submarine is black and its explosion faint: both need contrast close to the water's grey.
    features = layer(layer(0.7 * ops.clip(3 * x, -1, 1) + 0.3 * x))

    # A 3x3 convolution to one channel, as a vote for each neighbour: half the time of the convolution.
    votes = ops.pad(layer(features, None), ((0, 0), (1, 1), (1, 1), (0, 0)))
    marks = sum(votes[:, i : i + ROWS, j : j + COLUMNS, 3 * i + j] for i in range(3) for j in range(3))
    marks = ops.reshape(marks, (-1, ROWS * COLUMNS))

    best = ops.argmax(marks, axis=1)
    row, column = best // COLUMNS, best % COLUMNS
    around = np.arange(-1, 2, dtype=np.int32)
    rows = ops.clip(row[:, None, None] + around[:, None], 0, ROWS - 1)
    columns = ops.clip(column[:, None, None] + around, 0, COLUMNS - 1)
    depth = features.shape[-1]
    window = ops.take_along_axis(
        ops.reshape(features, (-1, ROWS * COLUMNS, depth)),
        ops.reshape(rows * COLUMNS + columns, (-1, 9, 1)),
        axis=1,
    )
    offset = layer(layer(layer(ops.reshape(window, (-1, 9 * depth)))), None)
    cell = ops.cast(ops.stack([column, row], axis=-1), "float32")
    return marks, (cell + _within_reach(offset)) * CELL + np.array([CELL_X[0], layout.CELL_Y[0]])


def _find_divers(layer: Any, cells: Any) -> tuple[Any, Any]:
    """For each cell of each lane, [N, 4, COLUMNS]: the logit that a diver is there, and its column if so."""

    def nearness_to_a_divers_grey(first_row: int) -> Any:
        grey = cells[:, first_row :: layout.CELLS_A_LANE]
        return ops.relu(1 - ops.abs(grey - layout.DIVER_GREY) * (1 / (layout.DIVER_GREY - layout.WATER_GREY)))

    upper, lower = (layer(nearness_to_a_divers_grey(layout.FIRST_LANE_CELL + row), None) for row in (0, 1))
    found = layer(layer(ops.relu(upper + lower), padding="same"), None)
    return found[..., 0], _within_reach(found[..., 1]) * CELL + CELL_X


def _within_reach(offset: Any) -> Any:
    """At most two cells: training on labels alone could otherwise put an object anywhere."""
    return 2 * ops.tanh(offset / 2)
