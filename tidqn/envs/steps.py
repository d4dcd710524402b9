"""Stacks what single environments give into a `Step`, and refuses what breaks Gymnasium's contract."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from tidqn.envs.interface import Step
from tidqn.envs.scores import LEARNING_REWARD
from tidqn.errors import UserError

DEEPEST_INFO = 8
_NUMBER = int | float | np.number | np.bool_


def is_text(space: spaces.Space) -> bool:
    """Also an environment's own kind of space, if it holds strings."""
    return isinstance(space, spaces.Text) or (space.dtype is not None and space.dtype.kind == "U")


def make_step(space: spaces.Space, rows: Sequence[tuple[Any, ...]], first: np.ndarray) -> Step:
    """Stack the five-value results of single environments."""
    observations, rewards, terminated, truncated, infos = zip(*rows, strict=True)
    reward = _column(rewards, np.float64, "a reward")
    over = _column(terminated, bool, "a `terminated`")
    cut = _column(truncated, bool, "a `truncated`") & ~over
    absent: dict[tuple[str, ...], np.ndarray] = {}
    if not all(issubclass(kind, Mapping) for kind in set(map(type, infos))):
        raise UserError("The environment gave an `info` that is not a dict. With nothing to say, give {}.")
    info = _stack_infos(infos, (), absent)
    if not np.isfinite(reward + info[LEARNING_REWARD] if LEARNING_REWARD in info else reward).all():
        raise UserError("The environment gave a reward that is not a finite number.")
    return Step(stack_observations(space, observations), reward, over, cut, first, info, absent)


def _column(values: Sequence[Any], kind: Any, what: str) -> np.ndarray:
    try:
        return np.array(values, kind).reshape(len(values))
    except (TypeError, ValueError):
        pass
    try:  # An initial state's plain 0 may stand beside arrays of one number.
        return np.array([np.asarray(value, kind).item() for value in values], kind)
    except (TypeError, ValueError):
        raise UserError(f"The environment gave {what} that is not one number: {values!r:.80}.") from None


def stack_observations(space: spaces.Space, observations: Sequence[Any], name: str = "obs") -> Any:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        parts = {}
        for key, part in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            try:
                own = [observation[key] for observation in observations]
            except (IndexError, KeyError, TypeError):
                raise UserError(f"An observation lacks {name}[{key!r}], which its space has.") from None
            parts[key] = stack_observations(part, own, f"{name}[{key!r}]")
        return parts if isinstance(space, spaces.Dict) else tuple(parts.values())
    if is_text(space):
        if not all(isinstance(text, str) for text in observations):
            raise UserError(f"{name} must be text, as its space says, not {observations[0]!r:.60}.")
        return np.array(observations, str)
    if space.shape is None:
        return np.zeros((len(observations), 0))
    try:
        stacked = np.array(observations)
    except ValueError:
        raise UserError(f"{name} changes its shape, but its space has {space.shape}.") from None
    if stacked.dtype.kind not in "biuf":
        raise UserError(f"{name} must be numbers, as its space says, not {observations[0]!r:.60}.")
    if stacked.shape[1:] != space.shape:
        raise UserError(
            f"An observation has shape {stacked.shape[1:]} in {name}, but its space has {space.shape}."
        )
    _check_values(space, stacked, name)
    return stacked


def _check_values(space: Any, values: np.ndarray, name: str) -> None:
    """A Box of floats may overstep its bounds, which only scale it."""
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        raise UserError(f"The environment gave an observation with NaN or an infinite value, in {name}.")
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        sizes = space.n if isinstance(space, spaces.Discrete) else space.nvec
        low, high = space.start, space.start + (sizes - 1)
    elif isinstance(space, spaces.Box) and space.dtype == np.uint8 != values.dtype:
        low, high = 0, 255
    else:
        return
    if (wrong := (values < low) | (values > high) | (values % 1 != 0)).any():
        raise UserError(
            f"The environment gave {values[wrong][0]} in {name}, which is outside its space, {space}."
        )


def _stack_infos(
    infos: Sequence[Mapping[str, Any]], path: tuple[str, ...], absent: dict[tuple[str, ...], np.ndarray]
) -> dict[str, Any]:
    """Numbers, arrays of numbers, texts and dicts of those. The first row that has a key settles its form."""
    stacked: dict[str, Any] = {}
    for key in {key: None for info in infos for key in info}:
        values = [_readable(info.get(key)) for info in infos]
        model = next((value for value in values if value is not None), None)
        if isinstance(model, Mapping):
            if len(path) < DEEPEST_INFO:
                inner = [value if isinstance(value, Mapping) else {} for value in values]
                stacked[key] = _stack_infos(inner, (*path, key), absent)
        elif model is not None:
            lacks = [type(value) is not type(model) or _shape(value) != _shape(model) for value in values]
            if any(lacks):
                absent[(*path, key)] = np.array(lacks)
                blank = "" if isinstance(model, str) else np.zeros(_shape(model))
                values = [blank if lacking else value for value, lacking in zip(values, lacks, strict=True)]
            stacked[key] = np.array(values, str if isinstance(model, str) else np.float64)
    return stacked


def _shape(value: Any) -> tuple[int, ...]:
    return getattr(value, "shape", ())


def _readable(value: Any) -> Any:
    """A float, an array, a text or a dict; None for anything else."""
    if isinstance(value, _NUMBER):
        return float(value)
    if isinstance(value, list | tuple) and all(isinstance(item, _NUMBER) for item in value):
        return np.array(value)
    if isinstance(value, np.ndarray):
        return None if value.dtype.kind not in "biuf" else value if value.ndim else float(value)
    return str(value) if isinstance(value, str) else value if isinstance(value, Mapping) else None


def readable_info(info: Any, depth: int = 0) -> Any:
    """The part of an `info` that a `Step` takes in, as a copy."""
    if not isinstance(info, Mapping):
        return info.copy() if isinstance(info, np.ndarray) else info
    kept = {key: _readable(value) for key, value in info.items()} if depth <= DEEPEST_INFO else {}
    return {key: readable_info(value, depth + 1) for key, value in kept.items() if value is not None}
