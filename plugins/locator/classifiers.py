"""The four classifiers behind one call: grey crops of the water in, a probability for each label out."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from tidqn.models import locator_layout as layout
from tidqn.models.opencv import cv2
from tidqn.plugins.locator.frames import crop_water, read_frame
from tidqn.plugins.locator.heuristic import heuristic_scores
from tidqn.plugins.locator.labels import decide
from tidqn.plugins.locator.weights import Weights, load_weights

Classifier = Callable[[np.ndarray], np.ndarray]
"""uint8 [N, 112, 160] to float32 [N, 5]."""

LARGEST_BATCH = 64


def network_input(classifier: str, water: np.ndarray) -> np.ndarray:
    if classifier == "default":
        # A cell's row is one 64-bit word. NumPy moves those far faster than XLA moves the bytes.
        words = np.ascontiguousarray(water).view(np.uint64)
        cells = words.reshape(-1, layout.ROWS, layout.CELL, layout.COLUMNS).swapaxes(2, 3)
        return np.ascontiguousarray(cells).view(np.uint8)
    size = layout.THESIS_SIDE, layout.THESIS_SIDE
    return np.stack([cv2.resize(crop, size, interpolation=cv2.INTER_AREA) for crop in water])[..., None]


def load_classifier(weights: Weights | None) -> Classifier:
    """The network of `weights`, compiled once in a process; the heuristic for None."""
    return heuristic_scores if weights is None else _load_network(weights, "logits")


def locate_submarines(water: np.ndarray) -> np.ndarray:
    """The shipped network's estimate of each submarine's centre in screen pixels, [N, 2]."""
    return _load_network(load_weights("default"), "submarine")(water)


@lru_cache(maxsize=4)
def _load_network(weights: Weights, output: str) -> Callable[[np.ndarray], np.ndarray]:
    """One of the network's outputs. Logits become probabilities."""
    from tidqn.backend import compile_function, keras, to_numpy
    from tidqn.models import locator

    name = weights.classifier
    model = locator.build(name)
    locator.set_weights(model, weights.arrays)
    # As constants, the weights cost nothing on each call. As variables they cost a quarter of it.
    constants = [variable.numpy() for variable in model.trainable_variables]
    seeds = [variable.numpy() for variable in model.non_trainable_variables]

    def forward(inputs: Any) -> Any:
        values = model.stateless_call(constants, seeds, inputs, training=False)[0][output]
        if output != "logits":
            return values
        return keras.ops.softmax(values) if name == "single-label" else keras.ops.sigmoid(values)

    compiled = compile_function(forward)

    def predict(water: np.ndarray) -> np.ndarray:
        if len(water) <= LARGEST_BATCH:
            return to_numpy(compiled(network_input(name, water)))
        # The last batch overlaps the one before, as a batch of another size would compile again.
        result = np.empty((len(water), model.output[output].shape[1]), np.float32)
        for start in range(0, len(water), LARGEST_BATCH):
            rows = slice(min(start, len(water) - LARGEST_BATCH), start + LARGEST_BATCH)
            result[rows] = predict(water[rows])
        return result

    return predict


def predict_files(paths: Sequence[Path], weights: Weights | None) -> np.ndarray:
    """The labels of pictures of the whole screen, bool [N, 5]."""
    water = np.concatenate([crop_water(read_frame(path)[None]) for path in paths])
    return decide(load_classifier(weights)(water))
