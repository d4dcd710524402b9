import gymnasium
import numpy as np
import pytest
import yaml

from tidqn import UserError, configure
from tidqn.envs.catalogue import make_batch, make_single
from tidqn.envs.listed import ListedEnvironments
from tidqn.teaching.config import read_stored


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
        assert (fast.observation == slow.observation)[~fast.terminated].all(), time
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


@pytest.mark.parametrize(
    ("env", "options"),
    [
        (
            "ALE/Breakout-v5",
            {"obs_type": "ram", "mode": 4, "difficulty": 1, "repeat_action_probability": 0.0},
        ),
        ("PongNoFrameskip-v4", {"full_action_space": True}),
        ("Seaquest-v4", {"frameskip": 3, "obs_type": "grayscale"}),
    ],
)
def test_an_atari_id_and_its_options_mean_what_they_do_in_gymnasium(env, options):
    config, real = configure(env=env, env_options=options), gymnasium.make(env, **options)
    assert (config.env.observation_space, config.env.action_space) == (
        real.observation_space,
        real.action_space,
    )
    assert (config.settings.sticky_actions, list(config.plugins)) == (0, [])
    envs, random = make_batch(config.env, config.settings, 1), np.random.default_rng(0)
    envs.reset([0]), real.reset(seed=0)
    for action in random.integers(real.action_space.n, size=150):
        envs.send(np.array([action]), np.array([False]))
        assert (envs.recv().observation[0] == real.step(action)[0]).all()


def test_a_random_frame_skip_and_no_op_starts():
    config = configure(env="Pong-v4", noop_max=30)
    game, frames, starts = make_single(config.env, config.settings), [], set()
    for _ in range(8):
        game.reset()
        starts.add(game.ale.getEpisodeFrameNumber())
    for _ in range(30):
        game.step(0)
        frames.append(game.ale.getEpisodeFrameNumber())
    assert set(np.diff(frames)) == {2, 3, 4}
    assert len(starts) > 4 and max(starts) <= 30


def test_both_emulators_pool_the_last_two_frames():
    config = configure(env="ALE/Asterix-v5", max_pool=True, sticky_actions=0)
    fast, slow = make_batch(config.env, config.settings, 1), make_single(config.env, config.settings)
    real = gymnasium.make("ALE/Asterix-v5", frameskip=1, repeat_action_probability=0)
    fast.reset([0]), slow.reset(seed=0), real.reset(seed=0)
    for _ in range(60):
        *_, before, last = [real.step(2)[0] for _ in range(4)]
        fast.send(np.array([2]), np.array([False]))
        assert (fast.recv().observation[0] == np.maximum(before, last)).all()
        assert (slow.step(2)[0] == np.maximum(before, last)).all()
    assert (before != last).any()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"env_options": {"mode": 99}}, "has no mode 99"),
        ({"env_options": {"frame_skip": 2}}, "Did you mean 'frameskip'"),
        ({"env_options": {"continuous": True}}, "continuous cannot be True"),
        ({"env_options": {"repeat_action_probability": 0.1}, "sticky_actions": 0.2}, "differ"),
        ({"env": "CartPole-v1", "max_pool": True}, "for Atari games"),
    ],
)
def test_an_atari_option_that_cannot_be_met_is_refused(settings, cause):
    with pytest.raises(UserError, match=cause):
        configure(**settings)


def test_a_stored_run_is_played_as_it_was_trained_whatever_its_id(tmp_path):
    stored = yaml.safe_load(configure(env="ALE/Pong-v5").to_yaml()) | {"env": "PongNoFrameskip-v4"}
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(stored))
    for config in (read_stored(tmp_path / "config.yaml"), configure(config=tmp_path / "config.yaml")):
        game = make_single(config.env, config.settings)
        game.reset(), game.step(0)
        assert (game.ale.getEpisodeFrameNumber(), game.ale.getFloat("repeat_action_probability")) == (4, 0.25)
