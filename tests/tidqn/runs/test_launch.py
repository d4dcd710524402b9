import csv
import json
import shutil

import gymnasium
import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import tidqn
from tidqn import UserError
from tidqn.files import archive
from tidqn.runs.folder import Run


class Paying(gymnasium.Env):
    """Another environment with other rewards. It is no wrapper, since a wrapper changes no score."""

    def __init__(self, name, pay):
        self.inner, self.pay = gymnasium.make(name), pay
        self.observation_space, self.action_space = self.inner.observation_space, self.inner.action_space

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.inner.reset(seed=seed, options=options)

    def step(self, action):
        observation, reward, *rest = self.inner.step(action)
        return observation, self.pay(reward), *rest


def episodes(run):
    with (run / "episodes.csv").open() as file:
        return [{key: float(value) for key, value in row.items()} for row in csv.DictReader(file)]


def summary(run):
    return json.loads((run / "summary.json").read_text())


def q_values(run, observation):
    player = tidqn.load_player(run)
    player.act(observation)
    return player.q_values


def test_learns_a_toy_task_and_plays_it_after_a_move(tiny, tmp_path):
    config = tiny(steps=2001, gamma=0.9, epsilon_steps=1000, learning_rate=3e-3)
    run = tidqn.train(config, tmp_path / "run", progress=False)
    assert summary(run)["steps"] == 2001
    assert summary(run)["updates"] == (2001 - 100) // 4
    assert summary(run)["steps_per_second"] > 0
    assert (run / "learning_curve.png").read_bytes().startswith(b"\x89PNG")

    player = tidqn.load_player(run.rename(tmp_path / "moved"), epsilon=0)
    for cell in range(4):
        assert player.act(cell) == 1
        assert player.q_values[1] == pytest.approx(0.9 ** (3 - cell), abs=0.06)
    with pytest.raises(UserError, match="shape"):
        player.act([1, 2])


@pytest.mark.usefixtures("undrawn")
def test_targets_bootstrap_through_a_time_limit(tiny, tmp_path):
    """One reward a step for ever is worth 2 at gamma 0.5. Stopping at the limit of one step would give 1."""
    graph = "tasks: {any: {prefer: [{actions: [0, 1], reward: 1}]}}"
    settings = {"max_episode_steps": 1, "gamma": 0.5, "steps": 1200, "shaping": {"env_reward": False}}
    run = tidqn.train(
        tiny("Moods-v0", graph, plugins="shaping", **settings), tmp_path / "run", progress=False
    )
    assert max(q_values(run, np.ones(1))) == pytest.approx(2, abs=0.1)


@pytest.mark.usefixtures("undrawn")
def test_the_log_keeps_score_clipped_reward_and_shaping_apart(tiny, tmp_path):
    gymnasium.register("Rich-v0", lambda: Paying("Corridor-v0", lambda reward: 20 * reward))
    graph = "tasks: {go: {forbid: [0], done: obs == 2, reward: 3}}"
    run = tidqn.train(
        tiny("Rich-v0", graph, plugins="shaping,masking", steps=80), tmp_path / "run", progress=False
    )
    rows = episodes(run)
    assert [row["episode"] for row in rows] == list(range(20))
    assert {(row["steps"], row["score"], row["clipped_reward"], row["shaping"]) for row in rows} == {
        (4, 20, 1, 3)
    }

    board = EventAccumulator(str(run / "tensorboard")).Reload()
    points = {tag: board.Scalars(tag)[-1].value for tag in board.Tags()["scalars"]}
    assert (points["episode/score"], points["episode/shaping"]) == (20, 3)
    assert {(row["task.go"], row["reward.events"], row["reward.progress"]) for row in rows} == {(1, 3, 0)}
    assert (points["task/go"], points["reward/events"]) == (1, 3)


@pytest.mark.usefixtures("undrawn")
def test_progress_shows_the_games_in_play_while_none_ends(tiny, tmp_path, capsys):
    gymnasium.register("Paid-v0", lambda: Paying("MountainCar-v0", lambda _: 3.0))
    tidqn.train(tiny("Paid-v0", steps=40, envs=2), tmp_path / "endless")
    assert "  score so far 60.0\n" in capsys.readouterr().out
    tidqn.train(tiny("Paid-v0", steps=40, envs=2, max_episode_steps=7), tmp_path / "ending")
    said = capsys.readouterr().out
    assert "  score 21.0\n" in said
    assert said.endswith("Mean score, with exploration: 21.0 in the last 4 episodes.\n")


@pytest.mark.usefixtures("undrawn")
def test_the_same_seed_gives_the_same_run_in_any_plugin_order_and_on_any_cores(tmp_path):
    def train(name, seed, plugins, threads=2):
        config = tidqn.configure(
            plugins=plugins, seed=seed, steps=420, envs=2, warmup=280, max_episode_steps=100, threads=threads
        )
        run = tidqn.train(config, tmp_path / name, progress=False)
        weights = Run(run).checkpoints.read_newest(["weights"])["weights"]
        return (run / "episodes.csv").read_text(), weights["dense1/kernel"].tobytes()

    first = train("a", 1, "shaping,locator")
    assert first == train("b", 1, "locator,shaping", threads=1)
    assert first[1] != train("c", 2, "shaping,locator")[1]
    assert first[0].startswith(
        "episode,total_steps,steps,score,clipped_reward,shaping,max_divers,total_divers,rescues,task."
    )


@pytest.mark.usefixtures("undrawn")
def test_the_thesis_preset_trains_and_plays_with_every_plugin(tmp_path):
    settings = {"steps": 48, "warmup": 32, "envs": 2, "replay_size": 100, "graph": "seaquest-thesis"}
    config = tidqn.configure(
        preset="thesis", variant="heads-action-shaping", plugins="completion", **settings
    )
    run = tidqn.train(config, tmp_path / "run", progress=False)
    stored = Run(run).checkpoints.read_newest(["inputs", "heads"])
    assert stored["inputs"] == {"observation": [[4, 84, 84, 1], "uint8"], "completion": [[4, 8], "float32"]}
    assert (stored["heads"], summary(run)["updates"]) == (["main", "divers"], 4)
    frame, info = gymnasium.make("ALE/Seaquest-v5").reset(seed=0)
    assert tidqn.load_player(run).act(frame, info=info) in range(18)


def test_an_existing_folder_is_never_overwritten(tiny, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(UserError, match="never overwritten"):
        tidqn.train(tiny(), tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


@pytest.mark.usefixtures("undrawn")
class TestResuming:
    @pytest.fixture(scope="class")
    @classmethod
    def original(cls, tmp_path_factory):
        settings = {
            "steps": 400,
            "warmup": 100,
            "envs": 4,
            "update_every": 8,
            "hidden": 16,
            "epsilon_steps": 1000,
            "replay_size": 300,
        }
        config = tidqn.configure(env="Corridor-v0", checkpoint_seconds=1e-6, **settings)
        return tidqn.train(config, tmp_path_factory.mktemp("runs") / "run", progress=False)

    @pytest.fixture
    def run(self, original, tmp_path):
        return shutil.copytree(original, tmp_path / "run")

    def test_all_state_comes_back(self, run, monkeypatch):
        stored, before, found = archive.load(Run(run).checkpoints.states()[400]), summary(run), {}
        rows = episodes(run)
        fit = tidqn.DQNAgent.fit

        def take_no_step(agent, envs, total, **options):
            found.update(agent.parts.get_state(), replay=len(agent.memory))
            return fit(agent, envs, agent.step, **options)

        monkeypatch.setattr(tidqn.DQNAgent, "fit", take_no_step)
        tidqn.resume(run, 500)
        del stored["rollout"]["timed"]
        for part in ("weights", "learner", "rollout"):
            np.testing.assert_equal(found[part], stored[part])
        assert stored["learner"]["optimizer"]["iterations"] == before["updates"] > 0
        assert summary(run)["steps_per_second"] == before["steps_per_second"]
        assert found["replay"] == before["replay"] > 200
        assert episodes(run) == rows

    def test_goes_on_to_a_new_total(self, run):
        before = episodes(run)
        tidqn.resume(run, 600, progress=False)
        after = episodes(run)
        assert after[: len(before)] == before
        assert [row["episode"] for row in after] == list(range(len(after)))
        assert (summary(run)["steps"], summary(run)["updates"]) == (600, 500 // 8)
        assert summary(run)["epsilon"] == pytest.approx(1 - 0.95 * 0.6)

    def test_a_total_below_the_saved_step_is_refused(self, run):
        with pytest.raises(UserError, match="already at step 400"):
            tidqn.resume(run, 399)

    def test_a_damaged_checkpoint_gives_way_to_the_one_before(self, run, capsys):
        newest = Run(run).checkpoints.states()[400]
        newest.write_bytes(newest.read_bytes()[:2000])
        with pytest.warns(UserWarning, match="damaged. Using the checkpoint before it"):
            assert tidqn.load_player(run).act(0) in (0, 1)
            games = tidqn.evaluate(run, run.parent / "games", test_seeds=1, progress=False)
        assert 390 < json.loads((games / "summary.json").read_text())["runs"][0]["steps"] < 400
        tidqn.resume(run, 450)
        assert "Going on from the checkpoint before it" in capsys.readouterr().out
        assert [row["episode"] for row in episodes(run)] == list(range(summary(run)["episodes"]))

    @pytest.mark.parametrize("pattern", ["config.yaml", "checkpoints/state-*"])
    @pytest.mark.parametrize("content", [None, b"", b"\x80\x04junk"])
    def test_a_damaged_run_is_refused_and_left_alone(self, run, pattern, content):
        for path in run.glob(pattern):
            path.unlink() if content is None else path.write_bytes(content)
        files = {path: path.read_bytes() for path in run.rglob("*") if path.is_file()}
        with pytest.raises(UserError, match=r"damaged|no whole checkpoint|not UTF-8"):
            tidqn.resume(run, 500)
        assert files == {path: path.read_bytes() for path in files}

    @pytest.mark.parametrize("harm", ["missing", "nan"])
    def test_the_replay_after_a_bad_piece_is_kept(self, run, harm, capsys):
        before, piece = summary(run), sorted(run.glob("checkpoints/replay-*"))[-30]
        tables = archive.load(piece)
        tables["input.observation"][:] = np.nan
        piece.unlink() if harm == "missing" else archive.save(piece, tables)
        tidqn.resume(run, 440)
        assert "Going on from step 400, with the" in capsys.readouterr().out
        assert summary(run)["updates"] == (440 - 100) // 8
        assert 100 < summary(run)["replay"] < before["replay"]

    def test_with_no_replay_left_it_warms_up_again(self, run):
        updates = summary(run)["updates"]
        for piece in run.glob("checkpoints/replay-*"):
            piece.write_bytes(b"junk")
        tidqn.resume(run, 580, progress=False)
        assert (summary(run)["updates"], summary(run)["replay"]) == (updates + 80 // 8, 180)

    def test_a_network_that_is_not_installed_is_named(self, run):
        (run / "config.yaml").write_text(
            (run / "config.yaml").read_text().replace("network: mlp", "network: gone")
        )
        with pytest.raises(UserError, match="Unknown network 'gone'"):
            tidqn.load_player(run)

    def test_a_run_whose_replay_was_dropped_warms_up_again(self, run):
        updates = summary(run)["updates"]
        Run(run).checkpoints.drop_replay()
        tidqn.resume(run, 580, progress=False)
        assert (summary(run)["updates"], summary(run)["replay"]) == (updates + 80 // 8, 180)
