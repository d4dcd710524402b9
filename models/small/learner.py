"""The DQN update of a small network, in the Keras variables' own memory.

A call of TensorFlow costs more than all the arithmetic of such an update. The step equals `Learner`'s but for
rounding.
"""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from tidqn.backend import keras, memory_of, on_cpu
from tidqn.dqn.learner import Learner
from tidqn.dqn.network import Dueling, QNetwork, Reflection
from tidqn.models.differences.kernels import adam
from tidqn.models.small import layers
from tidqn.settings.schema import Settings
from tidqn.teaching.design import Batch


class SmallTorso:
    """A torso whose `features` repeat, in NumPy, all that it does before its first weights."""

    jit = True
    threaded = False
    learner_options = ("margin",)

    def features(self, observation: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def make_learner(
        self, settings: Settings, network: QNetwork, optimizer: Any, **options: Any
    ) -> Learner | None:
        # A subclass that has other layers has other features too.
        is_described = {"__call__", "features"} <= vars(type(self)).keys()
        if settings.numba_update and is_described and SmallLearner.can_train(network):
            return SmallLearner(network, optimizer, features=self.features, **options)
        return None


class SmallLearner(Learner):
    """For Adam and no auxiliary loss. Once it has updated, weights may be assigned only with `set_state`."""

    def __init__(
        self,
        network: QNetwork,
        optimizer: Any,
        *,
        features: Callable[[np.ndarray], np.ndarray],
        **options: Any,
    ) -> None:
        super().__init__(network, optimizer, **options)
        self._features = features
        self._rate = float(keras.ops.convert_to_numpy(optimizer.learning_rate))
        self._blas = ThreadpoolController().select(user_api="blas")

    @staticmethod
    def can_train(network: QNetwork) -> bool:
        in_reach = all(on_cpu(weight) and weight.dtype == "float32" for weight in network.model.weights)
        return in_reach and layers.knows(network.named_weights())

    @functools.cached_property
    def _memory(self) -> tuple[layers.Layers, layers.Layers, dict[str, np.ndarray]]:
        """The online and the target network, and Adam's variables."""
        dueling = any(isinstance(layer, Dueling) for layer in self.network.model.layers)
        online, target, slots = (
            {name: memory_of(variable) for name, variable in variables.items()}
            for variables in (
                self.network.named_weights(),
                self.target.named_weights(),
                self._optimizers.slots(),
            )
        )
        mirrors = [one.get_config() for one in self.network.model.layers if isinstance(one, Reflection)]
        layers_of = functools.partial(
            layers.Layers, features=self._features, dueling=dueling, mirrors=mirrors
        )
        return layers_of(online), layers_of(target), slots

    def set_learning_rate(self, rate: float) -> None:
        super().set_learning_rate(rate)
        self._rate = float(np.float32(rate))

    def copy_to_target(self, share: float = 1.0) -> None:
        if self.updated and share == 1:
            online, target, _ = self._memory
            for name, weight in online.weights.items():
                np.copyto(target.weights[name], weight)
        else:
            super().copy_to_target(share)
            self.__dict__.pop("_memory", None)

    def set_state(self, state: Mapping[str, Any]) -> None:
        super().set_state(state)
        self.__dict__.pop("_memory", None)

    def q_values(self, inputs: Any) -> np.ndarray:
        with self._blas.limit(limits=1):
            return self._memory[0].forward(inputs)[:, None]

    def update(self, batch: Batch, head: int = 0) -> np.ndarray:
        self.updated.add(head)
        (online, target, slots), size = self._memory, len(batch.action)
        both = {name: np.concatenate([now, batch.next_inputs[name]]) for name, now in batch.inputs.items()}
        with self._blas.limit(limits=1), np.errstate(all="ignore"):
            q_values = online.forward(both if self.rule.reads_online else batch.inputs)
            frozen = target.forward(both if self.rule.munchausen else batch.next_inputs)
            taken = np.arange(size), batch.action
            error = q_values[taken] - self.rule(np, batch, frozen[:size], frozen[-size:], q_values[size:])
            slopes, clipped = (
                np.zeros_like(frozen[:size]),
                np.clip(error, -self._huber_delta, self._huber_delta),
            )
            slopes[taken] = clipped / size
            loss = clipped @ (error - clipped / 2)
            if self._margin and batch.mask is not None:
                best = np.where(batch.mask, q_values[:size], -np.inf).max(axis=1, keepdims=True)
                excess = np.maximum(q_values[:size] + self._margin - best, 0) * ~batch.mask
                pushes = np.minimum(excess, self._huber_delta)
                slopes += pushes / size
                loss += (pushes * (excess - pushes / 2)).sum()
            self._step(online.backward(slopes), online.weights, slots)
            return np.array([loss, q_values[:size].max(axis=1).sum()]) / size

    def _step(self, gradients: layers.Arrays, weights: layers.Arrays, slots: layers.Arrays) -> None:
        slots["iterations"][...] += 1
        count, first, second = int(slots["iterations"]), self.optimizer.beta_1, self.optimizer.beta_2
        rate = self._rate * (1 - second**count) ** 0.5 / (1 - first**count)
        rates = np.array([rate, 1 - first, 1 - second, self.optimizer.epsilon], np.float32)
        for name, gradient in gradients.items():
            moments = slots[f"{name}/momentum"].ravel(), slots[f"{name}/velocity"].ravel()
            adam(weights[name].ravel(), *moments, gradient.ravel(), rates)
