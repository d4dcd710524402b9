"""The parts of a graph file that plugins add, with a line number for every fault."""

import typing
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import yaml
from pydantic import BaseModel, TypeAdapter, ValidationError

from tidqn.errors import UserError, suggest
from tidqn.settings.documents import is_empty, line_of


@dataclass(frozen=True)
class Entry:
    """The value of a key that a plugin reads."""

    key: str
    source: str
    node: yaml.Node

    def read(self, kind: Any) -> Any:
        """The value as a type that pydantic knows. Scalars come as text, and an empty value as None."""
        try:
            return TypeAdapter(kind).validate_python(_plain(self.node))
        except ValidationError as error:
            fault = min(error.errors(), key=lambda one: one["type"] != "extra_forbidden")
        path = fault["loc"]
        name = next((part for part in reversed(path) if isinstance(part, str) and part != "[key]"), self.key)
        if fault["type"] == "extra_forbidden":
            raise self.fault(f"unknown key '{name}'. {suggest(name, _fields_in(kind))}", *path)
        if fault["type"] == "missing" and isinstance(path[-1], str):
            raise self.fault(f"'{name}' is missing.", *path)
        reason = fault["msg"].removeprefix("Value error, ").rstrip(".")
        raise self.fault(f"'{name}' cannot be {_shown(fault['input'])}. {reason}.", *path)

    def fault(self, message: str, *path: str | int) -> UserError:
        return UserError(f"{self.where(*path)}: {message}")

    def where(self, *path: str | int) -> str:
        """The file, and the line to which these keys and indices lead, as far as they do."""
        node = place = self.node
        for part in path:
            if isinstance(node, yaml.MappingNode):
                pairs = [pair for pair in node.value if pair[0].value.casefold() == str(part).casefold()]
                if not pairs:
                    break
                place, node = max(pairs, key=lambda pair: pair[0].value == part)
            elif isinstance(node, yaml.SequenceNode) and isinstance(part, int) and part < len(node.value):
                node = place = node.value[part]
        return f"{self.source}, line {line_of(place)}"


def _plain(node: yaml.Node) -> Any:
    if isinstance(node, yaml.MappingNode):
        return {key.value: None if is_empty(value) else _plain(value) for key, value in node.value}
    if isinstance(node, yaml.SequenceNode):
        return [_plain(item) for item in node.value if not is_empty(item)]
    return node.value


def _shown(value: Any) -> str:
    text = yaml.safe_dump([value], default_flow_style=True)[1:-2]
    return "empty" if value is None else text.replace("'", "")[:80]


def _fields_in(kind: Any) -> Iterator[str]:
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        yield from kind.model_fields
    for inner in typing.get_args(kind):
        yield from _fields_in(inner)


@dataclass(frozen=True)
class PluginKeys:
    """The keys that the parser leaves to plugins."""

    graph: Sequence[str] = ()
    task: Sequence[str] = ()
