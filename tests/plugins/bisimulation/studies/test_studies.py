import csv
import json
import re

import numpy as np
import pytest
from scipy import stats

from tidqn.plugins.bisimulation.domains import make_domain
from tidqn.plugins.bisimulation.hallway import belief_domain, hallway
from tidqn.plugins.bisimulation.studies import (
    STUDIES,
    auxiliary_sweep,
    hallway as hallway_study,
    lab as labs,
    pages,
    robustness,
    run_study,
)
from tidqn.plugins.bisimulation.studies.dqn import Runs
from tidqn.plugins.bisimulation.studies.evidence import Claim, Curves, Report, interval
from tidqn.plugins.bisimulation.studies.recipes import Recipe

TINY = {"episodes": 2, "batch_size": 4, "max_steps": 10, "target_update": 1}


@pytest.mark.parametrize("name", STUDIES)
def test_a_study_writes_its_claims_figures_and_data(name, tmp_path, monkeypatch):
    # The neural metric has its own test, and so has drawing at full size, in the command's.
    exact = labs.state_distances
    for module in (labs, hallway_study):
        monkeypatch.setattr(
            module, "state_distances", lambda kind, *task: exact(kind.replace("neural", "d_fix"), *task)
        )
    monkeypatch.setattr(hallway_study, "HISTORIES", 30)
    monkeypatch.setattr(robustness, "SAMPLES", 5)
    monkeypatch.setattr("tidqn.plugins.bisimulation.studies.phases.tsne_map", lambda layer: layer[:, :2])
    for grid in ("WEIGHTS", "SPREADS", "DURATIONS"):
        monkeypatch.setattr(auxiliary_sweep, grid, getattr(auxiliary_sweep, grid)[1:3])
    drawn = pages.draw
    monkeypatch.setattr(
        pages,
        "draw",
        lambda figure: drawn(type(figure)(**vars(figure) | {"panels": dict([*figure.panels.items()][:1])})),
    )
    summary = run_study(name, tmp_path, seeds=2, widths=[3], overrides=TINY)
    assert json.loads((tmp_path / "summary.json").read_text()) == summary
    assert all(run["width"] == 3 and run["batch_size"] == 4 for run in summary["runs"])
    assert len(summary["claims"]) >= 5 and all(len(claim["values"]) == 2 for claim in summary["claims"])
    page = (tmp_path / "report.html").read_text()
    assert "episodes = 2" in page and page.count('<td class="tight">') == 2 * len(summary["claims"])
    links = re.findall(r'(?:src|href)="([^"]+)"', page)
    assert links and all((tmp_path / link).stat().st_size for link in links)
    with np.load(tmp_path / "seeds.npz") as samples:
        figure, panel, series = samples.files[0].split(" | ")
        with (tmp_path / f"{figure}.csv").open() as file:
            means = [
                row["mean"]
                for row in csv.DictReader(file)
                if (row["panel"], row["series"]) == (panel, series)
            ]
        np.testing.assert_allclose(np.float64(means), samples[samples.files[0]].mean(axis=0), atol=2e-3)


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
    assert Claim("", "", "", np.array(values), **bounds).verdict == verdict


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


def test_crowded_ticks_are_thinned():
    series = {"a": (np.array([0, 68, 188, 368, 3000]), np.ones((2, 5)) * [[1], [2]])}
    axes = pages.draw(Curves("name", "", "x", "y", {"panel": series}, log_x=False)).axes[0]
    assert list(axes.get_xticks()) == [0, 368, 3000]


def test_a_claim_held_only_if_each_of_its_tests_did():
    def claim(text, level):
        return Claim("1", text, "", np.array([level, level + 0.01]), 0, differs=f"Not {text}")

    report = Report(
        "", "", [claim("a", 1), claim("b", 1), claim("b", -1), claim("c", -1), claim("c", -2)], []
    )
    assert report.outcomes == {"Held": ["a"], "Failed": ["c"], "Mixed or unclear": ["b"]}
    assert report.differences == [("b", "Not b"), ("c", "Not c")]
