import numpy as np
import pytest

from tidqn.backend import has_bfloat16, keras, value_and_gradients
from tidqn.dqn.learner import Learner
from tidqn.dqn.network import QNetwork
from tidqn.models.nature import Nature
from tidqn.teaching.design import Batch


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


@pytest.mark.parametrize("size", [1, 8, 9])
def test_work_in_halves_gives_the_same_values_and_gradients(size):
    random = np.random.default_rng(0)
    batch = random.integers(256, size=(size, 4, 84, 84, 1), dtype=np.uint8)
    weights = random.normal(size=(size, 2)).astype(np.float32)
    frames = keras.Input(batch.shape[1:], dtype="uint8")
    model = keras.Model(frames, keras.layers.Dense(2)(Nature()(frames)))

    def gradients(training):
        def loss():
            return keras.ops.sum(model(batch, training=training) * weights), None

        return value_and_gradients(loss, model.trainable_variables)[2]

    for halved, whole in zip(gradients(True), gradients(False), strict=True):
        np.testing.assert_allclose(halved, whole, atol=1e-4)
    options = {"double": False, "huber_delta": 1.0, "jit": False, "threaded": True}
    learner = Learner(QNetwork(model), keras.optimizers.SGD(), **options)
    np.testing.assert_allclose(learner.q_values(batch)[:, 0], model(batch), atol=1e-5)


@pytest.mark.skipif(not has_bfloat16(), reason="This processor computes in float32 either way.")
def test_mixed_precision_takes_nearly_the_same_step_and_plays_in_float32():
    random = np.random.default_rng(0)
    now, after = random.integers(256, size=(2, 8, 4, 84, 84, 1), dtype=np.uint8)
    zeros, ones = np.zeros(8, np.int32), np.ones(8, np.float32)
    batch = Batch(now, zeros, ones, ones, after, np.ones((8, 2), bool), zeros, zeros)
    q_values, steps = [], []
    for mixed in (False, True):
        keras.utils.set_random_seed(0)
        frames = keras.Input(now.shape[1:], dtype="uint8")
        model = keras.Model(frames, keras.layers.Dense(2)(Nature()(frames)))
        options = {"double": False, "huber_delta": 1.0, "jit": False, "mixed_precision": mixed}
        learner = Learner(QNetwork(model), keras.optimizers.SGD(1.0), **options)
        start = model.get_weights()
        learner.update(batch)
        steps.append([(new - old).ravel() for new, old in zip(model.get_weights(), start, strict=True)])
        model.set_weights(start)
        q_values.append(learner.q_values(now))
    np.testing.assert_array_equal(*q_values)
    for exact, rounded in zip(*steps, strict=True):
        assert exact @ rounded / np.linalg.norm(exact) / np.linalg.norm(rounded) > 0.99
    assert not np.array_equal(steps[0][0], steps[1][0])
