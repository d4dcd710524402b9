"""Wrappers that record episodes: Gymnasium's `RecordEpisodeStatistics` and Stable-Baselines3's `Monitor`.

The second is known by its attributes, so that tidqn need not import PyTorch.
"""

import itertools
from types import SimpleNamespace
from typing import Any

from gymnasium.wrappers import RecordEpisodeStatistics

from tidqn.envs.scores import layers_of

MARK = "episode_returns"
"""An attribute that both have."""


def record_early_end(env: Any, info: dict[str, Any]) -> None:
    """Have each recorder in `env` record an episode that was ended above it, and add its record to `info`.

    A recorder has already passed the last step on. So it takes that step back, and is given it as an ending.
    """
    for recorder in _recorders(env):
        reward = 0.0
        if _is_monitor(recorder):
            reward = recorder.rewards.pop()
            recorder.total_steps -= 1
        else:
            recorder.episode_lengths -= 1
        below, ending = recorder.env, (None, reward, True, False, info)
        recorder.env = SimpleNamespace(step=lambda _, ending=ending: ending)
        try:
            recorder.step(None)
        finally:
            recorder.env = below


def without_records(env: Any, info: dict[str, Any]) -> dict[str, Any]:
    keys = {getattr(recorder, "_stats_key", "episode") for recorder in _recorders(env)}
    return {key: value for key, value in info.items() if key not in keys}


def _recorders(env: Any) -> list[Any]:
    """Innermost first. Under `EpisodicLifeEnv` a game outlasts a reset, so its recorder loses nothing."""
    layers = itertools.takewhile(lambda layer: type(layer).__name__ != "EpisodicLifeEnv", layers_of(env))
    return [one for one in layers if isinstance(one, RecordEpisodeStatistics) or _is_monitor(one)][::-1]


def _is_monitor(layer: Any) -> bool:
    return {MARK, "rewards", "total_steps", "needs_reset"} <= vars(layer).keys()
