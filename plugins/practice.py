"""Practice starts: the thesis's section 6.2.4, from an emulator's saved states or an environment's copies."""

from collections import deque
from collections.abc import Callable, Mapping
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import Field

from tidqn import Context, Moment, Plugin, PluginSettings, UserError, hookimpl, suggest

SETTLING_STEPS = 30
"""A state is kept once the game has gone on for this long with no life lost. A game takes about 22 steps to
show that it has lost one, and there is nothing to practise in a death."""
MASTERED = 500
"""Outside Atari, a task is practised until it has been done this often."""


class PracticeSettings(PluginSettings):
    share: Annotated[float, Field(ge=0, le=1)] = 0.25
    """The chance that a training episode begins from a saved state, once there is one."""
    tasks: tuple[str, ...] = ()
    """The tasks to practise; by default the rare ones."""
    rare: Annotated[float, Field(gt=0, le=1)] = 0.1
    """On Atari, a task is rare while it has been eligible on less than this share of normal steps."""
    keep: Annotated[int, Field(ge=1, le=10_000)] = 64
    """How many states to keep for each task: the newest."""


class _Candidate(NamedTuple):
    task: str
    state: np.ndarray
    age: int
    lives: int


class Practice(Plugin):
    """Begins a share of training episodes from saved states in which a rare task is eligible."""

    Settings = PracticeSettings
    needs = ("graph",)
    supplies = ("practice",)
    tallies: ClassVar[Mapping[str, tuple[Literal["sum", "max"], str]]] = {"practice": ("max", "practice")}

    @classmethod
    def obstacle(cls, context: Context) -> str | None:
        try:
            _chosen_tasks(context, ())
        except UserError:
            return "The graph has no later task to start at."
        if context.settings.env_workers:
            return "It cannot copy environments that env_workers step."
        return None if context.env.game or context.can_copy() else f"{context.env.id} cannot be copied."

    @hookimpl
    def setup(self, context: Context) -> None:
        self._on_atari = context.env.game is not None
        self._names = list(context.graph.tasks)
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
        pool = self._starts[
            names[self._random.choice(len(names), p=None if self._on_atari else weights / weights.sum())]
        ]
        return pool[self._random.integers(len(pool))]

    @hookimpl
    def keep_starts(self, moment: Moment, save: Callable[[int], Any]) -> None:
        (self._keep_settled if self._on_atari else self._keep_copies)(moment, save)

    def _keep_copies(self, moment: Moment, save: Callable[[int], Any]) -> None:
        """A copy holds the graph's stage too, so one is made whenever that changes."""
        now, before, step = moment.graph, moment.before, moment.step
        advanced = (now.stage > before.stage) & ~step.first[:, None]
        self._times_done += advanced.sum(axis=0)
        fresh = now.eligible & (now.stage < 1) & (~before.eligible | advanced.any(axis=1, keepdims=True))
        fresh &= ~(moment.terminal | step.truncated | step.first)[:, None]
        for row in np.flatnonzero(fresh.any(axis=1)).tolist():
            names = (self._names[column] for column in np.flatnonzero(fresh[row]))
            pools = [self._starts[name] for name in names if name in self._starts and self._wanted(name)]
            start = save(row) if pools else None
            for pool in pools:
                pool.append(start)

    def _keep_settled(self, moment: Moment, save: Callable[[int], np.ndarray]) -> None:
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
        column = self._names.index(name)
        seldom_eligible = self._eligible_steps[column] < self.settings.rare * self._normal_steps
        rare = seldom_eligible if self._on_atari else self._times_done[column] < MASTERED
        return bool(self.settings.tasks or rare)

    @hookimpl
    def get_state(self) -> Mapping[str, Any]:
        return {
            # A copy could be stored only as a pickle, and opening that would run code.
            "starts": [list(pool) if self._on_atari else [] for pool in self._starts.values()],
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


def _chosen_tasks(context: Context, asked: tuple[str, ...]) -> list[str]:
    tasks, on_atari = context.graph.tasks, context.env.game is not None
    obstacles: dict[str, str | None] = {}
    conditional: set[str] = set()
    for name, task in tasks.items():
        earlier = [need.name for need in task.needs if need.name in tasks and not need.negated and on_atari]
        obstacles[name] = earlier[0] if earlier else obstacles.get(task.parent or "")
        if task.needs or task.parent in conditional or (not on_atari and context.graph.rounds[name] > 1):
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
    suited = conditional if on_atari else conditional & context.graph.completable
    chosen = list(asked or (name for name in tasks if name in suited and not obstacles[name]))
    if not chosen:
        kind = "needs a condition, and no other task" if on_atari else "has both 'needs' and 'done'"
        raise UserError(f"Plugin 'practice' needs a task that {kind}.")
    return chosen
