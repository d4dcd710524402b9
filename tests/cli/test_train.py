"""`tidqn train` as a process: its errors, and what survives its death."""

import contextlib
import json
import os
import pty
import resource
import select
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tidqn.runs.folder import Run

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


def assert_whole(run):
    summary = json.loads((run / "summary.json").read_text())
    log = np.genfromtxt(run / "episodes.csv", delimiter=",", names=True)
    assert summary["steps"] == saved_step(run)
    assert log["episode"].tolist() == list(range(summary["episodes"]))
    assert (np.diff(log["total_steps"]) >= 0).all()
    assert log["steps"].sum() <= summary["steps"] == summary["replay"]
    return summary


# Loads TensorFlow once, and forks for each command. It answers with the child's id, and then its status.
FORKER = """
import json, os, runpy, signal, sys
import tidqn.backend
signal.signal(signal.SIGINT, signal.default_int_handler)
for line in sys.stdin:
    sys.argv, outputs = json.loads(line)
    if not (child := os.fork()):
        for stream, path in zip((sys.stdout, sys.stderr), outputs):
            os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NOCTTY), stream.fileno())
        runpy.run_module("tidqn.cli", run_name="__main__")
        sys.exit()
    print(child, flush=True)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
"""


class Training:
    """`tidqn train` in a process of its own."""

    def __init__(self, forker, arguments, out, err):
        self._answers, self.out, self.err, self.status = forker.stdout, out, err, None
        order = [["tidqn", "train", *map(str, arguments)], [str(out), str(err)]]
        forker.stdin.write(json.dumps(order).encode() + b"\n")
        self.pid = self._answer(300)
        assert self.pid is not None

    def _answer(self, seconds):
        return int(self._answers.readline()) if select.select([self._answers], [], [], seconds)[0] else None

    def wait(self, seconds=120):
        """Its exit status, or None if it still runs."""
        if self.status is None:
            self.status = self._answer(seconds)
        return self.status

    def wait_past(self, step, run):
        deadline = time.monotonic() + 300
        while saved_step(run) <= step:
            assert self.wait(0.05) is None and time.monotonic() < deadline, self.err.read_text()

    def end_by(self, number):
        os.kill(self.pid, number)
        return self.wait()


@pytest.fixture(scope="module")
def forker():
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    variables = os.environ | {"TERM": "xterm"}
    with subprocess.Popen([sys.executable, "-c", FORKER], bufsize=0, env=variables, **pipes) as process:
        yield process
        process.kill()
        assert process.communicate(timeout=60)[1] == b"", "TensorFlow must load quietly."


@pytest.fixture
def start(forker, tmp_path):
    started = []

    def launch(*arguments, out=tmp_path / "out"):
        started.append(Training(forker, arguments, out, tmp_path / "err"))
        return started[-1]

    yield launch
    for training in started:
        if training.wait(0) is None:
            training.end_by(signal.SIGKILL)


def shown_on(screen):
    """All that a terminal shows until it is closed. Left unread, it fills up and stops the program."""
    shown = b""
    with contextlib.suppress(OSError), os.fdopen(screen, "rb", buffering=0) as file:
        while select.select([file], [], [], 120)[0] and (more := file.read(4096)):
            shown += more
    return shown


def test_a_run_survives_kill_sigterm_and_ctrl_c(start, tmp_path, command):
    run = tmp_path / "run"
    training = start(*ENDLESS, "--out", run)
    training.wait_past(1000, run)
    second = command("train", "--resume", run)
    assert (second.returncode, "another command" in second.stderr) == (2, True)
    assert training.end_by(signal.SIGKILL) == -signal.SIGKILL

    training = start("--resume", run)
    training.wait_past(saved_step(run), run)
    assert (training.end_by(signal.SIGTERM), training.err.read_text()) == (128 + signal.SIGTERM, "")
    out = training.out.read_text()
    assert f"Saved at step {assert_whole(run)['steps']:,}" in out
    assert "\x1b" not in out and "/s " in out

    screen, terminal = pty.openpty()
    shown = ThreadPoolExecutor(1).submit(shown_on, screen)
    with os.fdopen(terminal, "wb"):
        training = start("--resume", run, out=os.ttyname(terminal))
        training.wait_past(saved_step(run), run)
        assert training.end_by(signal.SIGINT) == 128 + signal.SIGINT
    assert b"\x1b[" in shown.result(60)
    settings = Run(run).config.settings  # The last step's updates are still due.
    assert (
        assert_whole(run)["updates"] >= (saved_step(run) - 200 - settings.envs) // settings.update_every - 1
    )


def test_a_run_survives_a_disk_that_refuses_writes(start, tmp_path, command):
    run = tmp_path / "run"
    training = start(*ENDLESS, "--out", run)
    training.wait_past(500, run)
    resource.prlimit(training.pid, resource.RLIMIT_FSIZE, (50_000, 50_000))
    assert training.wait() == 2
    err = training.err.read_text()
    assert f"goes on from step {saved_step(run):,}" in err and "Traceback" not in err

    total = saved_step(run) + 200
    assert command("train", "--resume", run, "--steps", total).returncode == 0
    assert assert_whole(run)["steps"] == total
