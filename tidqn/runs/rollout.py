"""The one loop that plays episodes outside training. Its callers gather their own statistics."""

import abc
import contextlib
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tidqn.dqn.exploration import explore, over
from tidqn.envs import statistics
from tidqn.envs.catalogue import make_batch, make_single
from tidqn.envs.interface import Environments
from tidqn.settings.schema import Settings
from tidqn.teaching.pipeline import Percept, Pipeline


@dataclass(frozen=True)
class Decision:
    percept: Percept
    q_values: np.ndarray
    """[N, A], of the head in charge. They are 0 for a policy that has none."""
    action: np.ndarray


@dataclass
class Policy(abc.ABC):
    """Acts in N environments at once, on what its pipeline makes of them. It needs no run and no Keras."""

    pipeline: Pipeline
    statistics: Any = None
    """Those of the normalising wrappers that it was trained under."""

    @abc.abstractmethod
    def choose(self, percept: Percept, epsilon: float, draws: np.ndarray) -> Decision:
        """`draws` is [N, 2], uniform in [0, 1), so that each episode can have a generator of its own."""

    def make_env(self, settings: Settings | None = None, **options: Any) -> Any:
        """One environment, with the policy's running statistics, which stay frozen."""
        config = self.pipeline.config
        env = make_single(config.env, settings or config.settings, **options)
        statistics.restore(env, self.statistics, frozen=True)
        return env


@dataclass
class RandomPolicy(Policy):
    """Plays at random, whatever epsilon is."""

    hold: float | np.ndarray = 0.0
    """Each row's chance to repeat its last action, which reaches places that dithering does not."""
    allowed: Callable[[Percept], np.ndarray] = lambda percept: percept.mask

    def choose(self, percept: Percept, epsilon: float, draws: np.ndarray) -> Decision:
        last, allowed = percept.moment.action, self.allowed(percept)
        held = (draws[:, 0] < self.hold) & allowed[np.arange(len(last)), last]
        action = np.where(held, last, explore(last, allowed, 1.0, draws))
        return Decision(percept, np.zeros(allowed.shape), action)


class AdvicePolicy(Policy):
    """The advice alone. Where there is none, it plays at random under the mask."""

    def choose(self, percept: Percept, epsilon: float, draws: np.ndarray) -> Decision:
        assert percept.advice is not None, "Its pipeline must take advice."
        random = explore(percept.advice, percept.mask, 1.0, draws)
        action = explore(over(random, percept.advice), percept.mask, epsilon, draws)
        return Decision(percept, np.zeros(percept.mask.shape), action)


def rollout(
    pipeline: Pipeline, envs: Environments, seeds: Sequence[Any], choose: Callable[[Percept], Decision]
) -> Generator[Decision, None, None]:
    """Yields each decision before it is played, without end. Closing the generator closes `envs`.

    An episode's last observation gets a decision too, which its environment ignores.
    """
    action, restart = np.zeros(envs.size, int), np.zeros(envs.size, bool)
    with contextlib.closing(envs):
        step = envs.reset(seeds)
        while True:
            decision = choose(pipeline.process(step, action))
            yield decision
            action = decision.action
            envs.send(action, restart)
            step = envs.recv()


def play_batch(policy: Policy, seed: Any, epsilon: float = 0.0) -> Generator[Decision, None, None]:
    """A rollout in the fastest batch of the policy's environment. One seed sets its episodes and draws."""
    pipeline, size, random = policy.pipeline, policy.pipeline.size, np.random.default_rng(seed)
    envs = make_batch(pipeline.config.env, pipeline.config.settings, size)
    for member in getattr(envs, "members", ()):
        statistics.restore(member, policy.statistics, frozen=True)
    seeds = random.integers(2**31 - 1, size=size).tolist()
    yield from rollout(
        pipeline, envs, seeds, lambda percept: policy.choose(percept, epsilon, random.random((size, 2)))
    )
