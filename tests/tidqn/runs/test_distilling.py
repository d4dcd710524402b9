import csv
import json
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import tidqn
from tidqn import UserError
from tidqn.files import archive
from tidqn.runs.folder import Run
from tidqn.runs.preflight import first_steps
from tidqn.teaching.pipeline import Pipeline

pytestmark = pytest.mark.usefixtures("undrawn")

QUICK = {"hidden": (32,), "envs": 4, "batch_size": 32, "update_every": 4, "warmup": 100, "progress": False}
BALANCE = {
    "facts": {"lean": "obs[2] + 0.3 * obs[3]"},
    "tasks": {"up": {"forbid": [{"when": "lean > 0", "actions": [0]}, {"when": "lean < 0", "actions": [1]}]}},
}


@pytest.fixture(scope="module")
def teacher(tmp_path_factory):
    """Its rules balance the pole, and its network has learned nothing."""
    config = tidqn.configure(env="CartPole-v1", graph=BALANCE, variant="taught", steps=200, hidden=(8,))
    return tidqn.train(config, tmp_path_factory.mktemp("teacher"), progress=False)


@pytest.fixture(scope="module")
def student(teacher, tmp_path_factory):
    options = {"steps": 4000, "learning_rate": 0.01, "extra_targets": 3}
    return tidqn.distil(teacher, tmp_path_factory.mktemp("student"), **options, **QUICK)


def scores(run, out, **options):
    folder = tidqn.evaluate(run, out, test_seeds="1-5", episodes=1, progress=False, controls=False, **options)
    with (folder / "episodes.csv").open() as file:
        return [float(row["score"]) for row in csv.DictReader(file)]


def test_a_student_keeps_the_rules_with_no_plugin(teacher, student, tmp_path):
    assert Run.open(student).config.settings.plugins == ()
    assert max(scores(teacher, tmp_path / "teacher", without="masking")) < 100
    assert min(scores(student, tmp_path / "student")) > 150
    [run] = json.loads((tmp_path / "student/summary.json").read_text())["runs"]
    assert (run["variant"], run["base_steps"], run["steps"]) == ("student of taught", 200, 4000)
    assert "200 + 4k" in (tmp_path / "student/report.md").read_text()
    assert str(teacher.parent) not in (tmp_path / "student/summary.json").read_text()


def test_it_guesses_its_teachers_facts(student):
    state = Run(student).checkpoints.read_newest(["extras"])
    seen = np.random.default_rng(0).normal(0, [0.1, 0.1, 0.02, 0.2], (200, 4)).astype(np.float32)
    actor = tidqn.load_player(student)._actor
    hidden = actor.network.activations(actor.pipeline.encode_openings(seen))["head0.hidden.relu"]
    assert np.corrcoef((hidden.numpy() @ state["extras"][0])[:, 0], seen[:, 2] + 0.3 * seen[:, 3])[0, 1] > 0.6


def test_it_can_be_explained_and_started_from(student, tmp_path):
    assert tidqn.explain_run(student, tmp_path / "page", steps=20)[0].exists()
    config = tidqn.configure(env="CartPole-v1", init_from=student, steps=32)
    run = tidqn.train(config, tmp_path / "run", progress=False)
    assert scores(run, tmp_path / "games") == scores(student, tmp_path / "same")
    assert json.loads((tmp_path / "games/summary.json").read_text())["runs"][0]["base_steps"] == 4200


def test_after_a_kill_it_goes_on_without_the_original_teacher(teacher, tmp_path, command):
    shutil.copytree(teacher, tmp_path / "teacher")
    arguments = ["distill", "teacher", "--out", "student", "--steps", "10000000", "--set", "hidden=8"]
    arguments += ["--set", "checkpoint_seconds=0.1"]
    checkpoints = Run(tmp_path / "student").checkpoints
    with subprocess.Popen([sys.executable, "-m", "tidqn.cli", *arguments], cwd=tmp_path) as process:
        try:
            while process.poll() is None and max(checkpoints.states(), default=0) < 700:
                time.sleep(0.05)
        finally:
            process.kill()
    assert process.returncode == -signal.SIGKILL
    shutil.rmtree(tmp_path / "teacher")
    saved = max(checkpoints.states())
    done = command("train", "--resume", tmp_path / "student", "--steps", saved + 100)
    assert f"from step {saved:,}" in done.stdout + done.stderr
    assert checkpoints.read_newest(["steps", "teacher_steps"]) == {"steps": saved + 100, "teacher_steps": 200}
    shutil.rmtree(tmp_path / "student/teacher")
    with pytest.raises(UserError, match="has lost its folder 'teacher'"):
        tidqn.resume(tmp_path / "student", saved + 200)


def test_from_reward_it_unlearns_a_bad_rule(tiny, tmp_path):
    """The teacher turns back one step before the goal."""
    rules = "[{when: obs < 3, actions: [0]}, {when: obs == 3, actions: [1]}]"
    config = tiny(graph=f"tasks: {{dither: {{forbid: {rules}}}}}", plugins="masking", steps=20)
    stuck = tidqn.train(config, tmp_path / "stuck", progress=False)
    options = QUICK | {"steps": 2500, "epsilon_start": 0.3, "epsilon_end": 0.3, "gamma": 0.7}
    options |= {"learning_rate": 0.005, "final_learning_rate": 0.005}
    for name, more, score in (("copy", {}, 0), ("free", {"imitation_steps": 500}, 1)):
        run = tidqn.distil(stuck, tmp_path / name, **options, **more)
        assert set(scores(run, tmp_path / f"{name}-games", epsilon=0)) == {score}


@pytest.mark.parametrize(("observe", "plugins"), [("pixels", ()), ("objects", ("seaquest",))])
def test_a_student_of_the_shipped_agent_is_measured_as_the_game_is(observe, plugins, tmp_path):
    options = QUICK | {"steps": 120, "replay_size": 500, "batch_size": 4}
    run = Run(tidqn.distil("seaquest-taught", tmp_path / "run", observe=observe, **options))
    assert run.config.settings.plugins == plugins
    assert json.loads(run.summary_file.read_text())["updates"] == 5
    games = tidqn.evaluate(
        run.folder, tmp_path / "games", test_seeds=1, episodes=1, max_steps=30, progress=False
    )
    assert "max_divers" in (games / "episodes.csv").read_text()


def test_a_pixel_student_learns_where_to_look_and_resumes_after_losing_sight(tmp_path):
    options = QUICK | {"envs": 2, "steps": 900, "replay_size": 1000, "batch_size": 16, "learning_rate": 0.02}
    options |= {"epsilon_start": 1, "epsilon_end": 1, "final_learning_rate": 0.02}
    run = Run(tidqn.distil("seaquest-taught", tmp_path / "run", observe="pixels", **options))
    seen = archive.load(max(run.checkpoints.folder.glob("replay-*"), key=lambda path: path.stat().st_size))
    places = seen["advice.player"].reshape(-1, 2)
    shown = places[:, 0] > 0
    assert 0 < shown.mean() < 1
    frames = seen["input.observation"].reshape(-1, 1, 84, 84, 1)[shown]
    gaze = tidqn.load_player(run.folder)._actor.network.model.get_layer("retina").gaze(frames)
    assert np.median(np.abs(gaze - 84 * places[shown, ::-1]).max(axis=1)) < 2
    tidqn.resume(run.folder, 920, progress=False)
    assert json.loads(run.summary_file.read_text())["replay"] > 850


@pytest.mark.parametrize(("graph", "game"), [("seaquest", "Seaquest"), ("asterix", "Asterix")])
def test_a_plugin_locates_the_centre_of_its_players_box(graph, game):
    config = tidqn.configure(env=f"ALE/{game}-v5", graph=graph)
    pipeline, step = Pipeline(config, 1, training=False), first_steps(config)[1]
    [place] = pipeline.chain.call("locate_player", facts=pipeline.chain.extract_facts(step)).values()
    [boxes] = pipeline.chain.call("locate_objects", frame=step.observation[0]).values()
    [(x, y, width, height)] = boxes.get("player") or boxes["submarine"]
    np.testing.assert_allclose(place[0] * [160, 210], [x + width / 2, y + height / 2], atol=0.5)


def test_it_plays_its_teachers_task_with_its_statistics(tiny, tmp_path):
    task = {"env_options": {"sutton_barto_reward": True}, "max_episode_steps": 7}
    config = tiny("CartPole-v1", wrappers=["gymnasium.wrappers.NormalizeObservation"], steps=40, **task)
    taught = Run(tidqn.train(config, tmp_path / "teacher", progress=False))
    more = {"env_options": {"render_mode": "rgb_array"}, "steps": 40}
    run = Run(tidqn.distil(taught.folder, tmp_path / "student", **QUICK, **more))
    assert run.config.settings.env_options == {"sutton_barto_reward": True, "render_mode": "rgb_array"}
    assert run.config.settings.max_episode_steps == 7
    [ours], [theirs] = (
        one.checkpoints.read_newest(["environment"])["environment"]["statistics"] for one in (run, taught)
    )
    np.testing.assert_array_equal(ours["mean"], theirs["mean"])


def test_it_says_when_the_student_sees_less(tiny, tmp_path):
    graph = "conditions: {glad: info.mood == 1}\ntasks: {play: {}}"
    run = tidqn.train(
        tiny("Moods-v0", graph, plugins="completion", steps=20), tmp_path / "run", progress=False
    )
    with pytest.warns(UserWarning, match="keep it with --plugins completion"):
        tidqn.distil(run, tmp_path / "blind", steps=20, **QUICK)
    kept = tidqn.distil(run, tmp_path / "kept", plugins="completion", steps=20, **QUICK)
    assert Run(kept).checkpoints.read_newest(["inputs"])["inputs"].keys() == {"observation", "completion"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--observe", "pixels"], "needs pictures"),
        (["--observe", "objects"], "needs a plugin that extracts objects"),
        (["--observe", "sounds"], "'observe' cannot be 'sounds'"),
        (["--checkpoint", "best"], "has no best checkpoint"),
        (["--set", "env=Taxi-v4"], "plays its teacher's environment"),
        (["--set", "teacher=other"], "sets 'teacher' itself"),
    ],
)
def test_a_refused_student_leaves_no_folder(arguments, cause, teacher, tmp_path, command):
    done = command("distil", teacher, "--out", tmp_path / "student", *arguments)
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr
    assert not (tmp_path / "student").exists()


def test_a_students_settings_need_a_teacher():
    with pytest.raises(UserError, match="imitation_steps is for a student"):
        tidqn.configure(env="CartPole-v1", imitation_steps=10)
