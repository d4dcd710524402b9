"""`tidqn plugins`, `tidqn settings` and `tidqn trust`"""

import inspect
import json
import textwrap
from pathlib import Path
from typing import Annotated, Any

from typer import Argument


def _print_wrapped(text: str, indent: int) -> None:
    print(textwrap.fill(" ".join(text.split()), 100, initial_indent=" " * indent, subsequent_indent=" " * 6))


def _print_setting(name: str, value: Any, description: str | None, origin: str = "") -> None:
    line = f"  {name} = {value if isinstance(value, str) else json.dumps(value, default=str)}"
    print(f"{line:44} # {origin}" if origin else line)
    if description:
        _print_wrapped(description, 6)


def plugins() -> None:
    """List the installed plugins with their settings, and the variants."""
    from tidqn.settings.variants import shipped_variants
    from tidqn.teaching import registry

    found, broken = registry.discover()
    for name, plugin in found.items():
        summary = inspect.cleandoc(plugin.__doc__ or "").partition("\n")[0]
        print(f"{name}: {summary}")
        traits = {
            "needs": plugin.needs,
            "supplies": plugin.supplies,
            "adds to graphs": plugin.graph_keys + plugin.task_keys,
            "conflicts with": plugin.conflicts,
            "loads by itself for": plugin.environments,
            "graphs": plugin.graphs,
            "agents": plugin.agents,
        }
        for trait, items in traits.items():
            if items:
                _print_wrapped(f"{trait}: {', '.join(items)}", 2)
        for key, field in plugin.Settings.model_fields.items():
            default = "(required)" if field.is_required() else field.get_default(call_default_factory=True)
            _print_setting(f"{name}.{key}", default, field.description)
        print()
    for name, reason in broken.items():
        print(f"{name}: does not load. {reason}\n")
    print(textwrap.fill(f"Variants: {', '.join(shipped_variants())}", 100, break_on_hyphens=False))


def settings(config: Any, steps: int | None) -> None:
    """Show each setting that `tidqn train` would use with these flags, and where it comes from."""
    from tidqn.runs.folder import Run
    from tidqn.settings.variants import section_of

    default, changes = "default", {} if steps is None else {"steps": steps}
    if isinstance(config, Path):  # A run to be resumed.
        run = Run.find(config)
        config, default = run.config, str(run.config_file)
    origins = {**config.origins, **dict.fromkeys(changes, "given")}
    sections = {f"{name}.": own for name, own in config.plugin_settings.items()}
    for prefix, values in {"": config.settings.model_copy(update=changes), **sections}.items():
        for key, field in type(values).model_fields.items():
            name = f"{section_of(prefix)}{key}."
            own = dict.fromkeys(one for setting, one in origins.items() if f"{setting}.".startswith(name))
            _print_setting(prefix + key, getattr(values, key), field.description, " + ".join(own) or default)


def trust(
    names: Annotated[
        list[str], Argument(help="Plugin files, or modules of environments, wrappers and advice.")
    ],
) -> None:
    """Let stored runs load this Python code. Code that you train with is trusted already."""
    from tidqn.settings import local_code

    local_code.trust(names)
    print(f"Runs may now load: {', '.join(names)}")
