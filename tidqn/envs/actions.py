"""Action spaces as the numbers from 0 to A - 1, and an environment's own mask over those."""

import itertools
import math
from typing import Any

import numpy as np
from gymnasium import spaces

from tidqn.errors import UserError

MOST_COMBINATIONS = 4096
MASK_KEY = "action_mask"
IN_PARTS = "tidqn.mask_in_parts"
"""A key in `info`, where a joined mask would no longer show that it came in parts."""


def is_countable(space: Any) -> bool:
    return isinstance(space, spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary)


def _sizes(space: Any) -> list[int]:
    if isinstance(space, spaces.MultiBinary):
        return [2] * math.prod(space.shape)
    return np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec).tolist()


def default_names(space: Any) -> tuple[str, ...]:
    """A MultiDiscrete space has one action for each combination, named like `2_0`."""
    if isinstance(space, spaces.Discrete):
        return tuple(map(str, range(int(space.n))))
    if math.prod(_sizes(space)) > MOST_COMBINATIONS:
        raise UserError(f"{space} has more than the limit of {MOST_COMBINATIONS:,} combinations of actions.")
    return tuple("_".join(map(str, parts)) for parts in itertools.product(*map(range, _sizes(space))))


def to_env(space: Any, index: int) -> Any:
    if isinstance(space, spaces.Discrete):
        return index + int(space.start)
    parts = np.reshape(np.unravel_index(index, _sizes(space)), space.shape)
    return (parts + getattr(space, "start", 0)).astype(space.dtype)


def to_indices(space: Any, actions: Any) -> np.ndarray:
    """The inverse of `to_env`, for a batch."""
    if isinstance(space, spaces.Discrete):
        return np.asarray(actions, int).reshape(-1) - int(space.start)
    starts = np.ravel(getattr(space, "start", 0)).astype(int)
    parts = np.asarray(actions).astype(int).reshape(len(actions), -1) - starts
    return np.ravel_multi_index(tuple(parts.T), _sizes(space))


def read_masks(space: Any, masks: np.ndarray, in_parts: bool = False) -> np.ndarray:
    """Bool [N, A]. For several choices at once, a mask may list each one's options in turn."""
    sizes, flat = _sizes(space), masks.reshape(len(masks), -1)
    if flat.dtype.kind not in "biuf" or not ((flat == 0) | (flat == 1)).all():
        raise UserError(
            "The environment's action mask must hold only 0 and 1. To ignore it, set env_mask=false."
        )
    if len(sizes) > 1 and flat.shape[1] == sum(sizes):
        if flat.shape[1] == math.prod(sizes) and not in_parts and (flat != flat[:, :1]).any():
            raise UserError(
                f"The environment's action mask has {flat.shape[1]} entries, which for {space} could be each "
                "dimension's options or their combinations. For the first, give a tuple with an array for "
                f"each dimension. For the second, make the action space Discrete({flat.shape[1]})."
            )
        first, *others = np.split(flat != 0, np.cumsum(sizes)[:-1], axis=1)
        for other in others:
            first = (first[:, :, None] & other[:, None]).reshape(len(flat), -1)
        return first
    if flat.shape[1] != math.prod(sizes):
        raise UserError(
            f"The environment's action mask has {flat.shape[1]} entries, which does not fit {space}. "
            "To ignore it, set env_mask=false."
        )
    if len(sizes) > 1 and np.squeeze(masks[0]).shape not in (
        flat.shape[1:],
        tuple(n for n in sizes if n > 1),
    ):
        raise UserError(
            f"The environment's action mask has shape {masks.shape[1:]}, where {space} has {sizes}."
        )
    return flat != 0


def write_masks(space: Any, masks: np.ndarray) -> np.ndarray:
    """As sb3-contrib takes them: for several choices at once, each one's options in turn."""
    if isinstance(space, spaces.Discrete):
        return masks.copy()
    sizes = _sizes(space)
    table, axes = masks.reshape(len(masks), *sizes), set(range(1, len(sizes) + 1))
    return np.concatenate([table.any(axis=tuple(axes - {axis})) for axis in sorted(axes)], axis=1)
