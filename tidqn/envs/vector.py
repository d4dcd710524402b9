"""A batch that is a Gymnasium vector environment."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper
from gymnasium.vector.utils import concatenate, create_empty_array, iterate
from gymnasium.wrappers import vector

from tidqn.envs import recorders
from tidqn.envs.actions import to_env
from tidqn.envs.adapted import with_mask
from tidqn.envs.interface import Step
from tidqn.envs.steps import make_step
from tidqn.errors import UserError

_STATELESS = (
    vector.TransformAction,
    vector.TransformObservation,
    vector.TransformReward,
    vector.VectorizeTransformAction,
    vector.VectorizeTransformObservation,
    vector.VectorizeTransformReward,
)


class _KeptOptions(dict[str, Any]):
    """Gymnasium's vector environments pop `reset_mask`, and the wrappers above then reset every row."""

    def pop(self, key: str, *_: Any) -> Any:
        return self[key]


class VectorEnvironments:
    """Gymnasium's default mode of autoreset passes each observation once, as a `Step` does. In another mode,
    or on a restart, the environment takes the action that it should ignore, and is then reset."""

    def __init__(self, env: VectorEnv, *, counted: bool = False, masked: bool = False) -> None:
        """With `counted`, actions count from 0. With `masked`, each one's `action_masks()` goes in `info`."""
        self.size = env.num_envs
        self.rows: list[tuple[Any, ...]] = []
        """The five values that each environment last gave."""
        self._env = vector.DictInfoToList(env)
        self._mode = AutoresetMode(env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
        self._ended = np.zeros(self.size, bool)
        self._counted, self._masked = counted, masked and _each_has(env, "action_masks")

    def reset(self, seeds: Sequence[Any], options: Any = None) -> Step:
        """The first of the seeds is for the whole vector environment."""
        self.rows = self._openings(seed=seeds[0], options=options)
        return self._step(np.ones(self.size, bool))

    def send(self, actions: np.ndarray, restart: np.ndarray) -> None:
        space = self._env.single_action_space
        empty: Any = create_empty_array(space, self.size)
        played = [to_env(space, action) if self._counted else action for action in actions.tolist()]
        self._actions = concatenate(space, played, empty)
        self._restart = restart

    def recv(self) -> Step:
        if self._mode is AutoresetMode.DISABLED:
            self._reset_rows(self._ended)
        observations, *values, infos = self._env.step(self._actions)
        self.rows = list(zip(self._each(observations), *values, infos, strict=True))
        first = self._ended | self._restart
        self._reset_rows(first & ~self._ended if self._mode is AutoresetMode.NEXT_STEP else first)
        for row, (_, *outcome, info) in enumerate(self.rows):
            if "final_obs" in info:
                self.rows[row] = (info["final_obs"], *outcome, info.get("final_info", {}))
        return self._step(first)

    def _step(self, first: np.ndarray) -> Step:
        if self._masked:
            masks = self._env.unwrapped.call("action_masks")  # type: ignore[attr-defined]
            self.rows = [
                (*row[:4], with_mask(row[4], mask)) for row, mask in zip(self.rows, masks, strict=True)
            ]
        step = make_step(self._env.single_observation_space, self.rows, first)
        self._ended = step.terminated | step.truncated
        return step

    def _reset_rows(self, chosen: np.ndarray) -> None:
        if not chosen.any():
            return
        options = (_KeptOptions if isinstance(self._env.env, VectorWrapper) else dict)(reset_mask=chosen)
        for row, opening in enumerate(self._openings(options=options)):
            if chosen[row]:
                self.rows[row] = opening
            elif not data_equivalence(opening[0], self.rows[row][0]):
                raise UserError(
                    f"An episode had to end early, and {self._env.unwrapped} cannot reset one environment "
                    "alone. Make it with gymnasium.make_vec(..., vectorization_mode='sync')."
                )

    def _openings(self, **arguments: Any) -> list[tuple[Any, ...]]:
        observations, infos = self._env.reset(**arguments)
        pairs = zip(self._each(observations), infos, strict=True)
        return [(observation, 0.0, False, False, info) for observation, info in pairs]

    def _each(self, observations: Any) -> Any:
        """From a copy, since a vector environment may write its next observations over these."""
        return iterate(self._env.observation_space, copy.deepcopy(observations))

    def close(self) -> None:
        self._env.close()


def follower_of_episodes(env: VectorEnv) -> str | None:
    """A wrapper in `env` that would miss the end of an episode that is ended from above, by name."""
    while isinstance(env, VectorWrapper):
        if not isinstance(env, _STATELESS):
            return f"the vector wrapper {type(env).__name__}"
        env = env.env
    return "each environment's recorder of episodes" if _each_has(env, recorders.MARK) else None


def _each_has(env: VectorEnv, attribute: str) -> bool:
    call = getattr(env.unwrapped, "call", None)
    return call is not None and all(call("has_wrapper_attr", attribute))
