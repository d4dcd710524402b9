"""Checks a graph file: alone, or by playing its environment at random."""

import contextlib
import fnmatch
import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import gymnasium
import numpy as np

from tidqn.envs.catalogue import describe
from tidqn.errors import UserError, suggest
from tidqn.explain.repeats import Repeats
from tidqn.graph.linking import load_graph
from tidqn.graph.nodes import Task, TaskGraph
from tidqn.graph.syntax import parse_graph
from tidqn.graph.tracker import BUILT_IN_FACTS, GraphState, GraphTracker
from tidqn.runs import preflight
from tidqn.runs.rollout import AdvicePolicy, RandomPolicy, play_batch
from tidqn.settings import documents
from tidqn.settings.schema import default_env
from tidqn.teaching import registry
from tidqn.teaching.config import Config, shipped_graphs
from tidqn.teaching.pipeline import Percept, Pipeline

GAMES = 4
HOLD_CHANCES = np.array([0.0, 0.0, 0.9, 0.9])
"""How often each game repeats its last action."""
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
    ids = [default_env(), *gymnasium.registry]
    env = next((one for pattern in patterns for one in ids if fnmatch.fnmatchcase(one, pattern)), None)
    actions = None if env is None else describe(env, {}).action_names
    graph = load_graph(text, name, action_names=actions, supplied=supplier, keys=keys)
    return Reading(graph, tuple(sorted(read)), env)


def without_needs(graph: TaskGraph) -> TaskGraph:
    """A graph whose tasks complete whenever their `done` turns true."""
    tasks = {name: Task(name, task.where, task.head, done=task.done) for name, task in graph.tasks.items()}
    return replace(graph, tasks=tasks, constraints={}, advice=())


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


def play_briefly(config: Config, steps: int) -> list[str]:
    """Warnings from random play, each with its file and line."""
    graph = config.graph
    preflight.check_expressions(config)
    unconditional = GraphTracker(without_needs(graph), GAMES)
    counts, repeats = _Counts(graph), Repeats(graph, GAMES)

    def allowed(percept: Percept) -> np.ndarray:
        state = percept.moment.graph
        obedient = percept.legal & ~graph.forbids.actions(state.forbidding, state.computed)
        return np.where((OBEYS & obedient.any(axis=1))[:, None], obedient, percept.legal)

    pipeline = Pipeline(config, GAMES, training=False, observes=False)
    policy = RandomPolicy(pipeline, hold=HOLD_CHANCES, allowed=allowed)
    with contextlib.closing(play_batch(policy, config.settings.seed)) as decisions:
        for decision in itertools.islice(decisions, -(-steps // GAMES)):
            moment = decision.percept.moment
            fired = unconditional.update(moment.step, moment.action, moment.facts).completed
            counts.add(moment.graph, moment.before, fired, acting=~decision.percept.ended)
            repeats.add(moment.step, moment.graph)
    return [*counts.about_conditions(), *counts.about_tasks(), *counts.about_masks(), *repeats.warnings()]


def follow_advice(config: Config, steps: int) -> list[str]:
    """How often each rule of the graph's advice applies while the advice itself plays."""
    pipeline, rules = Pipeline(config, GAMES, training=False, observes=False), config.graph.advice
    counts, acting = np.zeros(len(rules) + 2, int), 0
    with contextlib.closing(play_batch(AdvicePolicy(pipeline), config.settings.seed)) as decisions:
        for percept in (one.percept for one in itertools.islice(decisions, -(-steps // GAMES))):
            state = percept.moment.graph
            flags = np.column_stack([state.advising, state.advice < 0, state.advice != percept.advice])
            counts, acting = counts + flags[~percept.ended].sum(axis=0), acting + (~percept.ended).sum()
    names = [f"{rule.where}: advised {rule.text}" for rule in rules]
    names += ["No rule held", "The advised action was not allowed"]
    return [
        f"{name} on {count:,} of {acting:,} steps of following the advice."
        for place, (name, count) in enumerate(zip(names, counts, strict=True))
        if count or place < len(rules)
    ]


class _Counts:
    def __init__(self, graph: TaskGraph) -> None:
        self.graph = graph
        self.steps = 0
        self.held = np.zeros(len(graph.conditions), int)
        self.broken = np.zeros(len(graph.constraints), int)
        self.eligible, self.completed, self.out_of_turn = np.zeros((3, len(graph.tasks)), int)
        self.emptied = Counter[tuple[str, ...]]()
        """For each set of tasks whose forbid rules left no action, on how many steps they did."""

    def add(self, state: GraphState, before: GraphState, fired: np.ndarray, acting: np.ndarray) -> None:
        self.steps += len(fired)
        self.held += state.conditions.sum(axis=0)
        self.broken += state.broken.sum(axis=0)
        self.eligible += state.eligible.sum(axis=0)
        self.completed += state.completed.sum(axis=0)
        self.out_of_turn += out_of_turn(self.graph, fired, before.eligible, before.achieved).sum(axis=0)
        forbidden = self.graph.forbids.actions(state.forbidding, state.computed)
        for row in np.flatnonzero(acting & forbidden.all(axis=1)):
            applying = itertools.compress(self.graph.forbid_rules, state.forbidding[row])
            self.emptied[tuple(dict.fromkeys(task.name for task, _ in applying))] += 1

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
        for names, steps in self.emptied.items():
            yield (
                f"{self.graph.tasks[names[0]].where}: the forbid rules of {' and '.join(map(repr, names))} "
                f"left no action on {steps:,} of the steps. Such a mask is ignored."
            )
