"""The part of an agent that learns from a teacher: advice, demonstrations or another run.

A student imitates its teacher on the states that it reaches itself (DAgger), and may stop there. Whoever learns
from reward has a `Trial` against the teacher, and plays as the teacher does until it wins. Demonstrations
cannot play, and a student must do without its teacher, so for both a copy of the network stands in, as it was
when it had only imitated. Meanwhile a margin holds the teacher's action above the others, and fades.
"""

import os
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

E = lambda name, default: float(os.environ.get(name, default))
LEAD = 0.2
"""The share of the imitation over which the teacher's part of the moves falls from all to none."""
FADE = 0.5
"""The share of the steps of learning from reward over which the margin fades out."""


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
        self.trial = Trial(pipeline.size, self._settings.decay_steps or 1, trainer.random)
        self.demonstrations: Replay | None = None
        self._adviser: Adviser | None = None
        self._advice: dict[str, np.ndarray] = {}
        self._later: Learner | None = None
        self._stand_in: FrozenNetwork | None = None
        self._start: float = 0
        """The step from which it learns from reward."""

    def imitate(self, adviser: Adviser, opening: Percept, imitator: Callable[[int], Learner]) -> None:
        """Begin as a student. `imitator` makes its learner, for a number of extra targets."""
        self._adviser, self._advice, trainer = adviser, adviser.advise(opening), self._trainer
        self._start, trainer.unit.value = self._settings.imitation_steps or np.inf, adviser.unit
        extras = self._advice["extras"].shape[1] if "extras" in self._advice else 0
        self._later, trainer.learner = trainer.learner, imitator(extras)
        self._extras = trainer.learner.imitation.own_weights
        trainer.replay.gives_next = bool(trainer.learner.losses)

    @property
    def imitates(self) -> bool:
        return self._later is not None

    def _turn_to_reward(self) -> None:
        trainer = self._trainer
        assert self._later is not None
        trainer.learner, self._later, trainer.replay.gives_next = self._later, None, True
        trainer.learner.copy_to_target()
        trainer.unit.learnt, self._stand_in = True, FrozenNetwork(trainer.learner, trainer.unit.value)

    def study(self) -> None:
        """Before the first step, learn from the demonstrations alone."""
        trainer, every = self._trainer, max(1, self._settings.target_every // self._settings.update_every)
        for count in range(1, int(E("STUDY", 1000)) + 1):
            trainer.learn(self._demonstrated(1.0))
            if count % every == 0:
                trainer.learner.copy_to_target()
        self._stand_in = FrozenNetwork(trainer.learner, trainer.unit.value)

    def observe(self, percept: Percept, step: int) -> dict[str, np.ndarray]:
        """The advice, for replay to keep beside the step."""
        if self.imitates and step >= self._start:
            self._turn_to_reward()
        if not self.imitates:
            # What the user states as a reward binds, so the trial counts it beside the score.
            design, seen = self._design, percept.moment.step
            stated = (percept.shaping[name] for name in sorted(percept.shaping.keys() - design.hints - design.potentials))
            self.trial.observe(seen.first, percept.ended, sum(stated, seen.reward * design.env_reward), step)
        advised = np.full(len(percept.mask), -1)
        if self._adviser is not None:
            self._advice = self._adviser.advise(percept)
            advised = self._advice["policy"].argmax(axis=1)
        advised = over(advised, percept.advice)
        return {ADVICE + name: value for name, value in (self._advice | {"action": advised + 1}).items()}

    def lead(self, percept: Percept, q_values: np.ndarray, step: int) -> np.ndarray:
        """The action of the teacher or of the network on trial, and -1 in the rows that are free to explore."""
        if self.imitates:
            span = LEAD * min(self._start, self._settings.decay_steps or 1)
            leads = self._trainer.random.random(len(q_values)) < 1 - step / span
            return np.where(leads, self._advice["policy"].argmax(axis=1), -1)
        roles, own = self.trial.roles, greedy(q_values, percept.mask)
        if self._stand_in is not None and TEACHER in roles:
            q_values = self._stand_in(percept.inputs)[np.arange(len(q_values)), percept.moment.head]
        theirs = over(greedy(q_values, percept.mask), percept.advice)
        return np.where(roles == TEACHER, theirs, np.where(roles == NETWORK, own, -1))

    def update(self, batch: Batch, step: int) -> Batch:
        """What to learn from in place of this batch."""
        if self.imitates:
            return batch
        left = linear(1.0, 0.0, step - self._start, E("FADE", FADE) * max((self._settings.decay_steps or 0) - self._start, 0))
        if self.demonstrations is not None and self._trainer.random.random() < E("SHARE", 0.25) * left:
            return self._demonstrated(1.0)
        weight = left * min(1.0, 2 * (1 - self.trial.confidence))
        return _with_margin(batch, batch.advice["action"] - 1, weight * E("PRIOR", 0.1), self._margin)

    @property
    def _margin(self) -> float:
        return E("MARGIN", 0.5) * self._trainer.learner.advantage_rate

    def _demonstrated(self, weight: float) -> Batch:
        assert self.demonstrations is not None
        own = self._trainer.replay
        self.demonstrations.hint_weight, self.demonstrations.n_step = own.hint_weight, own.n_step
        batch = self.demonstrations.draw(self._settings.batch_size, self._trainer.random)
        assert batch is not None
        return _with_margin(batch, batch.action, weight * E("DW", 1), self._margin)

    def get_state(self) -> dict[str, Any]:
        """Until the network has won, a checkpoint plays as the teacher does."""
        state: dict[str, Any] = {"trial": self.trial.get_state()}
        state["follows"] = self._settings.advice is not None and not self.trial.won
        if self._adviser is not None:
            state |= {"teacher_steps": self._adviser.budget, "extras": [one.numpy() for one in self._extras]}
        if self._stand_in is not None:
            own, stand_in = self._trainer.weights, self._stand_in.get_weights()
            state |= {"weights": own if self.trial.won else stand_in, "others": stand_in if self.trial.won else own}
        return state

    def set_state(self, state: Mapping[str, Any]) -> None:
        """In place of the trainer's own."""
        if "trial" in state:
            self.trial.set_state(state["trial"])
        if self._adviser is not None:
            for weight, value in zip(self._extras, state["extras"], strict=True):
                weight.assign(value)
        if "others" in state:
            if self.imitates:
                self._turn_to_reward()
            own, stand_in = (state[key] for key in ("weights", "others")[:: 1 if self.trial.won else -1])
            self._stand_in = FrozenNetwork(self._trainer.learner, 1.0)
            self._stand_in.set_weights(stand_in)
            state = {**state, "weights": own}
        self._trainer.set_state(state)


def _with_margin(batch: Batch, advised: np.ndarray, weight: float, margin: float) -> Batch:
    """Where an action is advised, and allowed, the others are to lie below it."""
    named = advised[:, None] == np.arange(batch.next_mask.shape[1])
    named &= batch.mask
    favoured = named | ~named.any(axis=1, keepdims=True)
    return replace(batch, advice={"favoured": favoured, "weight": np.array(weight, np.float32), "margin": np.array(margin, np.float32)})
