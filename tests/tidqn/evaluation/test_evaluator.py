import json
import shutil

import numpy as np
import pytest

import tidqn
from tidqn import UserError
from tidqn.evaluation import games, video
from tidqn.evaluation.entrants import shared_conditions
from tidqn.evaluation.protocol import Protocol
from tidqn.runs.folder import Run
from tidqn.runs.player import Actor

COUNTER = """
import tidqn

class Counter(tidqn.Plugin):
    metrics = {"furthest": tidqn.Metric("Furthest cell", better="higher")}
    answer = None

    @tidqn.hookimpl
    def measure_game(self, trace):
        found = {"furthest": trace.info["cell"].max(), "rights": trace.actions.sum(), "never": None}
        return self.answer or found
"""


@pytest.fixture(scope="module")
def corridor(train, tmp_path_factory):
    plugin = tmp_path_factory.mktemp("plugin") / "counter.py"
    plugin.write_text(COUNTER)
    return train(env="Corridor-v0", plugins=[str(plugin)], seed=1)


@pytest.fixture(scope="module")
def actor(corridor):
    return Actor(Run(corridor), games.BATCH)


def test_seaquest_gives_the_promised_files_and_columns(seaquest_games, games_in):
    assert {"report.html", "report.md", "summary.json"} <= {path.name for path in seaquest_games.iterdir()}
    rows = games_in(seaquest_games)
    promised = (
        "variant train_seed test_seed episode steps score clipped_reward max_divers total_divers rescues"
    )
    assert list(rows[0])[:10] == promised.split()
    assert [(row["test_seed"], row["episode"]) for row in rows] == [(s, e) for s in "123456" for e in "012"]
    assert {(row["variant"], row["train_seed"], row["steps"], row["truncated"]) for row in rows} == {
        ("taught", "3", "250", "1")
    }
    # At the first level every enemy is worth 20 points. No shaped reward is in either column.
    assert [int(row["score"]) for row in rows] == [20 * int(row["clipped_reward"]) for row in rows]
    assert len({row["score"] for row in rows}) > 1
    assert len({row["fingerprint"] for row in rows}) == len(rows)


def test_metrics_are_those_of_the_emulators_memory(seaquest_games, games_in):
    row = max(games_in(seaquest_games), key=lambda row: int(row["total_divers"]))
    game = video.find_game(seaquest_games, test_seed=int(row["test_seed"]), episode=int(row["episode"]))
    held = np.array([int(env.ale.getRAM()[62]) for env in video.replay(game)])
    assert int(row["max_divers"]) == held.max() > 0
    assert int(row["total_divers"]) == np.diff(held).clip(0).sum()
    summary = json.loads((seaquest_games / "summary.json").read_text())
    never = summary["variants"]["taught"]["metrics"]["steps_5_to_6"]
    assert never == {"mean": None, "std": None, "minimum": None, "maximum": None, "count": 0}


def test_results_do_not_depend_on_the_number_of_workers(play_seaquest, seaquest_games, tmp_path):
    play_seaquest(tmp_path, workers=2)
    for name in ("episodes.csv", "controls.csv", "summary.json", "report.html"):
        assert (tmp_path / name).read_bytes() == (seaquest_games / name).read_bytes()


def test_a_game_does_not_depend_on_the_games_beside_it(actor):
    protocol = Protocol(epsilon=0.7, max_steps=20)
    together = list(games.play(actor, protocol, [(5, episode) for episode in range(40)]))
    assert len({len(game.actions) for game in together}) > 1
    for game in together[::7]:
        [alone] = games.play(actor, protocol, [(5, game.episode)])
        assert (alone.actions, alone.fingerprint) == (game.actions, game.fingerprint)


def test_the_default_protocol_is_fitted_to_the_environment():
    def fitted(**settings):
        return str(shared_conditions([("run", tidqn.configure(**settings))], Protocol()).protocol)

    assert fitted(preset="thesis") == "sticky actions 0.25, epsilon 0.01, step limit 27,000"
    assert fitted(env="Corridor-v0") == "epsilon 0.01, step limit 20"


@pytest.mark.usefixtures("undrawn")
def test_a_greedy_agent_in_a_fixed_world_gets_the_warning(corridor, tmp_path, games_in, capsys):
    copy = shutil.copytree(corridor, tmp_path / "copy")
    out = tidqn.evaluate([corridor, copy], tmp_path / "out", test_seeds=[1, 2, 3], episodes=2, epsilon=0)
    said = capsys.readouterr().out
    assert "Different test seeds gave the same episode: 4 of the 6" in said
    assert "is the same run as" in said
    assert len(games_in(out)) == 6
    assert "Furthest cell" in (out / "report.md").read_text()


def test_random_starts_alone_make_games_differ(actor):
    keys = [(seed, 0) for seed in range(12)]

    def kinds(starts):
        protocol = Protocol(epsilon=0, random_starts=starts, max_steps=20)
        return len({game.fingerprint for game in games.play(actor, protocol, keys)})

    assert kinds(0) == 1
    assert kinds(10) > 5


def test_a_plugin_adds_columns_and_none_is_missing(actor):
    for game in games.play(actor, Protocol(epsilon=1, max_steps=9), [(1, n) for n in range(30)]):
        measures = game.measures
        assert (measures["furthest"] == 4) == (measures["score"] == 1) == (measures["truncated"] == 0)
        assert measures["furthest"] <= measures["rights"] <= measures["steps"] <= 9
        assert np.isnan(measures["never"])


@pytest.mark.parametrize(
    ("answer", "cause"),
    [({"score": 1}, "taken"), ({"Top Speed": 1}, "lower-case"), ({"speed": "high"}, "not a finite number")],
)
def test_a_plugins_bad_column_is_named(actor, monkeypatch, answer, cause):
    monkeypatch.setattr(actor.pipeline.chain.plugins["counter"], "answer", answer)
    with pytest.raises(UserError, match=f"Plugin 'counter'.*{cause}"):
        next(games.play(actor, Protocol(max_steps=2), [(1, 0)]))


def test_runs_of_two_environments_are_refused_before_anything_is_written(corridor, seaquest_run, tmp_path):
    with pytest.raises(UserError, match="cannot be compared"):
        tidqn.evaluate([corridor, seaquest_run], tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.usefixtures("undrawn")
def test_results_are_never_overwritten_but_an_interrupted_folder_is_free(corridor, seaquest_games, tmp_path):
    for taken in (seaquest_games, corridor):
        with pytest.raises(UserError, match="never overwritten"):
            tidqn.evaluate(corridor, taken)
    shutil.copytree(seaquest_games / "actions", tmp_path / "actions")
    assert (tidqn.evaluate(corridor, tmp_path, episodes=1, progress=False) / "report.html").exists()


@pytest.mark.usefixtures("undrawn")
def test_an_agent_on_ram_meets_one_on_the_screen_and_the_report_says_so(train, seaquest_run, tmp_path):
    ram = train(env_options={"obs_type": "ram"})
    games = tidqn.evaluate(
        [ram, seaquest_run], tmp_path, test_seeds=1, episodes=1, max_steps=20, progress=False, controls=False
    )
    assert "RAM" in (games / "report.md").read_text()
