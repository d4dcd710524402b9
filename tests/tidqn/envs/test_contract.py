"""Whatever breaks Gymnasium's contract is read rightly, or refused with its cause."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given, strategies as st

import tidqn
from tidqn import UserError
from tidqn.envs import actions
from tidqn.envs.catalogue import make_batch
from tidqn.envs.steps import make_step
from tidqn.teaching.pipeline import Pipeline

BOX, ONES = spaces.Box(-1, 1, (2,)), np.ones(2, np.float32)
PAIR = spaces.MultiDiscrete([2, 2])


def toy(result=(ONES, 0.0, False, False, {}), space=BOX, initial=None, **members):
    def reset(self, *, seed=None, options=None):
        return initial if initial is not None else (space.sample(), {})

    own = {"observation_space": space, "action_space": spaces.Discrete(2), "reset": reset}
    return type("Toy", (gymnasium.Env,), own | {"step": lambda self, action: result} | members)


def play(env, steps=1, **settings):
    config = tidqn.configure(env=env, **settings)
    envs, pipeline, action = (
        make_batch(config.env, config.settings, 2),
        Pipeline(config, 2, training=True),
        np.zeros(2, int),
    )
    percepts = [pipeline.process(envs.reset([0, 1]), action)]
    for _ in range(steps):
        envs.send(action, np.zeros(2, bool))
        percepts.append(pipeline.process(envs.recv(), action))
    return percepts


BROKEN = {
    "does not fit Gymnasium: not enough values": toy((ONES, 0.0, True, {})),
    "unexpected keyword argument 'seed'": toy(reset=lambda self: ONES),
    "reset\\(\\) returned 0": toy(initial=0),
    "gave None as `info`": toy((ONES, 0.0, False, False, None)),
    "NaN or an infinite value": toy((ONES * np.nan, 0.0, False, False, {})),
    "too large for float32": toy((np.full(2, 1e300), 0.0, False, False, {})),
    "reward that is not a finite": toy((ONES, None, False, False, {})),
    "reward that is not one number": toy((ONES, ONES, False, False, {})),
    "`terminated` that is not one": toy((ONES, 0.0, [True, False], False, {})),
    "must be numbers": toy((None, 0.0, False, False, {})),
    "has shape \\(3,\\)": toy((np.ones(3), 0.0, False, False, {})),
    "gave 3 in obs, which is outside": toy((3, 0.0, False, False, {}), spaces.Discrete(3)),
    "gave -1 in obs, which is outside": toy((-1, 0.0, False, False, {}), spaces.Discrete(3)),
    "gave 0.5 in obs": toy((ONES / 2, 0.0, False, False, {}), spaces.Box(0, 255, (2,), np.uint8)),
    "image with values outside": toy(
        (np.full((40, 40), 9.0), 0.0, False, False, {}), spaces.Box(0, 1, (40, 40))
    ),
    "lacks obs\\['b'\\]": toy(({"a": ONES}, 0.0, False, False, {}), spaces.Dict(a=BOX, b=BOX)),
    "is not a space": toy(action_space=2),
    "allows no action": toy(action_masks=lambda self: [False, False]),
    "has 3 entries": toy(action_masks=lambda self: [True] * 3),
    "only 0 and 1": toy(action_masks=lambda self: [0, -np.inf]),
    "must be an array of 0 and 1": toy(action_masks=lambda self: {0}),
    "options or their combinations": toy(action_space=PAIR, action_masks=lambda self: [1, 0, 0, 1]),
    "has shape \\(3, 2\\)": toy(
        action_space=spaces.MultiDiscrete([2, 3]), action_masks=lambda self: np.eye(3, 2)
    ),
    "without its action mask": toy(initial=(ONES, {"action_mask": [1, 0]})),
}


@pytest.mark.filterwarnings("ignore:overflow")
@pytest.mark.parametrize("cause", BROKEN)
def test_a_breach_is_refused_with_its_cause(cause):
    with pytest.raises(UserError, match=cause):
        play(BROKEN[cause])


def test_what_can_be_read_is():
    step = play(toy(([3, -1], np.array([2]), np.bool_(False), 1, {"odd": object()})))[1].moment.step
    assert (step.observation[0].tolist(), step.reward[0], step.truncated[0], step.info) == (
        [3, -1],
        2,
        True,
        {},
    )


def test_an_error_in_the_environments_own_code_keeps_its_type():
    with pytest.raises(TypeError, match="unsupported operand"):
        play(toy(step=lambda self, action: 1 + None))


def test_a_part_that_the_network_cannot_read_is_refused_by_name():
    space = spaces.Dict(a=BOX, b=spaces.Sequence(spaces.Discrete(2)))
    with pytest.raises(UserError, match=r"obs\['b'\] .* the network cannot read"):
        play(toy((space.sample(), 0, False, False, {}), space))
    with pytest.raises(UserError, match=r"obs\['b'\] is .* Sequence"):
        read("any(obs['b'] == 1)", {}, observation={"a": ONES, "b": (1,)}, space=space)
    picture = toy((np.ones((32, 32)), 0, False, False, {}), spaces.Box(-np.inf, np.inf, (32, 32)))
    with pytest.raises(UserError, match="picture with no bounds"):
        play(picture)
    assert play(picture, observe="vector")[1].frame["observation"].shape == (2, 1024)


def test_a_mask_in_a_tuple_is_read_by_dimension():
    env = toy(action_space=PAIR, action_masks=lambda self: ([1, 0], [0, 1]))
    assert play(env)[1].legal[0].tolist() == [False, True, False, False]


@pytest.mark.parametrize("kind", [np.uint8, np.uint64, np.int8])
def test_discrete_spaces_may_be_of_any_whole_type(kind):
    space = spaces.Tuple([spaces.Discrete(3, start=1, dtype=kind), spaces.MultiDiscrete([100] * 3, kind)])
    seen = (kind(2), np.array([0, 1, 99], kind))
    percept = play(toy((seen, 0, False, False, {}), space, action_space=space[0]))[1]
    assert percept.frame["observation"][0].nonzero()[0].tolist() == [1, 3, 104, 302]
    assert actions.to_indices(space[0], [kind(3)]).dtype.kind == "i"


SPACES = st.one_of(
    st.builds(spaces.Discrete, st.integers(1, 5), start=st.integers(-3, 3)),
    st.builds(spaces.MultiBinary, st.integers(2, 4)),
    st.lists(st.integers(1, 4), min_size=1, max_size=3).map(
        lambda n: spaces.MultiDiscrete(n, start=[-1] * len(n))
    ),
)


@given(SPACES, st.integers(0, 99))
def test_actions_are_numbered_one_to_one_and_masks_follow_them(space, seed):
    count = len(actions.default_names(space))
    played = [actions.to_env(space, index) for index in range(count)]
    assert all(map(space.contains, played))
    assert actions.to_indices(space, played).tolist() == list(range(count))
    only = np.eye(count, dtype=bool)[[seed % count]]
    assert (actions.read_masks(space, actions.write_masks(space, only), in_parts=True) == only).all()


def read(expression, *infos, first=False, observation=0, space=spaces.Discrete(1), strict=True):  # noqa: B008
    config = tidqn.configure(
        env=toy(space=space), graph={"facts": {"x": expression}, "tasks": {"t": None}}, observe="facts"
    )
    rows = [(observation, 0.0, False, False, info) for info in infos]
    step = make_step(space, rows, np.full(len(rows), first))
    pipeline = Pipeline(config, len(rows), training=strict, observes=False)
    return pipeline.process(step, np.zeros(len(rows), int)).moment.graph.values["x"].tolist()


def test_a_graph_reads_nested_info_and_each_rows_own_default():
    infos = (
        {"gap": 5, "car": {"at": [1, 2], "lane": "left"}},
        {"car": {"at": [3, 4], "lane": "right", "x": 7}},
    )
    assert read("info.get('gap', 99)", *infos) == [5, 99]
    assert read("info['car']['at'][1] + info.car.get('x', 0.5)", *infos) == [2.5, 11]
    assert read("info.car.lane == 'left'", *infos) == [True, False]
    assert read("info.car.lane not in ['up', 'right']", *infos) == [True, False]


def test_a_key_may_be_missing_only_at_a_reset():
    assert read("info['gap']", {"gap": 5}, {}, first=True) == [5, 0]
    for infos in (({"gap": 5}, {}), ({}, {})):
        with pytest.raises(UserError, match=r"info lacks 'gap' in mid-episode.*info\.get\('gap', 0\)"):
            read("info['gap']", *infos)
        with pytest.warns(UserWarning, match="info lacks 'gap'"):
            assert read("info['gap']", *infos, strict=False)[1] == 0


def test_a_graph_reads_text():
    text = {"observation": {"mission": "get a red key"}, "space": spaces.Dict(mission=spaces.Text(20))}
    assert read("('red' in obs['mission']) + 2 * ('blue' in obs.mission)", {}, **text) == [1]
    with pytest.raises(UserError, match="is text"):
        read("obs.mission", {}, **text)
    with pytest.raises(UserError, match="holds numbers, not text"):
        read("obs == 'red'", {})


def test_nan_is_false_everywhere_and_is_named():
    graph = {
        "facts": {"x": "0 / reward"},
        "conditions": {"plain": "x", "low": "x < 0.5", "either": "x or 0", "chosen": "1 if x else 0"},
        "tasks": {"t": None},
        "constraints": {"c": {"never": "x", "penalty": 1}},
    }
    with pytest.warns(UserWarning, match="'x' is not a number"):
        state = play(toy(), graph=graph)[1].moment.graph
    assert not state.conditions.any() and not state.broken.any()


def test_a_plugin_cannot_change_what_the_network_and_the_graph_see():
    class Scribbler(tidqn.Plugin):
        @tidqn.hookimpl
        def extract_facts(self, step):
            step.observation[:] = 0

    percept = play(toy(), plugins=[Scribbler], graph={"facts": {"x": "obs[0]"}, "tasks": {"t": None}})[1]
    assert percept.frame["observation"].tolist() == [[1, 1]] * 2
    assert percept.moment.graph.values["x"].tolist() == [1, 1]


def test_a_graphs_facts_can_be_the_input_directly_or_through_a_plugin():
    from tidqn.runs import preflight

    class Objects(tidqn.Plugin):
        @tidqn.hookimpl
        def extract_objects(self, facts):
            return facts["x"][:, None]

    graph = {"facts": {"x": "-3 * obs[0]"}, "conditions": {"up": "obs[1] > 0"}, "tasks": {"t": None}}
    assert play(toy(), graph=graph, observe="facts")[1].frame["observation"][0] == pytest.approx(
        [-np.log(4), np.log(2)]
    )
    assert play(toy(), graph=graph, plugins=[Objects])[1].frame["observation"][0] == [-3]
    preflight.check(tidqn.configure(env=toy(), graph=graph, plugins=[Objects]))
