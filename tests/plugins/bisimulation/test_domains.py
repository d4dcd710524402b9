import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from tidqn import UserError
from tidqn.plugins import bisimulation as bisim
from tidqn.plugins.bisimulation import bisimulation_metric, bisimulation_partition, load_mdp, optimal_q
from tidqn.plugins.bisimulation.domains import make_domain
from tidqn.plugins.bisimulation.hallway import belief_domain, hallway
from tidqn.plugins.bisimulation.measures import optimal_actions
from tidqn.plugins.bisimulation.registry import register_environments

register_environments()


@pytest.mark.parametrize("superfluous", [1, 5])
@pytest.mark.parametrize(
    ("name", "classes", "largest"),
    [("gridworld-3x3", 9, 0.25838), ("gridworld-5x5", 25, 0.2775), ("frozenlake-4x4", 12, 0.2)],
)
def test_reference_values(name, classes, largest, superfluous):
    mdp = load_mdp(name, superfluous=superfluous)
    assert bisimulation_partition(mdp).max() + 1 == classes
    assert bisimulation_metric(mdp).max() == pytest.approx(largest, abs=1e-5)


@pytest.mark.parametrize(
    ("measure", "means"), [(bisim.q_distance, (0.175, 0.333)), (bisimulation_metric, (0.153, 0.186))]
)
def test_mean_distances_to_states_with_the_same_and_the_other_optimal_action(measure, means):
    domain = make_domain("gridworld-3x3", superfluous=1)
    live = ~domain.terminal
    distance, action = measure(domain.mdp)[np.ix_(live, live)], optimal_q(domain.mdp).argmax(axis=1)[live]
    same = action[:, None] == action
    groups = (same & ~np.eye(32, dtype=bool), ~same)
    assert [np.mean(distance.mean(axis=1, where=group)) for group in groups] == pytest.approx(means, abs=5e-4)


@pytest.mark.parametrize(
    ("name", "new_actions", "new_rows", "stochastic"),
    [
        ("gridworld-3x3-r", [1, 10, 24, 35], 0, False),
        ("gridworld-3x3-t", [], 4, True),
        ("gridworld-3x3-rt", [1, 10, 24, 35], 4, True),
        ("frozenlake-4x4-r", [0, 1, 9, 10], 0, False),  # In 0 and 1, only a tie comes or goes.
        ("frozenlake-4x4-rt", [], 5, False),
    ],
)
def test_related_domains_have_the_stated_properties(name, new_actions, new_rows, stochastic):
    plain, related = load_mdp(name.rpartition("-")[0]), load_mdp(name)
    before, after = optimal_q(plain), optimal_q(related)
    classes = bisimulation_partition(related)
    np.testing.assert_array_equal(classes, bisimulation_partition(plain))
    np.testing.assert_array_equal(bisim.q_distance(related) < 1e-9, classes[:, None] == classes)
    assert (
        list(np.flatnonzero((optimal_actions(before) != optimal_actions(after)).any(axis=1))) == new_actions
    )
    assert np.abs(before - after).max() > 0.1
    assert (plain.dense() != related.dense()).any(axis=2).sum() == new_rows
    assert set(related.transitions.data) == ({0.5, 1} if stochastic else {1})
    assert np.array_equal(plain.rewards, related.rewards) == name.endswith("-t")
    assert (related.dense().sum(axis=1) * (1 - np.eye(related.states))).any(axis=0).all()


def test_a_copy_in_the_augmented_gridworld_shares_q_values_and_is_not_bisimilar():
    domain = make_domain("gridworld-3x3-aug", superfluous=1)
    originals, copies = np.flatnonzero(~domain.terminal).reshape(2, 32)
    assert domain.mdp.states == 69
    assert bisim.q_distance(domain.mdp)[originals, copies].max() < 1e-9
    assert bisimulation_metric(domain.mdp)[originals, copies].min() > 1e-3


@pytest.mark.parametrize("size", ["4x4", "8x8"])
def test_frozen_lake_is_gymnasiums_with_a_cost_for_holes(size):
    ours, theirs = load_mdp(f"frozenlake-{size}"), load_mdp("FrozenLake-v1", map_name=size, is_slippery=False)
    np.testing.assert_array_equal(ours.dense(), theirs.dense())
    np.testing.assert_array_equal(np.maximum(ours.rewards, 0), theirs.rewards)
    assert ours.rewards.min() == -1


@pytest.mark.parametrize(
    ("encoding", "expected"),
    [
        ("OH", [*np.eye(16)[9], 4]),
        ("OH-N", [*np.eye(16)[9], 1]),
        ("OH-FOH", [*np.eye(16)[9], 0, 0, 0, 0, 1]),
        ("F", [1, 2, 4]),
        ("F-N", [1 / 3, 2 / 3, 1]),
    ],
)
def test_encodings_of_ground_state_9_with_feature_4(encoding, expected):
    with gymnasium.make(f"tidqn/FrozenLake4x4-{encoding}-v0") as env:
        np.testing.assert_allclose(env.unwrapped.domain.features[9 * 5 + 4], expected)


@pytest.mark.filterwarnings("ignore:.*maximum value is infinity")
@pytest.mark.parametrize(
    "title", ["Gridworld", "Gridworld3x3Aug-F-N", "FrozenLake8x8", "Hallway", "HallwayBelief"]
)
def test_gymnasium_accepts_the_environment(title):
    check_env(gymnasium.make(f"tidqn/{title}-v0").unwrapped, skip_render_check=True)


def test_an_environment_plays_its_model():
    env, steps = gymnasium.make("tidqn/Gridworld3x3T-v0", superfluous=1), []
    state = env.reset(seed=0)[1]["state"]
    for action in np.random.default_rng(0).integers(2, size=12_000):
        _, reward, ended, cut, info = env.step(action)
        steps.append((state, action, reward, info["state"]))
        state = (env.reset()[1] if ended or cut else info)["state"]
    estimated, exact = bisim.MDP.from_replay(*zip(*steps, strict=True)), env.unwrapped.domain.mdp
    np.testing.assert_array_equal(estimated.rewards, exact.rewards)
    np.testing.assert_allclose(bisimulation_metric(estimated, 0.85), bisimulation_metric(exact), atol=0.03)


def test_any_size_of_gridworld_and_its_limits():
    assert gymnasium.make("tidqn/Gridworld-v0", size=4, superfluous=2).unwrapped.domain.mdp.states == 128
    with pytest.raises(UserError, match="limit"):
        load_mdp("gridworld-99999x99999")


def test_hallway_has_57_states_14_observations_and_three_landmarks():
    world = hallway()
    assert world.domain.features.shape == (57, 14)
    alone = np.flatnonzero(np.bincount(world.observation)[world.observation] == 1)
    assert [world.domain.mdp.state_names[s] for s in alone] == [
        "r1c2-south",
        "r1c4-south",
        "r1c6-south",
        "goal",
    ]
    assert world.domain.mdp.state_names[world.domain.mdp.rewards[:, 0].argmax()] == "r0c8-south"


def test_beliefs_hold_the_true_state_and_follow_the_belief_model():
    world, beliefs, env = hallway(), belief_domain(), gymnasium.make("tidqn/Hallway-v0")
    rng, chances = np.random.default_rng(0), beliefs.mdp.dense()

    def number(belief):
        (found,) = np.flatnonzero(np.abs(beliefs.features - belief).sum(axis=1) < 1e-5)
        return found

    for seed in range(10):
        belief, _ = world.condition(world.domain.start, env.reset(seed=seed)[0].argmax())
        assert beliefs.start[number(belief)] > 0
        for action in rng.integers(3, size=30):
            seen, _, _, _, info = env.unwrapped.step(action)
            chance = world.predict(belief, action)[world.observation == seen.argmax()].sum()
            before, belief = belief, world.condition(world.predict(belief, action), seen.argmax())[0]
            assert belief[info["state"]] > 0
            assert chances[number(before), action, number(belief)] == pytest.approx(chance)
