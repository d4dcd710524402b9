"""The DQN update, compiled. Batched training and keras-rl's `fit` both use it."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tidqn.backend import (
    compile_function,
    convolution_dtype,
    has_bfloat16,
    in_halves,
    keras,
    to_numpy,
    value_and_gradients,
)
from tidqn.dqn.network import QNetwork
from tidqn.teaching.design import AuxiliaryLoss, Batch

ops = keras.ops


class Steps(NamedTuple):
    """What an update needs of a `Batch` besides its states."""

    action: Any
    reward: Any
    discount: Any
    next_mask: Any
    next_head: Any
    mask: Any


def steps_of(batch: Batch) -> Steps:
    mask = np.ones_like(batch.next_mask) if batch.mask is None else batch.mask
    return Steps(batch.action, batch.reward, batch.discount, batch.next_mask, batch.next_head, mask)


class Learner:
    def __init__(
        self,
        network: QNetwork,
        optimizer: Any,
        *,
        double: bool,
        huber_delta: float,
        losses: Sequence[AuxiliaryLoss] = (),
        metrics: Sequence[Callable[[Any, Any], Any]] = (),
        jit: bool = True,
        threaded: bool = False,
        mixed_precision: bool = False,
        munchausen: float = 0.0,
        temperature: float = 0.03,
    ) -> None:
        self.network = network
        self.target = QNetwork(keras.models.clone_model(network.model, clone_function=_copy_layer))
        self.optimizer = optimizer
        self._double = double
        self._munchausen, self._temperature = munchausen, temperature
        self._huber_delta = huber_delta
        self._losses = losses
        self._metrics = metrics
        self._convolution_dtype = "bfloat16" if mixed_precision and has_bfloat16() else "float32"
        if not optimizer.built:
            optimizer.build(network.model.trainable_variables)
        self._q_values = compile_function(functools.partial(in_halves, network, when=threaded), jit=jit)
        self._updates = [
            compile_function(functools.partial(self._update, head), jit=jit)
            for head in range(len(network.heads))
        ]
        self._copy = compile_function(self._copy_target, jit=False)
        self._blend = compile_function(self._blend_target, jit=False)
        self.copy_to_target()

    def q_values(self, inputs: Any) -> np.ndarray:
        """[B, heads, A]"""
        return to_numpy(self._q_values(inputs))

    def update(self, batch: Batch, head: int = 0) -> np.ndarray:
        """One gradient step on the torso and one head. Returns the loss, each metric, and the mean best Q."""
        extra = [dict(loss.prepare(batch)) for loss in self._losses]
        before = convolution_dtype.set(self._convolution_dtype)
        try:
            return to_numpy(self._updates[head](batch.inputs, batch.next_inputs, steps_of(batch), extra))
        finally:
            convolution_dtype.reset(before)

    def _update(
        self, index: int, inputs: Any, next_inputs: Any, steps: Steps, extra: Sequence[Mapping[str, Any]]
    ) -> Any:
        head = self.network.heads[index]
        second = None
        if self._munchausen:
            second = self.target(inputs)
        elif self._double:
            second = self.network(next_inputs)
        target = self._targets(index, self.target(next_inputs), second, steps)

        def objective() -> tuple[Any, Any]:
            loss, measures = self._loss(head(inputs, training=True), steps.action, target)
            loss += sum(
                term(self.network, inputs, data) for term, data in zip(self._losses, extra, strict=True)
            )
            return loss + sum(head.losses), measures

        loss, measures, gradients = value_and_gradients(objective, head.trainable_variables)
        self.optimizer.apply(gradients, head.trainable_variables)
        return ops.stack([loss, *measures])

    def _targets(self, index: int, next_q: Any, second: Any, steps: Steps) -> Any:
        """`next_q` is the target network's, [B, heads, A]. `second` is what it makes of the first states for
        Munchausen targets, and what the online network makes of the next states for double ones."""
        action, reward, discount, next_mask, next_head, mask = steps
        # The next state is valued by the head that acts there, over the actions allowed there.
        next_q = _pick(next_q, next_head)
        if self._munchausen:
            now = second[:, index]
            log_policy = _pick(now, action) - self._soft_value(now, mask)
            reward += self._munchausen * ops.clip(log_policy, -1.0, 0.0)
            value = self._soft_value(next_q, next_mask)
        else:
            judge = _pick(second, next_head) if self._double else next_q
            value = _pick(next_q, ops.argmax(ops.where(next_mask, judge, -np.inf), axis=1))
        return ops.stop_gradient(reward + discount * value)

    def _loss(self, q: Any, action: Any, target: Any) -> tuple[Any, list[Any]]:
        """The Huber loss of one head's Q-values, and the measures that `update` returns after it."""
        chosen = _pick(q, action)
        error = ops.abs(chosen - target)
        square = ops.minimum(error, self._huber_delta)
        measures = [ops.mean(metric(target[:, None], chosen[:, None])) for metric in self._metrics]
        return ops.mean(square * (error - square / 2)), [*measures, ops.mean(ops.max(q, axis=1))]

    def _soft_value(self, q_values: Any, mask: Any) -> Any:
        return self._temperature * ops.logsumexp(
            ops.where(mask, q_values / self._temperature, -np.inf), axis=1
        )

    def copy_to_target(self, share: float = 1.0) -> None:
        """Move the target network the given share of the way to the online one."""
        if share == 1:
            self._copy()
        else:
            self._blend(np.float32(share))

    def _copy_target(self) -> None:
        for target, online in zip(self.target.model.weights, self.network.model.weights, strict=True):
            target.assign(online)

    def _blend_target(self, share: Any) -> None:
        for target, online in zip(self.target.model.weights, self.network.model.weights, strict=True):
            target.assign(share * online + (1 - share) * target)

    def get_state(self) -> dict[str, Any]:
        """All but the online weights, which a player needs too and which are stored apart."""
        return {
            "target": self.target.get_weights(),
            "optimizer": optimizer_state(self.optimizer, self.network),
        }

    def set_state(self, state: Mapping[str, Any]) -> None:
        self.target.set_weights(state["target"])
        restore_optimizer(self.optimizer, self.network, state["optimizer"])


def _copy_layer(layer: Any) -> Any:
    """Unlike Keras's default, this needs no class to be registered, so users' own layers work."""
    if isinstance(layer, keras.Model):
        return keras.models.clone_model(layer, clone_function=_copy_layer)
    if not layer.weights:
        return layer
    return type(layer).from_config(layer.get_config())


def _pick(values: Any, index: Any) -> Any:
    """`values[b, index[b]]` for each row b. A product, whose gradient is cheaper than a gather's."""
    if values.shape[1] == 1:
        return values[:, 0]
    chosen = ops.one_hot(index, values.shape[1], dtype=values.dtype)
    return ops.sum(values * (chosen if len(values.shape) == 2 else chosen[:, :, None]), axis=1)


def optimizer_slots(optimizer: Any, network: QNetwork) -> dict[str, Any]:
    """Adam's variables under the names of their weights, which hold from one Keras release to the next."""
    names = {id(weight): name for name, weight in network.named_weights().items()}
    slots = {"iterations": optimizer.iterations}
    moments = zip(network.model.trainable_variables, optimizer._momentums, optimizer._velocities, strict=True)
    for weight, momentum, velocity in moments:
        slots |= {f"{names[id(weight)]}/momentum": momentum, f"{names[id(weight)]}/velocity": velocity}
    return slots


def optimizer_state(optimizer: Any, network: QNetwork) -> dict[str, np.ndarray]:
    return {
        name: np.asarray(ops.convert_to_numpy(slot))
        for name, slot in optimizer_slots(optimizer, network).items()
    }


def restore_optimizer(optimizer: Any, network: QNetwork, state: Mapping[str, np.ndarray]) -> None:
    for name, slot in optimizer_slots(optimizer, network).items():
        slot.assign(state[name])
