import sys
import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from tidqn import UserError, configure
from tidqn.runs import preflight
from tidqn.runs.folder import Run
from tidqn.teaching.pipeline import Pipeline

LEAN = {"advice": [{"action": "obs[2] > 0"}]}


class Shelf(gymnasium.Env):
    observation_space = spaces.Dict(stock=spaces.Box(0, 9, (2,)), day=spaces.Discrete(7))

    def __init__(self, actions):
        self.action_space = actions

    def reset(self, *, seed=None, options=None):
        return {"stock": np.array([4, 5], np.float32), "day": 3}, {}

    def step(self, action):
        return self.reset()[0], 0.0, False, False, {}


def first_percept(actions, advice):
    config = configure(env=lambda: Shelf(actions), advice=advice)
    return Pipeline(config, 1, training=True).process(preflight.first_steps(config)[0], np.zeros(1, int))


@pytest.mark.parametrize(
    ("actions", "given", "index"),
    [
        (spaces.Discrete(3), None, -1),
        (spaces.Discrete(3), np.float32(2), 2),
        (spaces.Discrete(3), np.True_, 1),
        (spaces.Discrete(3, start=-1), -1, 0),
        (spaces.MultiDiscrete([2, 3], start=[1, 0]), [2, 1], 4),
        (spaces.MultiBinary(2), np.array([1, 0]), 2),
    ],
)
def test_a_function_gives_the_environments_own_action(actions, given, index):
    assert first_percept(actions, lambda obs: given).advice.tolist() == [index]


@pytest.mark.parametrize("given", [1.5, float("nan"), 3, -1, "1", [1, 1], {}, [[1], [1, 2]]])
def test_what_is_no_action_is_named(given):
    with pytest.raises(UserError, match=r"advice <lambda> gave .* Discrete\(3\)\. The observation was .*day"):
        first_percept(spaces.Discrete(3), lambda obs: given)


def test_an_exception_is_named_with_its_line():
    with pytest.raises(UserError, match=r"raised KeyError\('stok'\), at line \d+ of .*test_advice_function"):
        first_percept(spaces.Discrete(3), lambda obs: obs["stok"])


def test_a_function_cannot_spoil_the_observation():
    def spoiling(obs):
        obs["stock"] *= 0
        return obs.pop("day") - 1

    spoilt, plain = (first_percept(spaces.Discrete(3), advice) for advice in (spoiling, None))
    assert spoilt.advice.tolist() == [2]
    assert spoilt.moment.step.observation["stock"].tolist() == [[4, 5]]
    assert (spoilt.inputs["observation"] == plain.inputs["observation"]).all()


def test_a_strangers_run_imports_no_advice(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "thumb_a.py").write_text("def rule(obs):\n    return 1\n")
    (tmp_path / "thumb_b.py").write_text("open('ran', 'w').close()\n")
    text = configure(env="CartPole-v1", advice="thumb_a:rule").to_yaml()
    (tmp_path / "config.yaml").write_text(text)
    assert Run.open(tmp_path).config.advice_function is not None
    (tmp_path / "config.yaml").write_text(text.replace("thumb_a", "thumb_b"))
    for opening in (lambda: Run.open(tmp_path), lambda: configure(config="config.yaml")):
        with pytest.raises(UserError, match="needs the Python code 'thumb_b'"):
            opening()
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("advice", "message"),
    [
        ("stock.yaml", "--graph"),
        ("thumb.py:rule", "my_module:my_policy"),
        ("no_such_module:rule", "Cannot import the advice's module"),
        ("math:flor", "no function 'flor'. Did you mean 'floor'"),
        ("<rule>", "advice=FUNCTION"),
    ],
)
def test_advice_that_cannot_be_found_is_refused(advice, message):
    with pytest.raises(UserError, match=message):
        configure(env="CartPole-v1", advice=advice)


def test_a_graphs_advice_is_never_dropped_in_silence():
    with pytest.warns(UserWarning, match="takes the place of the advice"):
        configure(env="CartPole-v1", graph=LEAN, variant="taught", advice=lambda obs: 0)
    with pytest.warns(UserWarning, match="leaves out the advice"):
        preflight.check(configure(env="CartPole-v1", graph=LEAN))
    with warnings.catch_warnings(action="error"):
        preflight.check(configure(env="CartPole-v1", graph=LEAN, variant="baseline"))


def test_numbers_in_a_graph_are_said_to_count_from_zero_where_the_space_does_not():
    config = configure(env=lambda: Shelf(spaces.Discrete(3, start=1)), graph={"advice": [2]}, advice="graph")
    with pytest.warns(UserWarning, match="line 2: a graph counts actions from 0, so its 0 is the action 1"):
        preflight.check(config)


@pytest.mark.parametrize(
    ("settings", "label"),
    [
        ({"advice": len}, "advice"),
        ({"demos": "car/swing-v0"}, "demos"),
        ({"advice": len, "variant": "baseline"}, "baseline+advice"),
        ({"advice": len, "variant": "taught"}, "taught"),
        ({"demos": "car/swing-v0", "variant": "guided"}, "guided"),
    ],
)
def test_a_run_with_advice_or_demos_needs_no_graph_and_is_no_baseline(settings, label):
    with warnings.catch_warnings(action="error"):
        assert configure(env="CartPole-v1", **settings).label == label
