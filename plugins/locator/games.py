"""Playing Seaquest for its frames, in a way that can be repeated from the recorded actions."""

import itertools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tidqn import UserError, suggest
from tidqn.plugins.locator.labels import LANE_CENTRES, positions_from_ram
from tidqn.plugins.seaquest import geometry, ram

STEPS_PER_SECOND = 15
ACTIONS = 18
_FIRE = np.array([[15, 10, 14], [12, 1, 11], [17, 13, 16]])
"""The actions that fire, by vertical and then horizontal direction."""
_EXPLORATION = 0.05
_LONGEST_WAIT = 60
"""An agent's games open with up to this many random steps, so that they differ."""


class View(NamedTuple):
    """The game after a step."""

    frame: np.ndarray
    memory: np.ndarray
    reward: float
    lives: int


Policy = Callable[[View], int]
Player = Callable[[np.random.Generator], Policy]
"""Gives the policy for one game."""


class Emulator:
    """Seaquest with four frames a step and no sticky actions, so that the actions fix the game."""

    def __init__(self) -> None:
        from ale_py import ALEInterface, LoggerMode, roms

        ALEInterface.setLoggerMode(LoggerMode.Error)
        self._ale: Any = ALEInterface()
        self._ale.setInt("random_seed", 0)
        self._ale.setInt("frame_skip", 4)
        self._ale.setFloat("repeat_action_probability", 0.0)
        self._ale.loadROM(str(roms.get_rom_path("seaquest")))
        self._opening = self._ale.cloneState()

    def play(self, level: int, policy: Policy) -> Iterator[tuple[int, View]]:
        """Each action of one game, with what followed it."""
        self._ale.restoreState(self._opening)
        ram.start_at_level(self._ale, level)
        # A restored state has no screen until the emulator has stepped.
        view = self._step(0)
        while not self._ale.game_over():
            action = policy(view)
            view = self._step(action)
            yield action, view

    def _step(self, action: int) -> View:
        reward = self._ale.act(action)
        return View(self._ale.getScreenRGB(), self._ale.getRAM(), float(reward), self._ale.lives())


def load_player(name: str) -> Player:
    """`random`, `scripted`, or the agent of a run."""
    if name in BUILT_IN:
        return BUILT_IN[name]
    import tidqn

    try:
        agent = tidqn.load_player(name, epsilon=_EXPLORATION)
    except UserError as error:
        if Path(name).exists():
            raise
        raise UserError(f"'{name}' is no video, run or player. {suggest(name, BUILT_IN)} ({error})") from None

    def player(rng: np.random.Generator) -> Policy:
        agent.reset(seed=int(rng.integers(2**31)))
        steps = itertools.count(-int(rng.integers(_LONGEST_WAIT)))

        def policy(view: View) -> int:
            action = agent.act(view.frame, reward=view.reward, info={"lives": view.lives})
            return int(rng.integers(ACTIONS)) if next(steps) < 0 else action

        return policy

    return player


def _random(rng: np.random.Generator) -> Policy:
    """Holds each random action for a few steps: a new one on every step would hardly leave the surface."""
    action = 0

    def policy(view: View) -> int:
        nonlocal action
        if rng.random() < 0.2:
            action = int(rng.integers(ACTIONS))
        return action

    return policy


def _scripted(rng: np.random.Generator) -> Policy:
    """Shoots what comes near and chases divers, from RAM. It is no agent: it only lives long enough to show
    enemy submarines, their missiles and divers at close quarters, which random play rarely does."""
    wander = _random(rng)
    wandering = True

    def policy(view: View) -> int:
        nonlocal wandering
        if rng.random() < (0.15 if wandering else 0.02):
            wandering = not wandering
        if wandering:
            return wander(view)
        (x, y), divers = positions_from_ram(view.memory)
        enemies = ram.enemies(view.memory)
        across, down = enemies.centre[0] - x, enemies.centre[1] - y
        near = enemies.visible & (np.abs(down) < 14) & (np.abs(across) < 70)
        needs_air = ram.oxygen(view.memory) < 0.25 and not ram.at_surface(view.memory)
        if near.any():
            closest = np.abs(across[near]).argmin()
            across, down = across[near][closest], down[near][closest] - 2
            facing = (across < 0) == ram.facing_left(view.memory)
            return _move(0 if facing else across, down)
        if needs_air or ram.divers_held(view.memory) == geometry.FULL_LOAD:
            return _move(0, -geometry.LANE_SPACING)
        if np.isnan(divers).all():
            return _move(geometry.WIDTH / 2 - x, LANE_CENTRES[1] - y)
        lane = np.nanargmin(np.hypot(divers - x, LANE_CENTRES - y))
        return _move(divers[lane] - x, LANE_CENTRES[lane] - y)

    return policy


def _move(across: float, down: float) -> int:
    row, column = (1 + int(np.sign(offset)) * int(abs(offset) > 2) for offset in (down, across))
    return int(_FIRE[row, column])


BUILT_IN: dict[str, Player] = {"random": _random, "scripted": _scripted}
