"""A batch whose environments are shared out among worker processes."""

import contextlib
import itertools
import multiprocessing
import os
import signal
import sys
import time
import traceback
from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection, wait
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.utils.env_checker import data_equivalence

from tidqn.envs import statistics
from tidqn.envs.generators import Generators
from tidqn.envs.interface import Step
from tidqn.envs.lifetime import cause_of_death, end_with
from tidqn.envs.listed import ListedEnvironments
from tidqn.envs.steps import make_step, readable_info
from tidqn.errors import UserError

_SECONDS_TO_SAVE, _SECONDS_TO_CLOSE = 10, 3
_TRIAL_STEPS = 12
PATIENCE_SECONDS = 5.0
"""In a trial, a worker is stuck if it takes this much longer than the same work takes with no workers."""


class LostWorkerError(UserError, ChildProcessError):
    """As an OSError, it gets a run to say how to go on."""


def obstacle(env: Any) -> str | None:
    """Why processes cannot give the same result as one does."""
    if sys.platform != "linux" or multiprocessing.current_process().daemon:
        return "this process cannot fork"  # Any other way of starting them runs the user's script again.
    return "its normalising wrappers share their statistics" if statistics.read(env) else None


def obstacle_in_play(make: Callable[[], Any], space: spaces.Space, act: Callable[[Step], Any]) -> str | None:
    """The same, from a few steps of two environments: in one process, and then in one each."""

    def play(envs: Any) -> list[Any]:
        with contextlib.closing(envs):
            steps = [envs.reset([0, 1])]
            for number in range(_TRIAL_STEPS):
                envs.send(act(steps[-1]), np.full(2, number == _TRIAL_STEPS // 2))
                steps.append(envs.recv())
        return [(step.observation, step.reward, step.terminated, step.truncated) for step in steps]

    def forked(workers: int) -> list[Any]:
        return play(WorkerEnvironments(make, 2, workers, space, patience))

    start = time.monotonic()
    play(ListedEnvironments([make(), make()], space))  # It also starts whatever a fork would break.
    patience = PATIENCE_SECONDS + 3 * (time.monotonic() - start)
    try:
        together = forked(1)
        # One that never plays the same twice is none the worse for workers.
        if not data_equivalence(together, forked(2)) and data_equivalence(together, forked(1)):
            return "its copies share state, such as a module's generator, which each worker would repeat"
    except TimeoutError:
        return "it hangs in a forked process, as one that calls Keras does"
    return None


def _serve(pipe: Connection, make: Callable[[], Any], space: spaces.Space, command: int) -> None:
    """Step one worker's environments, which it makes itself."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The run saves, and then closes its workers.
    signal.signal(signal.SIGTERM, lambda *_: signal.alarm(_SECONDS_TO_SAVE))
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    end_with(command)
    envs = ListedEnvironments([], space)
    while (work := pipe.recv()) is not None:
        try:
            if len(work) == 1:
                Generators(work[0][0]).swap()  # Or every worker would repeat its parent's draws.
                envs.members = envs.members or [make() for _ in work[0]]
                rows = [envs.open(row, seed) for row, seed in enumerate(work[0])]
            else:
                rows = envs.advance(*work)
            pipe.send([(*row[:4], readable_info(row[4])) for row in rows])
        except UserError as error:
            pipe.send(UserError(str(error)))
        except Exception:  # It is the user's own code, whose errors may not survive a pickle.
            pipe.send(RuntimeError(f"An environment failed in its worker.\n{traceback.format_exc()}"))
    envs.close()


class WorkerEnvironments:
    def __init__(
        self, make: Callable[[], Any], size: int, workers: int, space: Any, patience: float | None = None
    ) -> None:
        """With `patience`, a worker that has not answered after that many seconds is a TimeoutError."""
        self.size, self._space, self._patience = size, space, patience
        edges = np.linspace(0, size, min(workers, size) + 1).astype(int).tolist()
        self._shares = [slice(*pair) for pair in itertools.pairwise(edges)]
        self._opening = np.zeros(size, bool)
        self._workers: dict[Any, Any] = {}
        """Each process, by its pipe."""
        self._busy: set[Any] = set()
        context = multiprocessing.get_context("fork")
        for _ in self._shares:
            ours, theirs = context.Pipe()
            process = context.Process(target=_serve, args=(theirs, make, space, os.getpid()), daemon=True)
            process.start()
            theirs.close()
            self._workers[ours] = process

    def reset(self, seeds: Sequence[int]) -> Step:
        self._opening = np.ones(self.size, bool)
        self._share_out([int(seed) for seed in seeds])
        return self.recv()

    def send(self, actions: np.ndarray, restart: np.ndarray) -> None:
        self._opening = self._opening | restart
        self._share_out(actions, self._opening)

    def _share_out(self, *columns: Any) -> None:
        self._busy = set(self._workers)
        for pipe, share in zip(self._workers, self._shares, strict=True):
            with contextlib.suppress(ConnectionError):  # `recv` names a dead worker.
                pipe.send([column[share] for column in columns])

    def recv(self) -> Step:
        answers = {}
        while self._busy:
            if not (ready := wait(self._busy, self._patience)):
                raise TimeoutError
            for pipe in ready:
                answers[pipe] = self._answer(pipe)
        step = make_step(self._space, [row for pipe in self._workers for row in answers[pipe]], self._opening)
        self._opening = step.terminated | step.truncated
        return step

    def _answer(self, pipe: Any) -> list[Any]:
        try:
            answer = pipe.recv()
        except (EOFError, OSError):
            process = self._workers[pipe]
            process.join(_SECONDS_TO_CLOSE)
            cause = cause_of_death(process.exitcode or 0)
            raise LostWorkerError(f"the environment worker {process.pid} ended with {cause}") from None
        self._busy.remove(pipe)
        if isinstance(answer, Exception):
            raise answer
        return answer

    def close(self) -> None:
        """A worker in the middle of a step may be stuck, so it is killed."""
        try:
            for pipe in (idle := self._workers.keys() - self._busy):
                with contextlib.suppress(ConnectionError):
                    pipe.send(None)
            for pipe in idle:
                self._workers[pipe].join(_SECONDS_TO_CLOSE)
        finally:
            while self._workers:
                pipe, process = self._workers.popitem()
                process.kill()
                process.join()
                pipe.close()
