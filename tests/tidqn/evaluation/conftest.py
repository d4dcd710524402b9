import csv
from unittest import mock

import pytest

import tidqn

UNTRAINED = {"hidden": (16,), "envs": 2, "warmup": 1000, "steps": 100, "replay_size": 1000}


@pytest.fixture(scope="session")
def train(tmp_path_factory):
    """Makes a run that has learned nothing, which plays well enough for these tests."""

    def make(**settings):
        return tidqn.train(
            tidqn.configure(**UNTRAINED | settings), tmp_path_factory.mktemp("run"), progress=False
        )

    return make


@pytest.fixture(scope="session")
def games_in():
    def read(folder):
        with (folder / "episodes.csv").open() as file:
            return list(csv.DictReader(file))

    return read


@pytest.fixture(scope="session")
def seaquest_run(train):
    return train(variant="taught", seed=3)


@pytest.fixture(scope="session")
def play_seaquest(seaquest_run):
    """More games than a batch holds, with enough random play to score and to meet divers."""
    rules = {"test_seeds": "1-6", "episodes": 3, "epsilon": 0.5, "max_steps": 250, "progress": False}

    def play(folder, workers):
        # Two games of each control are enough to be shared out.
        with mock.patch("tidqn.evaluation.controls.GAMES", 2):
            return tidqn.evaluate(seaquest_run, folder, workers=workers, **rules)

    return play


@pytest.fixture(scope="session")
def seaquest_games(play_seaquest, tmp_path_factory):
    return play_seaquest(tmp_path_factory.mktemp("games"), workers=1)
