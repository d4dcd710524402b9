"""Option heads, chosen by the task graph."""

import operator
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import networkx as nx
import numpy as np
from pydantic import Field

from tidqn import AgentDesign, Context, Moment, Plugin, PluginSettings, Table, UserError, hookimpl
from tidqn.plugins.supervision import BayesianSupervisor


class OptionsSettings(PluginSettings):
    supervisor: Literal["graph", "learned", "bayesian"] = "graph"
    """learned: a classifier learns the graph's choice of head during training, and chooses in tests.
    bayesian: so does a Bayesian network, from the completion vector and `facts`."""
    facts: tuple[str, ...] = Field(default=(), exclude_if=operator.not_)
    """More variables for the Bayesian network: facts, conditions, or how much of a task is done."""


class Options(Plugin):
    """Gives each task its own head and replay on a shared torso; the eligible task of top priority acts."""

    Settings = OptionsSettings
    needs = ("graph",)

    @hookimpl
    def setup(self, context: Context) -> None:
        graph = context.graph
        self._names = graph.heads
        if len(self._names) < 2:
            raise UserError("Plugin 'options' needs a graph with at least two tasks, each with its own head.")
        tasks = list(graph.tasks.values())

        def rank(index: int) -> tuple[float, int]:
            """By priority; then the task with more tasks before or above it; then the order of the file."""
            earlier = nx.ancestors(graph.dag, tasks[index].name) & graph.tasks.keys()
            return -tasks[index].priority, -len(earlier)

        self._order = np.array(sorted(range(len(tasks)), key=rank))
        self._heads = np.array([self._names.index(tasks[index].head) for index in self._order])
        self._training, self._bayesian = context.training, None
        if self.settings.supervisor == "bayesian":
            self._bayesian = BayesianSupervisor(context, self.settings.facts)
        elif self.settings.facts:
            raise UserError("options.facts is for options.supervisor=bayesian.")

    @hookimpl
    def design_agent(self, design: AgentDesign) -> None:
        if design.heads:
            raise UserError("Plugin 'options' conflicts with another plugin that also defines option heads.")
        design.heads = self._names
        design.supervisor = self.settings.supervisor == "learned"

    @hookimpl
    def choose_head(self, moment: Moment) -> np.ndarray:
        if self._bayesian and not self._training and (chosen := self._bayesian.choose(moment)) is not None:
            return chosen
        eligible = moment.graph.eligible[:, self._order]
        # With no eligible task, the lowest in rank acts.
        eligible[:, -1] = True
        heads = self._heads[eligible.argmax(axis=1)]
        if self._bayesian and self._training:
            self._bayesian.watch(moment, heads)
        return heads

    @hookimpl
    def get_state(self) -> Mapping[str, Any] | None:
        return self._bayesian.get_state() if self._bayesian else None

    @hookimpl
    def set_state(self, state: Mapping[str, Any]) -> None:
        if self._bayesian:
            self._bayesian.set_state(state)

    @hookimpl
    def explain_tables(self) -> Sequence[Table] | None:
        return list(self._bayesian.tables()) if self._bayesian else None
