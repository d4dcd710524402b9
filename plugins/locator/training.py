"""Training a locator network on labelled frames."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from tidqn.models import locator_layout as layout
from tidqn.models.opencv import cv2
from tidqn.plugins.locator import frames
from tidqn.plugins.locator.classifiers import network_input
from tidqn.plugins.locator.dataset import Examples
from tidqn.plugins.locator.labels import LABELS, MIRRORED
from tidqn.plugins.locator.weights import Weights, load_weights
from tidqn.plugins.seaquest.geometry import FIRST_COLUMN

BATCH = 32
LEARNING_RATES = {"default": 8e-3, "single-label": 1e-3, "multi-label": 1e-3}
FINE_TUNING = 1 / 8
"""The share of the learning rate that is used when training starts from trained weights."""
CORRECTED_SHARE = 1 / 8
"""Corrected frames make up at least this much of what is drawn, however few they are."""
DEGRADED_SHARE = 1 / 4


def starting_weights(classifier: str, examples: Examples, start: str = "auto") -> Weights | None:
    """`start` is `scratch`, `shipped`, a weights file, or `auto`: scratch when most frames have positions,
    and else the shipped weights, since five labels a frame teach too little to start from nothing."""
    if start == "auto":
        start = "shipped" if np.isnan(examples.submarine[:, 0]).mean() > 0.5 else "scratch"
    if start == "scratch":
        return None
    return load_weights(classifier, None if start == "shipped" else Path(start))


class Trainer:
    """Compiles one network's update once, and then trains it any number of times."""

    def __init__(self, classifier: str) -> None:
        from tidqn.backend import compile_function, default_keras_settings, keras, value_and_gradients
        from tidqn.models import locator
        from tidqn.models.locator_losses import LOSSES

        self.classifier = classifier
        self._model = model = locator.build(classifier)
        self._variables = locator.variables(model)
        with default_keras_settings():
            self._optimizer = optimizer = keras.optimizers.Adam(global_clipnorm=2.0)
        optimizer.build(model.trainable_variables)

        def update(inputs: Any, targets: dict[str, Any], learning_rate: Any) -> Any:
            loss, _, gradients = value_and_gradients(
                lambda: (LOSSES[classifier](model(inputs, training=True), targets), None),
                model.trainable_variables,
            )
            optimizer.learning_rate.assign(learning_rate)
            optimizer.apply(gradients)
            return loss

        self._update = compile_function(update)

    def fit(
        self,
        examples: Examples,
        updates: int,
        seed: int,
        start: Weights | None = None,
        rows: np.ndarray | None = None,
        advance: Callable[[], object] = lambda: None,
    ) -> Weights:
        """Train on `rows` of the examples (all by default), from `start` or from fresh weights."""
        rng = np.random.default_rng(seed)
        self._reset(seed, start)
        rows = np.arange(len(examples.water)) if rows is None else rows
        corrected = rows[examples.corrected[rows]]
        peak = LEARNING_RATES[self.classifier] * (FINE_TUNING if start else 1)
        for update in range(updates):
            drawn = rng.choice(rows, BATCH)
            if len(corrected):
                drawn = np.where(rng.random(BATCH) < CORRECTED_SHARE, rng.choice(corrected, BATCH), drawn)
            batch = _augment(examples.take(drawn), rng)
            schedule = min(1, (update + 1) / 50) * (1 + np.cos(np.pi * update / updates)) / 2
            rate = np.array(peak * schedule, np.float32)
            self._update(network_input(self.classifier, batch.water), _targets(batch), rate)
            advance()
        return Weights.from_arrays(self.classifier, [variable.numpy() for variable in self._variables])

    def _reset(self, seed: int, start: Weights | None) -> None:
        from tidqn.backend import keras

        fresh = []
        for index, kernel in enumerate(layout.KERNELS[self.classifier]):
            initializer = keras.initializers.GlorotUniform(seed=(seed * 100 + index) % 2**31)
            fresh += [np.array(initializer(kernel, "float32")), np.zeros(kernel[-1:], np.float32)]
        for variable, array in zip(self._variables, start.arrays if start else fresh, strict=True):
            variable.assign(array)
        for index, dropout_seed in enumerate(self._model.non_trainable_variables):
            dropout_seed.assign([(seed * 100 + index) % 2**31, 0])
        for variable in self._optimizer.variables:
            variable.assign(np.zeros(variable.shape, variable.dtype))


def _augment(batch: Examples, rng: np.random.Generator) -> Examples:
    """Mirror half of the frames, and degrade some as scaling and video do. It edits `batch`."""
    half = slice(BATCH // 2)
    batch.water[half, :, FIRST_COLUMN:] = batch.water[half, :, : FIRST_COLUMN - 1 : -1]
    batch.labels[half] = batch.labels[half, MIRRORED]
    batch.nearest[half] = np.take(MIRRORED, batch.nearest[half])
    for columns in (batch.submarine[half, 0], batch.divers[half]):
        columns[...] = layout.WIDTH + FIRST_COLUMN - columns
    for row in np.flatnonzero(rng.random(BATCH) < DEGRADED_SHARE):
        batch.water[row] = _degrade(batch.water[row], rng)
    return batch


def _degrade(crop: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    kind = rng.integers(3)
    if kind == 0:
        jpeg = cv2.imencode(".jpg", crop, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(50, 96))])[1]
        return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE))
    below = frames.HEIGHT - layout.TOP - layout.HEIGHT
    screen = cv2.copyMakeBorder(crop, layout.TOP, below, 0, 0, cv2.BORDER_REPLICATE)
    scale = rng.uniform(0.5, 1.6)
    size = (84, 84) if kind == 1 else (round(frames.WIDTH * scale), round(frames.HEIGHT * scale))
    scaled = cv2.resize(screen, size, interpolation=(cv2.INTER_AREA, cv2.INTER_LINEAR)[rng.integers(2)])
    return frames.to_screen_size(scaled)[frames.WATER_ROWS]


def _targets(batch: Examples) -> dict[str, np.ndarray]:
    from_top = batch.divers[:, ::-1]
    targets = {
        "labels": batch.labels,
        "nearest": np.eye(len(LABELS))[batch.nearest],
        "located": ~np.isnan(batch.submarine[:, 0]),
        "submarine": np.nan_to_num(batch.submarine),
        "divers": np.nan_to_num(from_top),
        "present": ~np.isnan(from_top),
    }
    return {name: value.astype(np.float32) for name, value in targets.items()}
