"""The convolutions of Mnih et al. (2015), arranged as CPUs run them fastest.

A convolution of side 2s and stride s equals one of side 2 and stride 1 over s x s blocks of pixels.
"""

from typing import Any

from tidqn.backend import (
    compile_function,
    convolution_dtype,
    convolve,
    in_halves,
    keras,
    space_to_depth,
    transpose_bytes,
)
from tidqn.dqn.learner import Learner
from tidqn.dqn.network import QNetwork
from tidqn.models.differences.learner import DifferenceLearner
from tidqn.settings.schema import Settings

ops = keras.ops
FIRST_STRIDE = 4


def _frames_to_blocks(frames: Any, dtype: str) -> Any:
    """Bytes [B, stack, H, W, C] to floats [B, H/4, W/4, stack * 4 * 4 * C] in [0, 1]."""
    stack, height, width, channels = frames.shape[1:]
    rows, columns = height // FIRST_STRIDE, width // FIRST_STRIDE
    blocks = ops.reshape(frames, (-1, stack, rows, FIRST_STRIDE, columns, channels, FIRST_STRIDE))
    blocks = transpose_bytes(blocks, (0, 2, 4, 1, 3, 5))
    blocks = ops.reshape(blocks, (-1, rows, columns, stack * FIRST_STRIDE**2 * channels))
    return ops.cast(ops.cast(blocks, "float32") * (1 / 255), dtype)


_fused_frames_to_blocks = compile_function(_frames_to_blocks)


@keras.saving.register_keras_serializable("tidqn")
class Convolution(keras.layers.Layer):
    """A convolution and its ReLU, with a kernel of the usual shape. It takes images, or stacked frames."""

    def __init__(self, filters: int, side: int, stride: int, **options: Any) -> None:
        super().__init__(**options | {"autocast": False})
        self.filters, self.side, self.stride = filters, side, stride

    def build(self, shape: Any) -> None:
        channels = shape[-1] * (shape[1] if len(shape) == 5 else 1)
        self.kernel = self.add_weight(shape=(self.side, self.side, channels, self.filters), name="kernel")
        self.bias = self.add_weight(shape=(self.filters,), initializer="zeros", name="bias")

    def compute_output_shape(self, shape: Any) -> Any:
        return shape[0], *((length - self.side) // self.stride + 1 for length in shape[-3:-1]), self.filters

    def call(self, inputs: Any, training: bool = False) -> Any:
        if self.stride == 1:
            return convolve(inputs, self.kernel, self.bias)
        kernel = ops.reshape(
            self.kernel, (2, self.stride, 2, self.stride, -1, inputs.shape[-1] * self.filters)
        )
        kernel = ops.reshape(ops.transpose(kernel, (0, 2, 4, 1, 3, 5)), (2, 2, -1, self.filters))
        if len(inputs.shape) == 4:
            return convolve(space_to_depth(inputs, self.stride), kernel, self.bias)
        blocks = _fused_frames_to_blocks(inputs, convolution_dtype.get())
        # This layer's gradient ends an update, with no other work left. Two halves keep two cores busy.
        return in_halves(lambda half: convolve(half, kernel, self.bias), blocks, when=training)

    def portable(self, inputs: Any) -> Any:
        if len(inputs.shape) == 5:
            frames = ops.transpose(ops.cast(inputs, "float32") / 255, (0, 2, 3, 1, 4))
            inputs = ops.reshape(frames, (-1, *frames.shape[1:3], self.kernel.shape[2]))
        plain = keras.layers.Conv2D(self.filters, self.side, self.stride, activation="relu", name=self.name)
        outputs = plain(inputs)
        plain.set_weights(self.get_weights())
        return outputs

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "filters": self.filters, "side": self.side, "stride": self.stride}


class Nature:
    """32 filters of 8x8 at stride 4, 64 of 4x4 at stride 2, and 64 of 3x3."""

    jit = False
    threaded = True
    learner_options = ("margin", "imitation")

    def __call__(self, observation: Any) -> Any:
        features = Convolution(32, 8, FIRST_STRIDE, name="conv1")(observation)
        features = Convolution(64, 4, 2, name="conv2")(features)
        return keras.layers.Flatten()(Convolution(64, 3, 1, name="conv3")(features))

    def make_learner(
        self, settings: Settings, network: QNetwork, optimizer: Any, **options: Any
    ) -> Learner | None:
        # The difference learner knows these very layers, and a subclass may have others.
        suits = type(self) is Nature and not settings.clipped_double
        if settings.differences and suits and DifferenceLearner.can_train(network):
            return DifferenceLearner(network, optimizer, cores=settings.cores, **options)
        return None
