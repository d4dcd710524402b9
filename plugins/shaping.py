"""Reward shaping from the task graph."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from pydantic import model_validator

from tidqn import AgentDesign, Context, Moment, Plugin, PluginSettings, hookimpl

_LEAST_LOSS = 0.01
"""What breaking a hard constraint loses while each reward has been 0. A large one would drown later ones."""


class ShapingSettings(PluginSettings):
    events: bool = True
    """Pay each task's reward when it is completed."""
    progress: bool = True
    """Pay the change in potential: gamma times the new, less the old."""
    prefer: bool = True
    """Pay for preferred actions."""
    constraints: bool = True
    """Charge the penalty of a broken constraint, and end the training episode at a hard one."""
    env_reward: bool = True
    """Keep the environment's own reward. Without it the agent learns from the graph alone."""

    @model_validator(mode="after")
    def _leaves_a_reward(self) -> Self:
        if not (self.events or self.progress or self.prefer or self.constraints or self.env_reward):
            raise ValueError("with every reward turned off, there is nothing to learn from.")
        return self


class Shaping(Plugin):
    """Adds the graph's event rewards, progress, preferred actions and penalties to the reward."""

    Settings = ShapingSettings
    needs = ("graph",)

    @hookimpl
    def setup(self, context: Context) -> None:
        graph = context.graph
        self._gamma = context.settings.gamma
        self._hard = np.array([constraint.hard for constraint in graph.constraints.values()], bool)
        self._ending = Ending(context) if self.settings.constraints and self._hard.any() else None
        self._prefers = graph.prefers
        self._payments = np.array([rule.reward for _, rule in graph.prefer_rules])

    @hookimpl
    def design_agent(self, design: AgentDesign) -> None:
        design.env_reward &= self.settings.env_reward
        design.potentials.add("progress")

    @hookimpl
    def end_episodes(self, moment: Moment) -> np.ndarray | None:
        return self._breaks(moment) if self._ending else None

    def _breaks(self, moment: Moment) -> np.ndarray:
        return (moment.graph.broken & self._hard).any(axis=1)

    @hookimpl
    def shape_reward(self, moment: Moment) -> Mapping[str, np.ndarray]:
        now, before, rewards = moment.graph, moment.before, {}
        if self.settings.events:
            rewards["events"] = now.rewards.sum(axis=1)
        if self.settings.progress:
            rewards["progress"] = (
                self._gamma * np.where(moment.terminal, 0.0, now.potential) - before.potential
            )
        if self.settings.prefer:
            taken = self._prefers.naming(moment.action, before.preferring, before.computed)
            rewards["prefer"] = (taken * self._payments).sum(axis=1)
        if self.settings.constraints:
            rewards["constraints"] = -now.penalties.sum(axis=1)
        if self._ending:
            # A potential moves the values of all actions alike.
            paid = sum((one for source, one in rewards.items() if source != "progress"), moment.reward)
            rewards["constraints"] -= self._ending.charge(moment, paid, self._breaks(moment))
        return rewards

    @hookimpl
    def get_state(self) -> Mapping[str, Any] | None:
        return {"largest": self._ending.largest, "dearest": self._ending.dearest} if self._ending else None

    @hookimpl
    def set_state(self, state: Mapping[str, Any]) -> None:
        if self._ending:
            self._ending.largest, self._ending.dearest = state["largest"], state["dearest"]


class Ending:
    """What breaking a hard constraint costs. It ends the episode, which would be a way out where steps cost,
    so its return is put below that of any way to go on, as far as the rewards so far can tell."""

    def __init__(self, context: Context) -> None:
        gamma, self._learns = context.settings.gamma, context.training
        # `wrap` may not know its learner's discount, and then it is NaN.
        self._horizon = 1 / (1 - gamma) if gamma < 1 else max(context.env.time_limit, 1000)
        self.largest = 0.0
        """The size of the largest reward."""
        self.dearest = 0.0
        """The highest cost of a step that did not end its episode, and so could come again and again."""

    def charge(self, moment: Moment, paid: np.ndarray, broken: np.ndarray) -> np.ndarray:
        if self._learns:
            kept = ~moment.step.first & ~broken
            self.largest = float(np.abs(paid[kept]).max(initial=self.largest))
            self.dearest = float((-paid[kept & ~moment.terminal]).max(initial=self.dearest))
        lowest = -self.dearest * self._horizon - self.largest
        return np.where(broken, np.maximum(paid - lowest + (self.largest or _LEAST_LOSS), 0.0), 0.0)
