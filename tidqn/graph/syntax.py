"""From a graph file's text to its nodes. `linking` then checks the names that they use."""

import fnmatch
import itertools
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import yaml

from tidqn.errors import UserError, suggest, unknown_format
from tidqn.graph.entries import Entry, PluginKeys
from tidqn.graph.expressions import Expression, parse_expression
from tidqn.graph.nodes import Condition, Constraint, Need, Rule, Task, TaskGraph
from tidqn.graph.repetition import Repeater
from tidqn.settings.documents import compose, is_empty, line_of

FORMAT = 1
MAX_NODES = 2000
MAX_TIMES = 1_000_000
"""For a task and those above it, multiplied."""
MAX_EXPRESSION_TEXT = 200_000
"""Characters in all expressions together, with aliases expanded."""

_SECTIONS = ("facts", "conditions", "tasks", "constraints", "advice", "completion")
_TASK_KEYS = ("needs", "done", "once", "times", "reward", "progress", "forbid", "prefer", "effects")
_HEAD_KEYS = ("priority", "head")
_NEGATION = re.compile(r"not\s+(.+)", re.IGNORECASE)

Node = yaml.Node | None


def parse_graph(
    text: str,
    source: str,
    action_names: Sequence[str] | None,
    keys: PluginKeys | None = None,
    stored: bool = False,
) -> TaskGraph:
    """With no `action_names` (the environment is unknown), actions are not checked."""
    return _Parser(source, action_names, keys or PluginKeys()).graph(compose(text, source, stored))


class _Parser:
    def __init__(self, source: str, action_names: Sequence[str] | None, keys: PluginKeys) -> None:
        self.source, self.keys = source, keys
        self.action_names = action_names
        self.facts: dict[str, Expression] = {}
        self.conditions: dict[str, Condition] = {}
        self.tasks: dict[str, Task] = {}
        self.constraints: dict[str, Constraint] = {}
        self.lines: dict[str, int] = {}
        self.needs: dict[str, Node] = {}
        self.characters = 0

    def graph(self, root: Node) -> TaskGraph:
        top = self.fields(root, "a graph", ("format", "actions", "for_each", *_SECTIONS, *self.keys.graph))
        if "format" in top and self.text(top["format"]) != str(FORMAT):
            raise unknown_format(f"{self.where(top['format'])}: the graph", self.text(top["format"]), FORMAT)
        if "actions" in top:
            self.name_actions(top["actions"])
        if "for_each" in top and "for_each" not in self.keys.graph:
            repeater = Repeater(self.pairs(top["for_each"], "'for_each'"), self.fault)
            top |= {key: repeater.written_out(top[key]) for key in top if key in _SECTIONS}
        self.sections(top, parent=None)
        advice = tuple(map(self.advice, self.items(top.get("advice"))))
        if not (self.tasks or advice):
            raise self.fault(root, "a graph needs at least one task, under 'tasks:', or some 'advice:'.")
        for rule, later in itertools.pairwise(advice):
            if rule.when is None:
                raise UserError(
                    f"{later.where}: this advice is never reached, as the rule above has no 'when'."
                )
        if len(self.lines) + len(advice) > MAX_NODES:
            raise self.fault(top["advice"], f"more than the limit of {MAX_NODES} facts, nodes and advice.")
        for name, node in self.needs.items():
            needs = (need for pair in enumerate(self.items(node)) for need in self.joined_needs(*pair))
            self.tasks[name] = replace(self.tasks[name], needs=tuple(needs))
        bits = [self.known(node, "completion") for node in self.items(top.get("completion"))]
        completion = tuple(bits or self.conditions)
        names = tuple(self.action_names or ())
        graph = TaskGraph(self.facts, self.conditions, self.tasks, self.constraints, completion, names)
        graph = replace(graph, entries=self.entries(top, self.keys.graph), advice=advice)
        for name, task in graph.tasks.items():
            if (task.once or task.times > 1) and name not in graph.completable:
                key = "once" if task.once else "times"
                raise UserError(f"{task.where}: task '{name}' has '{key}', but no 'done' to count.")
            if graph.rounds[name] > MAX_TIMES:
                raise UserError(f"{task.where}: 'times' passes the limit of {MAX_TIMES:,} in all.")
        return graph

    def sections(self, fields: dict[str, yaml.Node], parent: str | None) -> None:
        for name, _, node in self.named(fields.get("facts"), "facts"):
            self.facts[name] = self.expression(node)
        for name, _, node in self.named(fields.get("conditions"), "conditions"):
            parts = self.shorthand(node, "a condition", ("when", "auxiliary"))
            when = self.expression(parts["when"])
            self.conditions[name] = Condition(name, when, self.flag(parts.get("auxiliary")))
        for name, key, node in self.named(fields.get("tasks"), "tasks"):
            self.task(name, key, node, parent)
        for name, _, node in self.named(fields.get("constraints"), "constraints"):
            parts = self.shorthand(node, "a constraint", ("never", "penalty", "hard"))
            hard = self.flag(parts.get("hard"))
            if not hard and "penalty" not in parts:
                raise self.fault(node, f"constraint '{name}' needs a 'penalty', or 'hard: true'.")
            penalty = self.optional(parts.get("penalty"))
            if penalty and re.fullmatch(r"-\s*[\d.]+", penalty.text):
                raise self.fault(parts["penalty"], "a penalty is subtracted, so write it without the minus.")
            self.constraints[name] = Constraint(name, self.expression(parts["never"]), penalty, hard)

    def task(self, name: str, key: yaml.Node, node: Node, parent: str | None) -> None:
        keys = (*_TASK_KEYS, *_HEAD_KEYS, "facts", "conditions", "tasks", *self.keys.task)
        parts = self.fields(node, "a task", keys)
        if "reward" in parts and "done" not in parts and "tasks" not in parts:
            raise self.fault(parts["reward"], f"task '{name}' has a reward but no 'done' to pay it on.")
        inherited = self.tasks[parent].priority if parent else 0.0
        self.tasks[name] = Task(
            name,
            self.where(key),
            head=self.text(parts["head"]) if "head" in parts else name,
            done=self.optional(parts.get("done")),
            reward=self.optional(parts.get("reward")),
            progress=self.optional(parts.get("progress")),
            forbid=self.rules(parts.get("forbid"), ("actions", "when")),
            prefer=self.rules(parts.get("prefer"), ("actions", "when", "reward")),
            effects=tuple(map(self.text, self.items(parts.get("effects")))),
            priority=self.number(parts["priority"]) if "priority" in parts else inherited,
            parent=parent,
            once=self.flag(parts.get("once")),
            times=self.count(parts["times"]) if "times" in parts else 1,
            entries=self.entries(parts, self.keys.task),
        )
        self.needs[name] = parts.get("needs")
        self.sections(parts, parent=name)

    def entries(self, fields: dict[str, yaml.Node], keys: Sequence[str]) -> dict[str, Entry]:
        return {key: Entry(key, self.source, fields[key]) for key in keys if key in fields}

    def joined_needs(self, number: int, node: yaml.Node) -> list[Need]:
        """One item of `needs`, which may join tasks by `or` or by `and`. An expression cannot read a task."""
        text = self.text(node)
        for word in () if self.named_need(text) else ("or", "and"):
            pieces = [self.named_need(piece) for piece in re.split(f" {word} ", text, flags=re.IGNORECASE)]
            needs = [need for need in pieces if need is not None]
            if len(needs) == len(pieces) and any(need.name in self.tasks for need in needs):
                return [replace(need, either=number if word == "or" else None) for need in needs]
        return [self.named_need(text) or self.expression_need(node)]

    def named_need(self, text: str) -> Need | None:
        """A node's name, perhaps after `not`."""
        if text in self.conditions or text in self.tasks:
            return Need(text)
        negation = _NEGATION.fullmatch(text)
        if negation and (negation[1] in self.conditions or negation[1] in self.tasks):
            return Need(negation[1], negated=True)
        return None

    def expression_need(self, node: yaml.Node) -> Need:
        """It becomes a condition of its own."""
        text = self.text(node)
        negation = _NEGATION.fullmatch(text)
        is_words = re.fullmatch(r"\w+( \w+)+", negation[1] if negation else text)
        if is_words and not re.search(r"\b(and|or|if)\b", text, re.IGNORECASE):
            self.known(node, "needs")
        # The brackets keep the condition apart from a fact of the same name.
        name = f"({text})"
        self.conditions.setdefault(name, Condition(name, self.expression(node)))
        return Need(name)

    def known(self, node: yaml.Node, key: str) -> str:
        name, nodes = self.text(node), [*self.conditions, *self.tasks]
        if name not in nodes:
            raise self.fault(node, f"unknown condition or task '{name}' in '{key}'. {suggest(name, nodes)}")
        return name

    def rules(self, node: Node, keys: tuple[str, ...]) -> tuple[Rule, ...]:
        items = self.items(node)
        plain = [item for item in items if not isinstance(item, yaml.MappingNode)]
        rules = [self.rule(plain, {}, plain[0])] if plain else []
        for item in items:
            if isinstance(item, yaml.MappingNode):
                parts = self.shorthand(item, "a rule", keys)
                rules.append(self.rule(self.items(parts["actions"]), parts, item))
        return tuple(rules)

    def advice(self, node: yaml.Node) -> Rule:
        parts = self.shorthand(node, "a rule of advice", ("action", "when"))
        rule = self.rule([parts["action"]], parts, node)
        if len(rule.actions) > 1:
            raise self.fault(node, f"advice is one action, and '{rule.text}' fits several.")
        return rule

    def rule(self, actions: list[yaml.Node], parts: dict[str, yaml.Node], node: yaml.Node) -> Rule:
        found = [(self.actions(action), action) for action in actions]
        return Rule(
            tuple(sorted({index for indices, _ in found for index in indices})),
            self.optional(parts.get("when")),
            self.number(parts["reward"]) if "reward" in parts else 0.0,
            tuple(formula for indices, action in found if not indices and (formula := self.formula(action))),
            self.where(node),
            ", ".join(map(self.text, actions)),
        )

    def name_actions(self, node: yaml.Node) -> None:
        names, own = [self.text(item) for item in self.items(node)], self.action_names
        if own is not None and len(names) != len(own):
            raise self.fault(node, f"'actions' names {len(names)}, but the environment has {len(own)}.")
        self.action_names = names

    def actions(self, node: yaml.Node) -> list[int]:
        """Those that a number, a name or a pattern stands for."""
        text, names = self.text(node), self.action_names
        if not re.fullmatch(r"[0-9]{1,6}", text):
            pattern = text.casefold()
            return [i for i, name in enumerate(names or ()) if fnmatch.fnmatchcase(name.casefold(), pattern)]
        if names is not None and int(text) >= len(names):
            raise self.fault(node, f"unknown action {text}: they run from 0 to {len(names) - 1}.")
        return [int(text)]

    def formula(self, node: yaml.Node) -> Expression | None:
        """For text that names no action. While the actions are unknown, any text may be the name of one."""
        text, names = self.text(node), self.action_names
        try:
            # Python would read the action `2_0` as twenty.
            if names != () and not re.fullmatch(r"[-\d_.]+", text):
                return self.expression(node)
        except UserError:
            if names is not None and not re.fullmatch(r"[\w *?]+", text):
                raise
        if names is None:
            return None
        raise self.fault(node, f"unknown action '{text}'. {suggest(text, names)}")

    def named(self, node: Node, section: str) -> Iterator[tuple[str, yaml.Node, yaml.Node]]:
        for key, value in self.pairs(node, f"'{section}'"):
            name = self.text(key)
            if name in self.lines:
                hint = " Each copy of a line needs its own name." if self.lines[name] == line_of(key) else ""
                first = f"first given on line {self.lines[name]}"
                raise self.fault(key, f"duplicate name '{name}', {first}.{hint}")
            if name in ("obs", "info"):
                raise self.fault(key, f"the name '{name}' is taken by the environment's own values.")
            if len(self.lines) >= MAX_NODES:
                raise self.fault(key, f"more than the limit of {MAX_NODES} facts and nodes.")
            self.lines[name] = line_of(key)
            yield name, key, value

    def shorthand(self, node: yaml.Node, what: str, keys: tuple[str, ...]) -> dict[str, yaml.Node]:
        """Fields of which the first is required, and may stand alone in place of the mapping."""
        if isinstance(node, yaml.ScalarNode):
            return {keys[0]: node}
        parts = self.fields(node, what, keys)
        if keys[0] not in parts:
            raise self.fault(node, f"{what} needs '{keys[0]}'.")
        return parts

    def fields(self, node: Node, what: str, keys: Sequence[str]) -> dict[str, yaml.Node]:
        found: dict[str, yaml.Node] = {}
        for key, value in self.pairs(node, what):
            name = self.text(key).lower()
            if name.count(")") > name.count("("):
                raise self.fault(key, "inside { }, a comma ends a value. Put the expression in quotes.")
            if name not in keys:
                raise self.fault(key, f"unknown key '{key.value}' in {what}. {suggest(name, keys)}")
            if name in found:
                raise self.fault(key, f"duplicate key '{key.value}'.")
            found[name] = value
        return {name: value for name, value in found.items() if not is_empty(value)}

    def pairs(self, node: Node, what: str) -> list[tuple[yaml.Node, yaml.Node]]:
        if is_empty(node):
            return []
        if not isinstance(node, yaml.MappingNode):
            raise self.fault(node, f"{what} must be made of 'key: value' lines.")
        return node.value

    def items(self, node: Node) -> list[yaml.Node]:
        """A list. One item may stand alone."""
        items: list[Any] = node.value if isinstance(node, yaml.SequenceNode) else [node]
        return [item for item in items if not is_empty(item)]

    def text(self, node: yaml.Node) -> str:
        if not isinstance(node, yaml.ScalarNode):
            raise self.fault(node, "expected one value here, not a list or a mapping.")
        if not node.value.strip():
            raise self.fault(node, "a value is missing.")
        return " ".join(node.value.split())

    def expression(self, node: yaml.Node) -> Expression:
        text = self.text(node)
        self.characters += len(text)
        if self.characters > MAX_EXPRESSION_TEXT:
            raise self.fault(node, f"the expressions pass the limit of {MAX_EXPRESSION_TEXT:,} characters.")
        if re.fullmatch(r"-?\d+,\d+", text):
            raise self.fault(node, f"'{text}' has a comma. Write decimals with a point.")
        return parse_expression(text, self.where(node))

    def optional(self, node: Node) -> Expression | None:
        return None if node is None else self.expression(node)

    def number(self, node: yaml.Node) -> float:
        text = self.text(node)
        with suppress(ValueError):
            if math.isfinite(float(text)):
                return float(text)
        raise self.fault(node, f"'{text}' must be a number, such as 0.5.")

    def count(self, node: yaml.Node) -> int:
        number = self.number(node)
        if number < 1 or number % 1:
            raise self.fault(node, f"'times' must be a whole number from 1, not '{self.text(node)}'.")
        return int(number)

    def flag(self, node: Node) -> bool:
        if node is None:
            return False
        value = yaml.SafeLoader.bool_values.get(self.text(node).lower())
        if value is None:
            raise self.fault(node, f"'{node.value}' must be true or false.")
        return value

    def where(self, node: Node) -> str:
        return f"{self.source}, line {1 if node is None else line_of(node)}"

    def fault(self, node: Node, message: str) -> UserError:
        return UserError(f"{self.where(node)}: {message}")
