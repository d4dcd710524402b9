import contextlib
import itertools
import textwrap

import gymnasium
import numpy as np
import pytest

from tidqn import configure
from tidqn.explain.explaining import examine
from tidqn.explain.page import render_page
from tidqn.explain.recording import Witness, record
from tidqn.runs.folder import Run
from tidqn.runs.rollout import Decision, Policy
from tidqn.teaching.pipeline import Pipeline


class Corridor(gymnasium.Env):
    """Cells 0 to 5. The last pays 1 and ends the game. It cannot render."""

    observation_space = gymnasium.spaces.Discrete(6)
    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, step_cost=0.0):
        self.step_cost = step_cost

    def get_action_meanings(self):
        return ["left", "right"]

    def reset(self, *, seed=None, options=None):
        self.cell = 0
        return self.cell, {}

    def step(self, action):
        self.cell = max(self.cell + 2 * action - 1, 0)
        return self.cell, -self.step_cost or float(self.cell == 5), self.cell == 5, False, {}


gymnasium.register("ExplainCorridor-v0", Corridor, max_episode_steps=40)


class Scripted(Policy):
    """An actor with the real pipeline, and a policy in place of a network."""

    trained_steps = 0

    def __init__(self, config, policy):
        super().__init__(Pipeline(config, 1, training=False))
        self.policy = policy

    def choose(self, percept, epsilon, draws):
        step = percept.moment.step
        return Decision(percept, np.zeros(percept.mask.shape), np.array([self.policy(step, draws[0])]))


@pytest.fixture(scope="session")
def scripted(tmp_path_factory):
    """Records a policy, or a string of moves such as `RRL` played round and round."""

    def with_graph(graph, **settings):
        if graph is not None:
            settings["graph"] = tmp_path_factory.mktemp("graph") / "my.yaml"
            settings["graph"].write_text(textwrap.dedent(graph), encoding="utf-8")
        return configure(**settings)

    def play(graph, policy, *, env="ExplainCorridor-v0", episodes=1, steps=10_000, against=None, **settings):
        config = with_graph(graph, env=env, **settings)
        audited = config if against is None else with_graph(against, env=env, **settings)
        moves = itertools.cycle(policy) if isinstance(policy, str) else None
        actor = Scripted(config, policy if moves is None else lambda *_: "LR".index(next(moves)))
        return record(actor, Witness(audited, list(config.plugins)), episodes, steps, seed=0), actor

    return play


@pytest.fixture(scope="session")
def scripted_page(scripted, tmp_path_factory):
    """Writes the page of a scripted recording, which needs no network."""

    def write(*arguments, **options):
        recording, actor = scripted(*arguments, **options)
        run = Run(tmp_path_factory.mktemp("no-logs"))
        run.config = actor.pipeline.config
        found = examine(recording, run, {}, steps=0, seed=0)
        about = {"run": "scripted", "graph": None, "seed": 0}
        path = tmp_path_factory.mktemp("page") / "explain.html"
        path.write_text(render_page(recording, found, [], np.zeros(0), actor, about), encoding="utf-8")
        return path

    return write


@pytest.fixture
def opened(chromium):
    """Opens a page, which must raise no error and fetch nothing."""

    @contextlib.contextmanager
    def open_page(path, fragment="", width=1400, height=900):
        page, complaints = chromium.new_page(viewport={"width": width, "height": height}), []
        page.on("pageerror", lambda error: complaints.append(error))
        page.on(
            "console", lambda message: complaints.append(message.text) if message.type == "error" else None
        )
        page.on("request", lambda sent: complaints.append(sent.url) if sent.url != path.as_uri() else None)
        page.goto(path.as_uri() + fragment)
        page.wait_for_selector("body[data-ready]")
        yield page
        page.close()
        assert complaints == []

    return open_page
