import numpy as np
import pytest

from tidqn import Metric
from tidqn.evaluation.results import Evaluation
from tidqn.reports import statistics
from tidqn.reports.cautions import cautions
from tidqn.reports.comparisons import HELPED, HURT, UNDECIDED, compare, estimate, pair_up
from tidqn.reports.results import gather
from tidqn.reports.sections import verdict_sentence

nan = np.nan


def results_of(runs, baseline=None, **metrics):
    return gather(Evaluation(None, runs, baseline=baseline), metrics)


def pairs_of(runs, baseline=None):
    return [(a.name, b.name) for a, b in pair_up(results_of(runs, baseline).variants, baseline)]


@pytest.fixture
def judge(played):
    """Compares variants, each given as one score for each training seed."""

    def run(better="higher", **scores):
        runs = [played(name, seed, score) for name in scores for seed, score in enumerate(scores[name])]
        results = results_of(runs, score=Metric("Score", better=better))
        found = compare(results, pair_up(results.variants, None), "score")
        estimates = {one.name: estimate(one, "score") for one in results.variants}
        return [(one.verdict, verdict_sentence(one, estimates)) for one in found]

    return run


def test_the_spread_is_over_cells_and_not_over_games(played):
    [variant] = results_of(
        [played("a", 1, [[0, 20], [10, 30]]), played("a", 2, [[30, 30], [0, 120]])]
    ).variants
    assert variant.grid("score", 10).tolist() == [[10, 20], [30, 60]]
    assert variant.spread("score") == pytest.approx((30, (1400 / 3) ** 0.5, 10, 60))
    assert variant.by_seed("score").tolist() == [15, 45]


def test_a_transition_is_a_mean_over_events_and_missing_where_never_reached(played):
    zero = [[0, 0], [0, 0], [0, 0]]
    waits = {"wait_sum": [[90, 30], [0, 0], [0, 10]], "wait_count": [[1, 3], [0, 0], [0, 1]]}
    [variant] = results_of([played("a", 1, zero, never_sum=zero, never_count=zero, **waits)]).variants
    np.testing.assert_equal(variant.grid("wait", 10), [[30, nan, 10]])
    assert (variant.spread("wait").mean, variant.spread("wait").minimum, variant.count("wait")) == (20, 10, 5)
    assert np.isnan(variant.spread("never")).all()


def test_the_three_verdicts(judge):
    found = judge(baseline=[10, 11, 12], good=[30, 31, 32], bad=[0, 1, 2], unclear=[5, 12, 20])
    assert [verdict for verdict, _ in found] == [HELPED, HURT, UNDECIDED]
    assert "31.00 against 11.00 for baseline: a difference of 20.00" in found[0][1]
    assert judge("lower", baseline=[10, 11, 12], quick=[0, 1, 2])[0][0] == HELPED


def test_many_games_do_not_make_up_for_few_seeds(judge):
    [(verdict, sentence)] = judge(baseline=[[0] * 500, [1] * 500], taught=[[900] * 500, [901] * 500])
    assert verdict == UNDECIDED
    assert "at least 3 training seeds" in sentence


def test_an_interval_clear_of_zero_with_no_verdict_is_explained(judge):
    [(verdict, sentence)] = judge(baseline=[1, 2, 3], taught=[4, 10, 40])
    assert verdict == UNDECIDED
    assert "leaves out zero, but the stricter test gives p = 0.2" in sentence


def test_trying_more_variants_raises_the_bar(judge):
    alone = {"baseline": [1, 2, 3], "taught": [4, 5, 6]}
    assert judge(**alone)[0][0] == HELPED
    assert judge(**alone, b=[1, 2, 3], c=[1, 2, 3])[0][0] == UNDECIDED


@pytest.mark.parametrize("seeds", [3, 4, 5, 10])
def test_teaching_that_does_nothing_seldom_gets_a_verdict(judge, monkeypatch, seeds):
    monkeypatch.setattr(statistics, "RESAMPLES", 300)
    draws = np.random.default_rng(0).gamma(4, size=(300, 2, seeds))
    assert np.mean([judge(baseline=a, taught=b)[0][0] != UNDECIDED for a, b in draws]) < 0.07


def test_the_baseline_is_the_named_one_or_else_the_first(played):
    a, b, baseline = (played(name, 1, 0) for name in ("a", "b", "baseline"))
    assert pairs_of([a, baseline]) == [("a", "baseline")]
    assert pairs_of([a, b]) == [("b", "a")]
    assert pairs_of([a, baseline, b], "b") == [("a", "b"), ("baseline", "b")]


def test_in_a_grid_a_variant_meets_the_baseline_with_its_own_settings(played):
    runs = [
        played(f"{name} (gamma={gamma})", 1, 0, {"settings": {"gamma": gamma, "plugins": plugins}})
        for name, plugins in (("baseline", []), ("taught", ["shaping"]))
        for gamma in (0.9, 0.99)
    ]
    assert pairs_of(runs)[1:] == [(f"taught (gamma={g})", f"baseline (gamma={g})") for g in (0.9, 0.99)]


def test_the_run_that_others_started_from_is_not_judged(played):
    moved = {"settings": {"init_from": "origin"}}
    runs = [
        played("baseline", 1, 0, moved),
        played("a", 1, 0, moved),
        played("base", 0, 0, {"source": "origin"}),
    ]
    assert pairs_of(runs) == [("a", "baseline")]


@pytest.mark.parametrize(
    ("facts", "score", "warning"),
    [
        ({"steps": 1_000_000}, 0, "different budgets: 1M against 500k"),
        ({"base_steps": 20_000_000}, 0, "20M + 500k against 500k"),
        ({"settings": {"observe": "pixels"}}, 0, "differ in more than teaching"),
        ({"settings": {"observe": "objects", "steps": 900_000}}, 0, "played at step 500,000 of 900,000"),
        ({}, [0, 0], "did not play the same test seeds and number of games"),
    ],
)
def test_an_unfair_comparison_is_flagged(played, facts, score, warning):
    def warnings(other):
        runs = [played("baseline", 1, 0, {"settings": {"observe": "objects"}}), other]
        results = results_of(runs)
        return " ".join(cautions(Evaluation(None, runs), results, pair_up(results.variants, None)))

    assert warning in warnings(played("taught", 1, score, facts))
    assert warning not in warnings(played("taught", 1, 0))
