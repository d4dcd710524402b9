"""`tidqn distil`"""

from typing import Annotated, Any

from typer import Context, Option

from tidqn.cli import flags
from tidqn.errors import UserError


def distil(
    context: Context,
    run: flags.Run,
    observe: Annotated[
        str | None, Option(metavar="pixels|objects|vector", help="What the student sees; by default as RUN.")
    ] = None,
    steps: flags.Steps = None,
    out: flags.NewRun = None,
    seed: flags.Seed = None,
    checkpoint: flags.Checkpoint = "last",
    plugins: flags.Plugins = None,
    assignments: flags.Set = None,
) -> None:
    """Train a student of a run that plays with no mask. `tidqn train --resume` goes on with it."""
    from tidqn.runs import distilling

    values: dict[str, Any] = {"checkpoint": checkpoint} | flags.parse_assignments(assignments)
    for key in sorted(values.keys() & {"env", "run", "out", "progress"}):
        raise UserError(f"distil takes no setting '{key}'. A student plays its teacher's environment.")
    distilling.distil(**values | flags.given(context, "assignments", "checkpoint"))
