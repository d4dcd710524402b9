"""All that it takes to use keras-rl2 1.0.5 on Keras 3, NumPy 2 and Gymnasium. No installed file changes."""

import importlib
import numbers
import types
from typing import Any
from unittest import mock

import numpy as np

from tidqn.backend import keras


def _model_from_config(config: dict[str, Any], custom_objects: Any = None) -> Any:
    kind = keras.Sequential if config["class_name"] == "Sequential" else keras.Model
    return kind.from_config(config["config"], custom_objects=custom_objects)


def _import_keras_rl() -> None:
    # Keras 3 dropped this name, which `rl.util` imports.
    vars(importlib.import_module("tensorflow.keras.models")).setdefault(
        "model_from_config", _model_from_config
    )
    # `rl.agents.ddpg` would turn eager execution off for the whole process.
    with mock.patch("tensorflow.compat.v1.disable_eager_execution"):
        importlib.import_module("rl.agents")
    # Its loops count in int16, which wraps at 32,767, and stumble over arrays in `info`.
    mended = {"int16": int, "isreal": lambda value: isinstance(value, numbers.Real | np.bool_)}
    numpy = types.SimpleNamespace(**{**vars(np), "random": np.random, **mended})
    vars(importlib.import_module("rl.core"))["np"] = numpy


_import_keras_rl()

from rl import core  # noqa: E402
from rl.agents.dqn import AbstractDQNAgent, DQNAgent  # noqa: E402
from rl.callbacks import Callback, TrainEpisodeLogger, TrainIntervalLogger  # noqa: E402
from rl.core import Processor  # noqa: E402
from rl.memory import Memory  # noqa: E402
from rl.policy import BoltzmannGumbelQPolicy, EpsGreedyQPolicy, GreedyQPolicy, Policy  # noqa: E402


class CallbackList(core.CallbackList):
    def __init__(self, callbacks: list[Any]) -> None:
        """Keras 2's list would ask each callback for private methods that those of Keras 3 lack."""
        super().__init__()
        self.callbacks = callbacks


core.CallbackList = CallbackList

__all__ = [
    "AbstractDQNAgent",
    "BoltzmannGumbelQPolicy",
    "Callback",
    "CallbackList",
    "DQNAgent",
    "EpsGreedyQPolicy",
    "GreedyQPolicy",
    "Memory",
    "Policy",
    "Processor",
    "TrainEpisodeLogger",
    "TrainIntervalLogger",
]
