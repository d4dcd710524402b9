import csv
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from tidqn import UserError
from tidqn.plugins.bisimulation.domains import make_domain
from tidqn.plugins.bisimulation.hallway import belief_domain, hallway
from tidqn.plugins.bisimulation.studies import (
    STUDIES,
    auxiliary_sweep,
    hallway as hallway_study,
    lab as labs,
    pages,
    phases,
    robustness,
    run_study,
)
from tidqn.plugins.bisimulation.studies.dqn import Runs
from tidqn.plugins.bisimulation.studies.evidence import Claim, Report, interval
from tidqn.plugins.bisimulation.studies.recipes import Recipe

TINY = {"episodes": 2, "batch_size": 4, "max_steps": 10, "target_update": 1}
STORED = Path(__file__).parents[4] / "results" / "bisimulation"
# What two episodes at one width can speak to. Each compares two runs, or reads the last snapshot.
TESTED = {"phases": 2, "capacity": 5, "transfer": 8, "robustness": 2, "hallway": 10, "sensitivity": 4}


@pytest.mark.parametrize("name", STUDIES)
def test_a_study_writes_its_claims_figures_and_data(name, tmp_path, monkeypatch):
    # The neural metric, t-SNE and the saving of a page have their own tests.
    exact, sections = labs.state_distances, []
    for module in (labs, hallway_study):
        monkeypatch.setattr(
            module, "state_distances", lambda kind, *task: exact(kind.replace("neural", "d_fix"), *task)
        )
    monkeypatch.setattr(hallway_study, "HISTORIES", 30)
    monkeypatch.setattr(robustness, "SAMPLES", 5)
    monkeypatch.setattr(phases, "tsne_map", lambda layer: layer[:, :2])
    for grid in ("WEIGHTS", "SPREADS", "DURATIONS"):
        monkeypatch.setattr(auxiliary_sweep, grid, getattr(auxiliary_sweep, grid)[1:3])
    monkeypatch.setattr(pages, "write_page", lambda folder, title, given, **_: sections.extend(given))
    summary = run_study(name, tmp_path, seeds=2, widths=[3], overrides=TINY)
    assert json.loads((tmp_path / "summary.json").read_text()) == summary
    assert all(run["width"] == 3 and run["batch_size"] == 4 for run in summary["runs"])
    assert len(summary["claims"]) >= 5 and all(len(claim["values"]) == 2 for claim in summary["claims"])
    changes, *_, table = sections[0].parts
    assert "episodes = 2" in changes and len(table.rows) == len(summary["claims"])
    charts = sections[-2].parts[1:]
    assert charts and all(axes.has_data() for chart in charts for axes in chart.figure.axes)
    assert {chart.name for chart in charts} == {path.stem for path in tmp_path.glob("*.csv")}
    with np.load(tmp_path / "seeds.npz") as samples:
        figure, *series = samples.files[0].split(" | ")
        with (tmp_path / f"{figure}.csv").open() as file:
            means = [row["mean"] for row in csv.DictReader(file) if [row["panel"], row["series"]] == series]
        np.testing.assert_allclose(np.float64(means), samples[samples.files[0]].mean(axis=0), atol=2e-3)
    tested = [claim for claim in summary["claims"] if claim["verdict"] != "untested"]
    assert not [claim for claim in tested if re.search("third|four|Speed-up|stops", claim["quantity"])]
    assert all(claim["expected"].startswith("above") for claim in tested)
    assert len(tested) == TESTED.get(name, 0)


@pytest.mark.parametrize(("episodes", "lacks"), [(29, "training ended before episode 30"), (30, "")])
def test_a_target_copy_counts_only_if_training_reached_it(episodes, lacks):
    runs = Runs((), np.array([0, 10, 20, episodes]), np.zeros(0), [])
    assert labs.Trial(None, Recipe(target_update=10), runs).copy(3) == (3, lacks)


def test_a_claim_of_no_effect_is_untested_in_a_shortened_study():
    claim, values = Claim("1", "Nothing changes.", -0.1, 0.1), np.array([0, 0.001, 0])
    assert claim.describe("", values, "", shortened=False)["verdict"] == "holds"
    short = claim.describe("", values, "", shortened=True)
    assert (short["verdict"], short["values"]) == ("untested", [None] * 3)


def test_a_stored_study_gives_a_page_that_stands_alone(command, chromium, tmp_path):
    folder = shutil.copytree(STORED / "auxiliary-sweep", tmp_path / "study")
    assert command("bisim", "report", folder).returncode == 0
    page = chromium.new_page(viewport={"width": 390, "height": 800})
    page.goto(shutil.copy(folder / "report.html", tmp_path / "alone.html").as_uri())
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 2
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert "holds (11), unclear (4)" in page.locator("#answer").inner_text()
    assert {"c_Rew", "c_TV", "c_K(d_fix)"} <= {*page.locator("#table-terms td").all_inner_texts()}
    page.close()
    assert "mathdefault" not in (folder / "figures/error.svg").read_text()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 2', '"format": 1', "own report.html"),
        ('"format": 2', '"format": 3', "Upgrade tidqn"),
        ('"name": "robustness"', '"name": "gone"', "gone.csv"),
        ('"name": "robustness"', '"name": "../robustness"', "whole study"),
        ("{", "", "whole study"),
    ],
)
def test_a_damaged_study_is_refused_and_keeps_its_page(old, new, message, tmp_path):
    shutil.copytree(STORED / "robustness", tmp_path, dirs_exist_ok=True)
    (tmp_path / "summary.json").write_text((tmp_path / "summary.json").read_text().replace(old, new))
    (tmp_path / "report.html").write_text("before")
    with pytest.raises(UserError, match=message):
        pages.write_report(tmp_path)
    assert (tmp_path / "report.html").read_text() == "before"


def test_intervals_are_students_and_skip_undefined_seeds():
    values = np.array([1.0, 2, 4, 8])
    mean, low, high, count = interval(np.r_[values, np.nan])
    assert (mean, count) == (3.75, 4)
    assert (low, high) == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())


@pytest.mark.parametrize(
    ("values", "bounds", "verdict"),
    [
        ([1, 1.1, 0.9], {"above": 0}, "holds"),
        ([1, 1.1, 0.9], {"above": 2}, "fails"),
        ([1, 1.1, 0.9], {"above": 0.95}, "unclear"),
        ([1, 1.1, 0.9], {"above": -0.1, "below": 0.1}, "fails"),
        ([1, 1.1, 0.9], {"below": 2}, "holds"),
        ([1], {"above": 0}, "unclear"),
        ([np.nan, np.nan], {"above": 0}, "unclear"),
    ],
)
def test_a_verdict_needs_the_whole_interval(values, bounds, verdict):
    assert Report("", "").claim("", "", **bounds).verdict(np.array(values)) == verdict


def test_robustness_scores_a_network_that_heeds_the_feature():
    domain = make_domain("gridworld-3x3")
    best = labs.optimal_q(domain.mdp).argmax(axis=1)[::5]
    # One unit votes for rotating: 1 where that is right, plus a tenth of the feature. It needs 0.5 to win.
    parameters = np.float32([[[*best, 0.1, 0, 0, 1, 0.5, 0]]])
    trial = labs.Trial(domain, Recipe(), Runs((37, 1, 2), np.array([0]), parameters, []))
    shares = robustness.optimal_shares(trial)[0]
    assert shares[0] == 1
    assert shares[-1] == pytest.approx(0.5, abs=0.02)


def test_a_sampled_history_ends_in_an_observation_that_its_belief_allows():
    histories, believed = hallway_study.sample_histories(60, 7, 100, np.random.default_rng(0))
    np.testing.assert_allclose(
        belief_domain().features[believed] @ hallway().domain.features,
        np.eye(14)[histories[:, -1]],
        atol=1e-6,
    )
    assert len(set(believed)) > 15


def test_a_claim_held_only_if_each_of_its_tests_did_and_no_failure_is_hidden():
    verdicts = {"A.": "holds holds", "B.": "holds fails", "C.": "fails fails", "D.": "holds untested"}
    tests = [{"claim": claim, "verdict": one} for claim, found in verdicts.items() for one in found.split()]
    assert pages.outcomes(tests) == ["Failed in a test: B. C.", "Held in every test: A.", "Left open: D."]
    assert pages.outcomes(tests[:2]) == ["Held in every test: A."]
