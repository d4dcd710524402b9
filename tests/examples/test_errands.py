"""The suite's own environments, and whether its graphs agree with their environments."""

from pathlib import Path

import gymnasium
import networkx as nx
import numpy as np
import pytest

import tidqn

EXAMPLES = Path(__file__).parents[2] / "examples"


def walk(env, goals):
    """The actions from the initial state to each of the cells in turn, avoiding all that ends an episode."""
    env.reset(seed=0)
    moves, start = nx.DiGraph(), env.cell
    left = [start]
    for cell in left:
        for action in range(4):
            env.reset()
            env.cell = cell
            if not env.step(action)[2]:
                left += [env.cell] * (env.cell not in moves and env.cell not in left)
                moves.add_edge(cell, env.cell, action=action)
    paths = [nx.shortest_path(moves, *pair) for pair in zip([start, *goals], goals, strict=False)]
    return [moves.edges[edge]["action"] for path in paths for edge in nx.utils.pairwise(path)]


@pytest.mark.parametrize(
    ("name", "goals", "steps", "milestones"),
    [
        ("office", [(3, 6), (7, 4), (4, 4)], 29, 3),
        ("office", [(7, 4), (3, 6), (4, 4)], 31, 3),
        ("crafting", [(1, 1), (1, 2), (1, 1), (5, 1), (1, 10), (3, 7), (9, 7), (11, 9)], None, 7),
    ],
)
def test_a_win_completes_the_graph(monkeypatch, name, goals, steps, milestones):
    monkeypatch.syspath_prepend(EXAMPLES / name)
    env = gymnasium.make(f"{name}:{name.title()}-v0").unwrapped
    actions = walk(env, goals)
    taught = tidqn.wrap(env, EXAMPLES / name / f"{name}.yaml", plugins="shaping,milestones")
    taught.reset(seed=0)
    _, rewards, ended, _, infos = zip(*map(taught.step, actions), strict=True)
    assert [info["env_reward"] for info in infos] == list(ended) == [0] * (len(actions) - 1) + [1]
    assert sum(rewards) == milestones + 1
    assert steps in (None, len(actions))


@pytest.mark.parametrize(
    ("name", "graph", "tasks"),
    [
        ("DoorKey-5x5", "door-key", 3),
        ("KeyCorridorS3R1", "unlock-and-fetch", 4),
        ("RedBlueDoors-6x6", "red-blue-doors", 2),
    ],
)
def test_each_win_in_minigrid_has_completed_every_task(name, graph, tasks):
    env = gymnasium.make(f"minigrid:MiniGrid-{name}-v0")
    env, random = (
        tidqn.wrap(env, EXAMPLES / "minigrid" / f"{graph}.yaml", plugins="milestones"),
        np.random.default_rng(0),
    )
    for seed in range(200):
        env.reset(seed=seed)
        paid, over = 0, False
        while not over:
            _, _, ended, cut, info = env.step(int(random.integers(6)))
            paid, over = paid + info["shaping"]["milestones"], ended or cut
        assert (paid == tasks) == (info["env_reward"] > 0)
        if paid == tasks:
            break
    assert paid == tasks
