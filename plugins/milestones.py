"""Rewards that are worked out from the order of the tasks."""

import functools
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import networkx as nx
import numpy as np
from pydantic import Field

from tidqn import AgentDesign, Context, Moment, Plugin, PluginSettings, UserError, hookimpl


class MilestonesSettings(PluginSettings):
    reward: Annotated[float, Field(gt=0)] = 1.0
    """What each step of the graph pays, in units of the environment's largest reward so far."""


class Milestones(Plugin):
    """Pays each fall in how much of the graph is left to do, so that no task pays twice."""

    Settings = MilestonesSettings
    needs = ("graph",)

    @classmethod
    def settings_for(cls, graph: Any) -> Mapping[str, Any]:
        return {"fade_hints": 0.5}

    @classmethod
    def obstacle(cls, context: Context) -> str | None:
        return None if context.graph.completable else "No task of the graph has a 'done'."

    @hookimpl
    def setup(self, context: Context) -> None:
        if obstacle := self.obstacle(context):
            raise UserError(f"Plugin 'milestones' has nothing to pay for. {obstacle}")
        self._work = Work(context.graph)

    @hookimpl
    def design_agent(self, design: AgentDesign) -> None:
        design.hints.add("milestones")

    @hookimpl
    def shape_reward(self, moment: Moment) -> Mapping[str, np.ndarray]:
        before, now = moment.before.stage, moment.graph.stage
        paid = np.zeros(len(now))
        for row in np.flatnonzero((now != before).any(axis=1) & ~moment.step.first):
            paid[row] = self._work.left(before[row]) - self._work.left(now[row])
        return {"milestones": self.settings.reward * paid}


class Work:
    """The goals of a graph are the tasks that no other waits for."""

    def __init__(self, graph: Any) -> None:
        self._graph = graph
        waits = graph.dag.edge_subgraph(
            (a, b)
            for a, b, kind in graph.dag.edges(data="kind")
            if kind != "holds" and {a, b} <= graph.tasks.keys()
        ).copy()
        waits.add_nodes_from(graph.tasks)
        for name, parts in graph.parts.items():
            # A sub-task may wait for what follows an earlier round of its parent.
            waits.add_edges_from([(part, name) for part in parts if not nx.has_path(waits, name, part)])
        self._order = list(nx.topological_sort(waits))
        self._goals = [name for name in self._order if not waits.out_degree(name)]

    def left(self, stage: Sequence[float]) -> int:
        """How many more times tasks must be done to reach every goal. Of alternatives, it takes the one
        that has the least before it."""
        graph = self._graph
        own = {
            name: round((1 - share) * graph.rounds[name]) if name in graph.completable else 0
            for name, share in zip(graph.tasks, stage, strict=True)
        }
        cost = functools.partial(_total, own)
        needed: dict[str, set[str]] = {}
        for name in self._order:
            needed[name] = set()
            if own[name] or name not in graph.completable:
                for group in graph.tasks[name].requirements:
                    ways = [needed[need.name] for need in group if need.name in own and not need.negated]
                    needed[name] |= min(ways, key=cost, default=set())
                needed[name].update([name], *(needed.get(part, ()) for part in graph.parts[name]))
        return cost(set().union(*(needed[name] for name in self._goals)))


def _total(costs: Mapping[str, int], names: set[str]) -> int:
    return sum(costs[name] for name in names)
