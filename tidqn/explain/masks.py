"""What took each action away: the environment, a rule of the graph, or a plugin of its own accord."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from tidqn.graph.nodes import Rule, Task, TaskGraph
from tidqn.teaching.chain import PluginChain
from tidqn.teaching.hooks import Moment
from tidqn.teaching.pipeline import Percept

Causes = Mapping[str, Mapping[str, Sequence[int]]]
"""By plugin, the actions that it says each cause took away."""


@dataclass(frozen=True)
class Ban:
    """One reason not to play some actions at one moment."""

    effect: Literal["masked", "ignored", "forbidden"]
    """`ignored`: the mask would have left no action. `forbidden`: a rule that no mask applied."""
    actions: tuple[int, ...]
    by: str
    binding: bool = False
    """True of the environment's own mask, which holds even where other masks only multiply Q-values."""
    rule: tuple[str, ...] | None = field(default=None, compare=False)
    """What a forbid rule is known by, on whichever line it stands."""


@dataclass(frozen=True)
class _Heard:
    allowed: np.ndarray
    legal: np.ndarray
    by_plugin: dict[str, np.ndarray]
    head: int
    applying: dict[int, tuple[Task, Rule]]
    """By index into the forbid rules and then the prefer rules, with the actions that each named."""
    causes: Causes


class MaskLog:
    def __init__(self, graph: TaskGraph, from_graph: Collection[str]) -> None:
        """`from_graph` names the plugins that work from the graph."""
        self._rules = graph.forbid_rules + graph.prefer_rules
        self._forbids = len(graph.forbid_rules)
        self._graph, self._from_graph = graph, from_graph
        self._heard: list[_Heard] = []
        self._examples: dict[tuple[int, int], Moment] = {}
        """For a head and a rule, a moment at which they met."""

    def add(self, percept: Percept, causes: Causes) -> None:
        moment = percept.moment
        places = np.flatnonzero(np.append(moment.graph.forbidding[0], moment.graph.preferring[0])).tolist()
        applying = {index: self._rule_at(index, moment.graph.computed[0]) for index in places}
        by_plugin = {plugin: np.array(mask, bool)[0] for plugin, mask in percept.masks.items()}
        allowed, legal, head = percept.mask[0].copy(), percept.legal[0].copy(), int(moment.head[0])
        self._heard.append(_Heard(allowed, legal, by_plugin, head, applying, causes))
        for rule in applying:
            self._examples.setdefault((head, rule), moment)

    def _rule_at(self, index: int, computed: np.ndarray) -> tuple[Task, Rule]:
        if index < self._forbids:
            return self._rules[index][0], self._graph.forbids.rule_at(index, computed)
        return self._rules[index][0], self._graph.prefers.rule_at(index - self._forbids, computed)

    def finish(self, chain: PluginChain) -> list[tuple[Ban, ...]]:
        """Each moment's bans. It asks the plugins again, so the games must be over."""
        heeded = set(self._heeded(chain))
        return [tuple(self._bans(heard, heeded)) for heard in self._heard]

    def _heeded(self, chain: PluginChain) -> Iterator[tuple[str, int, int]]:
        """Plugins, heads and rules such that the rule alone changes the plugin's mask.

        A plugin's settings decide which rules it heeds, so that can only be found by trying.
        """
        asked = {plugin for heard in self._heard for plugin in heard.by_plugin if plugin in self._from_graph}

        def masks(moment: Moment, rule: int | None) -> dict[str, np.ndarray]:
            forbid, prefer = np.split(np.arange(len(self._rules))[None] == rule, [self._forbids], axis=1)
            state = replace(moment.graph, forbidding=forbid, preferring=prefer)
            found = chain.call("mask_actions", moment=replace(moment, graph=state))
            return {plugin: np.array(found.get(plugin, True), bool) for plugin in asked}

        for (head, rule), moment in self._examples.items() if asked else ():
            without, alone = masks(moment, None), masks(moment, rule)
            yield from ((plugin, head, rule) for plugin in asked if (without[plugin] != alone[plugin]).any())

    def _bans(self, heard: _Heard, heeded: Collection[tuple[str, int, int]]) -> Iterator[Ban]:
        if not heard.legal.all():
            obeyed = not (heard.allowed & ~heard.legal).any()
            yield Ban("masked" if obeyed else "ignored", _actions(~heard.legal), "the environment", True)
        for plugin, mask in heard.by_plugin.items():
            rules = {n: rule for n, rule in heard.applying.items() if (plugin, heard.head, n) in heeded}
            obeyed = not (heard.allowed & ~mask).any()
            for ban in self._reasons(plugin, _actions(~mask), rules, heard.causes):
                yield ban if obeyed else replace(ban, effect="ignored")

    def _reasons(
        self, plugin: str, taken: tuple[int, ...], rules: Mapping[int, tuple[Task, Rule]], causes: Causes
    ) -> Iterator[Ban]:
        rest = set(taken)
        for cause, named in causes.get(plugin, {}).items():
            if actions := tuple(int(action) for action in named if action in rest):
                rest -= set(actions)
                yield Ban("masked", actions, str(cause))
        for task, rule in (rules[index] for index in rules if index < self._forbids):
            if actions := tuple(action for action in rule.actions if action in taken):
                rest -= set(actions)
                yield replace(forbidden_by(task, rule), effect="masked", actions=actions)
        preferring = [rules[index] for index in rules if index >= self._forbids]
        preferred = {action for _, rule in preferring for action in rule.actions}
        if preferring and (others := rest - preferred):
            rest -= others
            described = " and ".join(_describe("prefer", *pair) for pair in preferring)
            yield Ban("masked", tuple(sorted(others)), f"{described}, in favour of other actions")
        if rest:
            yield Ban("masked", tuple(sorted(rest)), f"the plugin '{plugin}'")


def _actions(flags: np.ndarray) -> tuple[int, ...]:
    return tuple(np.flatnonzero(flags).tolist())


def forbidden_by(task: Task, rule: Rule) -> Ban:
    when = "" if rule.when is None else rule.when.text.replace(" ", "")
    return Ban("forbidden", rule.actions, _describe("forbid", task, rule), rule=(task.name, when))


def _describe(kind: str, task: Task, rule: Rule) -> str:
    line = (task if rule.when is None else rule.when).where.rpartition(", ")[2]
    if rule.when is None:
        return f"the {kind} rule of {task.name} (task on {line})"
    return f"the {kind} rule of {task.name} when {rule.when.text} ({line})"
