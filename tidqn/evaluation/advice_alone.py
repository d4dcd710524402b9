"""Advice as a player of its own, with no network: from a file, from a function, or as a run's control."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from tidqn.errors import UserError
from tidqn.evaluation.entrants import Entrant, record_of
from tidqn.evaluation.sheets import plain_name
from tidqn.presets.merge import Layer
from tidqn.runs import preflight
from tidqn.runs.distilling import inherited_from
from tidqn.runs.folder import Run
from tidqn.settings.variants import as_list
from tidqn.teaching.config import Config
from tidqn.teaching.resolving import from_python, resolve_layers, variant_layer

STATE = ("plugins", "environment?")
"""What it takes of a checkpoint to play in a run's environment, without its network."""


def is_advice(name: Any) -> bool:
    """Whether this is a graph file or a function, and so no run."""
    if callable(name) or Path(name).is_dir() or Path(name) == Run(Path(name).parent).config_file:
        return callable(name)
    return _is_file(name) or bool(re.fullmatch(r"[\w.]{2,}:[\w.]+", str(name)))


def _is_file(name: Any) -> bool:
    return not callable(name) and Path(name).suffix.lower() in (".yaml", ".yml")


def config_of_advice(name: Any, run: Config | None = None, **settings: Any) -> Config:
    """A graph's own masks stay on. With a `run`, it has that run's environment and its plugins of facts."""
    own = {"graph": name, "advice": "graph"} if _is_file(name) else {"advice": name}
    layers = [*[variant_layer("taught")] * _is_file(name), Layer("given", from_python(settings | own))]
    if run is not None:
        inherited = inherited_from(run, "facts" if _is_file(name) else "", [], has_graph=True)
        layers.insert(0, Layer("the run", inherited, pins_env=True))
    return resolve_layers(layers)


def enter_advice(name: Any, snapshot: Path, beside: Entrant | None, **settings: Any) -> Entrant:
    """`beside` is a run of the same evaluation, whose environment it plays."""
    if beside is None and settings["env"] is None:
        raise UserError(
            f"{name} is advice, and no run. Give --env, or name a run whose environment it plays."
        )
    given = {"plugins": as_list(settings["plugins"])} if beside else settings
    config = config_of_advice(name, beside.config if beside else None, **given)
    preflight.check_expressions(config)
    source = str(name if _is_file(name) else config.settings.advice)
    record = record_of(config, plain_name(Path(source).stem if _is_file(name) else source), source, 0)
    record = record.model_copy(update={"settings": record.settings | {"steps": 0}})
    digest = hashlib.sha256(json.dumps([record.label, record.identity], sort_keys=True).encode())
    record = record.model_copy(update={"digest": digest.hexdigest()[:16]})
    state = Run(beside.snapshot).checkpoints.read_newest(STATE) if beside else {"plugins": {}}
    return _saved(Entrant(record, config, snapshot, beside.game_steps if beside else 500.0), state)


def advice_of(run: Entrant) -> Entrant:
    """Its seed and its paths are left out, so that runs with the same advice share one journal."""
    nameless = {"seed": 0, "variant": None, "init_from": None, "threads": 0}
    config = replace(run.config, settings=run.config.settings.model_copy(update=nameless))
    state = Run(run.snapshot).checkpoints.read_newest(STATE)
    return _saved(replace(run, config=config, snapshot=run.snapshot / "advice"), state)


def _saved(entrant: Entrant, state: Mapping[str, Any]) -> Entrant:
    plugins = {name: own for name, own in state["plugins"].items() if name in entrant.config.plugins}
    Run(entrant.snapshot).write_for_play(entrant.config, {**state, "plugins": plugins})
    return replace(entrant, plays="advice")
