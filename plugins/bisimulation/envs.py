"""The built-in domains as Gymnasium environments. `registry` gives them their ids."""

from typing import Any

import gymnasium
import numpy as np

from tidqn import UserError
from tidqn.plugins.bisimulation.domains import Domain, make_domain
from tidqn.plugins.bisimulation.hallway import belief_domain, hallway


class TabularEnv(gymnasium.Env):
    """Plays a `Domain`. `info["state"]` is the index of the state in its MDP."""

    def __init__(self, domain: Domain) -> None:
        self.domain = domain
        # Without an upper bound, a trainer that scales its inputs leaves each encoding as it is.
        self.observation_space = gymnasium.spaces.Box(0, np.inf, domain.features.shape[1:])
        self.action_space = gymnasium.spaces.Discrete(domain.mdp.actions)
        self.state = 0

    def get_action_meanings(self) -> list[str]:
        return list(self.domain.mdp.action_names)

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        self.state = self._draw(self.domain.start)
        return self.domain.features[self.state].copy(), {"state": self.state}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict]:
        mdp = self.domain.mdp
        if not 0 <= action < mdp.actions:
            raise UserError(f"There is no action {action}. Actions run from 0 to {mdp.actions - 1}.")
        row, reward = self.state * mdp.actions + int(action), float(mdp.rewards[self.state, action])
        begin, end = mdp.transitions.indptr[row : row + 2]
        self.state = int(mdp.transitions.indices[begin + self._draw(mdp.transitions.data[begin:end])])
        ended = bool(self.domain.terminal[self.state])
        return self.domain.features[self.state].copy(), reward, ended, False, {"state": self.state}

    def _draw(self, chances: np.ndarray) -> int:
        totals = chances.cumsum()
        return int(totals.searchsorted(self.np_random.random() * totals[-1], side="right"))


class DomainEnv(TabularEnv):
    """A gridworld or a frozen lake, by name."""

    def __init__(self, domain: str, encoding: str = "OH", superfluous: int = 5) -> None:
        super().__init__(make_domain(domain, encoding, superfluous))


def gridworld_env(size: int = 3, **options: Any) -> DomainEnv:
    return DomainEnv(f"gridworld-{size}x{size}", **options)


class HallwayEnv(TabularEnv):
    """Hallway as its agent sees it: the walls around it, a landmark or the goal, one-hot."""

    def __init__(self) -> None:
        super().__init__(hallway().domain)


class BeliefEnv(TabularEnv):
    """Hallway with the belief over its 57 states as the observation."""

    def __init__(self) -> None:
        super().__init__(belief_domain())

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict]:
        # The model holds the reward that a belief expects; an episode pays the one that comes about.
        belief, expected, ended, truncated, info = super().step(action)
        return belief, float(ended and expected > 0), ended, truncated, info
