"""Exploration that heads for what has not been tried in the present stage of the graph.

It keeps a map of its own, as R-max and Go-Explore do: which cell of observations each action last led to,
and how often it was tried there.
"""

from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from tidqn import Context, Moment, Plugin, PluginSettings, hookimpl

DISCOUNT = 0.97
"""Of novelty, for each step that it takes to reach."""
SWEEP, RECENT_STEPS = 512, 4
"""After each step, values are backed up in this many cells at random, and in those of the last steps."""
LEVELS, IMAGE_LEVELS = 16, 8
"""Cells to a unit of a vector's number; and to an image's side and its brightness."""
_NOWHERE = 0
"""The cell after an episode or a stage, and of any observation that a full map lacks."""


class NoveltySettings(PluginSettings):
    share: Annotated[float, Field(gt=0, le=1)] = 0.6
    """The share of a new stage's steps that are spent exploring."""
    bout: Annotated[float, Field(ge=1)] = 50.0
    """Steps of exploring or of not exploring before the choice is made again, on average."""
    fade_exits: Annotated[float, Field(gt=0)] = 20.0
    """The share is halved once the agent has got past the stage this often."""
    fade_steps: Annotated[float, Field(gt=0)] = 20_000.0
    """It is also halved by this many steps in the stage."""
    cells: Annotated[int, Field(ge=2, le=10_000_000)] = 100_000
    """The most cells in the map."""


class Novelty(Plugin):
    """Explores in bouts, towards the least tried actions within each stage, until that stage is learned."""

    Settings = NoveltySettings

    @hookimpl
    def setup(self, context: Context) -> None:
        self._observe = context.settings.observe
        self._map = _Map(self.settings.cells, len(context.env.action_names))
        self._random = np.random.default_rng([context.settings.seed, 2010])
        self._stages: dict[int, list[int]] = {}
        """The steps in each stage, and the exits from it."""
        self._exploring = np.zeros(context.size, bool)
        self._recent = np.zeros((RECENT_STEPS, context.size), int)
        self._stage = np.zeros(context.size, np.int64)
        self._weights: dict[int, np.ndarray] = {}

    @hookimpl
    def explore_actions(self, moment: Moment, observation: np.ndarray, allowed: np.ndarray) -> np.ndarray:
        stage, going_on = self._hashed(np.round(moment.graph.stage * 2**20)), ~moment.step.first
        cells = self._map.find(self._hashed(self._coarse(observation)) * 31 + stage, allowed)
        moved_on = going_on & (stage != self._stage)
        landing = np.where(moved_on | moment.terminal, _NOWHERE, cells)
        self._map.record(self._recent[0, going_on], moment.action[going_on], landing[going_on])
        self._map.back_up(np.append(self._random.integers(len(self._map), size=SWEEP), self._recent))

        # An episode that is won ends its stage too, also where there is no graph.
        won = moment.step.terminated & (moment.step.reward > 0)
        for key in self._stage[moved_on | won].tolist():
            self._stages[key][1] += 1
        self._stage, self._recent = stage, np.vstack([cells, self._recent[:-1]])
        again, chance = self._random.random((2, len(cells)))
        again = (again < 1 / self.settings.bout) | moved_on | ~going_on
        self._exploring = np.where(again, chance < self._shares(stage), self._exploring)

        novelty = np.where(allowed, self._map.novelty(cells), -1.0)
        return (novelty == novelty.max(axis=1, keepdims=True)) | ~self._exploring[:, None]

    def _shares(self, stage: np.ndarray) -> np.ndarray:
        """Counts a step in each row's stage."""
        counts = [self._stages.setdefault(key, [0, 0]) for key in stage.tolist()]
        for count in counts:
            count[0] += 1
        fading = 1 + np.array(counts) / (self.settings.fade_steps, self.settings.fade_exits)
        return self.settings.share / fading.prod(axis=1)

    def _coarse(self, observation: np.ndarray) -> np.ndarray:
        if self._observe == "pixels":
            for axis in (1, 2):
                edges = np.linspace(0, observation.shape[axis], IMAGE_LEVELS + 1).astype(int)
                sums = np.add.reduceat(observation, edges[:-1], axis, np.float32)
                observation = sums / np.diff(edges).mean()
            return observation * (IMAGE_LEVELS / 256)
        return observation if self._observe == "grid" else np.floor(observation * LEVELS)

    def _hashed(self, table: np.ndarray) -> np.ndarray:
        """A number for each row. Whole numbers wrap around, so it is the same on every machine."""
        codes = table.reshape(len(table), -1).astype(np.int64)
        if (width := codes.shape[1]) not in self._weights:
            self._weights[width] = np.random.PCG64(width).random_raw(width).view(np.int64)
        return codes @ self._weights[width]

    @hookimpl
    def get_state(self) -> Mapping[str, Any]:
        stages = np.array([[key, *counts] for key, counts in self._stages.items()], np.int64)
        return {"map": self._map.get_state(), "stages": stages, "random": self._random.bit_generator.state}

    @hookimpl
    def set_state(self, state: Mapping[str, Any]) -> None:
        self._map.set_state(state["map"])
        self._stages = {key: counts for key, *counts in state["stages"].tolist()}
        self._random.bit_generator.state = state["random"]


class _Map:
    def __init__(self, capacity: int, actions: int) -> None:
        self._cells: dict[int, int] = {}
        # Zeros take no memory until they are written.
        self._tables = {
            "tries": np.zeros((capacity, actions), np.float32),
            "next": np.zeros((capacity, actions), np.int32),
            "allowed": np.zeros((capacity, actions), bool),
            "value": np.zeros(capacity, np.float32),
        }

    def __len__(self) -> int:
        return len(self._cells) + 1

    def find(self, keys: np.ndarray, allowed: np.ndarray) -> np.ndarray:
        found = []
        for key in keys.tolist():
            if key not in self._cells and len(self) < len(self._tables["value"]):
                self._tables["value"][len(self)] = 1
                self._cells[key] = len(self)
            found.append(self._cells.get(key, _NOWHERE))
        self._tables["allowed"][found] = allowed
        return np.array(found)

    def record(self, cells: np.ndarray, actions: np.ndarray, landing: np.ndarray) -> None:
        np.add.at(self._tables["tries"], (cells, actions), cells != _NOWHERE)
        self._tables["next"][cells, actions] = landing

    def novelty(self, cells: np.ndarray) -> np.ndarray:
        """[cells, A]: 1 / (1 + tries) of each action, or if more, that of what it leads to, discounted."""
        tries, following = (self._tables[name].take(cells, axis=0) for name in ("tries", "next"))
        return np.maximum(1 / (1 + tries), DISCOUNT * self._tables["value"].take(following))

    def back_up(self, cells: np.ndarray) -> None:
        values = self._tables["value"]
        values[cells] = (self.novelty(cells) * self._tables["allowed"].take(cells, axis=0)).max(axis=1)
        values[_NOWHERE] = 0

    def get_state(self) -> dict[str, np.ndarray]:
        keys = np.fromiter(self._cells, np.int64)
        return {"keys": keys} | {name: table[: len(self)] for name, table in self._tables.items()}

    def set_state(self, state: Mapping[str, np.ndarray]) -> None:
        self._cells = {key: cell for cell, key in enumerate(state["keys"].tolist(), 1)}
        for name, table in self._tables.items():
            table[: len(self)] = state[name]
