"""Records ten episodes of MiniGrid's DoorKey from a planner that knows the grid, as a person would.

The data set holds only what the agent sees. MiniGrid comes with the extra `examples`.

python examples/demonstrations/door_key.py
tidqn train --env minigrid:MiniGrid-DoorKey-8x8-v0 --demos doorkey/planner-v0
"""

from collections import deque

import gymnasium
from recording import play, save

LEFT, RIGHT, FORWARD, PICK_UP, TOGGLE = 0, 1, 2, 3, 5
HEADINGS = [(1, 0), (0, 1), (-1, 0), (0, -1)]


def plan(world):
    """The first action of a shortest way to face the key, then the door, then the goal, and to use it."""
    shut = any(cell and cell.type == "door" and not cell.is_open for cell in world.grid.grid)
    target, use = ("key", PICK_UP) if not world.carrying else ("door", TOGGLE) if shut else ("goal", FORWARD)
    start = (*world.agent_pos, world.agent_dir)
    ways, queue = {start: []}, deque([start])
    while True:
        x, y, heading = state = queue.popleft()
        ahead = x + HEADINGS[heading][0], y + HEADINGS[heading][1]
        cell = world.grid.get(*ahead)
        if cell and cell.type == target:
            return [*ways[state], use][0]
        moves = {FORWARD: (*ahead, heading)} if cell is None or cell.can_overlap() else {}
        moves |= {LEFT: (x, y, (heading - 1) % 4), RIGHT: (x, y, (heading + 1) % 4)}
        for action, reached in moves.items():
            if reached not in ways:
                ways[reached] = [*ways[state], action]
                queue.append(reached)


def record(seeds=range(5000, 5010), dataset_id="doorkey/planner-v0"):
    env = gymnasium.make("minigrid:MiniGrid-DoorKey-8x8-v0")
    episodes = [play(env, lambda _: plan(env.unwrapped), seed) for seed in seeds]
    # Minari cannot store MiniGrid's own space for the mission.
    seen = gymnasium.spaces.Dict({**env.observation_space, "mission": gymnasium.spaces.Text(100)})
    return save(dataset_id, episodes, env, seen)


if __name__ == "__main__":
    record()
