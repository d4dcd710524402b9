"""Follows a task graph through the steps of N environments at once."""

import functools
import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import networkx as nx
import numpy as np

from tidqn.errors import UserError
from tidqn.graph.expressions import Expression, Scope
from tidqn.graph.nodes import Need, Rule, Task, TaskGraph

BUILT_IN_FACTS = ("action", "lives", "reward", "score", "steps", "terminated", "truncated")
_MAY_BE_NAN = re.compile(r"/|%|\*\*|sqrt|log|info", re.IGNORECASE)


@dataclass(frozen=True)
class GraphState:
    """The graph at one step. Arrays are [N, nodes], with columns in the order of the `TaskGraph`."""

    values: Mapping[str, np.ndarray]
    """Every fact and condition by name, each [N]."""
    conditions: np.ndarray
    eligible: np.ndarray
    completed: np.ndarray
    """Tasks that were completed on this very step."""
    achieved: np.ndarray
    """Tasks that have been completed at some time in this episode."""
    rewards: np.ndarray
    """What each task pays on this step."""
    potential: np.ndarray
    """[N]: the sum of the eligible tasks' progress."""
    broken: np.ndarray
    penalties: np.ndarray
    """What each constraint takes on this step, as a positive number."""
    preferring: np.ndarray
    """Which of `TaskGraph.prefer_rules` apply."""
    forbidding: np.ndarray
    stage: np.ndarray
    """How much of each task is done, from 0 to 1 by its `times`. It never falls within an episode."""
    advice: np.ndarray
    """[N]: the action that `TaskGraph.advice` gives, or -1."""
    advising: np.ndarray
    """Which rule of it gives that."""
    computed: np.ndarray
    """The action that each formula of the forbid and prefer rules gives while its rule applies, or -1."""


@dataclass(frozen=True)
class Bookmark:
    """One environment's place in the graph, and all that its expressions remember."""

    own: Mapping[str, Any]
    met: Mapping[Any, Any]
    memory: Mapping[Any, Any]
    values: Mapping[str, Any]
    shown: Mapping[str, Any]


_OWN = ("_score", "_steps", "_done", "_eligible", "_achieved", "_finished", "_counts", "_stage")
_SHOWN = ("conditions", "eligible", "achieved", "potential", "preferring", "forbidding", "stage")
_SHOWN_ACTIONS = ("advice", "advising", "computed")


class GraphTracker:
    def __init__(self, graph: TaskGraph, size: int, *, strict: bool = False) -> None:
        """Under `strict`, a key that is missing from `info` is an error."""
        self.graph = graph
        self._size, self._strict = size, strict
        self._order = list(nx.topological_sort(graph.reading_order))
        self._divided = [pair for pair in graph.facts.items() if _MAY_BE_NAN.search(pair[1].text)]
        self._column = {name: column for column, name in enumerate(graph.tasks)}
        self._children = {name: [self._column[one] for one in own] for name, own in graph.parts.items()}
        self._below: dict[str, list[int]] = {name: [] for name in graph.tasks}
        for name, task in graph.tasks.items():
            if task.parent is not None:
                self._below[task.parent].append(self._column[name])
        self._once = np.array([task.once for task in graph.tasks.values()], bool)
        self._times = np.array([task.times for task in graph.tasks.values()], int)
        self._rounds = np.array(list(graph.rounds.values()), int)
        shape = size, len(graph.tasks)
        self._counts = np.zeros(shape, int)
        """How often each task has been done towards its next completion."""
        self._stage = np.zeros(shape)
        self._memory: dict[object, np.ndarray] = {}
        self._score, self._steps = np.zeros((2, size))
        self._done, self._eligible, self._achieved = np.zeros((3, *shape), bool)
        self._finished = np.zeros(shape, bool)
        """Sub-tasks that are complete since their parent last was."""
        links = ((need.name, name) for name, task in graph.tasks.items() for need in task.needs)
        self._met = {link: np.zeros(size, bool) for link in links if link[0] in graph.tasks}
        """For each link between tasks, whether the first is complete since the second last was."""
        self._no_advice = np.full(size, -1)
        self._resuming: dict[int, Bookmark] = {}

    def update(self, step: Any, action: np.ndarray, facts: Mapping[str, np.ndarray]) -> GraphState:
        """`step` is a `tidqn.Step`, and `action` the one that led to it."""
        self._state = self._advance(step, action, facts)
        while self._resuming:
            self._put_back(*self._resuming.popitem())
        return self._state

    def bookmark(self, row: int) -> Bookmark:
        state = self._state
        return Bookmark(
            _row_of(vars(self), row, _OWN),
            _row_of(self._met, row, self._met),
            _row_of(self._memory, row, self._memory),
            _row_of(state.values, row, ["score", "steps", *self.graph.definitions]),
            _row_of(vars(state), row, _SHOWN + _SHOWN_ACTIONS),
        )

    def resume(self, row: int, bookmark: Bookmark) -> None:
        """This row's next step opens an episode in the state where the bookmark was made."""
        self._resuming[row] = bookmark

    def _put_back(self, row: int, mark: Bookmark) -> None:
        vars(self).update(_with_row(vars(self), row, mark.own))
        self._met |= _with_row(self._met, row, mark.met)
        self._memory |= _with_row(self._memory, row, mark.memory)
        values = {**self._state.values, **_with_row(self._state.values, row, mark.values)}
        self._state = replace(self._state, values=values, **_with_row(vars(self._state), row, mark.shown))

    def _advance(self, step: Any, action: np.ndarray, facts: Mapping[str, np.ndarray]) -> GraphState:
        graph = self.graph
        scope = self._scope(step, action, facts)
        if not (graph.tasks or graph.definitions or graph.advice):
            nothing = self._done
            none, potential = np.zeros(nothing.shape), np.zeros(self._size)
            flags, rules = (nothing,) * 4, (nothing, nothing, none, self._no_advice, nothing, nothing)
            return GraphState(scope.values, *flags, none, potential, nothing, none, *rules)
        with np.errstate(all="ignore"):
            for name in self._order:
                expression = graph.definitions[name]
                read = expression.truth if name in graph.conditions else expression.numbers
                scope.values[name] = read(scope)
            self._warn_of_nan(scope)
            self._achieved = self._achieved & ~step.first[:, None]
            completed = self._complete(scope)
            self._eligible = eligible = self._find_eligible(scope)
            constraints, tasks = graph.constraints.values(), graph.tasks.values()
            broken = self._columns([node.never.truth(scope) & ~step.first for node in constraints])
            forbidding = self._applying(graph.forbid_rules, scope)
            preferring = self._applying(graph.prefer_rules, scope)
            advice, advising = self._advise(scope)
            return GraphState(
                values=scope.values,
                conditions=self._columns([scope.values[name] for name in graph.conditions]),
                eligible=eligible,
                completed=completed,
                achieved=self._achieved,
                rewards=_amounts([task.reward for task in tasks], completed, scope),
                potential=_amounts([task.progress for task in tasks], eligible, scope).sum(axis=1),
                broken=broken,
                penalties=_amounts([node.penalty for node in constraints], broken, scope),
                preferring=preferring,
                forbidding=forbidding,
                stage=self._stage,
                advice=advice,
                advising=advising,
                computed=self._compute(forbidding, preferring, scope),
            )

    def _warn_of_nan(self, scope: Scope) -> None:
        for name, fact in self._divided:
            if np.isnan(scope.values[name]).any():
                warnings.warn(
                    f"{fact.where}: '{name}' is not a number, as 0/0 is not, so it counts as false, "
                    "and so does any comparison with it. Guard it, as in 'a / b if b else 0'.",
                    stacklevel=1,
                )

    def _scope(self, step: Any, action: np.ndarray, facts: Mapping[str, np.ndarray]) -> Scope:
        self._score = np.where(step.first, 0.0, self._score + step.reward)
        self._steps = np.where(step.first, 0.0, self._steps + 1)
        values = {
            "action": np.where(step.first, -1, action.T).T,
            "lives": step.info.get("lives", np.zeros(self._size)),
            "reward": step.reward,
            "score": self._score,
            "steps": self._steps,
            "terminated": step.terminated,
            "truncated": step.truncated,
            **facts,
        }
        return Scope(values, step.observation, step.info, step.first, self._memory, step.absent, self._strict)

    def _complete(self, scope: Scope) -> np.ndarray:
        going_on = ~scope.first
        counted, completed = np.zeros(self._done.shape, bool), np.zeros(self._done.shape, bool)
        self._finished &= going_on[:, None]
        self._counts *= going_on[:, None]
        # Backwards, because a file lists a task before its sub-tasks.
        for task in reversed(list(self.graph.tasks.values())):
            column, children = self._column[task.name], self._children[task.name]
            if task.done is not None:
                done = task.done.truth(scope)
                turned = done & ~self._done[:, column]
                self._done[:, column] = done
            elif children:
                turned = self._finished[:, children].all(axis=1)
            else:
                continue
            counted[:, column] = now = turned & self._eligible[:, column] & going_on
            if now.any():
                self._counts[:, column] = (self._counts[:, column] + now) % task.times
                completed[:, column] = now & (self._counts[:, column] == 0)
                self._finished[:, column] |= completed[:, column]
                below = self._below[task.name]
                self._finished[:, below] &= self._once[below] | ~now[:, None]
                self._counts[:, below] *= ~now[:, None]
        if counted.any() or scope.first.any():
            self._achieved = self._achieved | completed
            self._follow_links(going_on, counted, completed)
            self._stage = np.maximum(self._stage * going_on[:, None], self._shares())
        return completed

    def _follow_links(self, going_on: np.ndarray, counted: np.ndarray, completed: np.ndarray) -> None:
        tasks = self.graph.tasks
        for (source, target), met in self._met.items():
            met &= going_on & ~completed[:, self._column[target]]
            met |= (self._achieved if tasks[source].once else completed)[:, self._column[source]]
            parent = tasks[source].parent
            if parent is not None and parent == tasks[target].parent and not tasks[source].once:
                met &= ~counted[:, self._column[parent]]

    def _shares(self) -> np.ndarray:
        done = np.where(self._finished, self._times, self._counts)
        for name, below in self._below.items():
            done[:, below] += done[:, self._column[name], None] * self._times[below]
        return np.minimum(done / self._rounds, 1.0)

    def _find_eligible(self, scope: Scope) -> np.ndarray:
        eligible = ~(self._achieved & self._once)
        for column, task in enumerate(self.graph.tasks.values()):
            if task.parent is not None:
                eligible[:, column] &= eligible[:, self._column[task.parent]]
            for group in task.requirements:
                holding = (self._holds(need, task, scope) for need in group)
                eligible[:, column] &= functools.reduce(np.logical_or, holding)
        return eligible

    def _holds(self, need: Need, task: Task, scope: Scope) -> np.ndarray:
        is_task = need.name in self._column
        return (self._met[need.name, task.name] if is_task else scope.values[need.name]) != need.negated

    def _applying(self, rules: Sequence[tuple[Task, Rule]], scope: Scope) -> np.ndarray:
        applying = self._eligible[:, [self._column[task.name] for task, _ in rules]]
        for column, (_, rule) in enumerate(rules):
            if rule.when is not None:
                applying[:, column] &= rule.when.truth(scope)
        return applying

    def _advise(self, scope: Scope) -> tuple[np.ndarray, np.ndarray]:
        advice, left, advising = self._no_advice, np.ones(self._size, bool), []
        for rule in self.graph.advice:
            holds = left if rule.when is None else left & rule.when.truth(scope)
            action = self._action(rule.formulas[0], holds, scope) if rule.formulas else rule.actions[0]
            advice, left = np.where(holds, action, advice), left & ~holds
            advising.append(holds)
        return advice, self._columns(advising)

    def _compute(self, forbidding: np.ndarray, preferring: np.ndarray, scope: Scope) -> np.ndarray:
        computed = [
            self._action(formula, applying[:, place], scope)
            for named, applying in ((self.graph.forbids, forbidding), (self.graph.prefers, preferring))
            for place, formula in named.formulas.values()
        ]
        return self._columns(computed)

    def _action(self, formula: Expression, due: np.ndarray, scope: Scope) -> np.ndarray:
        value, count = formula.numbers(scope).astype(float), len(self.graph.action_names)
        valid = (value == np.floor(value)) & (value >= 0) & (value < (count or np.inf))
        # No action follows a terminal state, which a rule need not allow for.
        for wrong in value[due & ~valid & ~scope.values["terminated"]].tolist():
            raise UserError(
                f"{formula.where}: '{formula.text}' gave {wrong!r}, and an action is a whole number from "
                f"0 to {count - 1}. Use round or clip, or a 'when' that leaves such states out."
            )
        return np.where(due & valid, value, -1).astype(int)

    def _columns(self, columns: list[np.ndarray]) -> np.ndarray:
        return np.array(columns).T if columns else np.zeros((self._size, 0), bool)


def _row_of(arrays: Mapping[Any, np.ndarray], row: int, names: Iterable[Any]) -> dict[Any, Any]:
    return {name: arrays[name][row].copy() for name in names}


def _with_row(arrays: Mapping[Any, np.ndarray], row: int, values: Mapping[Any, Any]) -> dict[Any, Any]:
    """Copies, since a `GraphState` that was handed out shares the arrays."""
    copies = {name: np.array(arrays[name]) for name in values}
    for name, value in values.items():
        copies[name][row] = value
    return copies


def _amounts(expressions: Sequence[Expression | None], due: np.ndarray, scope: Scope) -> np.ndarray:
    amounts = np.zeros(due.shape)
    for column, expression in enumerate(expressions):
        if expression is not None:
            np.copyto(amounts[:, column], expression.numbers(scope), where=due[:, column])
    if not np.isfinite(amounts).all():
        culprit = expressions[np.nonzero(~np.isfinite(amounts))[1][0]]
        assert culprit is not None
        raise UserError(f"{culprit.where}: '{culprit.text}' is not a finite number. Is a divisor zero?")
    return amounts
