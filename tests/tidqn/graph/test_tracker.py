import numpy as np
import pytest
from hypothesis import given, strategies as st

from tidqn import Step, UserError
from tidqn.graph.linking import load_graph
from tidqn.graph.tracker import GraphTracker

KEY_AND_DOOR = """
tasks:
  key: {done: obs == 1, reward: 1}
  door: {needs: [key], done: obs == 2, reward: 10, progress: obs}
"""
NESTED = """
tasks:
  tea:
    reward: 100
    needs: [obs != 9]
    tasks:
      boil: {done: obs == 1}
      pour: {needs: [boil], done: obs == 2, reward: 1}
"""


def follow(text, observations, firsts=None):
    """`observations` and `firsts` are [T] or [T, N]."""
    observations = np.reshape(observations, (len(observations), -1))
    firsts = (
        np.zeros(observations.shape, bool) if firsts is None else np.reshape(firsts, observations.shape) == 1
    )
    firsts[0] = True
    size = observations.shape[1]
    tracker, no = GraphTracker(load_graph(text, "g"), size), np.zeros(size, bool)
    steps = (
        Step(row, np.zeros(size), no, no, first) for row, first in zip(observations, firsts, strict=True)
    )
    return [tracker.update(step, np.zeros(size, int), {}) for step in steps]


def paid(text, observations, firsts=None):
    return [state.rewards.sum() for state in follow(text, observations, firsts)]


def test_done_counts_when_it_turns_true_and_can_count_again():
    assert paid(KEY_AND_DOOR, [1, 1, 0, 1, 1, 0, 1]) == [0, 0, 0, 1, 0, 0, 1]


def test_a_need_stays_met_until_the_later_task_completes():
    assert paid(KEY_AND_DOOR, [0, 2, 1, 0, 2, 0, 2, 1, 2]) == [0, 0, 1, 0, 10, 0, 0, 1, 10]


def test_a_new_episode_forgets():
    assert paid(KEY_AND_DOOR, [0, 1, 0, 2], firsts=[1, 0, 1, 0]) == [0, 1, 0, 0]


def test_eligibility_is_that_of_the_step_before():
    text = "tasks: {rise: {needs: [obs < 3], done: obs == 3, reward: 1}}"
    assert paid(text, [2, 3, 4, 3]) == [0, 1, 0, 0]


def test_the_potential_sums_eligible_tasks():
    assert [state.potential[0] for state in follow(KEY_AND_DOOR, [5, 1, 5, 2])] == [0, 1, 5, 0]


def test_a_task_completes_with_its_sub_graph():
    assert paid(NESTED, [0, 2, 1, 2, 0, 2, 1, 2]) == [0, 0, 0, 101, 0, 0, 0, 101]
    assert paid(NESTED, [9, 1, 2]) == [0, 0, 0]


def test_a_reward_that_is_not_finite_names_its_line():
    with pytest.raises(UserError, match="line 1: '1 / obs' is not a finite number"):
        follow("tasks: {a: {progress: 1 / obs}}", [1, 0])


@given(
    st.lists(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 5)), min_size=3, max_size=3), min_size=1)
)
def test_environments_of_a_batch_are_independent(steps):
    observations, firsts = np.transpose(steps, (2, 0, 1))
    for text in (KEY_AND_DOOR, NESTED):
        together = follow(text, observations, firsts)
        for row in range(3):
            alone = follow(text, observations[:, row], firsts[:, row])
            for many, one in zip(together, alone, strict=True):
                assert many.eligible[row].tolist() == one.eligible[0].tolist()
                assert many.rewards[row].tolist() == one.rewards[0].tolist()
