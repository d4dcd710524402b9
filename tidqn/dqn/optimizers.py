"""The optimizers of a network whose heads are updated at different times."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tidqn.backend import adam_moments, count_update, default_keras_settings, keras
from tidqn.dqn.network import QNetwork


class Optimizers:
    """The given optimizer trains what all heads share. A head's own weights get a copy, which follows its
    learning rate but counts only their updates: a head that starts late then has its bias correction."""

    def __init__(self, shared: Any, network: QNetwork) -> None:
        self._shared, self._network = shared, network
        if not shared.built:
            shared.build(network.model.trainable_variables)
        used = [set(map(id, head.trainable_variables)) for head in network.heads]
        groups: dict[str, list[Any]] = {}
        for weight in network.model.trainable_variables:
            heads = [f"head{index}" for index, own in enumerate(used) if id(weight) in own]
            if len(heads) < len(used):
                groups.setdefault("+".join(heads), []).append(weight)
        self._copies = {name: _follower(shared, weights) for name, weights in groups.items()}
        self._owners = {id(weight): self._copies[name] for name, own in groups.items() for weight in own}

    def of(self, weight: Any) -> Any:
        return self._owners.get(id(weight), self._shared)

    def apply(self, gradients: Sequence[Any], weights: Sequence[Any]) -> None:
        for optimizer in (*self._copies.values(), self._shared):
            own = [pair for pair in zip(gradients, weights, strict=True) if self.of(pair[1]) is optimizer]
            if own:
                optimizer.apply_gradients(own)
            elif optimizer is self._shared:
                count_update(optimizer)

    def slots(self) -> dict[str, Any]:
        """Adam's variables under the names of their weights, which no Keras release changes."""
        slots = {"iterations": self._shared.iterations}
        slots |= {f"{name}/iterations": copy.iterations for name, copy in self._copies.items()}
        for name, weight in self._network.named_weights().items():
            if weight.trainable:
                slots[f"{name}/momentum"], slots[f"{name}/velocity"] = adam_moments(self.of(weight), weight)
        return slots

    def get_state(self) -> dict[str, np.ndarray]:
        return {name: np.asarray(keras.ops.convert_to_numpy(slot)) for name, slot in self.slots().items()}

    def set_state(self, state: Mapping[str, np.ndarray]) -> None:
        # A checkpoint may hold only the shared count.
        stored = {f"{name}/iterations": state["iterations"] for name in self._copies} | dict(state)
        for name, slot in self.slots().items():
            slot.assign(stored[name])


@default_keras_settings()
def _follower(optimizer: Any, weights: list[Any]) -> Any:
    config = optimizer.get_config()
    if "learning_rate" in config:
        config["learning_rate"] = lambda: optimizer.learning_rate
    copy = type(optimizer).from_config(config)
    copy.build(weights)
    return copy
