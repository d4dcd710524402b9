"""Batches whose episodes can be saved, and begun from a saved state."""

import functools
from collections.abc import Callable
from typing import Any

import ale_py
import numpy as np

from tidqn.envs.catalogue import make_members, make_single
from tidqn.envs.listed import ListedEnvironments
from tidqn.errors import UserError
from tidqn.graph.tracker import GraphTracker
from tidqn.teaching.chain import PluginChain
from tidqn.teaching.config import Config
from tidqn.teaching.starts import SavedStart, chosen_start


class PracticeEnvironments(ListedEnvironments):
    """Atari games, which the emulator saves."""

    def __init__(self, config: Config, size: int, choose: Callable[[int], np.ndarray | None]) -> None:
        """`choose(row)` gives the saved state for a new game, or None for a normal opening."""
        games = [make_single(config.env, config.settings) for _ in range(size)]
        super().__init__(games, config.env.observation_space)
        self._choose = choose

    def save(self, row: int) -> np.ndarray:
        """The generator of sticky actions is left out, so that games from one state differ."""
        return np.frombuffer(self.members[row].ale.cloneState(include_rng=False).serialize(), np.uint8)

    def open(self, row: int, seed: int | None = None) -> tuple[Any, ...]:
        opening = super().open(row, seed)
        state = self._choose(row)
        if state is None:
            return opening
        game = self.members[row]
        try:
            game.ale.restoreState(ale_py.ALEState(state.tobytes()))
        except (RuntimeError, SystemError) as error:
            raise UserError(
                f"The emulator cannot load a practice start ({error}). Resume with the ale-py that saved it, "
                "or start a new run from this one with --init-from."
            ) from None
        # A saved state holds no screen, so it takes a step to draw one.
        frame, *_, info = game.step(0)
        return frame, 0.0, False, False, info


class CopiedEnvironments(ListedEnvironments):
    """Any others, which are saved by a deep copy."""

    def __init__(
        self, config: Config, size: int, choose: Callable[[int], SavedStart | None], tracker: GraphTracker
    ) -> None:
        self._originals = make_members(config.env, config.settings, size)
        super().__init__(self._originals, config.env.observation_space)
        self._choose, self._tracker = choose, tracker

    def save(self, row: int) -> SavedStart:
        observation, *_, info = self.rows[row]
        return SavedStart.of(self.members[row], observation, info, self._tracker.bookmark(row))

    def open(self, row: int, seed: int | None = None) -> tuple[Any, ...]:
        self.members[row] = original = self._originals[row]
        if (start := self._choose(row)) is None:
            return super().open(row, seed)
        self.members[row], observation, info = start.begin(original, self._tracker, row)
        return observation, 0.0, False, False, info

    def close(self) -> None:
        self.members = self._originals
        super().close()


def practice_environments(
    chain: PluginChain, config: Config, tracker: GraphTracker | None = None
) -> PracticeEnvironments | CopiedEnvironments | None:
    """The batch to train on, if a plugin chooses where episodes start. Outside Atari it takes a `tracker`."""
    choosers, choose = chain.implementing("choose_start"), functools.partial(chosen_start, chain)
    if not choosers:
        return None
    if config.env.game is not None:
        return PracticeEnvironments(config, chain.size, choose)
    if tracker is None or not config.can_copy():
        raise UserError(
            f"Plugin '{choosers[0]}' starts from saved states, and {config.env.id} cannot be copied."
        )
    if config.settings.env_workers:
        raise UserError(f"Plugin '{choosers[0]}' copies the environments, so it cannot go with env_workers.")
    return CopiedEnvironments(config, chain.size, choose, tracker)
