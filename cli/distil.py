"""`tidqn distil`"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from tidqn.cli.train import parse_assignments
from tidqn.errors import UserError


def distil(
    run: Annotated[
        str, Argument(metavar="RUN", help="The teacher: a run's folder, or a shipped agent's name.")
    ],
    observe: Annotated[
        str | None, Option(metavar="pixels|objects|vector", help="What the student sees; by default as RUN.")
    ] = None,
    steps: Annotated[int | None, Option(metavar="N", help="The student's steps.")] = None,
    out: Annotated[
        Path | None, Option(metavar="STUDENT", help="A new folder; by default under runs/.")
    ] = None,
    seed: Annotated[int | None, Option(metavar="N", help="The same seed gives the same student.")] = None,
    checkpoint: Annotated[str, Option(metavar="last|best", help="Which of RUN's teaches.")] = "last",
    plugins: Annotated[
        list[str] | None, Option(metavar="a,b", help="Plugins for the student, such as completion.")
    ] = None,
    assignments: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="One setting; see `tidqn settings`.")
    ] = None,
) -> None:
    """Train a student of a run that plays with no mask. `tidqn train --resume` goes on with it."""
    from tidqn.runs import distilling

    values: dict[str, Any] = parse_assignments(assignments)
    for key in sorted(values.keys() & {"env", "run", "out", "progress"}):
        raise UserError(f"distil takes no setting '{key}'. A student plays its teacher's environment.")
    flags = {"observe": observe, "steps": steps, "seed": seed, "plugins": plugins and ",".join(plugins)}
    values |= {name: value for name, value in flags.items() if value is not None}
    values.setdefault("checkpoint", checkpoint)
    distilling.distil(run, out, **values)
