import textwrap

import pytest

from tidqn import UserError, configure
from tidqn.explain.checking import play_briefly, read_graph


@pytest.fixture
def saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def save(text):
        (tmp_path / "my.yaml").write_text(textwrap.dedent(text), encoding="utf-8")
        return "my.yaml"

    return save


def warnings_of(graph, env="MountainCar-v0", steps=400):
    return play_briefly(configure(env=env, graph=graph), steps)


def test_a_sound_graph_has_no_warning(saved):
    text = """\
        conditions: {rightward: 'obs[1] > 0'}
        tasks:
          turn_left: {needs: [rightward], done: not rightward, forbid: [2]}
          turn_right: {needs: [not rightward], done: rightward}
    """
    assert warnings_of(saved(text)) == []


def test_conditions_that_never_change_are_named_with_their_lines(saved):
    text = """\
        conditions:
          on_track: obs[0] > -2
          flying: obs[0] > 2
          rightward: obs[1] > 0
        tasks: {drive: {}}
    """
    assert warnings_of(saved(text)) == [
        "my.yaml, line 2: condition 'on_track' never changed: always true.",
        "my.yaml, line 3: condition 'flying' never changed: always false.",
    ]


def test_tasks_that_never_complete_say_whether_they_were_eligible(saved):
    text = """\
        tasks:
          fly: {done: 'obs[0] > 2'}
          land: {needs: [fly], done: 'obs[0] < -2'}
          drive: {}
    """
    assert warnings_of(saved(text)) == [
        "my.yaml, line 2: task 'fly' never completed, though it was eligible on 400 steps.",
        "my.yaml, line 3: task 'land' was never eligible, so it never completed.",
    ]


def test_a_task_whose_sub_task_is_stuck_never_completes(saved):
    text = """\
        tasks:
          trip:
            tasks:
              wait: {done: steps == 5}
              fly: {done: 'obs[0] > 2'}
    """
    assert [warning.split("'")[1] for warning in warnings_of(saved(text))] == ["trip", "fly"]


def test_a_need_that_can_never_be_met_is_named(saved):
    found = warnings_of(saved("tasks:\n  idle: {}\n  go: {needs: [idle]}"))
    assert "my.yaml, line 3: task 'go' needs 'idle', which has no 'done'." in found


def test_an_event_outside_its_task_is_counted(saved):
    text = """\
        tasks:
          tick:
            needs: [steps < 45]
            done: steps % 10 == 0
    """
    # Each of four games plays steps 0 to 99, and ticks at 50, 60, 70, 80 and 90 too late.
    (warning,) = warnings_of(saved(text))
    assert warning.startswith("my.yaml, line 4: the 'done' of task 'tick' turned true on 20 of the steps")


def test_rules_that_together_leave_no_action_are_named(saved):
    text = """\
        tasks:
          one: {forbid: [0, 1]}
          other: {needs: [steps < 10], forbid: [2]}
    """
    (warning,) = warnings_of(saved(text))
    assert "line 2: the forbid rules of 'one' and 'other' left no action on 40 of the steps" in warning


def test_a_constraint_written_the_wrong_way_round_is_named(saved):
    (warning,) = warnings_of(saved("tasks: {go: {}}\nconstraints: {safe: {never: 'obs[0] < 2', penalty: 1}}"))
    assert "line 2: constraint 'safe' was broken on most steps" in warning


def test_an_index_past_the_observation_is_an_error(saved):
    with pytest.raises(UserError, match=r"my.yaml, line 2: .*index 7"):
        warnings_of(saved("tasks: {go: {}}\nfacts: {far: 'obs[7]'}"))


def test_a_games_facts_tell_which_actions_there_are(saved):
    with pytest.raises(UserError, match=r"line 4: unknown action 'UPFIER'. Did you mean 'UPFIRE'"):
        read_graph(saved("tasks:\n  go:\n    needs: [divers > 0]\n    forbid: [UPFIER]"))


def test_a_graph_may_use_the_name_of_another_games_fact(saved):
    reading = read_graph(
        saved("facts: {depth: 'obs[0]'}\ntasks: {dig: {progress: depth, forbid: [anything]}}")
    )
    assert (reading.plugins, reading.env) == ((), None)


def test_a_shipped_graph_is_read_whole_by_name():
    reading = read_graph("seaquest")
    assert reading.plugins == ("locator", "seaquest")
    assert "diver_on_screen" in reading.graph.conditions


@pytest.mark.parametrize(
    ("task", "warning"),
    [
        ("{done: steps % 10 == 5, reward: 1}", "can be farmed: it was paid 10 times with no gain in score"),
        ("{done: steps == 5, reward: 1}", "can be farmed, if its 'done' can turn true again"),
        ("{done: steps % 10 == 5, reward: 1, once: true}", None),
        ("{once: true, tasks: {part: {done: steps % 10 == 5, reward: 1}}}", None),
        ("{done: steps % 10 == 5, reward: -1}", None),
        ("{done: steps % 10 == 5, progress: 1}", None),
    ],
)
def test_a_reward_that_can_be_farmed_is_named(saved, task, warning):
    found = warnings_of(saved(f"tasks:\n  tick: {task}"))
    assert [f"line 2: the reward of task 'tick' {warning}" in one for one in found] == [True] * bool(warning)


def test_a_reward_that_ends_the_episode_cannot_be_farmed(saved, command):
    graph = saved("tasks: {arrive: {done: obs == 4, reward: 1}}")
    assert warnings_of(graph, "Corridor-v0") == []
    assert "can be farmed, if" in command("graph", "check", graph).stdout
    earned = saved("conditions: {won: reward > 0}\ntasks: {arrive: {done: won, reward: 1}}")
    assert "farmed" not in command("graph", "check", earned).stdout
