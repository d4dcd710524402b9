"""Splits a plugin's reward among the graph's tasks, by asking what it would have paid without them."""

from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from tidqn.graph.nodes import TaskGraph
from tidqn.teaching.chain import PluginChain
from tidqn.teaching.hooks import Moment
from tidqn.teaching.pipeline import Percept


class ShareLog:
    def __init__(self, graph: TaskGraph, from_graph: Collection[str]) -> None:
        """`from_graph` names the plugins that work from the graph."""
        self._from_graph, self._tasks, self._moments = from_graph, len(graph.tasks), 0
        self._paying: dict[int, Moment] = {}
        self._observation = None

    def add(self, percept: Percept) -> None:
        moment = percept.moment
        sources = (source for plugin in self._from_graph for source in percept.rewards.get(plugin, ()))
        if any(percept.shaping[source].any() for source in sources):
            # Observations are too large to keep. A reward that reads them will not come out the same again.
            if not self._paying:
                self._observation = moment.step.observation
            step = replace(moment.step, observation=self._observation)
            self._paying[self._moments] = replace(moment, step=step)
        self._moments += 1

    def split(self, chain: PluginChain, source: str, paid: np.ndarray) -> np.ndarray:
        """[T, tasks]: what each task adds to a source, as they are let in one after another. It is all 0 if
        the source does not pay the same again. It asks the plugins, so the games must be over."""
        shares = np.zeros((self._moments, self._tasks))
        for time in np.flatnonzero(paid).tolist():
            moment = self._paying[time]
            now, before = moment.graph, moment.before
            # Backwards, so that a sub-task comes before the task that it completes.
            involved = np.flatnonzero(now.eligible | before.eligible | (now.stage != before.stage))[::-1]
            amounts = [_ask(chain, one, source) for one in _letting_in(moment, involved)]
            if abs(amounts[-1] - paid[time]) > 1e-6 * abs(paid[time]):
                return np.zeros_like(shares)
            shares[time, involved] = np.diff(amounts)
        return shares


def _ask(chain: PluginChain, moment: Moment, source: str) -> float:
    answers = chain.call("shape_reward", moment=moment).values()
    return sum(float(rewards[source][0]) for rewards in answers if source in rewards)


def _letting_in(moment: Moment, tasks: np.ndarray) -> Iterator[Moment]:
    """The moment with all of these tasks idle, then with all but the first, and at last as it was."""
    now, before = moment.graph, moment.before
    for count in range(len(tasks)):
        idle = np.zeros_like(now.eligible)
        idle[:, tasks[count:]] = True
        stilled = {name: getattr(now, name) * ~idle for name in ("eligible", "completed", "rewards")}
        for name in ("achieved", "stage"):
            stilled[name] = np.where(idle, getattr(before, name), getattr(now, name))
        yield replace(
            moment, graph=replace(now, **stilled), before=replace(before, eligible=before.eligible & ~idle)
        )
    yield moment
