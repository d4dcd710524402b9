"""From an environment's id to its description and to running copies of it."""

import warnings
from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from tidqn.envs import atari
from tidqn.envs.interface import Environments, EnvSpec
from tidqn.envs.listed import ListedEnvironments
from tidqn.errors import UserError, suggest
from tidqn.settings.local_code import import_env_module
from tidqn.settings.schema import Settings

DEFAULT_TIME_LIMIT = 27_000
"""Steps in an episode of an environment that sets no limit: on Atari, 30 minutes of play."""


def describe(env_id: str, options: Mapping[str, Any]) -> EnvSpec:
    registered = _registered(env_id)
    if registered.entry_point == "ale_py.env:AtariEnv":
        if options:
            raise UserError("Atari games take no env_options. See the setting sticky_actions.")
        game = registered.kwargs["game"]
        screen = spaces.Box(0, 255, atari.screen_shape(game), np.uint8)
        return EnvSpec(env_id, screen, atari.action_names(game), game)
    env = _make(env_id, options, None)
    try:
        if not isinstance(env.action_space, spaces.Discrete):
            kind = "continuous" if isinstance(env.action_space, spaces.Box) else "compound"
            raise UserError(
                f"{env_id} has {kind} actions, {env.action_space}. A DQN needs discrete actions: "
                "choose an environment whose action space is Discrete."
            )
        meanings = getattr(env.unwrapped, "get_action_meanings", None)
        names = meanings() if meanings else range(int(env.action_space.n))
        return EnvSpec(
            env_id, env.observation_space, tuple(map(str, names)), None, int(env.action_space.start)
        )
    finally:
        env.close()


def make_single(spec: EnvSpec, settings: Settings, **options: Any) -> Any:
    """One environment with Gymnasium's `reset` and `step`, whose actions count from 0."""
    if spec.game is not None:
        limit = settings.max_episode_steps or DEFAULT_TIME_LIMIT
        return atari.AtariGame(spec.game, settings.sticky_actions, limit)
    limit = settings.max_episode_steps or _registered(spec.id).max_episode_steps or DEFAULT_TIME_LIMIT
    env = _make(spec.id, {**settings.env_options, **options}, limit)
    if start := spec.first_action:
        from_zero = spaces.Discrete(env.action_space.n)
        return gymnasium.wrappers.TransformAction(env, lambda action: action + start, from_zero)
    return env


def make_batch(spec: EnvSpec, settings: Settings, size: int) -> Environments:
    """The fastest batch of this environment."""
    if spec.game is not None:
        limit = settings.max_episode_steps or DEFAULT_TIME_LIMIT
        return atari.AtariVector(spec.game, size, settings.sticky_actions, limit, settings.cores)
    return ListedEnvironments([make_single(spec, settings) for _ in range(size)], spec.observation_space)


def _registered(env_id: str) -> Any:
    module, _, name = env_id.rpartition(":")
    if module:
        import_env_module(module)
    if name in gymnasium.registry:
        return gymnasium.registry[name]
    versions = [spec for spec in gymnasium.registry.values() if spec.id.rpartition("-v")[0] == name]
    near = suggest(
        max(versions, key=lambda spec: spec.version or 0).id if versions else name, gymnasium.registry
    )
    if not near.startswith("Did"):
        near = "Name one that is registered with Gymnasium, or your own as module:Env-v0."
    raise UserError(f"Unknown environment '{env_id}'. {near}")


def _make(env_id: str, options: Mapping[str, Any], limit: int | None) -> Any:
    try:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            return gymnasium.make(
                _registered(env_id).id, max_episode_steps=limit, disable_env_checker=True, **options
            )
    except (gymnasium.error.Error, ImportError, TypeError, KeyError) as error:
        raise UserError(f"Cannot make the environment '{env_id}': {error}") from None
