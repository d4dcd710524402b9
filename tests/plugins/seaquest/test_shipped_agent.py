import csv

import pytest

import tidqn
from tidqn.runs.folder import Run


@pytest.mark.usefixtures("undrawn")
@pytest.mark.parametrize("name", ["seaquest-taught", "seaquest-pixels"])
def test_it_rescues_divers_by_name_from_any_folder(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = {"test_seeds": "1-4", "episodes": 1, "max_steps": 1200, "workers": 1, "progress": False}
    with (tidqn.evaluate([name], "games", controls=False, **options) / "episodes.csv").open() as file:
        games = list(csv.DictReader(file))
    assert len(games) == 4
    assert sum(float(game["rescues"]) for game in games) >= 1


def test_it_cannot_be_trained_in_place():
    with pytest.raises(tidqn.UserError, match="--init-from seaquest-taught"):
        tidqn.resume("seaquest-taught", steps=600_000)


def test_the_pixel_student_is_small_and_has_no_plugin():
    run = Run.open("seaquest-pixels")
    assert sum(path.stat().st_size for path in run.folder.rglob("*") if path.is_file()) < 4e6
    assert (run.config.settings.plugins, run.config.graph_text) == ((), None)
