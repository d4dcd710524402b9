"""Config files, and the named variants that packages ship as such files."""

import itertools
import re
import sys
import unicodedata
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from tidqn.errors import UserError, suggest
from tidqn.settings import documents, local_code
from tidqn.settings.installed import offered
from tidqn.settings.local_code import is_plugin_file

_STORED_KEYS = {"format", "tidqn"}
_announced: set[tuple[Any, ...]] = set()


def shipped_variants() -> dict[str, Path]:
    """Each entry point of the group `tidqn.variants` names a package that holds YAML files."""
    folders = [Path(import_module(entry.module).__path__[0]) for entry in offered("variants")]
    return {path.stem: path for folder in folders for path in sorted(folder.glob("*.yaml"))}


def variant_named(name: Any) -> str | None:
    """The variant that the setting `variant` calls for. Any other value is only a run's name."""
    text = str(name).strip()
    spelt = re.sub(r"[\s_]+", "-", unicodedata.normalize("NFKC", text).lower().rstrip(".,;"))
    return spelt if spelt in shipped_variants() else text if spelt.endswith((".yaml", ".yml")) else None


def read_variant(variant: str | Path) -> dict[str, Any]:
    """A shipped variant, or the user's own from a file."""
    name, shipped = variant_named(variant) or str(variant), shipped_variants()
    if name in shipped:
        return {"variant": name, **read_config_file(shipped[name])}
    if Path(name).is_file() or Path(name).suffix.lower() in (".yaml", ".yml"):
        return {"variant": Path(name).stem, **read_config_file(Path(name))}
    raise UserError(f"Unknown variant '{name}'. {suggest(name, shipped)}")


def read_config_file(path: Path) -> dict[str, Any]:
    """Settings by dotted name. Paths in the file count from the file's own folder."""
    content = documents.load(documents.read_text(path), str(path))
    if content is None:
        raise UserError(f"{path} is empty: it holds no settings.")
    if not isinstance(content, dict):
        raise UserError(f"{path} must be made of 'setting: value' lines.")
    values = flatten(content, str(path))

    def beside(name: Any) -> Any:
        return str(path.parent / name) if isinstance(name, str) and (path.parent / name).exists() else name

    for key in values.keys() & {"graph", "init_from", "teacher", "demos"}:
        values[key] = beside(values[key])
    if str(values.get("variant")).lower().endswith((".yaml", ".yml")):
        values["variant"] = beside(values["variant"])
    if "plugins" in values:
        values["plugins"] = [beside(n) if is_plugin_file(n) else n for n in split_names(values["plugins"])]
    _vet(path, values)
    return values


def _vet(path: Path, values: Mapping[str, Any]) -> None:
    """The user's own file may name code, and says so. A stored run's file cannot vouch for any."""
    code = code_in(values)
    if values.keys() & _STORED_KEYS or any(path.parent.glob("checkpoints/state-*.npz")):
        for key in (key for key in values if key.partition(".")[0] == "sweep"):
            raise UserError(
                f"{path} belongs to a run, so it cannot hold '{key}'. Put that in a file of your own."
            )
        local_code.require_trust(code, path.parent)
    elif code and (path, *code) not in _announced:
        _announced.add((path, *code))
        print(f"{path} loads the Python code: {', '.join(code)}", file=sys.stderr)


def code_in(values: Mapping[str, Any]) -> list[str]:
    """The code that settings name, a sweep's grid among them."""

    def given(name: str) -> list[Any]:
        grid = values.get("sweep.grid")
        choices = flatten(grid, "grid").get(name) if isinstance(grid, Mapping) else None
        return [values.get(name), *as_list(choices)]

    plugins = [name for one in given("plugins") + given("optional_plugins") for name in split_names(one)]
    wrappers = [wrapper for one in given("wrappers") for wrapper in as_list(one)]
    pairs = itertools.zip_longest(given("env"), given("advice"))
    named = (local_code.code_named(str(env or ""), plugins, wrappers, advice) for env, advice in pairs)
    return [*dict.fromkeys(name for names in named for name in names)]


def as_list(items: Any) -> list[Any]:
    """Like `split_names`, but an item may be anything."""
    if isinstance(items, list | tuple):
        return list(items)
    return split_names(items) if isinstance(items, str | Path | None) else [items]


def flatten(values: Mapping[Any, Any], source: str) -> dict[str, Any]:
    """`{shaping: {prefer: false}}` becomes `{"shaping.prefer": False}`, whatever the letter case."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        section, dot, rest = str(key).strip().partition(".")
        inner = value if isinstance(value, Mapping) and not dot else {rest: value}
        for field, item in inner.items():
            # An environment's options are its own, and keep their spelling.
            field = str(field) if section_of(section) == "env_options" else section_of(str(field))
            name = f"{section_of(section)}.{field}" if field else section_of(section)
            if name in flat:
                raise UserError(f"{source}: the setting '{name}' is given twice.")
            flat[name] = item
    return flat


def split_names(names: Any) -> list[str]:
    """A list of names, from a list or from text with commas."""
    items = names if isinstance(names, list | tuple) else [] if names is None else str(names).split(",")
    return [name for item in items if (name := str(item).strip())]


def section_of(key: str) -> str:
    """A key as `flatten` leaves it, such as a plugin's name before its settings."""
    return key.strip().lower().replace("-", "_")
