"""The unit in which a learner counts rewards, so that one set of settings suits rewards of any size."""

import math
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

MEMORY = 10_000
"""The steps over which a reward is forgotten, by a factor of e."""
SLACK = 0.75
"""How far, in powers of 2, the typical reward may stray before the unit follows."""


@dataclass
class RewardUnit:
    """A power of 2 near the typical reward, so that dividing by it rounds nothing."""

    value: float = 1.0
    sizes: float = 0.0
    squares: float = 0.0
    learnt: bool = False
    """Whether the network's values are in this unit, and so must be converted when it changes."""

    def observe(self, rewards: np.ndarray) -> float:
        """Returns the factor by which the network's values must change."""
        kept, sizes = math.exp(-len(rewards) / MEMORY), np.abs(rewards, dtype=float)
        first = float(sizes.sum()) if os.environ.get("U", "w") == "w" else np.count_nonzero(sizes)
        self.sizes, self.squares = kept * self.sizes + first, kept * self.squares + float(sizes @ sizes)
        if not first:
            return 1.0
        # Each reward counts by its size, so that zeros and small costs do not hide a rare prize.
        power, before = math.log2(self.squares / self.sizes), self.value
        if os.environ.get("U", "w") != "w":
            power /= 2
        power += float(os.environ.get("UP", 0))
        if abs(power - math.log2(before)) > SLACK:
            self.value = 2.0 ** round(power)
        return before / self.value if self.learnt else 1.0

    def get_state(self) -> dict[str, Any]:
        return asdict(self)

    def set_state(self, state: Mapping[str, Any]) -> None:
        vars(self).update(state)
