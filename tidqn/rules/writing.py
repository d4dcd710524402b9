"""The text of a graph whose advice is a tree."""

import math
import re
from collections.abc import Sequence
from typing import Any

import networkx as nx
import yaml

from tidqn.graph.expressions import parse_expression
from tidqn.rules.trees import Tree
from tidqn.settings.documents import compose
from tidqn.teaching.config import Config
from tidqn.teaching.leaving_out import graph_maskers


def as_graph(tree: Tree, config: Config) -> str:
    """With what it needs of the run's own graph. If that masks the run's actions, it needs all of it."""
    graph, root = config.graph, compose(config.graph_text or "", "graph", stored=True)
    sections = {key.value.strip().lower(): value for key, value in (root.value if root else ())}
    sections.pop("advice", None)
    rules = list(tree.rules())
    if not (
        graph_maskers(config) and (graph.forbid_rules or any(one.entries for one in graph.tasks.values()))
    ):
        sections = {key: node for key, node in sections.items() if key in ("actions", *graph.entries)}
        read = {name for test, _ in rules[:-1] for name in parse_expression(test, "a rule").names}
        read = read.union(*(nx.ancestors(graph.reading_order, name) for name in read & {*graph.definitions}))
        for key, names in (("facts", graph.facts), ("conditions", graph.conditions)):
            if texts := {name: graph.definitions[name].text for name in names if name in read}:
                sections[key] = _node(texts, flow=False)
    advice = [
        ({"when": test} if test else {}) | {"action": _spelled(action, graph.action_names)}
        for test, action in rules
    ]
    pairs = [(_node(key), node) for key, node in (sections | {"advice": _node(advice)}).items()]
    return yaml.serialize(
        yaml.MappingNode("tag:yaml.org,2002:map", pairs), allow_unicode=True, width=math.inf
    )


def _node(value: Any, flow: Any = None) -> yaml.Node:
    """With a `flow` of None, only the innermost mappings stand on one line."""
    return yaml.representer.SafeRepresenter(default_flow_style=flow, sort_keys=False).represent_data(value)


def _spelled(action: int, names: Sequence[str]) -> str | int:
    """By its name, unless a graph would take that for a number, a pattern or another action."""
    name = names[action]
    is_plain = re.fullmatch(r"(?!\d+$)[^\s*?\[]+( [^\s*?\[]+)*", name)
    return name if is_plain and [one.casefold() for one in names].count(name.casefold()) == 1 else action
