"""Episodes that each depend on their test seed and number, and on no other episode."""

from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from tidqn.envs.listed import ListedEnvironments
from tidqn.evaluation.protocol import Protocol, game_randomness
from tidqn.runs.rollout import Decision, Policy, rollout
from tidqn.teaching.pipeline import Percept


@dataclass
class _Episode:
    key: tuple[int, int]
    random: np.random.Generator
    random_steps: int
    """How many random actions it still opens with."""


class SeededEpisodes(ListedEnvironments):
    """Each episode takes the next free row, with an environment and a generator of its own."""

    def __init__(
        self, policy: Policy, make: Callable[[], Any], protocol: Protocol, keys: Iterable[tuple[int, int]]
    ) -> None:
        """`keys` are at least one (test seed, episode). `make` makes an environment."""
        super().__init__([None] * policy.pipeline.size, policy.pipeline.config.env.observation_space)
        self._policy, self._make, self._protocol, self._waiting = policy, make, protocol, iter(keys)
        self.playing: dict[int, _Episode] = {}
        """By row."""
        self.draws = np.full((self.size, 2), 0.5)
        """Those behind the last decision."""

    def play(self) -> Generator[Decision, None, None]:
        """The rollout, until every episode has ended."""
        for decision in rollout(self._policy.pipeline, self, [None] * self.size, self._choose):
            if not self.playing:
                return
            yield decision

    def open(self, row: int, seed: int | None = None) -> tuple[Any, ...]:
        if self.playing.pop(row, None):
            self.members[row].close()
        if key := next(self._waiting, None):
            seed, random = game_randomness(*key)
            self.members[row] = self._make()
            self.playing[row] = _Episode(key, random, int(random.integers(self._protocol.random_starts + 1)))
            self._newest = super().open(row, seed)
        return self._newest

    def send(self, actions: np.ndarray, restart: np.ndarray) -> None:
        # A row with no episode left shows an initial state again and again, and its action goes nowhere.
        super().send(actions, np.array([row not in self.playing for row in range(self.size)]))

    def close(self) -> None:
        while self.playing:
            self.members[self.playing.popitem()[0]].close()

    def _choose(self, percept: Percept) -> Decision:
        """Stored evaluations replay only if the draws keep this order."""
        for row, episode in self.playing.items():
            episode.random.random(out=self.draws[row])
        decision = self._policy.choose(percept, self._protocol.epsilon, self.draws)
        for row, episode in self.playing.items():
            if episode.random_steps:
                episode.random_steps -= 1
                legal = np.flatnonzero(percept.legal[row])
                decision.action[row] = legal[episode.random.integers(len(legal))]
        return decision
