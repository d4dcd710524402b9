import csv

import numpy as np
import pytest

import tidqn
from tidqn import UserError, configure
from tidqn.files import archive
from tidqn.plugins.seaquest.ram import DIVERS_HELD, OXYGEN
from tidqn.runs.practice import practice_environments
from tidqn.teaching.pipeline import Pipeline

DOWN, NOOP = 5, 0


def started(**settings):
    config = configure(plugins=["practice"], envs=1, sticky_actions=0, **settings)
    pipeline = Pipeline(config, 1, training=True)
    envs = practice_environments(pipeline.chain, config)
    pipeline.process(envs.reset([0]), np.zeros(1, int))
    return pipeline, envs


def play(pipeline, envs, actions, restart=False):
    for action in actions:
        envs.send(np.array([action]), np.array([restart]))
        percept = pipeline.process(envs.recv(), np.array([action]))
        pipeline.chain.call("keep_starts", moment=percept.moment, save=envs.save)
    return percept


def load_six_divers(pipeline, envs, then=40):
    """Just under the surface, where nothing swims."""
    play(pipeline, envs, [NOOP] * 40 + [DOWN] * 3)
    envs.members[0].ale.setRAM(DIVERS_HELD, 6)
    play(pipeline, envs, [NOOP] * then)


def pool_sizes(pipeline):
    return [len(pool) for pool in pipeline.chain.get_state()["practice"]["starts"]]


def test_the_share_of_games_begins_with_six_divers_and_no_false_event():
    pipeline, envs = started(practice={"share": 0.5, "tasks": ["surface_with_six"]})
    load_six_divers(pipeline, envs)
    practised = []
    for _ in range(30):
        practised.append(bool(play(pipeline, envs, [NOOP], restart=True).moment.facts["practice"][0]))
        percepts = [play(pipeline, envs, [NOOP]) for _ in range(4)]
        assert percepts[-1].moment.facts["divers"][0] == 6 * practised[-1]
        assert not any(
            percept.moment.facts[event][0] for percept in percepts for event in ("pickup", "death")
        )
    assert 8 <= sum(practised) <= 22
    assert pool_sizes(pipeline) == [1]


def test_a_state_that_a_death_follows_is_not_kept():
    pipeline, envs = started(practice={"tasks": ["surface_with_six"]})
    load_six_divers(pipeline, envs, then=5)
    envs.members[0].ale.setRAM(OXYGEN, 1)
    assert play(pipeline, envs, [NOOP] * 45).moment.step.info["lives"][0] == 3
    assert pool_sizes(pipeline) == [0]


def test_by_default_only_rare_tasks_are_practised(tmp_path):
    graph = "tasks:\n  common: {needs: [steps % 4 > 0]}\n  rare: {needs: [steps % 25 == 24]}\n  always: {}"
    (tmp_path / "my.yaml").write_text(graph)
    pipeline, envs = started(graph=tmp_path / "my.yaml")
    play(pipeline, envs, [NOOP] * 85)
    assert pool_sizes(pipeline) == [0, 2]


def test_saved_starts_survive_a_checkpoint(tmp_path):
    settings = {"practice": {"share": 1, "tasks": ["surface_with_six"]}}
    pipeline, envs = started(**settings)
    load_six_divers(pipeline, envs)
    archive.save(tmp_path / "state.npz", pipeline.chain.get_state())
    pipeline, envs = started(**settings)
    pipeline.chain.set_state(archive.load(tmp_path / "state.npz"))
    play(pipeline, envs, [NOOP], restart=True)
    assert envs.members[0].ale.getRAM()[DIVERS_HELD] == 6


def test_training_practises_and_evaluation_does_not(tmp_path):
    (tmp_path / "my.yaml").write_text("tasks: {dive: {needs: [oxygen > 0.9]}}")
    small = {"envs": 1, "steps": 210, "max_episode_steps": 70, "hidden": [8], "replay_size": 500}
    config = configure(
        graph=tmp_path / "my.yaml", plugins=["practice"], practice={"share": 1, "tasks": ["dive"]}, **small
    )
    run = tidqn.train(config, tmp_path / "run", progress=False)
    with (run / "episodes.csv").open() as file:
        assert [row["practice"] for row in csv.DictReader(file)] == ["0", "1", "1"]

    openings, process = [], Pipeline.process

    def spy(pipeline, step, action):
        percept = process(pipeline, step, action)
        openings.extend(percept.moment.facts["oxygen"][step.first])
        return percept

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Pipeline, "process", spy)
        tidqn.evaluate(
            run, tmp_path / "out", test_seeds=1, episodes=2, max_steps=5, workers=1, progress=False
        )
    assert max(openings) < 0.1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"env": "CartPole-v1"}, "needs a task that has both 'needs' and 'done'"),
        ({"practice": {"tasks": ["secnd"]}}, "Did you mean 'second'"),
        ({"practice": {"tasks": ["first"]}}, "always eligible"),
        ({"practice": {"tasks": ["second"]}}, "needs the task 'first'"),
        ({}, "needs a task that needs a condition"),
    ],
)
def test_what_cannot_be_practised_is_refused(tmp_path, settings, message):
    (tmp_path / "my.yaml").write_text("tasks: {first: {done: reward > 0}, second: {needs: [first]}}")
    with pytest.raises(UserError, match=message):
        tidqn.train(configure(graph=tmp_path / "my.yaml", plugins=["practice"], **settings), tmp_path / "run")
    assert not (tmp_path / "run").exists()
