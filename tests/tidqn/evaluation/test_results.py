import pytest

from tidqn import UserError
from tidqn.evaluation.results import RunRecord, name_variants, without_machine_paths


def run(seed, steps=100, source="", **settings):
    settings = {"seed": seed, "gamma": 0.99, "epsilon_steps": steps} | settings
    return RunRecord(variant="taught", train_seed=seed, steps=steps, source=source, settings=settings)


def names(*runs):
    return [one.variant for one in name_variants(runs)]


def test_runs_that_differ_only_in_seed_and_machine_are_one_variant():
    here, there = run(1, threads=1, plugins=["/a/mine.py"]), run(2, threads=8, plugins=["/b/mine.py"])
    assert names(here, there) == ["taught", "taught"]


def test_runs_of_one_name_that_were_trained_differently_are_never_pooled():
    assert names(run(1), run(2, gamma=0.9)) == ["taught (gamma=0.99)", "taught (gamma=0.9)"]
    assert names(run(1), run(2, steps=50)) == ["taught (steps=100)", "taught (steps=50)"]
    assert len(set(names(run(1, graph_digest="a"), run(2, graph_digest="b")))) == 2


def test_tests_during_training_part_runs_only_where_they_choose_the_weights():
    assert names(run(1, eval_every=10), run(2, eval_episodes=3, numba_update=True)) == ["taught"] * 2
    for picked in ({"checkpoint": "best"}, {"stop_at_score": 0}):
        assert len(set(names(run(1, eval_every=10, **picked), run(2, eval_every=20, **picked)))) == 2
    assert run(1, eval_every=10).identity["eval_every"] == 10, "A stored run would get another digest."


def test_one_training_seed_cannot_count_as_two():
    with pytest.raises(UserError, match="a and b are both 'taught' with training seed 1"):
        name_variants([run(1, source="a"), run(2), run(1, source="b")])


def test_a_record_tells_nothing_of_the_machines_folders():
    base = run(0, source="/home/me/runs/base")
    moved = run(1, source="/home/me/runs/x/1", init_from="/home/me/runs/base", graph="/home/me/car.yaml")
    found = without_machine_paths([base, moved, run(2, source="../typed")])
    assert [one.source for one in found] == ["base", "x/1", "../typed"]
    assert (found[1].settings["init_from"], found[1].settings["graph"]) == ("base", "car.yaml")
