"""Sharing games out among processes."""

import itertools
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import gymnasium

from tidqn.evaluation.entrants import Entrant
from tidqn.evaluation.games import BATCH, Outcome, play
from tidqn.evaluation.protocol import Protocol
from tidqn.runs import preflight
from tidqn.runs.folder import Run
from tidqn.runs.player import Actor
from tidqn.settings.schema import Settings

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
    seconds = sum(
        games
        * min(entrant.game_steps, protocol.max_steps or math.inf)
        * step_seconds(entrant.config.env.game is not None, entrant.config.settings.observe == "pixels")
        for entrant in entrants
    )
    fitting = min(Settings().cores, preflight.total_memory() // WORKER_BYTES)
    return max(1, min(fitting, int(seconds / _SECONDS_WORTH_A_WORKER)))


def play_all(
    entrants: Sequence[Entrant], games: GameKeys, protocol: Protocol, workers: int
) -> Iterator[tuple[int, Outcome]]:
    """Every entrant plays every game. Yields the entrant's index with each outcome, in any order."""
    if workers == 1:
        for index, entrant in enumerate(entrants):
            for outcome in play(Actor(Run(entrant.snapshot), BATCH), protocol, games):
                yield index, outcome
        return

    from joblib import Parallel, delayed

    # Enough shares to keep every worker busy, even when some runs play far longer games than others.
    wanted = workers if len(entrants) == 1 else math.ceil(3 * workers / len(entrants))
    shares = min(len(games), wanted * math.ceil(len(games) / wanted / _LARGEST_SHARE))
    longest_first = sorted(range(len(entrants)), key=lambda index: -entrants[index].game_steps)
    registered = gymnasium.registry[entrants[0].config.env.id.rpartition(":")[2]]
    tasks = (
        delayed(_play_share)(index, entrants[index].snapshot, registered, protocol, games[share::shares])
        for index, share in itertools.product(longest_first, range(shares))
    )
    processes = min(workers, shares * len(entrants))
    for done in Parallel(processes, return_as="generator_unordered", batch_size=1)(tasks):
        yield from done


def _play_share(
    index: int, snapshot: Path, registered: Any, protocol: Protocol, games: GameKeys
) -> list[tuple[int, Outcome]]:
    # The caller's own script may have registered the environment, and a worker does not run that script.
    run = Run(snapshot)
    if ":" not in run.config.settings.env:
        gymnasium.registry.setdefault(registered.id, registered)
    return [(index, outcome) for outcome in play(Actor(run, BATCH), protocol, games)]
