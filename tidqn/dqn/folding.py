"""Which of an environment's wrappers an exported network can take the place of."""

import functools
from dataclasses import dataclass, field
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces, wrappers
from gymnasium.vector.utils import batch_space

from tidqn.envs.scores import layers_of
from tidqn.teaching.observations import holds_numbers, parts_of

_UNSEEN = (
    gymnasium.RewardWrapper,
    wrappers.NormalizeReward,
    wrappers.OrderEnforcing,
    wrappers.PassiveEnvChecker,
    wrappers.RecordEpisodeStatistics,
    wrappers.TimeLimit,
)
"""These change neither what a network sees nor what its actions do."""


@dataclass
class Folding:
    space: Any = None
    """Of what the file takes. It is flattened, and then scaled, to give what the run observed."""
    scalings: list[tuple[np.ndarray, np.ndarray]] = field(default_factory=list)
    """What is taken from each number, and what it is then divided by, in turn."""
    folded: list[str] = field(default_factory=list)
    needed: list[str] = field(default_factory=list)
    """The wrappers that a player must still apply. Both lists are innermost first."""


def fold(env: Any, observe: str) -> Folding:
    """From the outermost wrapper inwards, up to the first that the network cannot stand in for."""
    found, stacks = Folding(), list[int]()
    going = observe == "vector" and isinstance(env.observation_space, spaces.Box)
    for layer in layers_of(env):
        if isinstance(layer, _UNSEEN):
            continue
        kind, below = type(layer), layer.env.observation_space
        flattens = kind is wrappers.FlattenObservation and not stacks
        if going and flattens and all(holds_numbers(part) for _, part in parts_of(below)):
            going = isinstance(below, spaces.Box)
        elif going and (scalings := _scalings(layer, below)) is not None:
            frames = int(np.prod(stacks))
            found.scalings[:0] = [
                (np.tile(a.ravel(), frames), np.tile(b.ravel(), frames)) for a, b in scalings
            ]
        else:
            found.needed.insert(0, kind.__name__)
            # Scaling each frame of a stack is the same as stacking scaled frames, unless some are padding.
            if kind is wrappers.FrameStackObservation and layer.padding_type == "reset":
                stacks.insert(0, layer.stack_size)
            else:
                going &= isinstance(layer, gymnasium.ActionWrapper)
            continue
        found.folded.insert(0, kind.__name__)
        found.space = functools.reduce(batch_space, stacks, below)
    return found


def _scalings(layer: Any, below: Any) -> list[tuple[np.ndarray, np.ndarray]] | None:
    """None unless the wrapper only scales and shifts the numbers of a Box, and keeps their order."""
    kind, is_float = type(layer), getattr(layer.observation_space, "dtype", None) in (np.float32, np.float64)
    if not isinstance(below, spaces.Box):
        return None
    if kind is wrappers.NormalizeObservation and not layer.update_running_mean:
        return [(layer.obs_rms.mean, np.sqrt(layer.obs_rms.var + layer.epsilon))]
    if kind is wrappers.RescaleObservation and is_float:
        at_zero, at_one = (layer.observation(np.full(below.shape, value)) for value in (0.0, 1.0))
        return [(at_zero / (at_zero - at_one), 1 / (at_one - at_zero))] if (at_zero != at_one).all() else None
    reshapes = kind in (wrappers.FlattenObservation, wrappers.ReshapeObservation)
    return [] if reshapes or (kind is wrappers.DtypeObservation and is_float) else None
