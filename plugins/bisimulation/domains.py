"""The fully observable domains of Albers (2020), their superfluous feature and their encodings."""

import re
from dataclasses import dataclass, replace

import numpy as np
from gymnasium.envs.toy_text.frozen_lake import MAPS
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from tidqn import UserError, suggest
from tidqn.plugins.bisimulation.mdp import MDP, check_size
from tidqn.plugins.bisimulation.measures import optimal_actions, optimal_q
from tidqn.plugins.bisimulation.registry import DOMAINS, ENCODINGS

HEADINGS = ("north", "east", "south", "west")
MOVES = ((-1, 0), (0, 1), (1, 0), (0, -1))
"""The change of row and column for each heading."""
_GRID_ACTIONS = ("forward", "rotate")
FORWARD, ROTATE = range(2)
LEFT, DOWN, RIGHT, UP = range(4)

# One state of Gridworld 3x3 for each quarter turn of the grid, numbered from (cell, heading).
_CORNERS_FACING_CLOCKWISE = np.array([(0, 1), (2, 2), (8, 3), (6, 0)]) @ [4, 1]
_EDGES_ONE_TURN_FROM_THE_GOAL = np.array([(1, 1), (5, 2), (7, 3), (3, 0)]) @ [4, 1]

_LAKE_PENALTIES = ((1, UP), (3, RIGHT), (6, UP), (8, LEFT), (9, RIGHT), (10, DOWN))
_LAKE_DETOURS = {(0, UP): 5, (3, DOWN): 1, (4, RIGHT): 0, (8, LEFT): 12, (14, DOWN): 9}


@dataclass(frozen=True)
class Domain:
    """An episodic task with a known model. Terminal states are absorbing, at reward 0."""

    mdp: MDP
    start: np.ndarray
    """The probability of opening in each state, [S]."""
    terminal: np.ndarray
    features: np.ndarray
    """What the agent sees in each state, [S, D]."""

    def acted_in(self) -> np.ndarray:
        """The indices of the states that play can reach and that do not end it."""
        moves = sum(self.mdp.transitions[action :: self.mdp.actions] for action in range(self.mdp.actions))
        steps = dijkstra(moves, indices=np.flatnonzero(self.start), min_only=True)
        return np.flatnonzero(np.isfinite(steps) & ~self.terminal)


def make_domain(name: str, encoding: str = "OH", superfluous: int = 5) -> Domain:
    """A domain whose state `g * superfluous + f` is ground state g with the value f of a superfluous feature.

    The feature is drawn anew at every step. `superfluous=1` leaves it out.
    """
    if encoding not in ENCODINGS:
        raise UserError(f"There is no encoding '{encoding}'. {suggest(encoding, ENCODINGS)}")
    if not isinstance(superfluous, int | np.integer) or superfluous < 1:
        raise UserError(f"superfluous must be a whole number of values from 1, not {superfluous!r}.")
    ground = ground_domain(name)
    mdp = ground.mdp
    check_size(mdp.states * superfluous, mdp.actions)
    state, value = np.divmod(np.arange(mdp.states * superfluous), superfluous)
    rows = mdp.transitions[(state[:, None] * mdp.actions + np.arange(mdp.actions)).ravel()]
    suffixes = [f"/{f}" for f in range(superfluous)] if superfluous > 1 else [""]
    names = [name + suffix for name in mdp.state_names for suffix in suffixes]
    seen = (np.eye(mdp.states) if encoding.startswith("OH") else ground.features)[state]
    if superfluous > 1:
        seen = np.column_stack([seen, np.eye(superfluous)[value] if encoding == "OH-FOH" else value])
    if encoding.endswith("-N"):
        seen = seen / seen.max(axis=0)
    moves = sparse.kron(rows, np.full((1, superfluous), 1 / superfluous), format="csr")
    whole = MDP(moves, mdp.rewards[state], gamma=mdp.gamma, state_names=names, action_names=mdp.action_names)
    return Domain(whole, ground.start[state] / superfluous, ground.terminal[state], seen.astype(np.float32))


def ground_domain(name: str) -> Domain:
    """A domain without the superfluous feature. Its features are coordinates."""
    if square := re.fullmatch(r"gridworld-(\d{1,6})x\1", name):
        return _gridworld(int(square[1]))
    if name not in DOMAINS.values():
        raise UserError(f"There is no built-in domain '{name}'. {suggest(name, DOMAINS.values())}")
    family, size, change = [*name.split("-"), ""][:3]
    if family == "frozenlake":
        return _frozen_lake(size, change)
    return _augmented_gridworld() if change == "aug" else _related_gridworld(change)


def _gridworld(size: int) -> Domain:
    if size < 2:
        raise UserError("A gridworld needs at least 2 cells a side.")
    check_size(4 * size * size, 2)
    states = np.arange(4 * size * size)
    row, column, heading = np.unravel_index(states, (size, size, 4))
    ahead = np.clip(np.column_stack([row, column]) + np.array(MOVES)[heading], 0, size - 1)
    table = np.column_stack([(ahead @ [size, 1]) * 4 + heading, states - heading + (heading + 1) % 4])
    goal = (row == size // 2) & (column == size // 2)
    table[goal] = states[goal, None]
    names = [f"r{r}c{c}-{HEADINGS[h]}" for r, c, h in zip(row, column, heading, strict=True)]
    rewards = goal[table] & ~goal[:, None]
    mdp = MDP.deterministic(table, rewards, gamma=0.85, state_names=names, action_names=_GRID_ACTIONS)
    return Domain(mdp, ~goal / np.sum(~goal), goal, np.column_stack([column, row, heading]))


def _related_gridworld(change: str) -> Domain:
    plain = _gridworld(3)
    transitions, rewards = plain.mdp.dense(), plain.mdp.rewards.copy()
    if "r" in change:
        rewards[_CORNERS_FACING_CLOCKWISE, FORWARD] = -1
    if "t" in change:
        states = _EDGES_ONE_TURN_FROM_THE_GOAL
        transitions[states, ROTATE] /= 2
        transitions[states, ROTATE, states] = 0.5
    names, gamma = plain.mdp.state_names, plain.mdp.gamma
    mdp = MDP(transitions, rewards, gamma=gamma, state_names=names, action_names=_GRID_ACTIONS)
    return replace(plain, mdp=mdp)


def _augmented_gridworld() -> Domain:
    """Each non-terminal state has a copy in which a wrong action pays its Q* at once and ends the episode."""
    plain, gamma = _gridworld(3), 0.99
    q, live = optimal_q(plain.mdp, gamma), np.flatnonzero(~plain.terminal)
    table, best = plain.mdp.dense().argmax(axis=2), optimal_actions(q)[live]
    end = plain.mdp.states + len(live)
    table = np.vstack([table, np.where(best, table[live], end), [end, end]])
    rewards = np.vstack([plain.mdp.rewards, np.where(best, plain.mdp.rewards[live], q[live]), [0, 0]])
    names = [*plain.mdp.state_names, *(f"{plain.mdp.state_names[state]}-copy" for state in live), "end"]
    mdp = MDP.deterministic(table, rewards, gamma=gamma, state_names=names, action_names=_GRID_ACTIONS)
    terminal = np.r_[plain.terminal, plain.terminal[live], True]
    copied = np.arange(end + 1) >= plain.mdp.states
    places = np.vstack([plain.features, plain.features[live], plain.features[plain.terminal][:1]])
    return Domain(mdp, ~terminal / np.sum(~terminal), terminal, np.column_stack([places, copied]))


def _frozen_lake(size: str, change: str) -> Domain:
    tiles, side = np.array(list("".join(MAPS[size]))), len(MAPS[size])
    states = np.arange(len(tiles))
    places = np.column_stack(np.divmod(states, side))
    table = np.clip(places[:, None] + np.array(MOVES)[::-1], 0, side - 1) @ [side, 1]
    terminal = np.isin(tiles, ["H", "G"])
    table[terminal] = states[terminal, None]
    if change == "rt":
        for move, target in _LAKE_DETOURS.items():
            table[move] = target
    rewards = np.select([terminal[:, None], tiles[table] == "G", tiles[table] == "H"], [0.0, 1.0, -1.0])
    if change == "r":
        for move in _LAKE_PENALTIES:
            rewards[move] = -0.5
    gamma = 0.9 if side == 4 else 0.99
    mdp = MDP.deterministic(table, rewards, gamma=gamma, action_names=("left", "down", "right", "up"))
    return Domain(mdp, (tiles == "S").astype(np.float64), terminal, places[:, ::-1])
