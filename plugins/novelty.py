"""Exploration that heads for what has not been tried in the present stage of the graph.

It keeps a map of its own, as R-max and Go-Explore do: which cell of observations each action last led to,
and how often it was tried there.
"""

from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from tidqn import Context, Moment, Plugin, PluginSettings, hookimpl

SWEEP, RECENT_STEPS = 512, 4
"""After each step, values are backed up in this many cells at random, and in those of the last steps."""
LEVELS, IMAGE_LEVELS = 16, 8
"""Cells to a unit of a vector's number; and to an image's side and its brightness."""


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
    state_is_for = "training"

    @hookimpl
    def setup(self, context: Context) -> None:
        from tidqn.plugins.novelty_map import Map

        self._observe = context.settings.observe
        self._map = Map(self.settings.cells, len(context.env.action_names))
        self._random = np.random.default_rng([context.settings.seed, 2010])
        self._stages: dict[int, list[int]] = {}
        """The steps in each stage, and the exits from it."""
        self._exploring = np.zeros(context.size, bool)
        self._recent = np.zeros((RECENT_STEPS, context.size), int)
        self._allowed = np.zeros((0, len(context.env.action_names)), bool)
        """The masks of the last step."""
        self._stage = np.zeros(context.size, np.int64)
        self._weights: dict[int, np.ndarray] = {}

    @hookimpl
    def explore_actions(self, moment: Moment, observation: np.ndarray, allowed: np.ndarray) -> np.ndarray:
        stage, going_on = self._hashed(np.round(moment.graph.stage * 2**20)), ~moment.step.first
        cells = self._map.find(self._hashed(self._coarse(observation)) * 31 + stage)
        moved_on = going_on & (stage != self._stage)
        self._map.record(self._recent[0], moment.action, cells, going_on, moved_on | moment.terminal)
        self._map.allow(self._recent[0, : len(self._allowed)], self._allowed)
        self._allowed = np.array(allowed, bool, order="C")
        self._map.allow(cells, self._allowed)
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
