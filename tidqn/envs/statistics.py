"""The running statistics of Gymnasium's normalising wrappers: one set for a batch and for its tests."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.wrappers.utils import RunningMeanStd

from tidqn.envs.scores import layers_of
from tidqn.errors import UserError

Statistics = list[dict[str, Any]]


def _places(env: Any) -> list[tuple[Any, str]]:
    return [
        (wrapper, name)
        for wrapper in layers_of(env)
        for name, value in vars(wrapper).items()
        if isinstance(value, RunningMeanStd)
    ]


def share(envs: Sequence[Any]) -> None:
    for env in envs[1:]:
        for (wrapper, name), (first, _) in zip(_places(env), _places(envs[0]), strict=True):
            setattr(wrapper, name, getattr(first, name))


def read(env: Any) -> Statistics:
    found = (getattr(wrapper, name) for wrapper, name in _places(env))
    return [{key: np.array(getattr(one, key)) for key in ("mean", "var", "count")} for one in found]


def restore(env: Any, statistics: Sequence[Mapping[str, Any]] | None, *, frozen: bool) -> None:
    """None, from a run that stored none, leaves the wrappers as they are."""
    if statistics is None:
        return
    if len(places := _places(env)) != len(statistics):
        raise UserError(
            f"The run was trained with {len(statistics)} normalising wrappers, and this environment has "
            f"{len(places)}."
        )
    for (wrapper, name), stored in zip(places, statistics, strict=True):
        running = getattr(wrapper, name)
        running.mean, running.var, running.count = stored["mean"], stored["var"], float(stored["count"])
        if frozen:
            wrapper.update_running_mean = False
