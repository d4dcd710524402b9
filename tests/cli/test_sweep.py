import socket

import pytest

from tidqn import UserError
from tidqn.sweeps.cluster import check_address

POLE = ["sweep", "--env", "CartPole-v1", "--out", "out"]
MISTAKES = {
    "": "Name what to compare",
    "--variants basline": "Did you mean 'baseline'?",
    "--variants baseline,baseline": "Two variants are called 'baseline'",
    "--variants taught": "needs a task graph",
    "--variants baseline --seeds 1,1": "names 1 twice",
    "--variants baseline --set seed=3": "Give --seeds",
    "--variants baseline --workers 0": "--workers cannot be 0",
    "--variants baseline --goal 400": "--goal needs tests during training",
    "--variants baseline --goal nan": "--goal cannot be nan",
    "--variants baseline --gpus 1": "Give --ray too",
    "--variants baseline --baseline other": "not one of the variants",
    "--variants baseline --ray local": "HOST:PORT",
    "--grid gamma": "KEY=A,B",
    "--grid gamma=": "no values",
    "--grid gama=0.9,0.99": "Did you mean 'gamma'?",
    "--grid gamma=0.9,2": "Setting 'gamma' cannot be '2'",
    "--grid gamma=0.9 --set gamma=0.8": "both set and in the grid",
    "--grid shaping.prefer=yes,no": "plugin that is off",
    "--grid max_episode_steps=10,20": "--max-steps",
    "--grid hidden=8,16 --base-steps 100": "another hidden than the base run",
    "--grid gamma=0.9,0.8 --seeds 1-9999": "past the limit of 10,000",
    "--config typo.yaml": "Unknown sweep option 'seed'. Did you mean 'seeds'?",
    "--config flat.yaml": "go under `sweep:`",
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "typo.yaml").write_text("sweep: {seed: 3}")
    (tmp_path / "flat.yaml").write_text("variants: [baseline]")
    return tmp_path


def test_a_dry_run_lists_the_jobs_and_writes_nothing(command, folder):
    ended = command(*POLE, "--grid", "learning_rate=1e-3,1e-4", "--seeds", "thesis", "--dry-run")
    lines = ended.stdout.splitlines()
    assert lines[0].split() == ["Variant", "Seed", "Steps", "State", "Time", "Memory", "Disk"]
    assert lines[2].split()[:5] == ["baseline", "(learning_rate=1e-4)", "94202", "100,000", "new"]
    assert lines[21].startswith("20 jobs, 0 done")
    assert not (folder / "out").exists()


@pytest.mark.parametrize("arguments", MISTAKES)
def test_a_mistake_is_named_before_any_job_starts(command, folder, arguments):
    ended = command(*POLE, *arguments.split())
    assert (ended.returncode, MISTAKES[arguments] in ended.stderr) == (2, True), ended.stderr
    assert not (folder / "out").exists()


def test_windows_is_refused_before_any_job_starts_but_may_plan(command, folder, monkeypatch):
    monkeypatch.setattr("platform.system", lambda: "Windows")
    ended = command(*POLE, "--variants", "baseline")
    assert (ended.returncode, "On Windows, use WSL" in ended.stderr) == (2, True), ended.stderr
    assert "5 jobs, 0 done" in command(*POLE, "--variants", "baseline", "--dry-run").stdout
    assert not (folder / "out").exists()


def test_a_folder_of_other_things_is_left_alone(command, folder):
    (folder / "out").mkdir()
    (folder / "out" / "notes.txt").touch()
    assert "is not a sweep" in command(*POLE, "--variants", "baseline").stderr


def test_a_dead_address_is_refused_at_once(command):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # It does not listen.
        ended = command(*POLE, "--variants", "baseline", "--ray", f"127.0.0.1:{ours.getsockname()[1]}")
    assert (ended.returncode, "No Ray cluster answers" in ended.stderr) == (2, True)


def test_auto_never_starts_a_cluster(monkeypatch):
    monkeypatch.setenv("RAY_ADDRESS", "local")
    with pytest.raises(UserError, match="not 'local'"):
        check_address("auto")
