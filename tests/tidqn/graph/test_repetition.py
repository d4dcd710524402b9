import itertools
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import tidqn
from tidqn import UserError
from tidqn.graph.drawing import to_dot
from tidqn.graph.entries import PluginKeys
from tidqn.graph.linking import load_graph
from tidqn.graph.tracker import GraphTracker
from tidqn.teaching.config import read_stored

SHORT = """\
for_each:
  side: [left, right]
  n: [1, 2]
conditions:
  <side>_of_<n>: (obs > <n>) == <side.place>
tasks:
  go_<side>:
    needs: [not <side>_of_<n>]
    done: obs == 4 * <side.place>
    forbid: [{when: obs == <n>, actions: [<side>]}]
    tasks: {half_<side>: {done: obs == 2}}
  rest: {needs: [go_<side>]}
constraints:
  avoid_<n>: {never: steps == <n>0, penalty: <n>}
advice: [{when: <side>_of_1, action: <side>}]
completion: [<side>_of_2]
actions: [left, right]
"""
LONG = """\
conditions:
  left_of_1: (obs > 1) == 0
  left_of_2: (obs > 2) == 0
  right_of_1: (obs > 1) == 1
  right_of_2: (obs > 2) == 1
tasks:
  go_left:
    needs: [not left_of_1, not left_of_2]
    done: obs == 4 * 0
    forbid: [{when: obs == 1, actions: [left]}, {when: obs == 2, actions: [left]}]
    tasks: {half_left: {done: obs == 2}}
  go_right:
    needs: [not right_of_1, not right_of_2]
    done: obs == 4 * 1
    forbid: [{when: obs == 1, actions: [right]}, {when: obs == 2, actions: [right]}]
    tasks: {half_right: {done: obs == 2}}
  rest: {needs: [go_left, go_right]}
constraints:
  avoid_1: {never: steps == 10, penalty: 1}
  avoid_2: {never: steps == 20, penalty: 2}
advice: [{when: left_of_1, action: left}, {when: right_of_1, action: right}]
completion: [left_of_2, right_of_2]
actions: [left, right]
"""


def load(text, **options):
    return load_graph(text, "g.yaml", **options)


def outline(graph):
    texts = [expression.text for expression in graph.expressions()]
    return to_dot(graph), texts, [rule.actions for rule in graph.rules], graph.completion


def test_it_equals_the_graph_written_out():
    assert outline(load(SHORT)) == outline(load(LONG))


def test_copies_keep_their_line():
    graph = load(SHORT)
    assert {condition.when.where for condition in graph.conditions.values()} == {"g.yaml, line 5"}
    assert [graph.tasks[name].where for name in ("go_left", "go_right")] == ["g.yaml, line 7"] * 2
    assert {rule.where for _, rule in graph.forbid_rules} == {"g.yaml, line 10"}


VALUES = st.lists(
    st.sampled_from(["no", "null", "07", "1.50", "é", "A", "a"]), min_size=1, max_size=4, unique=True
)


@settings(max_examples=30)
@given(VALUES, VALUES)
def test_values_stay_as_typed_and_in_order(xs, ys):
    lists = f"for_each: {{y: [{', '.join(ys)}], x: [{', '.join(xs)}]}}\n"
    graph = load(lists + "tasks: {<x>_<y>: {effects: [<x.place> <y.place>]}}")
    pairs = itertools.product(enumerate(xs), enumerate(ys))
    expected = [(f"{x}_{y}", (f"{i} {j}",)) for (i, x), (j, y) in pairs]
    assert [(name, task.effects) for name, task in graph.tasks.items()] == expected


def test_an_alias_is_filled_in_wherever_it_is_used():
    graph = load("for_each: {n: [1, 2]}\ntasks:\n  a<n>: &same {done: obs == <n>}\n  b<n>: *same")
    assert [task.done.text for task in graph.tasks.values()] == ["obs == 1", "obs == 2"] * 2


def test_a_graph_without_it_keeps_its_angle_brackets():
    graph = load("facts: {n: 1, for_each: 0<n>0}\ntasks: {<start>: {done: \"'<n>' in obs\"}}")
    assert (graph.facts["for_each"].text, graph.tasks["<start>"].done.text) == ("0<n>0", "'<n>' in obs")


def test_a_plugin_keeps_a_key_of_that_name():
    graph = load("for_each: 3\ntasks: {<a>: {}}", keys=PluginKeys(graph=["for_each"]))
    assert graph.entries["for_each"].read(int) == 3


@pytest.mark.parametrize(
    ("lists", "task", "message"),
    [
        ("door: [a, b]", "open_<dor>: {}", "3: 'for_each' has no list 'dor'. Did you mean 'door'?"),
        ("door: [a, b]", "t_<door>: {done: \"'<Door>' in obs\"}", "3: 'for_each' has no list 'Door'."),
        ("door: [a, b]", "t_<door>: {done: <door.index>}", "3: <door.index> is unknown. Write <door> or"),
        ("door: [a, b]", "t: {done: <door.place>}", "3: <door.place> has no value here. Put <door> in"),
        ("door: [a, b]", "t_<door>: {}\n  t_b: {}", "4: duplicate name 't_b', first given on line 3."),
        ("door: [a, b]", "t_<door>: {tasks: {walk: {}}}", "3: duplicate name 'walk', .* needs its own name"),
        ("n: [1, 11], m: [1, 11]", "t<n><m>: {}", "3: duplicate name 't111'"),
        ("door: [a, b]", "t_<door>: {done: is_<door>}", "3: unknown fact or condition 'is_a'"),
        ("", "t: {done: obs == <n>}", "3: .* List the values of <n> under 'for_each'."),
        ("door: [a, a]", "t: {}", "1: 'door' lists 'a' twice."),
        ("door: []", "t: {}", "1: 'door' needs a list of values"),
        ("door: a b", "t: {}", "1: 'door' needs a list of values"),
        ("door: [a b, c]", "t: {}", "1: value 1 of 'door' must be one word"),
        ("n: [0, -1]", "t: {}", "1: value 2 of 'n' must be one word, or a number with no sign"),
        ("n: [0, [1]]", "t: {}", "1: value 2 of 'n'"),
        ("n: [0, '']", "t: {}", "1: value 2 of 'n'"),
        ("n: [0..6]", "t: {}", "1: value 1 of 'n'"),
        ("<n>: [0]", "t: {}", "1: the name of a list is one word"),
    ],
)
def test_mistakes_name_their_line(lists, task, message):
    with pytest.raises(UserError, match=f"^g.yaml, line {message}"):
        load(f"for_each: {{{lists}}}\ntasks:\n  {task}" if lists else f"\ntasks:\n  {task}")


@pytest.mark.parametrize(
    ("task", "limit"),
    [
        ("t<a>_<b>: {}", "2000 facts and nodes"),
        ("t<a>_<b>_<c>_<d>_<e>_<f>: {}", "50,000 values or 500 kB"),
        (f"t<a>: {{effects: [{'x' * 20_000}]}}", "50,000 values or 500 kB"),
    ],
    ids=["nodes", "billions", "text"],
)
def test_too_many_copies_are_refused(task, limit):
    lists = ", ".join(f"{name}: {list(range(50))}" for name in "abcdef")
    with pytest.raises(UserError, match=f"line 2: .*limit of {limit}"):
        load(f"for_each: {{{lists}}}\ntasks: {{{task}}}")


def test_a_run_stores_the_short_form_and_reopens(tiny, tmp_path):
    run = tidqn.train(tiny(graph=SHORT, plugins="masking", advice="graph", steps=40), tmp_path / "run")
    (tmp_path / "graph.yaml").unlink()
    config = read_stored(run / "config.yaml")
    assert config.graph_text == SHORT
    assert outline(config.graph) == outline(load(LONG))
    assert "task.go_right" in (run / "episodes.csv").read_text()


def test_the_manuals_graphs_are_valid_and_its_rule_judges_each_action(step_of):
    page = (Path(__file__).parents[3] / "docs/graphs.md").read_text()
    graphs = [load(text, action_names=list("abcdef")) for text in re.findall(r"(?s)```yaml\n(.*?)```", page)]
    [graph] = [one for one in graphs if "stock" in one.tasks]
    state = GraphTracker(graph, 1).update(step_of([20, 5], first=True), np.zeros(1, int), {})
    assert np.flatnonzero(~graph.forbids.actions(state.forbidding, state.computed)).tolist() == [2, 3, 4]
