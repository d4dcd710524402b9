"""A crafting task, after the one in Andreas et al., Modular Multitask Reinforcement Learning with Policy
Sketches (arXiv:1611.01796). The agent sees only where it is, and uses a place by stepping onto it.

Two loads of wood and either stone or iron make an axe at the bench. Grass makes a rope at the loom. With the
axe and the rope the agent can take the gem, which wins, in 56 steps at best. Water drowns it.
"""

from collections import Counter
from typing import Any

import gymnasium

MAP = [
    "#############",
    "#w..#.....s.#",
    "#...#.###...#",
    "#.....#b..~.#",
    "##.##.#.###.#",
    "#g.~#...#...#",
    "#...#.@.#.#i#",
    "#.###.....###",
    "#...~.###...#",
    "###.#.#l..~.#",
    "#w....#.###.#",
    "#..~#...#*..#",
    "#############",
]
PLACES = {
    "w": "wood",
    "s": "stone",
    "i": "iron",
    "g": "grass",
    "b": "bench",
    "l": "loom",
    "*": "gem",
    "~": "water",
}
MOVES = {"up": (-1, 0), "right": (0, 1), "down": (1, 0), "left": (0, -1)}
START = next((row, line.index("@")) for row, line in enumerate(MAP) if "@" in line)


class Crafting(gymnasium.Env):
    def __init__(self) -> None:
        self.observation_space = gymnasium.spaces.Discrete(len(MAP) * len(MAP[0]))
        self.action_space = gymnasium.spaces.Discrete(len(MOVES))

    def get_action_meanings(self) -> list[str]:
        return list(MOVES)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[int, dict[str, bool]]:
        super().reset(seed=seed)
        self.cell, self.has = START, Counter[str]()
        return self.seen()

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, bool]]:
        down, right = list(MOVES.values())[action]
        row, column = self.cell[0] + down, self.cell[1] + right
        if MAP[row][column] != "#":
            self.cell = row, column
            self.use(PLACES.get(MAP[row][column]))
        position, here = self.seen()
        won = bool(self.has["gem"])
        return position, float(won), won or here["water"], False, here

    def use(self, place: str | None) -> None:
        has = self.has
        if place in ("wood", "stone", "iron", "grass"):
            has[place] += 1
        has["axe"] += place == "bench" and has["wood"] >= 2 and has["stone"] + has["iron"] > 0
        has["rope"] += place == "loom" and has["grass"] > 0
        has["gem"] += place == "gem" and has["axe"] > 0 and has["rope"] > 0

    def seen(self) -> tuple[int, dict[str, bool]]:
        row, column = self.cell
        return row * len(MAP[0]) + column, {place: MAP[row][column] == sign for sign, place in PLACES.items()}


gymnasium.register("Crafting-v0", Crafting, max_episode_steps=1000)
