"""Atari games, on ALE's threaded vector emulator or one emulator at a time."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import ale_py
import numpy as np
from ale_py import roms
from ale_py.vector_env import AtariVectorEnv

from tidqn.envs.interface import Step
from tidqn.errors import UserError

FRAME_SKIP = 4

ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)


class AtariVector:
    """The fast backend. It has no RAM and no saved states."""

    def __init__(self, game: str, size: int, sticky_actions: float, max_steps: int, threads: int) -> None:
        self.size = size
        self._emulators = AtariVectorEnv(
            game,
            size,
            num_threads=min(threads, size),
            max_num_frames_per_episode=max_steps * FRAME_SKIP,
            repeat_action_probability=sticky_actions,
            img_height=screen_shape(game)[0],
            img_width=screen_shape(game)[1],
            frameskip=FRAME_SKIP,
            grayscale=False,
            stack_num=1,
            maxpool=False,
            noop_max=0,
            reward_clipping=False,
            use_fire_reset=False,
        )
        self._ended = np.zeros(size, bool)
        self._restart = np.zeros(size, bool)

    def reset(self, seeds: Sequence[int]) -> Step:
        frames, info = self._emulators.reset(seed=np.array(seeds))
        self._ended = no = np.zeros(self.size, bool)
        return Step(frames[:, 0], np.zeros(self.size), no, no, ~no, {"lives": info["lives"]})

    def send(self, actions: np.ndarray, restart: np.ndarray) -> None:
        self._restart = restart & ~self._ended
        self._emulators.send(actions.astype(np.int64))

    def recv(self) -> Step:
        frames, reward, terminated, truncated, info = self._emulators.recv()
        if self._restart.any():
            frames, info = self._emulators.reset(options={"reset_mask": self._restart})
        first = self._ended | self._restart
        terminated, truncated = terminated & ~first, truncated & ~terminated & ~first
        self._ended = terminated | truncated
        reward = np.where(first, 0.0, reward)
        return Step(frames[:, 0], reward, terminated, truncated, first, {"lives": info["lives"]})

    def close(self) -> None:
        self._emulators.close()


class AtariGame:
    """One emulator with Gymnasium's `reset` and `step`, which plays as a row of `AtariVector` does.

    `ale` gives RAM and saved states.
    """

    def __init__(self, game: str, sticky_actions: float, max_steps: int) -> None:
        self._rom = _rom(game)
        self._max_steps = max_steps
        self._steps = 0
        self._actions: list[Any] = []
        self.ale = ale_py.ALEInterface()
        self.ale.setFloat("repeat_action_probability", sticky_actions)

    def reset(self, *, seed: int | None = None) -> tuple[np.ndarray, dict[str, Any]]:
        if seed is not None or not self._actions:
            # The emulator takes a seed only when it loads the ROM.
            self.ale.setInt("random_seed", seed or 0)
            self.ale.loadROM(self._rom)
            self._actions = self.ale.getMinimalActionSet()
        self.ale.reset_game()
        self._steps = 0
        return self.render(), {"lives": self.ale.lives()}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        reward = 0.0
        for _ in range(FRAME_SKIP):
            reward += self.ale.act(self._actions[action])
            # Stop where the vector emulator does, so that both draw the same sticky actions afterwards.
            if over := self.ale.game_over(with_truncation=False):
                break
        self._steps += 1
        cut = not over and self._steps >= self._max_steps
        return self.render(), reward, over, cut, {"lives": self.ale.lives()}

    def render(self) -> np.ndarray:
        return self.ale.getScreenRGB()

    def close(self) -> None:
        """The emulator holds nothing to release."""


def _rom(game: str) -> Path:
    path = roms.get_rom_path(game)
    if path is None:
        raise UserError(f"ale-py has no ROM for '{game}'.")
    return path


@functools.cache
def _describe(game: str) -> tuple[tuple[int, int, int], tuple[str, ...]]:
    ale = ale_py.ALEInterface()
    ale.loadROM(_rom(game))
    height, width = ale.getScreenDims()
    return (height, width, 3), tuple(action.name for action in ale.getMinimalActionSet())


def screen_shape(game: str) -> tuple[int, int, int]:
    """210 x 160 x 3 for most games; a few are taller."""
    return _describe(game)[0]


def action_names(game: str) -> tuple[str, ...]:
    return _describe(game)[1]
