"""`fit` on a batch: act in N environments, and learn while they step."""

from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv

from tidqn.agents.callbacks import Metrics
from tidqn.agents.own_processors import ProcessorCopies, first_action
from tidqn.agents.processor import PluginProcessor
from tidqn.envs.interface import Environments
from tidqn.envs.listed import ListedEnvironments
from tidqn.envs.vector import VectorEnvironments
from tidqn.errors import UserError
from tidqn.teaching.pipeline import Percept, Pipeline


def is_batch(env: Any) -> bool:
    return isinstance(env, VectorEnv | Environments | list | tuple)


def learns_beside(pipeline: Pipeline) -> bool:
    """Whether a run's last update of a step goes in a thread beside the pipeline, which uses only one core.

    A plugin that shares the network could notice that, so with one it does not.
    """
    config = pipeline.config
    return config.settings.cores > 1 and config.env.game is not None and not pipeline.shares_network


def _as_batch(env: Any, processor: Any) -> tuple[Environments, Any]:
    """With the action space of one environment, where its actions may not count from 0."""
    taught = isinstance(processor, PluginProcessor)
    if isinstance(env, VectorEnv) and taught:
        return VectorEnvironments(env, counted=True, masked=processor.pipeline.config.settings.env_mask), None
    if isinstance(env, VectorEnv):
        return VectorEnvironments(env), env.single_action_space
    if isinstance(env, Environments):
        return env, None
    if not env or len(set(map(id, env))) < len(env):
        raise UserError("A list of environments needs at least one, and each must be an object of its own.")
    members = [processor.adapt(one) if taught else one for one in env]
    return ListedEnvironments(members, members[0].observation_space), members[0].action_space


class Loop:
    def __init__(self, agent: Any, env: Any, time_limit: int | None) -> None:
        self._agent, self._processor = agent, agent.processor
        self._envs, action_space = _as_batch(env, agent.processor)
        self.size, self._first_action = self._envs.size, first_action(action_space, agent.processor)
        if not isinstance(agent.processor, PluginProcessor):
            heads = len(agent.model.outputs)
            self._processor = ProcessorCopies(agent.processor, self._envs, agent.nb_actions, heads)
        self._time_limit, self._ages = time_limit, np.zeros(self.size, int)
        self._metrics: Metrics = []

    def reset(self) -> Percept:
        unseeded: list[Any] = [None] * self.size
        return self._processor.process_batch(self._envs.reset(unseeded), np.zeros(self.size, int))

    def run(self, percept: Percept, total: int) -> Iterator[tuple[Percept, np.ndarray, Metrics]]:
        """From the initial states, yield each step with the rows that count towards `total`, and the metrics
        of its updates."""
        agent, parts = self._agent, self._agent.parts
        parts.observe(percept, np.zeros(self.size, int), ~percept.moment.step.first)
        with ThreadPoolExecutor(1, "tidqn-learner") as beside:
            while agent.step < total and not agent.stop_training:
                action = parts.act(percept)
                percept = self._limit_time(self._step(action, percept.stopped, beside))
                # An initial state took no action. The last step drops what it has beyond the total.
                counted = ~percept.moment.step.first
                if total - agent.step < self.size:
                    counted &= counted.cumsum() <= total - agent.step
                parts.observe(percept, action, counted)
                agent.step += int(np.count_nonzero(counted))
                if agent.step == total:
                    self._learn()
                metrics, self._metrics = self._metrics, []
                yield percept, counted, metrics

    def _step(self, action: np.ndarray, restart: np.ndarray, beside: Executor) -> Percept:
        """Either way the same updates come between two actions, so the number of cores changes no result."""
        sent, parts = self._processor.process_actions(action), self._agent.parts
        self._envs.send(sent + self._first_action if self._first_action else sent, restart)
        self._learn(leave=int(parts.overlaps))
        # Sampling holds the interpreter's lock, which the processor will need and the emulators do not.
        last = parts.trainer.draw_due() if parts.overlaps else None
        step = self._envs.recv()
        learning = last and beside.submit(parts.update, last)
        percept = self._processor.process_batch(step, action)
        if learning:
            self._metrics.append(learning.result())
        return percept

    def _limit_time(self, percept: Percept) -> Percept:
        if not self._time_limit:
            return percept
        self._ages = np.where(percept.moment.step.first, 0, self._ages + 1)
        return replace(percept, stopped=percept.stopped | (self._ages >= self._time_limit))

    def _learn(self, leave: int = 0) -> None:
        """Make the updates that are due, but for the last `leave`."""
        while batch := self._agent.parts.trainer.draw_due(leave):
            self._metrics.append(self._agent.parts.update(batch))
