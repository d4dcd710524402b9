"""The DQN update of the Nature CNN, with its large layers computed on what moves in the pictures.

The convolutions and the first dense layer run as `kernels`, in the Keras variables' own memory.
Keras runs the rest of the network and the loss. The step equals `Learner`'s but for rounding.
"""

import functools
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np

from tidqn.backend import compile_function, keras, memory_of, to_numpy, value_and_gradients
from tidqn.dqn.learner import InPlaceLearner, arrays_of
from tidqn.dqn.network import QNetwork
from tidqn.models.differences import kernels
from tidqn.models.differences.torso import LAYERS, DifferenceTorso, Weights
from tidqn.teaching.design import Batch

ops = keras.ops


class DifferenceLearner(InPlaceLearner):
    def __init__(self, network: QNetwork, optimizer: Any, *, cores: int, **options: Any) -> None:
        super().__init__(network, optimizer, **options)
        self._dense = [_first_dense(head) for head in network.heads]
        """For each head, the name of the layer that reads the convolutions."""
        self._large = {*self._dense, *(layer[0] for layer in LAYERS)}
        self._top, self._target_top = (_values_above(whole, self._dense) for whole in (network, self.target))
        guesses = self._trained[0].outputs[1:]
        self._top_outputs = _above(network.model, self._dense, [*network.model.outputs, *guesses])
        self._top_values = compile_function(self._top)
        self._top_updates = self._for_each_update(self._update_top, True)
        self._torsos: dict[Any, DifferenceTorso] = {}
        self._beside = ThreadPoolExecutor(1, "tidqn-differences") if cores > 1 else None

    @staticmethod
    def can_train(network: QNetwork) -> bool:
        """The kernels flatten with channels last."""
        in_reach = InPlaceLearner.can_train(network)
        formats = {getattr(layer, "data_format", "channels_last") for layer in network.model.layers}
        return in_reach and formats | {keras.config.image_data_format()} == {"channels_last"}

    def _start(self, work: Callable[..., Any], *arguments: Any) -> Callable[[], Any]:
        """Begin the work on a second core, if there is one. Returns the call that finishes it."""
        if self._beside is None:
            return functools.partial(work, *arguments)
        return self._beside.submit(work, *arguments).result

    @functools.cached_property
    def _memory(self) -> tuple[Weights, Weights]:
        """The large layers' online weights with their moments, and their target weights."""
        online = self.network.named_weights() | self._optimizers.slots()
        own, target = (
            {
                name: memory_of(variable)
                for name, variable in variables.items()
                if name.split("/")[0] in self._large
            }
            for variables in (online, self.target.named_weights())
        )
        return own, target

    def _torso(self, inputs: Any, role: str) -> DifferenceTorso:
        key = role, inputs["observation"].shape
        if key not in self._torsos:
            self._torsos[key] = DifferenceTorso(key[1])
        return self._torsos[key]

    def _forward(
        self, inputs: Any, weights: Weights, heads: Sequence[int], role: str
    ) -> tuple[Any, np.ndarray]:
        """The top's inputs, with zeros for other heads than these, and the convolutions' result."""
        features = self._torso(inputs, role).forward(inputs["observation"], weights)
        top = {name: value for name, value in inputs.items() if name != "observation"}
        wanted = {self._dense[head] for head in heads}
        for name in set(self._dense):
            kernel, bias = weights[f"{name}/kernel"], weights[f"{name}/bias"]
            if name in wanted:
                top[name] = kernels.multiply(features, kernel, bias)
            else:
                top[name] = np.zeros((features.shape[1] - 1, len(bias)), np.float32)
        return top, features

    def q_values(self, inputs: Any) -> np.ndarray:
        top, _ = self._forward(inputs, self._memory[0], range(len(self._dense)), "acting")
        return to_numpy(self._top_values(top))

    def update(self, batch: Batch, head: int = 0) -> np.ndarray:
        self.updated.add(head)
        online, target = self._memory
        next_heads, rewarded = np.unique(batch.next_head).tolist(), self.imitation is None
        if rewarded:
            finish = self._start(self._forward, batch.next_inputs, target, next_heads, "target")
        now, features = self._forward(batch.inputs, online, [head], "online")
        tops = {}
        if rewarded:
            if self.rule.munchausen:
                tops["q_tm1"], _ = self._forward(batch.inputs, target, [head], "spare")
            if self.rule.reads_online:
                tops["online_q_t"], _ = self._forward(batch.next_inputs, online, next_heads, "spare")
            tops["q_t"], _ = finish()
        rest = arrays_of(replace(batch, inputs={}, next_inputs={}))
        results = self._top_updates(head)(now, tops, rest)
        measures, slopes, rates, dense_rates = map(to_numpy, results)

        def state(name: str) -> list[np.ndarray]:
            return [online[name + part] for part in ("", "/momentum", "/velocity")]

        dense, below = self._dense[head], np.empty_like(features)
        kernels.multiply_back(features, online[f"{dense}/kernel"], slopes, below)
        learn = self._start(kernels.multiply_learn, features, slopes, *state(f"{dense}/kernel"), dense_rates)
        gradients = dict(self._torso(batch.inputs, "online").backward(below)) | {f"{dense}/bias": slopes[0]}
        for name, gradient in gradients.items():
            weight, mean, square = (part.reshape(-1) for part in state(name))
            kernels.adam(weight, mean, square, gradient, dense_rates if name == f"{dense}/bias" else rates)
        learn()
        return measures

    def _update_top(self, index: int, now: Any, tops: Any, arrays: Any) -> tuple[Any, ...]:
        """The measures, the gradient of the dense layer's results, and the rates of the convolutions and of
        that layer. `tops` has the top's inputs for each of the values that the targets read."""
        batch, layers = Batch(*arrays), self._trained[index].layers
        small = [weight for layer in layers if layer.name not in self._large for weight in layer.weights]
        networks = {"q_tm1": self._target_top, "q_t": self._target_top, "online_q_t": self._top}
        values = {name: top(tops[name]) if name in tops else None for name, top in networks.items()}
        target = None if self.imitation else self._targets(index, batch, **values)

        def objective() -> tuple[Any, Any]:
            outputs = self._top_outputs(now)
            return self._loss([outputs[index], *outputs[len(self._dense) :]], batch, target)

        loss, measures, (slopes, *gradients) = value_and_gradients(
            objective, [now[self._dense[index]], *small]
        )
        self._apply(gradients, small)
        dense = self._optimizers.of(self.network.model.get_layer(self._dense[index]).kernel)
        # The reference is part of every sample's sum.
        slopes = ops.concatenate([ops.sum(slopes, axis=0, keepdims=True), slopes])
        return ops.stack([loss, *measures]), slopes, _rates(self.optimizer), _rates(dense)


def _rates(adam: Any) -> Any:
    """What `kernels.adam` needs for the step that the optimizer has just counted."""
    step = ops.cast(adam.iterations, "float32")
    rate = adam.learning_rate * ops.sqrt(1 - adam.beta_2**step) / (1 - adam.beta_1**step)
    return ops.stack([rate, 1 - adam.beta_1, 1 - adam.beta_2, adam.epsilon])


def _first_dense(head: Any) -> str:
    names = {layer.name for layer in head.layers}
    return "dense1" if "dense1" in names else next(name for name in names if name.endswith(".hidden"))


def _above(model: Any, dense: Sequence[str], outputs: Sequence[Any]) -> Callable[[Any], list[Any]]:
    """These outputs of the model, from the results of the named layers and the side inputs, by name."""
    inputs = {name: value for name, value in model.input.items() if name != "observation"}
    inputs |= {name: model.get_layer(name).output for name in dense}
    top = keras.Model(list(inputs.values()), list(outputs))
    return lambda values: keras.tree.flatten(top([values[name] for name in inputs]))


def _values_above(network: QNetwork, dense: Sequence[str]) -> Callable[[Any], Any]:
    """Q-values [B, heads, A], in the same way."""
    top = _above(network.model, dense, network.model.outputs)
    return lambda values: ops.stack(top(values), axis=1)
