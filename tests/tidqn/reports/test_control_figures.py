import numpy as np
import pytest
from scipy import stats

import tidqn
from tidqn.evaluation.results import NETWORK_ALONE, RULES_ALONE, Control, Evaluation
from tidqn.reports.comparisons import compare, pair_up, seed_values
from tidqn.reports.controls import Controls
from tidqn.reports.results import gather


def control(scores):
    return Control(games=[{"test_seed": 1, "episode": n, "score": one} for n, one in enumerate(scores)])


@pytest.fixture
def controls(played):
    """Of a variant that scores 10 against a baseline's 0. `networks` has a row of scores for each seed."""

    def make(rules, networks):
        runs = [played("baseline", seed, np.zeros(30)) for seed in range(len(networks))]
        for seed, own in enumerate(networks):
            both = {RULES_ALONE: control(rules), NETWORK_ALONE: control(own)}
            runs.append(played("taught", seed, np.full(30, 10), {"controls": both}))
        results = gather(Evaluation(None, runs), {})
        values = {one.name: seed_values(one, "score") for one in results.variants}
        return Controls(results, compare(values, pair_up(results.variants, None), "score", "higher"))

    return make


def test_the_rules_episodes_count_once_however_many_runs_played_them(controls):
    rules = [0, 4] * 15
    found = controls(rules, [[8] * 30] * 5)
    low, high = stats.ttest_1samp(rules, 0).confidence_interval()
    assert found.table.rows[1][1:] == [RULES_ALONE, 2, pytest.approx(low), pytest.approx(high), "", 30]
    assert "rules alone 20% (12% to 28%), network alone 80% (80% to 80%)." in found.table.note


@pytest.mark.parametrize(("seeds", "episodes", "words"), [(4, 30, ""), (5, 5, "rest on 5 distinct episodes")])
def test_no_share_is_given_of_a_gain_or_a_control_that_cannot_be_told(controls, seeds, episodes, words):
    found = controls([2] * episodes, [[8] * episodes] * seeds)
    assert words in found.table.note and "Shares" not in found.table.note + found.lines[0]
    assert np.isnan(found.table.rows[2][3]) == bool(words)


def test_the_networks_interval_covers_the_luck_of_runs_and_of_episodes(controls):
    random, covered = np.random.default_rng(0), []
    for _ in range(100):
        networks = random.normal(size=(3, 1)) + 3 * random.normal(size=20) + random.normal(size=(3, 20))
        low, high = controls([0] * 20, networks).table.rows[2][3:5]
        covered.append(low < 0 < high)
    assert np.mean(covered) >= 0.93


@pytest.mark.usefixtures("undrawn")
def test_a_stored_run_that_does_not_record_its_masks_is_known_by_its_plugins(played, stored):
    plugins = {"plugins": ["objects", "masking"]}
    facts = {
        "baseline": {"settings": {"plugins": ["objects"]}},
        "taught": {"settings": plugins},
        "bare": {"settings": plugins | {"without": ["masking"]}},
        "no rules": {"settings": plugins, "masked": False},
    }
    folder = tidqn.report(stored([played(name, 1, 0, own) for name, own in facts.items()]), progress=False)
    assert "Action masks were on for 'taught', so" in (folder / "report.md").read_text()
