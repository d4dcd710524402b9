"""Nested dicts of arrays and JSON values in one `.npz` file. Reading one never unpickles anything."""

import json
import zipfile
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from tidqn.errors import UserError, unknown_format
from tidqn.files import atomic_write

FORMAT = 1
_ARRAY = "__array__"


class DamagedFileError(UserError):
    """A stored file is missing, cut short or altered."""


def save(path: Path, content: Mapping[str, Any]) -> None:
    arrays: dict[str, Any] = {}

    def set_aside(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, Mapping):
            return dict(value)
        if not isinstance(value, np.ndarray) or value.dtype.hasobject:
            raise UserError(
                f"A checkpoint holds arrays of numbers and JSON values, not {type(value).__name__}."
            )
        name = f"array{len(arrays)}"
        arrays[name] = value
        return {_ARRAY: name}

    index = json.dumps({"format": FORMAT, "content": content}, default=set_aside)
    with atomic_write(path) as file:
        np.savez(file, index=np.frombuffer(index.encode(), np.uint8), **arrays)


def load(path: Path, keys: Collection[str] | None = None) -> dict[str, Any]:
    """All of the content, or only some of its top-level keys. A key that ends in `?` may be absent."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
            if arrays.zip is None or sum(m.file_size for m in arrays.zip.infolist()) > path.stat().st_size:
                raise ValueError("it claims more than it holds")
            index = json.loads(arrays["index"].tobytes())
            if index["format"] == FORMAT:
                content = index["content"]
                names = [k.rstrip("?") for k in keys or content if k[-1:] != "?" or k[:-1] in content]
                return {name: _fill(content[name], arrays) for name in names}
    except FileNotFoundError:
        raise DamagedFileError(f"{path} is missing.") from None
    except (zipfile.BadZipFile, EOFError, KeyError, MemoryError, RuntimeError, TypeError, ValueError):
        raise DamagedFileError(f"{path} is damaged.") from None
    raise unknown_format(path, index["format"], FORMAT)


def _fill(value: Any, arrays: Any) -> Any:
    if isinstance(value, list):
        return [_fill(item, arrays) for item in value]
    if isinstance(value, dict):
        return arrays[value[_ARRAY]] if _ARRAY in value else {k: _fill(v, arrays) for k, v in value.items()}
    return value
