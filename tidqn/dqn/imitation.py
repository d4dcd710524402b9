"""A student's loss: the teacher's policy, under the teacher's masks, and what the teacher saw.

The student's outputs stay Q-values, whose softmax at a low temperature is its policy. So it can go on from
reward, as any other run can.
"""

import math
from collections.abc import Sequence
from typing import Any

from tidqn.backend import default_keras_settings, keras
from tidqn.dqn.losses import huber
from tidqn.dqn.network import QNetwork
from tidqn.teaching.design import Batch

ops = keras.ops
VALUE_WEIGHT = 0.01
"""Adam fits the output for the state's value at any weight. A small one leaves the layers to the policy."""
RULES_WEIGHT = 6.0
"""Of choosing any allowed action. To the teacher's policy, a forbidden one is no worse than a poor one."""
_NEVER = -1e9
"""The logit of an action that is left out."""


class Imitation:
    @default_keras_settings()
    def __init__(self, network: QNetwork, temperature: float, extras: int, extras_weight: float) -> None:
        """For a new network of one head. `extras` is the number of extra targets."""
        model, self.temperature = network.model, temperature
        self._extras_weight = extras_weight / math.sqrt(extras or 1)
        first = next(layer for layer in model.layers if layer.name.endswith(".relu"))
        guess = keras.layers.Dense(extras or 1, name="extras")
        self.model = keras.Model(model.input, [*model.outputs, guess(first.output)]) if extras else model
        """The network, with a second output that guesses the extra targets from its first dense layer."""
        self.own_weights = guess.weights
        self._gazing = [layer for layer in model.layers if hasattr(layer, "gaze_loss")]

    def loss(self, outputs: Sequence[Any], batch: Batch) -> Any:
        q, advice = outputs[0], batch.advice
        best = ops.max(ops.where(batch.mask, q, _NEVER), axis=1, keepdims=True)
        logits = ops.where(batch.mask, (q - ops.stop_gradient(best)) / self.temperature, _NEVER)
        log_policy = ops.log_softmax(logits)
        loss = -ops.sum(advice["policy"] * log_policy, axis=1)
        loss -= RULES_WEIGHT * ops.logsumexp(ops.where(advice["allowed"], log_policy, _NEVER), axis=1)
        loss += VALUE_WEIGHT * huber(best[:, 0] - advice["value"])
        for guess in outputs[1:]:
            loss += self._extras_weight * ops.sum(huber(guess - advice["extras"]), axis=1)
        for layer in self._gazing if "player" in advice else ():
            loss += layer.gaze_loss(batch.inputs["observation"], advice["player"])
        return ops.mean(loss)
