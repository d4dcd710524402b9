"""What every batch of environments offers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

import numpy as np


@dataclass(frozen=True)
class Step:
    """What N environments show after one action each. Every array has N rows.

    An environment that ends shows its last observation with `terminated` or `truncated`. It ignores its
    next action and then shows the opening of a new episode with `first`, so each observation passes once.
    """

    observation: Any
    """Gymnasium's observations, stacked: an array, or a dict or tuple of arrays. Atari: [N, 210, 160, 3]."""
    reward: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    first: np.ndarray
    info: Mapping[str, np.ndarray] = field(default_factory=dict)
    """The numbers in Gymnasium's `info`. Atari gives `lives` and nothing else."""


@dataclass(frozen=True)
class EnvSpec:
    """An environment's id and spaces."""

    id: str
    observation_space: Any
    action_names: tuple[str, ...]
    game: str | None = None
    """The name of the Atari ROM, as ale-py spells it. None for any other environment."""
    first_action: int = 0
    """The `start` of the action space. Inside tidqn, actions count from 0."""


@runtime_checkable
class Environments(Protocol):
    """N environments that step together. Between `send` and `recv` the caller is free to work."""

    size: int

    def reset(self, seeds: Sequence[int]) -> Step: ...

    def send(self, actions: np.ndarray, restart: np.ndarray) -> None:
        """Start one step. Where `restart` is true, the episode is abandoned and a new one opens."""

    def recv(self) -> Step: ...

    def close(self) -> None: ...
