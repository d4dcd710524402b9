"""A torso that finds the player, and sees the picture from there: sharply nearby, and coarsely far off.

Convolutions must learn a situation again at each place on the screen. Seen from the player it is the same
everywhere, and dense layers learn it once. Only `gaze_loss` trains the gaze, which starts at the centre.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tidqn.backend import compile_function, keras
from tidqn.dqn.losses import huber
from tidqn.dqn.portable import mark_best
from tidqn.teaching.images import SIDE

ops = keras.ops
CELL = 4
"""The gaze picks a square of this side, and then a pixel in it."""
_CELLS = SIDE // CELL - 1
_CENTRES = CELL * (np.indices((_CELLS, _CELLS), np.float32).reshape(2, -1).T + 1)
_FILTERS = 8
_SHARP, _WIDE, _BLUR = (16, 28), (60, 96), (3, 4)
"""Rows and columns: of the two windows, and of one spot of the wide one."""
_CONTRAST = 32.0
"""The difference from the background that counts as 1."""
_BRIGHTEST = 1.5
"""More is cut off, so that a dim sprite weighs nearly as much as a bright one."""
_GAZE_BATCH = 16
"""Finding the player is soon learned, so a part of each batch is enough."""


@keras.saving.register_keras_serializable("tidqn")
class Retina(keras.layers.Layer):
    """Features [B, D] from stacked frames. Its background is the mean of the frames that it trained on."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options | {"autocast": False})

    def build(self, shape: Any) -> None:
        self.background = self.add_weight(shape[2:], "zeros", trainable=False, name="background")
        self.batches = self.add_weight((), "zeros", trainable=False, name="batches")
        self.kernel = self.add_weight((2, 2, CELL * CELL * shape[-1], _FILTERS), name="kernel")
        self.bias = self.add_weight((_FILTERS,), "zeros", name="bias")
        self.votes = self.add_weight((_FILTERS, 3), "zeros", name="votes")
        """For each cell: whether the player is there, and its row and column from the cell's centre."""
        self.habit = self.add_weight((len(_CENTRES),), "zeros", name="habit")
        self.habit.assign(-np.linalg.norm(_CENTRES - SIDE / 2, axis=1) / SIDE)

    def call(self, frames: Any, training: bool = False) -> Any:
        if training:
            self.batches.assign_add(1.0)
            mean = ops.mean(ops.cast(frames[:_GAZE_BATCH, -1], "float32"), axis=0)
            self.background.assign_add((mean - self.background) / self.batches)
        return _fused_glimpse(frames, [ops.stop_gradient(weight) for weight in self._own()])

    def portable(self, frames: Any) -> Any:
        return _glimpse(frames, [weight.numpy() for weight in self._own()])

    def gaze(self, frames: Any) -> Any:
        """The row and column at which it looks, [B, 2]."""
        return _gaze(frames, self._own())

    def gaze_loss(self, frames: Any, places: Any) -> Any:
        """`places` are as the hook `locate_player` gives them. One far outside the picture adds nothing."""
        heat, offsets = _survey(frames[:_GAZE_BATCH], self._own())
        away = SIDE * places[:_GAZE_BATCH, None, ::-1] - _CENTRES
        # The cells around the player share it, so that whichever wins knows its offset.
        shares = ops.prod(ops.relu(1 - ops.abs(away) / CELL), axis=2)
        errors = ops.sum(huber(offsets - away), axis=2) - ops.log_softmax(heat)
        return ops.mean(ops.sum(shares * errors, axis=1))

    def _own(self) -> list[Any]:
        return [self.background, self.kernel, self.bias, self.votes, self.habit]


def _contrast(frames: Any, background: Any) -> Any:
    return ops.clip((ops.cast(frames, "float32") - background) * (1 / _CONTRAST), -_BRIGHTEST, _BRIGHTEST)


def _survey(frames: Any, weights: Sequence[Any]) -> tuple[Any, Any]:
    """For each cell of the newest frame, a logit [B, cells] and an offset [B, cells, 2]."""
    background, kernel, bias, votes, habit = weights
    newest = ops.reshape(
        _contrast(frames[:, -1], background), (-1, CELL, SIDE // CELL, kernel.shape[2] // CELL)
    )
    squares = ops.reshape(
        ops.transpose(newest, (0, 2, 1, 3)), (-1, SIDE // CELL, SIDE // CELL, kernel.shape[2])
    )
    features = ops.relu(ops.conv(squares, kernel) + bias)
    said = ops.reshape(ops.matmul(ops.reshape(features, (-1, _FILTERS)), votes), (-1, len(_CENTRES), 3))
    return said[:, :, 0] + habit, said[:, :, 1:]


def _gaze(frames: Any, weights: Sequence[Any]) -> Any:
    heat, offsets = _survey(frames, weights)
    return ops.sum(ops.expand_dims(mark_best(heat), 2) * (offsets + _CENTRES), axis=1)


def _glimpse(frames: Any, weights: Sequence[Any]) -> Any:
    """The sharp window in each frame, the wide one in the oldest and the newest, the whole picture with its
    gauges, and the gaze's own place."""
    stack, colours, gaze = frames.shape[1], frames.shape[-1], _gaze(frames, weights)
    seen = ops.transpose(_contrast(frames, weights[0]), (0, 1, 4, 2, 3))
    planes = np.arange(stack * colours, dtype=np.int32).reshape(stack, colours)
    rows = ops.sum(ops.reshape(seen, (-1, stack, colours * SIDE // CELL, CELL, SIDE)), axis=(1, 3))
    columns = np.repeat(np.eye(SIDE // CELL, dtype=np.float32), CELL, axis=0) / (CELL * stack)
    marks = np.arange(CELL / 2, SIDE, CELL, dtype=np.float32)
    parts = [
        _window(seen, planes.ravel(), gaze, _SHARP, (1, 1)),
        _window(seen, np.unique(planes[[0, -1]]), gaze, _WIDE, _BLUR),
        ops.matmul(rows, columns),
        ops.relu(1 - ops.abs(ops.expand_dims(gaze, 2) - marks) * (1 / CELL)) * 3,
    ]
    return ops.concatenate([ops.reshape(part, (-1, math.prod(part.shape[1:]))) for part in parts], axis=1)


def _window(seen: Any, planes: np.ndarray, gaze: Any, size: tuple[int, int], blur: tuple[int, int]) -> Any:
    """Around the gaze, some planes of [B, stack, colours, H, W], with zeros past their edges."""
    corner = ops.cast(ops.floor(gaze + 0.5), "int32") - np.array(size, np.int32) // 2
    # Each sample's first row among those of the batch, whose size may not be known yet.
    first = (ops.cumsum(corner[:, :1] * 0 + 1, axis=0) - 1) * math.prod(seen.shape[1:-1])
    summed = 0
    for phase in range(blur[0]):
        rows = corner[:, :1] + np.tile(np.arange(phase, size[0], blur[0], dtype=np.int32), len(planes))
        nearest = ops.clip(rows, 0, SIDE - 1)
        places = first + np.repeat(planes * SIDE, size[0] // blur[0]) + nearest
        inside = ops.expand_dims(ops.cast(ops.equal(rows, nearest), "float32"), 2)
        summed += ops.take(ops.reshape(seen, (-1, SIDE)), places, axis=0) * inside
    # A product picks columns far faster than a gather does.
    columns = ops.subtract(np.arange(SIDE, dtype=np.float32) + 0.5, ops.cast(corner[:, 1:], "float32"))
    spots = ops.floor(columns / blur[1])
    picked = ops.equal(ops.expand_dims(spots, 2), np.arange(size[1] // blur[1], dtype=np.float32))
    return ops.matmul(summed, ops.cast(picked, "float32")) * math.prod(blur) ** -0.5


_fused_glimpse = compile_function(_glimpse)


class Fovea:
    jit = False
    threaded = False

    def __call__(self, observation: Any) -> Any:
        return Retina(name="retina")(observation)
