import gymnasium
import numpy as np
import pytest
import yaml
from gymnasium import spaces
from hypothesis import given, settings, strategies as st

from tidqn import Step, configure
from tidqn.graph.linking import load_graph
from tidqn.graph.tracker import GraphTracker
from tidqn.rules.terms import Terms
from tidqn.rules.trees import Tree
from tidqn.rules.writing import as_graph


class Still(gymnasium.Env):
    action_space = spaces.Discrete(4)

    def __init__(self, space):
        self.observation_space = space


def config_of(graph, space=None, **more):
    space = spaces.Box(-99, 99, (3,)) if space is None else space
    return configure(env=lambda: Still(space), graph={"tasks": {"wait": {}}} | graph, **more)


def followed(graph, observations):
    no = np.zeros(len(observations), bool)
    step = Step(observations, np.zeros(len(no)), no, no, ~no)
    return GraphTracker(graph, len(no)).update(step, np.zeros(len(no), int), {})


def fitted(config, observations, actions, leaves=16):
    terms = Terms(config)
    states = terms.read(followed(config.graph, observations).values, observations)
    return Tree(terms, states, np.asarray(actions, int), None, leaves)


def read_back(tree, config):
    return load_graph(as_graph(tree, config), "rules.yaml", action_names=config.env.action_names)


def observations(seed=0, count=600):
    """A whole number, a fraction, and a number that is far from 1."""
    random = np.random.default_rng(seed)
    return np.c_[random.integers(-3, 12, count), random.normal(size=count), random.normal(size=count) * 1e-6]


MIXED = config_of({"facts": {"total": "obs[0] + obs[1]"}, "conditions": {"odd": "obs[0] % 2"}})


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.integers(1, 24))
def test_the_written_rules_give_the_trees_own_action_in_any_state(seed, leaves):
    seen, unseen = observations(seed, 200), observations(seed + 1, 2000)
    slopes = np.random.default_rng(seed).normal(size=(3, 4)) * [[0.2], [1], [1e6]]
    tree = fitted(MIXED, seen, ((seen @ slopes).argmax(axis=1) + seen[:, 0] % 2) % 4, leaves)
    unseen[:, 1] = unseen[:, 1].round(1)  # So that many lie on a threshold.
    states = tree.terms.read(followed(MIXED.graph, unseen).values, unseen)
    graph = read_back(tree, MIXED)
    assert (followed(graph, unseen).advice == tree.actions(states)).all()
    assert len(graph.advice) <= len(tree.leaves) <= leaves


@pytest.mark.parametrize(
    ("policy", "rules"),
    [
        (lambda x: 0 * x[0] + 2, [("", 2)]),
        (lambda x: np.clip(x[0] // 2, 0, 3), [*((f"obs[0] <= {2 * n + 1}", n) for n in range(3)), ("", 3)]),
        (lambda x: x[1] > 0.3, [("obs[1] < 0.3", 0), ("", 1)]),
        (lambda x: x[2] > 0, [("obs[2] < 0", 0), ("", 1)]),
        (lambda x: x[0] % 2, [("not odd", 0), ("", 1)]),
        (lambda x: (x[0] > 4) & (x[1] > -1), [("obs[0] <= 4", 0), ("obs[1] < -1", 0), ("", 1)]),
    ],
)
def test_rules_are_short_and_round(policy, rules):
    seen = observations()
    assert list(fitted(MIXED, seen, policy(seen.T)).rules()) == rules


def test_ranges_are_one_test():
    seen = observations()
    tree = fitted(MIXED, seen, seen[:, 0] > 3)
    assert [tree.test(2, 1, 4), tree.test(2, 3, 4)] == ["1 <= obs[0] <= 3", "obs[0] == 3"]
    assert tree.test(3, -0.5, 2) == "-0.5 <= obs[1] < 2"


def test_the_users_name_beats_the_number_behind_it_and_brings_only_what_it_needs():
    facts = {"spare": "obs[2]", "base": "obs[0] + obs[1] * 0", "room": "10 - base"}
    config, seen = config_of({"facts": facts, "conditions": {"full": "room < 3"}}), observations()
    text = as_graph(fitted(config, seen, seen[:, 0] > 7), config)
    assert yaml.safe_load(text) == {
        "facts": {"base": facts["base"], "room": facts["room"]},
        "conditions": {"full": "room < 3"},
        "advice": [{"when": "not full", "action": 0}, {"action": 1}],
    }


def test_a_fact_that_is_ever_nan_is_not_tested():
    config, seen = config_of({"facts": {"root": "sqrt(obs[0])"}}), observations()
    with pytest.warns(UserWarning, match="not a number"):
        assert list(fitted(config, seen, seen[:, 0] > 3).rules()) == [("obs[0] <= 3", 0), ("", 1)]


@pytest.mark.parametrize(
    ("names", "written"),
    [
        (["buy one", "null", "a: b # c", "}, {action: 0"], None),
        (["2_0", "no", "été", "-1"], None),
        (["3", "UP*", "up", "UP"], [0, 1, 2, 3]),
    ],
)
def test_names_stay_text_and_mean_the_same_actions(names, written):
    config = config_of({"actions": names, "conditions": {"x # y: [z]": "obs[0] % 2", "true": "obs[1] > 0"}})
    seen = observations()
    actions = seen[:, 0] % 2 + 2 * (seen[:, 1] > 0)
    tree = fitted(config, seen, actions)
    assert (followed(read_back(tree, config), seen).advice == actions).all()
    advice = yaml.safe_load(as_graph(tree, config))["advice"]
    assert {rule["action"] for rule in advice} == set(written or names)


@pytest.mark.parametrize("variant", ["taught", "baseline"])
def test_the_graphs_rules_are_kept_only_where_they_bound_the_run(variant):
    task = {"facts": {"inner": "obs[0] * 2"}, "forbid": [{"when": "inner > 9", "actions": [3]}]}
    config, seen = config_of({"tasks": {"t": task}, "advice": [2]}, variant=variant), observations()
    graph = read_back(fitted(config, seen, seen[:, 0] > 3), config)
    assert len(graph.forbid_rules) == (variant == "taught")
    assert [rule.when and rule.when.text for rule in graph.advice] == ["inner <= 6", None]


def test_every_small_part_of_an_observation_has_its_graph_name():
    picture, grid = spaces.Box(0, 255, (40, 40, 3), np.uint8), spaces.MultiBinary([1, 2])
    space = spaces.Dict({"eye": picture, "it's": spaces.Tuple([spaces.Discrete(9), grid])})
    terms = Terms(config_of({}, space))
    assert terms.names == ['obs["it\'s"][0]', 'obs["it\'s"][1][0, 0]', 'obs["it\'s"][1][0, 1]']
    observation = {"eye": None, "it's": (np.array([7]), np.array([[[0, 1]]]))}
    assert terms.read({"steps": np.zeros(1)}, observation).tolist() == [[7, 0, 1]]
