"""`tidqn export`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from tidqn.cli import flags


def export(
    run: flags.Run,
    out: Annotated[Path, Option(metavar="FILE", help="A new .keras or .onnx file.")],
    checkpoint: flags.Checkpoint = "last",
) -> None:
    """Write a run's network for other programs, with a description of its inputs and actions."""
    from tidqn.runs import exporting

    description = exporting.export(run, out, checkpoint=checkpoint)
    print(f"Wrote {out}. {description} describes its inputs and actions.")
