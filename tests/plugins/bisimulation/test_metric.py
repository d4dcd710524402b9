import subprocess
import sys

import numpy as np
import ot
import pytest
from hypothesis import given, settings, strategies as st
from scipy import sparse
from scipy.optimize import linprog
from scipy.stats import wasserstein_distance

from tidqn import UserError
from tidqn.plugins import bisimulation as bisim
from tidqn.plugins.bisimulation import MDP, bisimulation_metric, bisimulation_partition, metric, transport


def random_mdp(seed, states, actions, most, coarse=False):
    """Rows have 1 to `most` successors. Coarse numbers bring ties, degenerate pivots and bisimilar states."""
    rng = np.random.default_rng(seed)
    transitions = np.zeros((states, actions, states))
    for row in transitions.reshape(-1, states):
        support = rng.choice(states, rng.integers(1, min(most, states) + 1), replace=False)
        row[support] = 1 / len(support) if coarse else rng.dirichlet(np.ones(len(support)))
    shape = (states, actions)
    return MDP(transitions, rng.random(shape) < 0.2 if coarse else rng.normal(0, 3, shape))


def split_states(mdp, seed):
    """Two bisimilar copies of each state, between which each row shares its mass at random."""
    whole = np.tile(mdp.dense(), (2, 1, 1))
    share = np.random.default_rng(seed).random(whole.shape)
    return MDP(np.dstack([whole * share, whole * (1 - share)]), np.tile(mdp.rewards, (2, 1)))


mdps = st.builds(
    random_mdp, st.integers(0, 10**6), st.integers(1, 9), st.integers(1, 3), st.integers(1, 9), st.booleans()
)
gammas = st.sampled_from([0.3, 0.9, 0.97])


def apply_by_linear_program(mdp, distance, reward_weight, transport_weight):
    """One exact update, with every transport problem as a block of one program that HiGHS solves."""
    size, chances = mdp.states, mdp.dense()
    problems = [(s, t, a) for s in range(size) for t in range(s) for a in range(mdp.actions)]
    margins = np.vstack([np.kron(np.eye(size), np.ones(size)), np.kron(np.ones(size), np.eye(size))])
    solved = linprog(
        np.tile(distance.ravel(), len(problems)),
        A_eq=sparse.kron(sparse.eye(len(problems)), margins),
        b_eq=np.concatenate([np.r_[chances[s, a], chances[t, a]] for s, t, a in problems]),
        options={"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10},
    )
    result = np.zeros((size, size))
    for (s, t, a), cost in zip(problems, solved.x.reshape(len(problems), -1) @ distance.ravel(), strict=True):
        value = reward_weight * abs(mdp.rewards[s, a] - mdp.rewards[t, a]) + transport_weight * cost
        result[s, t] = result[t, s] = max(result[s, t], value)
    return result


def test_it_matches_iteration_from_zero_with_a_linear_program():
    mdp = split_states(random_mdp(0, 3, 2, 3), 0)
    reference = np.zeros((6, 6))
    for _ in range(32):
        reference = apply_by_linear_program(mdp, reference, 0.5, 0.5)
    assert np.abs(bisimulation_metric(mdp, 0.5) - reference).max() < 1e-7


@pytest.mark.parametrize("weights", [(0.1, 0.9), (0.01, 0.99), (2.0, 0.6), (1.0, 0.0)])
@pytest.mark.parametrize("shape", [(9, 3, 4, False), (8, 2, 8, False), (9, 2, 5, True), (8, 3, 1, False)])
def test_a_linear_program_certifies_the_fixed_point(shape, weights):
    mdp = random_mdp(1, *shape)
    distance = bisimulation_metric(mdp, reward_weight=weights[0], transport_weight=weights[1])
    residual = np.abs(apply_by_linear_program(mdp, distance, *weights) - distance).max()
    assert residual / (1 - weights[1]) < 1e-7


@pytest.mark.parametrize("coarse", [False, True])
def test_the_simplex_matches_pot_as_costs_change(coarse):
    rows, rng = random_mdp(2, 40, 1, 40, coarse).transitions, np.random.default_rng(0)
    first, second = np.tril_indices(16, -1)
    couplings, costs, dense = transport.couple(rows, first, second), np.zeros(len(first)), rows.toarray()
    for _ in range(3):
        points = rng.integers(3, size=(40, 2)) if coarse else rng.random((40, 3))
        distance = np.abs(points[:, None] - points).sum(axis=2).astype(np.float64)
        transport.optimise(couplings, distance, 1e-13)
        transport.transport_costs(couplings, distance, costs)
        expected = [ot.emd2(dense[i], dense[j], distance) for i, j in zip(first, second, strict=True)]
        np.testing.assert_allclose(costs, expected, atol=1e-12)


@given(mdps, gammas)
def test_it_is_a_pseudometric_that_bounds_value_differences(mdp, gamma):
    distance, values = bisimulation_metric(mdp, gamma), bisim.optimal_q(mdp, gamma).max(axis=1)
    assert (distance >= 0).all() and (distance == distance.T).all() and not distance.diagonal().any()
    assert (distance[:, None] <= distance[:, :, None] + distance + 1e-8).all()
    assert ((1 - gamma) * np.abs(values[:, None] - values) <= distance + 1e-9).all()


@given(mdps, gammas)
def test_it_is_zero_exactly_on_bisimilar_states(mdp, gamma):
    related = (mdp.rewards[:, None] == mdp.rewards).all(axis=2)
    for _ in range(mdp.states):
        reach = mdp.dense() @ related
        related &= (np.abs(reach[:, None] - reach) < 1e-12).all(axis=(2, 3))
    doubled = split_states(mdp, 0)
    classes = bisimulation_partition(doubled)
    np.testing.assert_array_equal(classes[:, None] == classes, np.tile(related, (2, 2)))
    np.testing.assert_array_equal(bisimulation_metric(doubled, gamma) == 0, np.tile(related, (2, 2)))


@settings(max_examples=40)
@given(mdps, gammas, st.sampled_from([1e-1, 1e-4]))
def test_a_loose_tolerance_is_kept(mdp, gamma, tolerance):
    error = bisimulation_metric(mdp, gamma, tolerance) - bisimulation_metric(mdp, gamma, 1e-10)
    assert np.abs(error).max() <= tolerance


def test_a_tiny_difference_is_not_collapsed():
    transitions = np.array(
        [[[0, 0, 0.5, 0.5]], [[0, 0, 0.5 + 1e-10, 0.5 - 1e-10]], [[0, 0, 1, 0]], [[0, 0, 0, 1]]]
    )
    distance = bisimulation_metric(MDP(transitions, [[0], [0], [0], [100]]), 0.5, 1e-12)
    assert distance[0, 1] == pytest.approx(0.5 * 1e-10 * 100, rel=1e-3)
    assert distance[2, 3] == pytest.approx(100)


def test_a_tolerance_below_rounding_warns_and_ends():
    with pytest.warns(RuntimeWarning, match="rounding limits"):
        bisimulation_metric(random_mdp(0, 9, 2, 9), 0.9, 1e-30)


def test_the_other_measures_match_their_formulas():
    mdp = random_mdp(3, 7, 2, 4)
    chances, line = mdp.dense(), np.arange(7)
    gaps = np.abs(mdp.rewards[:, None] - mdp.rewards)
    variation = np.abs(chances[:, None] - chances).sum(axis=3) / 2
    moved = [
        [max(wasserstein_distance(line, line, *pair) for pair in zip(p, q, strict=True)) for q in chances]
        for p in chances
    ]
    q = bisim.optimal_q(mdp, 0.9)
    np.testing.assert_allclose(q, mdp.rewards + 0.9 * chances @ q.max(axis=1), atol=1e-10)
    np.testing.assert_allclose(bisim.q_distance(mdp, 0.9), np.abs(q[:, None] - q).max(axis=2), atol=1e-9)
    np.testing.assert_allclose(bisim.reward_distance(mdp), gaps.max(axis=2))
    np.testing.assert_allclose(bisim.total_variation_distance(mdp), variation.max(axis=2))
    np.testing.assert_allclose(
        bisim.total_variation_metric(mdp, 0.9), (0.1 * gaps + 0.9 * variation).max(axis=2)
    )
    np.testing.assert_allclose(bisim.kantorovich_1d_distance(mdp), moved)


def test_the_on_policy_metric_is_that_of_the_policys_chain():
    mdp = random_mdp(4, 6, 3, 3)
    policy = np.random.default_rng(0).dirichlet(np.ones(3), 6)
    chain = MDP(
        np.einsum("sa,sat->st", policy, mdp.dense())[:, None], (policy * mdp.rewards).sum(axis=1)[:, None]
    )
    np.testing.assert_allclose(
        bisim.on_policy_metric(mdp, policy, 0.8), bisimulation_metric(chain, 0.8), atol=1e-8
    )
    assert (bisim.on_policy_metric(mdp, np.full(6, 2), 0.8) <= bisimulation_metric(mdp, 0.8) + 1e-8).all()
    with pytest.raises(UserError, match="policy in state 1"):
        bisim.on_policy_metric(mdp, [0, 3, 0, 0, 0, 0], 0.8)


def test_a_model_from_replay_counts_and_averages():
    mdp = MDP.from_replay([0, 0, 0, 0, 1], [1, 1, 1, 1, 0], [1, 2, 3, 6, 0.1], [1, 2, 2, 2, 2])
    np.testing.assert_array_equal(mdp.dense()[0], [[1, 0, 0], [0, 0.25, 0.75]])
    np.testing.assert_array_equal(mdp.rewards, [[0, 3], [0.1, 0], [0, 0]])


def spoilt(place, value):
    transitions = np.tile(np.eye(3)[:, None], (1, 2, 1))
    transitions[place] = value
    return MDP(transitions, np.zeros((3, 2)))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: spoilt((2, 1, 2), 0.9), "state 2, action 1 sum to 0.9"),
        (lambda: spoilt((1, 0, 1), 0), "state 1, action 0 sum to 0, not 1. Let a terminal"),
        (lambda: spoilt((1, 0, 2), np.nan), "state 1, action 0 leads to state 2 is nan"),
        (lambda: spoilt((0, 1), [1.5, -0.5, 0]), "state 0, action 1 leads to state 1 is -0.5"),
        (lambda: MDP(np.ones((1, 2, 1)), [[0, np.inf]]), "reward of state 0, action 1 is inf"),
        (lambda: MDP(np.ones((2, 3, 3)), np.zeros((3, 2))), "Put the state first"),
        (lambda: MDP(np.ones((1, 1, 1)), [0]), r"must be \[states, actions\]"),
        (lambda: MDP([[[1]], [[1, 0]]], [[0], [0]]), "differ in length"),
        (lambda: MDP(None, np.zeros((10_001, 1))), "limit is 10,000"),
        (lambda: MDP.deterministic([[0], [2]], [[0], [0]]), "State 1, action 0 leads to 2"),
        (lambda: MDP.from_replay([0, -1], [0, 0], [0, 0], [0, 0]), "Entry 1 of the states"),
        (lambda: bisimulation_metric(spoilt((0, 0, 0), 1), 1.0), "below 1"),
        (lambda: bisimulation_metric(spoilt((0, 0, 0), 1), np.nan), "gamma is nan"),
        (lambda: bisimulation_metric(spoilt((0, 0, 0), 1)), "Give gamma"),
        (lambda: bisimulation_metric(spoilt((0, 0, 0), 1), 0.9, 0), "tolerance is 0"),
        (lambda: bisimulation_metric(spoilt((0, 0, 0), 1), 0.9, transport_weight=1), "transport weight"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(UserError, match=message):
        call()


def test_too_many_couplings_are_refused(monkeypatch):
    monkeypatch.setattr(metric, "MAX_COUPLING_NODES", 100)
    with pytest.raises(UserError, match="limit is 100"):
        bisimulation_metric(random_mdp(0, 12, 2, 6), 0.9)


def test_the_plugin_imports_nothing_heavy_and_the_metrics_no_tensorflow():
    script = """
import sys
import tidqn.plugins.bisimulation.plugin
assert not {"scipy", "numba", "ot", "tensorflow"} & set(sys.modules)
from tidqn.plugins.bisimulation import *
assert not {"tensorflow", "keras"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
