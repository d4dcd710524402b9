"""The torso for vectors."""

from typing import Any

import numpy as np

from tidqn.backend import keras
from tidqn.models.small.learner import SmallTorso


class MLP(SmallTorso):
    """Flattens the stacked input. The dense layers that follow are those of the setting `hidden`."""

    def __call__(self, observation: Any) -> Any:
        if observation.dtype == "uint8":
            observation = keras.layers.Rescaling(1 / 255)(observation)
        return keras.layers.Flatten()(observation)

    def features(self, observation: np.ndarray) -> np.ndarray:
        return observation / np.float32(255) if observation.dtype == np.uint8 else observation
