import numpy as np
import pytest

from tidqn.backend import keras
from tidqn.models.nature import Nature


@pytest.mark.parametrize(("stack", "channels"), [(4, 1), (2, 3)])
def test_equals_the_plain_convolutions(stack, channels):
    random = np.random.default_rng(0)
    frames = keras.Input((stack, 84, 84, channels), dtype="uint8")
    ours = keras.Model(frames, Nature()(frames))
    layers = [
        keras.layers.Conv2D(*shape, activation="relu") for shape in [(32, 8, 4), (64, 4, 2), (64, 3, 1)]
    ]
    plain = keras.Sequential([keras.Input((84, 84, stack * channels)), *layers, keras.layers.Flatten()])
    weights = [random.normal(0, 0.05, weight.shape) for weight in plain.weights]
    ours.set_weights(weights)
    plain.set_weights(weights)
    batch = random.integers(256, size=(2, stack, 84, 84, channels), dtype=np.uint8)
    images = batch.transpose(0, 2, 3, 1, 4).reshape(2, 84, 84, -1) / 255
    np.testing.assert_allclose(ours(batch), plain(images), atol=1e-4)
