"""Advice, demonstrations and a teacher's run: an agent starts at their level, and goes past them."""

import importlib
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import tidqn
from tidqn.runs.folder import Run

pytestmark = pytest.mark.usefixtures("undrawn")
SMALL = {"hidden": (32,), "envs": 4, "batch_size": 32, "warmup": 100, "steps": 1500, "epsilon_steps": 500}
SMALL |= {"learning_rate": 0.005}


class Doors(gymnasium.Env):
    """One step, in one of two rooms. The doors pay 1, 2 and 3, and in room 1 the other way round."""

    observation_space, action_space = gymnasium.spaces.Discrete(2), gymnasium.spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.room = int(self.np_random.integers(2))
        return self.room, {}

    def step(self, action):
        return self.room, float(3 - action if self.room else 1 + action), True, False, {}


gymnasium.register("Doors-v0", Doors)


def train(folder, **settings):
    return tidqn.train(tidqn.configure(**{"env": "Doors-v0", **SMALL, **settings}), folder, progress=False)


def doors(run, **options):
    player = tidqn.load_player(run, epsilon=0, **options)
    return [(player.reset(), player.act(room))[1] for room in (0, 1)]


def middle(room):
    return 1


def test_it_plays_its_advice_at_first_and_its_own_better_policy_after_a_resume(tmp_path):
    run = train(tmp_path, advice=middle, steps=8, decay_steps=1500)
    assert doors(run, advice=middle) == [1, 1]
    with pytest.raises(tidqn.UserError, match="still plays its advice"):
        train(tmp_path / "heir", init_from=run)
    tidqn.resume(run, 1500, advice=middle, progress=False)
    assert doors(run, advice=middle) == [2, 0]


def test_where_advice_is_silent_the_network_plays(tmp_path):
    run = train(tmp_path, graph={"advice": [{"when": "obs == 0", "action": 2}]}, variant="taught")
    assert doors(run) == [2, 0]


def test_a_stated_penalty_outranks_advice_that_scores_more(tmp_path):
    graph = {"advice": [{"action": "0 if obs else 2"}]}
    graph["constraints"] = {"greed": {"never": "action != 1", "penalty": 5}}
    assert doors(train(tmp_path, graph=graph, variant="taught")) == [1, 1]


def test_a_student_plays_its_copy_of_the_teacher_until_it_has_won_and_resumes_in_between(tmp_path):
    teacher = train(tmp_path / "teacher", advice=middle, steps=8)
    options = SMALL | {"imitation_steps": 500, "steps": 510, "decay_steps": 2000, "progress": False}
    run = tidqn.distil(teacher, tmp_path / "student", advice=middle, **options)
    before = Run(run).checkpoints.read_newest(["weights", "on_trial"])
    assert doors(run) == [1, 1]
    tidqn.resume(run, 2000, advice=middle, progress=False)
    np.testing.assert_equal(Run(run).checkpoints.read_newest(["stand_in"])["stand_in"], before["weights"])
    assert doors(run) == [2, 0]


def test_ten_episodes_give_a_policy_at_once_and_then_a_better_one_and_resume_alone(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[3] / "examples/demonstrations")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "sets"))
    importlib.import_module("mountain_car").record(range(5000, 5010), "car/swing-v0")
    config = tidqn.configure(env="MountainCar-v0", demos="car/swing-v0", steps=16_000, eval_every=2000)
    run = Run(tidqn.train(config, tmp_path / "run", progress=False))
    (tmp_path / "sets").rename(tmp_path / "gone")
    tidqn.resume(run.folder, 16_016, progress=False)
    first, *_, last, resumed = (row[1] for row in run.checkpoints.read_newest(["tests"])["tests"])
    assert first > -130 and min(last, resumed) > first + 5
