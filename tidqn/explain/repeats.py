"""For `graph check`: the rewards of a graph that an agent could collect over and over."""

from collections.abc import Iterator

import numpy as np

from tidqn.envs.interface import Step
from tidqn.graph.nodes import Task, TaskGraph
from tidqn.graph.tracker import GraphState

_MEND = "If it should pay once in an episode, add 'once: true'."
_EARNED = {"reward", "score", "terminated"}
"""A task that reads one of these follows the environment's own rewards or endings."""


class Repeats:
    """Judges by play where it has seen a task paid, and else by the file."""

    def __init__(self, graph: TaskGraph, size: int = 1) -> None:
        self._graph = graph
        self._streak = np.zeros((size, len(graph.tasks)), int)
        """Payments since the episode began or its score last rose."""
        self._longest, self._earned = np.zeros((2, len(graph.tasks)), int)

    def add(self, step: Step, state: GraphState) -> None:
        paid, earned = state.rewards > 0, ((step.reward > 0) | step.terminated)[:, None]
        self._streak = np.where(earned | step.first[:, None], 0, self._streak + paid)
        self._longest = np.maximum(self._longest, self._streak.max(axis=0))
        self._earned += (paid & earned).sum(axis=0)

    def warnings(self) -> Iterator[str]:
        for column, task in enumerate(self._graph.tasks.values()):
            start = f"{task.where}: the reward of task '{task.name}'"
            if self._longest[column] > 1:
                times = self._longest[column]
                yield f"{start} can be farmed: it was paid {times:,} times with no gain in score. {_MEND}"
            elif not self._earned[column] and self._may_repeat(task):
                yield f"{start} can be farmed, if its 'done' can turn true again at no cost. {_MEND}"

    def _may_repeat(self, task: Task) -> bool:
        if task.reward is None or task.reward.text.startswith("-") or task.reward.text == "0":
            return False
        above: Task | None = task
        while above is not None:
            if above.once:
                return False
            above = self._graph.tasks.get(above.parent or "")
        return task.done is None or not self._reads(task.done.names) & _EARNED

    def _reads(self, names: frozenset[str] | set[str]) -> set[str]:
        """With all that those facts and conditions read in turn."""
        found, left = set[str](), list(names)
        while left:
            if (name := left.pop()) not in found:
                found.add(name)
                left += self._graph.definitions[name].names if name in self._graph.definitions else ()
        return found
