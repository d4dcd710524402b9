"""n-step returns, masks and heads on top of any keras-rl Memory.

A Memory stores a reward and one `terminal` flag, which cannot tell a time limit from a real ending. So the
reward that it is given is a float that also carries what came after.
"""

from collections import deque
from typing import Any, NamedTuple

import numpy as np


class Situation(NamedTuple):
    state: list[Any]
    """keras-rl's window of observations."""
    mask: np.ndarray
    head: int


class Outcome(float):
    """One action's reward."""

    start: Situation
    action: int
    total: float = 0.0
    discount: float = 1.0
    landing: Situation | None = None
    """Where the return bootstraps. None until the next state is known."""


class Returns:
    """Extends the returns of the last n actions as steps come in."""

    def __init__(self, n_step: int, gamma: float) -> None:
        self._gamma = gamma
        self._open: deque[Outcome] = deque(maxlen=n_step)
        self._last: tuple[Outcome, bool] | None = None

    def acted(self, start: Situation, action: int, reward: float, ends_return: bool) -> Outcome:
        outcome = Outcome(reward)
        outcome.start, outcome.action = start, action
        self._last = outcome, ends_return
        return outcome

    def arrived(self, situation: Situation) -> Outcome | None:
        """Returns the outcome of the last action, which can be learnt from now."""
        if self._last is None:
            return None
        (newest, ends_return), self._last = self._last, None
        self._open.append(newest)
        for outcome in self._open:
            outcome.total += outcome.discount * newest
            outcome.discount *= 0.0 if ends_return else self._gamma
            outcome.landing = situation
        if ends_return:
            self._open.clear()
        return newest

    def new_episode(self) -> None:
        self._open.clear()
        self._last = None
