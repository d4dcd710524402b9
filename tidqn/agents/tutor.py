"""The part of an agent that learns from a teacher: advice, demonstrations or another run.

A student imitates its teacher on the states that it reaches itself (DAgger), and may stop there. Whoever
learns from reward is on `Trial` against the teacher, and plays as the teacher does until it wins.
Demonstrations cannot play, and a student must do without its teacher, so for both a copy of the network
stands in, as it was when it had only imitated. A margin holds the teacher's action on top, and fades out.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from tidqn.agents.trial import NETWORK, TEACHER, Trial
from tidqn.dqn.exploration import greedy, linear, over
from tidqn.dqn.learner import FrozenNetwork, Learner
from tidqn.dqn.replay import ADVICE, Replay
from tidqn.dqn.trainer import Trainer
from tidqn.teaching.design import Batch
from tidqn.teaching.pipeline import Percept, Pipeline

LEAD = 0.2
"""The share of the imitation over which the teacher's part of the moves falls from all to none."""
MARGIN, FADE = 0.5, 0.5
"""In typical rewards; and the share of the steps of learning from reward over which its loss fades out."""
PRIOR = 0.1
"""The weight of that loss on the agent's own steps. So it holds the actions that are seldom tried, and gives
way where an action has often done better."""
STUDY, SHARE = 2000, 0.25
"""The updates on demonstrations before the first step, and their first share of the updates after it."""


class Adviser(Protocol):
    @property
    def budget(self) -> int | None:
        """All the steps that went into it, or None if that is unknown."""

    @property
    def unit(self) -> float:
        """That of its values."""

    def advise(self, seen: Percept) -> dict[str, np.ndarray]:
        """Is shown each step. Gives its `policy`, `allowed` and `value`, and any `player` and `extras`."""


class Tutor:
    def __init__(self, pipeline: Pipeline, trainer: Trainer) -> None:
        self._settings, self._design, self._trainer = pipeline.config.settings, pipeline.design, trainer
        self._steps = self._settings.decay_steps or 1
        self.trial = Trial(pipeline.size, self._steps, trainer.random)
        trainer.replay.forgets = self._settings.advice is not None
        self.demonstrations: Replay | None = None
        self._adviser: Adviser | None = None
        self._advice: dict[str, np.ndarray] = {}
        self.from_reward = trainer.learner
        self._stand_in: FrozenNetwork | None = None
        self._start: float = 0
        """The step from which it learns from reward."""

    def imitate(self, adviser: Adviser, opening: Percept, imitator: Callable[[int], Learner]) -> None:
        """Begin as a student. `imitator` makes its learner, for a number of extra targets."""
        self._adviser, self._advice, trainer = adviser, adviser.advise(opening), self._trainer
        self._start, trainer.unit.value = self._settings.imitation_steps or np.inf, adviser.unit
        trainer.learner = imitator(self._advice["extras"].shape[1] if "extras" in self._advice else 0)
        assert trainer.learner.imitation is not None
        self._extras = trainer.learner.imitation.own_weights
        trainer.replay.gives_next = bool(trainer.learner.losses)

    def study(self) -> None:
        """Before the first step, learn from the demonstrations alone."""
        every = max(1, self._settings.target_every // self._settings.update_every)
        for count in range(1, STUDY + 1):
            self._trainer.learn(self._demonstrated())
            if count % every == 0:
                self._trainer.learner.copy_to_target()
        self._end_imitation()

    @property
    def _imitates(self) -> bool:
        return self._trainer.learner is not self.from_reward

    def _end_imitation(self) -> None:
        trainer = self._trainer
        trainer.learner, trainer.replay.gives_next, trainer.unit.learnt = self.from_reward, True, True
        self._stand_in = FrozenNetwork(trainer.learner, trainer.weights)
        trainer.start_from(trainer.weights)

    def observe(self, percept: Percept, step: int) -> dict[str, np.ndarray]:
        """The advice, for replay to keep beside the step. Its `action` counts from 1, and is 0 for none."""
        if self._imitates and step >= self._start:
            self._end_imitation()
        if not self._imitates:
            self.trial.observe(percept.moment.step.first, percept.ended, self._worth(percept), step)
        advised = np.full(len(percept.mask), -1)
        if self._adviser is not None:
            self._advice = self._adviser.advise(percept)
            advised = self._advice["policy"].argmax(axis=1)
        notes = self._advice | {"action": over(advised, percept.advice) + 1}
        return {ADVICE + name: value for name, value in notes.items()}

    def _worth(self, percept: Percept) -> np.ndarray:
        """What the user states as a reward binds, so the trial counts it beside the score."""
        unstated = self._design.hints | self._design.potentials
        stated = (paid for source, paid in percept.shaping.items() if source not in unstated)
        return sum(stated, percept.moment.step.reward * self._design.env_reward)

    def lead(self, percept: Percept, q_values: np.ndarray, step: int) -> np.ndarray:
        """The action of the teacher or of the network on trial, and -1 in the rows that explore."""
        if self._imitates:
            span = LEAD * min(self._start, self._steps)
            leads = self._trainer.random.random(len(q_values)) < 1 - step / span
            return np.where(leads, self._advice["policy"].argmax(axis=1), -1)
        roles, own = self.trial.roles, greedy(q_values, percept.mask)
        if self._stand_in is not None and TEACHER in roles:
            q_values = self._stand_in(percept.inputs)[np.arange(len(q_values)), percept.moment.head]
        theirs = over(greedy(q_values, percept.mask), percept.advice)
        return np.where(roles == TEACHER, theirs, np.where(roles == NETWORK, own, -1))

    def update(self, batch: Batch, step: int) -> Batch:
        """What to learn from in place of this batch."""
        if self._imitates:
            return batch
        left = linear(1.0, 0.0, round(step - self._start), max(round(FADE * (self._steps - self._start)), 0))
        if self.demonstrations is not None and self._trainer.random.random() < SHARE * left:
            return self._demonstrated()
        return self._with_margin(batch, batch.advice["action"] - 1, PRIOR * left * self.trial.doubt)

    def _demonstrated(self) -> Batch:
        shown, own = self.demonstrations, self._trainer.replay
        assert shown is not None
        shown.hint_weight, shown.n_step, shown.gamma = own.hint_weight, own.n_step, own.gamma
        batch = shown.draw(self._settings.batch_size, self._trainer.random)
        assert batch is not None
        return self._with_margin(batch, batch.action, 1.0)

    def _with_margin(self, batch: Batch, advised: np.ndarray, weight: float) -> Batch:
        """Where an action is advised, and allowed, the others are to lie below it."""
        named = (advised[:, None] == np.arange(batch.next_mask.shape[1])) & batch.mask
        sizes = {"margin": MARGIN * self._trainer.learner.advantage_rate, "weight": weight}
        advice = {name: np.array(size, np.float32) for name, size in sizes.items()}
        return replace(batch, advice=advice | {"favoured": named | ~named.any(axis=1, keepdims=True)})

    def get_state(self) -> dict[str, Any]:
        """Over the trainer's own. Until the network has won, a checkpoint plays as the teacher does."""
        won = self.trial.won
        state = {"trial": self.trial.get_state(), "follows": self._settings.advice is not None and not won}
        if self._adviser is not None:
            state |= {"teacher_steps": self._adviser.budget, "extras": [one.numpy() for one in self._extras]}
        if self._stand_in is not None:
            own, stand_in = self._trainer.weights, self._stand_in.get_weights()
            state |= {"stand_in": stand_in} if won else {"weights": stand_in, "on_trial": own}
        return state

    def set_state(self, state: Mapping[str, Any]) -> None:
        """And the trainer's."""
        self.trial.set_state(state.get("trial", {}))
        if self._adviser is not None:
            for weight, value in zip(self._extras, state["extras"], strict=True):
                weight.assign(value)
        if state.keys() & {"stand_in", "on_trial"}:
            self._trainer.start_from(state.get("stand_in", state["weights"]))
            self._end_imitation()
        self._trainer.set_state({**state, "weights": state.get("on_trial", state["weights"])})
