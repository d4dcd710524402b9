"""The part of an agent that suits its learner to the rewards and the inputs that it sees.

The presets' targets are made for tasks in which all depends on carrying a reward far back. Where most steps
cost something and chance decides how much, the trouble is noise: actions differ by much less than their
returns do. Long returns add to that noise, and Munchausen targets hold on to the action that was lucky first.
"""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tidqn.dqn.network import with_standard_inputs
from tidqn.dqn.replay import Replay
from tidqn.dqn.targets import TargetRule
from tidqn.dqn.trainer import Trainer
from tidqn.settings.schema import Settings
from tidqn.teaching.pipeline import Percept

SAMPLE = 2000
"""The steps that it judges by."""
ADVANTAGE_RATE = 0.05
"""Under noise, how fast the advantages move beside the state's value. So they average over more steps."""
DOUBT = 0.07
"""Under noise, the temperature of exploration as a share of the typical error in a target."""


@dataclass
class Adaptation:
    settings: Settings
    trainer: Trainer
    rewards: list[float] = field(default_factory=list)
    """The environment's first."""
    noisy: bool | None = None
    """None until the first update from reward."""
    loss: float = 0.0
    """Its running mean."""

    def observe(self, percept: Percept, reward: np.ndarray, counted: np.ndarray) -> None:
        """`reward` is what the agent learns from, but for hints."""
        if not self.trainer.learner.imitation:  # A student counts in its teacher's unit.
            # What breaking a hard constraint is charged is far from a typical reward.
            self.trainer.follow(np.where(counted & ~percept.stopped, reward, 0))
        if self.noisy is None and len(self.rewards) < SAMPLE:
            self.rewards += percept.moment.step.reward[counted].tolist()

    def act(self, q_values: np.ndarray) -> np.ndarray:
        """The values to explore by. Actions that noise cannot tell from the best are tried (Boltzmann)."""
        if not self.noisy:
            return q_values
        return q_values + self.trainer.random.gumbel(0, DOUBT * math.sqrt(2 * self.loss), q_values.shape)

    def settle(self, replay: Replay) -> None:
        """Before each update, with the replay that it draws from."""
        trainer, learner = self.trainer, self.trainer.learner
        if afresh := not (trainer.unit.learnt or learner.updated or trainer.updates):
            inputs = replay.sample(SAMPLE, trainer.random).inputs
            learner.assign(with_standard_inputs(inputs, learner.network.get_weights()))
        if self.noisy is None and not learner.imitation:
            varied = 2 * max(Counter(self.rewards).values(), default=0) < len(self.rewards)
            self.noisy, self.rewards = self.settings.suit_noise and varied and _shows_chance(replay), []
            self._suit(afresh)

    def _suit(self, afresh: bool) -> None:
        if not self.noisy:
            return
        trainer, first = self.trainer, self.settings.learning_rate
        trainer.learner.rule, trainer.replay.n_step, trainer.replay.forgets = TargetRule(double=True), 1, True
        if self.settings.dueling:
            trainer.learner.slow_advantages(ADVANTAGE_RATE, afresh)
        if (rate := trainer.learning_rate) and first:
            trainer.learning_rate = lambda step: rate(step) * min(1, rate(step) / first)

    def updated(self, loss: float) -> None:
        self.loss += 0.01 * (loss - self.loss)

    def get_state(self) -> dict[str, Any]:
        return {"adaptation": {"rewards": self.rewards, "noisy": self.noisy, "loss": self.loss}}

    def set_state(self, state: Mapping[str, Any]) -> None:
        vars(self).update({name: state["adaptation"][name] for name in ("rewards", "noisy", "loss")})
        self._suit(afresh=False)


def _shows_chance(replay: Replay) -> bool:
    """Whether one action in one state has had two outcomes."""
    n_step, replay.n_step = replay.n_step, 1
    batch = replay.transitions(
        np.concatenate([replay.cells(head)[:SAMPLE] for head in range(len(replay.sizes))])
    )
    replay.n_step = n_step
    causes = [batch.action, *batch.inputs.values()]
    return _distinct(*causes, batch.reward, *batch.next_inputs.values()) > _distinct(*causes)


def _distinct(*columns: np.ndarray) -> int:
    return len({b"".join(cell.tobytes() for cell in row) for row in zip(*columns, strict=True)})
