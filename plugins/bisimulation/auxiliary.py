"""The auxiliary loss that pulls distances between activations towards a distance between states."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tidqn import Training


def distance_loss(activations: Any, targets: Any) -> Any:
    """Equations 4.2 and 4.3 of Albers (2020), for activations [N, H] and their target distances [N, N].

    Each activation gets a goal that moves it by half of every pair's shortfall, along their joining line.
    The loss is the mean squared distance to these goals. Activations that coincide have no line between them,
    and do not push each other.
    """
    from tidqn.backend import keras

    ops = keras.ops
    points = ops.stop_gradient(activations)
    norms = ops.sum(ops.square(points), axis=1)
    both = norms[:, None] + norms
    squares = both - 2 * ops.matmul(points, ops.transpose(points))
    apart = squares > 1e-6 * both + 1e-12  # Closer than this, a square is float32's rounding.
    pushes = ops.where(apart, targets * ops.rsqrt(ops.where(apart, squares, 1.0)), 0.0) - 1
    goals = points + (ops.sum(pushes, axis=1, keepdims=True) * points - ops.matmul(pushes, points)) / 2
    return ops.mean(ops.sum(ops.square(activations - goals), axis=1))


class Schedule:
    """The weight of either loss."""

    def __init__(self, settings: Any) -> None:
        self._settings, self.applications = settings, 0
        self.training: Training | None = None

    def next_weight(self) -> np.ndarray:
        settings, episodes = self._settings, self.training.episodes if self.training else 0
        stopped = settings.stop_episode is not None and episodes >= settings.stop_episode
        weight = 0 if stopped else settings.weight * settings.decay**self.applications
        self.applications += not stopped
        return np.array(weight, np.float32)


class BisimulationLoss:
    """`distance_loss` on a hidden layer, as a term of the agent's loss. `start` hands it the states."""

    def __init__(self, settings: Any, schedule: Schedule, seed: int) -> None:
        self._settings, self._schedule, self._seed = settings, schedule, seed

    def start(self, training: Training, inputs: Mapping[str, np.ndarray], distances: np.ndarray) -> None:
        self._inputs = inputs
        layers = training.network.activations(inputs)
        self._layer = list(layers)[-2]
        farthest = self._settings.d_e_max or np.sqrt(128 * layers[self._layer].shape[1])
        self._targets = (farthest * distances).astype(np.float32)

    def prepare(self, batch: Any) -> Mapping[str, np.ndarray]:
        settings, states = self._settings, np.arange(len(self._targets))
        if len(states) > settings.sample:
            random = np.random.default_rng([self._seed, self._schedule.applications])
            states = random.permutation(states)[: settings.sample]
        chosen = {f"input.{name}": values[states] for name, values in self._inputs.items()}
        targets = self._targets[np.ix_(states, states)]
        return {"weight": self._schedule.next_weight(), "targets": targets, **chosen}

    def __call__(self, network: Any, inputs: Mapping[str, Any], data: Mapping[str, Any]) -> Any:
        hidden = network.activations({name: data[f"input.{name}"] for name in self._inputs})[self._layer]
        return data["weight"] * distance_loss(hidden, data["targets"])
