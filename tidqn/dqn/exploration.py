"""Choosing actions under a mask."""

import numpy as np


def greedy(q_values: np.ndarray, mask: np.ndarray, by_product: bool = False) -> np.ndarray:
    """The best allowed action of each row. `by_product` is the thesis's equation 4.1, in which a forbidden
    action's 0 beats every negative Q."""
    return (q_values * mask if by_product else np.where(mask, q_values, -np.inf)).argmax(axis=1)


def explore(actions: np.ndarray, mask: np.ndarray, epsilon: float, draws: np.ndarray) -> np.ndarray:
    """Swap each action, with chance `epsilon`, for any allowed one. `draws` is [N, 2], uniform in [0, 1)."""
    rank = (draws[:, 1] * mask.sum(axis=1)).astype(int)
    random = (mask.cumsum(axis=1) > rank[:, None]).argmax(axis=1)
    return np.where(draws[:, 0] < epsilon, random, actions)


def linear(start: float, end: float, step: int, steps: int) -> float:
    return end if step >= steps else start + (end - start) * step / steps


def choose_replay(sizes: np.ndarray, random: np.random.Generator) -> int:
    """The head to update next. By the square root of its experience, so that a rare task is not starved."""
    if len(sizes) == 1:
        return 0
    bounds = np.sqrt(sizes).cumsum()
    return int(np.searchsorted(bounds, random.random() * bounds[-1], side="right"))
