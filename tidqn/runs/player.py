"""Playing a trained run, through the same pipeline that trained it."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tidqn.dqn.exploration import choose, epsilon_greedy
from tidqn.envs.interface import Step
from tidqn.envs.listed import make_step
from tidqn.errors import UserError
from tidqn.runs.folder import Run
from tidqn.teaching.pipeline import Percept, Pipeline

TEST_EPSILON = 0.01
"""Enough to free an agent that would repeat one action for ever."""


@dataclass(frozen=True)
class Decision:
    percept: Percept
    q_values: np.ndarray
    """[N, A], of the head in charge."""
    action: np.ndarray


class Actor:
    """A run's newest checkpoint, playing N environments at once. A row starts afresh at `step.first`."""

    def __init__(self, run: Run, size: int) -> None:
        self.pipeline = Pipeline(run.config, size, training=False, restored=True)
        state = run.checkpoints.read_newest(["steps", "inputs", "weights", "supervisor", "plugins"])
        self.trained_steps: int = state["steps"]
        self.pipeline.chain.set_state(state["plugins"])

        # Only now, so that a damaged run is refused at once.
        from tidqn.backend import compile_function, limit_threads, to_numpy
        from tidqn.dqn.network import QNetwork, architecture, build_q_model, build_supervisor

        limit_threads(1)
        self.network = QNetwork(build_q_model(self.pipeline, state["inputs"]))
        self.network.set_weights(state["weights"])
        jit = architecture(run.config.settings.network).jit
        q_values = compile_function(self.network.__call__, jit=jit)
        self._q_values = lambda inputs: to_numpy(q_values(inputs))
        if state["supervisor"] is not None:
            supervisor = QNetwork(build_supervisor(self.pipeline, state["inputs"]))
            supervisor.set_weights(state["supervisor"]["weights"])
            logits = compile_function(supervisor.model.__call__, jit=jit)
            self.pipeline.supervisor = lambda inputs: to_numpy(logits(inputs)).argmax(axis=1)

    def decide(self, step: Step, last_action: np.ndarray, epsilon: float, draws: np.ndarray) -> Decision:
        """`draws` is [N, 2], uniform in [0, 1), so that each game can have a generator of its own."""
        percept = self.pipeline.process(step, last_action)
        q_values = self._q_values(percept.inputs)[np.arange(len(draws)), percept.moment.head]
        policy = functools.partial(epsilon_greedy, epsilon=epsilon, draws=draws)
        action = choose(q_values, percept.mask, policy, self.pipeline.design.mask_by_product)
        return Decision(percept, q_values, action)


class Player:
    """Plays one environment that the user steps. Call `reset` before each episode."""

    q_values: np.ndarray | None = None
    """The Q-values behind the last action, before any mask."""

    def __init__(self, actor: Actor, epsilon: float) -> None:
        self.epsilon = epsilon
        self._actor = actor
        self._env = actor.pipeline.config.env
        self.reset(seed=0)

    def reset(self, seed: int | None = None) -> None:
        """With no seed, the generator of random actions goes on where it was."""
        if seed is not None:
            self._random = np.random.default_rng(seed)
        self._first = True
        self._action = np.zeros(1, int)

    def act(self, observation: Any, reward: float = 0.0, info: Mapping[str, Any] | None = None) -> int:
        """The action for what Gymnasium just gave. On Atari the observation is one RGB frame."""
        info = dict(info or {})
        if self._env.game is not None:
            info = {key: info[key] for key in info.keys() & {"lives"}}
        result = (observation, reward, False, False, info)
        step = make_step(self._env.observation_space, [result], np.array([self._first]))
        decision = self._actor.decide(step, self._action, self.epsilon, self._random.random((1, 2)))
        self._first, self._action, self.q_values = False, decision.action, decision.q_values[0]
        return int(decision.action[0]) + self._env.first_action


def load_player(run: str | Path, *, epsilon: float = TEST_EPSILON) -> Player:
    """A player from a run's folder or a shipped agent's name. `epsilon=0` makes it greedy."""
    if not 0 <= epsilon <= 1:
        raise UserError(f"epsilon is a chance, from 0 to 1, not {epsilon}.")
    return Player(Actor(Run.open(run), 1), epsilon)
