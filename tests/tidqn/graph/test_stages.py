"""`once`, `times`, alternatives, and the stage that they add up to."""

import numpy as np
import pytest
from hypothesis import given, strategies as st

from tidqn import Step, UserError
from tidqn.graph import drawing
from tidqn.graph.linking import load_graph
from tidqn.graph.tracker import GraphTracker

ROUNDS = """
tasks:
  licence: {done: obs == 4, once: true}
  shift:
    times: 2
    tasks:
      load: {done: obs == 1, times: 2}
      road: {done: obs == 2 and prev(obs) != 3}
      rail: {done: obs == 3 and count(obs == 3) > 1}
      unload: {needs: [load, road or rail, licence], done: obs == 5, progress: since(obs == 0)}
"""
NO = np.zeros(1, bool)


def see(tracker, observation, first=False):
    return tracker.update(
        Step(np.array([observation]), np.zeros(1), NO, NO, NO | first), np.zeros(1, int), {}
    )


def follow(text, observations):
    tracker = GraphTracker(load_graph(text, "g"), 1)
    return [see(tracker, observation, first=t == 0) for t, observation in enumerate([0, *observations])][1:]


def completions(text, observations, column=-1):
    return [t for t, state in enumerate(follow(text, observations)) if state.completed[0, column]]


def test_a_task_that_is_once_pays_once_and_keeps_meeting_needs():
    text = "tasks: {axe: {done: obs == 1, once: true, reward: 3}, chop: {needs: axe, done: obs == 2}}"
    states = follow(text, [2, 1, 2, 1, 2])
    assert [state.rewards.sum() for state in states] == [0, 3, 0, 0, 0]
    assert [state.eligible[0, 0] for state in states] == [True, False, False, False, False]
    assert completions(text, [2, 1, 2, 0, 2]) == [2, 4]
    assert completions(text.replace("once: true, ", ""), [2, 1, 2, 0, 2]) == [2]


def test_a_task_completes_each_time_that_its_count_is_full():
    text, seen = "tasks: {wood: {done: obs == 1, times: 3}}", [1, 1, 0, 1, 0, 1, *[0, 1] * 3]
    assert completions(text, seen) == [5, 11]
    assert completions(text.replace("times", "once: yes, times"), seen) == [5]
    assert [round(3 * state.stage[0, 0]) for state in follow(text, seen)] == [1, 1, 1, 2, 2, *[3] * 7]


@pytest.mark.parametrize(
    ("needs", "seen", "expected"),
    [
        ("a or b", [3, 1, 3, 0, 3, 2, 3], [2, 6]),
        ("[a  OR  b]", [2, 3], [1]),
        ("a and b", [2, 3, 1, 3], [3]),
        ("[b, a]", [1, 3, 2, 3], [3]),
        ("a or not b", [3, 2, 3, 1, 3], [0, 4]),
        ("[a or high, b]", [2, 3, 9, 3], [3]),
    ],
)
def test_tasks_are_needed_in_any_order_or_as_alternatives(needs, seen, expected):
    text = f"""
    conditions: {{high: obs > 5}}
    tasks:
      a: {{done: obs == 1}}
      b: {{done: obs == 2}}
      c: {{needs: {needs}, done: obs == 3}}
    """
    assert completions(text, seen) == expected


def test_a_sub_graph_is_done_in_rounds_and_needs_only_one_alternative():
    seen = [4, *[1, 0, 1, 2, 5] * 2]
    assert completions(ROUNDS, seen, column=1) == [10]
    states = follow(ROUNDS, seen)
    assert states[3].stage.tolist() == [[1, 0, 0.5, 0, 0, 0]]
    assert states[5].stage.tolist() == [[1, 0.5, 0.5, 0.5, 0.5, 0.5]]
    assert states[-1].stage.min() == 1


@given(st.lists(st.integers(0, 5), max_size=40), st.lists(st.integers(0, 5), max_size=20))
def test_an_episode_goes_on_from_a_bookmark_as_it_would_have(before, after):
    whole, resumed = GraphTracker(graph := load_graph(ROUNDS, "g"), 1), GraphTracker(graph, 1)
    states = [see(whole, observation, first=t == 0) for t, observation in enumerate([0, *before])]
    assert (np.diff([state.stage for state in states], axis=0) >= 0).all()
    resumed.resume(0, whole.bookmark(0))
    opening = see(resumed, [0, *before][-1], first=True)
    assert (opening.stage == states[-1].stage).all() and opening.potential == states[-1].potential
    assert not opening.completed.any()
    for observation in after:
        np.testing.assert_equal(vars(see(resumed, observation)), vars(see(whole, observation)))
    assert not see(resumed, 0, first=True).stage.any()


@pytest.mark.parametrize(
    ("task", "message"),
    [
        ("{done: obs, times: 0}", "line 4: 'times' must be a whole number from 1, not '0'"),
        ("{done: obs, times: 2.5}", "whole number"),
        ("{done: obs, times: twice}", "'twice' must be a number"),
        ("{done: obs, times: 1e9}", "limit of 1,000,000"),
        ("{once: true}", "line 4: task 'c' has 'once', but no 'done'"),
        ("{done: obs, once: 2}", "must be true or false"),
        ("{needs: wood or stnoe}", "'stnoe'. Did you mean 'stone'"),
        ("{needs: wood or stone and wood}", r"as in \[a, b or c\]"),
    ],
)
def test_mistakes_are_named(task, message):
    with pytest.raises(UserError, match=message):
        load_graph(f"tasks:\n  wood: {{done: obs}}\n  stone: {{done: obs}}\n  c: {task}", "g")


def test_drawings_show_alternatives_and_counts():
    graph = load_graph(ROUNDS, "g")
    assert drawing.to_dot(graph).count('[label="or"]') == drawing.to_svg(graph).count(">or<") == 2
    assert '"load (2 times)"' in drawing.to_dot(graph) and '"licence (once)"' in drawing.to_dot(graph)
