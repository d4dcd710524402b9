"""Practice starts: the thesis's section 6.2.4."""

import warnings
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from itertools import compress
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import Field

from tidqn import Context, Moment, Plugin, PluginSettings, UserError, hookimpl, suggest

SETTLING_STEPS = 30
"""An emulator's state is kept once the game has gone on for this long with no life lost. A game takes about
22 steps to show that it has lost one, and there is nothing to practise in a death."""
MASTERED = 500
"""A task that can be done is practised until it has been done this often."""
MOST_BYTES = 128 * 10**6
"""Of all the states that are kept. Each task has an equal share."""


class PracticeSettings(PluginSettings):
    share: Annotated[float, Field(ge=0, le=1)] = 0.25
    """The chance that a training episode begins from a saved state, once there is one."""
    tasks: tuple[str, ...] = ()
    """The tasks to practise; by default those that are not mastered yet."""
    rare: Annotated[float, Field(gt=0, le=1)] = 0.1
    """A task with no `done` is practised while it is eligible on less than this share of normal steps."""
    keep: Annotated[int, Field(ge=1, le=10_000)] = 64
    """The most states to keep for each task: the newest."""


class _Candidate(NamedTuple):
    tasks: list[str]
    state: Any
    age: int
    lives: int


class Practice(Plugin):
    """Begins a share of training episodes from saved states in which a later task is eligible."""

    Settings = PracticeSettings
    needs = ("graph",)
    supplies = ("practice",)
    state_is_for = "training"
    tallies: ClassVar[Mapping[str, tuple[Literal["sum", "max"], str]]] = {"practice": ("max", "practice")}

    @classmethod
    def obstacle(cls, context: Context) -> str | None:
        if not context.graph.completable & set(_later_tasks(context)):
            return "The graph has no later task to start at."
        if context.settings.env_workers:
            return "It cannot copy environments that env_workers step."
        return None if context.env.game or context.can_copy() else f"{context.env.id} cannot be copied."

    @hookimpl
    def setup(self, context: Context) -> None:
        self._emulated = context.env.game is not None
        self._names = list(context.graph.tasks)
        self._completable = context.graph.completable
        self._starts: dict[str, deque[Any]] = {
            name: deque(maxlen=self.settings.keep) for name in _chosen_tasks(context, self.settings.tasks)
        }
        self._random = np.random.default_rng([context.settings.seed, 624])
        self._eligible_steps, self._times_done = np.zeros((2, len(self._names)))
        self._normal_steps = 0
        self._practising = np.zeros(context.size, bool)
        self._candidates: list[list[_Candidate]] = [[] for _ in range(context.size)]

    @hookimpl
    def extract_facts(self) -> Mapping[str, np.ndarray]:
        return {"practice": self._practising.copy()}

    @hookimpl
    def choose_start(self, row: int) -> Any:
        self._candidates[row].clear()
        names = [name for name, pool in self._starts.items() if pool and self._wanted(name)]
        self._practising[row] = bool(names) and self._random.random() < self.settings.share
        if not self._practising[row]:
            return None
        weights = 1 / (1 + self._times_done[[self._names.index(name) for name in names]])
        pool = self._starts[names[self._random.choice(len(names), p=weights / weights.sum())]]
        return pool[self._random.integers(len(pool))]

    @hookimpl
    def keep_starts(self, moment: Moment, save: Callable[[int], Any]) -> None:
        now, before, step = moment.graph, moment.before, moment.step
        age, lives, settling = now.values["steps"], now.values["lives"], SETTLING_STEPS * self._emulated
        advanced = (now.stage > before.stage) & ~step.first[:, None]
        self._times_done += advanced.sum(axis=0)
        self._eligible_steps += now.eligible[~self._practising].sum(axis=0)
        self._normal_steps += int((~self._practising).sum())
        fresh = now.eligible & (~before.eligible | advanced.any(axis=1, keepdims=True))
        # A copy remembers which tasks are done, and an emulator's state begins them all afresh.
        fresh &= (now.stage < 1) | self._emulated
        # Early in a practice episode, a task that turns eligible is only the start itself, read again.
        unsuited = moment.terminal | step.truncated | step.first | (self._practising & (age <= settling))
        saving = (fresh.any(axis=1) & ~unsuited).tolist()
        for row, waiting in enumerate(self._candidates):
            if waiting and (moment.terminal[row] or lives[row] < waiting[0].lives):
                waiting.clear()
            if saving[row] and (tasks := list(filter(self._wanted, compress(self._names, fresh[row])))):
                waiting.append(_Candidate(tasks, save(row), age[row], lives[row]))
            while waiting and age[row] - waiting[0].age >= settling:
                self._keep(waiting.pop(0))

    def _keep(self, settled: _Candidate) -> None:
        room = MOST_BYTES // len(self._starts)
        for name in settled.tasks:
            pool = self._starts[name]
            pool.append(settled.state)
            size = sum(state.nbytes for state in pool)
            while size > room:
                size -= pool.popleft().nbytes
            if not pool:
                warnings.warn(
                    f"Task '{name}' is not practised, since one copy of the environment takes more than the "
                    f"{room / 1e6:.0f} MB that it may keep. Hold large data in a class attribute.",
                    stacklevel=1,
                )

    def _wanted(self, name: str) -> bool:
        column = self._names.index(name)
        if self.settings.tasks or name not in self._starts:
            return name in self._starts
        if name in self._completable:
            return self._times_done[column] < MASTERED
        return self._eligible_steps[column] < self.settings.rare * self._normal_steps

    @hookimpl
    def get_state(self) -> Mapping[str, Any]:
        return {
            # A copy could be stored only as a pickle, and opening that would run code.
            "starts": [list(pool) if self._emulated else [] for pool in self._starts.values()],
            "times_done": self._times_done,
            "eligible_steps": self._eligible_steps,
            "normal_steps": self._normal_steps,
            "random": self._random.bit_generator.state,
        }

    @hookimpl
    def set_state(self, state: Mapping[str, Any]) -> None:
        for name, pool in zip(self._starts, state["starts"], strict=False):
            self._starts[name] = deque(pool, maxlen=self.settings.keep)
        self._eligible_steps = np.array(state["eligible_steps"])
        self._times_done = np.array(state.get("times_done", self._times_done))
        self._normal_steps = state["normal_steps"]
        self._random.bit_generator.state = state["random"]


def _later_tasks(context: Context) -> list[str]:
    """Those that are not at their beginning in an initial state, and that a saved state can lead back to."""
    graph, copied = context.graph, context.env.game is None
    later: list[str] = []
    for name, task in graph.tasks.items():
        waits = task.needs or task.parent in later or (copied and graph.rounds[name] > 1)
        if waits and not _forgotten_need(context, name):
            later.append(name)
    return later


def _forgotten_need(context: Context, name: str | None) -> str | None:
    """A task that must be done before this one, which an emulator's state does not record."""
    tasks = context.graph.tasks
    if name is None or context.env.game is None:
        return None
    earlier = (need.name for need in tasks[name].needs if need.name in tasks and not need.negated)
    return next(earlier, None) or _forgotten_need(context, tasks[name].parent)


def _chosen_tasks(context: Context, asked: tuple[str, ...]) -> Sequence[str]:
    later = _later_tasks(context)
    for name in asked:
        if name not in context.graph.tasks:
            raise UserError(f"Unknown task '{name}' in practice.tasks. {suggest(name, context.graph.tasks)}")
        if need := _forgotten_need(context, name):
            raise UserError(
                f"Task '{name}' needs the task '{need}', and an emulator's state does not record which "
                "tasks were completed. Make it need a condition that shows on the screen."
            )
        if name not in later:
            raise UserError(f"Task '{name}' is always eligible, so it needs no practice start. Name another.")
    if not later:
        kind = "needs a condition, and no other task" if context.env.game else "has 'needs'"
        raise UserError(f"Plugin 'practice' needs a task that {kind}.")
    return asked or later
