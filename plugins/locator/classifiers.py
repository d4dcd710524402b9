"""The four classifiers behind one call: grey crops of the water in, a probability for each label out."""

import math
from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from tidqn.models import locator_layout as layout
from tidqn.models.opencv import cv2
from tidqn.plugins.locator.frames import read_screenshot, read_water
from tidqn.plugins.locator.heuristic import heuristic_scores
from tidqn.plugins.locator.labels import decide
from tidqn.plugins.locator.weights import Weights

Classifier = Callable[[np.ndarray], np.ndarray]
"""uint8 [N, 112, 160] to float32 [N, 5]."""

BATCH = 64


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
    """For play: it is compiled for these weights and for each size of batch. None gives the heuristic."""
    if weights is None:
        return heuristic_scores
    from tidqn.backend import compile_function, to_numpy
    from tidqn.models.locator import forward

    # As constants, the weights cost nothing on each call. As arguments they cost a quarter of it.
    compiled = compile_function(partial(forward(weights.classifier, "logits"), weights.arrays))
    return lambda water: to_numpy(compiled(network_input(weights.classifier, water)))


def classify(weights: Weights | None, water: np.ndarray, output: str = "logits") -> np.ndarray:
    """For a data set: one compiled network serves any weights and any number of crops.

    Logits become probabilities. The default network's `submarine` is its centre in screen pixels, [N, 2].
    """
    if weights is None:
        return heuristic_scores(water)
    name, compiled = weights.classifier, _compiled(weights.classifier, output)
    # The last batch is filled up with repeats, as one of another size would compile again.
    batches = np.resize(np.arange(len(water)), (math.ceil(len(water) / BATCH), BATCH))
    results = [compiled(weights.arrays, network_input(name, water[rows])) for rows in batches]
    return np.concatenate(results)[: len(water)]


@cache
def _compiled(classifier: str, output: str) -> Callable[..., Any]:
    from tidqn.backend import compile_function
    from tidqn.models.locator import forward

    return compile_function(forward(classifier, output))


def predict_files(paths: Sequence[Path], weights: Weights | None) -> np.ndarray:
    """The labels of pictures of the whole screen, bool [N, 5]."""
    return decide(classify(weights, read_water(paths, read_screenshot)))
