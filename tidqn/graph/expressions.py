"""The expression language: Python's syntax for arithmetic, comparisons and logic, over arrays of facts.

Text is parsed, never executed. Each permitted piece of syntax becomes a closure over a NumPy function, and
any other piece is refused.
"""

import ast
import functools
import itertools
import re
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tidqn.errors import UserError, suggest

MAX_LENGTH = 2000
MAX_DEPTH = 100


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


@dataclass(frozen=True)
class Expression:
    text: str
    where: str
    """The file and the line, for messages."""
    names: frozenset[str]
    info_keys: frozenset[str]
    """The keys that it expects in `info`."""
    function: Function

    def numbers(self, scope: Scope) -> np.ndarray:
        """Its value in each environment."""
        try:
            value = np.asarray(self.function(scope))
        except (IndexError, KeyError, TypeError, ValueError) as error:
            raise UserError(f"{self.where}: cannot work out '{self.text}': {error}") from None
        if value.dtype.kind == "U":
            raise UserError(f"{self.where}: '{self.text}' is text. Test it, as in 'red' in {self.text}.")
        if value.shape == scope.first.shape:
            return value
        if value.ndim == 0:
            return np.full(scope.first.shape, value)
        if value.size == scope.first.size:
            return value.reshape(-1)
        raise UserError(
            f"{self.where}: '{self.text}' has shape {value.shape[1:]}, and must be one number. "
            "Pick one, as in obs[0], or use sum, mean, min, max, any or all."
        )

    def truth(self, scope: Scope) -> np.ndarray:
        value = self.numbers(scope)
        return value if value.dtype == bool else _true(value)


def _true(value: np.ndarray) -> np.ndarray:
    """NaN is false, as it is in every comparison but `!=`."""
    return np.abs(value) > 0


def _real(value: Any) -> np.ndarray:
    return np.asarray(value, dtype=np.float64)


def _apply(operation: Callable[..., Any], *operands: Any) -> Any:
    """Line operands up by environment, since one may be a whole patch of the screen and another a fact."""
    arrays = [_real(operand) for operand in operands]
    rank = max(array.ndim for array in arrays)
    if rank > 1:
        arrays = [a.reshape(a.shape[:1] + (1,) * (rank - a.ndim) + a.shape[1:]) for a in arrays]
    return operation(*arrays)


def _position(patch: np.ndarray) -> np.ndarray:
    """The mean index of the true cells along a patch's first axis, or -1 when there is none."""
    weights = (patch != 0).reshape(*patch.shape[:2], -1).sum(axis=2)
    total = weights.sum(axis=1)
    return np.where(total > 0, weights @ np.arange(patch.shape[1]) / np.maximum(total, 1), -1.0)


_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.mod,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
    ast.Not: lambda value: ~_true(value),
    ast.And: lambda a, b: _true(a) & _true(b),
    ast.Or: lambda a, b: _true(a) | _true(b),
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
}
_ELEMENTWISE: dict[str, tuple[int, Callable[..., Any]]] = {
    "abs": (1, np.abs),
    "sign": (1, np.sign),
    "sqrt": (1, np.sqrt),
    "exp": (1, np.exp),
    "log": (1, np.log),
    "sin": (1, np.sin),
    "cos": (1, np.cos),
    "tanh": (1, np.tanh),
    "floor": (1, np.floor),
    "ceil": (1, np.ceil),
    "round": (1, np.round),
    "clip": (3, np.clip),
    "row": (1, _position),
    "column": (1, lambda patch: _position(patch.swapaxes(1, 2))),
}
_REDUCTIONS: dict[str, Callable[..., Any]] = {
    "sum": np.sum,
    "mean": np.mean,
    "min": np.min,
    "max": np.max,
    "any": lambda patch, axis: _true(patch).any(axis),
    "all": lambda patch, axis: _true(patch).all(axis),
}
_REMEMBERING = {"prev": (1,), "rose": (1,), "fell": (1,), "since": (1,), "count": (1, 2)}
_CONSTANTS = {"true": 1.0, "false": 0.0}
_TYPESET = str.maketrans("\u2013\u2212\u2018\u2019\u201c\u201d", "--''\"\"")
"""The dashes and quotes that word processors put in."""
_KEYWORD = re.compile(r"""('[^']*'|"[^"]*")|\b(and|or|not|if|else|in)\b""", re.IGNORECASE)


def parse_expression(text: str, where: str) -> Expression:
    text = " ".join(text.split()).translate(_TYPESET)
    if len(text) > MAX_LENGTH:
        raise UserError(f"{where}: an expression is longer than the limit of {MAX_LENGTH} characters.")
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(_KEYWORD.sub(lambda match: match[1] or match[2].lower(), text), mode="eval")
    except (SyntaxError, ValueError):
        hint = " Compare with ==." if re.search(r"[^=<>!]=[^=]", text) else ""
        raise UserError(f"{where}: '{text[:80]}' is not an expression.{hint}") from None
    except (RecursionError, MemoryError):
        raise UserError(f"{where}: an expression is nested deeper than the limit of {MAX_DEPTH}.") from None
    compiler = _Compiler(where)
    function = compiler.compile(tree.body)
    return Expression(text, where, frozenset(compiler.names), frozenset(compiler.info_keys), function)


class _Compiler:
    def __init__(self, where: str) -> None:
        self.where = where
        self.names: set[str] = set()
        self.info_keys: set[str] = set()
        self.depth = 0

    def refuse(self, node: ast.AST, reason: str = "is not allowed in an expression.") -> UserError:
        shown = ast.unparse(node)[:80] if sum(1 for _ in ast.walk(node)) < MAX_DEPTH else type(node).__name__
        return UserError(f"{self.where}: '{shown}' {reason}")

    def compile(self, node: ast.expr) -> Function:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise UserError(f"{self.where}: an expression is nested deeper than the limit of {MAX_DEPTH}.")
        function = self._translate(node)
        self.depth -= 1
        return function

    def _translate(self, node: ast.expr) -> Function:
        match node:
            case ast.Constant(value=int() | float() as number) if abs(number) < 1e300:
                constant = np.array(float(number))
                return lambda scope: constant
            case ast.Name(id=word) if word.lower() in _CONSTANTS:
                return lambda scope: _CONSTANTS[word.lower()]
            case ast.Name(id="obs") | ast.Subscript() | ast.Attribute():
                return self._lookup(node)
            case ast.Name(id=name):
                self.names.add(name)
                return lambda scope: scope.values[name]
            case ast.UnaryOp(op=sign, operand=operand) if type(sign) in _OPERATORS:
                return _combine(_OPERATORS[type(sign)], [self.compile(operand)])
            case ast.BinOp(left=left, op=operator, right=right) if type(operator) in _OPERATORS:
                return _combine(_OPERATORS[type(operator)], [self.compile(left), self.compile(right)])
            case ast.BoolOp(op=connective, values=values):
                return _fold(_OPERATORS[type(connective)], [self.compile(value) for value in values])
            case ast.Compare():
                return self._compare(node)
            case ast.IfExp(test=test, body=body, orelse=otherwise):
                parts = [self.compile(part) for part in (test, body, otherwise)]
                return _combine(lambda test, a, b: np.where(_true(test), a, b), parts)
            case ast.Call(func=ast.Name(id=called), args=arguments, keywords=[]):
                return self._call(node, called.lower(), arguments)
            case ast.Call(
                func=ast.Attribute(value=owner, attr="get"),
                args=[ast.Constant(value=str() as key), default],
                keywords=[],
            ):
                root, path = self._path(owner)
                if root == "info" and all(isinstance(part, str) for part in path):
                    return _info_or((*path, key), self.compile(default))
        raise self.refuse(node)

    def _compare(self, node: ast.Compare) -> Function:
        if any(
            _is_text(part)
            for side in (node.left, *node.comparators)
            for part in getattr(side, "elts", [side])
        ):
            return self._compare_text(node)
        match node:
            case ast.Compare(
                ops=[ast.In() | ast.NotIn() as test],
                comparators=[ast.List(elts=members) | ast.Tuple(elts=members) | ast.Set(elts=members)],
            ):
                absent = isinstance(test, ast.NotIn)
                return _combine(
                    lambda value, *among: absent ^ (sum(value == member for member in among) > 0),
                    [self.compile(part) for part in (node.left, *members)],
                )
        if any(type(operator) not in _OPERATORS for operator in node.ops):
            raise self.refuse(node)
        tests = [_OPERATORS[type(operator)] for operator in node.ops]

        def chain(*values: np.ndarray) -> np.ndarray:
            results = [test(*pair) for test, pair in zip(tests, itertools.pairwise(values), strict=True)]
            return functools.reduce(np.logical_and, results)

        return _combine(
            tests[0] if len(tests) == 1 else chain,
            [self.compile(part) for part in (node.left, *node.comparators)],
        )

    def _compare_text(self, node: ast.Compare) -> Function:
        test, sides = type(node.ops[0]), [node.left, node.comparators[0]]
        if len(node.ops) > 1 or test not in (ast.Eq, ast.NotEq, ast.In, ast.NotIn):
            raise self.refuse(node, "is not allowed: text takes ==, !=, in and not in.")
        members = getattr(sides[1], "elts", None) if test in (ast.In, ast.NotIn) else None
        left, *rights = (self._text(part) for part in (sides[0], *(members or sides[1:])))
        within, negated = test in (ast.In, ast.NotIn) and not members, test in (ast.NotEq, ast.NotIn)

        def function(scope: Scope) -> Any:
            own = left(scope)
            found = (
                np.strings.find(right(scope), own) >= 0 if within else right(scope) == own for right in rights
            )
            return functools.reduce(np.logical_or, found) ^ negated

        return function

    def _text(self, node: ast.expr) -> Function:
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            return lambda scope: np.asarray(node.value)
        if (
            not isinstance(node, ast.Name | ast.Subscript | ast.Attribute)
            or getattr(node, "id", "obs") != "obs"
        ):
            raise self.refuse(node, "is not text: only a part of obs or info can be compared with text.")
        read = self._lookup(node, "")

        def function(scope: Scope) -> np.ndarray:
            if (value := np.asarray(read(scope))).dtype.kind != "U":
                raise ValueError(f"{ast.unparse(node)} holds numbers, not text.")
            return value

        return function

    def _call(self, node: ast.expr, name: str, arguments: list[ast.expr]) -> Function:
        known = [*_ELEMENTWISE, *_REDUCTIONS, *_REMEMBERING]
        if name not in known:
            raise UserError(f"{self.where}: unknown function '{name}'. {suggest(name, known)}")
        parts = [self.compile(argument) for argument in arguments]
        if name in _ELEMENTWISE and len(parts) == _ELEMENTWISE[name][0]:
            return _combine(_ELEMENTWISE[name][1], parts)
        if name in ("min", "max") and len(parts) > 1:
            return _fold(np.minimum if name == "min" else np.maximum, parts)
        if name in _REDUCTIONS and len(parts) == 1:
            return _combine(lambda patch: _REDUCTIONS[name](patch, axis=tuple(range(1, patch.ndim))), parts)
        if len(parts) in _REMEMBERING.get(name, ()):
            return _remember(name, parts)
        raise self.refuse(node, "has the wrong number of arguments.")

    def _path(self, node: ast.expr) -> tuple[str, list[Any]]:
        """`obs` or `info`, followed by keys and constant indices."""
        path: list[Any] = []
        root = node
        while isinstance(root, ast.Subscript | ast.Attribute):
            if isinstance(root, ast.Attribute) and root.attr.startswith("_"):
                raise self.refuse(node)
            path.insert(0, root.attr if isinstance(root, ast.Attribute) else self._index(root.slice))
            root = root.value
        if not isinstance(root, ast.Name) or root.id not in ("obs", "info"):
            raise self.refuse(node, "is not allowed: only obs and info can be indexed.")
        return root.id, path

    def _lookup(self, node: ast.expr, blank: Any = 0.0) -> Function:
        root, path = self._path(node)
        if root == "obs":
            return lambda scope: _follow(scope.observation, path)
        keys, where = tuple(itertools.takewhile(lambda part: isinstance(part, str), path)), self.where
        if not keys:
            raise self.refuse(node, "needs a key, as in info['lives'].")
        self.info_keys.add(keys[0])
        name = "info" + "".join(f"[{key!r}]" for key in keys[:-1])
        fault = f"{name} lacks '{keys[-1]}' in mid-episode. "
        fault += f"For a key that comes and goes, write {name}.get('{keys[-1]}', 0)."

        def function(scope: Scope) -> Any:
            present, lacking = _has(scope.info, keys), scope.absent.get(keys)
            # Many environments leave `info` empty at a reset.
            if not (scope.first.all() if not present else lacking is None or scope.first[lacking].all()):
                if scope.strict:
                    raise ValueError(fault)
                warnings.warn(f"{where}: {fault} It reads as 0.", stacklevel=1)
            return _follow(scope.info, path) if present else blank

        return function

    def _index(self, node: ast.expr | None) -> Any:
        match node:
            case None:
                return None
            case ast.Constant(value=int() | str() as value):
                return value
            case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() as number)):
                return -number
            case ast.Slice(lower=lower, upper=upper, step=stride):
                return slice(self._index(lower), self._index(upper), self._index(stride))
            case ast.Tuple(elts=parts) if not any(isinstance(part, ast.Tuple) for part in parts):
                return tuple(self._index(part) for part in parts)
        raise self.refuse(node, "is not allowed as an index: use a whole number, a range or a quoted key.")


def _is_text(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, str)


def _has(info: Any, keys: tuple[str, ...]) -> bool:
    for key in keys:
        if not isinstance(info, Mapping) or key not in info:
            return False
        info = info[key]
    return True


def _info_or(keys: tuple[str, ...], fallback: Function) -> Function:
    def function(scope: Scope) -> Any:
        default = fallback(scope)
        if not _has(scope.info, keys):
            return default
        value = _follow(scope.info, list(keys))
        return _apply(np.where, scope.absent[keys], default, value) if keys in scope.absent else value

    return function


def _combine(operation: Callable[..., Any], parts: list[Function]) -> Function:
    # No part is ever skipped, so those that remember see every step.
    if len(parts) != 2:
        return lambda scope: _apply(operation, *[part(scope) for part in parts])
    left, right = parts

    def binary(scope: Scope) -> Any:
        a, b = np.asarray(left(scope), np.float64), np.asarray(right(scope), np.float64)
        return operation(a, b) if a.ndim < 2 and b.ndim < 2 else _apply(operation, a, b)

    return binary


def _fold(operation: Callable[..., Any], parts: list[Function]) -> Function:
    return _combine(
        operation if len(parts) == 2 else lambda *values: functools.reduce(operation, values), parts
    )


def _follow(value: Any, path: list[Any]) -> np.ndarray:
    for index in path:
        if isinstance(value, dict):
            if index not in value:
                raise ValueError(f"there is no key {index!r}. {suggest(index, map(str, value))}")
            value = value[index]
        elif isinstance(value, tuple):
            value = value[index]
        else:
            try:
                value = value[(slice(None), *(index if isinstance(index, tuple) else (index,)))]
            except (IndexError, OverflowError):
                raise ValueError(
                    f"index {index!r} does not fit an array of shape {value.shape[1:]}."
                ) from None
    if not isinstance(value, np.ndarray):
        raise ValueError("it has several parts. Pick one, as in obs['key'] or obs[0].")
    return value


def _remember(name: str, parts: list[Function]) -> Function:
    slot = object()

    def function(scope: Scope) -> np.ndarray:
        now = _apply(np.add, parts[0](scope), np.zeros(scope.first.shape))
        if name in ("count", "since"):
            happened = _true(now)
            total = np.where(scope.first, -(name == "since"), scope.memory.get(slot, 0.0))
            total = total + happened if name == "count" else np.where(happened, 0.0, total + 1)
            if len(parts) == 2:
                total = np.where(_true(_real(parts[1](scope))), 0.0, total)
            scope.memory[slot] = total
            return total
        before = _apply(np.where, scope.first, now, scope.memory.get(slot, now))
        scope.memory[slot] = now
        return before if name == "prev" else now > before if name == "rose" else now < before

    return function
