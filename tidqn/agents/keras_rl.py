"""All that it takes to use keras-rl2 1.0.5 on Keras 3, NumPy 2 and Gymnasium. No installed file changes."""

import functools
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
    core = vars(importlib.import_module("rl.core"))
    # Its loops count in int16, which wraps at 32,767, and stumble over arrays in `info`.
    mended = {"int16": int, "isreal": lambda value: isinstance(value, numbers.Real | np.bool_)}
    core["np"] = types.SimpleNamespace(**{**vars(np), "random": np.random, **mended})
    core["CallbackList"] = functools.partial(_callback_list, core["CallbackList"])


def _callback_list(kind: Any, callbacks: list[Any]) -> Any:
    """Keras 2's list asks each callback for private methods that those of Keras 3 lack."""
    group = kind()
    group.callbacks = callbacks
    return group


_import_keras_rl()

from rl.agents.dqn import AbstractDQNAgent, DQNAgent  # noqa: E402
from rl.core import Processor  # noqa: E402
from rl.policy import EpsGreedyQPolicy, GreedyQPolicy  # noqa: E402

__all__ = ["AbstractDQNAgent", "ClassicEnv", "DQNAgent", "EpsGreedyQPolicy", "GreedyQPolicy", "Processor"]


class ClassicEnv:
    """A Gymnasium environment behind the old Gym interface. It remembers what that interface cannot say."""

    def __init__(self, env: Any) -> None:
        self.env = env
        self.info: dict[str, Any] = {}
        self.terminated = self.truncated = self.opening = False

    def reset(self, **options: Any) -> Any:
        observation, self.info = self.env.reset(**options)
        self.terminated, self.truncated, self.opening = False, False, True
        return observation

    def step(self, action: Any) -> tuple[Any, float, bool, dict[str, Any]]:
        observation, reward, self.terminated, self.truncated, self.info = self.env.step(action)
        self.opening = False
        return observation, reward, bool(self.terminated or self.truncated), self.info

    def render(self, mode: str = "human") -> Any:
        """Gymnasium fixes the mode when the environment is made."""
        return self.env.render() if getattr(self.env, "render_mode", None) else None

    def __getattr__(self, name: str) -> Any:
        return getattr(self.env, name)
