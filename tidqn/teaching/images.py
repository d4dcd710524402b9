"""Which observations are images, and how they become 84x84 bytes."""

import functools
from typing import Any

import numpy as np
from gymnasium import spaces

from tidqn.errors import UserError

SIDE = 84
SMALLEST = 32
"""A smaller array is taken for a grid of symbols or for plain numbers."""
WIDEST_BOUND = 1e4
"""Environments write huge bounds to mean none, so a wider range is not used for scaling."""


def _image_axes(shape: tuple[int, ...]) -> tuple[int, int] | None:
    """Height and width: two long axes side by side, with frames and channels in short ones around them."""
    long = [axis for axis, length in enumerate(shape) if length >= SMALLEST]
    return (long[0], long[1]) if len(shape) <= 4 and len(long) == 2 and long[1] == long[0] + 1 else None


def has_image_shape(space: Any) -> bool:
    return isinstance(space, spaces.Box) and _image_axes(space.shape) is not None


def is_image(space: Any) -> bool:
    return has_image_shape(space) and 0 < float(space.high.max()) - float(space.low.min()) <= WIDEST_BOUND


def is_plain_image(space: Any) -> bool:
    """One frame of bytes, or of floats from 0 to 1."""
    if not is_image(space) or len(space.shape) == 4 or (len(space.shape) == 3 and min(space.shape) > 4):
        return False
    return (space.dtype == np.uint8 and space.high.min() == 255) or (
        space.dtype.kind == "f" and _range(space) == (0, 1)
    )


def is_stack(space: Any) -> bool:
    """Whether it holds several frames already."""
    shape = space.shape
    return len(shape) == 4 or (len(shape) == 3 and (shape[0] in (2, 4) or min(shape) > 4))


def _range(space: Any) -> tuple[float, float]:
    return float(space.low.min()), float(space.high.max())


def shrink(images: np.ndarray, space: Any, grey: bool) -> np.ndarray:
    """Bytes [N, 84, 84, channels], with stacked frames side by side in the channels."""
    from tidqn.files.opencv import cv2

    low, high = _range(space)
    if images.dtype != np.uint8 or high != 255:
        images = np.round((images - np.float32(low)) * (255 / (high - low)))
        if images.min() < -1 or images.max() > 256:
            raise UserError(f"The environment gave an image with values outside its space, {space}.")
        images = np.clip(images, 0, 255)
    axes = _image_axes(space.shape)
    assert axes is not None
    count, (height, width) = len(images), (space.shape[axis] for axis in axes)
    images = np.moveaxis(images, (axes[0] + 1, axes[1] + 1), (1, 2)).reshape(count, height, width, -1)
    # The batch is worked on as one tall image, whose seams fall between rows.
    tall: np.ndarray = np.ascontiguousarray(images, np.uint8).reshape(count * height, width, -1)
    if grey and tall.shape[2] == 3:
        tall = cv2.cvtColor(tall, cv2.COLOR_RGB2GRAY)[..., None]
    if min(height, width) < SIDE:
        return tall.reshape(count, height, width, -1)[:, _nearest(height)[:, None], _nearest(width)]
    fours = (tall[..., start : start + 4] for start in range(0, tall.shape[2], 4))
    small = [cv2.resize(part, (SIDE, count * SIDE), interpolation=cv2.INTER_AREA) for part in fours]
    return np.dstack(small).reshape(count, SIDE, SIDE, -1)


@functools.cache
def _nearest(length: int) -> np.ndarray:
    """The pixels that OpenCV picks from one image. In a tall one, its rounding would drift."""
    from tidqn.files.opencv import cv2

    places = np.arange(length, dtype=np.float32)[None]
    return cv2.resize(places, (SIDE, 1), interpolation=cv2.INTER_NEAREST_EXACT)[0].astype(int)
