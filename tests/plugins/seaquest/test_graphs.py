"""The shipped graphs, held against the emulator's RAM."""

from pathlib import Path

import numpy as np
import pytest
import yaml

import tidqn
from tidqn.graph.tracker import GraphTracker
from tidqn.plugins.seaquest import ram
from tidqn.runs.folder import Run
from tidqn.teaching.chain import PluginChain
from tidqn.teaching.hooks import Moment

GRAPHS = ["seaquest", "seaquest-thesis"]
NOOP, UP, DOWN = 0, 2, 5
RELEASED = Path(__file__).parents[2] / "release/v1/runs/seaquest/config.yaml"


@pytest.fixture
def released_graph(tmp_path):
    """The default graph of the first release."""
    (tmp_path / "released.yaml").write_text(yaml.safe_load(RELEASED.read_text())["graph_text"])
    return tmp_path / "released.yaml"


@pytest.fixture(scope="module")
def eventful(bench):
    """A trip for air, a death by suffocation with divers aboard, and a rescue."""
    game = bench.Game(seed=0, sticky=0.0)

    def dive(divers, oxygen):
        yield from [DOWN] * 3
        game.ale.setRAM(ram.OXYGEN, oxygen)
        while ram.divers_held(game.ale.getRAM()) < divers:
            game.ale.setRAM(ram.DIVERS_HELD, ram.divers_held(game.ale.getRAM()) + 1)
            yield from [NOOP] * 2

    def actions():
        yield from [NOOP] * 36
        yield from dive(3, oxygen=10)
        yield from [UP] * 6 + [NOOP] * 40
        yield from dive(3, oxygen=2)
        yield from [NOOP] * 100
        yield from dive(6, oxygen=30)
        yield from [UP] * 6 + [NOOP] * 140

    return bench.record(game, actions())


def follow(graph, game, step_of):
    tracker, states = GraphTracker(graph, 1), []
    for t, reward in enumerate(game.rewards):
        now = {fact: values[t : t + 1] for fact, values in game.facts.items()}
        states.append(tracker.update(step_of(0, reward, first=t == 0), np.zeros(1, int), now))
    return states


def test_the_shipped_agent_trained_with_todays_graph_and_defaults():
    stored, today = Run.open("seaquest-taught").config, tidqn.configure(variant="taught")
    assert (stored.graph_text, stored.plugin_settings) == (today.graph_text, today.plugin_settings)


@pytest.mark.parametrize("name", GRAPHS)
def test_tasks_are_done_when_they_happen_and_rest_in_a_rescue_or_a_death(eventful, step_of, name):
    graph, facts = tidqn.configure(graph=name).graph, eventful.facts
    states = follow(graph, eventful, step_of)
    eligible, completed = (
        dict(zip(graph.tasks, np.concatenate([getattr(state, field) for state in states]).T, strict=True))
        for field in ("eligible", "completed")
    )
    surfaced, dying = ram.at_surface(eventful.memory), ram.dying(eventful.memory)
    arrivals = 1 + np.flatnonzero(surfaced[1:] & ~surfaced[:-1] & ~dying[:-1])
    assert ram.divers_held(eventful.memory)[arrivals].tolist() == [3, 6]
    assert (facts["death"].sum(), facts["rescue"].sum()) == (1, 1)

    assert np.flatnonzero(completed["replenish_oxygen"]).tolist() == [arrivals[0]]
    assert completed["surface_with_six"].sum() == 1
    assert not eligible["replenish_oxygen"][surfaced].any()
    resting = dying | (facts["rescuing"] > 0)
    assert [task for task in graph.tasks if eligible[task][resting].any()] == ["fight"]
    assert not np.concatenate([state.potential for state in states])[resting].any()


@pytest.mark.parametrize("name", GRAPHS)
@pytest.mark.parametrize("join", ["concatenate", "adjacency"])
def test_the_completion_input_fits_runs_of_the_released_graph(played, released_graph, name, join):
    facts = played.facts | {"no_diver": played.facts["divers_visible"] == 0}
    size = len(played.rewards)
    facts |= dict.fromkeys(["up_left", "up_right", "down_left", "down_right"], np.zeros(size))
    no = np.zeros(size, bool)
    step, action = tidqn.Step(np.zeros(size), played.rewards, no, no, ~no), np.zeros(size, int)

    def bits(graph):
        config = tidqn.configure(graph=graph, plugins="locator,completion", completion={"join": join})
        state = GraphTracker(config.graph, size).update(step, action, facts)
        moment = Moment(step, action, facts, state, state, no, action)
        chain = PluginChain(config, size, only=["completion"])
        return chain.call("side_inputs", moment=moment)["completion"]["completion"]

    # Only edges and eligibility differ, and only while the game ignores actions.
    under_way = (facts["at_surface"] + facts["dying"] == 0) | (join == "concatenate")
    np.testing.assert_array_equal(bits(name)[under_way], bits(released_graph)[under_way])
