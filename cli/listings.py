"""`tidqn plugins`, `tidqn settings` and `tidqn trust`"""

import inspect
import json
import textwrap
from typing import Annotated, Any

from typer import Argument

from tidqn.cli.train import with_flags_of_a_run


def _print_setting(name: str, value: Any, description: str | None, origin: str = "") -> None:
    line = f"  {name} = {value if isinstance(value, str) else json.dumps(value, default=str)}"
    print(f"{line:44} # {origin}" if origin else line)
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


@with_flags_of_a_run
def settings(config: Any, folder: Any, steps: int | None) -> None:
    """Show each setting that `tidqn train` would use with these flags, and where it comes from."""
    from tidqn.runs.folder import Run
    from tidqn.settings.variants import section_of

    otherwise, changes = "default", {} if steps is None else {"steps": steps}
    if config is None:
        run = Run.find(folder)
        config, otherwise = run.config, str(run.config_file)
    origins = {**config.origins, **dict.fromkeys(changes, "given")}
    sections = {f"{name}.": own for name, own in config.plugin_settings.items()}
    for prefix, values in {"": config.settings.model_copy(update=changes), **sections}.items():
        for key, field in type(values).model_fields.items():
            name = section_of(prefix) + key
            own = dict.fromkeys(
                one for setting, one in origins.items() if f"{setting}.".startswith(f"{name}.")
            )
            _print_setting(
                prefix + key, getattr(values, key), field.description, " + ".join(own) or otherwise
            )


def trust(
    names: Annotated[list[str], Argument(help="Plugin files, or modules of environments and wrappers.")],
) -> None:
    """Let stored runs load this Python code. Code that you train with is trusted already."""
    from tidqn.settings import local_code

    local_code.trust(names)
    print(f"Runs may now load: {', '.join(names)}")
