"""The `locator` plugin."""

from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np

from tidqn import Context, Plugin, PluginSettings, Step, UserError, hookimpl
from tidqn.plugins.locator.labels import LABELS, decide
from tidqn.plugins.locator.weights import Weights, load_weights


class LocatorSettings(PluginSettings):
    classifier: Literal["default", "heuristic", "single-label", "multi-label"] | None = None
    """`default`, or the thesis's `heuristic`, `single-label` or `multi-label`. Unset: that of `weights`."""
    weights: str | None = None
    """A file from `tidqn locator train`, in place of the weights that ship. The run keeps a copy."""


class Locator(Plugin):
    """Finds the quadrants around Seaquest's submarine that hold a diver, with a CNN on every frame."""

    Settings = LocatorSettings
    supplies = LABELS
    state_is_for = "students"

    settings: LocatorSettings
    _classifier: Callable[[np.ndarray], np.ndarray] | None = None

    @hookimpl
    def setup(self, context: Context) -> None:
        if context.env.game != "seaquest":
            raise UserError(
                f"The locator plugin finds Seaquest's divers, and {context.env.id} has none. "
                "Leave it out of --plugins."
            )
        if not context.restored and context.settings.teacher is None:  # Else a stored copy may follow.
            self._weights = self._weights_named()

    @cached_property
    def _weights(self) -> Weights | None:
        return self._weights_named()

    def _weights_named(self) -> Weights | None:
        path = self.settings.weights
        return load_weights(self.settings.classifier, None if path is None else Path(path))

    @hookimpl
    def extract_facts(self, step: Step) -> Mapping[str, np.ndarray]:
        from tidqn.plugins.locator.classifiers import load_classifier
        from tidqn.plugins.locator.frames import crop_water

        self._classifier = self._classifier or load_classifier(self._weights)
        labels = decide(self._classifier(crop_water(step.observation)))
        return dict(zip(LABELS, labels.T, strict=True))

    @hookimpl
    def get_state(self) -> Mapping[str, Any]:
        """The weights, so that a run depends neither on their file nor on what a later release ships."""
        return {"weights": np.frombuffer(self._weights.content if self._weights else b"", np.uint8)}

    @hookimpl
    def set_state(self, state: Mapping[str, Any]) -> None:
        content = state["weights"].tobytes()
        self._weights = Weights.from_bytes(content, "The run's copy of the locator") if content else None
        self._classifier = None
