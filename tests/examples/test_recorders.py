import re
import runpy
import shlex
import sys
from pathlib import Path

import gymnasium
import minari
import numpy as np
import pytest

import tidqn
from tidqn.errors import UserError
from tidqn.runs.demonstrations import open_demonstrations
from tidqn.runs.folder import Run
from tidqn.teaching.pipeline import Pipeline

ROOT = Path(__file__).parents[2]
SCRIPTS = ROOT / "examples/demonstrations"


def block(language):
    page = (ROOT / "docs/demonstrations.md").read_text()
    return re.search(rf"```{language}\n(.*?)```", page, re.DOTALL)[1]


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "sets"))
    monkeypatch.setitem(sys.modules, "jax", None)
    monkeypatch.syspath_prepend(SCRIPTS)
    monkeypatch.chdir(tmp_path)


def opened(env, demos, **settings):
    config = tidqn.configure(env=env, demos=demos, **settings)
    return open_demonstrations(Pipeline(config, 1, training=True), Run(Path("run")), started=False)


def converted(text, env="MountainCar-v0", observed=("Position", "velocity")):
    Path("steps.csv").write_text(text)
    return list(runpy.run_path(SCRIPTS / "from_csv.py")["convert"]("steps.csv", env, "log-v0", observed))


def test_the_swinging_car_reaches_the_flag():
    runpy.run_path(SCRIPTS / "mountain_car.py", run_name="__main__")
    scores = opened("MountainCar-v0", "car/swing-v0").scores
    assert len(scores) == 10
    assert -125 < np.mean(scores) < -110


def test_the_planner_passes_every_stage_and_its_grids_are_exact():
    name = "minigrid:MiniGrid-DoorKey-8x8-v0"
    runpy.run_path(SCRIPTS / "door_key.py")["record"]([5000, 5001], "two-v0")
    demonstrations = opened(name, "two-v0", graph=ROOT / "examples/door-key/graph.yaml")
    assert min(demonstrations.scores) > 0.95
    env, seeds = gymnasium.make(name), iter([5000, 5001])
    for percept in demonstrations.percepts():
        step = percept.moment.step
        live = (env.reset(seed=next(seeds)) if step.first[0] else env.step(percept.moment.action[0]))[0]
        assert all(np.array_equal(step.observation[key][0], value) for key, value in live.items())
        assert percept.moment.graph.achieved[0, 1:].all() == step.terminated[0]


def test_the_script_of_the_manual_records_a_data_set():
    exec(block("python").replace("range(3)", "range(1)"), {})
    assert opened("CartPole-v1", "pole/lean-v0").scores[0] > 100


def test_the_table_of_the_manual_becomes_a_data_set(monkeypatch):
    Path("steps.csv").write_text(block("csv"))
    monkeypatch.setattr(sys, "argv", shlex.split(block("sh"))[1:])
    runpy.run_path(ROOT / sys.argv[0], run_name="__main__")
    steps = [percept.moment.step for percept in opened("MountainCar-v0", "car/logged-v0").percepts()]
    assert [step.observation[0, 0] for step in steps] == pytest.approx(
        [0.431, 0.4678, 0.5052, -0.5, -0.4992, -0.4975]
    )
    assert [step.terminated[0] + 2 * step.truncated[0] for step in steps] == [0, 0, 1, 0, 0, 2]


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: "\ufeffOur log\n\n" + text.upper().replace("\n", "\r\n,,,,,,\r\n"),
        lambda text: "\n".join([text.split()[0], *sorted(text.split()[1:], key=lambda row: -int(row[2]))]),
        lambda text: text.replace("-1,1\n", "-1,TRUE\n").replace(",0\n", ",\n"),
        lambda text: text.replace("-1,1\n", "-1,0\n").replace("0.0374,,,", "0.0374,,0,1"),
    ],
)
def test_a_table_as_people_save_it_gives_the_same(resave):
    first, second = converted(resave(block("csv")))
    assert first.observations.tolist() == [[0.431, 0.0365], [0.4678, 0.0368], [0.5052, 0.0374]]
    assert (first.actions.tolist(), first.rewards.tolist()) == ([2, 2], [-1, -1])
    assert (first.terminations.tolist(), second.terminations.tolist()) == ([0, 1], [0, 0])


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("1,1,0.4678", "1,3,0.4678", "line 4: step 2 follows step 0"),
        ("0.0365,2", "0.0365,3", "line 2: action 3 is outside Discrete"),
        ("0.0365,2,-1,0", "0.0365,2,-1,1", "line 3: its episode has already ended"),
        ("0.0365,2,-1", "0.0365,2,", "line 2: reward must be a number"),
        ("0.0374,,,", "0.0374,,-1,", "line 4: it has no action"),
        ("0.4310", "0,4310", "line 2: .* more cells than the header"),
        ("terminated", "done", "no column terminated"),
    ],
)
def test_a_wrong_row_is_refused_by_line(old, new, fault):
    with pytest.raises(UserError, match=fault):
        converted(block("csv").replace(old, new))
    assert not minari.list_local_datasets()


def test_a_log_with_no_last_observations_says_what_became_of_them(capsys):
    ended, cut = converted(re.sub(r".*,,,\n", "", block("csv")))
    assert ended.observations[:, 0].tolist() == [0.431, 0.4678, 0.4678]
    assert (ended.terminations.tolist(), cut.truncations.tolist()) == ([0, 1], [1])
    assert "1 that terminated repeat the one before it, and 1 that" in capsys.readouterr().out


def test_a_table_gives_infos_and_masks():
    text = "episode,cell,action,reward,terminated,Info.Cell,mask.left,mask.right\n"
    converted(text + "a,0,1,0,no,,0,1\na,1,,,,7,1,1\n", "Corridor-v0", ["cell"])
    first, last = opened("Corridor-v0", "log-v0", env_mask=True).percepts()
    assert (first.mask.tolist(), last.moment.step.info["Cell"].tolist()) == ([[False, True]], [7])


def test_wrappers_that_minari_cannot_name_are_stated():
    def mirrored():
        env = gymnasium.make("Corridor-v0")
        return gymnasium.wrappers.TransformObservation(env, lambda cell: 4 - cell, env.observation_space)

    recording, env = runpy.run_path(SCRIPTS / "recording.py"), mirrored()
    recording["save"]("back-v0", [recording["play"](env, lambda _: 1, 0, ["cell"])], env)
    steps = [percept.moment.step for percept in opened(mirrored, "back-v0").percepts()]
    assert [(step.observation[0], step.info["cell"][0]) for step in steps] == [
        (4 - at, at) for at in range(5)
    ]
    with pytest.raises(UserError, match=r"names are \[TransformObservation\], and the run's are \[\]"):
        opened("Corridor-v0", "back-v0")
