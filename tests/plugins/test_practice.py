import csv
import random
import tracemalloc

import gymnasium
import numpy as np
import pytest
from gymnasium.wrappers import TransformObservation

import tidqn
from tidqn import UserError, configure
from tidqn.files import archive
from tidqn.plugins import practice
from tidqn.plugins.seaquest.ram import DIVERS_HELD, OXYGEN
from tidqn.runs.practice import practice_environments
from tidqn.teaching.pipeline import Pipeline

DOWN, NOOP = 5, 0


def started(**settings):
    config = configure(plugins=["practice"], envs=1, sticky_actions=0, **settings)
    pipeline = Pipeline(config, 1, training=True)
    envs = practice_environments(pipeline.chain, config, pipeline.tracker)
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


def test_of_tasks_with_no_done_only_rare_ones_are_practised(tmp_path):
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


@pytest.mark.usefixtures("undrawn")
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
        ({"env": "CartPole-v1", "graph": {"tasks": {"only": {}}}}, "needs a task that has 'needs'"),
        ({"practice": {"tasks": ["secnd"]}}, "Did you mean 'second'"),
        ({"practice": {"tasks": ["first"]}}, "always eligible"),
        ({"practice": {"tasks": ["second"]}}, "needs the task 'first'"),
        ({}, "needs a task that needs a condition"),
    ],
)
def test_what_cannot_be_practised_is_refused(tmp_path, settings, message):
    (tmp_path / "my.yaml").write_text("tasks: {first: {done: reward > 0}, second: {needs: [first]}}")
    with pytest.raises(UserError, match=message):
        settings = {"graph": tmp_path / "my.yaml", "plugins": ["practice"]} | settings
        tidqn.train(configure(**settings), tmp_path / "run")
    assert not (tmp_path / "run").exists()


HALFWAY = {"tasks": {"key": {"done": "steps == 20"}, "door": {"needs": "key", "done": "terminated"}}}


class Hall(gymnasium.Env):
    """Takes 22 steps, whatever is played. The last pays what `roll` gives."""

    observation_space = gymnasium.spaces.Discrete(23)
    action_space = gymnasium.spaces.Discrete(2)
    cell = 0

    def __init__(self, roll=float, data=None):
        self.roll, self.data = roll, data

    def reset(self, *, seed=None, options=None):
        self.cell = 0
        return 0, {}

    def step(self, action):
        self.cell += 1
        return self.cell, self.roll() if self.cell == 22 else 0.0, self.cell == 22, False, {}


def practised(env, episodes, share=1):
    """The observations and the last reward of each episode."""
    env, found = tidqn.wrap(env, HALFWAY, plugins="practice", practice={"share": share}), []
    for _ in range(episodes):
        seen, over = [env.reset()[0]], False
        while not over:
            observation, reward, over, _, _ = env.step(0)
            seen.append(observation)
        found.append((seen, reward))
    return found


@pytest.mark.parametrize("watcher", [lambda env: lambda _: env.cell, lambda env: lambda _, e=env: e.cell])
def test_a_wrappers_function_reads_the_copy_and_not_the_original(watcher):
    hall = Hall()
    episodes = practised(TransformObservation(hall, watcher(hall), None), 3)
    assert [seen for seen, _ in episodes] == [list(range(23)), [20, 21, 22], [20, 21, 22]]


GLOBAL_HALL = Hall()


def test_a_function_that_reads_a_global_environment_is_refused():
    with pytest.raises(UserError, match="reads the global environment 'GLOBAL_HALL'"):
        practised(TransformObservation(GLOBAL_HALL, lambda _: GLOBAL_HALL.cell // 21, None), 1)


@pytest.mark.parametrize("generator", [np.random.default_rng, np.random.RandomState, random.Random])
def test_each_practice_episode_has_new_luck_which_the_seed_repeats(generator):
    first, again = ([reward for _, reward in practised(Hall(generator(0).random), 8)] for _ in range(2))
    assert len(set(first)) == 8
    assert first == again


def test_kept_states_are_bounded_in_bytes(monkeypatch):
    monkeypatch.setattr(practice, "MOST_BYTES", 3_500_000)
    hall = Hall(data=np.ones(1_000_000, np.uint8))
    tracemalloc.start()
    episodes = practised(hall, 40, share=0.25)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 20 < sum(seen[0] == 0 for seen, _ in episodes) < 40
    assert peak < 12_000_000


def test_a_state_too_large_to_keep_is_named(monkeypatch):
    monkeypatch.setattr(practice, "MOST_BYTES", 1000)
    with pytest.warns(UserWarning, match="'door' is not practised"):
        assert [seen[0] for seen, _ in practised(Hall(data=np.ones(1000)), 2)] == [0, 0]


def test_a_task_is_practised_until_it_is_mastered(monkeypatch):
    monkeypatch.setattr(practice, "MASTERED", 3)
    assert [seen[0] for seen, _ in practised(Hall(), 5)] == [0, 20, 20, 0, 0]
