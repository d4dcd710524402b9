"""The task graph: the thesis's Representation of Tasks."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import networkx as nx
import numpy as np

from tidqn.graph.entries import Entry
from tidqn.graph.expressions import Expression


@dataclass(frozen=True)
class Condition:
    name: str
    when: Expression
    auxiliary: bool = False


@dataclass(frozen=True)
class Need:
    """A condition that must hold, or a task that must have been completed."""

    name: str
    negated: bool = False
    either: int | None = None
    """Needs of one task that have the same number here are alternatives: one of them is enough."""


@dataclass(frozen=True)
class Rule:
    """Actions to advise while `when` holds, or to prefer or to forbid while a task is eligible too."""

    actions: tuple[int, ...]
    when: Expression | None = None
    reward: float = 0.0
    formulas: tuple[Expression, ...] = ()
    """Expressions that each give the number of one more action."""
    where: str = field(default="", compare=False)
    text: str = field(default="", compare=False)
    """Its actions, as they were written."""

    def expressions(self) -> Iterator[Expression]:
        return filter(None, (self.when, *self.formulas))


class NamedActions:
    """The actions that a graph's forbid rules, or its prefer rules, name at a step.

    `computed` is that of a `GraphState`, and `applying` is its `forbidding` or `preferring`.
    """

    def __init__(self, rules: Sequence[Rule], actions: int, first_column: int) -> None:
        self._rules, self._actions = rules, np.arange(actions)
        self._table = np.zeros((len(rules), actions), bool)
        for place, rule in enumerate(rules if actions else ()):
            self._table[place, list(rule.actions)] = True
        found = [(place, formula) for place, rule in enumerate(rules) for formula in rule.formulas]
        self.formulas = dict(enumerate(found, first_column))
        """By column of `computed`, a rule's place and one of its formulas."""

    def actions(self, applying: np.ndarray, computed: np.ndarray) -> np.ndarray:
        """[N, A]: those that any applying rule names."""
        named = applying @ self._table
        for column, (place, _) in self.formulas.items():
            named |= applying[:, place, None] & (computed[:, column, None] == self._actions)
        return named

    def naming(self, action: np.ndarray, applying: np.ndarray, computed: np.ndarray) -> np.ndarray:
        """[N, rules]: the applying rules that name each row's action."""
        if not self._rules:  # A continuous action indexes nothing.
            return applying
        named = self._table.T[action]
        for column, (place, _) in self.formulas.items():
            named[:, place] |= computed[:, column] == action
        return named & applying

    def rule_at(self, place: int, computed: np.ndarray) -> Rule:
        """A rule whose `actions` hold what its formulas gave in this one row."""
        rule = self._rules[place]
        given = {int(computed[column]) for column, (own, _) in self.formulas.items() if own == place}
        return replace(rule, actions=tuple(sorted({*rule.actions, *given} - {-1}))) if given else rule


@dataclass(frozen=True)
class Task:
    name: str
    where: str
    head: str
    """The name of its option head. Tasks may share one."""
    needs: tuple[Need, ...] = ()
    done: Expression | None = None
    reward: Expression | None = None
    progress: Expression | None = None
    forbid: tuple[Rule, ...] = ()
    prefer: tuple[Rule, ...] = ()
    effects: tuple[str, ...] = ()
    priority: float = 0.0
    parent: str | None = None
    """The task whose sub-graph holds this one."""
    once: bool = False
    """Whether it stays complete, and so is not eligible again, for the rest of the episode."""
    times: int = 1
    """How often `done` must turn true, or its sub-tasks all complete, for one completion."""
    entries: Mapping[str, Entry] = field(default_factory=dict, compare=False)
    """The keys that plugins read, among their `task_keys`."""

    @cached_property
    def requirements(self) -> tuple[tuple[Need, ...], ...]:
        """Its needs in groups. It is eligible while one of each group holds."""
        groups: dict[object, list[Need]] = {}
        for need in self.needs:
            groups.setdefault(need if need.either is None else need.either, []).append(need)
        return tuple(map(tuple, groups.values()))


@dataclass(frozen=True)
class Constraint:
    name: str
    never: Expression
    penalty: Expression | None = None
    hard: bool = False


@dataclass(frozen=True)
class TaskGraph:
    """Nodes in the order of their file. Columns of a `GraphState` have the same order."""

    facts: Mapping[str, Expression] = field(default_factory=dict)
    conditions: Mapping[str, Condition] = field(default_factory=dict)
    tasks: Mapping[str, Task] = field(default_factory=dict)
    constraints: Mapping[str, Constraint] = field(default_factory=dict)
    completion: tuple[str, ...] = ()
    """The conditions and tasks that make up the completion vector."""
    action_names: tuple[str, ...] = ()
    dropped: tuple[str, ...] = ()
    """Auxiliary nodes that are left out because their extractor is off."""
    entries: Mapping[str, Entry] = field(default_factory=dict)
    """The top-level keys that plugins read, among their `graph_keys`."""
    advice: tuple[Rule, ...] = ()
    """A rule of thumb: the first of these that holds. Each has one action or one formula."""

    @cached_property
    def dag(self) -> nx.DiGraph:
        """Nodes have a `kind` (task, condition, auxiliary, constraint or effect) and a `label`.
        Edges have a `kind` (needs, either, holds or causes) and `negated`.
        Each rule of advice is an effect, under its number."""
        dag = nx.DiGraph()
        for name, condition in self.conditions.items():
            dag.add_node(name, kind="auxiliary" if condition.auxiliary else "condition", label=name)
        dag.add_nodes_from((name, {"kind": "task", "label": name}) for name in self.tasks)
        dag.add_nodes_from((name, {"kind": "constraint", "label": name}) for name in self.constraints)
        for name, task in self.tasks.items():
            for need in task.needs:
                kind = "needs" if need.either is None else "either"
                dag.add_edge(need.name, name, kind=kind, negated=need.negated)
            if task.parent is not None:
                dag.add_edge(task.parent, name, kind="holds", negated=False)
            for number, effect in enumerate(task.effects):
                dag.add_node((name, number), kind="effect", label=effect)
                cause = (name, number - 1) if number else name
                dag.add_edge(cause, (name, number), kind="causes", negated=False)
        for number, rule in enumerate(self.advice):
            when = f" if {rule.when.text}" if rule.when else ""
            dag.add_node(number, kind="effect", label=f"{'else ' * bool(number)}advise {rule.text}{when}")
            if number:
                dag.add_edge(number - 1, number, kind="causes", negated=False)
        return dag

    @cached_property
    def definitions(self) -> Mapping[str, Expression]:
        """The expression of each fact and condition."""
        return {**self.facts, **{name: condition.when for name, condition in self.conditions.items()}}

    @cached_property
    def reading_order(self) -> nx.DiGraph:
        """An edge leads from each fact or condition to those that read it."""
        order = nx.empty_graph(self.definitions, nx.DiGraph)
        for name, expression in self.definitions.items():
            order.add_edges_from((read, name) for read in sorted(expression.names) if read in order)
        return order

    @cached_property
    def prefer_rules(self) -> tuple[tuple[Task, Rule], ...]:
        return tuple((task, rule) for task in self.tasks.values() for rule in task.prefer)

    @cached_property
    def forbid_rules(self) -> tuple[tuple[Task, Rule], ...]:
        return tuple((task, rule) for task in self.tasks.values() for rule in task.forbid)

    @cached_property
    def rules(self) -> tuple[Rule, ...]:
        return (*(rule for _, rule in self.forbid_rules + self.prefer_rules), *self.advice)

    @cached_property
    def forbids(self) -> NamedActions:
        return NamedActions([rule for _, rule in self.forbid_rules], len(self.action_names), 0)

    @cached_property
    def prefers(self) -> NamedActions:
        rules = [rule for _, rule in self.prefer_rules]
        return NamedActions(rules, len(self.action_names), len(self.forbids.formulas))

    @cached_property
    def heads(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(task.head for task in self.tasks.values()))

    @cached_property
    def completable(self) -> set[str]:
        """The tasks with a `done`, or with a sub-task that is completable."""
        names: set[str] = set()
        for task in reversed(list(self.tasks.values())):
            if task.done is not None or task.name in names:
                names |= {task.name, task.parent or task.name}
        return names

    @cached_property
    def parts(self) -> Mapping[str, tuple[str, ...]]:
        """For each task, the sub-tasks that complete it. One that is only an alternative is not needed."""
        needs = [need for task in self.tasks.values() for need in task.needs if not need.negated]
        spare = {need.name for need in needs} - {need.name for need in needs if need.either is None}
        parts: dict[str, list[str]] = {name: [] for name in self.tasks}
        for name, task in self.tasks.items():
            users = (self.tasks[user] for user in self.dag.successors(name) if user in self.tasks)
            is_spare = name in spare and any(user.parent == task.parent for user in users)
            if task.parent is not None and name in self.completable and not is_spare:
                parts[task.parent].append(name)
        return {name: tuple(own) for name, own in parts.items()}

    @cached_property
    def rounds(self) -> Mapping[str, int]:
        """How often each task must be done in all: its own `times`, for each of its parent's."""
        rounds: dict[str, int] = {}
        for name, task in self.tasks.items():
            rounds[name] = task.times * (1 if task.parent is None else rounds[task.parent])
        return rounds

    def expressions(self) -> Iterator[Expression]:
        yield from self.definitions.values()
        for task in self.tasks.values():
            yield from filter(None, (task.done, task.reward, task.progress))
        for rule in self.rules:
            yield from rule.expressions()
        for constraint in self.constraints.values():
            yield from filter(None, (constraint.never, constraint.penalty))
