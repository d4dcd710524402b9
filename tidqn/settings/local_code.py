"""The user's own Python code: plugin files, and the modules of environments, wrappers and advice.

All of it is loaded here, and only if it is trusted. Code becomes trusted when the user names it, or passes it
to `tidqn trust`, and never because a stored file names it. The list is kept outside any run.
"""

import hashlib
import importlib
import importlib.machinery
import importlib.util
import operator
import os
import re
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle
import platformdirs

from tidqn.errors import UserError, suggest

_WAY_OUT = "Set XDG_STATE_HOME to a folder that you can write, and try again."
_unrecorded: set[Path] = set()
"""Trust that could not be written down, which lasts as long as this process."""


def is_plugin_file(name: str) -> bool:
    return name.endswith(".py")


def import_plugin_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise UserError(f"The plugin file {path} does not exist.")
    require_trust([str(path)])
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
        cloudpickle.register_pickle_by_value(sys.modules[name])  # No other process can import it by name.
    return sys.modules[name]


def import_module(module: str, what: str) -> ModuleType:
    """An installed module, or else one in the working folder."""
    if _exists(module):
        require_trust([module])
    if _in_working_folder(module) and str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        return importlib.import_module(module)
    except Exception as error:
        raise UserError(f"Cannot import the {what}'s module '{module}': {error!r}") from error


def split_wrapper(wrapper: Any) -> tuple[str, str, dict[str, Any]]:
    """Module, name and arguments, from `module.Name` or `{module.Name: {argument: value}}`."""
    path, arguments = wrapper, None
    if isinstance(wrapper, Mapping) and len(wrapper) == 1:
        ((path, arguments),) = wrapper.items()
    module, _, name = str(path).replace(":", ".").rpartition(".")
    if not (isinstance(path, str) and module and name and isinstance(arguments, Mapping | None)):
        raise UserError(
            f"{wrapper!r:.80} is not a wrapper. Write gymnasium.wrappers.NormalizeObservation, or with "
            "arguments {gymnasium.wrappers.FrameStackObservation: {stack_size: 4}}."
        )
    return module, name, dict(arguments or {})


def split_advice(advice: Any) -> tuple[str, str]:
    """Module and name. Both are empty for no advice, for a graph's, and for a function from Python."""
    if advice in (None, "graph") or str(advice).startswith("<"):
        return "", ""
    if not (match := re.fullmatch(r"(\w[\w.]*)(?<!\.py):([\w.]+)", str(advice))):
        raise UserError(
            f"The advice cannot be {advice!r:.80}. Write my_module:my_policy for a function in my_module.py, "
            "or graph for the advice in the file that --graph names."
        )
    return match[1], match[2]


def import_advice(advice: str) -> Any:
    module, name = split_advice(advice)
    loaded = import_module(module, "advice")
    try:
        function = operator.attrgetter(name)(loaded)
    except AttributeError:
        function = None
    if not callable(function):
        own = [key for key, value in vars(loaded).items() if callable(value)]
        raise UserError(f"The advice's module '{module}' has no function '{name}'. {suggest(name, own)}")
    return function


def code_of(settings: Any) -> list[str]:
    return code_named(settings.env, settings.plugins, settings.wrappers, settings.advice)


def code_named(
    env_id: str, plugins: Iterable[str], wrappers: Iterable[Any] = (), advice: Any = None
) -> list[str]:
    """The plugin files and the modules, in the form that `trust` takes."""
    modules = [
        env_id.rpartition(":")[0],
        *(split_wrapper(wrapper)[0] for wrapper in wrappers),
        split_advice(advice)[0],
    ]
    return [name for name in plugins if is_plugin_file(name)] + [*dict.fromkeys(filter(None, modules))]


def trust(names: Iterable[str]) -> None:
    for name in names:
        marker = _marker(name)
        try:
            marker.parent.mkdir(parents=True, exist_ok=True)
            marker.write_text(name, encoding="utf-8")
        except OSError as error:
            raise UserError(f"Cannot record that in {marker.parent}: {error.strerror}. {_WAY_OUT}") from None


def trust_if_possible(names: Iterable[str]) -> None:
    """For code that the user names. A home folder that is read-only is no reason not to train."""
    for name in filter(_exists, names):
        try:
            trust([name])
        except UserError:
            _unrecorded.add(_marker(name))


def require_trust(names: Iterable[str], run: Path | None = None) -> None:
    for name in names:
        if not (_marker(name).exists() or _marker(name) in _unrecorded):
            nearest = next(folder for folder in _marker(name).parents if folder.exists())
            stuck = not (nearest.is_dir() and os.access(nearest, os.W_OK))
            raise UserError(
                f"{'This' if run is None else f'The run {run}'} needs the Python code '{name}', which you "
                "have not used here before. If you trust it, pass that name to `tidqn trust`, and try again."
                + f" That needs a place for its record, and {nearest} is none. {_WAY_OUT}"
                * stuck
            )


def _exists(name: str) -> bool:
    return (
        Path(name).is_file() if is_plugin_file(name) else bool(_installed(name) or _in_working_folder(name))
    )


def _installed(module: str) -> importlib.machinery.ModuleSpec | None:
    try:
        return importlib.util.find_spec(module.partition(".")[0])
    except ValueError:  # No name, or a module that is running and has no file.
        return importlib.machinery.ModuleSpec(module, None) if module in sys.modules else None


def _in_working_folder(module: str) -> bool:
    """A file there never stands in for an installed module, which would put the folder on the import path."""
    importlib.invalidate_caches()
    here = importlib.machinery.PathFinder.find_spec(module.partition(".")[0], [str(Path.cwd())])
    found = _installed(module)
    return here is not None and (found is None or found.origin == here.origin)


def _marker(name: str) -> Path:
    """Trust is in a place, not a name: another folder's `my_env.py` is other code."""
    if is_plugin_file(name):
        place = str(Path(name).resolve())
    else:
        place = f"{Path.cwd()}:{name}" if _in_working_folder(name) else name
    return platformdirs.user_state_path("tidqn") / "trusted" / _digest(place)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]
