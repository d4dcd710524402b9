"""The deterministic Hallway POMDP, and its belief states."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import sparse

from tidqn.plugins.bisimulation.domains import HEADINGS, MOVES, Domain
from tidqn.plugins.bisimulation.mdp import MDP

CORRIDOR = 11
ALCOVES = (2, 4, 6, 8)
ACTIONS = ("forward", "right", "left")
GAMMA = 0.95


@dataclass(frozen=True)
class Hallway:
    """57 states, of which the last is the goal, and 14 observations, of which the last is the goal's."""

    domain: Domain
    """The hidden MDP. Its features are the observations, one-hot."""
    successor: np.ndarray
    """[S, A]."""
    observation: np.ndarray
    """[S]."""

    def predict(self, belief: np.ndarray, action: int) -> np.ndarray:
        return np.bincount(self.successor[:, action], belief, len(belief))

    def condition(self, prior: np.ndarray, observation: int) -> tuple[np.ndarray, float]:
        """The belief, [S], after an observation, and that observation's probability."""
        joint = prior * (self.observation == observation)
        return joint / joint.sum(), joint.sum()


@cache
def hallway() -> Hallway:
    cells = [(y, x) for x in range(CORRIDOR) for y in (0, 1) if y == 0 or x in ALCOVES[:-1]]
    poses = [(cell, heading) for cell in cells for heading in range(4)]
    goal, goal_cell = len(poses), (1, ALCOVES[-1])
    successor, sights = [], []
    for cell, heading in poses:
        around = [(cell[0] + dy, cell[1] + dx) for dy, dx in MOVES[heading:] + MOVES[:heading]]
        walls = tuple(place not in cells and place != goal_cell for place in around)
        ahead = goal if around[0] == goal_cell else poses.index((cell if walls[0] else around[0], heading))
        successor.append([ahead, *(poses.index((cell, (heading + turn) % 4)) for turn in (1, -1))])
        sights.append(("landmark", cell) if cell[0] == 1 and HEADINGS[heading] == "south" else walls)
    kinds = list(dict.fromkeys(sights))
    observation = np.array([*map(kinds.index, sights), len(kinds)])
    table = np.array([*successor, [goal] * len(ACTIONS)])
    terminal = np.arange(goal + 1) == goal
    names = [*(f"r{y}c{x}-{HEADINGS[heading]}" for (y, x), heading in poses), "goal"]
    rewards = terminal[table] & ~terminal[:, None]
    mdp = MDP.deterministic(table, rewards, gamma=GAMMA, state_names=names, action_names=ACTIONS)
    seen = np.eye(len(kinds) + 1, dtype=np.float32)[observation]
    return Hallway(Domain(mdp, ~terminal / goal, terminal, seen), table, observation)


@cache
def belief_domain() -> Domain:
    """The MDP over every belief that an agent can reach, whose features are the beliefs.

    Moves and observations are deterministic, so these are few, and the exact metric applies to them.
    """
    world = hallway()
    beliefs: list[np.ndarray] = []
    numbers: dict[bytes, int] = {}

    def outcomes(prior: np.ndarray) -> list[tuple[int, float]]:
        found = []
        for observation in np.unique(world.observation[prior > 0]):
            belief, chance = world.condition(prior, observation)
            number = numbers.setdefault(belief.round(9).tobytes(), len(beliefs))
            if number == len(beliefs):
                beliefs.append(belief)
            found.append((number, chance))
        return found

    openings = outcomes(world.domain.start)
    entries = []
    for number, belief in enumerate(beliefs):  # The list grows as beliefs are found.
        for action in range(len(ACTIONS)):
            row = number * len(ACTIONS) + action
            entries += [(row, *outcome) for outcome in outcomes(world.predict(belief, action))]
    rows, targets, chances = zip(*entries, strict=True)
    table = np.array(beliefs)
    transitions = sparse.csr_array((chances, (rows, targets)), shape=(len(table) * len(ACTIONS), len(table)))
    start = np.zeros(len(table))
    start[: len(openings)] = [chance for _, chance in openings]
    mdp = MDP(transitions, table @ world.domain.mdp.rewards, gamma=GAMMA, action_names=ACTIONS)
    return Domain(mdp, start, table[:, -1] == 1, table.astype(np.float32))
