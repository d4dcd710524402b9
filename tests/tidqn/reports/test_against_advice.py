import json

import numpy as np
import pytest
from scipy import stats

import tidqn
from tidqn.evaluation.protocol import Protocol
from tidqn.evaluation.results import ADVICE_ALONE, Conditions, Control, Evaluation
from tidqn.reports.advice import BETTER, UNDECIDED, WORSE, against_advice
from tidqn.reports.results import gather

TRAINED = {"training": (100, 700.0), "horizon": 500, "settings": {"env_options": {}}}


@pytest.fixture
def advised(played):
    def make(scores, advice, **facts):
        games = [{"test_seed": 1, "episode": n, "score": one} for n, one in enumerate(advice)]
        record = {"controls": {ADVICE_ALONE: Control(games=games)}, **facts}
        return [played("taught", seed, own, record) for seed, own in enumerate(scores)]

    return make


def judged(runs, **protocol):
    conditions = Conditions(env="Shelf-v0", protocol=Protocol(sticky_actions=None, **protocol))
    [found] = against_advice(gather(Evaluation(None, runs), {}).variants, conditions)
    return found


def test_pairing_finds_a_gain_that_the_episodes_luck_hides_and_one_run_speaks_only_of_itself(advised):
    random = np.random.default_rng(0)
    advice = 100 * random.normal(size=30)
    scores = advice + 2 + random.normal(size=30)
    found = judged(advised([scores], advice))
    assert (found.low, found.high) == pytest.approx(
        stats.ttest_rel(scores, advice).confidence_interval(0.975)
    )
    assert str(found).startswith("This run of 'taught' beat its advice") and "takes 5 training" in str(found)
    assert str(judged(advised([scores] * 5, advice))).startswith("'taught' beat its advice")
    assert judged(advised([scores[:19]], advice)).verdict == UNDECIDED


@pytest.mark.parametrize("seeds", [1, 5])
@pytest.mark.parametrize("kind", ["normal", "skewed", "all or nothing"])
def test_an_agent_as_good_as_its_advice_seldom_gets_a_verdict(advised, kind, seeds):
    random = np.random.default_rng(seeds)
    draw = {
        "normal": lambda *shape: random.normal(size=shape),
        "skewed": lambda *shape: random.exponential(size=shape) - 1,
        "all or nothing": lambda *shape: (random.random(shape) < 0.8) - 0.8,
    }[kind]
    # Where whole seeds are all or nothing, five can all miss the failure, and no test can tell.
    luck = random.normal(size=(200, seeds, 1)) if kind == "all or nothing" else draw(200, seeds, 1)
    trials = [advised(draw(seeds, 30) + own * (seeds > 1), draw(30)) for own in luck]
    assert np.mean([judged(runs).verdict in (BETTER, WORSE) for runs in trials]) <= 0.05


def test_training_is_costed_only_where_the_test_is_like_it(advised):
    runs = advised([[12] * 30], [9, 11] * 15, **TRAINED)
    cost = judged(runs, max_steps=500).training
    assert (cost.advice_score, cost.cost) == (1000, 300) and cost.low < 300 < cost.high
    assert (
        judged(runs, max_steps=50).training is judged(runs, max_steps=500, random_starts=9).training is None
    )


@pytest.mark.usefixtures("undrawn")
def test_it_merges_with_an_evaluation_that_knows_no_advice(advised, played, stored, tmp_path):
    folders = [stored([played("baseline", 0, [3] * 30)]), stored(advised([[12] * 30], [9, 11] * 15))]
    summary = json.loads((tidqn.report(folders, tmp_path, progress=False) / "summary.json").read_text())
    assert [(one["variant"], one["difference"]) for one in summary["against_advice"]] == [("taught", 2)]
