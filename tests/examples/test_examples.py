import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import gymnasium
import numpy as np
import pytest

from tidqn import configure
from tidqn.envs.catalogue import make_single
from tidqn.envs.steps import make_step
from tidqn.teaching.pipeline import Pipeline, opening

EXAMPLES = Path(__file__).parents[2] / "examples"
FREEWAY = EXAMPLES / "freeway"


def play(config, policy, steps):
    """Yields the environment and the agent's percept of it, until the game ends."""
    env, pipeline, action = make_single(config.env, config.settings), Pipeline(config, 1, training=False), 0
    observation, info = env.reset(seed=0)
    result = observation, 0.0, False, False, info
    for number in range(steps):
        step = make_step(config.env.observation_space, [result], np.array([number == 0]))
        percept = pipeline.process(step, np.array([action]))
        yield env, percept
        if result[2] or result[3]:
            return
        action = policy(result[0])
        result = env.step(action)


@pytest.mark.parametrize(
    ("name", "env", "policy"),
    [
        ("mountain-car", "MountainCar-v0", lambda observation: 2 * int(observation[1] > 0)),
        ("acrobot", "Acrobot-v1", lambda observation: 2 * int(observation[5] > 0)),
    ],
)
def test_winning_the_game_completes_every_task(name, env, policy):
    *_, (_, percept) = play(configure(env=env, graph=EXAMPLES / name / "graph.yaml"), policy, 500)
    assert percept.moment.step.terminated[0]
    assert percept.moment.graph.achieved.all()
    assert percept.moment.graph.completed[0, -1]


def test_freeways_tasks_are_done_once_for_each_crossing():
    config = configure(config=FREEWAY / "settings.yaml", plugins=[str(FREEWAY / "tidqn_freeway/freeway.py")])
    moments = [percept.moment for _, percept in play(config, lambda _: 1, 300)]
    scored = [t for t, moment in enumerate(moments) if moment.step.reward[0]]
    cross, _, far_lanes = np.concatenate([moment.graph.completed for moment in moments]).T
    assert len(scored) >= 2
    assert np.flatnonzero(cross).tolist() == np.flatnonzero(far_lanes).tolist() == scored


def test_cartpoles_mask_forbids_pushing_away_from_a_falling_pole():
    config = configure(env="CartPole-v1", graph=EXAMPLES / "cartpole/graph.yaml", plugins=["masking"])
    *_, (_, percept) = play(config, lambda _: 0, 100)
    assert percept.mask.tolist() == [[False, True]]


def test_taxis_graph_agrees_with_the_environment_in_every_state():
    taxi = gymnasium.make("Taxi-v4").unwrapped
    config = configure(env="Taxi-v4", graph=EXAMPLES / "taxi/graph.yaml", plugins=["masking"])
    percept = Pipeline(config, 500, training=False).process(opening(np.arange(500), 500), np.zeros(500, int))
    values = percept.moment.graph.values
    for state in range(500):
        row, column, passenger, destination = taxi.decode(state)
        stand = taxi.locs[destination if passenger == 4 else passenger]
        assert values["distance"][state] == abs(row - stand[0]) + abs(column - stand[1])
        assert all(taxi.P[state][action][0][2] != -10 for action in np.flatnonzero(percept.mask[state]))
        assert percept.mask[state, 4:].any() == ((row, column) == stand)


def test_freeways_reader_follows_the_chicken_and_the_cars():
    package = FREEWAY / "tidqn_freeway"
    plugins = [str(package / "freeway.py")]
    config = configure(config=FREEWAY / "settings.yaml", plugins=plugins)
    reader, errors = config.plugins["freeway"](), []
    for env, percept in play(config, lambda _: 1, 150):
        # Byte 14 is the chicken's height, and bytes 108 to 117 are the cars' columns from the bottom up.
        ram = env.ale.getRAM().astype(int)
        assert percept.moment.facts["height"][0] * 172 == pytest.approx(ram[14] - 6, abs=4)
        for x, y, *_ in reader.locate_objects(env.render())["cars"]:
            errors.append(abs(x + 3 - ram[108 + (171 - y) // 16]))
    assert np.mean(np.array(errors) <= 4) > 0.95
    assert percept.moment.graph.achieved.all()


def test_the_installed_plugin_loads_by_itself_and_brings_its_graph(tmp_path):
    source, site = shutil.copytree(FREEWAY, tmp_path / "source"), tmp_path / "site"
    build = "from setuptools import build_meta; build_meta.build_wheel('..')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
    check = ["graph", "check", "freeway", "--env", "ALE/Freeway-v5", "--steps", "40"]
    result = subprocess.run(
        [sys.executable, "-m", "tidqn.cli", *check],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(site)},
        capture_output=True,
        text=True,
    )
    assert "freeway is valid (tasks: 3" in result.stdout, result.stderr
    assert "condition 'past_middle' never changed" in result.stdout
