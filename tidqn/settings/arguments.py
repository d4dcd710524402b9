"""The arguments of an environment and of its wrappers, which keep their types through YAML and JSON.

A value that JSON lacks is stored under the name of its type, as in `{"__tuple__": [1, 2]}`.
"""

import math
from collections.abc import Callable, Mapping
from datetime import date, datetime
from pathlib import Path
from typing import Any

import numpy as np

from tidqn.errors import UserError

_READERS: dict[str, Callable[[Any], Any]] = {
    "__tuple__": tuple,
    "__set__": set,
    "__dict__": dict,
    "__float__": float,
    "__path__": Path,
    "__date__": date.fromisoformat,
    "__datetime__": datetime.fromisoformat,
}


def to_stored(value: Any, name: str) -> Any:
    """NumPy's scalars become Python's. Any type that would not come back is refused."""
    value = value.item() if isinstance(value, np.generic) else value
    kind = type(value)
    if kind is float and not math.isfinite(value):
        return {"__float__": str(value)}
    if value is None or kind in (bool, int, float, str):
        return value
    if kind is list:
        return [to_stored(item, name) for item in value]
    if kind is dict and all(type(key) is str for key in value):
        return {key: to_stored(item, f"{name}.{key}") for key, item in value.items()}
    if kind in (tuple, set, dict):
        items = (
            map(list, value.items()) if kind is dict else sorted(value, key=repr) if kind is set else value
        )
        return {f"__{kind.__name__}__": to_stored(list(items), name)}
    if kind in (date, datetime):
        return {f"__{kind.__name__}__": value.isoformat()}
    if isinstance(value, Path):
        return {"__path__": str(value)}
    raise UserError(
        f"A run cannot store {name}, which is of type {kind.__name__}, so its tests would play another "
        "environment. Give numbers, text, lists, tuples, sets or dicts, or pass it in a factory as `env`"
    )


def from_stored(value: Any) -> Any:
    """A new copy, so that an environment that changes its arguments changes no other's."""
    if type(value) in (list, tuple, set):
        return type(value)(map(from_stored, value))
    if not isinstance(value, Mapping):
        return value
    inner = {key: from_stored(item) for key, item in value.items()}
    if len(inner) == 1 and (key := next(iter(inner))) in _READERS:
        try:
            return _READERS[key](inner[key])
        except (TypeError, ValueError):
            raise UserError(f"{inner[key]!r:.60} is no {key.strip('_')}") from None
    return inner
