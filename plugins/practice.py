"""Practice starts: the thesis's section 6.2.4, on an emulator's saved states."""

from collections import deque
from collections.abc import Callable, Mapping
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import Field

from tidqn import Context, Moment, Plugin, PluginSettings, UserError, hookimpl, suggest

SETTLING_STEPS = 30
"""A state is kept once the game has gone on for this long with no life lost. A game takes about 22 steps to
show that it has lost one, and there is nothing to practise in a death."""


class PracticeSettings(PluginSettings):
    share: Annotated[float, Field(ge=0, le=1)] = 0.25
    """The chance that a training game begins from a saved state, once there is one."""
    tasks: tuple[str, ...] = ()
    """The tasks to practise; by default the rare ones."""
    rare: Annotated[float, Field(gt=0, le=1)] = 0.1
    """A task is rare while it has been eligible on less than this share of the steps of normal games."""
    keep: Annotated[int, Field(ge=1, le=10_000)] = 64
    """How many states to keep for each task: the newest."""


class _Candidate(NamedTuple):
    task: str
    state: np.ndarray
    age: int
    lives: int


class Practice(Plugin):
    """Begins a share of Atari training games from saved states in which a rare task is eligible."""

    Settings = PracticeSettings
    needs = ("graph",)
    supplies = ("practice",)
    tallies: ClassVar[Mapping[str, tuple[Literal["sum", "max"], str]]] = {"practice": ("max", "practice")}

    @hookimpl
    def setup(self, context: Context) -> None:
        if context.env.game is None:
            raise UserError(
                f"Practice starts need an Atari game's saved states, and {context.env.id} has none. "
                "Leave 'practice' out of --plugins."
            )
        self._names = list(context.graph.tasks)
        self._starts: dict[str, deque[np.ndarray]] = {
            name: deque(maxlen=self.settings.keep) for name in _chosen_tasks(context, self.settings.tasks)
        }
        self._random = np.random.default_rng([context.settings.seed, 624])
        self._eligible_steps = np.zeros(len(self._names))
        self._normal_steps = 0
        self._practising = np.zeros(context.size, bool)
        self._candidates: list[list[_Candidate]] = [[] for _ in range(context.size)]

    @hookimpl
    def extract_facts(self) -> Mapping[str, np.ndarray]:
        return {"practice": self._practising.copy()}

    @hookimpl
    def choose_start(self, row: int) -> np.ndarray | None:
        self._candidates[row].clear()
        pools = [pool for name, pool in self._starts.items() if pool and self._wanted(name)]
        self._practising[row] = bool(pools) and self._random.random() < self.settings.share
        if not self._practising[row]:
            return None
        pool = pools[self._random.integers(len(pools))]
        return pool[self._random.integers(len(pool))]

    @hookimpl
    def keep_starts(self, moment: Moment, save: Callable[[int], np.ndarray]) -> None:
        eligible, age, lives = moment.graph.eligible, moment.graph.values["steps"], moment.step.info["lives"]
        self._eligible_steps += eligible[~self._practising].sum(axis=0)
        self._normal_steps += int((~self._practising).sum())
        for row, waiting in enumerate(self._candidates):
            if waiting and (moment.terminal[row] or lives[row] < waiting[0].lives):
                waiting.clear()
            while waiting and age[row] - waiting[0].age >= SETTLING_STEPS:
                settled = waiting.pop(0)
                self._starts[settled.task].append(settled.state)
        # Early in a practice game, a task that turns eligible is only the start itself, read again.
        fresh = ~moment.terminal & ~moment.step.first & (~self._practising | (age > SETTLING_STEPS))
        for row, column in np.argwhere(eligible & ~moment.before.eligible & fresh[:, None]):
            name = self._names[column]
            if name in self._starts and self._wanted(name):
                self._candidates[row].append(_Candidate(name, save(row), age[row], lives[row]))

    def _wanted(self, name: str) -> bool:
        rare = self._eligible_steps[self._names.index(name)] < self.settings.rare * self._normal_steps
        return bool(self.settings.tasks or rare)

    @hookimpl
    def get_state(self) -> Mapping[str, Any]:
        return {
            "starts": [list(pool) for pool in self._starts.values()],
            "eligible_steps": self._eligible_steps,
            "normal_steps": self._normal_steps,
            "random": self._random.bit_generator.state,
        }

    @hookimpl
    def set_state(self, state: Mapping[str, Any]) -> None:
        for name, pool in zip(self._starts, state["starts"], strict=False):
            self._starts[name] = deque(pool, maxlen=self.settings.keep)
        self._eligible_steps = np.array(state["eligible_steps"])
        self._normal_steps = state["normal_steps"]
        self._random.bit_generator.state = state["random"]


def _chosen_tasks(context: Context, asked: tuple[str, ...]) -> list[str]:
    tasks = context.graph.tasks
    obstacles: dict[str, str | None] = {}
    conditional: set[str] = set()
    for name, task in tasks.items():
        earlier = [need.name for need in task.needs if need.name in tasks and not need.negated]
        obstacles[name] = earlier[0] if earlier else obstacles.get(task.parent or "")
        if task.needs or task.parent in conditional:
            conditional.add(name)
    for name in asked:
        if name not in tasks:
            raise UserError(f"Unknown task '{name}' in practice.tasks. {suggest(name, tasks)}")
        if name not in conditional:
            raise UserError(f"Task '{name}' is always eligible, so it needs no practice start. Name another.")
        if obstacles[name]:
            raise UserError(
                f"Task '{name}' needs the task '{obstacles[name]}', and a saved state does not record which "
                "tasks were completed. Make it need a condition that shows on the screen."
            )
    chosen = list(asked or (name for name in tasks if name in conditional and not obstacles[name]))
    if not chosen:
        raise UserError("Plugin 'practice' needs a task that needs a condition, and no other task.")
    return chosen
