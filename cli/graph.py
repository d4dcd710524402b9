"""`tidqn graph`"""

from collections.abc import Sized
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from tidqn.errors import UserError

app = typer.Typer(help="Check or draw a task graph.", no_args_is_help=True, rich_markup_mode=None)

File = Annotated[str, Argument(metavar="FILE", help="A graph file, or the name of a shipped graph.")]
Plugins = Annotated[
    list[str] | None, Option(metavar="a,b", help="Plugins that supply its facts, by name or Python file.")
]


@app.command()
def check(
    file: File,
    env: Annotated[
        str | None, Option(metavar="ID", help="Also play this environment at random, and watch the graph.")
    ] = None,
    plugins: Plugins = None,
    steps: Annotated[int, Option(metavar="N", min=1, help="Steps to play.")] = 4000,
    seed: Annotated[int, Option(metavar="N", help="Seeds the play.")] = 0,
    assignments: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="A setting, such as env_options.size=8.")
    ] = None,
) -> None:
    """Find the mistakes in a graph. An error ends with status 2; warnings from play do not."""
    from tidqn.cli.flags import parse_assignments
    from tidqn.explain.checking import follow_advice, play_briefly, read_graph
    from tidqn.explain.repeats import Repeats
    from tidqn.graph.notes import notes_on
    from tidqn.teaching.resolving import resolve

    names = _named(plugins)
    if env is None:
        if assignments:
            raise UserError("--set changes how the environment is played, so it needs --env.")
        reading = read_graph(file, names)
        graph = reading.graph
        notes = [f"It reads facts from the plugins: {', '.join(reading.plugins)}."] if reading.plugins else []
        notes += [f"Warning: {warning}" for warning in Repeats(graph).warnings()]
        if reading.env:
            notes.append(f"Its actions fit {reading.env}. Give --env to watch it in play.")
        else:
            notes.append("Give --env to check its actions, and watch it in play.")
    else:
        given = {"env": env, "graph": file, "plugins": names, "seed": seed}
        config = resolve(parse_assignments(assignments) | given)
        graph = config.graph
        warnings = play_briefly(config, steps)
        notes = [f"Left out, as their plugin is off: {', '.join(graph.dropped)}."] if graph.dropped else []
        notes += follow_advice(config.advised("graph"), steps) if graph.advice else []
        notes += [f"Warning: {warning}" for warning in warnings]
        caveat = " Random play may not get far: `tidqn explain` audits a trained agent." if warnings else ""
        notes.append(f"Warnings from {steps:,} random steps of {env}: {len(warnings) or 'none'}.{caveat}")
    sizes: dict[str, Sized] = {
        "tasks": graph.tasks,
        "conditions": graph.conditions,
        "constraints": graph.constraints,
    }
    sizes |= {"rules of advice": graph.advice} if graph.advice else {}
    print(f"{file} is valid ({', '.join(f'{name}: {len(nodes)}' for name, nodes in sizes.items())}).")
    print("\n".join([*(f"Note: {note}" for note in notes_on(graph)), *notes]))


@app.command()
def draw(
    file: File,
    out: Annotated[
        list[Path] | None,
        Option(
            metavar="FILE",
            help="Ends in .svg, .png, .dot or .mmd, or is - to print; may be repeated. By default NAME.svg.",
        ),
    ] = None,
    form: Annotated[
        str | None, Option("--format", metavar="svg|png|dot|mermaid", help="In place of the file's ending.")
    ] = None,
    plugins: Plugins = None,
) -> None:
    """Draw a graph: tasks as circles, conditions as squares, auxiliary ones as diamonds."""
    from tidqn.explain.checking import read_graph
    from tidqn.graph import drawing

    graph = read_graph(file, _named(plugins)).graph
    ending = (form or "svg").lower().replace("mermaid", "mmd")
    for path in out or [Path(f"{Path(file).stem}.{ending}")]:
        if str(path) == "-":
            typer.echo(drawing.render(graph, form or "svg"), nl=False)
        else:
            drawing.draw(graph, path, form)
            print(f"Wrote {path}")


def _named(plugins: list[str] | None) -> list[str]:
    """Plugin files that the user types are trusted."""
    from tidqn.settings import local_code
    from tidqn.settings.variants import split_names

    names = split_names(",".join(plugins or []))
    local_code.trust_if_possible(local_code.code_named("", names))
    return names
