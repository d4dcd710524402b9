import csv
import json

import gymnasium
import pytest

import tidqn

pytestmark = pytest.mark.usefixtures("undrawn")

ONWARD = {"tasks": {"walk": {"forbid": [0]}}}
RULES = {"test_seeds": "1-3", "episodes": 2, "epsilon": 0, "progress": False}


def controls_in(folder):
    with (folder / "controls.csv").open() as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def runs(train):
    """The mask alone reaches the goal. Both networks would rather stay."""
    from tidqn.files import archive
    from tidqn.runs.folder import Run

    made = [train(env="Corridor-v0", graph=ONWARD, variant=name) for name in ("baseline", "taught")]
    for run in made:
        path = list(Run(run).checkpoints.states().values())[-1]
        state = archive.load(path)
        state["weights"]["head0.output/bias"][:] = 0, 100, 0
        archive.save(path, state)
    return made


@pytest.fixture(scope="module")
def folder(runs, tmp_path_factory):
    return tidqn.evaluate(runs, tmp_path_factory.mktemp("games"), **RULES)


def test_controls_have_a_file_of_their_own(folder, games_in):
    assert [row["variant"] for row in games_in(folder)] == ["baseline"] * 6 + ["taught"] * 6
    found = [(row["variant"], row["control"], row["score"], row["steps"]) for row in controls_in(folder)]
    assert found == [("taught", "rules alone", "1", "4")] * 6 + [("taught", "network alone", "0", "20")] * 6
    assert {row["test_seed"] for row in controls_in(folder)} == {"1", "2", "3"}


def test_the_report_sets_them_beside_the_verdict(folder, chromium):
    page = chromium.new_page(viewport={"width": 1280, "height": 800})
    page.goto((folder / "report.html").as_uri())
    table = page.locator("#table-controls")
    assert [row.split() for row in table.locator("tbody tr").all_inner_texts()] == [
        ["taught", "together", "1.000", "n/a", "n/a", "1", "6"],
        ["taught", "rules", "alone", "1.000", "n/a", "n/a", "6"],
        ["taught", "network", "alone", "0.000", "n/a", "n/a", "1", "6"],
        ["baseline", "whole", "agent", "0.000", "n/a", "n/a", "1", "6"],
    ]
    box = table.bounding_box()
    assert box["y"] + box["height"] < 800
    reading = "rest on 6 distinct episodes, too few to tell"
    assert reading in table.inner_text() and reading in (folder / "report.md").read_text()
    page.close()


def test_they_follow_a_run_that_is_renamed_or_merged(runs, folder, tmp_path):
    bare = tidqn.evaluate(runs[1], tmp_path / "bare", **RULES | {"test_seeds": 9, "controls": False})
    merged = tidqn.report([bare, folder], tmp_path / "merged", progress=False)
    assert controls_in(merged) == controls_in(folder)
    table = merged / "episodes.csv"
    table.write_text(table.read_text().replace("taught", "=ours"))
    tidqn.report(merged, progress=False)
    assert {row["variant"] for row in controls_in(merged)} == {"'=ours"}


def test_a_flag_skips_them(runs, tmp_path, command):
    done = command("evaluate", runs[1], "--episodes", 1, "--out", tmp_path, "--no-controls")
    assert done.returncode == 0 and "alone" not in done.stdout + (tmp_path / "report.md").read_text()
    assert not (tmp_path / "controls.csv").exists()
    for text in (done.stdout, *((tmp_path / name).read_text() for name in ("report.md", "report.html"))):
        assert "Action masks were on for" in text


def test_without_masking_the_network_plays_alone(runs, tmp_path, command, games_in):
    done = command("evaluate", *runs, "--episodes", 1, "--out", tmp_path, "--without", "Masking")
    assert done.returncode == 0, done.stderr
    found = {(row["variant"], row["score"]) for row in games_in(tmp_path)}
    assert found == {("baseline", "0"), ("taught without masking", "0")}
    assert "Action masks" not in done.stdout
    assert not (tmp_path / "controls.csv").exists()


@pytest.mark.parametrize(
    ("run", "name", "cause"),
    [
        ("seaquest-taught", "maskin", "none of the runs has. Did you mean 'masking'?"),
        ("seaquest-taught", "seaquest", "reads what the plugin 'seaquest' gives"),
    ],
)
def test_what_cannot_be_left_out_is_refused(run, name, cause, tmp_path, command):
    done = command("evaluate", run, "--out", tmp_path / "games", "--without", name)
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr
    assert not (tmp_path / "games").exists()


def test_a_control_that_breaks_the_environment_costs_no_results(runs, tmp_path, monkeypatch, games_in):
    corridor = type(gymnasium.make("Corridor-v0").unwrapped)
    step = corridor.step
    monkeypatch.setattr(corridor, "step", lambda self, action: step(self, action // action))
    folder = tidqn.evaluate(runs[1], tmp_path, **RULES)
    assert len(games_in(folder)) == 6
    assert {row["control"] for row in controls_in(folder)} == {"rules alone"}
    [warning] = [
        text for text in json.loads((folder / "summary.json").read_text())["warnings"] if "control" in text
    ]
    assert "'network alone' of 'taught' could not be played: ZeroDivisionError" in warning
