import contextlib
import itertools

import gymnasium
import numpy as np
import pytest

from tidqn import configure
from tidqn.evaluation import games
from tidqn.evaluation.protocol import Protocol
from tidqn.runs.rollout import Decision, Policy, RandomPolicy, play_batch
from tidqn.teaching.pipeline import Pipeline


class Countdown(gymnasium.Env):
    """Pays each action's number, for as many steps as its seed decides."""

    observation_space = gymnasium.spaces.Discrete(10)
    action_space = gymnasium.spaces.Discrete(10)
    unclosed = 0

    def __init__(self):
        Countdown.unclosed += 1

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.left = int(self.np_random.integers(1, 10))
        return self.left, {}

    def step(self, action):
        self.left -= 1
        return self.left, float(action), self.left == 0, False, {}

    def close(self):
        Countdown.unclosed -= 1


class Echo(Policy):
    """A rule, with no run behind it."""

    def choose(self, percept, epsilon, draws):
        return Decision(percept, np.zeros(percept.mask.shape), percept.moment.step.observation.copy())


def pipeline(size, **settings):
    return Pipeline(configure(env=Countdown, env_workers=0, **settings), size, training=False)


def actions(policy, steps):
    with contextlib.closing(play_batch(policy, 0)) as decisions:
        return np.array([decision.action for decision in itertools.islice(decisions, steps)])


def test_a_policy_with_no_run_is_evaluated():
    policy, before = Echo(pipeline(3)), Countdown.unclosed
    played = list(games.play(policy, Protocol(), [(1, episode) for episode in range(8)]))
    assert sorted(game.episode for game in played) == list(range(8))
    for game in played:
        steps = game.measures["steps"]
        assert game.measures["score"] == steps * (steps + 1) / 2
    assert Countdown.unclosed == before


def test_a_rollout_that_is_left_early_closes_its_environments():
    policy, before = Echo(pipeline(3)), Countdown.unclosed
    actions(policy, 2)
    with contextlib.closing(games.play(policy, Protocol(), [(1, episode) for episode in range(8)])) as played:
        next(played)
    assert Countdown.unclosed == before


def test_random_play_holds_its_action_as_often_as_asked_and_keeps_to_the_mask():
    masked = pipeline(2, graph={"tasks": {"go": {"forbid": [0, 1, 2, 3, 4]}}}, plugins="masking")
    played = actions(RandomPolicy(masked, hold=np.array([0, 0.75])), 1000)
    assert set(played.flat) == {5, 6, 7, 8, 9}
    assert (played[1:] == played[:-1]).mean(axis=0) == pytest.approx([0.2, 0.8], abs=0.04)
