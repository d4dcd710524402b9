import gymnasium
import numpy as np
import pytest

import tidqn
from tidqn.envs.steps import make_step
from tidqn.teaching.pipeline import Pipeline

GREEN, RED, BLUE = [0, 200, 0], [200, 0, 0], [0, 0, 200]


class Rain(gymnasium.Env):
    """Red drops fall on a green player, who moves sideways."""

    observation_space = gymnasium.spaces.Dict(
        {"clock": gymnasium.spaces.Discrete(2), "view": gymnasium.spaces.Box(0, 255, (60, 70, 3), np.uint8)}
    )
    action_space = gymnasium.spaces.Discrete(3)
    MOVES = (3, 0, -3)

    def __init__(self, sticky=0.0, render_mode=None):
        self.sticky, self.render_mode = sticky, render_mode

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x, self.drops, self.steps, self.last = 33, [], 0, 1
        return {"clock": 0, "view": self.render()}, {}

    def step(self, action):
        self.last = self.last if self.np_random.random() < self.sticky else action
        self.x, self.steps = int(np.clip(self.x + self.MOVES[self.last], 0, 66)), self.steps + 1
        self.drops = [(x, y + 4) for x, y in self.drops if y < 56]
        if self.steps % 5 == 0:
            self.drops.append((int(np.clip(self.x + self.np_random.integers(-8, 9), 0, 66)), 0))
        hit = any(abs(x - self.x) < 4 and abs(y - 52) < 4 for x, y in self.drops)
        return {"clock": 0, "view": self.render()}, -float(hit), False, False, {}

    def render(self):
        frame = np.zeros((60, 70, 3), np.uint8)
        frame[20:24, 60:64] = BLUE
        for x, y in self.drops:
            frame[y : y + 4, x : x + 4] = RED
        frame[52:56, self.x : self.x + 4] = GREEN
        return frame


Rain.metadata = {"render_modes": ["rgb_array"], "render_fps": 10}
gymnasium.register("Rain-v0", Rain, max_episode_steps=200)


@pytest.fixture
def rain():
    """A graph for Rain-v0, as a dict."""
    kinds = {"player": {"colours": GREEN}, "drop": {"colours": RED, "margin": 1}, "coin": {"colours": BLUE}}
    return {"objects": kinds, "tasks": {"live": {"avoid": ["drop"], "seek": ["coin"]}}}


@pytest.fixture
def watch():
    """Shows frames to a graph, and gives the facts of each. A frame is a list of boxes with colours."""

    def facts(graph, frames, lives=None):
        config = tidqn.configure(env="Rain-v0", graph={"tasks": {"look": {}}} | graph)
        pipeline, found = Pipeline(config, 1, training=False), []
        for index, boxes in enumerate(frames):
            view = np.zeros((60, 70, 3), np.uint8)
            for x, y, width, height, colour in boxes:
                view[y : y + height, np.arange(x, x + width) % 70] = colour
            info = {} if lives is None else {"lives": lives[index]}
            row = ({"clock": 0, "view": view}, 0.0, False, False, info)
            step = make_step(config.env.observation_space, [row], np.array([index == 0]))
            found.append(pipeline.process(step, np.zeros(1, int)).moment.graph.values)
        return {name: [one[name][0] for one in found] for name in found[0]}

    return facts
