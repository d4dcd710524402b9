"""What an expression is compiled to: functions of one step of N environments, over NumPy arrays."""

import ast
import functools
import re
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tidqn.errors import suggest


@dataclass
class Scope:
    """What expressions read: one step of N environments."""

    values: dict[str, Any]
    observation: Any
    info: Any
    first: np.ndarray
    memory: dict[object, np.ndarray] = field(default_factory=dict)
    """What `prev`, `count` and their kin carry from one step to the next."""
    absent: Mapping[tuple[str, ...], np.ndarray] = field(default_factory=dict)
    """The rows that lack a path of keys in `info`."""
    strict: bool = False
    """Whether a missing key is an error. Otherwise it is a warning, so that a stored run still plays."""


Function = Callable[[Scope], Any]


def is_true(value: np.ndarray) -> np.ndarray:
    """NaN is false, as it is in every comparison but `!=`."""
    return np.abs(value) > 0


def apply(operation: Callable[..., Any], *operands: Any) -> Any:
    """Line operands up by environment, since one may be a whole patch of the screen and another a fact."""
    arrays = [np.asarray(operand, np.float64) for operand in operands]
    rank = max(array.ndim for array in arrays)
    if rank > 1:
        arrays = [a.reshape(a.shape[:1] + (1,) * (rank - a.ndim) + a.shape[1:]) for a in arrays]
    return operation(*arrays)


def _position(patch: np.ndarray) -> np.ndarray:
    """The mean index of the true cells along a patch's first axis, or -1 when there is none."""
    weights = (patch != 0).reshape(*patch.shape[:2], -1).sum(axis=2)
    total = weights.sum(axis=1)
    return np.where(total > 0, weights @ np.arange(patch.shape[1]) / np.maximum(total, 1), -1.0)


OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.mod,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
    ast.Not: lambda value: ~is_true(value),
    ast.And: lambda a, b: is_true(a) & is_true(b),
    ast.Or: lambda a, b: is_true(a) | is_true(b),
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
}
_FROM_NUMPY = ("abs", "sign", "sqrt", "exp", "log", "sin", "cos", "tanh", "floor", "ceil", "round")
ELEMENTWISE: dict[str, tuple[int, Callable[..., Any]]] = {
    **{name: (1, getattr(np, name)) for name in _FROM_NUMPY},
    "clip": (3, np.clip),
    "row": (1, _position),
    "column": (1, lambda patch: _position(patch.swapaxes(1, 2))),
}
REDUCTIONS: dict[str, Callable[..., Any]] = {
    "sum": np.sum,
    "mean": np.mean,
    "min": np.min,
    "max": np.max,
    "any": lambda patch, axis: is_true(patch).any(axis),
    "all": lambda patch, axis: is_true(patch).all(axis),
}
REMEMBERING = {"prev": (1,), "rose": (1,), "fell": (1,), "since": (1,), "count": (1, 2)}
FUNCTIONS = (*ELEMENTWISE, *REDUCTIONS, *REMEMBERING, "word")


def call(name: str, parts: list[Function]) -> Function | None:
    """One of `FUNCTIONS`, or None if it takes another number of arguments."""
    if name in ELEMENTWISE and len(parts) == ELEMENTWISE[name][0]:
        return combine(ELEMENTWISE[name][1], parts)
    if name in ("min", "max") and len(parts) > 1:
        return fold(np.minimum if name == "min" else np.maximum, parts)
    if name in REDUCTIONS and len(parts) == 1:
        return combine(lambda patch: REDUCTIONS[name](patch, axis=tuple(range(1, patch.ndim))), parts)
    return remember(name, parts) if len(parts) in REMEMBERING.get(name, ()) else None


def plain_text(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text.casefold()).split())


def word(text: Function, words: list[str], nth: Function) -> Function:
    """The place in `words` of the n-th of them in the text, or -1. Of two that start together, as `pick` and
    `pick up` do, the longer counts."""
    choices = "|".join(map(re.escape, sorted(words, key=len, reverse=True)))
    pattern = re.compile(rf"(?<!\w)(?:{choices})(?!\w)")

    @functools.lru_cache(256)
    def places(text: str) -> dict[float, int]:
        return dict(enumerate(map(words.index, pattern.findall(plain_text(text))), 1))

    def function(scope: Scope) -> np.ndarray:
        texts, numbers, _ = np.broadcast_arrays(text(scope), nth(scope), scope.first)
        if texts.ndim > 1:
            raise ValueError("word takes one text and one number.")
        return np.array(
            [places(one).get(n, -1) for one, n in zip(texts.tolist(), numbers, strict=True)], float
        )

    return function


def has_keys(info: Any, keys: tuple[str, ...]) -> bool:
    for key in keys:
        if not isinstance(info, Mapping) or key not in info:
            return False
        info = info[key]
    return True


def info_or(keys: tuple[str, ...], fallback: Function) -> Function:
    def function(scope: Scope) -> Any:
        default = fallback(scope)
        if not has_keys(scope.info, keys):
            return default
        value = follow(scope.info, list(keys))
        return apply(np.where, scope.absent[keys], default, value) if keys in scope.absent else value

    return function


def combine(operation: Callable[..., Any], parts: list[Function]) -> Function:
    # No part is ever skipped, so those that remember see every step.
    if len(parts) != 2:
        return lambda scope: apply(operation, *[part(scope) for part in parts])
    left, right = parts

    def binary(scope: Scope) -> Any:
        a, b = np.asarray(left(scope), np.float64), np.asarray(right(scope), np.float64)
        return operation(a, b) if a.ndim < 2 and b.ndim < 2 else apply(operation, a, b)

    return binary


def fold(operation: Callable[..., Any], parts: list[Function]) -> Function:
    whole = operation if len(parts) == 2 else lambda *values: functools.reduce(operation, values)
    return combine(whole, parts)


def follow(value: Any, path: list[Any]) -> np.ndarray:
    for index in path:
        if isinstance(value, dict) and index not in value:
            raise ValueError(f"there is no key {index!r}. {suggest(index, map(str, value))}")
        if isinstance(value, (dict, tuple)):
            value = value[index]
        else:
            try:
                value = value[(slice(None), *(index if isinstance(index, tuple) else (index,)))]
            except (IndexError, OverflowError):
                shape = value.shape[1:]
                raise ValueError(f"index {index!r} does not fit an array of shape {shape}.") from None
    if not isinstance(value, np.ndarray):
        raise ValueError("it has several parts. Pick one, as in obs['key'] or obs[0].")
    return value


def remember(name: str, parts: list[Function]) -> Function:
    slot = object()

    def function(scope: Scope) -> np.ndarray:
        now = apply(np.add, parts[0](scope), np.zeros(scope.first.shape))
        if name in ("count", "since"):
            happened = is_true(now)
            total = np.where(scope.first, -(name == "since"), scope.memory.get(slot, 0.0))
            total = total + happened if name == "count" else np.where(happened, 0.0, total + 1)
            if len(parts) == 2:
                total = np.where(apply(is_true, parts[1](scope)), 0.0, total)
            scope.memory[slot] = total
            return total
        before = apply(np.where, scope.first, now, scope.memory.get(slot, now))
        scope.memory[slot] = now
        return before if name == "prev" else now > before if name == "rose" else now < before

    return function
