"""The entry point: gathers the commands, and turns a user's mistake into exit status 2."""

import sys
import warnings
from typing import Annotated

import typer

from tidqn.cli import (
    bisim,
    distil,
    evaluate,
    explain,
    export,
    graph,
    listings,
    locator,
    objects,
    report,
    sweep,
    train,
    video,
)
from tidqn.errors import UserError
from tidqn.version import __version__

app = typer.Typer(
    help="Teach a DQN with a small task graph, and measure whether the teaching helped.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    train.train,
    evaluate.evaluate,
    sweep.sweep,
    report.report,
    video.video,
    explain.explain,
    distil.distil,
    export.export,
    objects.objects,
    listings.plugins,
    listings.trust,
):
    app.command()(command)
app.command("settings", help=listings.settings.__doc__)(train.train)
app.command("distill", hidden=True)(distil.distil)
app.add_typer(graph.app, name="graph")
app.add_typer(locator.app, name="locator")
app.add_typer(bisim.app, name="bisim")


@app.callback(invoke_without_command=True)
def _options(version: Annotated[bool, typer.Option("--version", help="Show the release.")] = False) -> None:
    if version:
        print(f"tidqn {__version__}")
        raise typer.Exit


def _plainly(message: Warning | str, *_: object) -> None:
    print(f"Warning: {message}", file=sys.stderr)


def main() -> None:
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _plainly  # type: ignore[assignment]
            app(prog_name="tidqn")
    except UserError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        where = f": {error.filename}" if error.filename else ""
        print(f"Error: {error.strerror or error}{where}", file=sys.stderr)
        sys.exit(2)
