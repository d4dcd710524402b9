"""Advice from a Python function: an observation in, and one of the environment's own actions out."""

import traceback
from collections.abc import Callable
from typing import Any

import numpy as np

from tidqn.envs.actions import to_env
from tidqn.envs.interface import EnvSpec, Step
from tidqn.errors import UserError


def name_of(function: Any) -> str:
    """In brackets, as is all that Python hands over, since no other process can find it by name."""
    return f"<{getattr(function, '__name__', type(function).__name__).strip('<>')}>"


class AdviceFunction:
    def __init__(self, name: str, function: Callable[[Any], Any], env: EnvSpec) -> None:
        self._name, self._function, self._space = name, function, env.action_space
        # As a key, 7.0 finds 7 and 7.5 finds nothing.
        self._indices = {_key(to_env(self._space, index)): index for index in range(len(env.action_names))}

    def __call__(self, step: Step) -> np.ndarray:
        """Each row's action from 0, or -1. The function is not asked about a terminal state."""
        advice = np.full(len(step.first), -1)
        for row in np.flatnonzero(~step.terminated).tolist():
            try:
                action = self._function(_copy_of_row(step.observation, row))
            except Exception as error:
                place = traceback.extract_tb(error.__traceback__)[1:2]
                where = "".join(f", at line {one.lineno} of {one.filename}" for one in place)
                raise self._fault(f"raised {error!r:.200}{where}", step, row) from error
            try:
                advice[row] = -1 if action is None else self._indices[_key(action)]
            except (KeyError, TypeError, ValueError):
                fault = f"gave {action!r:.80}, which is neither None nor an action of {self._space}"
                raise self._fault(fault, step, row) from None
        return advice

    def _fault(self, what: str, step: Step, row: int) -> UserError:
        seen = " ".join(repr(_copy_of_row(step.observation, row)).split())
        return UserError(f"The advice {self._name} {what}. The observation was {seen:.200}.")


def _key(action: Any) -> tuple[Any, ...]:
    return tuple(np.ravel(action).tolist())


def _copy_of_row(stacked: Any, row: int) -> Any:
    if isinstance(stacked, dict):
        return {key: _copy_of_row(part, row) for key, part in stacked.items()}
    if isinstance(stacked, tuple):
        return tuple(_copy_of_row(part, row) for part in stacked)
    return stacked[row].copy() if stacked.ndim > 1 else stacked[row].item()
