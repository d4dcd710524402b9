import numpy as np
import pytest

from tidqn.evaluation.protocol import Protocol
from tidqn.evaluation.results import Conditions, Evaluation
from tidqn.reports.cautions import cautions
from tidqn.reports.comparisons import pair_up
from tidqn.reports.results import gather


def evaluation_of(runs, game=None, **options):
    protocol = Protocol(max_steps=27_000)
    return Evaluation(Conditions(env="E-v0", game=game, env_options=options, protocol=protocol), runs)


def warnings(runs, **options):
    evaluation = evaluation_of(runs, **options)
    results = gather(evaluation, {})
    return cautions(evaluation, results, pair_up(results.variants, None))


@pytest.mark.parametrize(
    ("facts", "score", "warning"),
    [
        ({"steps": 1_000_000}, 0, "another budget than 'baseline': 1M against 500k"),
        ({"base_steps": 20_000_000}, 0, "20M + 500k against 500k"),
        ({"settings": {"observe": "pixels"}}, 0, "in more than teaching: in observe"),
        ({"settings": {"observe": "objects", "steps": 900_000}}, 0, "played at step 500,000 of 900,000"),
        ({}, [0, 0], "did not play the same test seeds and number of episodes"),
    ],
)
def test_an_unfair_comparison_is_flagged_once_for_all_its_variants(played, facts, score, warning):
    baseline = played("baseline", 1, 0, {"settings": {"observe": "objects"}})
    [found] = warnings([baseline, *(played(name, 1, score, facts) for name in "ab")])
    assert found.startswith("'a' and 'b' ")
    assert warning in found
    assert warnings([baseline, played("a", 1, 0)]) == []


@pytest.mark.parametrize("tested", [{}, {"obs_type": "ram"}])
def test_an_agent_that_saw_the_ram_is_named(played, tested):
    runs = [played("a", 1, 0, {"settings": {"env_options": {"obs_type": "ram"}}})]
    assert warnings(runs, **tested) == ["The agent of 'a' saw the emulator's RAM, not the screen."]


def test_a_test_on_other_options_names_them(played):
    options = {"a": {"mode": 1, "wind": True}, "b": {"mode": 2}}
    runs = [played(name, 1, 0, {"settings": {"env_options": given}}) for name, given in options.items()]
    assert warnings(runs, mode=2) == [
        "The agent of 'a' was tested on other env_options than it trained on: mode was 1 in training and 2 "
        "in the test; wind was true in training and the default in the test."
    ]


def test_the_step_limit_is_named_only_if_an_episode_reached_it(played):
    own_end = [played("a", 1, [0, 0], steps=[288, 120], truncated=[1, 0])]
    assert warnings(own_end) == []
    assert gather(evaluation_of(own_end), {}).conditions.endswith("epsilon 0.01; the longest took 288 steps")
    reached = [played("a", 1, [0, 0, 0], steps=[288, 27_000, 27_000], truncated=[1, 1, 0])]
    assert warnings(reached) == [
        "The limit of 27,000 steps truncated some episodes, so their scores depend on it: 1 of 3 for 'a'."
    ]
    assert gather(evaluation_of(reached), {}).conditions.endswith("step limit 27,000")


def test_a_tasks_own_horizon_is_no_cause_for_a_warning(played):
    cut = {"steps": [27_000], "truncated": [1]}
    assert warnings([played("a", 1, 0, {"horizon": 27_000}, **cut)]) == []
    assert "truncated some" in warnings([played("a", 1, 0, {"horizon": 30_000}, **cut)])[0]


def test_a_small_task_may_repeat_an_episode_by_chance(played):
    def repeating(prints, **more):
        return warnings([played("a", 1, np.zeros((len(prints), 1)), fingerprint=np.c_[prints])], **more)

    once = [0, *range(9)]
    assert repeating(once) == []
    assert repeating(once, game="seaquest")[0].endswith("--epsilon and --sticky-actions.")
    assert repeating([0] * 8 + [1, 2])[0].endswith("--epsilon and --random-starts.")


def test_runs_pooled_by_hand_and_names_that_differ_in_case_are_flagged(played):
    runs = [played("a", seed, 0, {"settings": {"gamma": seed}}) for seed in (0, 1)] + [played("A", 1, 0)]
    assert warnings(runs) == [
        "The runs of 'a' differ in more than their seeds: in gamma.",
        "'a' and 'A' differ only in letter case, and are taken as separate variants.",
    ]
