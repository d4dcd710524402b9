"""What every batch of environments offers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

import numpy as np

DEFAULT_TIME_LIMIT = 27_000
"""Steps in an episode of an environment that sets no limit: on Atari, 30 minutes of play."""


@dataclass(frozen=True)
class Step:
    """What N environments show after one action each. Every array has N rows.

    An environment that ends shows its last observation with `terminated` or `truncated`. It ignores its
    next action and then shows the opening of a new episode with `first`, so each observation passes once.
    """

    observation: Any
    """Gymnasium's observations, stacked: an array, or a dict or tuple of arrays. Atari: [N, 210, 160, 3]."""
    reward: np.ndarray
    """The environment's own, beneath any wrapper. An episode's sum is its score."""
    terminated: np.ndarray
    truncated: np.ndarray
    first: np.ndarray
    info: Mapping[str, Any] = field(default_factory=dict)
    """The numbers and texts in Gymnasium's `info`, with a dict for each nested one. Atari gives `lives`."""
    absent: Mapping[tuple[str, ...], np.ndarray] = field(default_factory=dict)
    """For a path of keys in `info` that only some rows have, the others. They read 0."""


@dataclass(frozen=True)
class EnvSpec:
    """An environment's id and spaces."""

    id: str
    observation_space: Any
    action_names: tuple[str, ...]
    game: str | None = None
    """The name of the Atari ROM, as ale-py spells it. None for any other environment."""
    first_action: int = 0
    """The `start` of a Discrete action space. Inside tidqn, actions count from 0."""
    action_space: Any = None
    time_limit: int = DEFAULT_TIME_LIMIT
    """Steps in an episode, unless a setting says otherwise."""
    factory: Callable[..., Any] | None = None
    """What makes it, if it has no registered id."""


@runtime_checkable
class Environments(Protocol):
    """N environments that step together. Between `send` and `recv` the caller is free to work."""

    size: int

    def reset(self, seeds: Sequence[int]) -> Step: ...

    def send(self, actions: np.ndarray, restart: np.ndarray) -> None:
        """Start one step. Where `restart` is true, the episode is abandoned and a new one opens."""

    def recv(self) -> Step: ...

    def close(self) -> None: ...
