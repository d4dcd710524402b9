"""A run's agent that learns from a teacher, on the states that it reaches itself (DAgger)."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from tidqn.agents.configured import ConfiguredAgent, shares_network
from tidqn.dqn.exploration import linear
from tidqn.dqn.imitation import Imitation
from tidqn.dqn.learner import Learner
from tidqn.dqn.network import QNetwork
from tidqn.dqn.replay import ADVICE, Replay
from tidqn.envs.interface import Step
from tidqn.teaching.design import Batch
from tidqn.teaching.pipeline import Percept, Pipeline

LEAD = 0.2
"""The share of the imitation over which the teacher's part of the moves falls from all to none."""

Adviser = Callable[[Percept], dict[str, np.ndarray]]
"""Is shown each step. Gives the teacher's `policy`, `allowed` and `value`, and any `player` and `extras`."""


class Student(ConfiguredAgent):
    def __init__(
        self, pipeline: Pipeline, replay: Replay, initial: Step, advise: Adviser, teacher_steps: int | None
    ) -> None:
        self._advise, self._teacher_steps = advise, teacher_steps
        super().__init__(pipeline, replay, initial)
        replay.gives_next = self.settings.imitation_steps is not None or shares_network(pipeline)

    def _new_learner(self, network: QNetwork, **options: Any) -> Learner:
        self._advice = self._advise(self._initial)
        extras = self._advice["extras"].shape[1] if "extras" in self._advice else 0
        self._imitation = Imitation(network, self.settings.temperature, extras, self.settings.extra_targets)
        return super()._new_learner(network, imitation=self._imitation, **options)

    def _notes(self, percept: Percept) -> dict[str, np.ndarray]:
        self._advice = self._advise(percept)
        return super()._notes(percept) | {ADVICE + name: value for name, value in self._advice.items()}

    def _act(self, q_values: np.ndarray, percept: Percept) -> np.ndarray:
        span = LEAD * min(self.settings.imitation_steps or np.inf, self.settings.decay_steps or 1)
        leads = self._random.random(len(q_values)) < 1 - self.step / span
        return super()._act(np.where(leads[:, None], self._advice["policy"], q_values), percept)

    def _update(self, batch: Batch, step: int) -> list[float]:
        """Once it learns from reward, the teacher fades out, as in QDagger."""
        start, end = self.settings.imitation_steps or step, self.settings.decay_steps or 0
        self._learner.from_reward = step > start
        faded = linear(0.0, 1.0, step - start, end - start) if step > start else 0.0
        advice = {**batch.advice, "faded": np.array(faded, np.float32)}
        return super()._update(replace(batch, advice=advice), step)

    def get_state(self) -> dict[str, Any]:
        extras = [weight.numpy() for weight in self._imitation.own_weights]
        return super().get_state() | {"teacher_steps": self._teacher_steps, "extras": extras}

    def set_state(self, state: Mapping[str, Any]) -> None:
        super().set_state(state)
        for weight, value in zip(self._imitation.own_weights, state["extras"], strict=True):
            weight.assign(value)
