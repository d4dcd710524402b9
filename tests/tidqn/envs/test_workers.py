"""Workers give what one process gives, and end with their batch."""

import contextlib
import os
import random
import signal
import time

import gymnasium
import numpy as np
import psutil
import pytest
from gymnasium import spaces

import tidqn
from tidqn import UserError
from tidqn.envs import workers
from tidqn.envs.catalogue import make_batch
from tidqn.runs import preflight

SHARED, PARENT, GO = np.random.default_rng(7), os.getpid(), np.zeros(5, int)


class Dice(gymnasium.Env):
    observation_space, action_space = spaces.Discrete(6), spaces.Discrete(2)

    def __init__(self, way="own"):
        self.way = way

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {"process": os.getpid(), "unpicklable": lambda: None}

    def step(self, action):
        time.sleep(60 if self.way == "stuck" and os.getpid() != PARENT else 0.001)
        source = {"global": random, "shared": SHARED, "entropy": random.SystemRandom()}.get(self.way)
        side = int(self.np_random.integers(6))
        return side, (source or self.np_random).random(), side == 0, False, {}


def configure(way="own", **settings):
    return tidqn.configure(env=Dice, env_options={"way": way}, **{"env_workers": 2} | settings)


def batch(config):
    return contextlib.closing(make_batch(config.env, config.settings, 5))


@pytest.mark.parametrize("way", ["own", "global"])
def test_workers_give_the_same_result_and_are_used_only_on_request(way):
    played = []
    for config in (configure(way, env_workers=None, threads=2), configure(way)):
        preflight.check(config)
        with batch(config) as envs:
            steps = [envs.reset(range(5))]
            for number in range(12):
                envs.send(GO, np.arange(5) == number)
                steps.append(envs.recv())
        assert len(set(steps[0].info["process"]) - {PARENT}) == (config.settings.env_workers or 0)
        played.append([(step.observation, step.reward, step.first, step.terminated) for step in steps])
    np.testing.assert_equal(*played)


def test_what_workers_would_change_is_refused(monkeypatch):
    preflight.check(configure("entropy"))
    with pytest.raises(UserError, match="share state"):
        preflight.check(configure("shared"))
    with pytest.raises(UserError, match="share their statistics"):
        preflight.check(configure(wrappers=["gymnasium.wrappers.NormalizeReward"]))
    monkeypatch.setattr(workers, "PATIENCE_SECONDS", 0.1)
    with pytest.raises(UserError, match="hangs in a forked process"):
        preflight.check(configure("stuck"))


def test_a_dead_worker_is_named_and_a_stuck_one_ends_with_its_batch():
    with batch(configure("stuck")) as envs:
        stuck, *_, dead = map(int, envs.reset(range(5)).info["process"])
        os.kill(dead, signal.SIGKILL)
        envs.send(GO, np.zeros(5, bool))
        with pytest.raises(UserError, match=f"worker {dead} ended with signal 9"):
            envs.recv()
    assert not psutil.pid_exists(stuck)
