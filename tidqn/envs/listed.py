"""A batch made of single environments with Gymnasium's interface, stepped one after another."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from tidqn.envs.interface import Step
from tidqn.envs.steps import make_step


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
        self.rows = self.advance(self._actions, self._opening)
        step = make_step(self._space, self.rows, self._opening)
        self._opening = step.terminated | step.truncated
        return step

    def advance(self, actions: np.ndarray, opening: np.ndarray) -> list[tuple[Any, ...]]:
        return [
            self.open(row) if opens else self.members[row].step(action)
            for row, (action, opens) in enumerate(zip(actions.tolist(), opening.tolist(), strict=True))
        ]

    def close(self) -> None:
        for member in self.members:
            member.close()
