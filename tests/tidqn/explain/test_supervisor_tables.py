import shutil

import numpy as np
import pytest

import tidqn
from tidqn.plugins import supervision
from tidqn.runs.folder import Run
from tidqn.runs.player import Actor

GRAPH = """
facts: {said: "info.get('said', info.mood)"}
conditions: {late: steps > 4}
completion: [late]
tasks: {glum: {head: "<b>low", needs: [info.mood == 0]}, glad: {needs: [info.mood == 1]}}
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bayesian")
    (folder / "graph.yaml").write_text(GRAPH)
    small = {"hidden": (32,), "warmup": 100, "batch_size": 32, "envs": 4, "update_every": 4}
    small |= {"target_every": 50, "steps": 300}
    options = {"supervisor": "bayesian", "facts": ["said"]}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(supervision, "KEPT", 50)
        config = tidqn.configure(
            env="Moods-v0", graph=folder / "graph.yaml", plugins="options", options=options, **small
        )
        yield tidqn.train(config, folder / "run", progress=False)


def test_it_chooses_in_tests_by_its_own_facts_and_keeps_a_bounded_sample(run, tmp_path):
    run = shutil.copytree(run, tmp_path / "run")
    tidqn.resume(run, 400, progress=False)
    state = Run(run).checkpoints.read_newest(["plugins"])["plugins"]["options"]
    kept = np.array([len(rows) for rows in state["rows"].values()])
    assert kept.max() <= 50
    assert 300 < kept @ state["strides"] < 600
    no, info = np.zeros(2, bool), {"mood": np.array([1, 0]), "said": np.array([0, 1])}
    misleading = tidqn.Step(np.ones((2, 1), np.float32), np.zeros(2), no, no, ~no, info)
    decision = Actor(Run(run), 2).decide(misleading, np.zeros(2, int), 0, np.ones((2, 2)))
    assert decision.percept.moment.head.tolist() == [0, 1]


def test_its_tables_are_on_the_page(run, tmp_path, opened):
    with opened(tidqn.explain_run(run, tmp_path / "page", steps=10)[0], "#game=1&step=3") as page:
        page.click("header a:text('Tables')")
        assert (page.inner_text("#step"), page.evaluate("document.activeElement.id")) == ("3", "tables")
        assert "info['mood']" in page.locator("#facts dt").all_inner_texts()
        titles = page.locator("#tables h3").all_inner_texts()
        rows = page.locator("#tables table").last.locator("tr").all_inner_texts()
    assert titles == ["The supervisor's prior", "P(late | head)", "P(said | head)"]
    assert [row.split() for row in rows] == [
        ["Head", "0", "1"],
        ["<b>low", "1.000", "0.000"],
        ["glad", "0.000", "1.000"],
    ]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"supervisor": "bayesian", "facts": ["sad"]}, "no fact or task 'sad'.*said"),
        ({"facts": ["said"]}, "is for options.supervisor=bayesian"),
    ],
)
def test_a_wrong_fact_is_refused(options, cause, tiny, tmp_path):
    with pytest.raises(tidqn.UserError, match=cause):
        tidqn.train(tiny("Moods-v0", GRAPH, plugins="options", options=options), tmp_path / "run")
    assert not (tmp_path / "run").exists()
