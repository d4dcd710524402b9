from dataclasses import replace

import numpy as np
import pytest

from tidqn.backend import FusedAdam, compile_function, keras
from tidqn.dqn.learner import Learner
from tidqn.dqn.network import QNetwork
from tidqn.teaching.design import Batch

ONLINE = np.float32([[1, 2, 0], [5, 3, 4]])
TARGET = np.float32([[0, 0, 0], [-3, -1, -2]])


def table_learner(heads=1, **options):
    """Q is a table over two one-hot states, learnt by plain gradient descent at rate 0.1."""
    state = keras.Input((2,))
    outputs = [keras.layers.Dense(3, use_bias=False)(state) for _ in range(heads)]
    model = keras.Model(state, outputs if heads > 1 else outputs[0])
    learner = Learner(
        QNetwork(model), keras.optimizers.SGD(0.1), **{"double": False, "huber_delta": 10.0, **options}
    )
    model.set_weights([ONLINE] * heads)
    learner.target.model.set_weights([TARGET + 10 * head for head in range(heads)])
    return learner


def one_step(discount=0.5, mask=(1, 1, 1), next_head=0):
    """From state 0 by action 1, whose Q is 2, with reward 1, to state 1."""
    start, landing = np.eye(2, dtype=np.float32)[:, None]
    numbers = np.int32([1]), np.float32([1]), np.float32([discount])
    return Batch(start, *numbers, landing, np.array([mask], bool), np.int32([0]), np.int32([next_head]))


@pytest.mark.parametrize(
    ("options", "batch", "target"),
    [
        ({}, one_step(), 1 + 0.5 * -1),
        ({}, one_step(discount=0), 1),
        ({}, one_step(mask=(1, 0, 1)), 1 + 0.5 * -2),
        ({"double": True}, one_step(), 1 + 0.5 * -3),
        ({"double": True}, one_step(mask=(0, 1, 1)), 1 + 0.5 * -2),
        ({"heads": 2}, one_step(next_head=1), 1 + 0.5 * 9),
    ],
)
def test_one_update_by_hand(options, batch, target):
    learner = table_learner(**options)
    loss, mean_q = learner.update(batch)
    expected = ONLINE.copy()
    expected[0, 1] -= 0.1 * (2 - target)
    assert (loss, mean_q) == pytest.approx(((2 - target) ** 2 / 2, 2))
    assert learner.network.model.get_weights()[0] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("mask", "next_mask", "bonus", "value"),
    [
        ((1, 1, 1), (1, 1, 1), -0.5 * np.log(3), 0.5 * np.log(np.exp([-6, -2, -4]).sum())),
        ((0, 1, 1), (1, 0, 0), -0.5 * np.log(2), -3),
        ((0, 1, 0), (0, 1, 0), 0, -1),
    ],
)
def test_a_munchausen_update_by_hand(mask, next_mask, bonus, value):
    """The target network's policy in state 0 is uniform over the allowed actions."""
    learner = table_learner(munchausen=0.9, temperature=0.5, double=True)
    learner.update(replace(one_step(mask=next_mask), mask=np.array([mask], bool)))
    target = 1 + 0.9 * bonus + 0.5 * value
    assert learner.network.model.get_weights()[0][0, 1] == pytest.approx(2 - 0.1 * (2 - target))


def test_the_munchausen_penalty_is_clipped():
    learner = table_learner(munchausen=0.9, temperature=0.01)
    learner.target.model.set_weights([np.float32([[7, 0, 0], [0, 0, 0]])])
    assert learner.update(one_step(discount=0))[0] == pytest.approx((2 - (1 - 0.9)) ** 2 / 2)


def test_huber_caps_the_gradient():
    learner = table_learner(huber_delta=1.0)
    assert learner.update(one_step())[0] == pytest.approx(1.5 - 0.5)
    assert learner.network.model.get_weights()[0][0, 1] == pytest.approx(2 - 0.1)


def test_the_target_follows_softly_or_at_once():
    learner = table_learner()
    learner.copy_to_target(0.25)
    assert learner.target.model.get_weights()[0] == pytest.approx(0.25 * ONLINE + 0.75 * TARGET)
    learner.copy_to_target()
    assert learner.target.model.get_weights()[0] == pytest.approx(ONLINE)


def test_fused_adam_is_keras_adam():
    def descend(kind):
        weight, optimizer = keras.Variable([1.0, -2.0]), kind(0.1, epsilon=1e-3)
        optimizer.build([weight])
        step = compile_function(lambda gradient: optimizer.apply([gradient], [weight]), jit=False)
        for gradient in np.float32([[1, 0.01], [-3, 0.02], [0.5, 0]]):
            step(gradient)
        return weight.numpy()

    results = [descend(kind) for kind in (keras.optimizers.Adam, FusedAdam)]
    assert results[0] != pytest.approx([1, -2], abs=0.01)
    assert results[1] == pytest.approx(results[0], abs=1e-5)
