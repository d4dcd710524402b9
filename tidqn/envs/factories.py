"""Environments that Python hands over, in place of an id."""

import functools
import hashlib
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec as Registration

from tidqn.errors import UserError


def as_id_or_factory(env: Any) -> str | Callable[..., Any]:
    if isinstance(env, Registration):
        return env.id if gymnasium.registry.get(env.id) == env else functools.partial(gymnasium.make, env)
    if hasattr(env, "step") and not isinstance(env, type):
        own = getattr(env, "unwrapped", env)
        spec = getattr(own, "spec", None)
        made = f"gymnasium.make({spec.id!r})" if spec else f"{type(own).__name__}(...)"
        raise UserError(
            "tidqn makes many copies of an environment, so it needs a factory in place of one environment: "
            f"env=lambda: {made}"
        )
    return env if callable(env) else str(env)


def is_factory_name(name: str) -> bool:
    return name.startswith("<")


def name_of(env: Any) -> str:
    """Such as `<MyEnv 3f2a9c>`, with a digest of the spaces that the network is built for."""
    own = env.unwrapped
    title = own.spec.id if own.spec else type(own).__name__
    digest = hashlib.sha256(repr([_outline(env.observation_space), _outline(env.action_space)]).encode())
    return f"<{title.replace(':', ' ')} {digest.hexdigest()[:6]}>"


def have_same_spaces(name: str, other: str) -> bool:
    return name.rpartition(" ")[2] == other.rpartition(" ")[2]


def _outline(space: Any) -> Any:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        parts = space.items() if isinstance(space, spaces.Dict) else enumerate(space)
        return [(key, _outline(part)) for key, part in parts]
    numbers = (getattr(space, name, 0) for name in ("n", "nvec", "start", "low", "high"))
    return space.shape, [hashlib.sha256(np.asarray(one, "<f8").tobytes()).hexdigest() for one in numbers]


def how_to_open(run: object) -> str:
    return (
        f"Open it from Python, with the factory: tidqn.evaluate({str(run)!r}, env=FACTORY). "
        "load_player, explain_run and resume take `env` too."
    )
