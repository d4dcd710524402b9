"""`tidqn train`"""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from tidqn.errors import UserError


def parse_assignments(assignments: list[str] | None) -> dict[str, Any]:
    """`KEY=VALUE` texts as settings by dotted name. The last of a name counts."""
    from tidqn.settings import documents
    from tidqn.settings.variants import flatten

    values: dict[str, Any] = {}
    for assignment in assignments or []:
        key, equals, text = assignment.partition("=")
        if not equals or not key.strip():
            raise UserError(f"--set takes KEY=VALUE, as in --set gamma=0.99, not '{assignment}'.")
        values |= flatten({key: documents.load(text, f"--set {key}")}, "--set")
    return values


def with_flags_of_a_run(action: Callable[[Any, Path | None, int | None], None]) -> Callable[..., None]:
    """The command that calls `action(config, out, None)`, or under --resume `action(None, run, steps)`."""

    def command(
        env: Annotated[
            str | None, Option(metavar="ID", help="A Gymnasium id, or module:Env-v0. Seaquest by default.")
        ] = None,
        plugins: Annotated[
            list[str] | None, Option(metavar="a,b", help="Plugins by name or Python file, in any order.")
        ] = None,
        graph: Annotated[
            str | None, Option(metavar="FILE", help="The task graph. A game brings its own.")
        ] = None,
        preset: Annotated[
            str | None, Option(metavar="fast|thesis", help="Defaults; fast if not given.")
        ] = None,
        variant: Annotated[
            str | None, Option(metavar="NAME", help="A named mix of plugins, or its file.")
        ] = None,
        config: Annotated[Path | None, Option(metavar="FILE", help="Settings in a YAML file.")] = None,
        assignments: Annotated[
            list[str] | None, Option("--set", metavar="KEY=VALUE", help="One setting; see `tidqn settings`.")
        ] = None,
        steps: Annotated[
            int | None, Option(metavar="N", help="Agent steps in all, over all environments.")
        ] = None,
        seed: Annotated[int | None, Option(metavar="N", help="The same seed gives the same run.")] = None,
        init_from: Annotated[str | None, Option(metavar="RUN", help="Start from this run's weights.")] = None,
        out: Annotated[
            Path | None, Option(metavar="RUN", help="A new folder; by default under runs/.")
        ] = None,
        resume: Annotated[
            str | None, Option(metavar="RUN", help="Go on from this run's last checkpoint.")
        ] = None,
    ) -> None:
        from tidqn.teaching.config import resolve

        flags = {"env": env, "graph": graph, "preset": preset, "seed": seed, "init_from": init_from}
        if resume is not None:
            others = {
                "plugins": plugins,
                "variant": variant,
                "config": config,
                "set": assignments,
                "out": out,
            }
            for flag in (key.replace("_", "-") for key, one in (flags | others).items() if one is not None):
                raise UserError(
                    f"--resume keeps the run's own settings, so it takes --steps but not --{flag}."
                )
            return action(None, Path(resume), steps)
        values = parse_assignments(assignments)
        values |= {name: value for name, value in (flags | {"steps": steps}).items() if value is not None}
        if plugins:
            values["plugins"] = ",".join(plugins)
        return action(resolve(values, variant, config), out, None)

    command.__name__, command.__doc__ = action.__name__, action.__doc__
    return command


@with_flags_of_a_run
def train(config: Any, folder: Any, steps: int | None) -> None:
    """Train an agent, or resume a run."""
    from tidqn.runs import launch

    if config is None:
        launch.resume(folder, steps)
    else:
        launch.train(config, folder)
