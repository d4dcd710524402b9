import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given, settings, strategies as st

import tidqn
from tidqn.teaching.images import shrink


def showing(space):
    return type("Shows", (gymnasium.Env,), {"observation_space": space, "action_space": spaces.Discrete(2)})


@pytest.mark.parametrize(
    ("space", "network", "frame_stack"),
    [
        (spaces.Box(0, 255, (2, 40, 40, 3), np.uint8), "nature", 1),
        (spaces.Box(0, 255, (8, 84, 84), np.uint8), "nature", 1),
        (spaces.Box(0, 255, (40, 40), np.float32), "nature", 2),
        (spaces.Box(-1, 1, (3, 96, 96), np.float32), "nature", 2),
        (spaces.Box(0, 255, (7, 7, 3), np.uint8), "grid", 1),
        (spaces.Box(0, 1, (10, 10, 4), bool), "grid", 1),
        (spaces.Box(0, 2, (3, 3), int), "mlp", 1),
        (spaces.Box(-1, 1, (5, 5), np.float32), "mlp", 1),
    ],
)
def test_the_network_suits_the_observation(space, network, frame_stack):
    chosen = tidqn.configure(env=showing(space)).settings
    assert (chosen.network, chosen.frame_stack) == (network, frame_stack)


@settings(max_examples=25)
@given(st.integers(32, 130), st.integers(32, 130), st.sampled_from([1, 3]), st.integers(1, 3))
def test_an_image_is_the_same_anywhere_in_a_batch_or_a_stack(height, width, channels, frames):
    stack = np.random.default_rng(0).integers(256, size=(frames, height, width, channels), dtype=np.uint8)
    alone = shrink(stack, spaces.Box(0, 255, stack.shape[1:], np.uint8), False)
    batch = shrink(np.stack([stack] * 9), spaces.Box(0, 255, stack.shape, np.uint8), False)
    # Averaging over areas may round either way.
    assert np.abs(batch.astype(int) - np.concatenate(alone, axis=2)).max() <= (min(height, width) >= 84)


def test_floats_are_scaled_by_their_bounds():
    images = np.float32([-1, 0, 1])[:, None, None] * np.ones((40, 40), np.float32)
    assert shrink(images, spaces.Box(-1, 1, (40, 40)), False)[:, 0, 0, 0].tolist() == [0, 128, 255]
    assert shrink(images > 0, spaces.Box(0, 1, (40, 40), bool), False)[:, 0, 0, 0].tolist() == [0, 0, 255]


class Orders(gymnasium.Env):
    """A grid shows one symbol, and the text says whether to name it or the other one."""

    observation_space = spaces.Dict(
        grid=spaces.Box(0, 255, (9, 9), np.uint8),
        order=spaces.Text(20, charset="abcdefghijklmnopqrstuvwxyz "),
    )
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.symbol, self.lie = self.np_random.integers(2, size=2)
        self.shown = {
            "grid": np.zeros((9, 9), np.uint8),
            "order": "tell a lie" if self.lie else "tell the truth",
        }
        self.shown["grid"][4, 8] = 5 + self.symbol
        return self.shown, {}

    def step(self, action):
        return self.shown, float(action == self.symbol ^ self.lie), True, False, {}


def test_a_grid_and_a_text_together_decide_the_action(tiny, tmp_path):
    run = tidqn.train(
        tiny(Orders, steps=1600, epsilon_steps=800, learning_rate=5e-3), tmp_path, progress=False
    )
    player, env = tidqn.load_player(run, epsilon=0, env=Orders), Orders()
    assert [env.step(player.act(env.reset(seed=seed)[0]))[1] for seed in range(12)] == [1] * 12
