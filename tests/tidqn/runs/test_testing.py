import csv
import json

import gymnasium
import numpy as np
import pytest

import tidqn
from tidqn import UserError
from tidqn.files import archive

LEARNS = {"steps": 1000, "gamma": 0.9, "epsilon_steps": 500, "learning_rate": 3e-3}


def table(path):
    with path.open() as file:
        return list(csv.DictReader(file))


class Fading(gymnasium.Env):
    """Pays less with each environment that has been made, so that the first test is the best."""

    observation_space = action_space = gymnasium.spaces.Discrete(2)
    made = 0

    def __init__(self):
        Fading.made += 1
        self.pay = 1 / Fading.made

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, self.pay, True, False, {}


gymnasium.register("Fading-v0", Fading)


def test_tests_change_no_training_and_stop_it_at_the_score(tiny, tmp_path, capsys):
    plain = tidqn.train(tiny(**LEARNS), tmp_path / "plain", progress=False)
    run = tidqn.train(tiny(eval_every=50, stop_at_score=1, seed=0, **LEARNS), tmp_path / "tested")
    tests, summary = table(run / "tests.csv"), json.loads((run / "summary.json").read_text())
    assert [int(row["total_steps"]) // 50 for row in tests] == list(range(1, len(tests) + 1))
    assert [float(row["score"]) == 1 for row in tests] == [False] * (len(tests) - 1) + [True]
    assert summary["finished"] and summary["steps"] == int(tests[-1]["total_steps"]) < 1000
    assert (plain / "episodes.csv").read_text().startswith((run / "episodes.csv").read_text())
    assert (
        "Mean score in the last test: 1.0. That reaches stop_at_score"
        in capsys.readouterr().out.splitlines()[-1]
    )
    with pytest.raises(UserError, match="no best checkpoint"):
        tidqn.load_player(plain, checkpoint="best")


def test_the_best_checkpoint_outlasts_later_ones_and_a_resume(tiny, tmp_path, command):
    run = tidqn.train(
        tiny("Fading-v0", steps=120, eval_every=40, warmup=40), tmp_path / "run", progress=False
    )
    tidqn.resume(run, 170, progress=False)
    assert [int(row["total_steps"]) for row in table(run / "tests.csv")] == [40, 80, 120, 160, 170]
    best, last = (tidqn.load_player(run, checkpoint=which) for which in ("best", "last"))
    best.act(0), last.act(0)
    assert archive.load(run / "checkpoints" / "best.npz")["steps"] == 40
    assert not np.allclose(best.q_values, last.q_values)
    assert (
        command(
            "evaluate", run, "--checkpoint", "best", "--test-seeds", 1, "--out", tmp_path / "e"
        ).returncode
        == 0
    )
    (record,) = json.loads((tmp_path / "e" / "summary.json").read_text())["runs"]
    assert (record["steps"], record["settings"]["checkpoint"]) == (170, "best")
    assert sum(point is not None for point in record["curves"]["test.score"]) == 5
    assert "Tests in training" in (tmp_path / "e" / "report.md").read_text()


def test_a_score_to_stop_at_needs_tests(tiny):
    with pytest.raises(UserError, match="eval_every"):
        tiny(stop_at_score=1)
