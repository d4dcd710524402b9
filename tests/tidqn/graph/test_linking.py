import networkx as nx
import pytest

from tidqn import UserError, configure
from tidqn.graph.linking import load_graph
from tidqn.settings.documents import read_text

CAR = """\
facts:
  position: obs[0]
  speed: abs(obs[1])
conditions:
  slow: speed < 0.01
  près: {when: position > 0.3, auxiliary: true}
tasks:
  swing:
    needs: [not près]
    progress: 14 * speed
  arrive:
    needs: [près]
    done: position >= 0.5
    reward: 5
    forbid: [0]
    prefer:
      - {when: slow, actions: [2], reward: 0.0001}
    effects: [episode ends]
"""
ACTIONS = ("LEFT", "IDLE", "RIGHT")


def load(text, **options):
    return load_graph(text, "g.yaml", action_names=ACTIONS, **options)


def outline(graph):
    rules = [rule.actions for _, rule in graph.forbid_rules + graph.prefer_rules]
    return list(graph.dag.edges(data=True)), [expression.text for expression in graph.expressions()], rules


def test_is_a_dag_of_four_kinds_of_node():
    dag = load(CAR).dag
    assert nx.is_directed_acyclic_graph(dag)
    kinds = {data["label"]: data["kind"] for _, data in dag.nodes(data=True)}
    assert kinds == {
        "slow": "condition",
        "près": "auxiliary",
        "swing": "task",
        "arrive": "task",
        "episode ends": "effect",
    }
    assert dag.edges["près", "swing"]["negated"]


@pytest.mark.parametrize(
    "saved",
    [
        CAR.replace("\n", "\r\n").encode("utf-8-sig"),
        CAR.encode("utf-16"),
        CAR.replace("è", "e\u0300", 1).encode(),
        ("# My graph\n\n" + CAR.replace("\n", "\n\n")).encode(),
        CAR.replace("tasks:", "Tasks:")
        .replace("done:", "DONE:")
        .replace("true", "TRUE")
        .replace("not ", "NOT ")
        .encode(),
        CAR.replace("forbid: [0]", "forbid: left").replace("[2]", "[R*]").encode(),
    ],
)
def test_reads_the_same_however_it_was_saved(saved, tmp_path):
    (tmp_path / "g.yaml").write_bytes(saved)
    assert outline(load(read_text(tmp_path / "g.yaml"))) == outline(load(CAR))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("14 * speed", "14 * sped", "line 10: unknown fact or condition 'sped'. Did you mean 'speed'"),
        ("reward: 5", "rewrad: 5", "line 14: unknown key 'rewrad' in a task. Did you mean 'reward'"),
        ("forbid: [0]", "forbid: [LEFTT]", "line 15: unknown action 'LEFTT'. Did you mean 'LEFT'"),
        ("forbid: [0]", "forbid: [3]", "line 15: unknown action 3"),
        ("  arrive:", "  swing:", "line 11: duplicate key 'swing', first given on line 8"),
        ("  slow:", "  speed:", "line 5: duplicate name 'speed'"),
        ("needs: [près]", "needs: [arrive]", "line 11: a cycle: arrive -> arrive"),
        ("needs: [près]", "needs: [swng]", "line 12: .*Did you mean 'swing'"),
        ("abs(obs[1])", "slow", "line .: a cycle"),
        ("reward: 5", "reward: 0,5", "line 14: .*decimals with a point"),
        ("reward: 5", "reward: !!python/object/apply:os.getcwd []", "line 14: tags"),
        ("    done: position >= 0.5\n", "", "no 'done' to pay it on"),
        ("    reward: 5", "\treward: 5", "line 14: .*not tabs"),
        ("facts:", "format: 2\nfacts:", "Upgrade tidqn"),
    ],
)
def test_a_fault_is_named_with_its_line(old, new, message):
    with pytest.raises(UserError, match=f"g.yaml, .*{message}"):
        load(CAR.replace(old, new))


def test_huge_and_deep_files_are_refused(tmp_path):
    doubling = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 35))
    for text in ("tasks: " + "[" * 100_000, doubling, "tasks: &t {a: {tasks: *t}}"):
        with pytest.raises(UserError, match="limit"):
            load(text)
    (tmp_path / "big.yaml").write_text("#" * 600_000)
    with pytest.raises(UserError, match="limit of 500 kB"):
        read_text(tmp_path / "big.yaml")


def test_what_reads_an_extractor_that_is_off_drops_out():
    text = CAR.replace("position > 0.3", "seen").replace("when: slow", "when: seen")
    graph = load(text, off={"seen": "eyes"})
    assert [task.needs for task in graph.tasks.values()] == [(), ()]
    assert (graph.prefer_rules, graph.completion) == ((), ("slow",))
    assert len(load(text, supplied=["seen"]).prefer_rules) == 1
    with pytest.raises(UserError, match="'seen' needs the plugin 'eyes'"):
        load(CAR.replace("14 * speed", "seen"), off={"seen": "eyes"})


@pytest.mark.parametrize("name", ["seaquest", "seaquest-thesis"])
def test_seaquests_graphs_have_the_thesis_tasks_and_bits(name):
    graph = configure(graph=name, plugins="locator").graph
    assert set(graph.tasks) == {"fight", "collect_divers", "replenish_oxygen", "surface_with_six"}
    assert len(graph.completion) == 8
    assert configure(graph=name).graph.dropped == ("diver_on_screen",)


def test_unquoted_brackets_in_a_list_get_a_hint(tiny):
    with pytest.raises(UserError, match=r"line 3.*put quotes around"):
        tiny("CartPole-v1", "tasks:\n  stay:\n    needs: [obs[0] > 1]")


def test_typeset_dashes_and_quotes_are_plain_ones(tiny):
    graph = tiny(graph="tasks:\n  go:\n    progress: \u2013info[\u2018cell\u2019]").graph
    assert graph.tasks["go"].progress.text == "-info['cell']"
