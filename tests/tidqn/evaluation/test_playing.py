"""An evaluation that is stopped, and given again."""

import functools
import re
from unittest import mock

import gymnasium
import pytest

import tidqn
from tidqn import UserError

pytestmark = pytest.mark.usefixtures("undrawn")

RULES = {"test_seeds": "1-3", "episodes": 2, "epsilon": 0.8}
FILES = ("episodes.csv", "controls.csv", "summary.json")


class Watch:
    """Counts the corridor's steps, and presses Ctrl-C at one step."""

    def __init__(self, monkeypatch):
        corridor = type(gymnasium.make("Corridor-v0").unwrapped)
        step, self.steps, self.stop_at = corridor.step, 0, None

        def counted(env, action):
            self.steps += 1
            if self.steps == self.stop_at:
                raise KeyboardInterrupt
            return step(env, action)

        monkeypatch.setattr(corridor, "step", counted)

    def stop(self, at, *arguments, **options):
        self.steps, self.stop_at = 0, at
        with pytest.raises(KeyboardInterrupt):
            tidqn.evaluate(*arguments, **RULES | options)
        self.steps, self.stop_at = 0, None


@pytest.fixture
def watch(monkeypatch):
    return Watch(monkeypatch)


@pytest.fixture(scope="module")
def run(train):
    return train(env="Corridor-v0", graph={"tasks": {"walk": {"forbid": [1]}}}, variant="taught")


@pytest.fixture(scope="module")
def whole(run, tmp_path_factory):
    with mock.patch("matplotlib.figure.Figure.savefig"):
        return tidqn.evaluate(run, tmp_path_factory.mktemp("whole"), progress=False, **RULES)


def steps_in(path):
    header, *rows = (line.split(",") for line in path.read_text().splitlines())
    return sum(int(row[header.index("steps")]) for row in rows)


def test_it_goes_on_from_its_finished_games_to_the_same_files(
    run, whole, watch, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tidqn.evaluation.playing.LINE_SECONDS", 0)
    own, controls = steps_in(whole / "episodes.csv"), steps_in(whole / "controls.csv")
    watch.stop(own + controls - 1, run)
    assert "\n0/6 games, 12 steps; controls: 0/12 games, 0 steps\n" in capsys.readouterr().out
    newest = max(tmp_path.rglob("*.jsonl"), key=lambda path: path.stat().st_mtime_ns)
    newest.write_bytes(newest.read_bytes()[:-9])  # As a power cut leaves it.

    folder = tidqn.evaluate(run, **RULES)
    said = capsys.readouterr().out
    kept = re.search(f"Going on from 6/6 games, {own} steps; controls: \\d+/12 games, (\\d+) steps", said)
    assert 0 < watch.steps == controls - int(kept[1]) < controls
    assert f"\n6/6 games, {own} steps; controls: 12/12 games, {controls} steps\n" in said
    assert list(folder.parent.iterdir()) == [folder] and not list(folder.rglob(".*"))
    for name in (*FILES, *(path.relative_to(whole) for path in whole.glob("actions/*"))):
        assert (folder / name).read_bytes() == (whole / name).read_bytes()


def test_a_stopped_evaluation_keeps_its_folder_from_other_conditions(run, whole, watch, tmp_path):
    watch.stop(3, run, tmp_path / "early")
    assert not (tmp_path / "early").exists()
    watch.stop(steps_in(whole / "episodes.csv") + 1, run, tmp_path)
    with pytest.raises(UserError, match="stopped evaluation of other weights, games or conditions"):
        tidqn.evaluate(run, tmp_path, **RULES | {"epsilon": 0.1})


def test_a_failed_write_costs_no_game_and_blocks_no_retry(run, whole, watch, tmp_path, monkeypatch):
    def full_disk(*_):
        with pytest.raises(UserError, match="in use by another command"):
            tidqn.evaluate(run, tmp_path, **RULES)
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr("tidqn.reports.writer.write_report", full_disk)
        tidqn.evaluate(run, tmp_path, **RULES)
    watch.steps = 0
    tidqn.evaluate(run, tmp_path, **RULES)
    assert watch.steps == 0
    assert [(tmp_path / name).read_bytes() for name in FILES] == [(whole / n).read_bytes() for n in FILES]


class Paying(gymnasium.Env):
    """Episodes of 1 to 9 steps, each of which pays the same in all."""

    observation_space = action_space = gymnasium.spaces.Discrete(2)
    stopping = False

    def __init__(self, prize):
        self.prize = prize

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.left = self.length = int(self.np_random.integers(1, 10))
        return 0, {}

    def step(self, action):
        self.left -= 1
        if self.stopping and self.length - self.left == 6:
            raise KeyboardInterrupt
        return 0, self.prize * (not self.left), not self.left, False, {}


def test_games_of_another_factory_are_not_mixed_in(train, tmp_path, monkeypatch, games_in):
    run, rules = train(env=functools.partial(Paying, 1)), {"test_seeds": "1-9", "progress": False}
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Paying, "stopping", True)
        tidqn.evaluate(run, tmp_path, env=functools.partial(Paying, 1), **rules)
    assert list(tmp_path.rglob("*.jsonl"))
    tidqn.evaluate(run, tmp_path, env=functools.partial(Paying, 2), **rules)
    assert {row["score"] for row in games_in(tmp_path)} == {"2"}
