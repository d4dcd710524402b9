"""The learned supervisor of option heads (Arulkumaran et al., 2016): a classifier that imitates the graph."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tidqn.backend import compile_function, default_keras_settings, keras, to_numpy, value_and_gradients
from tidqn.dqn.network import QNetwork
from tidqn.dqn.optimizers import Optimizers
from tidqn.teaching.design import Batch


class Supervisor:
    @default_keras_settings()
    def __init__(self, model: Any, learning_rate: float) -> None:
        """`model` gives one logit for each head."""
        self.network = QNetwork(model)
        self._optimizer = Optimizers(keras.optimizers.Adam(learning_rate), self.network)
        self._logits = compile_function(model.__call__)
        self._step = compile_function(self._update)

    def choose(self, inputs: Any) -> np.ndarray:
        return to_numpy(self._logits(inputs)).argmax(axis=1)

    def update(self, batch: Batch) -> None:
        self._step(batch.inputs, batch.head)

    def _update(self, inputs: Any, head: Any) -> None:
        model = self.network.model

        def objective() -> tuple[Any, None]:
            losses = keras.ops.sparse_categorical_crossentropy(head, model(inputs), from_logits=True)
            return keras.ops.mean(losses), None

        gradients = value_and_gradients(objective, model.trainable_variables)[2]
        self._optimizer.apply(gradients, model.trainable_variables)

    def get_state(self) -> dict[str, Any]:
        return {"weights": self.network.get_weights(), "optimizer": self._optimizer.get_state()}

    def set_state(self, state: Mapping[str, Any]) -> None:
        self.network.set_weights(state["weights"])
        self._optimizer.set_state(state["optimizer"])
