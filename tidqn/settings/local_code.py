"""The user's own Python files: plugins given by path, and environments given as `module:Env-v0`.

A run can name such code, and opening a run must not run what a stranger chose. So code that the user names
for training is noted as trusted, outside any run, and a stored run loads only what is on that list.
"""

import contextlib
import hashlib
import importlib
import importlib.machinery
import importlib.util
import sys
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType

import platformdirs

from tidqn.errors import UserError


def is_plugin_file(name: str) -> bool:
    return name.endswith(".py")


def import_plugin_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise UserError(f"The plugin file {path} does not exist.")
    name = f"tidqn_local_{_digest(str(path.resolve()))}"
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec is not None and spec.loader is not None
        sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[name])
        except Exception as error:
            del sys.modules[name]
            raise UserError(f"The plugin file {path} failed to load: {error!r}") from error
    return sys.modules[name]


def import_env_module(module: str) -> None:
    """Import an installed module, or else one in the working folder."""
    if _in_working_folder(module) and str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        importlib.import_module(module)
    except Exception as error:
        raise UserError(f"Cannot import the environment's module '{module}': {error!r}") from error


def code_named(env_id: str, plugins: Iterable[str]) -> list[str]:
    """The plugin files and the environment's module, in the form that `trust` takes."""
    module = env_id.rpartition(":")[0]
    return [name for name in plugins if is_plugin_file(name)] + ([module] if module else [])


def trust(names: Iterable[str]) -> None:
    for name in names:
        marker = _marker(name)
        marker.parent.mkdir(parents=True, exist_ok=True)
        marker.write_text(name, encoding="utf-8")


def trust_if_possible(names: Iterable[str]) -> None:
    """A home folder that is read-only is no reason not to train."""
    with contextlib.suppress(OSError):
        trust(names)


def require_trust(names: Iterable[str], run: Path) -> None:
    for name in names:
        if not _marker(name).exists():
            raise UserError(
                f"The run {run} needs the Python code '{name}', which you have not used here before. "
                "If you trust it, pass that name to `tidqn trust`, and try again."
            )


def _in_working_folder(module: str) -> bool:
    importlib.invalidate_caches()
    return importlib.machinery.PathFinder.find_spec(module.partition(".")[0], [str(Path.cwd())]) is not None


def _marker(name: str) -> Path:
    """Trust is in a place, not a name: another folder's `my_env.py` is other code."""
    if is_plugin_file(name):
        place = str(Path(name).resolve())
    else:
        place = f"{Path.cwd()}:{name}" if _in_working_folder(name) else name
    return platformdirs.user_state_path("tidqn") / "trusted" / _digest(place)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]
