"""The part of a student that learns from a teacher, on the states that the student reaches (DAgger)."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from tidqn.dqn.exploration import linear
from tidqn.dqn.imitation import Imitation
from tidqn.dqn.network import QNetwork
from tidqn.dqn.replay import ADVICE
from tidqn.settings.schema import Settings
from tidqn.teaching.design import Batch
from tidqn.teaching.pipeline import Percept

LEAD = 0.2
"""The share of the imitation over which the teacher's part of the moves falls from all to none."""


class Adviser(Protocol):
    @property
    def budget(self) -> int | None:
        """All the steps that went into it, or None if that is unknown."""

    def advise(self, seen: Percept) -> dict[str, np.ndarray]:
        """Is shown each step. Gives its `policy`, `allowed` and `value`, and any `player` and `extras`."""


class Tutor:
    def __init__(
        self, adviser: Adviser, settings: Settings, network: QNetwork, opening: Percept, random: Any
    ) -> None:
        self._adviser, self._settings, self._random = adviser, settings, random
        self._advice = adviser.advise(opening)
        extras = self._advice["extras"].shape[1] if "extras" in self._advice else 0
        self.imitation = Imitation(network, settings.temperature, extras, settings.extra_targets)

    def observe(self, percept: Percept) -> dict[str, np.ndarray]:
        """The advice, for replay to keep beside the step."""
        self._advice = self._adviser.advise(percept)
        return {ADVICE + name: value for name, value in self._advice.items()}

    def act(self, q_values: np.ndarray, step: int) -> np.ndarray:
        """The values to choose by: the teacher's policy, in the rows where it leads."""
        span = LEAD * min(self._settings.imitation_steps or np.inf, self._settings.decay_steps or 1)
        leads = self._random.random(len(q_values)) < 1 - step / span
        return np.where(leads[:, None], self._advice["policy"], q_values)

    def update(self, batch: Batch, step: int) -> Batch:
        """The batch, with how far the teacher has `faded`. Once that is above 0, the student learns from
        reward too, as in QDagger."""
        start, end = self._settings.imitation_steps or step, self._settings.decay_steps or 0
        faded = linear(0.0, 1.0, step - start, end - start) if step > start else 0.0
        return replace(batch, advice={**batch.advice, "faded": np.array(faded, np.float32)})

    def get_state(self) -> dict[str, Any]:
        extras = [weight.numpy() for weight in self.imitation.own_weights]
        return {"teacher_steps": self._adviser.budget, "extras": extras}

    def set_state(self, state: Mapping[str, Any]) -> None:
        for weight, value in zip(self.imitation.own_weights, state["extras"], strict=True):
            weight.assign(value)
