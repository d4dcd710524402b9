"""Atari games that can be saved, and begun from a saved state."""

from collections.abc import Callable
from typing import Any

import ale_py
import numpy as np

from tidqn.envs.catalogue import make_single
from tidqn.envs.listed import ListedEnvironments
from tidqn.errors import UserError
from tidqn.teaching.chain import PluginChain
from tidqn.teaching.config import Config


class PracticeEnvironments(ListedEnvironments):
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


def practice_environments(chain: PluginChain, config: Config) -> PracticeEnvironments | None:
    """The batch to train on, if a plugin chooses where games start."""
    choosers = chain.implementing("choose_start")
    if not choosers:
        return None
    if config.env.game is None:
        raise UserError(f"Plugin '{choosers[0]}' starts games from saved states, which only Atari has.")

    def choose(row: int) -> np.ndarray | None:
        return next((state for _, state in chain.results("choose_start", row=row)), None)

    return PracticeEnvironments(config, chain.size, choose)
