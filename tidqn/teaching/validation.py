"""Settings as people type them, checked against the core's and the plugins' models."""

import typing
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from tidqn.errors import UserError, suggest
from tidqn.presets.merge import merge, preset_layers
from tidqn.settings.schema import Settings
from tidqn.settings.variants import section_of, split_names
from tidqn.teaching import registry
from tidqn.teaching.hooks import PluginSettings

Model = TypeVar("Model", bound=BaseModel)


def split_sections(values: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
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
    if "wrappers" in sections:
        raise UserError("The setting 'wrappers' takes a list. Put even one wrapper in square brackets.")
    return core, sections


def plain_settings(values: Mapping[str, Any]) -> Settings:
    """These core settings over the ones that every run has: enough to make an environment."""
    return validate(Settings, {**merge(preset_layers("fast", None))[0], **values}, "")


def validate(model: type[Model], values: Mapping[str, Any], prefix: str) -> Model:
    prepared = {}
    for key, value in values.items():
        if key not in model.model_fields:
            known = [prefix + name for name in model.model_fields]
            known += [f"{n}.{k}" for n, p in registry.installed().items() for k in p.Settings.model_fields]
            meant = next((name for name in known if name.endswith(f".{key}")), prefix + key)
            raise UserError(f"Unknown setting '{prefix}{key}'. {suggest(meant, known)}")
        prepared[key] = _as_typed(model.model_fields[key].annotation, value)
    try:
        return model.model_validate(prepared)
    except ValidationError as error:
        fault = error.errors()[0]
        reason = fault["msg"].removeprefix("Value error, ")
        if model is Settings and isinstance(own := fault.get("ctx", {}).get("error"), UserError):
            raise UserError(f"{own}.") from None
        if not fault["loc"]:
            raise UserError(f"The settings of '{prefix.rstrip('.')}' do not fit: {reason}") from None
        name = f"{prefix}{fault['loc'][0]}"
        if fault["type"] == "missing":
            raise UserError(f"Setting '{name}' is missing.") from None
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


def settings_of_plugins(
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
        name: validate(plugin.Settings, sections.get(section_of(name), {}), f"{name}.")
        for name, plugin in plugins.items()
    }
