"""Option heads, chosen by the task graph."""

from typing import Literal

import networkx as nx
import numpy as np

from tidqn import AgentDesign, Context, Moment, Plugin, PluginSettings, UserError, hookimpl


class OptionsSettings(PluginSettings):
    supervisor: Literal["graph", "learned"] = "graph"
    """learned: a classifier learns the graph's choice of head during training, and chooses in tests."""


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

    @hookimpl
    def design_agent(self, design: AgentDesign) -> None:
        if design.heads:
            raise UserError("Plugin 'options' conflicts with another plugin that also defines option heads.")
        design.heads = self._names
        design.supervisor = self.settings.supervisor == "learned"

    @hookimpl
    def choose_head(self, moment: Moment) -> np.ndarray:
        eligible = moment.graph.eligible[:, self._order]
        # With no eligible task, the lowest in rank acts.
        eligible[:, -1] = True
        return self._heads[eligible.argmax(axis=1)]
