"""Sharing games out among processes."""

import concurrent.futures
import contextlib
import functools
import math
import os
import re
import signal
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest import mock

import cloudpickle
import gymnasium
import numpy as np

from tidqn.envs.lifetime import cause_of_death, end_with
from tidqn.errors import UserError
from tidqn.evaluation.entrants import Entrant
from tidqn.evaluation.journal import Journal
from tidqn.evaluation.shares import Share
from tidqn.runs import preflight
from tidqn.settings.schema import all_cores
from tidqn.teaching import registry

WORKER_BYTES = 900_000_000
"""TensorFlow, a network and a batch of emulators."""
_SECONDS_WORTH_A_WORKER = 8.0
_SECONDS_BETWEEN_COUNTS = 1.0

Players = Mapping[Share, Entrant]
Count = Callable[[Share, int, int], None]
"""Is told of so many more games and steps of a share."""


def step_seconds(atari: bool, pixels: bool) -> float:
    """Roughly what one step of one evaluated game costs a core."""
    return (0.00055 if atari else 0.00004) + (0.0004 if pixels else 0.0)


def play_all(players: Players, workers: int | None, count: Count) -> dict[Journal, str]:
    """Play every game into its journal. Returns the faults of those that may fail."""
    workers = workers or _worthwhile_workers(players)
    if workers == 1 or not players:
        faults = {share: share.play(functools.partial(count, share)) for share in players}
    else:
        faults = _play_in_processes(_divided(players, workers), workers, count)
    return {share.journal: fault for share, fault in faults.items() if fault}


def _worthwhile_workers(players: Players) -> int:
    """As many as cores and memory allow, but none that would spend longer starting than playing."""
    if any(entrant.config.is_from_python for entrant in players.values()):
        return 1  # What Python handed over may not pickle.
    seconds = sum(
        len(share.games)
        * min(entrant.game_steps, share.conditions.protocol.max_steps or math.inf)
        * step_seconds(entrant.config.env.game is not None, entrant.config.settings.observe == "pixels")
        for share, entrant in players.items()
    )
    fitting = min(all_cores(), preflight.total_memory() // WORKER_BYTES)
    return max(1, min(fitting, int(seconds / _SECONDS_WORTH_A_WORKER)))


def _divided(players: Players, workers: int) -> Players:
    """Enough shares to keep every worker busy, even when some runs play far longer games than others."""
    parts = workers if len(players) == 1 else math.ceil(3 * workers / len(players))
    return {
        replace(share, games=share.games[n::parts]): entrant
        for share, entrant in sorted(players.items(), key=lambda one: (one[0].may_fail, -one[1].game_steps))
        for n in range(min(parts, len(share.games)))
    }


def _play_in_processes(players: Players, workers: int, count: Count) -> dict[Share, str]:
    # Not joblib's `Parallel`, whose workers stay for minutes after their work, with all their memory.
    from joblib.externals import loky

    counters = {share: _Counter(share.journal.new_file().with_suffix(".count")) for share in players}
    one_thread = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA")}
    with contextlib.ExitStack() as stack:
        # A worker would otherwise have the working folder on its import path, and that may be a stranger's.
        stack.enter_context(mock.patch.dict(os.environ, PYTHONSAFEPATH="1"))
        pool = loky.ProcessPoolExecutor(
            min(workers, len(players)), initializer=_begin, initargs=(os.getpid(),), env=one_thread
        )
        stack.callback(pool.shutdown, kill_workers=True)
        playing = {}
        faults: dict[Share, str] = {}
        try:
            for share, entrant in players.items():
                registered = gymnasium.registry.get(entrant.config.env.id)
                playing[pool.submit(_play, _classes(entrant), registered, share, counters[share])] = share
            while playing:
                done, _ = concurrent.futures.wait(playing, _SECONDS_BETWEEN_COUNTS, "FIRST_COMPLETED")
                for share in playing.values():
                    count(share, *counters[share].news())
                faults |= {playing[future]: future.result() for future in done}
                playing = {future: share for future, share in playing.items() if future not in done}
        except loky.process_executor.TerminatedWorkerError as error:
            begun = {players[one].record.source for one in playing.values() if counters[one].path.exists()}
            status = re.search(r"\((-?\d+)\)", str(error))
            raise UserError(
                f"A worker process ended{f' with {cause_of_death(int(status[1]))},' if status else ''} while "
                f"{'playing ' + ' or '.join(sorted(begun)) if begun else 'starting'}. The same command goes "
                "on from the games that have ended, with fewer --workers if need be."
            ) from None
    return faults


class _Counter:
    """A share's games and steps, passed through a file, on which nobody can be left waiting."""

    def __init__(self, path: Path) -> None:
        self.path, self._counts, self._written = path, np.zeros(2, np.int64), -math.inf

    def add(self, games: int, steps: int) -> None:
        self._counts += games, steps
        if time.monotonic() - self._written >= _SECONDS_BETWEEN_COUNTS:
            self.write()

    def write(self) -> None:
        self._written = time.monotonic()
        self.path.write_bytes(self._counts.tobytes())

    def news(self) -> list[int]:
        """What the worker has added since the last call."""
        before = self._counts
        with contextlib.suppress(OSError, ValueError):  # It is yet to be written, or is being written.
            self._counts = np.frombuffer(self.path.read_bytes(), np.int64, 2)
        return (self._counts - before).tolist()


def _classes(entrant: Entrant) -> list[Any]:
    """The plugins that Python handed over. They and its functions are made ready to reach a worker."""
    config = entrant.config
    classes = [config.plugins[registry.plugin_name(n)] for n in config.settings.plugins if n.startswith("<")]
    for given in (config.source, config.advice, *classes):
        module = sys.modules.get(getattr(given, "__module__", None) or "")
        if module is not None and not _is_on_the_path(module):
            cloudpickle.register_pickle_by_value(module)
    return classes


def _is_on_the_path(module: ModuleType) -> bool:
    """Whether a worker would find it by its name, and not another module of that name."""
    file, top = getattr(module, "__file__", None), PathFinder.find_spec(module.__name__.partition(".")[0])
    homes = (top.submodule_search_locations or [str(top.origin)]) if top else []
    return file is None or any(Path(file).resolve().is_relative_to(Path(home).resolve()) for home in homes)


def _begin(command: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the command too, which kills its workers.
    end_with(command)


def _play(classes: list[Any], registered: Any, share: Share, counter: _Counter) -> str:
    # The caller's own script may have registered the environment, and a worker does not run that script.
    if registered is not None:
        gymnasium.registry.setdefault(registered.id, registered)
    for plugin in classes:
        registry.offer(plugin)
    counter.write()
    fault = share.play(counter.add)
    counter.write()
    return fault
