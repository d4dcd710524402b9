import csv

import pytest

import tidqn


def test_it_rescues_divers_by_name_from_any_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = {"test_seeds": "1-4", "episodes": 1, "max_steps": 1200, "workers": 1, "progress": False}
    with (tidqn.evaluate(["seaquest-taught"], "games", **options) / "episodes.csv").open() as file:
        games = list(csv.DictReader(file))
    assert len(games) == 4
    assert sum(float(game["rescues"]) for game in games) >= 1


def test_it_cannot_be_trained_in_place():
    with pytest.raises(tidqn.UserError, match="--init-from seaquest-taught"):
        tidqn.resume("seaquest-taught", steps=600_000)
