from dataclasses import replace

import numpy as np
import pytest

from tidqn.explain import recording
from tidqn.explain.representation import as_play
from tidqn.plugins.bisimulation import on_policy_metric, optimal_q, sampled_on_policy_metric
from tidqn.plugins.bisimulation.domains import make_domain
from tidqn.plugins.bisimulation.plugin import Bisimulation

GAMMA = 0.85


@pytest.fixture
def against_exact(scripted, monkeypatch):
    """The estimate from recorded games of the gridworld, and the exact metric of the same states."""
    monkeypatch.setattr(recording, "MOST_OBSERVED", 0)
    mdp = make_domain("gridworld-3x3", superfluous=1).mdp
    best = optimal_q(mdp, GAMMA).argmax(axis=1)

    def compare(slips, episodes, repeats=True):
        def policy(step, draws):
            return best[int(step.info["state"][0])] ^ int(draws[0] < slips)

        options = {"env": "tidqn/Gridworld3x3-v0", "env_options": {"superfluous": 1}, "gamma": GAMMA}
        recorded, actor = scripted(None, policy, episodes=episodes, **options)
        play, moments = as_play(recorded, actor)
        states = play.states if repeats else np.arange(len(moments))
        steps, estimate = sampled_on_policy_metric(
            states, play.rewards, play.terminal, play.gamma, truncated=play.cut, samples=100
        )
        seen = [recorded.inputs[moment]["observation"].argmax() for moment in moments[steps]]
        exact = on_policy_metric(mdp, np.where(np.eye(2, dtype=bool)[best], 1 - slips, slips), GAMMA)
        return estimate, exact[np.ix_(seen, seen)]

    return compare


@pytest.mark.parametrize("repeats", [True, False])
def test_the_estimate_is_exact_for_a_deterministic_policy(against_exact, repeats):
    estimate, exact = against_exact(0, 60, repeats)
    assert exact.max() > 0.1
    np.testing.assert_allclose(estimate, exact, atol=1e-5)


def test_the_estimate_is_close_for_a_policy_that_slips(against_exact):
    estimate, exact = against_exact(0.1, 400)
    assert np.corrcoef(estimate.ravel(), exact.ravel())[0, 1] > 0.95
    assert np.abs(estimate - exact).mean() < 0.1 * exact.mean()


def test_each_layer_is_scored_against_the_distance(scripted):
    play, _ = as_play(*scripted(None, "R", gamma=0.5))
    # Five steps lead to one reward, so two of them are as far apart as their discounted rewards add up to.
    layers = {"live": np.eye(5) * 0.5 ** np.arange(5)[::-1], "dead": np.zeros((5, 3))}
    exact = np.abs(layers["live"][:, None] - layers["live"]).sum(axis=2)
    straight = np.linalg.norm(layers["live"][:, None] - layers["live"], axis=2)
    maps = Bisimulation().map_states(
        replace(play, activations=lambda steps: {n: v[steps] for n, v in layers.items()})
    )
    pairs = np.triu_indices(5, 1)
    assert maps.scores["live"] == pytest.approx(np.corrcoef(exact[pairs], straight[pairs])[0, 1], abs=1e-4)
    assert np.isnan(maps.scores["dead"])
    assert maps.points["live"].shape == (5, 2)


def test_a_step_earns_what_its_action_leads_to(scripted):
    graph = "tasks: {coin: {done: obs == 2, reward: 3}}"
    play, moments = as_play(*scripted(graph, "R", plugins=["shaping"], episodes=2, steps=7))
    assert moments.tolist() == [0, 1, 2, 3, 4, 6, 7]
    assert play.rewards.tolist() == [0, 3, 0, 0, 1, 0, 3]
    assert (np.flatnonzero(play.terminal).tolist(), np.flatnonzero(play.cut).tolist()) == ([4], [6])
    assert play.states[:2].tolist() == play.states[5:].tolist()
    assert len(set(play.states)) == 5
