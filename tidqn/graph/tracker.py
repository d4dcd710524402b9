"""Follows a task graph through the steps of N environments at once."""

import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import networkx as nx
import numpy as np

from tidqn.errors import UserError
from tidqn.graph.expressions import Expression, Scope
from tidqn.graph.nodes import Rule, Task, TaskGraph, reading_order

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


class GraphTracker:
    def __init__(self, graph: TaskGraph, size: int, *, strict: bool = False) -> None:
        """Under `strict`, a key that is missing from `info` is an error."""
        self.graph = graph
        self._size, self._strict = size, strict
        self._order = list(nx.topological_sort(reading_order(graph.definitions)))
        self._divided = [pair for pair in graph.facts.items() if _MAY_BE_NAN.search(pair[1].text)]
        self._column = {name: column for column, name in enumerate(graph.tasks)}
        self._children: dict[str, list[int]] = {name: [] for name in graph.tasks}
        for task in reversed(list(graph.tasks.values())):
            if task.parent is not None and (task.done is not None or self._children[task.name]):
                self._children[task.parent].append(self._column[task.name])
        self._memory: dict[object, np.ndarray] = {}
        self._score = np.zeros(size)
        self._steps = np.zeros(size)
        self._done = self._flags(len(graph.tasks))
        self._eligible = self._flags(len(graph.tasks))
        self._achieved = self._flags(len(graph.tasks))
        self._finished = self._flags(len(graph.tasks))
        """Sub-tasks that are complete since their parent last was."""
        self._met = {
            (need.name, task.name): np.zeros(size, bool)
            for task in graph.tasks.values()
            for need in task.needs
            if need.name in graph.tasks
        }
        """For each link between tasks, whether the first is complete since the second last was."""

    def update(self, step: Any, action: np.ndarray, facts: Mapping[str, np.ndarray]) -> GraphState:
        """`step` is a `tidqn.Step`, and `action` the one that led to it."""
        graph = self.graph
        scope = self._scope(step, action, facts)
        if not (graph.tasks or graph.definitions):
            nothing = self._done
            none, potential = np.zeros(nothing.shape), np.zeros(self._size)
            return GraphState(
                scope.values,
                nothing,
                nothing,
                nothing,
                nothing,
                none,
                potential,
                nothing,
                none,
                nothing,
                nothing,
            )
        with np.errstate(all="ignore"):
            for name in self._order:
                expression = graph.definitions[name]
                read = expression.truth if name in graph.conditions else expression.numbers
                scope.values[name] = read(scope)
            self._warn_of_nan(scope)
            completed = self._complete(scope)
            self._achieved = (self._achieved & ~step.first[:, None]) | completed
            self._eligible = eligible = self._find_eligible(scope)
            constraints, tasks = graph.constraints.values(), graph.tasks.values()
            broken = self._columns([node.never.truth(scope) & ~step.first for node in constraints])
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
                preferring=self._applying(graph.prefer_rules, scope),
                forbidding=self._applying(graph.forbid_rules, scope),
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
        completed = self._flags(len(self._column))
        self._finished &= going_on[:, None]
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
            completed[:, column] = turned & self._eligible[:, column] & going_on
            self._finished[:, column] |= completed[:, column]
            if children:
                self._finished[:, children] &= ~completed[:, column, None]
        for (source, target), met in self._met.items():
            met &= going_on & ~completed[:, self._column[target]]
            met |= completed[:, self._column[source]]
            parent = self.graph.tasks[source].parent
            if parent is not None and parent == self.graph.tasks[target].parent:
                met &= ~completed[:, self._column[parent]]
        return completed

    def _find_eligible(self, scope: Scope) -> np.ndarray:
        eligible = ~self._flags(len(self._column))
        for column, task in enumerate(self.graph.tasks.values()):
            if task.parent is not None:
                eligible[:, column] = eligible[:, self._column[task.parent]]
            for need in task.needs:
                is_task = need.name in self._column
                holds = self._met[need.name, task.name] if is_task else scope.values[need.name]
                eligible[:, column] &= holds != need.negated
        return eligible

    def _applying(self, rules: Sequence[tuple[Task, Rule]], scope: Scope) -> np.ndarray:
        applying = self._eligible[:, [self._column[task.name] for task, _ in rules]]
        for column, (_, rule) in enumerate(rules):
            if rule.when is not None:
                applying[:, column] &= rule.when.truth(scope)
        return applying

    def _flags(self, width: int) -> np.ndarray:
        return np.zeros((self._size, width), bool)

    def _columns(self, columns: list[np.ndarray]) -> np.ndarray:
        return np.array(columns).T if columns else self._flags(0)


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
