"""The office of Toro Icarte et al., Reward Machines (arXiv:2010.03950): twelve rooms of 3 by 3 cells.

The agent sees only where it is. It wins by bringing mail and coffee to the office, which takes 29 steps, and
loses by stepping on a plant.
"""

from typing import Any

import gymnasium

WIDTH, HEIGHT, ROOM = 12, 9, 3
START = (2, 1)
PLACES = {
    "mail": {(7, 4)},
    "coffee": {(8, 2), (3, 6)},
    "office": {(4, 4)},
    "plant": {(4, 1), (7, 1), (4, 7), (7, 7), (1, 4), (10, 4)},
}
MOVES = {"up": (0, 1), "right": (1, 0), "down": (0, -1), "left": (-1, 0)}
SIDE_DOORS = (1, 7)
"""The rows in which a door joins two rooms that are side by side."""
UPWARD_DOORS = {3: (1, 10), 6: (1, 4, 7, 10)}
"""For the bottom row of a room, the columns in which a door leads up into it."""


def is_open(x: int, y: int, to_x: int, to_y: int) -> bool:
    if not (0 <= to_x < WIDTH and 0 <= to_y < HEIGHT):
        return False
    if to_x // ROOM != x // ROOM:
        return y in SIDE_DOORS
    return to_y // ROOM == y // ROOM or x in UPWARD_DOORS[max(y, to_y)]


class Office(gymnasium.Env):
    def __init__(self) -> None:
        self.observation_space = gymnasium.spaces.Discrete(WIDTH * HEIGHT)
        self.action_space = gymnasium.spaces.Discrete(len(MOVES))

    def get_action_meanings(self) -> list[str]:
        return list(MOVES)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[int, dict[str, bool]]:
        super().reset(seed=seed)
        self.cell, self.carried = START, set()
        return self.seen()

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, bool]]:
        (x, y), (right, up) = self.cell, list(MOVES.values())[action]
        if is_open(x, y, x + right, y + up):
            self.cell = x + right, y + up
        position, here = self.seen()
        self.carried |= {thing for thing in ("mail", "coffee") if here[thing]}
        won = here["office"] and len(self.carried) == 2
        return position, float(won), won or here["plant"], False, here

    def seen(self) -> tuple[int, dict[str, bool]]:
        x, y = self.cell
        return y * WIDTH + x, {place: self.cell in cells for place, cells in PLACES.items()}


gymnasium.register("Office-v0", Office, max_episode_steps=1000)
