"""Lines of a valid graph that may not mean what their writer thinks."""

from collections.abc import Iterator

import networkx as nx

from tidqn.graph.nodes import TaskGraph
from tidqn.graph.repetition import PLACEHOLDER


def notes_on(graph: TaskGraph) -> list[str]:
    """The copies that `for_each` makes of a line share one note."""
    return list(dict.fromkeys([*_last_actions(graph), *_unfilled(graph)]))


def _last_actions(graph: TaskGraph) -> Iterator[str]:
    if "action" in graph.definitions:
        return
    readers = {name for name, expression in graph.definitions.items() if "action" in expression.names}
    readers = {name for layer in nx.bfs_layers(graph.reading_order, list(readers)) for name in layer}
    for verb, rules in (("forbid", graph.forbid_rules), ("prefer", graph.prefer_rules)):
        for expression in (one for _, rule in rules for one in rule.expressions()):
            through = sorted(expression.names & readers)
            # `actions: [action]` can only mean the last one.
            if through or ("action" in expression.names and expression.text != "action"):
                yield (
                    f"{expression.where}: this rule reads `action`"
                    f"{f' (through {through[0]!r})' if through else ''}, which is the last action taken, or "
                    "-1 in an initial state. It is not the action being judged. To judge each action, list "
                    "their numbers, as in `for_each: {a: [0, 1, 2]}`, and write "
                    f"`{verb}: [{{when: <a> > 1, actions: [<a>]}}]`."
                )


def _unfilled(graph: TaskGraph) -> Iterator[str]:
    places = {name: expression.where for name, expression in graph.definitions.items()}
    for name, where in (places | {name: task.where for name, task in graph.tasks.items()}).items():
        if found := PLACEHOLDER.search(name):
            yield f"{where}: {found[0]} is plain text in '{name}', since the graph has no 'for_each'."
