import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

from tidqn import UserError
from tidqn.plugins import bisimulation as bisim
from tidqn.plugins.bisimulation.domains import make_domain


def play(domain, policy, episodes):
    rng, chances, steps = np.random.default_rng(0), domain.mdp.dense(), []
    for state in rng.choice(len(chances), episodes, p=domain.start):
        while not domain.terminal[state]:
            after = rng.choice(len(chances), p=chances[state, policy[state]])
            steps.append((state, domain.mdp.rewards[state, policy[state]], domain.terminal[after]))
            state = after
    return map(np.array, zip(*steps, strict=True))


def estimate_and_truth(name, repeats):
    domain = make_domain(name, superfluous=1)
    policy = bisim.optimal_q(domain.mdp).argmax(axis=1)
    states, rewards, ended = play(domain, policy, 1000)
    features = domain.features[states] if repeats else np.arange(len(states))
    steps, estimate = bisim.sampled_on_policy_metric(features, rewards, ended, 0.85, samples=200)
    assert len(steps) == (np.sum(~domain.terminal) if repeats else 200)
    return squareform(estimate), squareform(
        bisim.on_policy_metric(domain.mdp, policy)[np.ix_(states[steps], states[steps])]
    )


@pytest.mark.parametrize("repeats", [True, False])
def test_the_sampled_metric_is_exact_in_a_deterministic_gridworld(repeats):
    np.testing.assert_allclose(*estimate_and_truth("gridworld-5x5", repeats), atol=1e-6)


def test_in_a_stochastic_gridworld_it_is_close_if_states_repeat_and_else_too_large():
    np.testing.assert_allclose(*estimate_and_truth("gridworld-3x3-t", True), atol=0.03)
    estimate, truth = estimate_and_truth("gridworld-3x3-t", False)
    assert np.corrcoef(estimate, truth)[0, 1] > 0.5
    assert estimate.mean() > truth.mean()


def test_steps_whose_future_was_cut_off_are_sampled_last():
    cut = np.arange(200) == 99
    steps, distance = bisim.sampled_on_policy_metric(
        np.arange(200), np.ones(200), np.zeros(200), 0.5, truncated=cut, samples=150
    )
    assert (steps % 100 <= 93).all()
    assert distance.max() < 0.01
    with pytest.raises(UserError, match="one row for each step"):
        bisim.sampled_on_policy_metric([1, 2], [0], [False], 0.9)


def test_correlations_are_pearsons_and_undefined_for_a_dead_layer():
    rng = np.random.default_rng(0)
    layer, distance = rng.normal(size=(12, 2, 3)), pdist(rng.normal(size=(12, 2)))
    layers = {
        "live": layer,
        "dead": np.zeros((12, 4)),
        "stuck": np.full((12, 4), 0.3),
        "blown": layer * np.inf,
    }
    found = bisim.distance_correlations(layers, squareform(distance))
    assert found.pop("live") == pytest.approx(np.corrcoef(pdist(layer.reshape(12, -1)), distance)[0, 1])
    assert np.isnan(list(found.values())).all()


def test_a_map_keeps_clusters_apart_and_survives_a_dead_layer():
    points = np.random.default_rng(0).normal(size=(40, 1)) + 50 * (np.arange(40) % 2)[:, None]
    nearest = (squareform(pdist(bisim.tsne_map(points))) + 1e9 * np.eye(40)).argmin(axis=1)
    np.testing.assert_array_equal(nearest % 2, np.arange(40) % 2)
    assert not bisim.tsne_map(np.ones((5, 3))).any()


def test_the_neural_metric_approaches_the_exact_one():
    mdp = bisim.load_mdp("frozenlake-4x4")
    approximate, exact = (
        squareform(bisim.neural_metric(mdp, updates=8000)),
        squareform(bisim.bisimulation_metric(mdp)),
    )
    assert np.corrcoef(approximate, exact)[0, 1] > 0.9
    assert np.abs(approximate - exact).mean() < 0.03
