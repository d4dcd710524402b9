import numpy as np
import pytest

from tidqn.backend import keras, value_and_gradients
from tidqn.models import simd
from tidqn.plugins.bisimulation import bisimulation_metric
from tidqn.plugins.bisimulation.auxiliary import distance_loss
from tidqn.plugins.bisimulation.domains import make_domain
from tidqn.plugins.bisimulation.studies import dense, lanes, lstm
from tidqn.plugins.bisimulation.studies.dqn import train
from tidqn.plugins.bisimulation.studies.drqn import train_recurrent
from tidqn.plugins.bisimulation.studies.lab import Trial
from tidqn.plugins.bisimulation.studies.recipes import HALLWAY, Auxiliary, Recipe

ops = keras.ops
GRID = make_domain("gridworld-3x3", superfluous=2)
SHORT = Recipe(width=5, batch_size=16, target_update=3)
PULL = (Auxiliary(weight=0.1, spread=32, stop_episode=4), bisimulation_metric(GRID.mdp))


def flatten(arrays):
    return np.concatenate([np.ravel(array) for array in arrays])


def load(variables, flat):
    ends = np.cumsum([np.prod(variable.shape) for variable in variables])
    for variable, part in zip(variables, np.split(flat, ends[:-1]), strict=True):
        variable.assign(part.reshape(variable.shape))


@pytest.mark.parametrize("depth", [1, 3])
def test_updates_with_the_auxiliary_loss_match_keras(depth):
    rng = np.random.default_rng(1)
    sizes = (GRID.features.shape[1], *[7] * depth, 2)
    parameters = np.array([dense.initial_parameters(sizes, rng) for _ in range(3)])
    goal, targets = rng.random((GRID.mdp.states, 2), np.float32), (3 * PULL[1]).astype(np.float32)
    torso = keras.Sequential([keras.Input(sizes[:1]), *(keras.layers.Dense(7, "relu") for _ in range(depth))])
    head = keras.Sequential([keras.Input((7,)), keras.layers.Dense(2)])
    variables = torso.trainable_variables + head.trainable_variables
    load(variables, parameters[2])
    network = dense.build_network(GRID.features, sizes, parameters)

    def loss():
        hidden = torso(GRID.features)
        return ops.sum(ops.square(head(hidden) - goal)) + 0.5 * distance_loss(hidden, targets), head(hidden)

    _, q, gradients = value_and_gradients(loss, variables)
    dense.forward(network, False)
    network.q_errors[:] = 2 * (network.q - goal[..., None])
    dense.backward(network, False, targets, simd.zeros(1, 1) + 0.5)
    np.testing.assert_allclose(network.q[..., 2], q, atol=1e-6)
    np.testing.assert_allclose(dense.activations(parameters, sizes, GRID.features)[-1][2], q, atol=1e-6)
    np.testing.assert_allclose(network.state[1, :, 2], flatten(gradients), rtol=2e-3, atol=2e-3)


def test_adam_matches_keras():
    rng, state, variable = (
        np.random.default_rng(0),
        simd.zeros(4, 6),
        keras.Variable(np.zeros(6, np.float32)),
    )
    optimizer = keras.optimizers.Adam(0.01, epsilon=1e-8)
    for update in range(1, 6):
        state[1] = rng.normal(size=state[1].shape)
        lanes.adam(state, 0, update, simd.zeros(1, 1) + 0.01)
        optimizer.apply([ops.convert_to_tensor(state[1, :, 9])], [variable])
    np.testing.assert_allclose(state[0, :, 9], variable.numpy(), atol=1e-6)


def test_recurrent_gradients_match_keras_with_padding():
    rng, shapes = np.random.default_rng(0), lstm.layer_shapes(4, 5, 3)
    histories = rng.integers(4, size=(1, 6, 3)).astype(np.int8)
    histories[0, :2, 0] = histories[0, 0, 1] = lstm.BLANK
    flat, slopes = (simd.zeros(shapes.prod(axis=1).sum()) for _ in range(2))
    flat[:, 0] = 3 * lstm.initial_parameters(shapes, rng)
    first, cell, last = (
        keras.layers.Dense(5, "relu"),
        keras.layers.LSTM(5, unroll=True),
        keras.layers.Dense(3),
    )

    def loss():
        seen = first(np.eye(4, dtype=np.float32)[histories[0]])
        q = last(ops.relu(cell(seen, mask=ops.convert_to_tensor(histories[0] >= 0))))
        return ops.sum(ops.square(q)), q

    loss()
    kernel, recurrent, bias = cell.trainable_variables
    variables = [*first.trainable_variables, kernel, bias, recurrent, *last.trainable_variables]
    load(variables, flat[:, 0])
    _, q, gradients = value_and_gradients(loss, variables)
    weights, work = lstm.as_weights(flat, shapes), lstm.build_pass(shapes, 3, 6)
    lstm.fold(weights, work)
    lstm.forward(weights, work, histories, 0)
    work.q_errors[:] = 2 * work.q
    lstm.backward(weights, work, lstm.as_weights(slopes, shapes))
    np.testing.assert_allclose(work.q[..., 0], q, atol=1e-4)
    np.testing.assert_allclose(slopes[:, 0], flatten(gradients), atol=1e-3)
    assert np.abs(flatten(gradients[:2])).max() > 0.1


def test_a_seed_in_a_batch_equals_the_same_seed_alone():
    together = train(GRID, SHORT, range(18), [0, 5, 9], auxiliary=PULL)
    for seed in (3, 17):
        alone = train(GRID, SHORT, [seed], [0, 5, 9], auxiliary=PULL)
        np.testing.assert_array_equal(alone.parameters[0], together.parameters[seed])
        np.testing.assert_array_equal(alone.replays[0], together.replays[seed])
    assert len(np.unique(together.parameters[:, 1:, -1])) == 36


def test_a_recurrent_seed_in_a_batch_equals_the_same_seed_alone():
    recipe = HALLWAY.model_copy(
        update={"width": 3, "batch_size": 4, "target_update": 2, "epsilon_factor": 0.5}
    )
    together, alone = (train_recurrent(recipe, seeds, [0, 5], lambda _: None) for seeds in (range(4), [2]))
    np.testing.assert_array_equal(alone.parameters[0], together.parameters[2])
    assert not np.array_equal(*alone.parameters[0])


def test_the_dqn_learns_the_true_q_values_of_a_stochastic_domain():
    domain, recipe = make_domain("gridworld-3x3-t", superfluous=1), Recipe(width=20, target_update=20)
    trial = Trial(domain, recipe, train(domain, recipe, range(4), [0, 400]))
    assert trial.error[:, 0].min() > 0.2
    assert trial.error[:, 1].max() < 0.03
    assert (trial.optimal[:, 1] == 1).all()


def test_the_auxiliary_loss_pulls_the_hidden_layer_to_the_metric_until_it_stops():
    recipe = Recipe(width=16, batch_size=16)
    closeness = {}
    for stop in (0, 20):
        loss = PULL[0].model_copy(update={"stop_episode": stop})
        runs = train(GRID, recipe, range(3), [20], auxiliary=(loss, PULL[1]))
        closeness[stop] = Trial(GRID, recipe, runs).curve("c_K(d_fix)")
        plain = train(GRID, recipe, range(3), [20])
        assert np.array_equal(runs.parameters, plain.parameters) == (stop == 0)
    assert closeness[20].min() > 0.9 > closeness[0].max()


@pytest.mark.parametrize(
    ("mode", "output_copied", "hidden_learns"),
    [("output-only", True, False), ("new-output", False, False), ("all", True, True)],
)
def test_transfer_modes_copy_and_freeze_what_they_say(mode, output_copied, hidden_learns):
    source = train(GRID, SHORT, [0], [5])
    related = make_domain("gridworld-3x3-r", superfluous=2)
    before, (start, end) = (
        source.parameters[0, 0],
        train(related, SHORT, [0], [0, 5], transfer=(source, mode)).parameters[0],
    )
    hidden, output = slice(None, -12), slice(-12, None)
    np.testing.assert_array_equal(start[hidden], before[hidden])
    assert np.array_equal(start[output], before[output]) == output_copied
    assert np.array_equal(end[hidden], start[hidden]) != hidden_learns
    assert not np.array_equal(end[output], start[output])


def test_a_fixed_replay_takes_in_nothing():
    source = train(GRID, SHORT, [0], [3])
    fixed = train(GRID, SHORT, [0], [0, 6], replays=source.replays)
    np.testing.assert_array_equal(fixed.replays[0], source.replays[0])
    assert not np.array_equal(*fixed.parameters[0])
