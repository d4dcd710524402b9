"""`for_each`: writes a part of a graph file once for each of a list of values.

It works on YAML nodes, before they are read. A copy keeps the line of its original.
"""

import itertools
import re
from collections import ChainMap
from collections.abc import Callable, Iterator

import yaml

from tidqn.errors import UserError, suggest
from tidqn.settings.documents import MAX_BYTES, MAX_VALUES

PLACEHOLDER = re.compile(r"<([^\W\d]\w*)(\.\w+)?>")
_VALUE = re.compile(r"\w{1,50}|\d{1,20}\.\d{1,20}")
"""With no sign or operator, a value means the same wherever in an expression it stands."""

Places = ChainMap[str, int]
"""For each list that is being gone through, the place of its present value."""


class Repeater:
    def __init__(
        self, lists: list[tuple[yaml.Node, yaml.Node]], fault: Callable[[yaml.Node, str], UserError]
    ) -> None:
        self._fault = fault
        self._lists = {key.value: self._values(key, node) for key, node in lists}
        self._nodes = self._characters = 0

    def _values(self, key: yaml.Node, node: yaml.Node) -> list[str]:
        if not re.fullmatch(r"[^\W\d]\w*", key.value):
            raise self._fault(key, f"the name of a list is one word, such as colour, and not '{key.value}'.")
        if not (isinstance(node, yaml.SequenceNode) and node.value):
            raise self._fault(key, f"'{key.value}' needs a list of values, such as [red, green] or [1, 2].")
        values: dict[str, None] = {}
        for item in node.value:
            if not (isinstance(item, yaml.ScalarNode) and _VALUE.fullmatch(item.value)):
                raise self._fault(
                    item,
                    f"value {len(values) + 1} of '{key.value}' must be one word, or a number with no sign, "
                    "of up to 50 characters.",
                )
            if item.value in values:
                raise self._fault(item, f"'{key.value}' lists '{item.value}' twice.")
            values[item.value] = None
        return list(values)

    def written_out(self, node: yaml.Node) -> yaml.Node:
        """An entry is repeated for the placeholders in its key, and an item of a list for those in it."""
        return self._copy(node, ChainMap())

    def _copy(self, node: yaml.Node, places: Places) -> yaml.Node:
        value: object
        if isinstance(node, yaml.MappingNode):
            value = [
                (self._copy(key, each), self._copy(inner, each))
                for key, inner in node.value
                for each in self._rounds([key], places)
            ]
        elif isinstance(node, yaml.SequenceNode):
            value = [
                self._copy(item, each)
                for item in node.value
                for each in self._rounds(_own_values(item), places)
            ]
        else:
            value = PLACEHOLDER.sub(lambda found: self._filled(found, node, places), node.value)
            self._characters += len(node.value) + max(len(value) - len(node.value), 0)
        self._nodes += 1
        if self._nodes > MAX_VALUES or self._characters > MAX_BYTES:
            limits = f"{MAX_VALUES:,} values or {MAX_BYTES // 1000} kB"
            raise self._fault(node, f"with 'for_each' written out, the graph passes the limit of {limits}.")
        return type(node)(node.tag, value, node.start_mark, node.end_mark)

    def _rounds(self, nodes: list[yaml.Node], places: Places) -> Iterator[Places]:
        texts = (node.value for node in nodes if isinstance(node, yaml.ScalarNode))
        found = dict.fromkeys(match[1] for text in texts for match in PLACEHOLDER.finditer(text))
        names = [name for name in found if name in self._lists and name not in places]
        for chosen in itertools.product(*(range(len(self._lists[name])) for name in names)):
            yield places.new_child(dict(zip(names, chosen, strict=True)))

    def _filled(self, found: re.Match[str], node: yaml.Node, places: Places) -> str:
        name, part = found.groups()
        if name not in self._lists:
            raise self._fault(node, f"'for_each' has no list '{name}'. {suggest(name, self._lists)}")
        if part not in (None, ".place"):
            raise self._fault(node, f"{found[0]} is unknown. Write <{name}> or <{name}.place>.")
        if name not in places:
            raise self._fault(
                node, f"{found[0]} has no value here. Put <{name}> in this entry's name, to repeat the entry."
            )
        return str(places[name]) if part else self._lists[name][places[name]]


def _own_values(item: yaml.Node) -> list[yaml.Node]:
    return [value for _, value in item.value] if isinstance(item, yaml.MappingNode) else [item]
