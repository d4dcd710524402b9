"""The network that approximates a bisimulation metric."""

from typing import Any

from tidqn.backend import keras


class PairDistance(keras.layers.Layer):
    """One hidden layer over the concatenated features of two states, for all pairs: [N, D], [M, D] -> [N, M].

    The layer's kernel is split into its two halves, so that each state is multiplied once, not once a pair.
    """

    def __init__(self, features: int, width: int, seed: int) -> None:
        super().__init__()
        seeds = keras.random.SeedGenerator(seed)
        shapes = [(features, width), (features, width), (width,), (width,), ()]
        bounds = [(2 * features) ** -0.5] * 3 + [width**-0.5] * 2
        self.left, self.right, self.bias, self.readout, self.offset = (
            self.add_weight(shape=shape, initializer=keras.initializers.RandomUniform(-bound, bound, seeds))
            for shape, bound in zip(shapes, bounds, strict=True)
        )
        self.built = True

    def call(self, first: Any, second: Any) -> Any:
        ops = keras.ops
        hidden = (ops.matmul(first, self.left) + self.bias)[:, None] + ops.matmul(second, self.right)[None]
        return ops.sum(ops.relu(hidden) * self.readout, axis=-1) + self.offset
