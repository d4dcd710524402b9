"""The torso for vectors."""

from typing import Any

from tidqn.backend import keras


class MLP:
    """Flattens the stacked input. The dense layers that follow are those of the setting `hidden`."""

    jit = True
    threaded = False

    def __call__(self, observation: Any) -> Any:
        if observation.dtype == "uint8":
            observation = keras.layers.Rescaling(1 / 255)(observation)
        return keras.layers.Flatten()(observation)
