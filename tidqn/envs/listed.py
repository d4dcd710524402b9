"""A batch made of single environments with Gymnasium's interface, stepped one after another."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from tidqn.envs.interface import Step
from tidqn.errors import UserError


class ListedEnvironments:
    def __init__(self, members: Sequence[Any], space: spaces.Space) -> None:
        self.members = list(members)
        self.size = len(self.members)
        self._space = space
        self._actions = np.zeros(self.size, int)
        self._opening = np.zeros(self.size, bool)
        self.rows: list[tuple[Any, ...]] = []
        """The five values that each environment last gave."""

    def reset(self, seeds: Sequence[int | None]) -> Step:
        self.rows = [self.open(row, None if seed is None else int(seed)) for row, seed in enumerate(seeds)]
        self._opening = np.zeros(self.size, bool)
        return make_step(self._space, self.rows, np.ones(self.size, bool))

    def open(self, row: int, seed: int | None = None) -> tuple[Any, ...]:
        """Start an episode in one environment, and give its opening in the form of a step's result."""
        observation, info = self.members[row].reset(seed=seed)
        return observation, 0.0, False, False, info

    def send(self, actions: np.ndarray, restart: np.ndarray) -> None:
        self._actions = actions
        self._opening = self._opening | restart

    def recv(self) -> Step:
        self.rows = [
            self.open(row) if self._opening[row] else self.members[row].step(action)
            for row, action in enumerate(self._actions.tolist())
        ]
        step = make_step(self._space, self.rows, self._opening)
        self._opening = step.terminated | step.truncated
        return step

    def close(self) -> None:
        for member in self.members:
            member.close()


def make_step(space: spaces.Space, rows: Sequence[tuple[Any, ...]], first: np.ndarray) -> Step:
    """Stack the five-value results of single environments."""
    observations, rewards, terminated, truncated, infos = zip(*rows, strict=True)
    reward = np.array(rewards, dtype=np.float64).reshape(len(rows))
    if not np.isfinite(reward).all():
        raise UserError("The environment gave a reward that is not a finite number.")
    over = np.array(terminated, bool)
    cut = np.array(truncated, bool) & ~over
    return Step(stack_observations(space, observations), reward, over, cut, first, _stack_infos(infos))


def stack_observations(space: spaces.Space, observations: Sequence[Any]) -> Any:
    if isinstance(space, spaces.Dict):
        return {key: stack_observations(part, [o[key] for o in observations]) for key, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(stack_observations(part, [o[i] for o in observations]) for i, part in enumerate(space))
    if space.shape is None:
        return np.zeros((len(observations), 0))  # Text and other parts that hold no numbers.
    stacked = np.array(observations)
    if stacked.shape[1:] != space.shape:
        raise UserError(f"An observation has shape {stacked.shape[1:]}, but its space has {space.shape}.")
    return stacked


def _stack_infos(infos: Sequence[Mapping[str, Any]]) -> dict[str, np.ndarray]:
    """Numbers and arrays of numbers. A row that lacks a key reads 0."""
    stacked: dict[str, np.ndarray] = {}
    for row, info in enumerate(infos):
        for key, value in info.items():
            if _is_numeric(value):
                if key not in stacked:
                    stacked[key] = np.zeros((len(infos), *np.shape(value)))
                if stacked[key].shape[1:] == np.shape(value):
                    stacked[key][row] = value
    return stacked


def _is_numeric(value: Any) -> bool:
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype.kind in "biuf"
    if isinstance(value, list | tuple):
        return all(isinstance(item, int | float | np.number) for item in value)
    return isinstance(value, int | float)
