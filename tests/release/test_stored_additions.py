"""The kinds of file that commit 1cf1de5 added open whole. `write_additions.py` wrote `1cf1de5/`."""

import pickle
import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import tidqn

from . import readings
from .readings import assert_close, assert_keeps_keys, assert_keeps_rows, document, rows

STORED = Path(__file__).with_name("1cf1de5")
EXPECTED = document(STORED / "expected.json")
OBSERVATIONS = dict(np.load(STORED / "observations.npz"))
RUNS = list(EXPECTED["runs"])


@pytest.fixture(autouse=True)
def copy_of_the_stored_files(tmp_path, monkeypatch, command):
    command("trust", "gymnasium.wrappers")
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "stored"))


@pytest.mark.parametrize("name", RUNS)
def test_a_run_plays_with_its_q_values_and_resumes_as_it_did_in_the_release(name):
    run, expected = Path("runs", name), EXPECTED["runs"][name]
    assert_close(readings.q_values(run, OBSERVATIONS[name]), expected["q_values"])

    resumed = expected["resumed"]
    tidqn.resume(run, resumed["summary"]["steps"], progress=False)
    summary = document(run / "summary.json")
    assert {key: summary[key] for key in resumed["summary"]} == resumed["summary"]
    assert_keeps_keys(run / "summary.json", STORED / run / "summary.json")
    assert_keeps_rows(run / "episodes.csv", STORED / run / "episodes.csv")
    assert_close(readings.q_values(run, OBSERVATIONS[name]), resumed["q_values"])


def test_a_best_checkpoint_plays_with_its_own_q_values():
    found = readings.q_values("runs/normalised", OBSERVATIONS["normalised"], checkpoint="best")
    assert_close(found, EXPECTED["best"])


@pytest.mark.parametrize("name", RUNS)
@pytest.mark.usefixtures("undrawn")
def test_a_run_plays_the_same_episodes_and_pools_with_its_stored_evaluation(name):
    stored = f"evaluations/{name}"
    today = tidqn.evaluate(f"runs/{name}", "today", controls=False, **readings.GAMES)
    readings.assert_same_games(today, EXPECTED["evaluations"][stored])
    if name == "student":
        # It is still known for the same run, so its episodes count once.
        pooled = tidqn.report([stored, today], "pooled", progress=False)
        readings.assert_same_games(pooled, EXPECTED["evaluations"][stored])


def test_a_report_keeps_the_stored_controls():
    again = tidqn.report(["evaluations/guided"], "again", progress=False)
    readings.assert_same_games(again, EXPECTED["evaluations"]["evaluations/guided"])
    assert rows(STORED / "evaluations/guided/controls.csv")
    assert_keeps_rows(again / "controls.csv", STORED / "evaluations/guided/controls.csv")


def test_an_exports_description_keeps_its_keys_and_the_runs_statistics():
    today, stored = tidqn.export("runs/normalised", "today/agent.keras"), STORED / "export/agent.keras.json"
    assert_keeps_keys(today, stored)
    for key in ("variant", "steps", "environment", "actions"):
        assert document(today)[key] == document(stored)[key]


def test_an_agent_learns_from_a_pickled_memory():
    agent = readings.agent("plain", n_step=3, nb_steps_warmup=0, batch_size=8)
    agent.memory = pickle.loads(Path("memory.pickle").read_bytes())
    before = agent.model.get_weights()[0]
    # Two steps complete no three-step return, so only the stored ones can teach it.
    agent.fit(gymnasium.make("CartPole-v1"), nb_steps=2, verbose=0)
    assert np.abs(agent.model.get_weights()[0] - before).max() > 1e-4
