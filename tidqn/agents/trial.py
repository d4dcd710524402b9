"""Which plays better, a teacher or the network that learns from it? Training episodes decide."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.special import stdtr

TEACHER, NETWORK, EXPLORING = range(3)
"""Who plays an episode. The first two explore as little as each other, and are compared."""
TEACHERS_SHARE, NETWORKS_SHARE = 0.55, 0.2
"""Of the episodes. The teacher's falls with the `doubt`."""
FEWEST, MOST = 5, 200
"""Episodes of each that are compared."""
RECENT = 0.2
"""The network changes, so it is judged by this last share of training, or its last 2 * FEWEST episodes."""
FIRST_RISK, LAST_RISK = 0.0001, 0.25
"""The p-value at which it takes over, at the start and at the end of training. Early on it changes quickly,
so that a lead in its last episodes says little of the next."""


class Trial:
    def __init__(self, size: int, steps: int, random: np.random.Generator) -> None:
        self._steps, self._random = steps, random
        self.roles = np.full(size, TEACHER)
        self._returns = np.full(size, np.nan)
        """NaN in an episode that began before the trial."""
        self.teacher: list[float] = []
        self.network: list[list[float]] = []
        """The step and the return of each episode."""
        self.confidence = 0.5
        """That the network is the better."""
        self.won = False
        """Whether the network has taken over. It hands back if it falls behind."""

    @property
    def doubt(self) -> float:
        """1 until the network seems the better, and 0 once it surely is."""
        return min(1.0, 2 * (1 - self.confidence))

    def observe(self, first: np.ndarray, ended: np.ndarray, reward: np.ndarray, step: int) -> None:
        self._returns = np.where(first, 0.0, self._returns + reward)
        if (ended := ended & np.isfinite(self._returns)).any():
            self.teacher = (self.teacher + self._returns[ended & (self.roles == TEACHER)].tolist())[-MOST:]
            self.network += [[step, one] for one in self._returns[ended & (self.roles == NETWORK)].tolist()]
            recent = sum(at >= (1 - RECENT) * step for at, _ in self.network)
            self.network = self.network[-np.clip(recent, 2 * FEWEST, MOST) :]
            self.confidence = _confidence([one for _, one in self.network], self.teacher)
            risk = FIRST_RISK * (LAST_RISK / FIRST_RISK) ** min(step / self._steps, 1)
            self.won = 1 - self.confidence < (0.5 if self.won else risk)
        if first.any():
            bounds = np.cumsum([TEACHERS_SHARE * self.doubt, NETWORKS_SHARE])
            self.roles = np.where(first, bounds.searchsorted(self._random.random(len(first))), self.roles)

    def get_state(self) -> dict[str, Any]:
        return {name: vars(self)[name] for name in ("teacher", "network", "confidence", "won")}

    def set_state(self, state: Mapping[str, Any]) -> None:
        vars(self).update({name: state[name] for name in self.get_state().keys() & state})


def _confidence(ours: list[float], theirs: list[float]) -> float:
    """By a t-test with the larger of the two variances, since a few episodes may happen to be all alike."""
    if min(len(ours), len(theirs)) < FEWEST:
        return 0.5
    lead = np.mean(ours) - np.mean(theirs)
    error = np.sqrt(max(np.var(ours, ddof=1), np.var(theirs, ddof=1)) * (1 / len(ours) + 1 / len(theirs)))
    if max(error, abs(lead)) <= 1e-9 * abs(np.mean(theirs)):  # They differ only by rounding.
        return 0.5
    return float(stdtr(min(len(ours), len(theirs)) - 1, lead / error if error else lead * np.inf))
