"""keras-rl's policies, on a batch of environments and under a mask."""

import inspect
from typing import Any

import numpy as np

from tidqn.agents import keras_rl
from tidqn.dqn.exploration import epsilon_greedy, linear
from tidqn.errors import UserError
from tidqn.settings.schema import Settings


class AnnealedEpsilonGreedy(keras_rl.Policy):
    """A run's policy. It chooses for a whole batch at once, and draws from the agent's generator."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    @property
    def epsilon(self) -> float:
        run = self._settings
        return linear(run.epsilon_start, run.epsilon_end, self.agent.step, run.epsilon_steps or 1)

    def select_actions(self, q_values: np.ndarray, mask: np.ndarray) -> np.ndarray:
        return epsilon_greedy(q_values, mask, self.epsilon, self.agent._random.random((len(mask), 2)))


def select_actions(policy: Any, q_values: np.ndarray, mask: np.ndarray) -> np.ndarray:
    if isinstance(policy, AnnealedEpsilonGreedy):
        return policy.select_actions(q_values, mask)
    takes_mask = "mask" in inspect.signature(getattr(policy, "inner_policy", policy).select_action).parameters
    return np.array([_select_action(policy, takes_mask, *row) for row in zip(q_values, mask, strict=True)])


def _select_action(policy: Any, takes_mask: bool, q_values: np.ndarray, mask: np.ndarray) -> int:
    """A policy sees the allowed actions alone, unless it must know which is which."""
    if takes_mask:
        action = policy.select_action(q_values=q_values, mask=mask)
    elif isinstance(policy, keras_rl.BoltzmannGumbelQPolicy):
        action = policy.select_action(q_values=np.where(mask, q_values, -np.inf))
    else:
        action = np.flatnonzero(mask)[policy.select_action(q_values=q_values[mask])]
    if not mask[action]:
        raise UserError(f"{type(policy).__name__} chose action {action}, which the mask forbids.")
    return int(action)
