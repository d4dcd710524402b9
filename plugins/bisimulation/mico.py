"""The MICo loss (Castro, Kastner, Panangaden and Rowland, 2021), which needs no model.

It learns, from each pair of a batch's transitions, the distance

    U(x, y) = (1 - gamma) E|r_x - r_y| + gamma E U(x', y'),

under the actions that replay holds, with x' and y' drawn independently. So U(x, x) is above 0 where play from
x has chance in it. The factor gives it the scale of d_fix.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tidqn.plugins.bisimulation.auxiliary import Schedule

_TINY = 1e-6


def _keras() -> Any:
    """A refused run does not wait for TensorFlow."""
    from tidqn.backend import keras

    return keras


def with_ending(features: Any) -> Any:
    """One more row, for the absorbing state that follows an ending. It has a direction, and no length."""
    ops = _keras().ops
    return ops.concatenate([features, ops.full((1, features.shape[1]), _TINY**0.5)])


def mico_distances(features: Any, beta: float) -> Any:
    """U [N, N] as activations [N, H] give it: the mean of their squares, plus `beta` times their angle."""
    ops = _keras().ops
    squares = ops.mean(ops.square(features), axis=1)
    unit = features * ops.rsqrt(squares * features.shape[1] + _TINY**2)[:, None]
    cosines = ops.matmul(unit, ops.transpose(unit))
    sines = ops.sqrt(ops.relu(1 - ops.square(cosines)) + _TINY)  # Unlike arccos, its slope is finite at 0.
    return (squares[:, None] + squares) / 2 + beta * ops.arctan2(sines, cosines)


def mico_loss(now: Any, later: Any, rewards: Any, discounts: Any, beta: float) -> Any:
    """From the activations before and after each transition. `rewards` are already scaled."""
    ops = _keras().ops
    later, discounts, rewards = with_ending(later), ops.pad(discounts, [(0, 1)]), ops.pad(rewards, [(0, 1)])
    later = ops.where(discounts[:, None] > 0, later, later[-1:])
    ahead = ops.maximum(discounts[:, None], discounts) * mico_distances(later, beta)
    targets = ops.stop_gradient(ops.abs(rewards[:, None] - rewards) + ahead)
    others = 1 - ops.eye(targets.shape[0])  # A transition is not independent of itself.
    errors = (mico_distances(with_ending(now), beta) - targets) * others
    return ops.mean(_keras().losses.huber(0.0, errors))


class MicoLoss:
    """`mico_loss` on the last hidden layer, as a term of the agent's loss."""

    def __init__(self, settings: Any, schedule: Schedule, gamma: float) -> None:
        self._settings, self._schedule, self._scale = settings, schedule, 1 - gamma

    def prepare(self, batch: Any) -> Mapping[str, np.ndarray]:
        some = slice(self._settings.sample)
        return {
            "weight": self._schedule.next_weight(),
            "rewards": (self._scale * batch.reward[some]).astype(np.float32),
            "discounts": batch.discount[some],
            **{f"next.{name}": values[some] for name, values in batch.next_inputs.items()},
        }

    def __call__(self, network: Any, inputs: Mapping[str, Any], data: Mapping[str, Any]) -> Any:
        first = {name: values[: self._settings.sample] for name, values in inputs.items()}
        now, later = (
            [*network.activations(one).values()][-2]
            for one in (first, {name: data[f"next.{name}"] for name in inputs})
        )
        return data["weight"] * mico_loss(now, later, data["rewards"], data["discounts"], self._settings.beta)
