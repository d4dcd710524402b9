import cv2
import numpy as np
import pytest
from gymnasium import spaces

from tidqn.envs.interface import EnvSpec
from tidqn.envs.steps import stack_observations
from tidqn.teaching.observations import FrameStack, make_encoder


def encode(space, observations, observe="vector", game=None):
    return make_encoder(EnvSpec("E", space, ("0",), game), observe)(stack_observations(space, observations))


def test_parts_are_scaled_and_joined():
    space = spaces.Dict(
        a=spaces.Box(np.float32([0, -np.inf]), np.float32([10, np.inf])),
        b=spaces.Tuple([spaces.Discrete(3, start=1), spaces.MultiDiscrete([2, 2])]),
        c=spaces.Text(5),
    )
    observation = {"a": np.float32([7.5, 3]), "b": (2, np.array([0, 1])), "c": "go"}
    assert encode(space, [observation])["observation"].tolist() == [[0.5, 3, 0, 1, 0, 1, 0, 0, 1]]


def test_a_batch_of_frames_shrinks_as_each_would_alone():
    frames = np.random.default_rng(0).integers(256, size=(3, 210, 160, 3), dtype=np.uint8)
    small = encode(spaces.Box(0, 255, (210, 160, 3), np.uint8), frames, "pixels", "seaquest")["observation"]
    for frame, result in zip(frames, small, strict=True):
        alone = cv2.resize(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), (84, 84), interpolation=cv2.INTER_AREA)
        assert np.abs(result[..., 0].astype(int) - alone).max() <= 1


@pytest.mark.parametrize(("shape", "channels"), [((40, 50), 1), ((100, 100, 3), 3), ((3, 64, 64), 3)])
def test_a_picture_keeps_its_colours_and_its_companions(shape, channels):
    space = spaces.Dict(picture=spaces.Box(0, 255, shape, np.uint8), facing=spaces.Discrete(4))
    inputs = encode(space, [space.sample()], "pixels")
    assert {name: value.shape for name, value in inputs.items()} == {
        "observation": (1, 84, 84, channels),
        "vector": (1, 4),
    }


def test_a_stack_holds_nothing_from_the_episode_before():
    stack = FrameStack(3)
    pushed = [
        stack.push({"x": np.array([t + 1])}, np.array([t in (0, 4)]))["x"][0].tolist() for t in range(6)
    ]
    assert pushed == [[0, 0, 1], [0, 1, 2], [1, 2, 3], [2, 3, 4], [0, 0, 5], [0, 5, 6]]
