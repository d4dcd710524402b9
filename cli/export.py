"""`tidqn export`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def export(
    run: Annotated[str, Argument(metavar="RUN", help="A run's folder, or a shipped agent's name.")],
    out: Annotated[Path, Option(metavar="FILE", help="A new .keras or .onnx file.")],
    checkpoint: Annotated[
        str, Option(metavar="last|best", help="best did best in the tests of a run with eval_every.")
    ] = "last",
) -> None:
    """Write a run's network for other programs, with a description of its inputs and actions."""
    from tidqn.runs import exporting

    description = exporting.export(run, out, checkpoint=checkpoint)
    print(f"Wrote {out}. {description} describes its inputs and actions.")
