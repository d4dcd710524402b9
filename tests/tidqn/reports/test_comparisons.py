import numpy as np
import pytest

from tidqn.evaluation.results import Evaluation
from tidqn.reports import comparisons, statistics
from tidqn.reports.comparisons import HELPED, HURT, NO_DIFFERENCE, UNDECIDED, compare, estimate, pair_up
from tidqn.reports.headline import verdict_sentence
from tidqn.reports.results import gather

nan = np.nan


def results_of(runs, baseline=None):
    return gather(Evaluation(None, runs, baseline=baseline), {})


def pairs_of(runs, baseline=None):
    return [(a.name, b.name) for a, b in pair_up(results_of(runs, baseline).variants, baseline)]


@pytest.fixture
def judge(played):
    """Compares variants, each given as one score for each training seed."""

    def run(better="higher", **scores):
        runs = [played(name, seed, score) for name in scores for seed, score in enumerate(scores[name])]
        results = results_of(runs)
        values = {one.name: comparisons.seed_values(one, "score") for one in results.variants}
        found = compare(values, pair_up(results.variants, None), "score", better)
        estimates = {name: estimate(own) for name, own in values.items()}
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


def test_the_four_verdicts(judge):
    five = np.arange(5)
    found = judge(baseline=five + 10, good=five + 30, bad=five, unclear=five * 6, thin=[90, 91])
    assert [verdict for verdict, _ in found] == [HELPED, HURT, NO_DIFFERENCE, UNDECIDED]
    assert "32.00 against 12.00 for baseline: a difference of 20.00" in found[0][1]
    assert judge("lower", baseline=five + 10, quick=five)[0][0] == HELPED


@pytest.mark.parametrize(
    ("baseline", "taught", "verdict", "words"),
    [
        ([0] * 4, [1] * 4, UNDECIDED, "0.000 for baseline."),
        ([0] * 5, [1] * 5, HELPED, "p = 0.0079"),
        ([99, 100, 101] * 3, [103, 110, 190], UNDECIDED, "100.0 for baseline."),
        ([99, 100, 101] * 3, [102, 103, 104, 110, 190], NO_DIFFERENCE, "p = 0.54"),
        ([1.1, 2, 3, 4, 4.5, 5, 5.5, 5.8, 5.9, 5.95], [6] * 10, HELPED, "p = 0.023"),
        ([500] * 50, [500] * 50, NO_DIFFERENCE, "p = 1)"),
        ([[0.1] * 3] * 6, [[0.1] * 7] * 9, NO_DIFFERENCE, "difference of 0.000 "),
        ([[0] * 500, [1] * 500], [[900] * 500, [901] * 500], UNDECIDED, "900.5 against 0.5"),
        ([0.0011] * 5, [0.0014] * 5, HELPED, "0.00140 against 0.00110"),
        ([5000.01] * 5, [5000.04] * 5, HELPED, "5,000.040 against 5,000.010"),
    ],
)
def test_few_tied_constant_and_small_scores(judge, baseline, taught, verdict, words):
    [(found, sentence)] = judge(baseline=baseline, taught=taught)
    assert (found, words in sentence) == (verdict, True), sentence


def test_trying_more_variants_raises_the_bar(judge):
    alone = {"baseline": [1, 2, 3, 4, 5], "taught": [6, 7, 8, 9, 10]}
    assert judge(**alone)[0][0] == HELPED
    assert judge(**alone, **dict.fromkeys("abcdef", alone["taught"]))[0][0] == UNDECIDED


def test_no_verdict_rests_on_fewer_seeds_than_the_page_asks_for(judge):
    many = {name: np.arange(12) + 100 for name in "abcdef"}
    found = judge(baseline=np.arange(12), five=np.arange(5) + 100, **many)
    assert statistics.seeds_needed(7) == 6
    assert [verdict for verdict, _ in found] == [UNDECIDED, *[HELPED] * 6]


def test_an_interval_clear_of_zero_with_no_verdict_is_explained(judge):
    [(verdict, sentence)] = judge(baseline=[1] * 30 + [2] * 2 + [3] * 2, taught=[1.5] * 5)
    assert (verdict, "leaves out zero, but p is not below 0.05" in sentence) == (NO_DIFFERENCE, True), (
        sentence
    )


@pytest.mark.parametrize("seeds", [5, 10])
@pytest.mark.parametrize(
    "draw",
    [
        lambda random, size: random.normal(size=size),
        lambda random, size: random.lognormal(size=size),
        lambda random, size: random.integers(2, size=size),
        lambda random, size: np.full(size, 0.1),
    ],
    ids=["normal", "skewed", "two-valued", "constant"],
)
def test_teaching_that_does_nothing_seldom_helps(monkeypatch, draw, seeds):
    monkeypatch.setattr(statistics, "RESAMPLES", 252)
    trials = draw(np.random.default_rng(0), (120, 2, seeds))
    assert np.mean([comparisons.judge([tuple(trial)])[0].verdict == HELPED for trial in trials]) < 0.05


@pytest.mark.parametrize(("seeds", "others"), [(3, 10), (4, 4), (5, 10)])
def test_a_wider_spread_alone_seldom_gets_a_verdict(monkeypatch, seeds, others):
    monkeypatch.setattr(statistics, "RESAMPLES", 252)
    random = np.random.default_rng(0)
    trials = zip(random.normal(0, 30, (400, seeds)), random.normal(size=(400, others)), strict=True)
    assert np.mean([comparisons.judge([trial])[0].verdict in (HELPED, HURT) for trial in trials]) < 0.05


def test_the_baseline_is_the_named_one_or_else_the_first(played):
    a, b, baseline = (played(name, 1, 0) for name in ("a", "b", "baseline"))
    assert pairs_of([a, baseline]) == [("a", "baseline")]
    assert pairs_of([a, b]) == [("b", "a")]
    assert pairs_of([a, baseline, b], "b") == [("a", "b"), ("baseline", "b")]


@pytest.mark.parametrize("spelt", ["Baseline", "BASELINE"])
def test_the_baseline_is_found_in_any_letter_case(played, spelt):
    runs = [played(name, 1, 0) for name in ("a", spelt)]
    assert pairs_of(runs) == [("a", spelt)]
    assert pairs_of(runs[::-1], "A") == [(spelt, "a")]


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
