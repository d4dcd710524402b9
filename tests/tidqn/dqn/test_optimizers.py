import numpy as np
import pytest

from tidqn.backend import FusedAdam, compile_function, keras
from tidqn.dqn.network import QNetwork
from tidqn.dqn.optimizers import Optimizers


def two_heads(kind, shared=True):
    state = keras.Input((1,))
    features = keras.layers.Dense(1, name="torso")(state) if shared else state
    network = QNetwork(keras.Model(state, [keras.layers.Dense(1, name=f"head{i}")(features) for i in (0, 1)]))
    adam = kind(0.1)
    optimizers = Optimizers(adam, network)

    def step(head):
        weights = network.heads[head].trainable_variables
        optimizers.apply([keras.ops.ones_like(weight) for weight in weights], weights)

    return network, adam, optimizers, [compile_function(lambda h=h: step(h), jit=False) for h in (0, 1)]


@pytest.mark.parametrize("shared", [True, False])
@pytest.mark.parametrize("kind", [keras.optimizers.Adam, FusedAdam])
def test_a_late_heads_first_step_is_the_current_learning_rate(kind, shared):
    network, adam, _, steps = two_heads(kind, shared)
    for _ in range(500):
        steps[0]()
    adam.learning_rate = 0.01
    steps[1]()
    assert network.get_weights()["head1/bias"] == pytest.approx(-0.01, rel=1e-3)
    assert int(adam.iterations) == 501


def test_each_count_is_stored_and_an_absent_one_is_the_shared_count():
    *_, optimizers, steps = two_heads(keras.optimizers.Adam)
    for head in (0, 0, 1):
        steps[head]()
    state, other = optimizers.get_state(), two_heads(keras.optimizers.Adam)[2]
    assert [state[name] for name in ("iterations", "head0/iterations", "head1/iterations")] == [3, 2, 1]
    other.set_state(state)
    np.testing.assert_equal(other.get_state(), state)
    other.set_state({name: value for name, value in state.items() if not name.endswith("/iterations")})
    assert other.get_state()["head1/iterations"] == 3
