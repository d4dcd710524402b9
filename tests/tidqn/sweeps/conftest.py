import json
import subprocess
import sys
import time

import pytest

ENVIRONMENT = """
import gymnasium
gymnasium.register("Pole-v0", "gymnasium.envs.classic_control:CartPoleEnv", max_episode_steps=30)
"""
# Stands for a user's own plugin. Files in the folder of signals make a job fail, die or stand still.
# A job that stands still makes a file, which gets a byte for each signal that its process receives.
PLUGIN = """
import json, os, pathlib, signal, time
import tidqn

SIGNALS = pathlib.Path({signals!r})

class Puppet(tidqn.Plugin):
    @tidqn.hookimpl
    def setup(self, context):
        self.job = f"{{context.settings.variant}}-{{context.settings.seed}}"

    @tidqn.hookimpl
    def start_training(self, training):
        self.due = training.steps == 0
        gpus = os.environ.get("CUDA_VISIBLE_DEVICES")
        start = dict(job=self.job, step=training.steps, folder=str(training.folder.resolve()), gpus=gpus)
        with (SIGNALS / "starts").open("a") as file:
            print(json.dumps(start | dict(pid=os.getpid())), file=file)
        if (SIGNALS / f"fail-{{self.job}}").exists():
            raise RuntimeError("told to fail")
        if (SIGNALS / f"die-{{self.job}}").exists():
            os.kill(os.getpid(), 9)

    @tidqn.hookimpl
    def after_episodes(self, training):
        hold = SIGNALS / f"hold-{{self.job}}"
        if self.due and training.steps > 100 and hold.exists():
            self.due = False
            time.sleep(0.6)  # A checkpoint follows.
        elif training.steps > 100 and hold.exists():
            held = os.open(SIGNALS / f"held-{{self.job}}", os.O_CREAT | os.O_WRONLY | os.O_NONBLOCK)
            signal.set_wakeup_fd(held)
            while hold.exists():
                time.sleep(0.05)
"""
SETTINGS = """
env: pole:Pole-v0
plugins: [puppet.py]
steps: 400
envs: 4
hidden: [8]
warmup: 1000
checkpoint_seconds: 0.5
sweep: {test_seeds: [1, 2], episodes: 2}
"""


class Lab:
    """A user's working folder, with an environment, a plugin, a variant and a config of their own."""

    def __init__(self, folder):
        self.folder, self.signals, self.out = folder, folder / "signals", folder / "out"
        self.signals.mkdir()
        (folder / "pole.py").write_text(ENVIRONMENT)
        (folder / "puppet.py").write_text(PLUGIN.format(signals=str(self.signals)))
        (folder / "sweep.yaml").write_text(SETTINGS)
        (folder / "patient.yaml").write_text("gamma: 0.999")
        self.started = []

    def start(self, *arguments, **options):
        command = [sys.executable, "-m", "tidqn.cli", "sweep", "--config", "sweep.yaml", "--out", "out"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        self.started.append(subprocess.Popen([*command, *arguments], cwd=self.folder, **pipes, **options))
        return self.started[-1]

    def sweep(self, *arguments, **options):
        process = self.start(*arguments, **options)
        said = process.communicate(timeout=300)[0]
        return process.returncode, said

    def wait_for(self, condition, *, while_sweeping=True):
        deadline = time.monotonic() + 300
        while not condition():
            assert not while_sweeping or self.started[-1].poll() is None, self.started[-1].stdout.read()
            assert time.monotonic() < deadline
            time.sleep(0.1)

    def starts(self):
        return [json.loads(line) for line in (self.signals / "starts").read_text().splitlines()]

    def summary(self):
        return json.loads((self.out / "summary.json").read_text())


@pytest.fixture
def lab(tmp_path):
    lab = Lab(tmp_path)
    yield lab
    for hold in lab.signals.glob("hold-*"):
        hold.unlink()
    for process in lab.started:
        with process:
            process.kill()
