"""The score: an environment's own reward, beneath whatever its wrappers make of it."""

import math
from typing import Any

import gymnasium
import numpy as np
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit

LEARNING_REWARD = "tidqn.learning_reward"
"""The key in `info` of the reward that the wrappers paid. The step's `reward` is the environment's own."""


def layers_of(env: Any) -> list[Any]:
    """Its wrappers, outermost first."""
    layers = []
    while isinstance(env, gymnasium.Wrapper):
        layers.append(env)
        env = env.env
    return layers


def scored(env: Any) -> Any:
    """`env` as it is, unless it has a wrapper that could change its reward."""
    plain = all(type(one) in (OrderEnforcing, PassiveEnvChecker, TimeLimit) for one in layers_of(env))
    return env if plain else Scored(env)


class Scored(gymnasium.Wrapper, gymnasium.utils.RecordConstructorArgs):
    """Pays what the environment itself paid during a step, which may be several of its own.

    Where that is not one number, as with several objectives, the first wrapper that makes it one counts.
    """

    def __init__(self, env: Any) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(self)
        super().__init__(env)
        self._taps = [_Tap(layer.env) for layer in reversed(layers_of(env))]

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        for tap in self._taps:
            tap.total = 0.0
        observation, reward, terminated, truncated, info = self.env.step(action)
        own = next((tap.total for tap in self._taps if not math.isnan(tap.total)), reward)
        return observation, own, terminated, truncated, {**info, LEARNING_REWARD: _number(reward)}


class _Tap:
    """Takes the place of one object's `step`. A wrapper in between would hide that object's attributes."""

    def __init__(self, env: Any) -> None:
        self.total, self._step, env.step = 0.0, env.step, self

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        before = self.total  # A step may call itself, as for an opponent's move.
        result = self._step(*arguments, **options)
        self.total = before + _number(result[1] if isinstance(result, tuple | list) else None)
        return result


def _number(reward: Any) -> float:
    try:
        return np.asarray(reward, float).item()
    except (TypeError, ValueError):
        return math.nan
