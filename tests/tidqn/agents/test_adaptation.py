"""The learner follows the size of the rewards, their noise, and the size of its inputs."""

import gymnasium
import numpy as np
import pytest
from hypothesis import given, strategies as st

import tidqn
from tidqn.dqn.network import with_standard_inputs
from tidqn.dqn.units import RewardUnit
from tidqn.runs.folder import Run

pytestmark = pytest.mark.usefixtures("undrawn")


class Coins(gymnasium.Env):
    """One step. Action 1 pays 3 and action 0 pays 1, times `scale`, give or take `noise`."""

    observation_space, action_space = gymnasium.spaces.Discrete(1), gymnasium.spaces.Discrete(2)

    def __init__(self, scale=1.0, noise=0.0):
        self.scale, self.noise = scale, noise

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return 0, self.scale * (1 + 2 * action + self.np_random.normal(0, self.noise)), True, False, {}


gymnasium.register("Coins-v0", Coins)


def learnt(run):
    player = tidqn.load_player(run)
    player.act(0)
    return player.q_values, Run(run).checkpoints.read_newest(["adaptation"])["adaptation"]["noisy"]


def test_the_size_of_the_rewards_changes_nothing_but_the_size_of_the_values(tiny, tmp_path):
    found = []
    for scale in (2**-7, 2**7):
        config = tiny("Coins-v0", env_options={"scale": scale, "noise": 1}, steps=600, learning_rate=0.03)
        run = tidqn.resume(tidqn.train(config, tmp_path / str(scale), progress=False), 700, progress=False)
        values, noisy = learnt(run)
        found.append(values / scale)
        assert noisy
    np.testing.assert_array_equal(*found)
    assert found[0] == pytest.approx([1, 3], abs=0.4)


def test_with_no_chance_or_with_targets_of_the_users_own_the_learner_stays(tiny, tmp_path):
    assert learnt(tidqn.train(tiny("Coins-v0"), tmp_path, progress=False))[1] is False
    assert [tiny("Coins-v0", **given).settings.suit_noise for given in ({}, {"n_step": 2})] == [True, False]


def test_what_a_broken_constraint_is_charged_is_no_sign_of_chance(tiny, tmp_path):
    class Ladder(gymnasium.Env):
        """Each rung costs more than the last, and so does each fall."""

        observation_space, action_space = gymnasium.spaces.Discrete(9), gymnasium.spaces.Discrete(2)

        def reset(self, *, seed=None, options=None):
            self.rung = 1
            return 1, {}

        def step(self, action):
            cost, self.rung = self.rung + action / 2, (self.rung + 1) * int(action)
            return self.rung, -cost, self.rung == 8, False, {}

    graph = "tasks: {climb: {}}\nconstraints: {fall: {never: obs == 0, hard: true}}"
    run = tidqn.train(tiny(Ladder, graph=graph, variant="taught"), tmp_path / "run", progress=False)
    assert Run(run).checkpoints.read_newest(["adaptation"])["adaptation"]["noisy"] is False


@given(st.floats(1e-6, 1e6), st.integers(1, 1000), st.floats(0, 0.1))
def test_a_rare_prize_is_never_far_above_the_unit_nor_below_it(prize, rarity, cost):
    unit, rewards = RewardUnit(), np.full(rarity, -cost * prize / rarity)
    rewards[0] = prize
    for _ in range(100):
        unit.observe(rewards)
    assert 0.4 < prize / unit.value < 12


def test_a_few_prizes_move_the_unit_only_if_they_are_far_from_it():
    near, far = RewardUnit(), RewardUnit()
    for prize in (0.18, 0.85, 0.11, 0.5):
        near.observe(np.array([prize]))
        far.observe(np.array([prize * 128]))
        assert near.value == 1 and far.value >= 32


def test_a_change_of_unit_keeps_the_values_that_were_learned():
    unit = RewardUnit(learnt=True)
    assert (unit.observe(np.zeros(3)), unit.observe(np.array([0, -16.0])), unit.value) == (1, 1 / 16, 16)


def test_large_inputs_are_centred_and_scaled_and_small_ones_left():
    seen = np.random.default_rng(0).normal([50, 0.5], [10, 0.1], (500, 1, 2)).astype(np.float32)
    weights = {"dense1/kernel": np.eye(2, dtype=np.float32), "dense1/bias": np.zeros(2, np.float32)}
    kernel, bias = with_standard_inputs({"observation": seen}, weights).values()
    large, small = (seen[:, 0] @ kernel + bias).T
    assert (large.mean(), large.std()) == pytest.approx((0, 1), abs=1e-4)
    np.testing.assert_array_equal(small, seen[:, 0, 1])
