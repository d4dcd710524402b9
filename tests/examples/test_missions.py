"""The graphs that read a mission or remember a cue, against what the environment knows and hides."""

import re
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from minigrid.utils.baby_ai_bot import BabyAIBot

from tidqn.envs.steps import make_step
from tidqn.graph.linking import load_graph
from tidqn.graph.tracker import GraphTracker

EXAMPLES = Path(__file__).parents[2] / "examples"
GRAPHS = ["babyai/open-doors.yaml", "babyai/go-to.yaml", "babyai/put-next.yaml", "minigrid/memory.yaml"]
LEFT, RIGHT, FORWARD = range(3)


def follow(name, env, seed, policy):
    """Yields the graph and its state at each step of an episode. `policy` makes the actions from the game."""
    graph = load_graph((EXAMPLES / name).read_text(), name)
    tracker, action = GraphTracker(graph, 1), 0
    result = env.reset(seed=seed)[0], 0.0, False, False, {}
    actions = policy(env.unwrapped)
    while True:
        step = make_step(env.observation_space, [result], np.array([env.unwrapped.step_count == 0]))
        state = tracker.update(step, np.array([action]), {})
        yield graph, state
        if result[2] or result[3]:
            return
        action = int(next(actions))
        assert action not in np.flatnonzero(graph.forbids.actions(state.forbidding, state.computed))
        result = env.step(action)


def bot(game):
    return iter(BabyAIBot(game).replan, None)


def next_door(game):
    order = game.instrs
    if not hasattr(order, "instr_a"):
        return order.desc
    if "after" in game.mission:
        return (order.instr_a if order.b_done == "success" else order.instr_b).desc
    return (order.instr_b if order.a_done == "success" else order.instr_a).desc


def next_thing(game):
    return game.instrs.desc_fixed if game.carrying in game.instrs.desc_move.obj_set else game.instrs.desc_move


@pytest.mark.parametrize(
    ("name", "level", "target"),
    [
        (GRAPHS[0], "OpenDoorsOrderN4", next_door),
        (GRAPHS[1], "GoToLocal", lambda game: game.instrs.desc),
        (GRAPHS[2], "PutNextS5N2", next_thing),
    ],
)
def test_the_conditions_show_the_target_and_the_tasks_follow_the_mission(name, level, target):
    env = gymnasium.make(f"BabyAI-{level}-v0")
    game = env.unwrapped
    for seed in range(12):
        for _, state in follow(name, env, seed, bot):
            if state.values["terminated"][0]:
                break
            view, _ = game.gen_obs_grid()
            cells = [(x, y) for x in range(7) for y in range(7) if view.get(x, y) in target(game).obj_set]
            for axis, side in enumerate(("column", "row")):
                shown = {i for i in range(7) if state.values[f"in_{side}_{i}"][0]}
                assert shown == {cell[axis] for cell in cells}
        assert state.values["reward"][0] > 0
        assert state.achieved.sum() == len(re.findall("door|key|ball|box", game.mission))


def look_back_then_go_left(game):
    while game.agent_pos[0] < 5:
        yield FORWARD
    yield from (LEFT, LEFT, RIGHT, FORWARD)


def test_the_cue_is_remembered_and_the_things_at_the_end_are_not_taken_for_it():
    env, outcomes = gymnasium.make("MiniGrid-MemoryS7-v0"), set()
    for seed in range(12):
        *_, (graph, state) = follow(GRAPHS[3], env, seed, look_back_then_go_left)
        held = [name for name in graph.conditions if state.values[name][0]]
        won = bool(state.values["reward"][0] > 0)
        assert held == [f"cue_was_{env.unwrapped.grid.get(1, 2).type}"]
        assert state.achieved[0].tolist() == [True, won]
        outcomes.add((held[0], won))
    assert len(outcomes) == 4


@pytest.mark.parametrize("name", GRAPHS)
def test_each_is_short_and_gives_no_advice(name):
    text = (EXAMPLES / name).read_text()
    assert len(text.splitlines()) < 25
    assert not load_graph(text, name).advice


def test_the_manual_shows_the_shipped_graph():
    assert (EXAMPLES / GRAPHS[0]).read_text() in (EXAMPLES.parent / "docs/missions.md").read_text()
