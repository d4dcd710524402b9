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
FULL_PACE, SLOWEST = 5000, 0.05
"""Under noise, the advantages move more slowly than the state's value, and so average over more steps. Over a
run they move as far as in this many steps at its pace, and they keep at least this share of that pace."""
DOUBT = 0.07
"""Under noise, the temperature of exploration as a share of the typical error in a target."""


@dataclass
class Adaptation:
    settings: Settings
    trainer: Trainer
    has_hard_constraints: bool = False
    """Then some actions are far worse than others, and slow advantages would never come to say so."""
    first_steps: list[list[float]] = field(default_factory=list)
    """For each: a digest of the inputs, the action, the environment's reward, and a digest of the next."""
    noisy: bool | None = None
    """None until the first update from reward."""
    loss: float = 0.0
    """Its running mean."""
    _seen: list[int] = field(default_factory=list)

    def observe(self, percept: Percept, reward: np.ndarray, counted: np.ndarray) -> None:
        """`reward` is what the agent learns from, but for hints."""
        if not self.trainer.learner.imitation:  # A student counts in its teacher's unit.
            # What breaking a hard constraint is charged is far from a typical reward.
            self.trainer.follow(np.where(counted & ~percept.stopped, reward, 0))
        if self.noisy is None and len(self.first_steps) < SAMPLE:
            before, self._seen, moment = self._seen, percept.digests, percept.moment
            self.first_steps += [
                [before[row], int(moment.action[row]), float(moment.step.reward[row]), self._seen[row]]
                for row in np.flatnonzero(counted)
            ]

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
            self.noisy, self.first_steps = self.settings.suit_noise and _is_noisy(self.first_steps), []
            self._suit(afresh)

    def _suit(self, afresh: bool) -> None:
        if not self.noisy:
            return
        trainer, first = self.trainer, self.settings.learning_rate
        trainer.learner.rule, trainer.replay.n_step, trainer.replay.forgets = TargetRule(double=True), 1, True
        if self.settings.dueling and not self.has_hard_constraints:
            pace = np.clip(FULL_PACE / (self.settings.decay_steps or 1), SLOWEST, 1)
            trainer.learner.slow_advantages(float(pace), afresh)
        if (rate := trainer.learning_rate) and first:
            trainer.learning_rate = lambda step: rate(step) * min(1, rate(step) / first)

    def updated(self, loss: float) -> None:
        self.loss += 0.01 * (loss - self.loss)

    def get_state(self) -> dict[str, Any]:
        return {"adaptation": {"first_steps": self.first_steps, "noisy": self.noisy, "loss": self.loss}}

    def set_state(self, state: Mapping[str, Any]) -> None:
        vars(self).update({name: state["adaptation"][name] for name in ("first_steps", "noisy", "loss")})
        self._suit(afresh=False)


def _is_noisy(steps: list[list[float]]) -> bool:
    """No one reward makes up half of the steps, and one action in one state has had two outcomes."""
    commonest = max(Counter(reward for _, _, reward, _ in steps).values(), default=0)
    return 2 * commonest < len(steps) and len(set(map(tuple, steps))) > len({tuple(one[:2]) for one in steps})
