"""One Gymnasium environment as training, tests and videos all play it."""

import math
import traceback
from collections.abc import Callable, Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from tidqn.envs import actions
from tidqn.envs.scores import scored
from tidqn.errors import UserError

_CONTRACT = (
    "Gymnasium's reset(seed=None, options=None) returns (observation, info), and its step(action) returns "
    "(observation, reward, terminated, truncated, info). For an environment of the old Gym, see Shimmy."
)


def mask_method(env: Any) -> Callable[[], Any] | None:
    """`action_masks()`, on the environment or any of its wrappers."""
    has = getattr(env, "has_wrapper_attr", None)
    method = env.get_wrapper_attr("action_masks") if has and has("action_masks") else None
    return method if callable(method) else None


def with_mask(info: Any, mask: Any) -> Any:
    """A mask that comes in parts, one for each choice of a MultiDiscrete action, is joined."""
    if mask is None or not isinstance(info, dict):
        return info
    in_parts = isinstance(mask, tuple | list) and len(mask) and np.ndim(mask[0])
    joined = np.concatenate(mask) if in_parts else np.asarray(mask)
    if joined.dtype.kind not in "biuf":
        raise UserError(f"The environment's action mask must be an array of 0 and 1, not {mask!r:.60}.")
    if in_parts and isinstance(mask, tuple) and len(joined) == math.prod(map(len, mask)):
        info = info | {actions.IN_PARTS: True}
    return info | {actions.MASK_KEY: joined}


class Adapted(gymnasium.Wrapper):
    """Its actions count from 0, and its own mask is in `info`."""

    def __init__(self, env: Any, masked: bool, raw_rewards: bool = True) -> None:
        """With `raw_rewards` it pays the score, and what its wrappers pay goes into `info`."""
        super().__init__(scored(env) if raw_rewards else env)
        self._own_space = env.action_space
        self.action_space = spaces.Discrete(len(actions.default_names(env.action_space)))
        self._masked, self._mask = masked, mask_method(env) if masked else None

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        observation, info = call_checked(self.env.reset, 2, seed=seed, options=options)
        return observation, self._with_mask(info)

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        played = actions.to_env(self._own_space, action)
        observation, reward, terminated, truncated, info = call_checked(self.env.step, 5, played)
        return observation, reward, terminated, truncated, self._with_mask(info)

    def _with_mask(self, info: Any) -> Any:
        if self._mask is not None:
            return with_mask(info, self._mask())
        return with_mask(info, info[actions.MASK_KEY]) if self._masked and actions.MASK_KEY in info else info


def call_checked(method: Callable[..., Any], values: int, *arguments: Any, **options: Any) -> Any:
    """Call `reset` or `step`. An error from the environment's own code keeps its traceback."""
    try:
        result = method(*arguments, **options)
    except (AssertionError, AttributeError, TypeError, ValueError) as error:
        *_, (innermost, _) = traceback.walk_tb(error.__traceback__)
        if not innermost.f_globals["__name__"].startswith(
            ("gymnasium.wrappers", "gymnasium.core", __package__)
        ):
            raise
        fault = f"does not fit Gymnasium: {error}"
    else:
        if not (isinstance(result, (tuple, list)) and len(result) == values):
            fault = f"returned {result!r:.60}"
        elif type(result[-1]) is not dict and not isinstance(result[-1], Mapping):
            fault = f"gave {result[-1]!r:.40} as `info`"
        else:
            return result
    raise UserError(f"The environment's {method.__name__}() {fault}. {_CONTRACT}")
