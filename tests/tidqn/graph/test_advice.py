import re
import warnings

import gymnasium
import numpy as np
import pytest
from typer.testing import CliRunner

from tidqn import UserError, configure, wrap
from tidqn.cli.main import app
from tidqn.envs.interface import Step
from tidqn.graph.linking import load_graph
from tidqn.graph.tracker import GraphTracker
from tidqn.runs.rollout import AdvicePolicy, play_batch
from tidqn.teaching.pipeline import Pipeline

ACTIONS = ("WAIT", "UP", "UPLEFT", "DOWN")
LEAN = {"facts": {"lean": "obs[2] + obs[3]"}, "advice": [{"action": "lean > 0"}]}


def state_of(text, observations, terminated=False, names=ACTIONS):
    size = len(observations)
    no = np.zeros(size, bool)
    step = Step(np.array(observations, float), np.zeros(size), no | terminated, no, no)
    tracker = GraphTracker(load_graph(text, "g.yaml", action_names=names), size)
    return tracker.update(step, np.zeros(size, int), {})


def test_the_first_rule_that_holds_advises_by_name_number_or_expression():
    text = """
facts: {half: obs / 2}
advice:
  - {when: obs > 8, action: down}
  - {when: obs > 6, action: 0}
  - {when: obs > 0, action: half}
"""
    state = state_of(text, [9, 7, 4, 2, 0, -3])
    assert state.advice.tolist() == [3, 0, 2, 1, -1, -1]
    assert state.advising.sum(axis=0).tolist() == [1, 1, 2]


@pytest.mark.parametrize("value", [1.5, float("nan"), float("inf"), 4, -1, 2.0000001])
@pytest.mark.parametrize("key", ["advice: [obs]", "tasks: {a: {forbid: [obs]}}", "tasks: {a: {prefer: obs}}"])
def test_a_number_that_is_no_action_is_refused_with_its_line_unless_no_action_follows(key, value):
    with pytest.raises(UserError, match=rf"g.yaml, line 2: 'obs' gave {float(value)}, .* from 0 to 3"):
        state_of(f"\n{key}", [1, value])
    state = state_of(key, [1, value], terminated=True)
    assert np.column_stack([state.advice, state.computed]).max(axis=1).tolist() == [1, -1]


@pytest.mark.parametrize(
    ("advice", "message"),
    [
        ("[UP*]", "'UP\\*' fits several"),
        ("[DOWM]", "unknown action 'DOWM'. Did you mean 'DOWN'"),
        ("[go up now]", "unknown action 'go up now'"),
        ("['clap(obs)']", "unknown function 'clap'"),
        ("[0_1]", "unknown action '0_1'"),
        ("[1.5]", "unknown action '1.5'"),
        ("[4]", "from 0 to 3"),
        ("[shrt + 1]", "unknown fact or condition 'shrt'"),
        ("[1, {when: obs, action: 2}]", "never reached"),
        ("[{when: obs}]", "needs 'action'"),
        ("[{action: [1, 2]}]", "expected one value"),
        ("[]", "at least one task"),
        pytest.param(str([{"when": 1, "action": 1}] * 2001), "limit of 2000", id="many"),
    ],
)
def test_faulty_advice_is_refused(advice, message):
    with pytest.raises(UserError, match=f"g.yaml, line 1: .*{message}"):
        load_graph(f"advice: {advice}", "g.yaml", action_names=ACTIONS)


@pytest.mark.parametrize("variant", ["taught", "guided", "baseline", "unguided"])
def test_only_the_taught_variants_take_advice_and_a_file_of_advice_alone_brings_no_warning(variant):
    with warnings.catch_warnings(action="error"):
        config = configure(env="CartPole-v1", graph=LEAN, variant=variant, envs=2)
    takes = variant in ("taught", "guided")
    assert config.settings.advice == ("graph" if takes else None)
    no = np.zeros(2, bool)
    step = Step(np.array([[0, 0, 1, 0], [0, 0, -1, 0]], np.float32), np.zeros(2), no, no, ~no)
    advice = Pipeline(config, 2, training=True).process(step, np.zeros(2, int)).advice
    assert advice.tolist() == [1, 0] if takes else advice is None


def test_a_graph_with_no_advice_gives_a_run_with_none():
    plain = {"env": "CartPole-v1", "graph": {"tasks": {"stay": {}}}}
    assert configure(**plain, variant="taught").settings.advice is None
    with pytest.raises(UserError, match="has 'advice:'"):
        configure(**plain, advice="graph")


def test_a_mask_outranks_advice_and_the_advice_alone_plays_what_is_allowed():
    graph = {"advice": [{"when": "steps < 20", "action": 2}], "tasks": {"go": {}}}
    graph["tasks"]["go"]["forbid"] = [{"when": "steps >= 10", "actions": [2]}]
    config = configure(env="MountainCar-v0", graph=graph, variant="taught")
    play = play_batch(AdvicePolicy(Pipeline(config, 1, training=False)), seed=0)
    decisions = [next(play) for _ in range(40)]
    play.close()
    assert [one.percept.advice[0] for one in decisions] == [2] * 10 + [-1] * 30
    assert {one.action[0] for one in decisions[:10]} == {2}
    assert {one.action[0] for one in decisions[10:]} == {0, 1}


def test_forbid_and_prefer_name_actions_by_expression_beside_plain_ones():
    text = "tasks: {a: {forbid: [{when: obs > 0, actions: [WAIT, obs]}], prefer: [3 - obs]}}"
    graph, state = load_graph(text, "g", action_names=ACTIONS), state_of(text, [0, 2, 3])
    forbidden = graph.forbids.actions(state.forbidding, state.computed)
    assert [np.flatnonzero(row).tolist() for row in forbidden] == [[], [0, 2], [0, 3]]
    taken = graph.prefers.naming(np.array([3, 2, 0]), state.preferring, state.computed)
    assert taken[:, 0].tolist() == [True, False, True]
    assert graph.forbids.rule_at(0, state.computed[1]).actions == (0, 2)


def test_an_actions_name_outranks_a_fact_and_a_pattern_stays_a_pattern():
    text = "facts: {up: 3}\nadvice: [up]\ntasks: {a: {forbid: ['UP*']}}"
    assert state_of(text, [0]).advice.tolist() == [1]
    assert load_graph(text, "g", action_names=ACTIONS).tasks["a"].forbid[0].actions == (1, 2)


def test_with_no_environment_a_name_passes_and_an_expression_is_checked():
    assert load_graph("advice: [turn-left]", "g").advice
    with pytest.raises(UserError, match="unknown fact or condition 'shrt'"):
        load_graph("advice: [shrt + 1]", "g")


def test_wrap_masks_the_action_that_an_expression_gives():
    graph = {"tasks": {"go": {"forbid": [{"when": "steps > 0", "actions": ["action"]}]}}}
    env = wrap(gymnasium.make("MountainCar-v0"), graph)
    env.reset(seed=0)
    assert env.action_masks().all()
    for action in (2, 0, 1):
        env.step(action)
        assert np.flatnonzero(~env.action_masks()).tolist() == [action]


def test_check_counts_each_rule_and_draw_shows_it(tmp_path):
    path = tmp_path / "car.yaml"
    path.write_text(
        "advice:\n  - {when: steps < 5, action: 2}\n  - {when: steps < 3, action: 1}\n"
        "  - {when: steps < 8, action: steps % 2}\n"
    )
    said = CliRunner().invoke(app, ["graph", "check", str(path), "--env", "MountainCar-v0", "--steps", "40"])
    counts = re.findall(r"(line \d|No rule held).* on (\d+) of 40 steps", said.output)
    assert counts == [("line 2", "20"), ("line 3", "0"), ("line 4", "12"), ("No rule held", "8")]
    drawn = CliRunner().invoke(app, ["graph", "draw", str(path), "--out", "-"]).output
    assert "else advise steps % 2 if steps &lt; 8" in drawn
