"""The torso for a few bounded numbers, such as a position."""

from typing import Any

import numpy as np

from tidqn.backend import keras
from tidqn.models.small.learner import SmallTorso

OCTAVES = 4
AMPLITUDE = 0.3


class Fourier(SmallTorso):
    """Adds sines and cosines of each number (Tancik et al., 2020). From the bare numbers, a network is slow
    to learn values that change sharply, as they do across a wall."""

    def __call__(self, observation: Any) -> Any:
        return _with_waves(keras.layers.Flatten()(observation), keras.ops)

    def features(self, observation: np.ndarray) -> np.ndarray:
        return _with_waves(observation.reshape(len(observation), -1), np)


def _with_waves(numbers: Any, ops: Any) -> Any:
    angles = ops.concatenate([numbers * (np.pi * 2**octave) for octave in range(OCTAVES)], axis=1)
    return ops.concatenate([numbers, AMPLITUDE * ops.sin(angles), AMPLITUDE * ops.cos(angles)], axis=1)
