"""Advice as a player of its own, with no network: from a file, from a function, or as a run's control."""

from pathlib import Path
from typing import Any

from tidqn.presets.merge import Layer
from tidqn.runs.distilling import _inherited
from tidqn.teaching.config import Config
from tidqn.teaching.resolving import from_python, resolve_layers, variant_layer


def _is_file(name: Any) -> bool:
    return not callable(name) and Path(name).suffix.lower() in (".yaml", ".yml")


def config_of_advice(name: Any, run: Config | None = None, **settings: Any) -> Config:
    """A graph's own masks stay on. With a `run`, it has that run's environment and its plugins of facts."""
    own = {"graph": name, "advice": "graph"} if _is_file(name) else {"advice": name}
    layers = [*[variant_layer("taught")] * _is_file(name), Layer("given", from_python(settings | own))]
    if run is not None:
        inherited = _inherited(run, "facts" if _is_file(name) else "", [], has_graph=True)
        layers.insert(0, Layer("the run", inherited, pins_env=True))
    return resolve_layers(layers)
