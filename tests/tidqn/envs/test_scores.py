"""A score is the environment's own reward, on episodes from its own start."""

import csv
import json

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.wrappers import ClipReward, MaxAndSkipObservation, TransformReward

import tidqn
from tidqn.envs.catalogue import make_single
from tidqn.envs.copies import Snapshot
from tidqn.envs.scores import LEARNING_REWARD
from tidqn.files import archive


class Toll(gymnasium.Env):
    """Eight steps at -2, whatever is played."""

    observation_space, action_space, toll = spaces.Box(0, 8, (1,)), spaces.Discrete(2), -2.0

    def reset(self, *, seed=None, options=None):
        self.time = 0
        return np.float32([0]), {}

    def step(self, action):
        self.time += 1
        return np.float32([self.time]), self.toll, self.time == 8, False, {}


class Bonus(gymnasium.Wrapper):
    def step(self, action):
        observation, reward, *rest = self.env.step(action)
        return observation, reward + self.env.time, *rest


class Objectives(Toll):
    toll = np.array([-2.0, 5.0])


gymnasium.register("Toll-v0", Toll)
gymnasium.register("BonusToll-v0", lambda: Bonus(Toll()))
HALVED = [{"gymnasium.wrappers.ClipReward": {"min_reward": -1, "max_reward": 1}}]


def column(path, name):
    with path.open() as file:
        return [float(row[name]) for row in csv.DictReader(file)]


@pytest.mark.parametrize(
    ("settings", "score", "learnt"),
    [
        ({"env": "Toll-v0", "wrappers": HALVED}, -2, -1),
        ({"env": "BonusToll-v0"}, -2, -1),
        ({"env": lambda: MaxAndSkipObservation(ClipReward(Toll(), -1, 1), 4)}, -8, -4),
        ({"env": lambda: ClipReward(TransformReward(Objectives(), sum), -1, 1)}, 3, 1),
    ],
)
def test_a_step_carries_the_score_and_the_wrappers_reward(settings, score, learnt):
    config = tidqn.configure(**settings)
    env = make_single(config.env, config.settings)
    env.reset(seed=0)
    for one in (Snapshot(env).copy(), env):
        _, reward, _, _, info = one.step(0)
        assert (reward, info[LEARNING_REWARD]) == (score, learnt)


class Late(tidqn.Plugin):
    """Begins every other episode two steps from its end, and stops the fourth after its first step."""

    start, count = None, 0

    @tidqn.hookimpl
    def keep_starts(self, moment, save):
        if moment.step.observation[0, 0] == 6:
            self.start = save(0)

    @tidqn.hookimpl
    def end_episodes(self, moment):
        return np.array([self.count == 4])

    @tidqn.hookimpl
    def choose_start(self, row):
        self.count += 1
        return self.start if self.count % 2 else None


@pytest.mark.usefixtures("undrawn")
def test_neither_a_wrapper_nor_a_part_of_an_episode_changes_a_runs_scores(tiny, tmp_path, capsys):
    config = tiny("Toll-v0", wrappers=HALVED, plugins=[Late], steps=60, envs=1, eval_every=60)
    run = tidqn.train(config, tmp_path / "run")
    assert "test score -16.0  score -16.0" in capsys.readouterr().out
    logged = zip(
        *(column(run / "episodes.csv", name) for name in ("practice", "stopped", "score")), strict=True
    )
    assert set(logged) == {(0, 0, -16), (1, 0, -4), (0, 1, -2)}
    assert archive.load(max(run.glob("checkpoints/replay-*")))["reward"].min() == -1

    tidqn.resume(run, 61, progress=False)
    recent = json.loads((run / "summary.json").read_text())["recent"]
    assert recent["score"] == -16 and 0.3 < recent["practice"] < 0.6
    player = tidqn.load_player(run)
    env = player.make_env()
    assert env.step(player.act(env.reset()[0]))[1] == -2
