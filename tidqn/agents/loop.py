"""`fit` on a batch: act in N environments, and learn while they step."""

from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv

from tidqn.agents import keras_rl
from tidqn.agents.callbacks import BatchCallback, EachEnvironment, Metrics
from tidqn.agents.engine import Engine
from tidqn.agents.memory import MemoryReplay
from tidqn.agents.own_processors import ProcessorCopies, first_action
from tidqn.agents.processor import PluginProcessor
from tidqn.backend import keras
from tidqn.envs.interface import Environments
from tidqn.envs.listed import ListedEnvironments
from tidqn.envs.vector import VectorEnvironments
from tidqn.errors import UserError
from tidqn.teaching.design import Batch
from tidqn.teaching.pipeline import Percept


def is_batch(env: Any) -> bool:
    return isinstance(env, VectorEnv | Environments | list | tuple)


def _as_batch(env: Any, processor: Any) -> tuple[Environments, Any]:
    """With the action space of one environment, where its actions may not count from 0."""
    taught = isinstance(processor, PluginProcessor)
    if isinstance(env, VectorEnv) and taught:
        return VectorEnvironments(
            env, counted=True, masked=processor._pipeline.config.settings.env_mask
        ), None
    if isinstance(env, VectorEnv):
        return VectorEnvironments(env), env.single_action_space
    if isinstance(env, Environments):
        return env, None
    if not env or len(set(map(id, env))) < len(env):
        raise UserError("A list of environments needs at least one, and each must be an object of its own.")
    members = [processor._adapt(one) if taught else one for one in env]
    return ListedEnvironments(members, members[0].observation_space), members[0].action_space


def fit_batch(
    agent: Engine, env: Any, nb_steps: int, callbacks: Any, verbose: int, log_interval: int, **options: Any
) -> Any:
    """Takes the arguments of keras-rl's `fit`, and returns its History."""
    envs, action_space = _as_batch(env, agent.processor)
    agent._prepare(envs.size, batched=True, training=True)
    agent.training, processor = True, agent.processor
    if not isinstance(processor, PluginProcessor):
        processor = ProcessorCopies(processor, envs, agent.nb_actions, len(agent.model.outputs))
    offset = first_action(action_space, agent.processor)
    loop = _Loop(agent, envs, processor, offset, options["nb_max_episode_steps"])
    initial = agent._begin_batch(envs, processor)

    given, history = list(callbacks or ()), keras.callbacks.History()
    if verbose:
        given += [
            keras_rl.TrainIntervalLogger(log_interval) if verbose == 1 else keras_rl.TrainEpisodeLogger()
        ]
    each = EachEnvironment([one for one in given if not isinstance(one, BatchCallback)], history, envs.size)
    listeners = [one for one in (*given, each) if isinstance(one, BatchCallback)]
    everyone = keras_rl.CallbackList([*given, each, history])
    everyone.set_model(agent)
    everyone._set_env(env)
    everyone.set_params({"nb_steps": nb_steps})
    agent._on_train_begin()
    everyone.on_train_begin()
    aborted = False
    try:
        for step in loop.run(initial, nb_steps):
            for listener in listeners:
                listener.on_batch_step(*step)
    except KeyboardInterrupt:
        aborted = True
    if isinstance(agent._replay, MemoryReplay):
        agent._replay.close()
    everyone.on_train_end(logs={"did_abort": aborted})
    agent._on_train_end()
    return history


class _Loop:
    def __init__(
        self, agent: Engine, envs: Environments, processor: Any, first_action: int, time_limit: int | None
    ) -> None:
        """`processor` is a `PluginProcessor` or `ProcessorCopies`."""
        self._agent, self._envs, self._processor = agent, envs, processor
        self._first_action, self._time_limit = first_action, time_limit
        self._ages = np.zeros(envs.size, int)
        self._metrics: Metrics = []

    def run(self, percept: Percept, total: int) -> Iterator[tuple[Percept, np.ndarray, Metrics]]:
        """From the initial states, yield each step with the rows that count towards `total`, and the metrics
        of its updates."""
        agent, rows = self._agent, np.arange(self._envs.size)
        inputs = self._remember(percept, np.zeros_like(rows), ~percept.moment.step.first)
        with ThreadPoolExecutor(1, "tidqn-learner") as beside:
            while agent.step < total and not agent.stop_training:
                q_values = agent._learner.q_values(inputs)[rows, percept.moment.head]
                action = agent._act(q_values, percept)
                percept = self._limit_time(self._step(action, percept.stopped, beside))
                # An initial state took no action. The last step drops what it has beyond the total.
                counted = ~percept.moment.step.first
                counted &= counted.cumsum() <= total - agent.step
                inputs = self._remember(percept, action, counted)
                agent.step += int(counted.sum())
                if agent.step == total:
                    self._learn()
                metrics, self._metrics = self._metrics, []
                yield percept, counted, metrics

    def _step(self, action: np.ndarray, restart: np.ndarray, beside: Executor) -> Percept:
        """Either way the same updates come between two actions, so the number of cores changes no result."""
        sent = self._processor._process_actions(action)
        self._envs.send(sent + self._first_action if self._first_action else sent, restart)
        self._learn(leave=int(self._agent._overlaps))
        # Sampling holds the interpreter's lock, which the processor will need and the emulators do not.
        last = self._draw() if self._agent._overlaps else None
        step = self._envs.recv()
        if last is None:
            return self._processor._process_batch(step, action)
        learning = beside.submit(self._update, last)
        percept = self._processor._process_batch(step, action)
        learning.result()
        return percept

    def _limit_time(self, percept: Percept) -> Percept:
        if not self._time_limit:
            return percept
        self._ages = np.where(percept.moment.step.first, 0, self._ages + 1)
        return replace(percept, stopped=percept.stopped | (self._ages >= self._time_limit))

    def _remember(self, percept: Percept, action: np.ndarray, counted: np.ndarray) -> Any:
        """Returns the network's input for the next action."""
        agent, moment = self._agent, percept.moment
        frame, inputs = percept.frame, percept.inputs
        if isinstance(agent._replay, MemoryReplay):
            frame = {"state": agent._replay.follow(percept, action, counted)}
            inputs = agent._network_inputs(frame["state"])
        outcome = {"action": action, "reward": percept.reward, "terminal": moment.terminal}
        outcome |= agent._notes(percept)
        agent._replay.add(frame, mask=percept.allowed, first=~counted, head=moment.head, **outcome)
        return inputs

    def _learn(self, leave: int = 0) -> None:
        """Make the updates that are due, but for the last `leave`."""
        while batch := self._draw(leave):
            self._update(batch)

    def _draw(self, leave: int = 0) -> Batch | None:
        agent = self._agent
        return agent._draw() if agent._learnt_to + (1 + leave) * agent.train_interval <= agent.step else None

    def _update(self, batch: Batch) -> None:
        agent = self._agent
        agent._learnt_to += agent.train_interval
        self._metrics.append(agent._update(batch, agent._learnt_to))
