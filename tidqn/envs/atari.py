"""Atari games, on ALE's threaded vector emulator or one emulator at a time."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import ale_py
import numpy as np
from ale_py import roms
from ale_py.vector_env import AtariVectorEnv
from gymnasium import spaces

from tidqn.envs.atari_options import AtariOptions, read_options
from tidqn.envs.interface import Step
from tidqn.errors import UserError
from tidqn.settings.schema import Settings

_NO_LIMIT = 2**31 - 1
_V5 = AtariOptions()

ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)


class AtariVector:
    """The fast backend. It has no RAM, saved states, modes or random frame skip."""

    @staticmethod
    def can_play(options: AtariOptions) -> bool:
        plain = (options.mode, options.difficulty, options.obs_type) == (None, None, "rgb")
        return plain and len(options.skips) == 1

    def __init__(self, game: str, size: int, max_steps: int, settings: Settings) -> None:
        self.size, self._max_steps = size, max_steps
        options = read_options(settings.env_options)
        self._emulators = AtariVectorEnv(
            game,
            size,
            num_threads=min(settings.cores, size),
            # At a limit of its own it would repeat the frame before, and a target would bootstrap from that.
            max_num_frames_per_episode=_NO_LIMIT,
            full_action_space=options.full_action_space,
            repeat_action_probability=settings.sticky_actions,
            img_height=screen_shape(game)[0],
            img_width=screen_shape(game)[1],
            frameskip=options.skips[0],
            grayscale=False,
            stack_num=1,
            maxpool=settings.max_pool,
            noop_max=settings.noop_max,
            reward_clipping=False,
            use_fire_reset=False,
        )
        self._over, self._cut, self._restart = np.zeros((3, size), bool)
        self._steps = np.zeros(size, int)

    def reset(self, seeds: Sequence[int]) -> Step:
        frames, info = self._emulators.reset(seed=np.array(seeds))
        self._over = self._cut = no = np.zeros(self.size, bool)
        self._steps = np.zeros(self.size, int)
        return Step(frames[:, 0], np.zeros(self.size), no, no, ~no, {"lives": info["lives"]})

    def send(self, actions: np.ndarray, restart: np.ndarray) -> None:
        self._restart = (restart | self._cut) & ~self._over
        self._emulators.send(actions.astype(np.int64))

    def recv(self) -> Step:
        frames, reward, terminated, _, info = self._emulators.recv()
        if self._restart.any():
            frames, info = self._emulators.reset(options={"reset_mask": self._restart})
        first = self._over | self._restart
        self._steps = np.where(first, 0, self._steps + 1)
        self._over = terminated & ~first
        self._cut = (self._steps >= self._max_steps) & ~self._over
        reward = np.where(first, 0.0, reward)
        return Step(frames[:, 0], reward, self._over, self._cut, first, {"lives": info["lives"]})

    def close(self) -> None:
        self._emulators.close()


@dataclass(eq=False)
class AtariGame:
    """One emulator with Gymnasium's `reset` and `step`, which plays as a row of `AtariVector` does."""

    game: str
    sticky_actions: float
    max_steps: int
    options: AtariOptions = _V5
    max_pool: bool = False
    noop_max: int = 0

    def __post_init__(self) -> None:
        self._steps, self._skips = 0, self.options.skips
        self._actions: list[Any] = []
        self.observation_space = observation_space(self.game, self.options)
        self.ale = ale_py.ALEInterface()
        self.ale.setFloat("repeat_action_probability", self.sticky_actions)
        if len(self._skips) > 1:  # Steps then say little of the frames played.
            self.ale.setInt("max_num_frames_per_episode", self.options.max_num_frames_per_episode or 0)
        readers = {"rgb": "getScreenRGB", "grayscale": "getScreenGrayscale", "ram": "getRAM"}
        self._observe = getattr(self.ale, readers[self.options.obs_type])

    def reset(self, *, seed: int | None = None) -> tuple[np.ndarray, dict[str, Any]]:
        if seed is not None or not self._actions:
            # The emulator takes a seed only when it loads the ROM.
            self.ale.setInt("random_seed", seed or 0)
            self._actions = _load(self.ale, self.game, self.options)
            self._random = np.random.default_rng(seed or 0)
        self.ale.reset_game()
        for _ in range(self._random.integers(self.noop_max + 1)):
            self.ale.act(ale_py.Action.NOOP)
            if self.ale.game_over():
                self.ale.reset_game()
        self._steps = 0
        return self._observe(), {"lives": self.ale.lives()}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        reward, before, skips = 0.0, None, self._skips
        for left in reversed(range(self._random.choice(skips) if len(skips) > 1 else skips[0])):
            reward += self.ale.act(self._actions[action])
            # Stop where the vector emulator does, so that both draw the same sticky actions afterwards.
            if over := self.ale.game_over(with_truncation=False):
                break
            if left == 1 and self.max_pool:
                before = self._observe()
        self._steps += 1
        cut = not over and (self._steps >= self.max_steps or self.ale.game_truncated())
        observation = self._observe() if before is None else np.maximum(before, self._observe())
        return observation, reward, over, cut, {"lives": self.ale.lives()}

    def save(self) -> np.ndarray:
        """The generator of sticky actions is left out, so that games from one state differ."""
        return np.frombuffer(self.ale.cloneState(include_rng=False).serialize(), np.uint8)

    def restore(self, state: np.ndarray, seed: int | None) -> tuple[np.ndarray, dict[str, Any]]:
        """As `reset`, but to what `save` gave."""
        self.reset(seed=seed)
        try:
            self.ale.restoreState(ale_py.ALEState(state.tobytes()))
        except (RuntimeError, SystemError) as error:
            raise UserError(
                f"The emulator cannot load a practice start ({error}). Resume with the ale-py that saved it, "
                "or start a new run from this one with --init-from."
            ) from None
        # A saved state holds no screen, so it takes a step to draw one.
        frame, *_, info = self.step(0)
        return frame, info

    def render(self) -> np.ndarray:
        return self.ale.getScreenRGB()

    def close(self) -> None:
        """The emulator holds nothing to release."""


def _load(ale: Any, game: str, options: AtariOptions) -> list[Any]:
    """Returns the actions."""
    if (rom := roms.get_rom_path(game)) is None:
        raise UserError(f"ale-py has no ROM for '{game}'.")
    ale.loadROM(rom)
    for name, value, known, choose in (
        ("mode", options.mode, ale.getAvailableModes, ale.setMode),
        ("difficulty", options.difficulty, ale.getAvailableDifficulties, ale.setDifficulty),
    ):
        if value is not None:
            if value not in known():
                raise UserError(f"{game} has no {name} {value}. Choose from: {str(known())[1:-1]}.")
            choose(value)
    return ale.getLegalActionSet() if options.full_action_space else ale.getMinimalActionSet()


@functools.cache
def _describe(game: str, options: AtariOptions) -> tuple[tuple[int, int, int], tuple[str, ...]]:
    ale = ale_py.ALEInterface()
    names = tuple(action.name for action in _load(ale, game, options))
    height, width = ale.getScreenDims()
    return (height, width, 3), names


def screen_shape(game: str) -> tuple[int, int, int]:
    """210 x 160 x 3 for most games; a few are taller."""
    return _describe(game, _V5)[0]


def observation_space(game: str, options: AtariOptions) -> spaces.Box:
    shapes = {"rgb": screen_shape(game), "grayscale": screen_shape(game)[:2], "ram": (128,)}
    return spaces.Box(0, 255, shapes[options.obs_type], np.uint8)


def action_names(game: str, options: AtariOptions = _V5) -> tuple[str, ...]:
    return _describe(game, options)[1]
