"""A run's batch of environments, where a plugin begins episodes from saved states."""

import functools
from typing import Any

import numpy as np

from tidqn.envs.catalogue import make_members, make_single
from tidqn.envs.listed import ListedEnvironments
from tidqn.errors import UserError
from tidqn.graph.tracker import GraphTracker
from tidqn.teaching.chain import PluginChain
from tidqn.teaching.config import Config
from tidqn.teaching.starts import Starts


class PracticeEnvironments(ListedEnvironments):
    def __init__(self, chain: PluginChain, config: Config, tracker: GraphTracker) -> None:
        make = functools.partial(make_single, config.env, config.settings)
        self._starts = Starts(chain, config, tracker, None if config.env.game else make)
        self._originals = make_members(config.env, config.settings, chain.size)
        self.part_way = np.zeros(chain.size, bool)
        """Where the episode began from a saved state."""
        super().__init__(self._originals, config.env.observation_space)

    def save(self, row: int) -> Any:
        observation, *_, info = self.rows[row]
        return self._starts.save(row, self.members[row], observation, info)

    def open(self, row: int, seed: int | None = None) -> tuple[Any, ...]:
        self.members[row] = original = self._originals[row]
        begun = self._starts.begin(row, original, seed)
        self.part_way[row] = begun is not None
        if begun is None:
            return super().open(row, seed)
        self.members[row], observation, info = begun
        return observation, 0.0, False, False, info

    def close(self) -> None:
        self.members = self._originals
        super().close()


def practice_environments(
    chain: PluginChain, config: Config, tracker: GraphTracker
) -> PracticeEnvironments | None:
    """The batch to train on, if a plugin chooses where episodes start."""
    if not (choosers := chain.implementing("choose_start")):
        return None
    if config.settings.env_workers and not config.env.game:
        raise UserError(f"Plugin '{choosers[0]}' copies the environments, so it cannot go with env_workers.")
    return PracticeEnvironments(chain, config, tracker)
