"""Sharing games out among processes."""

import itertools
import math
import os
import sys
from collections.abc import Iterator, Sequence
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest import mock

import cloudpickle
import gymnasium

from tidqn.evaluation.entrants import Entrant
from tidqn.evaluation.games import BATCH, Outcome, play
from tidqn.evaluation.protocol import Protocol
from tidqn.evaluation.results import Conditions
from tidqn.runs import preflight
from tidqn.runs.folder import Run
from tidqn.runs.player import Actor
from tidqn.runs.rollout import RandomPolicy
from tidqn.settings.schema import all_cores
from tidqn.teaching import registry

WORKER_BYTES = 900_000_000
"""TensorFlow, a network and a batch of emulators."""
_SECONDS_WORTH_A_WORKER = 8.0
_LARGEST_SHARE = 256
"""Games that a worker plays before it reports. Each share ends with a batch that runs part empty."""

GameKeys = Sequence[tuple[int, int]]


def step_seconds(atari: bool, pixels: bool) -> float:
    """Roughly what one step of one evaluated game costs a core."""
    return (0.00055 if atari else 0.00004) + (0.0004 if pixels else 0.0)


def worthwhile_workers(entrants: Sequence[Entrant], games: int, protocol: Protocol) -> int:
    """As many as cores and memory allow, but none that would spend longer starting than playing."""
    if any(entrant.config.is_from_python for entrant in entrants):
        return 1  # What Python handed over may not pickle.
    seconds = sum(
        games
        * min(entrant.game_steps, protocol.max_steps or math.inf)
        * step_seconds(entrant.config.env.game is not None, entrant.config.settings.observe == "pixels")
        for entrant in entrants
    )
    fitting = min(all_cores(), preflight.total_memory() // WORKER_BYTES)
    return max(1, min(fitting, int(seconds / _SECONDS_WORTH_A_WORKER)))


def play_all(
    entrants: Sequence[Entrant], games: GameKeys, conditions: Conditions, workers: int
) -> Iterator[tuple[int, Outcome]]:
    """Every entrant plays every game. Yields the entrant's index with each outcome, in any order."""
    players = [(one.snapshot, one.at_random, one.config.source, conditions) for one in entrants]
    if workers == 1:
        yield from ((index, outcome) for index, who in enumerate(players) for outcome in _play(*who, games))
        return

    from joblib import Parallel, delayed

    # Enough shares to keep every worker busy, even when some runs play far longer games than others.
    wanted = workers if len(entrants) == 1 else math.ceil(3 * workers / len(entrants))
    shares = min(len(games), wanted * math.ceil(len(games) / wanted / _LARGEST_SHARE))
    longest_first = sorted(range(len(entrants)), key=lambda index: -entrants[index].game_steps)
    registered = gymnasium.registry.get(entrants[0].config.env.id)
    tasks = (
        delayed(_play_share)(index, _classes(entrants[index]), registered, *players[index], games[n::shares])
        for index, n in itertools.product(longest_first, range(shares))
    )
    processes = min(workers, shares * len(entrants))
    # A worker would otherwise start with the working folder on its import path, and that may be a stranger's.
    with mock.patch.dict(os.environ, PYTHONSAFEPATH="1"):
        for done in Parallel(processes, return_as="generator_unordered", batch_size=1)(tasks):
            yield from done


def _play(
    snapshot: Path, at_random: bool, factory: Any, conditions: Conditions, games: GameKeys
) -> Iterator[Outcome]:
    actor = Actor(Run(snapshot, factory), BATCH)
    policy = RandomPolicy(actor.pipeline, actor.statistics) if at_random else actor
    own = actor.pipeline.config.settings.model_dump(mode="json")["env_options"]
    changed = {key: value for key, value in conditions.env_options.items() if (key, value) not in own.items()}
    return play(policy, conditions.protocol, games, changed)


def _classes(entrant: Entrant) -> list[Any]:
    """The plugins that Python handed over. They and the factory are made ready to reach a worker."""
    config = entrant.config
    classes = [config.plugins[registry.plugin_name(n)] for n in config.settings.plugins if n.startswith("<")]
    for given in (config.source, *classes):
        module = sys.modules.get(getattr(given, "__module__", None) or "")
        if module is not None and not _is_on_the_path(module):
            cloudpickle.register_pickle_by_value(module)
    return classes


def _is_on_the_path(module: ModuleType) -> bool:
    """Whether a worker would find it by its name, and not another module of that name."""
    file, top = getattr(module, "__file__", None), PathFinder.find_spec(module.__name__.partition(".")[0])
    homes = (top.submodule_search_locations or [str(top.origin)]) if top else []
    return file is None or any(Path(file).resolve().is_relative_to(Path(home).resolve()) for home in homes)


def _play_share(index: int, classes: list[Any], registered: Any, *share: Any) -> list[tuple[int, Outcome]]:
    # The caller's own script may have registered the environment, and a worker does not run that script.
    if registered is not None:
        gymnasium.registry.setdefault(registered.id, registered)
    for plugin in classes:
        registry.offer(plugin)
    return [(index, outcome) for outcome in _play(*share)]
