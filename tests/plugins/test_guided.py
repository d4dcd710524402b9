"""The means of the variant `guided`, each alone and all together."""

import copy
import csv
import warnings
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from hypothesis import given, strategies as st

import tidqn
from tidqn import UserError, configure
from tidqn.dqn.exploration import explore
from tidqn.envs.catalogue import make_batch
from tidqn.files import archive
from tidqn.runs.practice import practice_environments
from tidqn.teaching.pipeline import Pipeline

EXAMPLES = Path(__file__).parents[2] / "examples"
THERE_AND_BACK = {"tasks": {"fetch": {"done": "obs == 11"}, "bring": {"needs": "fetch", "done": "obs == 0"}}}
BRANCHING = {
    "tasks": {
        "wood": {"done": "action == 1", "times": 2},
        "stone": {"done": "action == 2"},
        "ore": {"done": "action == 3"},
        "iron": {"needs": "ore", "done": "action == 4"},
        "axe": {"needs": ["wood", "stone or iron"], "done": "action == 5"},
    }
}


class Line(gymnasium.Env):
    """Twelve cells. Action 1 goes right, action 0 left, and any other to cell 1. Only a return trip pays."""

    observation_space = gymnasium.spaces.Discrete(12)
    action_space = gymnasium.spaces.Discrete(6)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell, self.fetched = 1, False
        return self.cell, {"luck": self.np_random.random()}

    def step(self, action):
        self.cell = min(max(self.cell + 2 * action - 1, 0), 11) if action < 2 else 1
        self.fetched |= self.cell == 11
        won = bool(self.fetched and self.cell == 0)
        return self.cell, float(won), won, False, {"luck": self.np_random.random()}


class Forgetful(Line):
    """A copy of it loses its place."""

    def __getstate__(self):
        return vars(self) | {"cell": 5, "fetched": False}


gymnasium.register("Line-v0", Line, max_episode_steps=100)


def milestones(actions, graph=BRANCHING):
    env = tidqn.wrap(Line(), graph, plugins="milestones")
    env.reset(seed=0)
    return [env.step(action)[4]["shaping"]["milestones"] for action in actions]


def test_milestones_pay_for_what_shortens_the_cheapest_way():
    assert milestones([1, 0, 1, 2, 5]) == [1, 0, 1, 1, 1]
    assert milestones([5, 3, 4, 2, 1, 0, 1, 0, 1, 5]) == [0, 0, 1, 0, 1, 0, 1, 0, 0, 1]


def test_a_task_that_is_only_ever_unwanted_is_no_milestone():
    graph = {
        "tasks": {"alarm": {"done": "action == 2"}, "rob": {"needs": "not alarm", "done": "action == 3"}}
    }
    assert milestones([3, 2], graph) == [1, 0]


@given(st.lists(st.integers(0, 5), max_size=60))
def test_no_way_of_playing_earns_more_than_the_graph_holds(actions):
    paid = milestones([*actions, 0, 1, 0, 1, 2, 5])
    assert sum(paid) == 4 and min(paid) == 0


def test_the_stage_is_an_input_through_wrap():
    env = tidqn.wrap(Line(), BRANCHING, plugins="completion", completion={"stage": True})
    env.reset(seed=0)
    *_, seen = (env.step(action)[0] for action in (1, 3))
    assert seen["completion"].tolist() == [0.5, 0, 1, 0, 0] and seen in env.observation_space


def wander(pipeline, steps, seed=0):
    """Random play among the actions that plugins would explore. Returns the episodes that were won."""
    config, random, wins = pipeline.config, np.random.default_rng(seed), 0
    envs, action = make_batch(config.env, config.settings, pipeline.size), np.zeros(pipeline.size, int)
    step = envs.reset(range(pipeline.size))
    for _ in range(steps):
        percept = pipeline.process(step, action)
        focus = pipeline.focus(percept)
        assert (focus <= percept.allowed).all() and focus.any(axis=1).all()
        action = explore(action, focus, 1.0, random.random((pipeline.size, 2)))
        envs.send(action, percept.stopped)
        step = envs.recv()
        wins += int(step.reward.sum())
    envs.close()
    return wins


def line(plugins, **settings):
    return Pipeline(configure(env="Line-v0", plugins=plugins, envs=4, **settings), 4, training=True)


def test_novelty_finds_what_random_play_does_not_even_with_no_graph():
    assert wander(line([]), 400) == 0
    assert wander(line("novelty"), 400) > 0


def test_novelty_keeps_to_the_mask():
    graph = {"tasks": {"walk": {"forbid": [2, 3, 4]}}}
    assert wander(line("novelty,masking", graph=graph), 400) > 0


def test_novelty_fades_once_a_stage_has_often_been_left():
    def share_narrowed(fade_exits):
        settings = {"share": 1, "bout": 1, "fade_exits": fade_exits}
        config = configure(env="Corridor-v0", plugins="novelty", novelty=settings)
        pipeline, no = Pipeline(config, 64, training=True), np.zeros(64, bool)
        for _ in range(10):
            opening = tidqn.Step(np.zeros(64, int), np.zeros(64), no, no, ~no)
            focus = pipeline.focus(pipeline.process(opening, np.zeros(64, int)))
            won = tidqn.Step(np.ones(64, int), np.ones(64), ~no, no, no)
            pipeline.focus(pipeline.process(won, np.ones(64, int)))
        return (~focus.all(axis=1)).mean()

    assert share_narrowed(20) < 0.2 and share_narrowed(1e9) > 0.9


@pytest.mark.parametrize("cells", [5, 1000])
def test_noveltys_map_survives_a_checkpoint(tmp_path, cells):
    first, second = (line("novelty", graph=THERE_AND_BACK, novelty={"cells": cells}) for _ in range(2))
    wander(first, 60)
    archive.save(tmp_path / "state.npz", first.chain.get_state())
    second.chain.set_state(archive.load(tmp_path / "state.npz"))
    assert 4 <= len(second.chain.get_state()["novelty"]["map"]["keys"]) < cells
    for pipeline in (first, second):
        wander(pipeline, 1)
    np.testing.assert_equal(*(one.chain.get_state()["novelty"]["map"]["tries"] for one in (first, second)))


def test_a_practice_episode_begins_in_the_stage_where_it_was_saved():
    config = configure(env="Line-v0", graph=THERE_AND_BACK, plugins="practice", practice={"share": 1}, envs=1)
    pipeline = Pipeline(config, 1, training=True)
    envs = practice_environments(pipeline.chain, config, pipeline.tracker)
    pipeline.process(envs.reset([0]), np.zeros(1, int))

    def play(action, restart=False):
        envs.send(np.array([action]), np.array([restart]))
        moment = pipeline.process(envs.recv(), np.array([action])).moment
        pipeline.chain.call("keep_starts", moment=moment, save=envs.save)
        return moment

    for action in [1] * 10 + [0] * 3:
        play(action)
    luck = set()
    for _ in range(3):
        opening = play(0, restart=True)
        assert opening.step.first[0] and opening.step.observation[0] == 11 and opening.facts["practice"][0]
        assert opening.graph.stage.tolist() == [[1, 0]]
        luck.add(play(2).step.info["luck"][0])
        last = play(0)
        assert last.step.reward[0] == 1 and last.graph.completed.tolist() == [[False, True]]
    assert len(luck) == 3


def test_practice_works_through_wrap_but_never_on_a_seeded_reset():
    env = tidqn.wrap(
        gymnasium.make("Line-v0"), THERE_AND_BACK, plugins="practice,milestones", practice={"share": 1}
    )
    env.reset(seed=0)
    for _ in range(10):
        env.step(1)
    assert env.reset()[0] == 11
    assert [env.step(action)[1] for action in (2, 0)] == [0, 2]
    assert env.reset(seed=1)[0] == 1
    assert [env.step(action)[1] for action in (2, 0)] == [0, 0]
    assert copy.deepcopy(env).step(1)[0] == 1


def test_an_environment_whose_copy_differs_is_not_practised(tmp_path):
    with pytest.warns(UserWarning, match="'practice' is left out.*cannot be copied"):
        assert not configure(env=Forgetful, graph=THERE_AND_BACK, optional_plugins="practice").plugins
    with pytest.raises(UserError, match="cannot be copied"):
        tidqn.train(configure(env=Forgetful, graph=THERE_AND_BACK, plugins="practice"), tmp_path / "run")
    with pytest.raises(UserError, match="cannot be copied: a copy of it goes another way"):
        tidqn.wrap(Forgetful(), THERE_AND_BACK, plugins="practice")


@pytest.mark.parametrize("plugin", ["novelty", "rehearsal"])
def test_wrap_refuses_what_acts_inside_the_learner(plugin):
    with pytest.raises(UserError, match=f"'{plugin}' works inside tidqn's own learner"):
        tidqn.wrap(Line(), THERE_AND_BACK, plugins=plugin)


@pytest.mark.parametrize("plugin", ["milestones", "rehearsal"])
def test_a_graph_with_nothing_to_complete_is_refused_or_named(plugin):
    settings = {"env": "Line-v0", "graph": {"tasks": {"walk": {}}}}
    with pytest.raises(UserError, match="No task of the graph has a 'done'"):
        Pipeline(configure(plugins=plugin, **settings), 1, training=True)
    with pytest.warns(UserWarning, match="is left out") as said:
        assert plugin not in configure(variant="guided", **settings).plugins
    assert any(plugin in str(one.message) for one in said)


def test_guided_and_unguided_differ_only_in_their_teaching():
    taught, plain = (
        configure(env="Line-v0", graph=THERE_AND_BACK, variant=v) for v in ("guided", "unguided")
    )
    assert {"milestones", "novelty", "rehearsal"} < taught.plugins.keys()
    assert taught.plugin_settings["completion"] == plain.plugin_settings["completion"]
    assert (
        taught.settings.model_copy(
            update={"plugins": ("completion",), "variant": "unguided", "fade_hints": None}
        )
        == plain.settings
    )


def test_guided_solves_the_office_across_a_resume(tmp_path, monkeypatch):
    monkeypatch.chdir(EXAMPLES / "office")
    settings = {"env": "office:Office-v0", "graph": "office.yaml", "steps": 5000, "decay_steps": 25_000}
    run = tidqn.train(configure(variant="guided", **settings), tmp_path / "run", progress=False)
    tidqn.resume(run, 25_000, progress=False)
    player = tidqn.load_player(run, epsilon=0)
    env, steps, over = player.make_env(), 0, False
    (observation, info), reward = env.reset(seed=0), 0.0
    while not over and steps < 36:
        observation, reward, over, _, info = env.step(player.act(observation, reward, info))
        steps += 1
    assert reward == 1
    with (run / "episodes.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert {row["reward.milestones"] for row in rows if row["score"] == "1"} == {"3"}


def test_a_long_graphs_milestones_are_not_taken_for_farming(tiny, tmp_path):
    graph = "tasks: {tick: {done: steps % 2 == 1, times: 10}}"
    run = tidqn.train(tiny("MountainCar-v0", graph, plugins="milestones", steps=20), tmp_path / "run")
    _, audit = tidqn.explain_run(run, episodes=1, steps=40)
    assert not [one for one in audit.deviations if one.kind == "farming"]


@pytest.mark.parametrize("settings", [{}, {"observe": "pixels", "plugins": "options"}])
def test_guided_runs_on_atari(tmp_path, settings):
    with warnings.catch_warnings(action="ignore"):
        config = configure(
            variant="guided",
            envs=2,
            steps=60,
            warmup=30,
            batch_size=4,
            hidden=[8],
            replay_size=200,
            **settings,
        )
    run = tidqn.train(config, tmp_path / "run", progress=False)
    assert (
        len(archive.load(max((run / "checkpoints").glob("state-*")))["plugins"]["novelty"]["map"]["keys"]) > 1
    )
