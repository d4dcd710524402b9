"""`tidqn export`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from tidqn.cli import flags


def export(
    run: flags.Run,
    out: Annotated[
        Path, Option(metavar="FILE", help="A new .yaml file for rules, or .keras or .onnx for the network.")
    ],
    leaves: Annotated[
        int | None,
        Option(metavar="N", help="Write the best tree of this size, not the smallest that keeps the score."),
    ] = None,
    checkpoint: flags.Checkpoint = "last",
) -> None:
    """Write a run's policy as rules that you can read, or its network for other programs."""
    from tidqn.rules import exporting

    found = exporting.export(run, out, leaves=leaves, checkpoint=checkpoint)
    if isinstance(found, Path):
        print(f"Wrote {out}. {found} describes its inputs and actions.")
    else:
        print("\n".join([found.text[found.text.rindex("advice:\n") :], *found.summary(), f"Wrote {out}."]))
