"""A run's network as a file for other programs, and a description of how to play it."""

import contextlib
import importlib.util
import json
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from tidqn.dqn.folding import Folding, fold
from tidqn.envs import statistics
from tidqn.envs.actions import to_env
from tidqn.envs.atari_options import read_options
from tidqn.envs.catalogue import make_gymnasium
from tidqn.errors import UserError
from tidqn.files import write_file
from tidqn.files.claims import new_output
from tidqn.runs import preflight
from tidqn.runs.folder import Run
from tidqn.runs.player import PLAYING_STATE, Actor
from tidqn.teaching.config import Config, object_extractors
from tidqn.teaching.pipeline import Percept
from tidqn.version import __version__

FORMAT = 2
"""The version of the description. In format 1, the reader had to apply every wrapper and its statistics."""


def export_network(stored: Run, path: Path, checkpoint: str) -> Path:
    """`path` ends in `.keras` or `.onnx`. Returns the path of the description."""
    form, beside = path.suffix.lower(), path.with_name(f"{path.name}.json")
    if form == ".onnx" and not all(map(importlib.util.find_spec, ("tf2onnx", "onnxruntime"))):
        raise UserError("ONNX needs an extra. In your clone of tidqn, run: pip install '.[onnx]'")
    with new_output(path, beside.name) as draft:
        description = _write(stored, stored.checkpoints.read(checkpoint, PLAYING_STATE), draft, form)
        text = json.dumps(description, indent=1, default=lambda value: value.tolist()) + "\n"
        write_file(draft.with_name(beside.name), text.encode())
    if needs := description["needs_plugins"]:
        reasons = "; ".join(f"'{name}' for {' and '.join(what)}" for name, what in needs.items())
        warnings.warn(
            f"{path} holds the network alone. To play as it was trained, the run also needs plugins: "
            f"{reasons}. `tidqn distil` makes a student that needs none.",
            stacklevel=3,
        )
    if description["follows_advice"]:
        warnings.warn(
            f"This checkpoint still plays its advice, and {path} holds only the network, which has not been "
            "shown to be better. Train for longer, or keep to the advice.",
            stacklevel=3,
        )
    if needs := description["needs_wrappers"]:
        frozen = f", with the statistics in {beside} frozen" * ("NormalizeObservation" in needs)
        warnings.warn(
            f"A network cannot stand in for the wrappers {', '.join(needs)}. Play {path} under them{frozen}.",
            stacklevel=3,
        )
    return beside


def _write(stored: Run, state: Mapping[str, Any], path: Path, form: str) -> dict[str, Any]:
    """Returns the description."""
    config, actor, folding = stored.config, Actor(stored, 1, state), Folding()
    if config.env.game is None:
        with contextlib.closing(make_gymnasium(config.env, config.settings)) as env:
            statistics.restore(env, actor.statistics, frozen=True)
            folding = fold(env, config.settings.observe)

    from tidqn.dqn.portable import Portable

    supervisor = actor.supervisor and actor.supervisor.model
    portable = Portable(config, state["inputs"], folding, actor.network.model, supervisor)
    if form == ".keras":
        portable.model.save(path.with_suffix(form))  # Keras takes no capitals there.
        path.with_suffix(form).replace(path)
    else:
        from tidqn.dqn.onnx_file import write_onnx

        write_onnx(portable.model, path)
    needs = _needs(actor, actor.pipeline.process(preflight.first_steps(config)[0], np.zeros(1, int)))
    wrappers = {"folded_wrappers": folding.folded, "needs_wrappers": folding.needed}
    return _describe(actor, portable, needs) | wrappers


def _needs(actor: Actor, opening: Percept) -> dict[str, list[str]]:
    """What each plugin does in play."""
    config, chain = actor.pipeline.config, actor.pipeline.chain
    extractors = object_extractors(config.plugins)
    seen = extractors if config.settings.observe == "objects" else []
    # A plugin that extracts objects may have a shield that this run does not use.
    idle = set(extractors) - opening.masks.keys()
    jobs: dict[str, Iterable[str]] = {
        "inputs": [*seen, *chain.implementing("side_inputs")],
        "the choice of head": [] if actor.supervisor else chain.implementing("choose_head"),
        "action masks": set(chain.implementing("mask_actions")) - idle,
    }
    read = {fact for name in set().union(*jobs.values()) for fact in config.plugins[name].needs}
    if "graph" in read or config.settings.observe == "facts":
        read |= {fact for expression in config.graph.expressions() for fact in expression.names}
    jobs["facts"] = [name for name, p in config.plugins.items() if read & {name, *p.facts_for(config.graph)}]
    found = {name: [job for job, names in jobs.items() if name in names] for name in config.plugins}
    return {name: own for name, own in found.items() if own}


def _describe(actor: Actor, portable: Any, needs: Mapping[str, list[str]]) -> dict[str, Any]:
    config, meanings, space = actor.pipeline.config, portable.meanings, actor.pipeline.config.env.action_space
    names, under = config.env.action_names, " that the environment's mask allows" * actor.pipeline.legal.seen
    return {
        "format": FORMAT,
        "tidqn": __version__,
        "variant": config.label,
        "steps": actor.trained_steps,
        "environment": _environment(config, actor.statistics),
        "inputs": [
            {"name": one.name, "shape": list(one.shape), "dtype": one.dtype, "meaning": meanings[one.name]}
            for one in portable.model.inputs
        ],
        "output": {
            "shape": [None, len(names)],
            "meaning": f"A value for each of the actions. Play the action with the highest{under}.",
        },
        "actions": [{"name": name, "value": to_env(space, index)} for index, name in enumerate(names)],
        "heads": actor.pipeline.design.heads,
        "needs_plugins": needs,
        "follows_advice": actor.follows and config.settings.advice is not None,
    }


def _environment(config: Config, running: Any) -> dict[str, Any]:
    settings = config.settings.model_dump(mode="json")
    found = {"id": settings["env"], "options": settings["env_options"], "wrappers": settings["wrappers"]}
    if config.env.game is not None:
        found["frameskip"] = read_options(config.settings.env_options).frameskip
        found |= {key: settings[key] for key in ("sticky_actions", "max_pool")}
    return found | ({"normalisation": running} if running else {})
