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


# Keras 3 dropped this name, which `rl.util` imports.
vars(importlib.import_module("tensorflow.keras.models")).setdefault("model_from_config", _model_from_config)
# `rl.agents.ddpg` would turn eager execution off for the whole process.
with mock.patch("tensorflow.compat.v1.disable_eager_execution"):
    from rl import callbacks as callbacks, core as core, memory as memory, policy as policy
    from rl.agents import dqn as dqn


class CallbackList(core.CallbackList):
    def __init__(self, callbacks: list[Any]) -> None:
        """Keras 2's list would ask each callback for private methods that those of Keras 3 lack."""
        super().__init__()
        self.callbacks = callbacks


# Its loops count in int16, which wraps at 32,767, and stumble over arrays in `info`.
_MENDED = {"int16": int, "isreal": lambda value: isinstance(value, numbers.Real | np.bool_)}
core.np = types.SimpleNamespace(**{**vars(np), "random": np.random, **_MENDED})
core.CallbackList = CallbackList
