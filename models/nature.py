"""The convolutions of Mnih et al. (2015)."""

from typing import Any

from tidqn.backend import keras

BLOCK = 4


class SpaceToDepth(keras.layers.Layer):
    """Bytes [B, stack, H, W, C] to floats [B, H/4, W/4, 16 * stack * C] in [0, 1].

    A 2x2 convolution over the result is the 8x8 convolution of stride 4 over the frames, with the same
    weights in another order, and CPUs run it faster.
    """

    def call(self, frames: Any) -> Any:
        stack, height, width, channels = frames.shape[1:]
        rows, columns = height // BLOCK, width // BLOCK
        blocks = keras.ops.reshape(frames, (-1, stack, rows, BLOCK, columns, BLOCK * channels))
        blocks = keras.ops.transpose(blocks, (0, 2, 4, 1, 3, 5))
        blocks = keras.ops.reshape(blocks, (-1, rows, columns, stack * BLOCK * BLOCK * channels))
        return keras.ops.cast(blocks, "float32") * (1 / 255)


class Nature:
    """32 filters of 8x8 at stride 4, 64 of 4x4 at stride 2, and 64 of 3x3."""

    jit = True
    threaded = True

    def __call__(self, observation: Any) -> Any:
        features = SpaceToDepth()(observation)
        for number, (filters, side, stride) in enumerate([(32, 2, 1), (64, 4, 2), (64, 3, 1)], start=1):
            features = keras.layers.Conv2D(filters, side, stride, activation="relu", name=f"conv{number}")(
                features
            )
        return keras.layers.Flatten()(features)
