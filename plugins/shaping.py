"""Reward shaping from the task graph."""

from collections.abc import Mapping
from typing import Self

import numpy as np
from pydantic import model_validator

from tidqn import AgentDesign, Context, Moment, Plugin, PluginSettings, hookimpl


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
        self._payments = np.zeros((len(context.env.action_names), len(graph.prefer_rules)))
        for column, (_, rule) in enumerate(graph.prefer_rules):
            self._payments[list(rule.actions), column] = rule.reward

    @hookimpl
    def design_agent(self, design: AgentDesign) -> None:
        design.env_reward &= self.settings.env_reward

    @hookimpl
    def end_episodes(self, moment: Moment) -> np.ndarray | None:
        return (moment.graph.broken & self._hard).any(axis=1) if self.settings.constraints else None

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
            # A graph for continuous actions has no rules, and its actions index nothing.
            payments = self._payments[moment.action] if self._payments.size else 0.0
            rewards["prefer"] = (before.preferring * payments).sum(axis=1)
        if self.settings.constraints:
            rewards["constraints"] = -now.penalties.sum(axis=1)
        return rewards
