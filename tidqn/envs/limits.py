"""Time limits. An environment's own stay where Gymnasium has them, which may be beneath a frame skip."""

from typing import Any

from gymnasium.wrappers import TimeLimit

from tidqn.envs.interface import DEFAULT_TIME_LIMIT
from tidqn.envs.scores import layers_of


def time_limit_of(env: Any) -> int:
    """The lowest of its own limits. No episode has more steps."""
    made_with = env.unwrapped.spec.kwargs if env.unwrapped.spec else {}
    frames, skip = made_with.get("max_num_frames_per_episode"), made_with.get("frameskip")
    emulators = -(-frames // skip) if frames and isinstance(skip, int) else 0
    return min((one["_max_episode_steps"] for one in _own(env)), default=max(DEFAULT_TIME_LIMIT, emulators))


def limited(env: Any, limit: int) -> Any:
    """`limit` replaces the lowest of its own limits, and the others keep their ratio to that one.

    With none of its own, it gets one above all its wrappers.
    """
    own, lowest = _own(env), time_limit_of(env)
    for one in own:
        one["_max_episode_steps"] = -(-one["_max_episode_steps"] * limit // lowest)
    return env if own else TimeLimit(env, limit)


def _own(env: Any) -> list[dict[str, Any]]:
    return [vars(one) for one in layers_of(env) if isinstance(one, TimeLimit)]
