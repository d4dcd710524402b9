"""Playing a trained run, through the same pipeline that trained it."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from tidqn.dqn.exploration import choose, explore, greedy, over
from tidqn.envs import statistics
from tidqn.envs.actions import MASK_KEY, to_env
from tidqn.envs.adapted import mask_method, with_mask
from tidqn.envs.catalogue import make_gymnasium, make_single
from tidqn.envs.interface import Step
from tidqn.envs.scores import scored
from tidqn.envs.steps import make_step
from tidqn.errors import UserError
from tidqn.runs.folder import Run
from tidqn.runs.rollout import Decision, Policy
from tidqn.teaching.pipeline import Percept, Pipeline

TEST_EPSILON = 0.01
"""Enough to free an agent that would repeat one action for ever."""
PLAYING_STATE = ("steps", "inputs", "weights", "supervisor", "plugins", "environment?", "unit?", "follows?")
"""What it takes of a checkpoint to play."""


class Actor(Policy):
    """A run's checkpoint, playing N environments at once. A row starts afresh at `step.first`."""

    def __init__(self, run: Run, size: int, state: Mapping[str, Any] | None = None) -> None:
        """`state` is that of the newest checkpoint, unless it is given."""
        super().__init__(Pipeline(run.config, size, training=False, restored=True))
        state = state or run.checkpoints.read_newest(PLAYING_STATE)
        self.pipeline.chain.set_state(state["plugins"])

        # Only now, so that a damaged run is refused at once.
        from tidqn.backend import compile_function, limit_threads, to_numpy
        from tidqn.dqn.network import QNetwork, architecture, build_q_model, build_supervisor

        limit_threads(1)
        self.network = QNetwork(build_q_model(self.pipeline, state["inputs"]))
        jit = architecture(run.config.settings.network).jit
        q_values = compile_function(self.network.__call__, jit=jit)
        self._q_values = lambda inputs: to_numpy(q_values(inputs))
        self.supervisor: QNetwork | None = None
        if state["supervisor"] is not None:
            self.supervisor = QNetwork(build_supervisor(self.pipeline, state["inputs"]))
            logits = compile_function(self.supervisor.model.__call__, jit=jit)
            self.pipeline.supervisor = lambda inputs: to_numpy(logits(inputs)).argmax(axis=1)
        self.load(state)

    def load(self, state: Mapping[str, Any]) -> None:
        """Take the weights of another checkpoint of the run."""
        self.trained_steps: int = state["steps"]
        self.network.set_weights(state["weights"])
        if self.supervisor is not None:
            self.supervisor.set_weights(state["supervisor"]["weights"])
        self.unit: float = state.get("unit", {}).get("value", 1.0)
        """The one in which it learned. Its Q-values are in the rewards' own."""
        self.follows: bool = state.get("follows", False)
        """Whether it still plays its advice, where there is any."""
        environment = state.get("environment") or {}
        self.statistics = environment.get("statistics")
        self.pipeline.legal.seen = environment.get("masked", False)

    def choose(self, percept: Percept, epsilon: float, draws: np.ndarray) -> Decision:
        q_values = self._q_values(percept.inputs)[np.arange(len(draws)), percept.moment.head]
        action = choose(q_values, percept.mask, percept.allowed, greedy)
        action = over(action, percept.advice if self.follows else None)
        return Decision(percept, q_values, explore(action, percept.allowed, epsilon, draws))

    def decide(self, step: Step, last_action: np.ndarray, epsilon: float, draws: np.ndarray) -> Decision:
        """For a caller that steps the environments itself."""
        return self.choose(self.pipeline.process(step, last_action), epsilon, draws)


class Player:
    """Plays one environment that the user steps. Call `reset` before each episode."""

    q_values: np.ndarray | None = None
    """The Q-values behind the last action, before any mask."""

    def __init__(self, actor: Actor, epsilon: float) -> None:
        self.epsilon = epsilon
        self._actor = actor
        self._env = actor.pipeline.config.env
        self._made = False
        self._mask: Callable[[], Any] | None = None
        self.reset(seed=0)

    def reset(self, seed: int | None = None) -> None:
        """With no seed, the generator of random actions goes on where it was."""
        if seed is not None:
            self._random = np.random.default_rng(seed)
        self._first = True
        self._action = np.zeros(1, int)

    def make_env(self, **options: Any) -> Any:
        """The run's environment, with its wrappers, and their running statistics frozen as they were.

        It pays the score, whatever its wrappers pay.
        `options` go to `gymnasium.make` or the factory, as `render_mode` does.
        """
        settings, self._made = self._actor.pipeline.config.settings, True
        if self._env.game is not None:
            return make_single(self._env, settings, **options)
        env = make_gymnasium(self._env, settings, **options)
        statistics.restore(env, self._actor.statistics, frozen=True)
        self._mask = mask_method(env) if settings.env_mask else None
        return scored(env)

    def act(self, observation: Any, reward: float = 0.0, info: Mapping[str, Any] | None = None) -> Any:
        """The action for what Gymnasium just gave. On Atari the observation is one RGB frame."""
        # The statistics of a reward are single numbers.
        if not self._made and any(np.ndim(one["mean"]) for one in self._actor.statistics or ()):
            raise UserError(
                "This run was trained on normalised observations. Play it in player.make_env(), which has "
                "their statistics."
            )
        info = dict(info or {})
        if self._env.game is not None:
            info = {key: info[key] for key in info.keys() & {"lives"}}
        else:
            info = with_mask(info, info.get(MASK_KEY, self._mask and self._mask()))
        result = (observation, reward, False, False, info)
        step = make_step(self._env.observation_space, [result], np.array([self._first]))
        decision = self._actor.decide(step, self._action, self.epsilon, self._random.random((1, 2)))
        self._first, self._action, self.q_values = False, decision.action, decision.q_values[0]
        return to_env(self._env.action_space, int(decision.action[0]))


def load_player(
    run: str | Path,
    *,
    epsilon: float = TEST_EPSILON,
    checkpoint: str = "last",
    env: Any = None,
    plugins: Iterable[Any] = (),
    advice: Any = None,
) -> Player:
    """A player from a run's folder or a shipped agent's name. `epsilon=0` makes it greedy.

    `checkpoint` is `last` or `best`. `env`, `plugins` and `advice` are what Python gave the run.
    """
    if not 0 <= epsilon <= 1:
        raise UserError(f"epsilon is a chance, from 0 to 1, not {epsilon}.")
    stored = Run.open(run, env, plugins, advice)
    return Player(Actor(stored, 1, stored.checkpoints.read(checkpoint, PLAYING_STATE)), epsilon)
