"""What a rule can read, under the names that a graph's expressions use."""

import contextlib
import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from tidqn.errors import UserError
from tidqn.graph.expressions import parse_expression
from tidqn.graph.operations import follow
from tidqn.teaching import registry
from tidqn.teaching.config import Config
from tidqn.teaching.observations import holds_numbers, parts_of

MOST_NUMBERS = 1000
"""In one part of the observation. Every picture has more."""


class Terms:
    """Conditions, facts, and then the observation's own numbers. A tree prefers the earlier of two equals."""

    def __init__(self, config: Config) -> None:
        graph = config.graph
        named = [*graph.conditions, *graph.facts, *registry.suppliers(config.plugins, graph)]
        texts = {name: f"({one.text})" for name, one in graph.definitions.items()}
        self._named = {name: text for name in named if (text := name if _reads(name) else texts.get(name))}
        parts = {
            path: part.shape
            for path, part in parts_of(config.env.observation_space)
            if holds_numbers(part) and math.prod(part.shape) <= MOST_NUMBERS
        }
        self._paths, self.conditions = list(parts), len(graph.conditions)
        self.names = [*self._named.values(), *(name for part in parts.items() for name in _names(*part))]

    def read(self, values: Mapping[str, np.ndarray], observation: Any) -> np.ndarray:
        """[N, terms], from the `values` of a `GraphState`."""
        found = [*(values[name] for name in self._named), *(follow(observation, [*p]) for p in self._paths)]
        size = len(values["steps"])
        return np.hstack([np.zeros((size, 0)), *(np.reshape(part, (size, -1)) for part in found)])


def _reads(name: str) -> bool:
    """Whether an expression can hold this name, which it cannot if that is `has key` or `true`."""
    with contextlib.suppress(UserError):
        return parse_expression(name, name).names == {name}
    return False


def _names(path: tuple[Any, ...], shape: tuple[int, ...]) -> Iterator[str]:
    part = "obs" + "".join(f"[{key!r}]" for key in path)
    return (f"{part}{list(index)}" if index else part for index in np.ndindex(shape))
