import functools
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import tidqn
from tidqn.backend import FusedAdam, default_keras_settings, keras
from tidqn.dqn.imitation import Imitation
from tidqn.dqn.learner import Learner
from tidqn.dqn.network import QNetwork, _build
from tidqn.files import archive
from tidqn.models.differences.learner import DifferenceLearner
from tidqn.models.nature import Nature
from tidqn.teaching.design import Batch, SideInput

ACTIONS = 3


def pair(
    shape=(4, 84, 84, 1), heads=1, join=None, double=False, munchausen=0.0, cores=2, student=False, **network
):
    """Keras's learner and ours, on equal networks whose target weights differ from the online ones."""
    run = tidqn.configure(preset="thesis", **{"hidden": (24,), **network}).settings
    shapes = {"observation": (shape, "uint8")} | ({"side": ((1, 5), "float32")} if join else {})
    sides = [SideInput(name="side", join=join, layers=(4,))] if join else []
    learners = []
    for kind in (Learner, functools.partial(DifferenceLearner, cores=cores)):
        keras.utils.set_random_seed(0)
        net, random = QNetwork(_build(run, shapes, sides, ACTIONS, heads)), np.random.default_rng(0)
        # A large epsilon keeps Adam from magnifying the rounding in gradients that are nearly 0.
        adam = FusedAdam(1e-3, epsilon=1e-3)
        more = {"imitation": Imitation(net, 0.3, 2, 1.0), "margin": 0.5} if student else {}
        learner = kind(net, adam, double=double, munchausen=munchausen, huber_delta=1.0, jit=False, **more)
        net.set_weights({k: w + random.normal(0, 0.01, w.shape) for k, w in net.get_weights().items()})
        learner.copy_to_target(0.5)
        learners.append(learner)
    return learners


def pictures(random, size, shape, moving):
    background = random.integers(256, size=shape, dtype=np.uint8)
    noise = random.integers(256, size=(size, *shape), dtype=np.uint8)
    return np.where(random.random(noise.shape) < moving, noise, background)


def batch_of(random, now, after, heads=1, side=False):
    size = len(now)
    now, after = (
        {"observation": frames} | ({"side": random.random((size, 1, 5), np.float32)} if side else {})
        for frames in (now, after)
    )
    action, next_head = (random.integers(count, size=size, dtype=np.int32) for count in (ACTIONS, heads))
    reward, discount = random.random((2, size), np.float32)
    mask = np.tile([True, True, False], (size, 1))
    return Batch(now, action, reward, discount, after, mask, np.zeros(size, np.int32), next_head)


def assert_same_step(dense, ours, batch, head=0):
    before = dense.network.get_weights()
    np.testing.assert_allclose(ours.q_values(batch.inputs), dense.q_values(batch.inputs), atol=1e-4)
    np.testing.assert_allclose(ours.update(batch, head), dense.update(batch, head), rtol=1e-3, atol=1e-5)
    found, right = (
        {name: value - before[name] for name, value in learner.network.get_weights().items()}
        | learner.get_state()["optimizer"]
        for learner in (ours, dense)
    )
    assert right["conv1/kernel"].any()
    for name in right:
        assert np.linalg.norm(found[name] - right[name]) <= 0.01 * np.linalg.norm(right[name]), name
    # Rounding must not add up from one check to the next.
    ours.network.set_weights(dense.network.get_weights())
    ours.set_state(dense.get_state())


@pytest.mark.parametrize(
    "options",
    [
        {"heads": 3, "join": "hidden"},
        {"heads": 2, "join": "output", "double": True, "hidden": (24, 8)},
        {"munchausen": 0.9, "layer_norm": True, "dueling": True, "shape": (2, 84, 84, 3), "cores": 1},
    ],
    ids=["heads", "double", "colour"],
)
def test_takes_the_step_that_keras_takes(options):
    (dense, ours), random = pair(**options), np.random.default_rng(1)
    heads = options.get("heads", 1)
    for step in range(3):
        frames = pictures(random, 12, options.get("shape", (4, 84, 84, 1)), 0.002)
        batch = batch_of(random, frames[:6], frames[6:], heads, "join" in options)
        assert_same_step(dense, ours, batch, step % heads)


def test_takes_a_students_step_too():
    (dense, ours), random = pair(student=True, dueling=True, hidden=(24, 8)), np.random.default_rng(1)
    for _ in range(2):
        frames = pictures(random, 12, (4, 84, 84, 1), 0.002)
        advice = {
            "policy": np.tile(np.float32([0.2, 0.8, 0]), (6, 1)),
            "allowed": np.tile([True, True, False], (6, 1)),
            "value": random.random(6, np.float32),
            "extras": random.random((6, 2), np.float32),
        }
        batch = batch_of(random, frames[:6], frames[6:])
        assert_same_step(dense, ours, replace(batch, advice=advice, mask=batch.next_mask))


@pytest.fixture(scope="module")
def plain():
    return pair()


@settings(max_examples=12)
@given(st.integers(0, 2**31), st.sampled_from([1, 5]), st.sampled_from([0, 1e-4, 0.01, 1]))
def test_any_share_of_the_picture_may_move(plain, seed, size, moving):
    random = np.random.default_rng(seed)
    frames = pictures(random, 2 * size, (4, 84, 84, 1), moving)
    assert_same_step(*plain, batch_of(random, frames[:size], frames[size:]))


def test_frames_of_the_emulator(plain):
    random = np.random.default_rng(0)
    envs = gym.make_vec("ALE/Seaquest-v5", 5)
    envs.reset(seed=0)
    frames = [envs.step(random.integers(18, size=5))[0][..., None].copy() for _ in range(100)]
    envs.close()
    assert_same_step(*plain, batch_of(random, *frames[-2:]))


def test_the_target_changes_only_when_it_is_copied():
    (_, ours), random = pair(), np.random.default_rng(0)
    batch = batch_of(random, *pictures(random, 4, (4, 84, 84, 1), 0.01).reshape(2, 2, 4, 84, 84, 1))
    for _ in range(2):
        ours.update(batch)
        ours.copy_to_target()
        copied = ours.network.get_weights()
        ours.update(batch)
        for name, weight in ours.target.get_weights().items():
            np.testing.assert_array_equal(weight, copied[name])
        assert not np.array_equal(ours.network.get_weights()["conv2/kernel"], copied["conv2/kernel"])


def test_a_run_uses_it_and_the_number_of_cores_changes_nothing(tmp_path, monkeypatch):
    updates, update = [], DifferenceLearner.update
    monkeypatch.setattr(DifferenceLearner, "update", lambda *given: updates.append(1) or update(*given))
    weights = []
    for threads in (1, 2):
        options = {"steps": 160, "warmup": 80, "replay_size": 1000, "envs": 4, "target_every": 40}
        config = tidqn.configure(preset="thesis", threads=threads, **options)
        run = tidqn.train(config, tmp_path / str(threads), progress=False)
        weights.append(archive.load(max(run.glob("checkpoints/state-*.npz")))["weights"])
    assert len(updates) == 40
    for name, weight in weights[0].items():
        np.testing.assert_array_equal(weight, weights[1][name])


@pytest.mark.parametrize(
    "options",
    [{"preset": "thesis", "differences": False}, {"preset": "fast", "observe": "pixels", "batch_size": 8}],
    ids=["turned-off", "fast"],
)
def test_keras_trains_the_convolutions_otherwise(options, tmp_path, monkeypatch):
    updates, update = [], Learner.update
    monkeypatch.setattr(Learner, "update", lambda *given: updates.append(1) or update(*given))
    config = tidqn.configure(steps=96, warmup=80, update_every=4, replay_size=1000, envs=4, **options)
    tidqn.train(config, tmp_path, progress=False)
    assert len(updates) == 4


def test_it_steps_aside_where_its_assumptions_fail(monkeypatch):
    class Deeper(Nature):
        pass

    run = tidqn.configure(preset="thesis", hidden=4).settings
    network = QNetwork(_build(run, {"observation": ((4, 84, 84, 1), "uint8")}, [], ACTIONS))

    def learner(torso):
        return torso.make_learner(run, network, FusedAdam(), double=False, huber_delta=1.0, jit=False)

    assert isinstance(learner(Nature()), DifferenceLearner)
    assert learner(Deeper()) is None
    with default_keras_settings():
        keras.config.set_image_data_format("channels_first")
        assert learner(Nature()) is None
    monkeypatch.setattr(type(network.model.weights[0].value), "device", "/job:localhost/device:GPU:0")
    assert learner(Nature()) is None
