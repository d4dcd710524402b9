import csv

import numpy as np
import pytest

from tidqn.plugins.bisimulation import bisimulation_metric, load_mdp, on_policy_metric, total_variation_metric


def test_metric_writes_the_matrix_the_classes_and_a_heat_map(command, tmp_path):
    out = tmp_path / "new" / "d.npy"
    done = command("bisim", "metric", "tidqn/Gridworld5x5-v0", "--out", out)
    assert done.returncode == 0
    assert "25 classes" in done.stdout and "0.2775" in done.stdout
    with out.with_suffix(".classes.csv").open() as file:
        classes = np.array([row["class"] for row in csv.DictReader(file)])
    np.testing.assert_array_equal(np.load(out) == 0, classes[:, None] == classes)
    assert out.with_suffix(".png").read_bytes().startswith(b"\x89PNG")

    again = command("bisim", "metric", "gridworld-3x3", "--out", out)
    assert again.returncode == 2 and "--force" in again.stderr
    assert np.load(out).shape == (500, 500)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (
            ["--gamma", "0.5", "--reward-weight", "3"],
            lambda mdp: bisimulation_metric(mdp, 0.5, reward_weight=3),
        ),
        (["--measure", "d_TV"], lambda mdp: total_variation_metric(mdp, 0.9)),
        (
            ["--measure", "on-policy", "--policy", "Uniform"],
            lambda mdp: on_policy_metric(mdp, np.full((64, 4), 0.25), 0.9),
        ),
    ],
)
def test_options_reach_the_measure(command, arguments, expected):
    done = command("bisim", "metric", "FrozenLake-v1", "--option", "map_name=8x8", *arguments)
    assert f": {expected(load_mdp('FrozenLake8x8-v1')).max():.6g}," in done.stdout


def test_names_stay_text(command, tmp_path):
    np.savez(tmp_path / "m.npz", next_states=[[0], [1]], rewards=[[0], [1]], state_names=["=1+1", r"$\nope$"])
    done = command("bisim", "metric", tmp_path / "m.npz", "--out", tmp_path / "d.npy")
    assert done.returncode == 0 and "=1+1 0 0.00000 1.00000" in " ".join(done.stdout.split())
    assert "0,'=1+1,0" in (tmp_path / "d.classes.csv").read_text()


def test_study_prints_verdicts_and_keeps_an_earlier_result(command, tmp_path):
    arguments = (
        "bisim",
        "study",
        "robustness",
        "--seeds",
        1,
        "--widths",
        "2,3",
        "--episodes",
        1,
        "--out",
        tmp_path,
    )
    done = command(*arguments)
    assert done.returncode == 0 and (done.stdout.count("unclear"), done.stdout.count("untested")) == (8, 2)
    assert (tmp_path / "figures/robustness.svg").exists()
    assert "not empty" in command(*arguments).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("metric gridworld-3x3 --gamma 1", "below 1"),
        ("metric gridworld-3x3 --tolerance 0", "above 0"),
        ("metric gridworld-3x3 --measure fix", "Did you mean 'd_fix'"),
        ("metric gridworld-3x3 --measure q --reward-weight 1", "has no weights"),
        ("metric gridworld-3x3 --out d.csv", "must end in .npy"),
        ("metric gridworld-3x3 --option size", "KEY=VALUE"),
        ("metric gridworld-3x3 --option source=1", "takes no options"),
        ("metric gridwrld-3x3", "Did you mean 'gridworld-3x3'"),
        ("metric FrozenLake-v1 --option map_name=5x5", "Cannot make FrozenLake-v1"),
        ("metric missing.pomdp", "no file missing.pomdp"),
        ("metric CartPole-v1", "no table of transitions"),
        ("report nowhere", "does not hold a whole study"),
        ("study phase", "Did you mean 'phases'"),
        ("study phases --seeds 0", "1 to 256 seeds"),
        ("study phases --widths wide", "whole numbers"),
        ("study phases --set gama=0.5", "Did you mean 'gamma'"),
        ("study phases --episodes 0", "episodes=0"),
    ],
)
def test_a_mistake_exits_with_2_and_writes_nothing(command, arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = command("bisim", *arguments.split())
    assert done.returncode == 2 and message in done.stderr
    assert not list(tmp_path.iterdir())
