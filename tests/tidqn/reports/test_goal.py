import json

import pytest

import tidqn
from tidqn.evaluation import storage
from tidqn.evaluation.results import Evaluation
from tidqn.reports.comparisons import HELPED, HURT, NO_DIFFERENCE, pair_up
from tidqn.reports.goal import Goal, steps_to_goal
from tidqn.reports.results import gather

NEVER = 10**9


@pytest.fixture
def run(played):
    """Is tested every 100 steps, `late` after each is due, and scores 1 from step `first` on."""

    def make(name, seed, first, steps=500, late=0, every=100, **facts):
        tests = [(min(due + late, steps), float(due >= first)) for due in range(every, steps + 1, every)]
        return played(
            name, seed, 0, {"steps": steps, "settings": {"eval_every": every}, "tests": tests} | facts
        )

    return make


def goal_of(runs):
    variants = gather(Evaluation(None, runs), {}).variants
    return Goal(1, variants, pair_up(variants, None))


@pytest.mark.parametrize(
    ("goal", "expected"), [(-5, (100, True)), (7, (200, True)), (7.5, (350, True)), (9, (350, False))]
)
def test_the_first_test_at_the_goal_counts_and_else_the_last(played, goal, expected):
    tests = [(103, -5), (208, 7), (301, 2), (350, 8)]
    record = played("a", 1, 0, {"steps": 350, "settings": {"eval_every": 100}, "tests": tests}).run
    assert steps_to_goal(record, goal) == expected


def test_a_transfer_counts_on_from_its_base_run_which_censors_nobody(run):
    moved = {"base_steps": 500, "settings": {"init_from": "origin", "eval_every": 100}}
    goal = goal_of([run("baseline", 1, 200, **moved), run("base", 0, NEVER, source="origin")])
    assert (goal.runs, goal.estimates["baseline"].iqm) == ({"baseline": {1: (700, True)}}, 700)


def test_runs_that_never_get_there_are_censored_and_not_dropped(run):
    # Without its failures, the baseline's one lucky seed would beat every taught one.
    firsts = {"baseline": [100, *[NEVER] * 5], "taught": [200, 200, 200, 300, 200, 200]}
    goal = goal_of([run(name, seed, first) for name in firsts for seed, first in enumerate(firsts[name])])
    [found] = goal.comparisons
    # Trimmed, four times 500 against four times 200. Each taught seed beats five of the six.
    assert (found.difference, found.probability_of_improvement) == (-300, pytest.approx(5 / 6))
    assert goal.lines[0] == (
        "baseline reached a test score of 1 on 1 of 6 seeds. Its interquartile mean is at least 500 steps."
    )


@pytest.mark.parametrize(
    ("baseline", "taught", "verdict", "p"),
    [
        ({"first": NEVER}, {"first": 200}, HELPED, 2 / 252),
        ({"first": 200}, {"first": NEVER}, HURT, 2 / 252),
        ({"first": 200, "late": 9}, {"first": 200, "late": 1}, NO_DIFFERENCE, 1),
        ({"first": NEVER}, {"first": NEVER, "steps": 200}, NO_DIFFERENCE, 1),
        ({"first": 400}, {"first": NEVER, "steps": 200}, NO_DIFFERENCE, 1),
    ],
    ids=["faster", "slower", "late tests", "a shorter budget", "reached past the other's budget"],
)
def test_verdicts_on_five_seeds(run, baseline, taught, verdict, p):
    sides = {"baseline": baseline, "taught": taught}
    [found] = goal_of([run(name, seed, **sides[name]) for name in sides for seed in range(5)]).comparisons
    assert (found.verdict, found.p_value) == (verdict, pytest.approx(p))


def test_untested_runs_and_unequal_tests_are_named(run, played):
    goal = goal_of([run("baseline", 1, 100), run("often", 1, 50, every=50), played("untested", 1, 0)])
    assert [one.variant for one in goal.comparisons] == ["often"]
    untested, unequal = goal.warnings
    assert "'untested'" in untested and "differ in eval_every" in unequal


@pytest.mark.usefixtures("undrawn")
def test_a_report_shows_each_seed_and_remembers_its_goal(run, stored, command):
    folder = stored([run("baseline", 1, NEVER), run("taught", 1, 300)])
    said = command("report", folder, "--goal", "0.5").stdout
    assert "is 300 steps. Against baseline: too few seeds to tell." in said
    assert (folder / "tables" / "steps-to-goal.csv").read_text().splitlines()[1:] == [
        "baseline,1,500,no",
        "taught,1,300,yes",
    ]
    found = json.loads((folder / "summary.json").read_text())["steps_to_goal"]
    assert (found["runs"]["taught"], found["comparisons"][0]["difference"]) == ({"1": [300, True]}, -200)
    assert "censored at 500 steps" in (folder / "report.md").read_text()
    assert storage.load(folder).goal == 0.5


@pytest.mark.parametrize(("goal", "cause"), [(1, "needs tests during training"), (float("nan"), "be nan")])
def test_a_goal_that_cannot_be_measured_is_refused(played, stored, goal, cause):
    with pytest.raises(tidqn.UserError, match=cause):
        tidqn.report(stored([played("a", 1, 0)]), goal=goal)
