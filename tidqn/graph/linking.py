"""Ties a graph to the facts that a run has: refuses cycles and unknown names, and drops what is off."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import networkx as nx

from tidqn.errors import UserError, suggest
from tidqn.graph.entries import PluginKeys
from tidqn.graph.nodes import TaskGraph
from tidqn.graph.syntax import parse_graph
from tidqn.graph.tracker import BUILT_IN_FACTS


def load_graph(
    text: str,
    source: str,
    *,
    action_names: Sequence[str] | None = None,
    supplied: Collection[str] = (),
    off: Mapping[str, str] | None = None,
    keys: PluginKeys | None = None,
) -> TaskGraph:
    """Read a graph. Running extractors have `supplied` facts; `off` maps other facts to their plugins."""
    return link(parse_graph(text, source, action_names, keys), supplied, off)


def link(graph: TaskGraph, supplied: Collection[str], off: Mapping[str, str] | None = None) -> TaskGraph:
    definitions = graph.definitions
    for name in sorted(definitions.keys() & supplied):
        raise UserError(f"{definitions[name].where}: a plugin already supplies '{name}'. Rename this one.")
    available = {*BUILT_IN_FACTS, *supplied, *definitions}
    missing = {fact: plugin for fact, plugin in (off or {}).items() if fact not in available}
    formulas = {formula for rule in graph.rules for formula in rule.formulas}
    for expression in graph.expressions():
        unread = expression.names - available
        if expression in formulas and unread - missing.keys():
            if not graph.action_names and re.fullmatch(r"[\w .\[\]-]+", expression.text):
                continue  # It may yet be the name of an action.
            if expression.text in unread:
                near = suggest(expression.text, [*graph.action_names, *definitions])
                raise UserError(f"{expression.where}: unknown action '{expression.text}'. {near}")
        for name in sorted(unread - missing.keys() - graph.tasks.keys()):
            near = suggest(name, [*available, *missing, *graph.tasks])
            raise UserError(f"{expression.where}: unknown fact or condition '{name}'. {near}")
        for name in sorted(unread & graph.tasks.keys()):
            raise UserError(
                f"{expression.where}: '{name}' is a task, which stands alone under 'needs', or beside other "
                "names, as in [a, b or c]."
            )

    _refuse_cycle(graph.reading_order, {name: expression.where for name, expression in definitions.items()})
    _refuse_cycle(graph.dag, {name: task.where for name, task in graph.tasks.items()})
    for name in nx.topological_sort(graph.reading_order):
        if lacking := definitions[name].names & missing.keys():
            missing[name] = missing[min(lacking)]
    return _without(graph, missing)


def _refuse_cycle(graph: nx.DiGraph, places: Mapping[str, str]) -> None:
    if not nx.is_directed_acyclic_graph(graph):
        names = [edge[0] for edge in nx.find_cycle(graph)]
        raise UserError(f"{places[names[0]]}: a cycle: {' -> '.join([*names, names[0]])}. Remove one link.")


def _without(graph: TaskGraph, missing: Mapping[str, str]) -> TaskGraph:
    dropped = {name for name, node in graph.conditions.items() if node.auxiliary and name in missing}
    tasks = {}
    for name, task in graph.tasks.items():
        needs = tuple(need for need in task.needs if need.name not in dropped)
        prefer = tuple(
            rule for rule in task.prefer if all(one.names.isdisjoint(missing) for one in rule.expressions())
        )
        tasks[name] = replace(task, needs=needs, prefer=prefer)
    kept = replace(
        graph,
        facts={name: fact for name, fact in graph.facts.items() if name not in missing},
        conditions={name: node for name, node in graph.conditions.items() if name not in dropped},
        tasks=tasks,
        completion=tuple(name for name in graph.completion if name not in dropped),
        dropped=tuple(sorted(dropped)),
    )
    for expression in kept.expressions():
        for name in sorted(expression.names & missing.keys()):
            raise UserError(
                f"{expression.where}: '{name}' needs the plugin '{missing[name]}', which is off. "
                "Add it to --plugins, or read the fact only in auxiliary conditions and prefer rules."
            )
    return kept
