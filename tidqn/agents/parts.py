"""A DQN as the sum of its parts: what `fit` asks to act, to observe and to update."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from tidqn.agents.hints import Hints
from tidqn.agents.memory import MemoryReplay
from tidqn.agents.policies import Explorer, OwnPolicy
from tidqn.agents.tutor import Tutor
from tidqn.dqn.trainer import Trainer
from tidqn.teaching.design import Batch
from tidqn.teaching.pipeline import Percept


@dataclass
class Parts:
    chooser: Explorer | OwnPolicy
    trainer: Trainer
    tutor: Tutor | None = None
    hints: Hints | None = None
    opening: Percept | None = None
    """What a batch has just shown. With it, `fit` goes on from there and from the agent's `step`."""
    overlaps: bool = False
    """Whether the last update of a step runs in a thread beside the processor."""
    follows_rewards: bool = False

    def observe(self, percept: Percept, action: np.ndarray, counted: np.ndarray) -> None:
        """Store the step that `action` led to. Rows that are not `counted` end no transition."""
        replay, moment = self.trainer.replay, percept.moment
        frame, self._inputs = percept.frame, percept.inputs
        if isinstance(replay, MemoryReplay):
            frame = {"state": replay.follow(percept, action, counted)}
            self._inputs = replay.encode(frame["state"])
        row = {"action": action, "reward": percept.reward, "terminal": moment.terminal}
        row |= self.chooser.observe(percept) | (self.tutor.observe(percept) if self.tutor else {})
        if self.hints:
            row |= self.hints.observe(percept, self.trainer.schedule.step)
        if self.follows_rewards:
            # What breaking a hard constraint is charged is far from a typical reward.
            self.trainer.follow(np.where(counted & ~percept.stopped, row["reward"], 0))
        replay.add(frame, mask=percept.allowed, first=~counted, head=moment.head, **row)

    def act(self, percept: Percept) -> np.ndarray:
        """The actions for the step that was last observed."""
        head = percept.moment.head
        q_values = self.trainer.learner.q_values(self._inputs)[np.arange(len(head)), head]
        if self.tutor:
            q_values = self.tutor.act(q_values, self.trainer.schedule.step)
        return self.chooser.act(q_values, percept)

    def update(self, batch: Batch) -> list[float]:
        """The next update that is due. Returns the learner's measures."""
        step = self.trainer.next_due
        return self.trainer.update(self.tutor.update(batch, step) if self.tutor else batch, step)

    def get_state(self) -> dict[str, Any]:
        parts = (self.trainer, self.tutor, self.hints)
        return {key: value for part in parts if part for key, value in part.get_state().items()}

    def set_state(self, state: Mapping[str, Any]) -> None:
        for part in (self.trainer, self.tutor, self.hints):
            if part:
                part.set_state(state)
