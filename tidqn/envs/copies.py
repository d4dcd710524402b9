"""Copies of an environment in the middle of an episode."""

import contextlib
import copy
from collections.abc import Callable
from typing import Any

from gymnasium.utils import EzPickle
from gymnasium.utils.env_checker import data_equivalence

from tidqn.envs import statistics

_TRIAL_STEPS = 8


def copy_of(env: Any, original: Any) -> Any:
    """It draws its random numbers on from `original`'s, so that episodes from one saved state differ."""
    twin = copy.deepcopy(env)
    twin.unwrapped.np_random = original.unwrapped.np_random
    statistics.share([original, twin])
    return twin


def can_copy(make: Callable[[], Any]) -> bool:
    """Whether a deep copy goes on as the environment does. One of Box2D's or MuJoCo's starts afresh."""
    try:
        with contextlib.closing(make()) as env:
            if isinstance(env.unwrapped, EzPickle):
                return False
            env.action_space.seed(0)
            info = env.reset(seed=0)[1]
            for _ in range(_TRIAL_STEPS):
                mask = info.get("action_mask")
                action = env.action_space.sample(**({} if mask is None else {"mask": mask.astype("int8")}))
                foreseen = copy.deepcopy(copy.deepcopy(env).step(action)[:4])
                *result, info = env.step(action)
                if not data_equivalence(foreseen, tuple(result)):
                    return False
                if any(result[2:]):
                    info = env.reset()[1]
    except Exception:  # Whatever the copy raises. A fault of the environment itself shows in the run.
        return False
    return True
