"""The choice of an action under a mask, in training and in play."""

from collections.abc import Callable

import numpy as np

BatchPolicy = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From Q-values [N, A] and the allowed actions [N, A] to an action for each row."""


def choose(q_values: np.ndarray, mask: np.ndarray, allowed: np.ndarray, policy: BatchPolicy) -> np.ndarray:
    """An action that is `allowed` but outside the `mask` is worth 0, which beats every negative Q. That is
    the thesis's equation 4.1. In any other form of masking the two are the same."""
    return policy(q_values if allowed is mask else q_values * mask, allowed)


def greedy(q_values: np.ndarray, mask: np.ndarray) -> np.ndarray:
    return np.where(mask, q_values, -np.inf).argmax(axis=1)


def explore(actions: np.ndarray, mask: np.ndarray, epsilon: float, draws: np.ndarray) -> np.ndarray:
    """Swap each action, with chance `epsilon`, for any allowed one. `draws` is [N, 2], uniform in [0, 1)."""
    counts = mask.cumsum(axis=1)
    random = (counts > draws[:, 1:] * counts[:, -1:]).argmax(axis=1)
    return np.where(draws[:, 0] < epsilon, random, actions)


def over(action: np.ndarray, advice: np.ndarray | None) -> np.ndarray:
    """The advice where there is any, which -1 is not, and else the action."""
    return action if advice is None else np.where(advice < 0, action, advice)


def linear(start: float, end: float, step: int, steps: int) -> float:
    return end if step >= steps else start + (end - start) * step / steps
