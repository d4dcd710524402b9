"""Describes functions and classes as JSON, and says where a later description breaks an earlier one."""

import dataclasses
import importlib
import inspect

PUBLIC_MODULES = ("tidqn", "tidqn.backend", "tidqn.plugins.bisimulation")
POSITIONAL = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD", "VAR_POSITIONAL")


def signature(function):
    """Each parameter as `name KIND` or `name KIND default`."""
    return [
        f"{one.name} {one.kind.name}" + ("" if one.default is one.empty else f" {one.default!r}")
        for one in inspect.signature(function).parameters.values()
    ]


def members(thing):
    """The public members of a class or an object: a method's signature, and None for any other."""
    kind = thing if inspect.isclass(thing) else type(thing)
    names = {*getattr(thing, "__dict__", ())}
    for base in kind.__mro__:
        if base.__module__.partition(".")[0] in ("tidqn", "rl"):
            names |= {*vars(base)}
    if dataclasses.is_dataclass(kind):
        names |= {field.name for field in dataclasses.fields(kind)}
    found = {}
    for name in sorted(name for name in names if name[0] != "_" or name == "__call__"):
        member = inspect.getattr_static(kind, name, None)
        method = inspect.isfunction(member) or isinstance(member, classmethod | staticmethod)
        found[name] = signature(getattr(kind, name)) if method else None
    return found


def describe(thing):
    if inspect.isclass(thing):
        return members(thing) | {"()": None if issubclass(thing, Exception) else signature(thing)}
    return {"()": signature(thing)} if inspect.isfunction(thing) else {}


def public_names(module_name):
    module = importlib.import_module(module_name)
    return {name: describe(getattr(module, name)) for name in module.__all__}


def settings(config):
    """Each setting of a run and of its plugins by dotted name, with its value and its named choices."""
    models = {"": config.settings} | {f"{name}.": model for name, model in config.plugin_settings.items()}
    found = {}
    for prefix, model in models.items():
        schemas = type(model).model_json_schema()["properties"]
        for key, value in model.model_dump(mode="json").items():
            choices = [c for part in schemas[key].get("anyOf", [schemas[key]]) for c in part.get("enum", ())]
            found[prefix + key] = {"value": value, "choices": choices}
    return found


def breaks(old, new):
    """Why a program written for the members `old` could fail on the members `new`."""
    found = [f"{name} is gone" for name in old if name not in new]
    for name, parameters in old.items():
        if parameters is not None and name in new:
            faults = ["is not a method"] if new[name] is None else _broken_calls(parameters, new[name])
            found += [f"{name}: {fault}" for fault in faults]
    return found


def _broken_calls(old, new):
    old, new = _parameters(old), _parameters(new)
    for name, (place, kind, default) in old.items():
        if name not in new:
            yield f"{name} is gone"
            continue
        new_place, new_kind, new_default = new[name]
        if new_kind != kind and (new_kind != "POSITIONAL_OR_KEYWORD" or kind.startswith("VAR")):
            yield f"{name} is now {new_kind}"
        elif kind in POSITIONAL and new_place != place:
            yield f"{name} has moved"
        if default and new_default != default:
            yield f"{name} has lost its default {default[0]}"
    for name, (_, kind, default) in new.items():
        if name not in old and not default and not kind.startswith("VAR"):
            yield f"{name} is new and required"


def _parameters(texts):
    parts = (text.split(" ", 2) for text in texts)
    return {name: (place, kind, default) for place, (name, kind, *default) in enumerate(parts)}
