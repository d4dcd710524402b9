"""The unit in which a learner counts rewards, so that one set of settings suits rewards of any size."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

MEMORY = 10_000
"""The steps over which a reward is forgotten, by a factor of e."""
SLACK = 0.75
"""How far, in powers of 2, the typical reward may stray before the unit follows."""
SPREAD = 3.0
"""How far one reward may lie from the typical one, so that a first few prizes do not toss the unit about."""
PRIZE = 6.0
"""Where small costs are common and a prize is rare, the prize is at most about this many units."""


@dataclass
class RewardUnit:
    """A power of 2 near the mean size of the rewards that are not 0. Dividing by it rounds nothing."""

    value: float = 1.0
    count: float = 0.0
    sizes: float = 0.0
    squares: float = 0.0
    learnt: bool = False
    """Whether the network's values are in this unit, and so must be converted when it changes."""

    def observe(self, rewards: np.ndarray) -> float:
        """Returns the factor by which the network's values must change."""
        kept, sizes = math.exp(-len(rewards) / MEMORY), np.abs(rewards[rewards != 0], dtype=float)
        self.count = kept * self.count + len(sizes)
        self.sizes = kept * self.sizes + float(sizes.sum())
        self.squares = kept * self.squares + float(sizes @ sizes)
        if not len(sizes):
            return 1.0
        power, before = math.log2(max(self.sizes / self.count, self.squares / self.sizes / PRIZE)), self.value
        if abs(power - math.log2(before)) > max(SLACK, SPREAD / math.sqrt(self.count)):
            self.value = 2.0 ** round(power)
        return before / self.value if self.learnt else 1.0

    def get_state(self) -> dict[str, Any]:
        return asdict(self)

    def set_state(self, state: Mapping[str, Any]) -> None:
        vars(self).update(state)
