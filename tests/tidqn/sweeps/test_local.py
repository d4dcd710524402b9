"""Sweeps in real processes on this machine."""

import csv
import gc
import json

import psutil
import pytest

import tidqn
from tidqn.dqn.replay import Replay
from tidqn.evaluation import video
from tidqn.runs.folder import Run
from tidqn.sweeps import worker
from tidqn.sweeps.jobs import Order
from tidqn.sweeps.options import read_request
from tidqn.sweeps.plan import plan

pytestmark = pytest.mark.usefixtures("undrawn")


def column(path, name):
    with path.open() as file:
        return [row[name] for row in csv.DictReader(file)]


@pytest.fixture
def sweep(lab, command, monkeypatch):
    """As `lab.sweep`, but only the workers are new processes."""
    monkeypatch.chdir(lab.folder)

    def run(*arguments):
        ended = command("sweep", "--config", "sweep.yaml", "--out", "out", *arguments)
        return ended.returncode, ended.stdout + ended.stderr

    return run


def test_failed_jobs_stop_no_others_and_are_all_that_a_second_sweep_does(lab, sweep):
    arguments = ["--variants", "baseline,patient.yaml", "--seeds", "1", "--base-steps", "200", "--cpus", "1"]
    (lab.signals / "die-baseline-1").touch()
    status, said = sweep(*arguments, "--workers", "1")
    assert (status, "1 of 3 jobs failed" in said) == (1, True), said
    assert "baseline, seed 1: Its process ended with signal 9" in (lab.out / "report.html").read_text()
    assert list(lab.summary()["variants"]) == ["patient", "base"]

    (lab.signals / "die-baseline-1").unlink()
    status, said = sweep(*arguments)
    assert (status, "3 jobs, 2 already done" in said) == (0, True), said
    assert [start["job"] for start in lab.starts()] == ["base-0", "baseline-1", "patient-1", "baseline-1"]
    summary = lab.summary()
    assert summary["missing"] == []
    assert [(one["variant"], one["baseline"]) for one in summary["comparisons"]] == [("patient", "baseline")]
    assert [(run["base_steps"], run["steps"]) for run in summary["runs"]] == [
        (200, 400),
        (200, 400),
        (0, 200),
    ]
    assert column(lab.out / "episodes.csv", "variant") == 4 * ["baseline"] + 4 * ["patient"] + 4 * ["base"]
    assert not list(lab.out.rglob("replay-*.npz"))
    # These runs never leave their warm-up, so they still have the weights that they started from.
    base, patient = (
        Run(lab.out / "runs" / name).checkpoints.read_newest(["weights"])["weights"]
        for name in ("base/seed-0", "patient/seed-1")
    )
    assert all((patient[name] == base[name]).all() for name in base)


def test_a_killed_sweep_leaves_no_worker_and_goes_on_where_it_was(lab, sweep):
    arguments = ["--variants", "baseline", "--seeds", "7"]
    (hold := lab.signals / "hold-baseline-7").touch()
    first = lab.start(*arguments)
    lab.wait_for((held := lab.signals / "held-baseline-7").exists)
    status, said = sweep(*arguments)
    assert (status, "in use by another command" in said) == (2, True)
    workers = psutil.Process(first.pid).children(recursive=True)
    first.kill()
    # Let go before its worker has noticed, the job could reach its end.
    lab.wait_for(held.read_bytes, while_sweeping=False)
    hold.unlink()
    assert workers and not psutil.wait_procs(workers, 120)[1]

    run = Run(lab.out / "runs" / "baseline" / "seed-7")
    saved = max(run.checkpoints.states())
    assert 100 < saved < 400
    assert f"from step {saved}" in sweep(*arguments, "--dry-run")[1]
    assert sweep(*arguments)[0] == 0
    assert [start["step"] for start in lab.starts()] == [0, saved]
    assert json.loads(run.summary_file.read_text())["steps"] == 400
    numbers = list(map(int, column(run.episodes_file, "episode")))
    assert numbers == list(range(numbers[0], numbers[0] + len(numbers)))


def test_a_job_equals_train_and_evaluate_and_frees_its_replay(tmp_path):
    settings = {"env": "CartPole-v1", "steps": 300, "envs": 4, "hidden": [8], "warmup": 100, "threads": 1}
    asked = {"variants": ["baseline"], "seeds": "5", "test_seeds": "1,2"}
    [job] = plan(*read_request(None, settings, asked), tmp_path / "sweep")
    job.prepare()
    before = [one for one in gc.get_objects() if type(one) is Replay]
    worker.carry_out(Order(folder=job.folder, init_from=None, threads=1, test=job.test))
    assert not [one for one in gc.get_objects() if type(one) is Replay and one not in before]

    swept = tidqn.sweep(_as_sweep(tmp_path / "sweep"), settings=settings, progress=False, **asked)
    run = tidqn.train(
        tidqn.configure(variant="baseline", seed=5, **settings), tmp_path / "run", progress=False
    )
    alone = tidqn.evaluate(run, tmp_path / "alone", test_seeds="1,2", progress=False)
    assert (swept / "episodes.csv").read_text() == (alone / "episodes.csv").read_text()
    game = video.find_game(swept)
    assert sum(1 for _ in video.replay(game)) - 1 == game.score


def test_a_sweep_has_controls_unless_they_are_skipped(tmp_path):
    settings = {"env": "Corridor-v0", "graph": {"tasks": {"walk": {"forbid": [0]}}}, "steps": 50}
    for controls in (False, True):
        asked = {"variants": "taught", "seeds": 1, "test_seeds": "1,2", "episodes": 1, "controls": controls}
        [job] = plan(*read_request(None, settings, asked), tmp_path)
        job.prepare()
        worker.carry_out(Order(folder=job.folder, init_from=None, threads=1, test=job.test))
        swept = tidqn.sweep(_as_sweep(tmp_path), settings=settings, progress=False, **asked)
        assert (swept / "controls.csv").exists() == controls
    assert column(swept / "controls.csv", "control") == 2 * ["rules alone"] + 2 * ["network alone"]


def _as_sweep(folder):
    (folder / "sweep.json").write_text('{"format": 1}')
    return folder


def test_a_failed_base_run_is_the_reason_given_for_the_rest(lab, sweep):
    (lab.signals / "fail-base-0").touch()
    status, said = sweep("--variants", "baseline", "--seeds", "1", "--base-steps", "100")
    assert (status, "Traceback" in said) == (1, False)
    assert sorted(lab.summary()["missing"]) == [
        "base, seed 0: RuntimeError: told to fail",
        "baseline, seed 1: Its base run failed.",
    ]
    assert "Traceback" in (lab.out / "runs" / "base" / "seed-0" / "job.log").read_text()
