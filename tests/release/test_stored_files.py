"""What users stored with a release opens whole in every later one. `write_fixtures.py` wrote `v1/`."""

import json
import pickle
import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import yaml
from PIL import Image

import tidqn

from . import readings
from .readings import assert_close, assert_keeps_keys, assert_keeps_rows, document, rows

STORED = Path(__file__).with_name("v1")
EXPECTED = document(STORED / "expected.json")
OBSERVATIONS = dict(np.load(STORED / "observations.npz"))
RUNS = list(EXPECTED["runs"])


@pytest.fixture(autouse=True)
def copy_of_the_stored_files(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "stored"))


@pytest.fixture
def succeed(command):
    def run(*arguments):
        done = command(*arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def assert_same_games(folder, name):
    readings.assert_same_games(folder, EXPECTED["evaluations"][name])


@pytest.mark.parametrize("name", RUNS)
def test_a_run_plays_with_its_q_values(name):
    assert_close(readings.q_values(f"runs/{name}", OBSERVATIONS[name]), EXPECTED["runs"][name]["q_values"])


@pytest.mark.parametrize("name", RUNS)
def test_a_run_resumes_as_it_did_in_the_release(name, succeed):
    run, expected = Path("runs", name), EXPECTED["runs"][name]["resumed"]
    succeed("train", "--resume", run, "--steps", expected["summary"]["steps"])

    summary = document(run / "summary.json")
    assert {key: summary[key] for key in expected["summary"]} == expected["summary"]
    assert_keeps_keys(run / "summary.json", STORED / run / "summary.json")
    assert_keeps_rows(run / "episodes.csv", STORED / run / "episodes.csv")
    if name == "bisimulation":
        assert_keeps_rows(run / "bisimulation.csv", STORED / run / "bisimulation.csv")
    if name == "seaquest":
        assert rows(run / "episodes.csv")[-1]["practice"] == "1"
    # The few new updates depend on replay, the target network, Adam's moments and the generators.
    # Option heads now count only their own steps of Adam, which moves those a little.
    tolerance = 0.01 if name == "heads" else 1e-4
    found = readings.q_values(run, OBSERVATIONS[name])
    np.testing.assert_allclose(found, expected["q_values"], rtol=1e-4, atol=tolerance)


def test_a_run_with_a_damaged_checkpoint_resumes_from_the_one_before(succeed):
    run = Path("runs/plain")
    max(run.glob("checkpoints/state-*.npz")).write_bytes(b"cut short")
    before = document(run / "summary.json")
    succeed("train", "--resume", run)
    after = document(run / "summary.json")
    assert (after["steps"], after["updates"]) == (before["steps"], before["updates"])


@pytest.mark.parametrize("name", ["plain", "seaquest"])
def test_a_new_run_starts_from_a_stored_one(name, succeed):
    run = Path("runs", name)
    shutil.copy("locator/weights.npz", "own-locator.npz")  # Seaquest's config.yaml names it.
    # The run ends in its warm-up, so it keeps the weights that it was given.
    succeed("train", "--config", run / "config.yaml", "--init-from", run, "--steps", 4, "--out", "new")
    assert_close(readings.q_values("new", OBSERVATIONS[name]), EXPECTED["runs"][name]["q_values"])


@pytest.mark.parametrize("name", RUNS)
@pytest.mark.usefixtures("undrawn")
def test_a_run_plays_the_same_games_and_pools_with_its_stored_evaluation(name):
    stored = f"evaluations/{name}"
    today = tidqn.evaluate(f"runs/{name}", "today", controls=name == "heads", **readings.GAMES)
    assert_same_games(today, stored)
    if name == "plain":
        # It is still known for the same run, so its games count once.
        assert_same_games(tidqn.report([stored, today], "pooled", progress=False), stored)


@pytest.mark.parametrize("name", ["evaluations/seaquest", "sweep"])
def test_stored_games_give_the_same_report(name, succeed):
    succeed("report", name, "--out", "again")
    assert_same_games(Path("again"), name)
    assert_keeps_rows(Path("again/episodes.csv"), STORED / name / "episodes.csv")
    old, new = document(STORED / name / "summary.json"), document(Path("again/summary.json"))
    assert old["conditions"].items() <= new["conditions"].items()
    assert readings.keys(old["runs"]) <= readings.keys(new["runs"])
    assert [run["curves"] for run in new["runs"]] == [run["curves"] for run in old["runs"]]


@pytest.mark.parametrize("name", ["evaluations/seaquest", "sweep"])
def test_recorded_actions_make_a_video(name, succeed):
    """The command refuses a game that goes another way than it was recorded."""
    variant, train_seed, test_seed, episode, steps, _ = EXPECTED["evaluations"][name]["scores"][-1]
    shutil.rmtree("runs")
    game = ["--variant", variant, "--train-seed", train_seed, "--test-seed", test_seed, "--episode", episode]
    assert f"{steps} steps" in succeed("video", name, *game, "--out", "game.mp4")
    assert Path("game.mp4").read_bytes()[4:8] == b"ftyp"


@pytest.mark.usefixtures("undrawn")
def test_a_sweep_goes_on_without_training_again():
    def checkpoints():
        return {path: path.stat().st_mtime_ns for path in Path("sweep").glob("runs/*/*/checkpoints/*.npz")}

    before = checkpoints()
    assert len(before) == 4
    [cut] = Path("sweep").glob("runs/taught/seed-2/evaluation-*")
    shutil.rmtree(cut)
    for name in ("episodes.csv", "summary.json"):
        Path("sweep", name).unlink()
    done = {path: path.stat().st_mtime_ns for path in Path("sweep").glob("runs/*/*/eval*/episodes.csv")}

    with pytest.warns(UserWarning, match="goes on with their .*munchausen"):
        assert_same_games(tidqn.sweep("sweep", **readings.SWEEP), "sweep")
    assert checkpoints() == before
    evaluated = {path: path.stat().st_mtime_ns for path in Path("sweep").glob("runs/*/*/eval*/episodes.csv")}
    assert done.items() < evaluated.items() and len(evaluated) == 4


def test_a_sweep_refuses_a_setting_that_its_stored_runs_did_not_have():
    changed = readings.SWEEP | {"settings": readings.SWEEP["settings"] | {"batch_size": 16}}
    with pytest.raises(tidqn.UserError, match="batch_size=8, and this sweep asks for 16"), pytest.warns():
        tidqn.sweep("sweep", **changed)


def test_a_stored_config_repeats_its_run_without_the_defaults_that_came_later():
    settings = tidqn.configure(config="runs/plain/config.yaml").settings
    assert (settings.env_mask, settings.cut_returns, settings.numba_update) == (False, False, False)


@pytest.mark.parametrize(
    ("name", "counts"),
    [("taxi", "tasks: 2, conditions: 2"), ("cartpole", "tasks: 3, conditions: 2")],
)
def test_a_graph_is_valid(name, counts, succeed):
    assert counts in succeed("graph", "check", f"graphs/{name}.yaml")


@pytest.mark.parametrize("name", readings.WEIGHTS)
def test_an_agent_loads_saved_weights(name):
    agent = readings.agent(readings.WEIGHTS[name])
    agent.load_weights(f"weights/{name}")
    for model in (agent.model, agent.target_model):
        assert_close(readings.model_outputs(model, OBSERVATIONS["heads"][:3]), EXPECTED["weights"][name])


def test_an_agent_learns_from_a_pickled_memory():
    agent = readings.agent("plain", n_step=3, nb_steps_warmup=0, batch_size=8)
    agent.memory = pickle.loads(Path("memory.pickle").read_bytes())
    assert agent.memory.nb_entries == 48  # Eight episodes of five steps, each with its last observation.
    before = agent.model.get_weights()[0]
    # Two steps complete no three-step return, so only the stored ones can teach it.
    agent.fit(gymnasium.make("CartPole-v1"), nb_steps=2, verbose=0)
    assert np.abs(agent.model.get_weights()[0] - before).max() > 1e-4


def test_the_locators_weights_give_the_same_predictions(succeed):
    expected = EXPECTED["locator"]["predictions"]
    frames = [row["file"] for row in expected]
    lines = succeed("locator", "predict", *frames, "--json", "--weights", "locator/weights.npz").splitlines()
    assert [{key: json.loads(line)[key] for key in expected[0]} for line in lines] == expected


def test_the_locators_data_set_is_made_again_from_its_actions(succeed):
    said = succeed("locator", "collect", "--replay", "locator/data", "--out", "again")
    for label, count in EXPECTED["locator"]["label_counts"].items():
        assert f"{label} {count}" in said
    assert_keeps_rows(Path("again/labels.csv"), STORED / "locator/data/labels.csv")
    for row in rows(Path("again/labels.csv")):
        old, new = (Image.open(Path(folder, row["file_name"])) for folder in ("locator/data", "again"))
        np.testing.assert_array_equal(new.convert("RGB"), old.convert("RGB"))


@pytest.mark.usefixtures("undrawn")
def test_the_locators_report_keeps_its_keys_and_counts(succeed):
    succeed(*readings.LOCATOR_REPORT, "--out", "today")
    assert_keeps_keys(Path("today/summary.json"), STORED / "locator/report/summary.json")
    old, new = document(STORED / "locator/report/summary.json"), document(Path("today/summary.json"))
    for key in ("frames", "frames_with_divers", "games"):
        assert new[key] == old[key]
    assert (
        new["classifiers"]["default"]["subset_accuracy"] == old["classifiers"]["default"]["subset_accuracy"]
    )


@pytest.mark.usefixtures("undrawn")
def test_an_audit_keeps_its_keys_and_is_known_as_one(succeed):
    """`explain` replaces only files that it knows for its own."""
    written = Path("audit/audit.json").stat().st_mtime_ns
    succeed(*readings.EXPLAIN, "--out", "audit")
    assert Path("audit/audit.json").stat().st_mtime_ns != written
    assert_keeps_keys(Path("audit/audit.json"), STORED / "audit/audit.json")
    old, new = document(STORED / "audit/audit.json"), document(Path("audit/audit.json"))
    assert (new["scores"], new["steps"]) == (old["scores"], old["steps"])


@pytest.mark.usefixtures("undrawn")
def test_a_study_keeps_its_keys_and_columns(succeed):
    succeed(*readings.STUDY, "--out", "today")
    assert_keeps_keys(Path("today/summary.json"), STORED / "study/summary.json")
    assert rows(STORED / "study/robustness.csv")[0].keys() <= rows(Path("today/robustness.csv"))[0].keys()


def test_a_metric_is_saved_in_the_same_form(succeed):
    succeed("bisim", "metric", "gridworld-3x3", "--out", "today/d.npy")
    np.testing.assert_allclose(np.load("today/d.npy"), np.load(STORED / "metric/d.npy"), atol=1e-7)
    assert_keeps_rows(Path("today/d.classes.csv"), STORED / "metric/d.classes.csv")


def test_a_new_run_from_a_stored_one_takes_its_network_and_todays_other_defaults():
    env = yaml.safe_load(Path("runs/plain/config.yaml").read_text())["env"]
    fresh, carried = (tidqn.configure(env=env, init_from=run).settings for run in (None, "runs/plain"))
    assert (fresh.hidden, carried.hidden) == ((128, 128), (4, 8))
    assert carried.munchausen == fresh.munchausen > 0
