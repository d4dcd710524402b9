import csv
import json
import subprocess
import sys

import numpy as np
import pytest

import tidqn
from tidqn.evaluation import storage
from tidqn.evaluation.controls import controls_of
from tidqn.evaluation.entrants import enter
from tidqn.files import archive
from tidqn.runs.folder import Run

pytestmark = pytest.mark.usefixtures("undrawn")

RULES = {"test_seeds": "1-10", "episodes": 2, "epsilon": 0, "progress": False}
LEAN = "facts: {lean: 'obs[2] + obs[3]'}\nadvice: [lean > 0]\n"


def onward(obs):
    return 1


def scores_in(folder, name="episodes.csv", **wanted):
    with (folder / name).open() as file:
        return [float(row["score"]) for row in csv.DictReader(file) if wanted.items() <= row.items()]


@pytest.fixture(scope="module")
def runs(train):
    """The advice reaches the goal. The networks would rather stay, and have taken over."""
    made = [train(env="Corridor-v0", advice=onward, seed=seed) for seed in (1, 2)]
    for run in made:
        path = list(Run(run).checkpoints.states().values())[-1]
        state = archive.load(path) | {"follows": False}
        state["weights"]["head0.output/bias"][:] = 0, 1e6, 0
        archive.save(path, state)
    return made


def test_a_file_of_advice_plays_with_no_run_and_no_tensorflow(tmp_path):
    (tmp_path / "lean.yaml").write_text(LEAN)
    script = (
        "import sys, matplotlib.figure, tidqn.cli.main as cli\n"
        "matplotlib.figure.Figure.savefig = lambda *_, **__: None\n"
        "cli.app('evaluate lean.yaml --env CartPole-v1 --episodes 1 --max-steps 80 --out out'.split(), "
        "standalone_mode=False)\n"
        "assert not {'tensorflow', 'keras'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert scores_in(tmp_path / "out", variant="lean") == [80] * 10


def test_a_file_and_a_function_that_agree_play_the_same_episodes(tmp_path):
    (tmp_path / "angle.yaml").write_text("advice: ['obs[2] > 0']")
    both = [tmp_path / "angle.yaml", lambda obs: obs[2] > 0]
    folder = tidqn.evaluate(both, tmp_path / "out", env="CartPole-v1", **RULES)
    scores = scores_in(folder, variant="angle")
    assert scores == scores_in(folder, variant="<lambda>") and len(set(scores)) > 3
    with pytest.raises(tidqn.UserError, match="Give --env"):
        tidqn.evaluate(both[0], tmp_path / "other")


def test_a_files_facts_may_come_from_a_plugin_and_its_masks_stay_on(tmp_path):
    class Wind(tidqn.Plugin):
        supplies = ("wind",)

        @tidqn.hookimpl
        def extract_facts(self, step):
            return {"wind": np.full(len(step.first), 1)}

    (tmp_path / "wind.yaml").write_text("advice: [wind]")
    (tmp_path / "bound.yaml").write_text("advice: [wind]\ntasks: {go: {forbid: [wind]}}")
    files = sorted(tmp_path.glob("*.yaml"))
    folder = tidqn.evaluate(files, tmp_path / "out", env="Corridor-v0", plugins=[Wind], **RULES)
    assert (set(scores_in(folder, variant="wind")), set(scores_in(folder, variant="bound"))) == ({1}, {0})


def test_runs_are_set_against_their_advice_which_plays_once(runs, tmp_path, capsys):
    with pytest.raises(tidqn.UserError, match="advice=FUNCTION"):
        tidqn.evaluate(runs, tmp_path, **RULES)
    tidqn.evaluate(runs, tmp_path, advice=onward, **RULES | {"progress": True})
    said = "".join(capsys.readouterr())
    assert "Playing 20 games of controls." in said
    assert scores_in(tmp_path, "controls.csv", control="advice alone") == [1] * 40
    assert scores_in(tmp_path, "controls.csv", control="network alone") == scores_in(tmp_path) == [0] * 40
    claim = "fell short of its advice: 0.000 against 1.000"
    assert all(claim in text for text in (said, *(one.read_text() for one in tmp_path.glob("report.*"))))

    [found] = json.loads((tmp_path / "summary.json").read_text())["against_advice"]
    logs = [scores_in(run) for run in runs]
    assert found["training"]["cost"] == pytest.approx(np.mean([len(log) - sum(log) for log in logs]))


def test_a_file_beside_a_run_plays_that_runs_environment(train, tmp_path):
    run = train(env="CartPole-v1", max_episode_steps=30)
    (tmp_path / "lean.yaml").write_text(LEAN)
    folder = tidqn.evaluate([tmp_path / "lean.yaml", run], tmp_path / "out", **RULES)
    assert scores_in(folder, variant="lean") == [30] * 20


def test_without_advice_the_function_is_not_needed(runs, tmp_path):
    [played] = storage.load(tidqn.evaluate(runs[0], tmp_path, without="advice", **RULES)).played
    assert (played.run.variant, played.run.controls) == ("advice without advice", {})


def test_the_network_alone_has_neither_masks_nor_advice(train, tmp_path):
    run = train(
        env="Corridor-v0", graph={"advice": [1], "tasks": {"walk": {"forbid": [0]}}}, variant="taught"
    )
    controls = controls_of(enter(run, tmp_path))
    assert list(controls) == ["rules alone", "advice alone", "network alone"]
    alone = Run(controls["network alone"]().snapshot)
    assert (alone.config.settings.advice, list(alone.config.plugins)) == (None, ["shaping"])
    assert alone.checkpoints.read_newest(["follows"]) == {"follows": False}


@pytest.mark.parametrize("opening", [tidqn.distil, tidqn.evaluate, tidqn.load_player, tidqn.resume])
def test_advice_that_is_no_function_is_refused_where_a_run_is_opened(runs, opening):
    with pytest.raises(tidqn.UserError, match="'graph' is none"):
        opening(runs[0], advice="graph")
