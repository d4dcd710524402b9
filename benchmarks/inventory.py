"""Lost-sales inventory (Zipkin, 2008), as `--env inventory:Inventory-v0` from this folder."""

from typing import Any

import gymnasium
import numpy as np

MEAN_DEMAND, HOLDING_COST, LOST_SALE_COST, LARGEST_ORDER = 5, 1, 9, 10


class Inventory(gymnasium.Env):
    """It shows the stock and the three orders on their way. An order arrives four steps after it is made."""

    observation_space = gymnasium.spaces.Box(0, np.inf, (4,), np.float32)
    action_space = gymnasium.spaces.Discrete(LARGEST_ORDER + 1)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self._stock, self._coming = 8, [5, 5, 5]
        return self._observation(), {}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        left = self._stock - int(self.np_random.poisson(MEAN_DEMAND))
        cost = HOLDING_COST * max(left, 0) + LOST_SALE_COST * max(-left, 0)
        arriving, *self._coming = *self._coming, int(action)
        self._stock = max(left, 0) + arriving
        return self._observation(), -float(cost), False, False, {}

    def _observation(self) -> np.ndarray:
        return np.array([self._stock, *self._coming], np.float32)


gymnasium.register("Inventory-v0", Inventory, max_episode_steps=100)
