"""The Nature CNN's convolutions on differences, forwards and backwards, for batches of one shape."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from tidqn.models.differences import kernels
from tidqn.models.simd import LANES, zeros

Weights = Mapping[str, np.ndarray]
LAYERS = (("conv1", 2, 1, 32), ("conv2", 4, 2, 64), ("conv3", 3, 1, 64))
"""Name, side, stride and filters. The first layer runs on blocks of 4 x 4 pixels."""


class DifferenceTorso:
    def __init__(self, shape: Sequence[int]) -> None:
        """`shape` is that of the frames: [B, stack, H, W, C]."""
        size, self._stack, height, width, self._colours = shape
        self._samples = size + 1
        self._images = [kernels.room_for(size + 1, height // 4, width // 4, 16 * self._stack * self._colours)]
        self._references, self._kernels, self._gradients = [], [], []
        for _, side, stride, filters in LAYERS:
            source = self._images[-1]
            height, width = ((length - side) // stride + 1 for length in (source.height, source.width))
            self._images.append(kernels.room_for(size + 1, height, width, filters))
            self._references.append(zeros(height * width, filters // LANES))
            self._kernels.append(zeros(side * side * source.channels, filters // LANES))
            self._gradients.append(zeros(side * side * source.channels, filters // LANES))

    def forward(self, frames: np.ndarray, weights: Weights) -> np.ndarray:
        """The last layer's differences, [features, 1 + B]."""
        # Any reference gives the same result. The median of three pictures is nearly the bare background.
        a, b, c = frames[0], frames[len(frames) // 2], frames[-1]
        reference = np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c))
        kernels.compare(_words(frames), _words(reference), self._images[0])
        for index, (name, side, stride, _) in enumerate(LAYERS):
            kernel, own = weights[f"{name}/kernel"], self._kernels[index]
            if index == 0:
                kernel = kernel.reshape(2, 4, 2, 4, self._stack, -1).transpose(0, 2, 4, 1, 3, 5)
            own[:] = kernel.reshape(own.shape)
            self._references[index][:] = weights[f"{name}/bias"].reshape(-1, LANES)
            source, out = self._images[index : index + 2]
            kernels.convolve(source, self._samples, side, stride, own, self._references[index], out)
        return kernels.flatten(self._images[-1], self._samples)

    def backward(self, slopes: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
        """From the gradient of what `forward` last returned, that of each weight, flat and by name."""
        kernels.flatten_back(self._images[-1], slopes)
        for index, (name, side, stride, _) in reversed(list(enumerate(LAYERS))):
            (source, out), gradient = self._images[index : index + 2], self._gradients[index]
            layer = (side, stride, self._kernels[index], self._references[index])
            yield (
                f"{name}/bias",
                kernels.convolve_back(source, self._samples, *layer, out, gradient, index > 0),
            )
            if index == 0:
                gradient = gradient.reshape(2, 2, self._stack, 4, 4, -1).transpose(0, 3, 1, 4, 2, 5)
            yield f"{name}/kernel", gradient.reshape(-1)


def _words(pictures: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(pictures).reshape(*pictures.shape[:-2], -1).view("<u4")
