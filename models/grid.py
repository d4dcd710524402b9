"""The torso for grids of symbols, such as MiniGrid's."""

from typing import Any

import numpy as np

from tidqn.backend import keras
from tidqn.models.simd import LANES
from tidqn.models.small.learner import SmallTorso

ops, layers = keras.ops, keras.layers
FILTERS = LANES
LARGEST_SIDE = 8
"""A larger grid is halved by further convolutions until it fits."""


class Grid(SmallTorso):
    """Reads each cell's symbols, and halves a large grid. The convolutions are written as matrix products,
    which XLA runs faster on a CPU."""

    def __call__(self, observation: Any, vector: Any = None) -> Any:
        """The `vector` beside the grid, such as a mission, scales each filter: it says what to look for."""
        stack, rows, columns, channels = observation.shape[1:]
        codes = ops.reshape(
            ops.transpose(observation, (0, 2, 3, 1, 4)), (-1, rows, columns, stack * channels)
        )
        codes = ops.cast(codes, "int32")
        # The low four bits are one symbol of 16. The others, which few grids use, are plain bits.
        high = [ops.cast(codes // 2**bit % 2, "float32") for bit in range(4, 8)]
        symbols = ops.reshape(ops.one_hot(codes % 16, 16), (-1, rows, columns, 16 * stack * channels))
        cells = layers.Dense(FILTERS, name="cells")(ops.concatenate([symbols, *high], axis=-1))
        if vector is not None:
            scales = layers.Dense(FILTERS, name="cells.scale")(layers.Flatten()(vector))
            cells = cells * (1 + ops.reshape(scales, (-1, 1, 1, FILTERS)))
        features, number = ops.relu(cells), 1
        while max(features.shape[1:3]) > LARGEST_SIDE:
            features, number = _patches(features, f"conv{number}"), number + 1
        return layers.Flatten()(features)

    def features(self, observation: np.ndarray) -> np.ndarray:
        """Codes [B, cells, channels]."""
        size, _, rows, columns, _ = observation.shape
        return np.ascontiguousarray(observation.transpose(0, 2, 3, 1, 4)).reshape(size, rows * columns, -1)


def _patches(features: Any, name: str) -> Any:
    """A convolution of side 2 and stride 2."""
    rows, columns = (-(-side // 2) for side in features.shape[1:3])
    padding = ((0, 0), (0, features.shape[1] % 2), (0, features.shape[2] % 2), (0, 0))
    blocks = ops.reshape(ops.pad(features, padding), (-1, rows, 2, columns, 2, features.shape[3]))
    blocks = ops.reshape(
        ops.transpose(blocks, (0, 1, 3, 2, 4, 5)), (-1, rows, columns, 4 * features.shape[3])
    )
    return layers.Dense(2 * FILTERS, activation="relu", name=name)(blocks)
