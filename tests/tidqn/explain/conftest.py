import itertools
import textwrap

import gymnasium
import numpy as np
import pytest

from tidqn import configure
from tidqn.explain.recording import Witness, record
from tidqn.runs.player import Decision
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


class Scripted:
    """An actor with the real pipeline, and a policy in place of a network."""

    def __init__(self, config, policy):
        self.pipeline = Pipeline(config, 1, training=False)
        self.policy = policy

    def decide(self, step, last_action, epsilon, draws):
        percept = self.pipeline.process(step, last_action)
        return Decision(percept, np.zeros(percept.mask.shape), np.array([self.policy(step, draws[0])]))


@pytest.fixture
def scripted(tmp_path):
    """Records a policy, or a string of moves such as `RRL` played round and round."""

    def play(graph, policy, *, env="ExplainCorridor-v0", episodes=1, steps=10_000, **settings):
        if graph is not None:
            (tmp_path / "my.yaml").write_text(textwrap.dedent(graph), encoding="utf-8")
            settings["graph"] = tmp_path / "my.yaml"
        config = configure(env=env, **settings)
        moves = itertools.cycle(policy) if isinstance(policy, str) else None
        actor = Scripted(config, policy if moves is None else lambda *_: "LR".index(next(moves)))
        return record(actor, Witness(config, list(config.plugins)), episodes, steps, seed=0), actor

    return play
