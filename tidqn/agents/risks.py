"""The part of an agent that keeps it from gambling with a hard constraint.

Breaking one is charged so much that even a small chance of it should not pay. But the Huber loss takes a
rare, large loss for an outlier. So an action that has broken one from the same inputs is charged its expected
loss each time that it gets away with it.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tidqn.teaching.pipeline import Percept

MOST = 100_000
"""The actions that it remembers. Where inputs never repeat, more would only take up room."""


@dataclass
class Risks:
    hard: np.ndarray
    """Which of the graph's constraints are."""
    known: dict[tuple[int, int], tuple[int, float]] = field(default_factory=dict)
    """By the digest of the inputs and the action: its tries from the first breach on, and what those lost."""
    _seen: list[int] = field(default_factory=list)

    def observe(self, percept: Percept, counted: np.ndarray) -> np.ndarray:
        """What to add to each row's reward."""
        before, self._seen = self._seen, percept.digests
        broken = percept.stopped & (percept.moment.graph.broken & self.hard).any(axis=1)
        expected = np.zeros(len(counted), np.float32)
        for row in np.flatnonzero(counted):
            key = before[row], int(percept.moment.action[row])
            if key in self.known or (broken[row] and len(self.known) < MOST):
                tries, lost = self.known.get(key, (0, 0.0))
                self.known[key] = tries + 1, lost + float(percept.reward[row] * broken[row])
                expected[row] = 0 if broken[row] else lost / (tries + 1)
        return expected

    def get_state(self) -> dict[str, Any]:
        return {"risks": np.array([key + found for key, found in self.known.items()], float)}

    def set_state(self, state: Mapping[str, Any]) -> None:
        self.known = {(int(seen), int(act)): (int(tries), lost) for seen, act, tries, lost in state["risks"]}
