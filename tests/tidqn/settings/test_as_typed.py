"""Settings mean what their author meant, and come back so from a stored run."""

import datetime
import json
import math
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from hypothesis import given, strategies as st

import tidqn
from tidqn import UserError
from tidqn.cli.flags import parse_assignments
from tidqn.envs.catalogue import make_single
from tidqn.settings import documents
from tidqn.settings.arguments import from_stored, to_stored
from tidqn.teaching.config import read_stored
from tidqn.teaching.resolving import resolve


class Echo(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, **options):
        self.options = options


gymnasium.register("Echo-v0", Echo)
KEYS = st.integers() | st.text("ab1", max_size=2) | st.tuples(st.integers(), st.booleans())
VALUES = st.recursive(
    KEYS | st.none() | st.floats(allow_nan=False) | st.dates(),
    lambda inner: st.lists(inner, max_size=3) | st.tuples(inner) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


@given(VALUES)
def test_an_argument_survives_json(value):
    assert repr(from_stored(json.loads(json.dumps(to_stored(value, "x"), allow_nan=False)))) == repr(value)


def test_a_stored_run_gives_its_environment_the_same_arguments(tmp_path):
    options = {"goal": (1, 2), "pay": {3: [math.inf]}, "walls": {(0, 1)}, "maps": [Path("a")]}
    options |= {"day": datetime.date(2020, 1, 2), "texts": ["1e-3", "None", "(1, 2)", "(1"]}
    shape = {"gymnasium.wrappers.ClipReward": {"min_reward": -math.inf, "max_reward": np.float32(2)}}
    config = tidqn.configure(env="Echo-v0", env_options=options, wrappers=[shape])
    (path := tmp_path / "config.yaml").write_text(config.to_yaml())
    for one in (config, read_stored(path), tidqn.configure(config=path)):
        assert make_single(one.env, one.settings).unwrapped.options == options
        assert one.settings.wrappers == (shape,)


@pytest.mark.parametrize(
    ("value", "cause"),
    [(np.ones(2), r"env_options\.x, which is of type ndarray"), ("a" * 10**6, "500 kB")],
    ids="ab",
)
def test_an_argument_that_cannot_be_stored_is_refused(value, cause):
    with pytest.raises(UserError, match=cause):
        tidqn.configure(env="Echo-v0", env_options={"x": value})


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("1e-3", 0.001),
        ("'1e-3'", "1e-3"),
        ("[1E3]", [1000.0]),
        ("(1, 2)", (1, 2)),
        ("None", None),
        ("e3", "e3"),
    ],
)
def test_an_argument_is_read_as_python_would(typed, meant):
    assert parse_assignments([f"env_options.x={typed}"]) == {"env_options.x": meant}
    document = documents.load(f"variant: 1e-3\nwrappers:\n- a.B:\n    x: {typed}", "file")
    assert document == {"variant": "1e-3", "wrappers": [{"a.B": {"x": meant}}]}


def test_a_tuple_that_yaml_would_split_is_refused():
    with pytest.raises(UserError, match="__tuple__"):
        parse_assignments(["env_options.cells=[(1, 2), (3, 4)]"])


@pytest.mark.parametrize("name", ["Taught", " TAUGHT.", "\uff54aught", "mine.yaml"])
def test_a_variant_teaches_however_it_is_named(name, tmp_path):
    (tmp_path / "mine.yaml").write_text("variant: taught\nplugins: [shaping]")
    (tmp_path / "graph.yaml").write_text("tasks: {t: {done: obs == 1}}")
    (path := tmp_path / "run.yaml").write_text(f"env: Corridor-v0\ngraph: graph.yaml\nvariant: '{name}'")
    for config in (resolve({}, config=path), resolve({"variant": "Taught"}, config=path)):
        assert config.label == "taught" and "shaping" in config.plugins


@pytest.mark.parametrize("value", ["\n  - 1\n  - #00ff00", " #00FF00", " [1,\n  #00ff00\n ]"])
def test_a_colour_that_yaml_would_drop_is_refused(value):
    with pytest.raises(UserError, match=r"line \d: YAML takes #00(ff|FF)00 for a comment"):
        documents.compose(f"colours:{value}", "graph")
    assert documents.compose(f"colours:{value}", "graph", stored=True)
    assert documents.load("a: [0, 255, 0]  #00ff00\nb: '- #00ff00'", "graph")["b"] == "- #00ff00"
