"""Lost-sales inventory (Zipkin, 2008), as `--env inventory:Inventory-v0` from this folder."""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from scipy.stats import poisson

MEAN_DEMAND, HOLDING_COST, LOST_SALE_COST, LARGEST_ORDER = 5, 1, 9, 10
STEPS, START = 100, (8, 5, 5, 5)
MOST_STOCK = 50
"""`exact_score` counts a larger stock as this one. Only a very poor policy has so much."""


class Inventory(gymnasium.Env):
    """It shows the stock and the three orders on their way. An order arrives four steps after it is made."""

    observation_space = gymnasium.spaces.Box(0, np.inf, (4,), np.float32)
    action_space = gymnasium.spaces.Discrete(LARGEST_ORDER + 1)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self._stock, *self._coming = START
        return self._observation(), {}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        left = self._stock - int(self.np_random.poisson(MEAN_DEMAND))
        cost = HOLDING_COST * max(left, 0) + LOST_SALE_COST * max(-left, 0)
        arriving, *self._coming = *self._coming, int(action)
        self._stock = max(left, 0) + arriving
        return self._observation(), -float(cost), False, False, {}

    def _observation(self) -> np.ndarray:
        return np.array([self._stock, *self._coming], np.float32)


gymnasium.register("Inventory-v0", Inventory, max_episode_steps=STEPS)


def exact_score(policy: Callable[[np.ndarray], np.ndarray] | None = None) -> float:
    """The mean score of a policy, from observations [N, 4] to orders [N], or with none that of the best."""
    shape = (MOST_STOCK + 1, *[LARGEST_ORDER + 1] * 3)
    stock, orders = np.arange(shape[0]), np.arange(shape[1])
    left = np.where(stock, poisson.pmf(stock[:, None] - stock, MEAN_DEMAND), 0)
    left[:, 0] = 1 - left.sum(axis=1)
    kept = left @ stock
    cost = HOLDING_COST * kept + LOST_SALE_COST * (MEAN_DEMAND - stock + kept)
    arrived = np.minimum(stock[:, None] + orders, MOST_STOCK)
    chosen = policy and policy(np.indices(shape, np.float32).reshape(4, -1).T).astype(int).reshape(*shape, 1)
    values = np.zeros(shape)
    for _ in range(STEPS):
        q = np.tensordot(left, values[arrived], 1)
        q = q.max(axis=-1) if chosen is None else np.take_along_axis(q, chosen, -1)[..., 0]
        values = q - cost.reshape(-1, 1, 1, 1)
    return float(values[START])
