"""The actions that an environment itself allows."""

import numpy as np

from tidqn.envs.actions import IN_PARTS, MASK_KEY, read_masks
from tidqn.envs.interface import EnvSpec, Step
from tidqn.errors import UserError


class LegalActions:
    def __init__(self, env: EnvSpec, obeyed: bool) -> None:
        self._env, self._obeyed = env, obeyed and bool(env.action_names)
        self.seen = False
        """Whether the environment has given a mask."""

    def __call__(self, step: Step) -> np.ndarray:
        """Bool [N, A]. A last observation may have any mask or none, and then allows everything."""
        everything = np.ones((len(step.first), len(self._env.action_names)), bool)
        if not self._obeyed:
            return everything
        masks = step.info.get(MASK_KEY)
        if masks is None and isinstance(step.observation, dict):
            masks = step.observation.get(MASK_KEY)
        if masks is None and not self.seen:
            return everything
        self.seen, acting = True, ~(step.terminated | step.truncated)
        lacking = everything[:, 0] if masks is None else step.absent.get((MASK_KEY,), ~everything[:, 0])
        if (lacking & acting).any():
            raise UserError(
                f"A step of {self._env.id} came without its action mask, so any action could be played. "
                f"Give it as info['{MASK_KEY}'] at each reset and step, or set env_mask=false."
            )
        if masks is None:
            return everything
        if isinstance(masks, dict):
            raise UserError(f"The action mask of {self._env.id} is a dict, and must be an array of 0 and 1.")
        joined = np.concatenate(masks, 1) if isinstance(masks, tuple) else masks
        legal = read_masks(self._env.action_space, joined, isinstance(masks, tuple) or IN_PARTS in step.info)
        empty = legal.sum(axis=1) == 0
        if (empty & acting).any():
            raise UserError(
                f"The action mask of {self._env.id} allows no action, and the episode has not ended."
            )
        return legal | empty[:, None]

    def first(self, step: Step) -> int:
        """The first row's first legal action."""
        return int(self(step)[0].argmax())
