"""The loss of an error."""

from typing import Any

from tidqn.backend import keras


def huber(error: Any, delta: float = 1.0) -> Any:
    size = keras.ops.abs(error)
    square = keras.ops.minimum(size, delta)
    return square * (size - square / 2)
