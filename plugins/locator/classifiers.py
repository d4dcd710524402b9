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
from tidqn.plugins.locator.weights import Weights

Classifier = Callable[[np.ndarray], np.ndarray]
"""uint8 [N, 112, 160] to float32 [N, 5]."""

LARGEST_BATCH = 128


def network_input(classifier: str, water: np.ndarray) -> np.ndarray:
    if classifier == "default":
        # A cell's row is one 64-bit word. NumPy moves those far faster than XLA moves the bytes.
        words = np.ascontiguousarray(water).view(np.uint64)
        cells = words.reshape(-1, layout.ROWS, layout.CELL, layout.COLUMNS).swapaxes(2, 3)
        return np.ascontiguousarray(cells).view(np.uint8)
    size = layout.THESIS_SIDE, layout.THESIS_SIDE
    return np.stack([cv2.resize(crop, size, interpolation=cv2.INTER_AREA) for crop in water])[..., None]


@lru_cache(maxsize=4)
def load_classifier(weights: Weights | None) -> Classifier:
    """For batches of one size, step after step: it compiles for each size. None gives the heuristic."""
    if weights is None:
        return heuristic_scores
    from tidqn.backend import compile_function, to_numpy

    forward = _network(weights)
    compiled = compile_function(lambda inputs: forward(inputs)["scores"])
    return lambda water: to_numpy(compiled(network_input(weights.classifier, water)))


def classify(weights: Weights | None, water: np.ndarray, output: str = "scores") -> np.ndarray:
    """For any number of crops, once, where compiling would take longer than it saves.

    The default network also has the output `submarine`: its centre in screen pixels, [N, 2].
    """
    if weights is None:
        return heuristic_scores(water)
    batches = np.split(water, range(LARGEST_BATCH, len(water), LARGEST_BATCH))
    forward = _network(weights)
    return np.concatenate([forward(network_input(weights.classifier, batch))[output] for batch in batches])


@lru_cache(maxsize=4)
def _network(weights: Weights) -> Callable[[Any], dict[str, Any]]:
    from tidqn.backend import keras
    from tidqn.models import locator

    model = locator.build(weights.classifier)
    locator.set_weights(model, weights.arrays)
    # As constants, the weights cost nothing on each compiled call. As variables they cost a quarter of it.
    constants = [variable.numpy() for variable in model.trainable_variables]
    seeds = [variable.numpy() for variable in model.non_trainable_variables]
    squash = keras.ops.softmax if weights.classifier == "single-label" else keras.ops.sigmoid

    def forward(inputs: Any) -> dict[str, Any]:
        outputs = model.stateless_call(constants, seeds, inputs, training=False)[0]
        return outputs | {"scores": squash(outputs["logits"])}

    return forward


def predict_files(paths: Sequence[Path], weights: Weights | None) -> np.ndarray:
    """The labels of pictures of the whole screen, bool [N, 5]."""
    return decide(classify(weights, np.concatenate([crop_water(read_frame(path)[None]) for path in paths])))
