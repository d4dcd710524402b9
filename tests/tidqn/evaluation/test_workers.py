"""Workers that are stuck or die. Their shares stand in for games, so no process loads TensorFlow."""

import signal
import subprocess
import sys
import time

import psutil
import pytest

COMMAND = """
import os, pathlib, signal, sys, time, types
import tidqn
from tidqn.evaluation.shares import Share
from tidqn.evaluation.workers import play_all

class Stuck(Share):
    def play(self, tell):
        pathlib.Path(f"stuck-{os.getpid()}").touch()
        time.sleep(60)

signal.signal(signal.SIGINT, signal.default_int_handler)
Some = types.SimpleNamespace
class Journal:
    def new_file(self):
        return pathlib.Path("share")
config = Some(env=Some(id=""), source=None, advice=None, settings=Some(plugins=()))
player = Some(config=config, game_steps=1, record=Some(source="runs/slow"))
share = Stuck(None, "agent", None, None, None, [(1, 0)], Journal(), False)
try:
    play_all({share: player}, 2, lambda *_: None)
except tidqn.UserError as error:
    print(error)
"""


@pytest.mark.parametrize("ending", ["kill", "ctrl-c", "worker"])
def test_no_process_outlasts_the_command_and_a_dead_worker_is_named(tmp_path, ending):
    with subprocess.Popen([sys.executable, "-c", COMMAND], cwd=tmp_path, stdout=subprocess.PIPE) as command:
        while not (stuck := list(tmp_path.glob("stuck-*"))):
            assert command.poll() is None
            time.sleep(0.05)
        worker = psutil.Process(int(stuck[0].name.removeprefix("stuck-")))
        (worker if ending == "worker" else command).send_signal(
            signal.SIGINT if ending == "ctrl-c" else signal.SIGKILL
        )
        # Every process that the command started holds this pipe open for as long as it lives.
        said = command.communicate(timeout=30)[0].decode()
    named = "A worker process ended with signal 9, as when memory runs out, while playing runs/slow."
    assert (named in said) == (ending == "worker"), said
