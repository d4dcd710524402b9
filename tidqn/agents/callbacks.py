"""Callbacks of `fit` on a batch."""

import itertools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tidqn.agents import keras_rl
from tidqn.agents.memory import observation_of
from tidqn.backend import keras
from tidqn.teaching.pipeline import Percept

Metrics = list[list[float]]
"""For each update, the loss, each of `compile`'s metrics, and the mean best Q."""


class BatchCallback(keras_rl.callbacks.Callback):
    """Hears of a step of all environments at once, in place of each one's steps and episodes."""

    def on_batch_step(self, percept: Percept, counted: np.ndarray, metrics: Metrics) -> None:
        """`counted` is true in the rows that took an action, and that `self.model.step` now includes."""


class BatchCallbacks(keras_rl.CallbackList):
    """The callbacks that `fit` was given, with keras-rl's logger and a History."""

    def __init__(self, agent: Any, size: int, options: Mapping[str, Any]) -> None:
        given, self.history = list(options["callbacks"] or ()), keras.callbacks.History()
        if options["verbose"] == 1:
            given.append(keras_rl.callbacks.TrainIntervalLogger(options["log_interval"]))
        elif options["verbose"]:
            given.append(keras_rl.callbacks.TrainEpisodeLogger())
        each = EachEnvironment(
            [one for one in given if not isinstance(one, BatchCallback)], self.history, size
        )
        self.listeners = [one for one in (*given, each) if isinstance(one, BatchCallback)]
        super().__init__([*given, each, self.history])
        self.set_model(agent)
        self._set_env(options["env"])
        self.set_params({"nb_steps": options["nb_steps"]})


class EachEnvironment(BatchCallback):
    """Tells other callbacks what keras-rl's own loop would. Episodes are numbered as they begin."""

    def __init__(self, callbacks: Sequence[Any], history: Any, size: int) -> None:
        self._stepwise = keras_rl.CallbackList(list(callbacks))
        self._all = keras_rl.CallbackList([*callbacks, history])
        self._numbers = itertools.count()
        self._episodes, self._steps = np.zeros((2, size), int)
        self._rewards = np.zeros(size)

    def on_batch_step(self, percept: Percept, counted: np.ndarray, metrics: Metrics) -> None:
        for row in (counted & (self._steps == 0)).nonzero()[0]:
            self._episodes[row] = episode = next(self._numbers)
            self._all.on_episode_begin(episode, {})
        if self._stepwise.callbacks:
            self._tell_steps(percept, np.flatnonzero(counted).tolist(), metrics)
        self._steps += counted
        self._rewards += percept.reward * counted
        for row in (counted & percept.ended).nonzero()[0]:
            logs = {"episode_reward": float(self._rewards[row]), "nb_episode_steps": int(self._steps[row])}
            self._all.on_episode_end(int(self._episodes[row]), logs | {"nb_steps": self.model.step})
            self._steps[row] = self._rewards[row] = 0

    def _tell_steps(self, percept: Percept, rows: list[int], metrics: Metrics) -> None:
        agent, callbacks, moment, rewards = self.model, self._stepwise, percept.moment, percept.reward
        numbers = {k: v for k, v in moment.step.info.items() if np.ndim(v) == 1 and v.dtype.kind != "U"}
        agent.step -= len(rows)
        for row, measures in zip(rows, itertools.chain(metrics, itertools.repeat(None)), strict=False):
            step, action = int(self._steps[row]), int(moment.action[row])
            info = {key: float(value[row]) for key, value in numbers.items()}
            logs = {
                "action": action,
                "observation": observation_of(percept, row),
                "reward": float(rewards[row]),
            }
            logs |= {"metrics": agent.step_metrics(measures), "episode": int(self._episodes[row])}
            callbacks.on_step_begin(step, {})
            callbacks.on_action_begin(action, {})
            callbacks.on_action_end(action, {})
            callbacks.on_step_end(step, logs | {"info": defaultdict(float, info)})
            agent.step += 1


class Halt(keras_rl.callbacks.Callback):
    """Makes keras-rl's own loop obey `stop_training`, which Keras's EarlyStopping sets."""

    def on_step_begin(self, step: int, logs: Any = None) -> None:
        if self.model.stop_training:
            raise KeyboardInterrupt
