"""A batch whose slow environments are shared out among Gymnasium's worker processes."""

import functools
import itertools
import multiprocessing
import random
import signal
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AsyncVectorEnv

from tidqn.envs import statistics
from tidqn.envs.interface import Step
from tidqn.envs.listed import ListedEnvironments
from tidqn.envs.steps import make_step, readable_info
from tidqn.errors import UserError

SLOW_SECONDS = 0.001
_STEPS_TIMED = 4
_SECONDS_TO_SAVE = 10


def obstacle(env: Any) -> str | None:
    """Why processes cannot give the same result as one does."""
    if sys.platform != "linux" or multiprocessing.current_process().daemon:
        return "this process cannot fork"  # Any other way of starting them runs the user's script again.
    return "its normalising wrappers share their statistics" if statistics.read(env) else None


def gains_from_workers(env: Any, first_action: Callable[[Step], int]) -> bool:
    """Whether its steps are slow, and leave the global generators alone, which workers would not share."""
    before, one = _global_generators(), ListedEnvironments([env], env.observation_space)
    step = one.reset([0])
    for _ in range(_STEPS_TIMED):
        start = time.perf_counter()
        one.send(np.array([first_action(step)]), np.zeros(1, bool))
        step = one.recv()
        if time.perf_counter() - start < SLOW_SECONDS and not step.first[0]:
            return False
    return before == _global_generators()


def _global_generators() -> tuple[Any, ...]:
    _, key, *position = np.random.get_state(legacy=True)  # noqa: NPY002
    return random.getstate(), np.asarray(key).tobytes(), position


class _Share(gymnasium.Env):
    """One worker's environments, which it makes itself."""

    observation_space = action_space = spaces.Discrete(1)

    def __init__(self, make: Callable[[], Any], rows: slice) -> None:
        self._make, self._rows = make, rows
        self._envs = ListedEnvironments([], self.observation_space)

    def begin(self, seeds: Sequence[int]) -> Any:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # The run saves, and then closes its workers.
        signal.signal(signal.SIGTERM, lambda *_: signal.alarm(_SECONDS_TO_SAVE))
        return self._answer(lambda: self._open(seeds[self._rows]))

    def _open(self, seeds: Sequence[int]) -> list[tuple[Any, ...]]:
        self._envs.members = self._envs.members or [self._make() for _ in seeds]
        return [self._envs.open(row, seed) for row, seed in enumerate(seeds)]

    def advance(self, actions: np.ndarray, opening: np.ndarray) -> Any:
        return self._answer(lambda: self._envs.advance(actions[self._rows], opening[self._rows]))

    def _answer(self, work: Callable[[], list[tuple[Any, ...]]]) -> Any:
        try:
            return [(*row[:4], readable_info(row[4])) for row in work()]
        except UserError as error:  # Gymnasium would print it with a traceback.
            return error

    def close(self) -> None:
        self._envs.close()


class WorkerEnvironments:
    def __init__(self, make: Callable[[], Any], size: int, workers: int, space: spaces.Space) -> None:
        self.size, self._space = size, space
        edges = np.linspace(0, size, min(workers, size) + 1).astype(int).tolist()
        shares = [functools.partial(_Share, make, slice(*pair)) for pair in itertools.pairwise(edges)]
        self._workers = AsyncVectorEnv(shares, shared_memory=False, context="fork")
        self._opening = np.zeros(size, bool)

    def reset(self, seeds: Sequence[int]) -> Step:
        self._opening = np.ones(self.size, bool)
        self._workers.call_async("begin", list(seeds))
        return self.recv()

    def send(self, actions: np.ndarray, restart: np.ndarray) -> None:
        self._opening = self._opening | restart
        self._workers.call_async("advance", actions, self._opening)

    def recv(self) -> Step:
        shares = self._workers.call_wait()
        for error in (share for share in shares if isinstance(share, UserError)):
            raise error
        step = make_step(self._space, [row for share in shares for row in share], self._opening)
        self._opening = step.terminated | step.truncated
        return step

    def close(self) -> None:
        self._workers.close()
