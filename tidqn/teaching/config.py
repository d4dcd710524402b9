"""Resolves what a user asked for into everything that defines a run, and checks it without TensorFlow."""

import typing
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from tidqn.envs.catalogue import describe
from tidqn.envs.interface import EnvSpec
from tidqn.errors import UserError, suggest
from tidqn.graph.linking import load_graph
from tidqn.graph.nodes import TaskGraph
from tidqn.graph.syntax import parse_graph
from tidqn.settings import documents, local_code
from tidqn.settings.schema import TRANSFER_EPSILON, Settings, preset_values
from tidqn.settings.variants import (
    flatten,
    read_config_file,
    read_variant,
    section_of,
    shipped_variants,
    split_names,
)
from tidqn.teaching import registry
from tidqn.teaching.hooks import PluginSettings
from tidqn.teaching.observations import has_picture
from tidqn.version import __version__

FORMAT = 1
"""The version of a run's folder."""

Model = TypeVar("Model", bound=BaseModel)


@dataclass(frozen=True)
class Config:
    """A run's definition. `tidqn.configure` makes one."""

    settings: Settings
    plugin_settings: Mapping[str, PluginSettings]
    graph_text: str | None

    @cached_property
    def env(self) -> EnvSpec:
        registry.discover()  # Plugins may register environments as they are imported.
        return describe(self.settings.env, self.settings.env_options)

    @cached_property
    def plugins(self) -> registry.Classes:
        return registry.in_order(self.settings.plugins)

    @cached_property
    def graph(self) -> TaskGraph:
        if self.graph_text is None:
            return TaskGraph(action_names=self.env.action_names)
        return load_graph(
            self.graph_text,
            self.settings.graph or "graph",
            action_names=self.env.action_names,
            supplied=registry.suppliers(self.plugins),
            off=registry.suppliers(registry.installed()),
        )

    @property
    def label(self) -> str:
        """The variant's name, or else one made of the plugins that the user chose."""
        automatic = registry.for_environment(self.settings.env)
        chosen = sorted(name for name in self.plugins if name not in automatic)
        return self.settings.variant or "+".join(chosen) or "baseline"

    def to_yaml(self) -> str:
        document = {"format": FORMAT, "tidqn": __version__, **self.settings.model_dump(mode="json")}
        document |= {name: values.model_dump(mode="json") for name, values in self.plugin_settings.items()}
        return yaml.dump(
            document | {"graph_text": self.graph_text}, Dumper=_Dumper, sort_keys=False, allow_unicode=True
        )


class _Dumper(yaml.SafeDumper):
    def represent_scalar(self, tag: str, value: str, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)


def configure(
    *, variant: str | Path | None = None, config: str | Path | None = None, **settings: Any
) -> Config:
    """Define a run. The preset gives way to `variant`, that to the file `config`, and that to `settings`.

    `settings` are those of `tidqn settings`; a plugin's go in a dict under its name. Plugins add up.

        configure(env="MountainCar-v0", graph="car.yaml", plugins=["shaping"], shaping={"prefer": False})
    """
    return resolve(flatten(settings, "settings"), variant, config)


def resolve(
    given: Mapping[str, Any], variant: str | Path | None = None, config: str | Path | None = None
) -> Config:
    """`configure`, from settings by dotted name."""
    from_file = {} if config is None else read_config_file(Path(config))
    if "format" in from_file:  # A run's own config.yaml is complete: its variant is only a name.
        _check_format(from_file.pop("format"), Path(str(config)))
        from_file.pop("tidqn", None)
    elif variant is None and str(from_file.get("variant")) in shipped_variants():
        variant = from_file["variant"]
    elif config is not None and variant is None:
        from_file.setdefault("variant", Path(config).stem)
    values: dict[str, Any] = {}
    names: list[str] = []
    for layer in ({} if variant is None else read_variant(variant), from_file, given):
        if "graph" in layer:
            values.pop("graph_text", None)
        values |= {key: str(value) if isinstance(value, Path) else value for key, value in layer.items()}
        names += split_names(values.pop("plugins", None))
    optional = split_names(values.pop("optional_plugins", None))
    text = values.pop("graph_text", None)
    core, sections = _split(values)
    asked = _validate(Settings, core, "")

    names = [_canonical(name) for name in names] + registry.for_environment(asked.env)
    classes = [registry.find(name) for name in names]
    env = describe(asked.env, asked.env_options)
    graph = asked.graph
    if text is None:
        graph, text = _find_graph(graph, classes)
    if text is not None and optional:
        read = {name for item in parse_graph(text, str(graph), None).expressions() for name in item.names}
        names += [name for name in optional if read & set(registry.find(name).supplies)]
    plugins = registry.in_order(names)

    observe = core.get("observe") or _default_input(asked.preset, env, plugins)
    defaults = preset_values(asked.preset, observe, env.game is not None)
    if asked.init_from is not None:
        defaults["epsilon_start"] = TRANSFER_EPSILON
    core = defaults | core
    settings = _validate(Settings, core | {"plugins": sorted(set(names)), "graph": graph}, "")
    # Pinned now, so that a resume with a larger total does not turn the schedules back.
    settings = settings.model_copy(
        update={key: getattr(settings, key) or settings.steps for key in ("epsilon_steps", "decay_steps")}
    )
    result = Config(settings, _plugin_settings(plugins, sections, unused=optional), text)
    _check(result)
    local_code.trust_if_possible(local_code.code_named(settings.env, settings.plugins))
    return result


def read_stored(path: Path) -> Config:
    """A run's `config.yaml`. Nothing is filled in from today's presets or graphs."""
    document = documents.load(documents.read_text(path), str(path))
    if not isinstance(document, dict) or "format" not in document or "graph_text" not in document:
        raise UserError(f"{path} is damaged: it is not a whole run configuration. Restore it from a copy.")
    _check_format(document.pop("format"), path)
    document.pop("tidqn", None)
    text = document.pop("graph_text")
    try:
        core, sections = _split(flatten(document, str(path)))
        settings = _validate(Settings, core, "")
        if not isinstance(text, str | None):
            raise UserError("Its graph_text must be text.")
    except UserError as error:
        raise UserError(f"{path} is damaged. {error}") from None
    local_code.require_trust(local_code.code_named(settings.env, settings.plugins), path.parent)
    return Config(settings, _plugin_settings(registry.in_order(settings.plugins), sections), text)


def _check_format(version: Any, path: Path) -> None:
    if version != FORMAT:
        raise UserError(f"{path} has format {version}, and this tidqn reads format {FORMAT}. Upgrade tidqn.")


def _canonical(name: str) -> str:
    if local_code.is_plugin_file(name):
        return str(Path(name).resolve())
    return name.lower() if name.lower() in registry.installed() else name


def _split(values: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
    """The core's settings, and each plugin's."""
    core: dict[str, Any] = {}
    sections: dict[str, dict[str, Any]] = {}
    for name, value in values.items():
        section, dot, key = name.partition(".")
        if dot:
            sections.setdefault(section, {})[key] = value
        else:
            core[name] = value
    if "env_options" in sections:
        core["env_options"] = sections.pop("env_options")
    return core, sections


def _validate(model: type[Model], values: Mapping[str, Any], prefix: str) -> Model:
    prepared = {}
    for key, value in values.items():
        if key not in model.model_fields:
            known = [prefix + name for name in model.model_fields]
            known += [
                f"{n}.{k}" for n, plugin in registry.installed().items() for k in plugin.Settings.model_fields
            ]
            near = [name for name in known if name.endswith(f".{key}")]
            raise UserError(
                f"Unknown setting '{prefix}{key}'. {suggest(near[0] if near else prefix + key, known)}"
            )
        prepared[key] = _as_typed(model.model_fields[key].annotation, value)
    try:
        return model.model_validate(prepared)
    except ValidationError as error:
        fault = error.errors()[0]
        reason = fault["msg"].removeprefix("Value error, ")
        if not fault["loc"]:
            raise UserError(f"The settings of '{prefix.rstrip('.')}' do not fit: {reason}") from None
        name = f"{prefix}{fault['loc'][0]}"
        if fault["input"] is None:
            raise UserError(f"Setting '{name}' has no value. {reason}.") from None
        raise UserError(f"Setting '{name}' cannot be {str(fault['input'])[:80]!r}. {reason}.") from None


def _as_typed(annotation: Any, value: Any) -> Any:
    """Take a value as people type it: `64,64` for a list, `1e6` for a count, `Fast` for `fast`."""
    origin = typing.get_origin(annotation)
    if origin is tuple and not isinstance(value, list | tuple):
        return split_names(value)
    if origin is typing.Literal and isinstance(value, str):
        return next((one for one in typing.get_args(annotation) if str(one).lower() == value.lower()), value)
    if str in (annotation, *typing.get_args(annotation)):
        return str(value) if isinstance(value, int | float) else value
    if isinstance(value, str) and "e" in value.lower():
        try:
            return float(value)
        except ValueError:
            return value
    return value


def _plugin_settings(
    plugins: registry.Classes, sections: Mapping[str, Mapping[str, Any]], unused: Sequence[str] = ()
) -> dict[str, PluginSettings]:
    for name in plugins:
        if section_of(name) in Settings.model_fields:
            raise UserError(f"A plugin cannot be called '{name}', which is a setting. Rename it.")
    for section in sections.keys() - {section_of(name) for name in (*plugins, *unused)}:
        key = f"{section}.{next(iter(sections[section]))}"
        if section in map(section_of, registry.installed()):
            raise UserError(f"Setting '{key}' belongs to a plugin that is off. Add '{section}' to --plugins.")
        raise UserError(f"Unknown plugin in the setting '{key}'. {suggest(section, registry.installed())}")
    return {
        name: _validate(plugin.Settings, sections.get(section_of(name), {}), f"{name}.")
        for name, plugin in plugins.items()
    }


def shipped_graphs() -> dict[str, Path]:
    return {name: path for plugin in registry.installed().values() for name, path in plugin.graphs.items()}


def _find_graph(name: str | None, plugins: Sequence[Any]) -> tuple[str | None, str | None]:
    """The graph's name and text. With no name, the default graph of a plugin in use."""
    graphs = shipped_graphs() | {key: path for plugin in plugins for key, path in plugin.graphs.items()}
    name = name or next((key for plugin in plugins for key in plugin.graphs), None)
    if name is None:
        return None, None
    if name not in graphs and not Path(name).exists():
        near = suggest(name, [*graphs, *map(str, Path(name).parent.glob("*.y*ml"))])
        raise UserError(f"There is no graph file or shipped graph '{name}'. {near}")
    return name, documents.read_text(graphs.get(name, Path(name)))


def object_extractors(plugins: registry.Classes) -> list[str]:
    return [name for name, plugin in plugins.items() if hasattr(plugin, "extract_objects")]


def _default_input(preset: str, env: EnvSpec, plugins: registry.Classes) -> str:
    picture = has_picture(env.observation_space)
    if object_extractors(plugins) and not (preset == "thesis" and picture):
        return "objects"
    return "pixels" if picture else "vector"


def _check(config: Config) -> None:
    settings = config.settings
    if not config.graph.tasks:
        for name, plugin in config.plugins.items():
            if "graph" in plugin.needs:
                raise UserError(
                    f"Plugin '{name}' needs a task graph, and {settings.env} has none. Give --graph."
                )
    if settings.observe == "objects" and not object_extractors(config.plugins):
        raise UserError(f"observe=objects needs a plugin that extracts objects from {settings.env}.")
    networks = entry_points(group="tidqn.networks").names
    if settings.network not in networks:
        raise UserError(f"Unknown network '{settings.network}'. {suggest(settings.network, networks)}")
    if settings.network == "nature" and settings.observe != "pixels":
        raise UserError("network=nature reads pictures. Set observe=pixels, or choose another network.")
    least = settings.envs * (settings.frame_stack + settings.n_step + 1)
    if settings.replay_size < least:
        raise UserError(f"replay_size must be at least {least} for {settings.envs} environments.")
