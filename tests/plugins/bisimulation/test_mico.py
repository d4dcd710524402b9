import csv

import numpy as np
import pytest

import tidqn
from tidqn.backend import compile_function, keras, value_and_gradients
from tidqn.plugins.bisimulation.domains import make_domain
from tidqn.plugins.bisimulation.mico import mico_distances, mico_loss
from tidqn.runs.folder import Run

GAMMA = 0.85


def exact_mico(mdp):
    """Under uniform actions. Terminal states are absorbing, at reward 0."""
    moves = mdp.transitions.toarray().reshape(mdp.states, mdp.actions, -1).mean(axis=1)
    gaps = np.abs(mdp.rewards[:, None, :, None] - mdp.rewards[None, :, None, :]).mean(axis=(2, 3))
    distances = np.zeros_like(gaps)
    for _ in range(200):
        distances = (1 - GAMMA) * gaps + GAMMA * moves @ distances @ moves.T
    return distances


@pytest.mark.parametrize("name", ["gridworld-3x3", "gridworld-5x5"])
def test_sampled_transitions_give_the_exact_distances(name):
    domain, random = make_domain(name, superfluous=1), np.random.default_rng(0)
    mdp, live = domain.mdp, domain.acted_in()
    table = keras.Variable(random.normal(0.03, 0.003, (mdp.states, 16)), dtype="float32")
    adam = keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(1e-3, 1500))
    adam.build([table])

    @compile_function
    def learn(states, after, rewards, discounts):
        def loss():
            now, later = (keras.ops.take(table, rows, axis=0) for rows in (states, after))
            return mico_loss(now, later, rewards, discounts, 1.0), None

        adam.apply(value_and_gradients(loss, [table])[2])

    bounds = mdp.transitions.toarray().reshape(mdp.states, mdp.actions, -1).cumsum(axis=2)
    for _ in range(1500):
        states, actions = random.choice(live, 128), random.integers(mdp.actions, size=128)
        after = (bounds[states, actions] < random.random((128, 1))).sum(axis=1)
        rewards, discounts = (1 - GAMMA) * mdp.rewards[states, actions], GAMMA * ~domain.terminal[after]
        learn(states, after, np.float32(rewards), np.float32(discounts))
    found, right = mico_distances(table.numpy()[live], 1.0).numpy(), exact_mico(mdp)[np.ix_(live, live)]
    # Lengths and angles cannot give every table of distances, so some error stays.
    assert np.corrcoef(found.ravel(), right.ravel())[0, 1] > 0.94
    assert np.abs(found - right).mean() < 0.15 * right.mean()


@pytest.fixture
def without_xla(monkeypatch):
    """XLA takes seconds over the update of each start. The run with a model keeps it."""
    monkeypatch.setattr("tidqn.dqn.learner.compile_function", lambda f, jit: compile_function(f, jit=False))


@pytest.mark.usefixtures("without_xla")
def test_with_a_weight_it_trains_and_resumes_where_no_model_is_known(tiny, tmp_path):
    def weights(run):
        return Run(run).checkpoints.read_newest(["weights"])["weights"]["head0.hidden/kernel"]

    def train(name, **options):
        config = tiny("CartPole-v1", plugins="bisimulation", steps=200, bisimulation=options)
        return tidqn.train(config, tmp_path / name, progress=False)

    with pytest.warns(UserWarning, match="trains with the MICo loss"):
        run = train("on", weight=10)
    assert not np.allclose(weights(run), weights(train("off", weight=10, measure="mico", stop_episode=0)))
    counts = []
    for steps in (200, 240):
        tidqn.resume(run, steps, progress=False)
        counts.append(
            Run(run).checkpoints.read_newest(["plugins"])["plugins"]["bisimulation"]["applications"]
        )
    assert 0 < counts[0] < counts[1]
    with pytest.raises(tidqn.UserError, match="no table of transitions"):
        train("exact", weight=1, measure="t_tv")


def test_with_a_model_it_keeps_its_records(tiny, tmp_path):
    options = {"weight": 1, "measure": "mico", "neural_updates": 0}
    config = tiny("tidqn/Gridworld3x3-v0", plugins="bisimulation", steps=150, bisimulation=options)
    with (tidqn.train(config, tmp_path / "run", progress=False) / "bisimulation.csv").open() as file:
        assert len(list(csv.DictReader(file))) >= 4
