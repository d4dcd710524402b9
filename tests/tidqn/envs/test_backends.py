import gymnasium
import numpy as np

from tidqn import configure
from tidqn.envs.catalogue import make_batch, make_single
from tidqn.envs.listed import ListedEnvironments


def test_the_vector_emulator_and_single_ones_play_the_same_games():
    config = configure(max_episode_steps=600)
    singles = [make_single(config.env, config.settings) for _ in range(2)]
    backends = [
        make_batch(config.env, config.settings, 2),
        ListedEnvironments(singles, config.env.observation_space),
    ]
    fast, slow = (backend.reset([6, 7]) for backend in backends)
    random, seen = np.random.default_rng(0), set()
    for time in range(800):
        for name in ("reward", "terminated", "truncated", "first"):
            assert getattr(fast, name).tolist() == getattr(slow, name).tolist()
            seen |= {name} if time and getattr(fast, name).any() else set()
        assert fast.info["lives"].tolist() == slow.info["lives"].tolist()
        # The vector emulator does not draw a game's very last frame.
        assert (fast.observation == slow.observation)[~(fast.terminated | fast.truncated)].all(), time
        # The second player idles, so that the time limit ends its game.
        actions = np.array([random.integers(18), 0])
        for backend in backends:
            backend.send(actions, np.array([False, time == 50]))
        fast, slow = (backend.recv() for backend in backends)
    assert seen == {"reward", "terminated", "truncated", "first"}


def test_an_ending_is_shown_once_and_then_an_opening(tiny):
    config = tiny()
    envs = make_batch(config.env, config.settings, 1)
    steps = [envs.reset([0])]
    for _ in range(6):
        envs.send(np.array([1]), np.array([False]))
        steps.append(envs.recv())
    assert [step.observation[0] for step in steps] == [0, 1, 2, 3, 4, 0, 1]
    assert [step.first[0] for step in steps] == [1, 0, 0, 0, 0, 1, 0]
    assert [step.terminated[0] for step in steps] == [0, 0, 0, 0, 1, 0, 0]


def test_actions_that_start_below_zero(tiny):
    def make():
        shifted = gymnasium.spaces.Discrete(2, start=-1)
        return gymnasium.wrappers.TransformAction(
            gymnasium.make("Corridor-v0"), lambda action: action + 1, shifted
        )

    gymnasium.register("Shifted-v0", make)
    config = tiny("Shifted-v0")
    env = make_single(config.env, config.settings)
    env.reset()
    assert [env.step(action)[0] for action in (1, 1, 0)] == [1, 2, 1]
