"""`tidqn train` as a process: its errors, and what survives its death."""

import json
import os
import pty
import resource
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from tidqn.runs.folder import Run

TIDQN = [sys.executable, "-m", "tidqn.cli"]
ENDLESS = [
    "--env",
    "CartPole-v1",
    "--steps",
    "10000000",
    "--set",
    "checkpoint_seconds=0.3",
    "--set",
    "warmup=200",
]

MISTAKES = {
    "--plugins shapng": "Unknown plugin 'shapng'. Did you mean 'shaping'?",
    "--set gama=0.9": "Unknown setting 'gama'. Did you mean 'gamma'?",
    "--set gamma=2": "Setting 'gamma' cannot be '2'",
    "--set gamma": "KEY=VALUE",
    "--set shaping.prefer=false": "Add 'shaping' to --plugins",
    "--plugins shaping --set shaping.prefr=no": "Did you mean 'shaping.prefer'?",
    "--env CartPol-v1": "Unknown environment 'CartPol-v1'. Did you mean 'CartPole-v1'?",
    "--env Pendulum-v1": "continuous actions",
    "--env nowhere:Env-v0": "Cannot import the environment's module 'nowhere'",
    "--env CartPole-v1 --plugins shaping": "needs a task graph",
    "--env CartPole-v1 --plugins locator": "Seaquest",
    "--env CartPole-v1 --graph index.yaml": "index.yaml, line 1: cannot work out 'obs[9]'",
    "--env CartPole-v1 --graph key.yaml": "key.yaml, line 1: info has no number 'x'",
    "--graph missing.yaml": "no graph file",
    "--plugins shaping,locator --set replay_size=1e12": "GB of memory",
    "--variant head": "Did you mean 'heads'?",
    "--preset quick": "'fast' or 'thesis'",
    "--steps 0": "Setting 'steps'",
    "--resume nothing": "There is no run 'nothing'",
    "--resume run --seed 1": "not --seed",
    "--init-from nothing": "There is no run 'nothing'",
}
REPORTER = """
import contextlib, io, json, sys
from tidqn.cli.main import main
for line in json.loads(sys.argv[1]):
    sys.argv, text = ["tidqn", *line.split()], io.StringIO()
    try:
        with contextlib.redirect_stderr(text), contextlib.redirect_stdout(text):
            main()
    except SystemExit as end:
        print(json.dumps([end.code, text.getvalue(), "tensorflow" in sys.modules]))
"""


def test_mistakes_help_and_listings_do_not_load_tensorflow(tmp_path):
    (tmp_path / "index.yaml").write_text("tasks: {a: {progress: 'obs[9]'}}")
    (tmp_path / "key.yaml").write_text("tasks: {a: {progress: info.x}}")
    cases = {f"train {flags}": (2, text) for flags, text in MISTAKES.items()}
    cases |= {
        "--help": (0, "train"),
        "plugins": (0, "masking.form = exclude"),
        "settings": (0, "gamma = 0.993"),
    }
    script = [sys.executable, "-c", REPORTER, json.dumps(list(cases))]
    lines = subprocess.run(
        script, cwd=tmp_path, capture_output=True, text=True, check=True
    ).stdout.splitlines()
    for (arguments, (status, text)), line in zip(cases.items(), lines, strict=True):
        code, output, loaded = json.loads(line)
        assert (code, loaded) == (status, False), arguments
        assert text in output, arguments
        assert status == 0 or len(output.splitlines()) == 1, arguments
    assert sorted(path.name for path in tmp_path.iterdir()) == ["index.yaml", "key.yaml"]


def saved_step(run):
    return max(Run(run).checkpoints.states(), default=0)


def wait_past(step, run, process):
    deadline = time.monotonic() + 300
    while saved_step(run) <= step:
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.05)


def assert_whole(run):
    summary = json.loads((run / "summary.json").read_text())
    log = np.genfromtxt(run / "episodes.csv", delimiter=",", names=True)
    assert summary["steps"] == saved_step(run)
    assert log["episode"].tolist() == list(range(summary["episodes"]))
    assert (np.diff(log["total_steps"]) >= 0).all()
    assert log["steps"].sum() <= summary["steps"] == summary["replay"]
    return summary


@pytest.fixture
def start(tmp_path):
    processes = []

    def launch(*arguments, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
        processes.append(subprocess.Popen([*TIDQN, "train", *map(str, arguments)], cwd=tmp_path, **options))
        return processes[-1]

    yield launch
    for process in processes:
        process.kill()
        process.communicate()


def test_a_run_survives_kill_sigterm_and_ctrl_c(start, tmp_path, command):
    run = tmp_path / "run"
    process = start(*ENDLESS, "--out", run)
    wait_past(1000, run, process)
    second = command("train", "--resume", run)
    assert (second.returncode, "another command" in second.stderr) == (2, True)
    process.kill()
    process.wait()

    process = start("--resume", run)
    wait_past(saved_step(run), run, process)
    process.terminate()
    out, err = process.communicate()
    assert (process.returncode, err) == (128 + signal.SIGTERM, "")
    assert f"Saved at step {assert_whole(run)['steps']:,}" in out
    assert "\x1b" not in out and "/s " in out

    screen, terminal = pty.openpty()
    process = start(
        "--resume", run, stdout=terminal, env={**os.environ, "TERM": "xterm"}, preexec_fn=hear_ctrl_c
    )
    wait_past(saved_step(run), run, process)
    process.send_signal(signal.SIGINT)
    assert process.wait() == 128 + signal.SIGINT
    assert b"\x1b[" in os.read(screen, 100_000)
    settings = Run(run).config.settings  # The last step's updates are still due.
    assert (
        assert_whole(run)["updates"] >= (saved_step(run) - 200 - settings.envs) // settings.update_every - 1
    )


def hear_ctrl_c():
    signal.signal(signal.SIGINT, signal.default_int_handler)


def test_a_run_survives_a_disk_that_refuses_writes(start, tmp_path, command):
    run = tmp_path / "run"
    process = start(*ENDLESS, "--out", run)
    wait_past(500, run, process)
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (50_000, 50_000))
    _, err = process.communicate()
    assert process.returncode == 2
    assert f"goes on from step {saved_step(run):,}" in err and "Traceback" not in err

    total = saved_step(run) + 200
    assert command("train", "--resume", run, "--steps", total).returncode == 0
    assert assert_whole(run)["steps"] == total
