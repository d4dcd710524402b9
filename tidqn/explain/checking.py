"""Checks a graph file: alone, or by playing its environment at random."""

import fnmatch
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import gymnasium
import numpy as np

from tidqn.dqn.exploration import explore
from tidqn.envs.catalogue import describe, make_batch
from tidqn.envs.legal import LegalActions
from tidqn.errors import UserError, suggest
from tidqn.explain.repeats import Repeats
from tidqn.graph.linking import load_graph
from tidqn.graph.nodes import Rule, Task, TaskGraph
from tidqn.graph.syntax import parse_graph
from tidqn.graph.tracker import BUILT_IN_FACTS, GraphState, GraphTracker
from tidqn.runs import preflight
from tidqn.settings import documents
from tidqn.settings.schema import Settings
from tidqn.teaching import registry
from tidqn.teaching.chain import PluginChain
from tidqn.teaching.config import Config, shipped_graphs

GAMES = 4
HOLD_CHANCES = np.array([0.0, 0.0, 0.9, 0.9])
"""How often each game repeats its last action. Holding an action reaches places that dithering does not."""
OBEYS = np.array([False, True, False, True])
"""Which games keep to the graph's forbid rules."""


@dataclass(frozen=True)
class Reading:
    graph: TaskGraph
    plugins: tuple[str, ...]
    """The plugins whose facts it reads."""
    env: str | None
    """The game that those plugins are for, against whose actions it was checked."""


def read_graph(name: str, plugins: Sequence[str] = ()) -> Reading:
    """A file or a shipped graph, with no environment given: any installed plugin may supply its facts."""
    given = {registry.plugin_name(plugin): registry.find(plugin) for plugin in plugins}
    shipped = shipped_graphs() | {
        key: path for plugin in given.values() for key, path in plugin.graphs.items()
    }
    if name not in shipped and not Path(name).exists():
        near = suggest(name, [*shipped, *map(str, Path(name).parent.glob("*.y*ml"))])
        raise UserError(f"There is no graph file or shipped graph '{name}'. {near}")
    text = documents.read_text(shipped.get(name, Path(name)))
    keys = registry.keys_of(given)
    parsed = parse_graph(text, name, None, keys)
    given |= registry.called_for(parsed)
    own = {*parsed.definitions, *parsed.tasks, *BUILT_IN_FACTS}
    installed = {fact: by for fact, by in registry.suppliers(registry.installed()).items() if fact not in own}
    supplier = installed | registry.suppliers(given, parsed)
    read = {supplier[fact] for item in parsed.expressions() for fact in item.names & supplier.keys()}
    patterns = [p for plugin in sorted(read) for p in {**registry.installed(), **given}[plugin].environments]
    ids = [Settings().env, *gymnasium.registry]
    env = next((one for pattern in patterns for one in ids if fnmatch.fnmatchcase(one, pattern)), None)
    actions = None if env is None else describe(env, {}).action_names
    graph = load_graph(text, name, action_names=actions, supplied=supplier, keys=keys)
    return Reading(graph, tuple(sorted(read)), env)


def without_needs(graph: TaskGraph) -> TaskGraph:
    """A graph whose tasks complete whenever their `done` turns true."""
    tasks = {name: Task(name, task.where, task.head, done=task.done) for name, task in graph.tasks.items()}
    return replace(graph, tasks=tasks, constraints={})


def out_of_turn(
    graph: TaskGraph, fired: np.ndarray, eligible: np.ndarray, achieved: np.ndarray
) -> np.ndarray:
    """Where a `done` turned true too early or too late, from the graph's state one step before. A task that
    is `once` and complete, or is part of one, is not late."""
    spent = np.zeros_like(fired)
    for column, task in enumerate(graph.tasks.values()):
        spent[:, column] = task.once & achieved[:, column]
        if task.parent is not None:
            spent[:, column] |= spent[:, list(graph.tasks).index(task.parent)]
    return fired & ~eligible & ~spent


def action_table(rules: Sequence[tuple[Task, Rule]], actions: int) -> np.ndarray:
    """[rules, A]: the actions that each rule names."""
    table = np.zeros((len(rules), actions), bool)
    for row, (_, rule) in enumerate(rules):
        table[row, list(rule.actions)] = True
    return table


def play_briefly(config: Config, steps: int) -> list[str]:
    """Warnings from random play, each with its file and line."""
    graph, settings = config.graph, config.settings
    preflight.check_expressions(config, list(preflight.first_steps(config)))
    chain = PluginChain(config, GAMES)
    tracker, unconditional = GraphTracker(graph, GAMES), GraphTracker(without_needs(graph), GAMES)
    counts, repeats = _Counts(graph, len(config.env.action_names)), Repeats(graph, GAMES)
    random, own_mask = np.random.default_rng(settings.seed), LegalActions(config.env, settings.env_mask)
    envs = make_batch(config.env, settings, GAMES)
    try:
        step, action = envs.reset(random.integers(2**31 - 1, size=GAMES).tolist()), np.zeros(GAMES, int)
        for _ in range(-(-steps // GAMES)):
            facts = chain.extract_facts(step)
            state = tracker.update(step, action, facts)
            fired = unconditional.update(step, action, facts).completed
            allowed = counts.add(state, fired, acting=~(step.terminated | step.truncated))
            repeats.add(step, state)
            legal = own_mask(step)
            allowed = legal & (allowed | (~OBEYS | ~(allowed & legal).any(axis=1))[:, None])
            held = (random.random(GAMES) < HOLD_CHANCES) & allowed[np.arange(GAMES), action]
            action = np.where(held, action, explore(action, allowed, 1.0, random.random((GAMES, 2))))
            envs.send(action, np.zeros(GAMES, bool))
            step = envs.recv()
    finally:
        envs.close()
    return [*counts.about_conditions(), *counts.about_tasks(), *counts.about_masks(), *repeats.warnings()]


class _Counts:
    def __init__(self, graph: TaskGraph, actions: int) -> None:
        self.graph = graph
        self.forbids = action_table(graph.forbid_rules, actions)
        self.steps = 0
        self._before: GraphState | None = None
        self.held = np.zeros(len(graph.conditions), int)
        self.broken = np.zeros(len(graph.constraints), int)
        self.eligible, self.completed, self.out_of_turn = np.zeros((3, len(graph.tasks)), int)
        self.emptied: dict[tuple[int, ...], int] = {}
        """For each set of forbid rules that left no action, on how many steps it did."""

    def add(self, state: GraphState, fired: np.ndarray, acting: np.ndarray) -> np.ndarray:
        """Returns the actions that are allowed."""
        self.steps += len(fired)
        self.held += state.conditions.sum(axis=0)
        self.broken += state.broken.sum(axis=0)
        self.eligible += state.eligible.sum(axis=0)
        self.completed += state.completed.sum(axis=0)
        before, self._before = self._before or state, state
        self.out_of_turn += out_of_turn(self.graph, fired, before.eligible, before.achieved).sum(axis=0)
        allowed = ~(state.forbidding @ self.forbids)
        for row in np.flatnonzero(acting & ~allowed.any(axis=1)):
            rules = tuple(np.flatnonzero(state.forbidding[row]).tolist())
            self.emptied[rules] = self.emptied.get(rules, 0) + 1
        return allowed

    def about_conditions(self) -> Iterator[str]:
        for condition, held in zip(self.graph.conditions.values(), self.held, strict=True):
            if held in (0, self.steps):
                always = "true" if held else "false"
                yield f"{condition.when.where}: condition '{condition.name}' never changed: always {always}."
        for constraint, broken in zip(self.graph.constraints.values(), self.broken, strict=True):
            if broken > self.steps / 2:
                yield (
                    f"{constraint.never.where}: constraint '{constraint.name}' was broken on most steps. "
                    "'never' names what must not happen."
                )

    def about_tasks(self) -> Iterator[str]:
        completable = self.graph.completable
        for column, task in enumerate(self.graph.tasks.values()):
            if not self.eligible[column]:
                ending = ", so it never completed" if task.name in completable else ""
                yield f"{task.where}: task '{task.name}' was never eligible{ending}."
            elif task.name in completable and not self.completed[column]:
                yield (
                    f"{task.where}: task '{task.name}' never completed, though it was eligible on "
                    f"{self.eligible[column]:,} steps."
                )
            # Passing a task's place before its turn is what an order of tasks is about.
            waits_for_tasks = task.needs and all(need.name in self.graph.tasks for need in task.needs)
            if task.done is not None and self.out_of_turn[column] and not waits_for_tasks:
                yield (
                    f"{task.done.where}: the 'done' of task '{task.name}' turned true on "
                    f"{self.out_of_turn[column]:,} of the steps while the task was not eligible, which "
                    "completes nothing and pays nothing."
                )
            for need in task.needs:
                if need.name in self.graph.tasks and need.name not in completable:
                    yield f"{task.where}: task '{task.name}' needs '{need.name}', which has no 'done'."

    def about_masks(self) -> Iterator[str]:
        by_tasks: dict[tuple[str, ...], int] = {}
        for rules, steps in self.emptied.items():
            names = tuple(dict.fromkeys(self.graph.forbid_rules[rule][0].name for rule in rules))
            by_tasks[names] = by_tasks.get(names, 0) + steps
        for names, steps in by_tasks.items():
            yield (
                f"{self.graph.tasks[names[0]].where}: the forbid rules of {' and '.join(map(repr, names))} "
                f"left no action on {steps:,} of the steps. Such a mask is ignored."
            )
