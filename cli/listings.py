"""`tidqn plugins`, `tidqn settings` and `tidqn trust`"""

import inspect
import json
import textwrap
from typing import Annotated, Any

from typer import Argument


def _print_setting(name: str, value: Any, description: str | None) -> None:
    print(f"  {name} = {value if isinstance(value, str) else json.dumps(value, default=str)}")
    if description:
        print(
            textwrap.fill(
                " ".join(description.split()), 100, initial_indent=" " * 6, subsequent_indent=" " * 6
            )
        )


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
                print(
                    textwrap.fill(
                        f"{trait}: {', '.join(items)}", 100, initial_indent="  ", subsequent_indent=" " * 6
                    )
                )
        for key, field in plugin.Settings.model_fields.items():
            default = "(required)" if field.is_required() else field.get_default(call_default_factory=True)
            _print_setting(f"{name}.{key}", default, field.description)
        print()
    for name, reason in broken.items():
        print(f"{name}: does not load. {reason}\n")
    print(textwrap.fill(f"Variants: {', '.join(shipped_variants())}", 100, break_on_hyphens=False))


def settings(
    env: Annotated[str | None, Argument(help="The environment; Seaquest by default.")] = None,
    preset: str = "fast",
) -> None:
    """List every setting of a run, with its value under a preset."""
    from tidqn.teaching.config import configure

    values = configure(preset=preset, **({} if env is None else {"env": env})).settings
    for key, field in type(values).model_fields.items():
        _print_setting(key, getattr(values, key), field.description)


def trust(
    names: Annotated[list[str], Argument(help="Plugin files, or modules of environments and wrappers.")],
) -> None:
    """Let stored runs load this Python code. Code that you train with is trusted already."""
    from tidqn.settings import local_code

    local_code.trust(names)
    print(f"Runs may now load: {', '.join(names)}")
